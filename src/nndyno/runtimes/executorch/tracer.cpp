#include "nndyno/runtimes/executorch/tracer.h"

#include <executorch/runtime/platform/clock.h>

#include "nndyno/runtimes/executorch/values.h"

namespace nndyno::runtimes::pte {
namespace {

constexpr std::int64_t kInstructionEvent = 1;

Duration between(et_timestamp_t start, et_timestamp_t end) { return Duration(et::ticks_to_ns(end - start)); }

}  // namespace

Tracer::Tracer(const Plan& plan, bool keeps_times, bool keeps_tensors) : plan_(plan), keeps_times_(keeps_times) {
  if (keeps_tensors) set_event_tracer_debug_level(et::EventTracerDebugLogLevel::kIntermediateOutputs);
}

std::string Tracer::instruction_name() const {
  return "instruction_" + (chain_id_ > 0 ? std::to_string(chain_id_) + "_" : "") + std::to_string(debug_handle_);
}

et::EventTracerEntry Tracer::start_profiling(const char* name, et::ChainID /*chain*/, et::DebugHandle /*handle*/) {
  const std::string_view event = name;
  if (event == "Method::execute") {
    ++run_;
    tensors_.clear();
    run_start_ = et::pal_current_ticks();
  }
  if (event != "OPERATOR_CALL" && event != "DELEGATE_CALL") return {};
  parts_ = values_ = results_ = 0;
  return {.event_id = kInstructionEvent, .start_time = et::pal_current_ticks()};
}

void Tracer::end_profiling(et::EventTracerEntry entry) {
  const et_timestamp_t end = et::pal_current_ticks();
  if (!keeps_times_ || entry.event_id != kInstructionEvent || parts_ > 0) return;
  times_.push_back({.name = instruction_name(),
                    .type = instruction().type,
                    .ran_on = instruction().accelerator,
                    .run = run_,
                    .start_ns = between(run_start_, entry.start_time),
                    .duration_ns = between(entry.start_time, end)});
}

// A delegate that times its own operators is reported as those.
void Tracer::log_profiling_delegate(const char* name, et::DelegateDebugIntId id, et_timestamp_t start,
                                    et_timestamp_t end, const void* /*metadata*/, std::size_t /*metadata_size*/) {
  if (!keeps_times_ || chain_id_ == et::kUnsetChainId) return;
  const std::string type = name != nullptr ? name : instruction().type + " " + std::to_string(id);
  times_.push_back({.name = instruction_name() + "/" + std::to_string(parts_++),
                    .type = type.substr(0, type.rfind(" #")),
                    .ran_on = instruction().accelerator,
                    .run = run_,
                    .start_ns = between(run_start_, start),
                    .duration_ns = between(start, end)});
}

et::Result<bool> Tracer::log_evalue(const et::EValue& value, et::LoggedEValueType type) {
  if (type != et::LoggedEValueType::kIntermediateOutput || chain_id_ == et::kUnsetChainId) return false;
  // A delegate logs all its arguments, its inputs among them.
  if (instruction().is_delegate() && !instruction().is_result.at(values_++)) return false;
  if (value.isTensorList()) {
    for (const Value& tensor : value.toTensorList()) keep(tensor);
  } else if (value.isTensor()) {
    keep(value);
  }
  return true;
}

void Tracer::keep(const et::EValue& value) {
  with_tensor(value, [&](TensorInfo info, ByteView data) {
    info.name = instruction_name() + (results_ > 0 ? ":" + std::to_string(results_) : "");
    info.alias = instruction().type;
    tensors_.push_back({std::move(info), {data.begin(), data.end()}});
  });
  ++results_;
}

}  // namespace nndyno::runtimes::pte
