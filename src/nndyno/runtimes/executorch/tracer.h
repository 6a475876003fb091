// Listens to the hooks behind ETDump, and keeps operators' times and results in memory.
#pragma once

#include <executorch/runtime/core/event_tracer.h>

#include "nndyno/core/runtime.h"
#include "nndyno/runtimes/executorch/api.h"
#include "nndyno/runtimes/executorch/plan.h"

namespace nndyno::runtimes::pte {

class Tracer final : public et::EventTracer {
 public:
  Tracer(const Plan& plan, bool keeps_times, bool keeps_tensors);

  std::vector<OperatorTime> take_times() { return std::move(times_); }
  const std::vector<Tensor>& tensors() const { return tensors_; }

  et::EventTracerEntry start_profiling(const char* name, et::ChainID chain, et::DebugHandle handle) override;
  void end_profiling(et::EventTracerEntry entry) override;
  void log_profiling_delegate(const char* name, et::DelegateDebugIntId id, et_timestamp_t start, et_timestamp_t end,
                              const void* metadata, std::size_t metadata_size) override;
  et::Result<bool> log_evalue(const et::EValue& value, et::LoggedEValueType type) override;

  // The rest say nothing that we report.
  using Id = et::DelegateDebugIntId;
  using Value = executorch::aten::Tensor;
  void create_event_block(const char*) override {}
  et::EventTracerEntry start_profiling_delegate(const char*, Id) override { return {}; }
  void end_profiling_delegate(et::EventTracerEntry, const void*, std::size_t) override {}
  void track_allocation(et::AllocatorID, std::size_t) override {}
  et::AllocatorID track_allocator(const char*) override { return 0; }
  et::Result<bool> log_intermediate_output_delegate(const char*, Id, const Value&) override { return false; }
  et::Result<bool> log_intermediate_output_delegate(const char*, Id, et::ArrayRef<Value>) override { return false; }
  et::Result<bool> log_intermediate_output_delegate(const char*, Id, const int&) override { return false; }
  et::Result<bool> log_intermediate_output_delegate(const char*, Id, const bool&) override { return false; }
  et::Result<bool> log_intermediate_output_delegate(const char*, Id, const double&) override { return false; }
  void set_delegation_intermediate_output_filter(et::EventTracerFilterBase*) override {}

 private:
  const Instruction& instruction() const { return plan_.chains.at(chain_id_).at(debug_handle_); }
  std::string instruction_name() const;
  void keep(const et::EValue& value);

  const Plan& plan_;
  bool keeps_times_;
  std::int64_t run_ = -1;
  et_timestamp_t run_start_ = 0;
  // Within the present instruction:
  std::size_t parts_ = 0;
  std::size_t values_ = 0;
  std::size_t results_ = 0;

  std::vector<OperatorTime> times_;
  std::vector<Tensor> tensors_;
};

}  // namespace nndyno::runtimes::pte
