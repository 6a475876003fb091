#include "nndyno/worker/stress/cases.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>

#include "nndyno/agreement/policy.h"
#include "nndyno/agreement/tensor_error.h"
#include "nndyno/core/composite.h"
#include "nndyno/worker/crash_report.h"
#include "nndyno/worker/progress.h"
#include "nndyno/worker/stress/subject.h"
#include "nndyno/worker/timing/steps.h"

namespace nndyno::worker {
namespace {

using protocol::Case;
using protocol::Step;

std::string number_text(double number) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.7g", number);
  return text.data();
}

std::string element_text(const Tensor& tensor, std::int64_t index) {
  double value = 0;
  read_real_values(tensor.info, tensor.data, index, {&value, 1});
  return number_text(value);
}

bool same_bytes(const Tensor& a, const Tensor& b) {
  return a.info.shape == b.info.shape && a.info.dtype == b.info.dtype && a.data.size() == b.data.size() &&
         (a.data.empty() || std::memcmp(a.data.data(), b.data.data(), a.data.size()) == 0);
}

std::optional<std::string> difference_in(const Tensor& output, const Tensor& expected) {
  if (same_bytes(output, expected)) return std::nullopt;  // as nearly always, and at no cost to the load
  if (output.info.shape != expected.info.shape || output.info.dtype != expected.info.dtype)
    return "is " + type_text(output.info) + ", not " + type_text(expected.info);
  if (is_composite(expected)) {
    const std::optional<std::string> mismatch = tensor_error(output, expected).mismatch;
    return mismatch ? mismatch : difference_in(as_plain(output), as_plain(expected));
  }
  if (output.data.size() != expected.data.size() || element_size(expected.info.dtype) == 0) return "has other contents";
  const TensorError error = tensor_error(output, expected, agreement::under_load(expected));
  if (error.passed()) return std::nullopt;
  return "has " + element_text(output, error.worst_index) + " at element " + std::to_string(error.worst_index) +
         ", not " + element_text(expected, error.worst_index);
}

// Inputs that were made from the model's file may be in another order than the runtime's.
void put_in_order(std::vector<Tensor>& inputs, const std::vector<TensorInfo>& order) {
  std::vector<Tensor> ordered;
  for (std::size_t i = 0; i < order.size(); ++i) {
    const auto at = counterpart(order[i], i, order.size(), infos_of(inputs));
    if (!at) throw bad_input("there is nothing to feed to input '" + order[i].name + "'");
    ordered.push_back(inputs[*at]);
  }
  inputs = std::move(ordered);
}

const std::vector<Tensor>& run_step(Subject& model, const Step& step, bool may_reset) {
  ++runs_begun;
  report_progress();
  if (step.reset && may_reset) model.reset();
  report_progress();
  model.write_inputs(adapter::TensorViews(step.inputs), step.carried());
  model.run();
  return model.read_outputs();
}

bool repeats(Subject& model, const std::vector<Case>& cases, bool may_reset) {
  for (const Case& each : cases) {
    for (std::size_t i = 0; i < each.steps.size(); ++i) {
      if (difference(run_step(model, each.steps[i], may_reset), each.expected[i])) return false;
    }
  }
  return true;
}

// Any value near a valid float is valid, but an integer may be an index or a size: those only change places.
void change_element(Tensor& tensor, std::mt19937_64& random) {
  const std::size_t size = element_size(tensor.info.dtype);
  const auto any_element = [&] { return tensor.data.data() + random() % (tensor.data.size() / size) * size; };
  const std::uint64_t bits = random();
  std::byte* const element = any_element();
  if (is_float(tensor.info.dtype) || (size == 1 && tensor.info.dtype != DType::bool_)) {
    std::memcpy(element, &bits, (size + 1) / 2);
  } else {
    std::memmove(element, any_element(), size);
  }
}

}  // namespace

std::optional<std::string> difference(const std::vector<Tensor>& outputs, const std::vector<Tensor>& expected) {
  if (outputs.size() != expected.size())
    return "there are " + std::to_string(outputs.size()) + " outputs, not " + std::to_string(expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (const auto found = difference_in(outputs[i], expected[i]))
      return "output '" + expected[i].info.name + "' " + *found;
  }
  return std::nullopt;
}

