#include "nndyno/measure/suite/record.h"

#include <fmt/format.h>

#include "nndyno/core/wording.h"
#include "nndyno/engine/filter.h"
#include "nndyno/measure/suite/models_list.h"
#include "nndyno/samples/npy.h"
#include "nndyno/store/folder.h"

namespace nndyno::suites {
namespace {

// The tensor that `pick` takes from each run, along a new first axis if there are several.
template <class Pick>
Tensor stacked(std::span<const TestStep> runs, Pick pick) {
  Tensor stack = pick(runs.front());
  for (const TestStep& run : runs.subspan(1)) {
    const Tensor& next = pick(run);
    if (next.info.shape != stack.info.shape)
      throw Error(ErrorKind::unsupported,
                  fmt::format("'{}' changes shape within a sequence, so it cannot be recorded", next.info.name));
    stack.data.insert(stack.data.end(), next.data.begin(), next.data.end());
  }
  if (runs.size() > 1) stack.info.shape.insert(stack.info.shape.begin(), std::ssize(runs));
  return stack;
}

// The graph's own name is the one that every runtime knows.
InputFile saved(const Tensor& tensor, const Path& file) {
  write_npy(file, tensor);
  return {tensor.info.alias.empty() ? tensor.info.name : tensor.info.alias, file};
}

SequenceFiles save_sequence(std::span<const TestStep> runs, const std::string& stem) {
  SequenceFiles files;
  for (std::size_t i = 0; i < runs.front().step.inputs.size(); ++i) {
    const Tensor input = stacked(runs, [&](const TestStep& run) -> const Tensor& { return run.step.inputs[i]; });
    files.inputs.push_back(saved(input, fmt::format("{}_input_{}.npy", stem, i)));
  }
  for (std::size_t i = 0; i < runs.front().golden.size(); ++i) {
    const Tensor output = stacked(runs, [&](const TestStep& run) -> const Tensor& { return run.golden[i].tensor; });
    files.outputs.push_back(saved(output, fmt::format("{}_output_{}.npy", stem, i)));
  }
  return files;
}

}  // namespace

Recorder::Recorder(Path folder, const std::vector<Test>& tests, const std::optional<std::string>& filter)
    : folder_(std::move(folder)) {
  claim_folder(folder_);
  for (const Test& test : tests) waiting_.insert(test.name);
  if (!std::filesystem::exists(file())) return;
  const Filter selected = filter_of(filter);
  for (Test& earlier : read_models_list(file())) {
    if (selected(earlier.name) && !waiting_.contains(earlier.name)) continue;
    places_[earlier.name] = tests_.size();
    tests_.push_back(std::move(earlier));
  }
}

void Recorder::add(const Test& test, const TestRun& test_run) {
  Test recorded = test;
  recorded.entry.clear();
  recorded.sequences.clear();
  if (test.dataset) recorded.evaluator.reset();  // its first images become plain inputs
  recorded.baseline_seconds = test_run.job().result.latency->mean_ns / 1e9;
  const Path folder = folder_ / fmt::format("{}_{}", test.index, safe_name(test.name));
  std::error_code unmade;  // writing into it tells why
  std::filesystem::create_directories(folder, unmade);
  for (std::span<const TestStep> rest = test_run.runs(); !rest.empty();) {
    const auto end = std::find_if(rest.begin() + 1, rest.end(), [](const TestStep& run) { return run.step.reset; });
    recorded.sequences.push_back(
        save_sequence({rest.begin(), end}, folder / std::to_string(recorded.sequences.size())));
    rest = {end, rest.end()};
  }
  const std::size_t place = places_.try_emplace(test.name, tests_.size()).first->second;
  tests_.resize(std::max(tests_.size(), place + 1));
  tests_[place] = std::move(recorded);
  waiting_.erase(test.name);
  ++added_;
}

void Recorder::save() const {
  if (added_ > 0) write_models_list(file(), tests_);
}

std::string Recorder::account() const {
  if (added_ == 0) return "no test passed, so nothing was written to " + file().string();
  const std::string missing = fmt::format(", and left out {}", some_of(std::vector(waiting_.begin(), waiting_.end())));
  return fmt::format("recorded {} of {} tests{}; run them with: nndyno suite {}", added_, added_ + waiting_.size(),
                     waiting_.empty() ? "" : missing, file().string());
}

}  // namespace nndyno::suites
