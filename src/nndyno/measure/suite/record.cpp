#include "nndyno/measure/suite/record.h"

#include <fmt/format.h>

#include <cmath>

#include "nndyno/core/wording.h"
#include "nndyno/engine/filter.h"
#include "nndyno/measure/suite/models_list.h"
#include "nndyno/result/doubts.h"
#include "nndyno/samples/value_file.h"
#include "nndyno/store/folder.h"

namespace nndyno::suites {
namespace {

namespace fs = std::filesystem;

// The tensor that `pick` takes from each run, along a new first axis if there are several.
template <class Pick>
Tensor stacked(std::span<const TestStep> runs, Pick pick) {
  Tensor stack = pick(runs.front());
  for (const TestStep& run : runs.subspan(1)) {
    const Tensor& next = pick(run);
    if (is_composite(next))
      throw Error(ErrorKind::unsupported,
                  fmt::format("'{}' is not a tensor, so several steps of it cannot be recorded", next.info.name));
    if (next.info.shape != stack.info.shape)
      throw Error(ErrorKind::unsupported,
                  fmt::format("'{}' changes shape within a sequence, so it cannot be recorded", next.info.name));
    stack.data.insert(stack.data.end(), next.data.begin(), next.data.end());
  }
  if (runs.size() > 1) stack.info.shape.insert(stack.info.shape.begin(), std::ssize(runs));
  return stack;
}

// The graph's own name is the one that every runtime knows.
InputFile saved(const Tensor& tensor, const Path& stem) {
  return {tensor.info.alias.empty() ? tensor.info.name : tensor.info.alias, write_value_file(stem, tensor)};
}

SequenceFiles save_sequence(std::span<const TestStep> runs, const std::string& stem) {
  SequenceFiles files;
  for (std::size_t i = 0; i < runs.front().step.inputs.size(); ++i) {
    const Tensor input = stacked(runs, [&](const TestStep& run) -> const Tensor& { return run.step.inputs[i]; });
    files.inputs.push_back(saved(input, fmt::format("{}_input_{}", stem, i)));
  }
  for (std::size_t i = 0; i < runs.front().golden.size(); ++i) {
    const Tensor output = stacked(runs, [&](const TestStep& run) -> const Tensor& { return run.golden[i].tensor; });
    files.outputs.push_back(saved(output, fmt::format("{}_output_{}", stem, i)));
  }
  return files;
}

bool has_same_inputs(const Test& earlier, const TestStep& first) try {
  const auto same = [](const InputFile& file, const Tensor& input) {
    return std::ranges::equal(FileBytes(file.path).bytes(), value_file_bytes(input));
  };
  return earlier.sequences.empty() || std::ranges::equal(earlier.sequences.front().inputs, first.step.inputs, same);
} catch (const Error&) {
  return true;  // nothing is left to lose
}

// Those that are not zero, and yet on no input further from it than the tolerance.
std::vector<std::string> tiny_outputs(const Test& test, const TestRun& test_run) {
  const GoldenCheck check(test.limits, test_run.job());
  std::map<std::string, double> largest;  // in tolerances
  for (const TestStep& run : test_run.recorded()) {
    for (const Golden& golden : run.golden) {
      const Tensor values = as_plain(golden.tensor);
      if (!is_float(values.info.dtype)) continue;
      const double atol = check.tolerance_for(golden.tensor).atol;
      double& most = largest[golden.tensor.info.name];
      for (const double value : real_values(values)) most = std::max(most, std::fabs(value) / atol);
    }
  }
  std::vector<std::string> names;
  for (const auto& [name, most] : largest) {
    if (most > 0 && most <= 1) names.push_back(name);
  }
  return names;
}

}  // namespace

Recorder::Recorder(Path folder, const std::vector<Test>& tests, const std::optional<std::string>& filter)
    : folder_(std::move(folder)) {
  const Path inside = fs::weakly_canonical(fs::absolute(folder_));
  for (const Test& test : tests) {
    check_listable(file(), {.name = test.name, .model = test.model});
    if (std::error_code absent; !fs::is_directory(test.model, absent)) continue;
    if (const Path model = fs::canonical(test.model); std::ranges::mismatch(model, inside).in1 == model.end())
      throw bad_input(fmt::format("--record: {} lies within the model {}; name another", folder_.string(), test.model));
  }
  claim_folder(folder_);
  for (const Test& test : tests) waiting_.insert(test.name);
  if (!fs::exists(file())) return;
  const Filter selected = filter_of(filter);
  for (Test& earlier : read_models_list(file())) {
    if (selected(earlier.name) && !waiting_.contains(earlier.name)) continue;
    places_[earlier.name] = tests_.size();
    tests_.push_back(std::move(earlier));
  }
}

void Recorder::add(const Test& test, TestRun& test_run, const Result* as_given) {
  Test recorded = test;
  std::vector<Warning>& warnings = test_run.job().result.warnings;
  if (const auto place = places_.find(test.name); place != places_.end() && test.entry.empty()) {
    const Test& earlier = tests_[place->second];
    std::tie(recorded.limits, recorded.targets, recorded.fp32) =
        std::tie(earlier.limits, earlier.targets, earlier.fp32);
    if (!test.brings_inputs() && test.inputs.files.empty() && !has_same_inputs(earlier, test_run.recorded().front())) {
      warnings.push_back({Doubt::replaced_inputs,
                          "generated inputs replace the other ones that were recorded; to record those again, give "
                          "the input flags that you gave then"});
    }
  }
  if (const auto names = tiny_outputs(recorded, test_run); !names.empty()) {
    warnings.push_back(
        {Doubt::tiny_outputs, fmt::format("zeros would pass for these outputs, which lie within the tolerance: "
                                          "{}; give the test a smaller atol, or real inputs",
                                          some_of(names))});
  }
  recorded.entry.clear();
  recorded.sequences.clear();
  if (test.dataset) recorded.evaluator.reset();  // its first images become plain inputs
  const Result& timed = as_given != nullptr && !recorded.fp32 ? *as_given : test_run.job().result;
  if (!timed.latency)
    throw Error(ErrorKind::failed, fmt::format("it runs only with the option fp32: {}", timed.reason.value_or("")));
  recorded.baseline_seconds = timed.latency->mean_ns / 1e9;
  const Path folder = folder_ / fmt::format("{}_{}", test.index, safe_name(test.name));
  std::error_code unmade;  // writing into it tells why
  fs::create_directories(folder, unmade);
  for (std::span<const TestStep> rest = test_run.recorded(); !rest.empty();) {
    const auto end = std::find_if(rest.begin() + 1, rest.end(), [](const TestStep& run) { return run.step.reset; });
    recorded.sequences.push_back(
        save_sequence({rest.begin(), end}, folder / std::to_string(recorded.sequences.size())));
    rest = {end, rest.end()};
  }
  check_listable(file(), recorded);
  const std::size_t place = places_.try_emplace(test.name, tests_.size()).first->second;
  tests_.resize(std::max(tests_.size(), place + 1));
  tests_[place] = std::move(recorded);
  waiting_.erase(test.name);
  ++added_;
  from_suites_ |= !test.entry.empty();
}

void Recorder::save() const {
  if (added_ > 0) write_models_list(file(), tests_);
}

std::string Recorder::account(const SuiteOptions& options) const {
  if (added_ == 0) return "no test passed, so nothing was written to " + file().string();
  const std::string missing = fmt::format(", and left out {}", some_of(std::vector(waiting_.begin(), waiting_.end())));
  // The models' folder, unlike the suite's file, will show a model that is added later.
  const bool by_folder = !from_suites_ && !options.filter && waiting_.empty() && options.paths.size() == 1 &&
                         folder_ == Path(options.paths[0]) / "recorded";
  std::string words = for_shell(by_folder ? options.paths[0] : file().string());
  if (!options.targets.empty() && options.targets[0].adapter)
    words += " --on " + for_shell(target_text(options.targets[0]));
  return fmt::format("recorded {} of {} tests{}; run them with: nndyno suite {}", added_, added_ + waiting_.size(),
                     waiting_.empty() ? "" : missing, words);
}

}  // namespace nndyno::suites