void check_cases(const protocol::StressJob& workload) {
  if (workload.cases.empty()) throw bad_input("there are no inputs to run");
  for (const Case& each : workload.cases) {
    if (each.steps.empty() || (!each.expected.empty() && each.expected.size() != each.steps.size()))
      throw bad_input("a case has no steps, or not as many as it has outputs");
    for (const Step& step : each.steps) {
      if (workload.decoder && step.inputs.size() != 1) throw bad_input("a decoder's one input is its tokens");
      check_inputs(step);
    }
  }
}

void run_quietly(const LoadedRuntime& runtime, protocol::StressJob& workload, std::unique_ptr<LoadedModel> compiled) {
  check_cases(workload);
  const bool fresh = compiled == nullptr;
  auto loaded = fresh ? std::make_unique<LoadedModel>(runtime, workload.load.model) : std::move(compiled);
  std::vector<TensorInfo>& shapes = workload.compile.inputs;
  if (!shapes.empty() && runtime.info().capabilities.fixes_shapes && !workload.decoder) {
    put_in_order(workload.cases.front().steps.front().inputs, loaded->inputs());
    shapes = infos_of(workload.cases.front().steps.front().inputs);
  }
  report_progress();
  if (fresh) loaded->compile(workload.compile);
  loaded->outputs();  // so that each run is held to them
  Subject model(std::move(loaded), workload);
  for (Case& each : workload.cases) {
    each.expected.clear();
    for (Step& step : each.steps) {
      put_in_order(step.inputs, model.inputs());
      each.expected.push_back(run_step(model, step, true));
    }
  }
  const bool stateless = repeats(model, workload.cases, false);
  if (!stateless && repeats(model, workload.cases, true)) return;
  for (Case& each : workload.cases) {
    if (!stateless) each.expected.clear();
    for (Step& step : each.steps) step.reset &= !stateless;
  }
}

std::vector<Tensor> with_new_values(std::vector<Tensor> known, std::mt19937_64& random) {
  constexpr int kChanges = 32;
  for (Tensor& tensor : known) {
    if (tensor.info.dtype == DType::string) {
      std::vector<std::string> strings = unpack_strings(tensor.data);
      for (std::string& text : strings) text += std::to_string(random());
      tensor.data = pack_strings(strings);
    } else if (!tensor.data.empty()) {
      for (int i = 0; i < kChanges; ++i) change_element(tensor, random);
    }
  }
  return known;
}

bool reshape(std::vector<Tensor>& inputs, const std::vector<TensorInfo>& declared, std::mt19937_64& random) {
  constexpr double kEnoughElements = 1 << 16;
  std::map<std::string, std::int64_t> sizes;  // dimensions of one name, or with none in one place, must agree
  for (Tensor& input : inputs) {
    const auto at = find_by_name(input.info, declared);
    if (!at || input.data.empty() || element_size(input.info.dtype) == 0) continue;
    const TensorInfo& info = declared[*at];
    const auto dynamic = static_cast<double>(std::ranges::count(info.shape, kDynamic));
    if (dynamic == 0 || info.shape.size() != input.info.shape.size()) continue;
    const double room = std::pow(kEnoughElements / static_cast<double>(element_count(input.info.shape)), 1 / dynamic);
    for (std::size_t axis = 0; axis < info.shape.size(); ++axis) {
      if (info.shape[axis] != kDynamic) continue;
      std::int64_t& size = input.info.shape[axis];
      const auto most = static_cast<std::uint64_t>(static_cast<double>(size) * std::clamp(room, 2.0, 64.0));
      const bool named = axis < info.dim_names.size() && !info.dim_names[axis].empty();
      size = sizes.try_emplace(named ? info.dim_names[axis] : std::to_string(axis), 1 + random() % most).first->second;
    }
    const Bytes pattern = std::exchange(input.data, Bytes(byte_size(input.info)));
    for (std::size_t i = 0; i < input.data.size(); ++i) input.data[i] = pattern[i % pattern.size()];
  }
  return !sizes.empty();
}

}  // namespace nndyno::worker
