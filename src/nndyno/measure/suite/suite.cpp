#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <thread>

#include "nndyno/core/duration.h"
#include "nndyno/core/text.h"
#include "nndyno/core/wording.h"
#include "nndyno/engine/each_device.h"
#include "nndyno/engine/guard.h"
#include "nndyno/engine/precision.h"
#include "nndyno/engine/record.h"
#include "nndyno/engine/timing/compile_cache.h"
#include "nndyno/engine/timing/paired.h"
#include "nndyno/measure/commands.h"
#include "nndyno/measure/suite/jobs.h"
#include "nndyno/measure/suite/record.h"
#include "nndyno/measure/suite/resume.h"
#include "nndyno/measure/suite/summary.h"
#include "nndyno/result/devices.h"
#include "nndyno/result/doubts.h"
#include "nndyno/result/outcome.h"
#include "nndyno/samples/preparer.h"

namespace nndyno {
namespace {

using namespace std::chrono_literals;
using namespace suites;

// A preset's warm-up and its run are each shared out among this many fresh processes.
constexpr std::int64_t kProcesses = 5;

TimingOptions timing_of(const SuiteOptions& options) {
  const Preset preset = options.preset.value_or(Preset::short_);
  const bool brief = preset == Preset::short_;
  TimingOptions timing{.iterations = options.max_iterations,
                       .duration = brief ? 1s : 10s,
                       .processes = kProcesses,
                       .warmup_time = (brief ? 300ms : 2000ms) / kProcesses};
  if (preset == Preset::compilation && !timing.iterations) timing.iterations = 100;
  return timing;
}

void check_options(const SuiteOptions& options) {
  require(options.shard.number >= 1 && options.shard.number <= options.shard.count, "--shard I/N needs I from 1 to N");
  require(options.max_iterations.value_or(1) >= 1, "--max-iterations must be at least 1");
  require(options.check_every >= 1, "--check-every must be at least 1");
  require(!options.complete_input_set || !options.max_iterations,
          "--complete-input-set runs every input, so --max-iterations cannot apply");
  const auto many = [](const Target& target) { return target.runtime == kAll || target.accelerator == kAll; };
  require(!options.record || (options.targets.size() <= 1 && std::ranges::none_of(options.targets, many)),
          "--record takes its outputs from one target");
  require(!options.list || (!options.record && !options.resume),
          "--list runs nothing, so it takes neither --record nor --resume");
  require(!options.record || (!options.resume && options.shard.count == 1),
          "--record makes one whole suite, so it takes neither --resume nor --shard");
}

void record_options(Document& document, const SuiteOptions& options) {
  Settings& settings = document.settings;
  const InputOptions& inputs = options.inputs;
  if (any_given(inputs) || inputs.seed != 0 || inputs.count || !preparation_flags(inputs).empty())
    record_inputs(document, inputs);
  settings.erase("inputs_sha256");  // each test's own hash covers them
  const char* one_pass = "--complete-input-set times the one pass that checks them";
  if (options.complete_input_set && options.check_every != 1) warn_of_unused(document, "--check-every", one_pass);
  if (options.complete_input_set && options.preset && options.preset != Preset::compilation)
    warn_of_unused(document, "--preset", one_pass);
  if (options.preset) settings["preset"] = name_of(*options.preset);
  if (options.filter) settings["filter"] = *options.filter;
  if (options.complete_input_set) settings["complete_input_set"] = "true";
  if (options.compile_cache) settings["compile_cache"] = "true";
  if (options.max_iterations) settings["max_iterations"] = std::to_string(*options.max_iterations);
  if (options.shard.count > 1) settings["shard"] = fmt::format("{}/{}", options.shard.number, options.shard.count);
  settings["check_every"] = std::to_string(options.check_every);
  for (const Target& target : options.targets)
    settings["targets"] += (settings["targets"].empty() ? "" : " ") + target_text(target);
}

Document list_of(const std::vector<Test>& tests) {
  Document document = begin_document("suite");
  document.settings["list"] = "true";
  for (const Test& test : tests) {
    for (const Warning& warning : test.folder_warnings) warn_once(document, warning);
    document.results.push_back({.name = test.name, .model = {test.model}, .test = record_of(test, "")});
  }
  return document;
}

class SuiteRun {
 public:
  SuiteRun(const SuiteOptions& options, std::vector<Test> tests)
      : options_(options),
        tests_(std::move(tests)),
        device_(watched(options.device)),
        pool_(device_),
        document_(begin_document("suite", device_, options.device)) {
    record_options(document_, options);
    const auto names_samples = [](const Test& test) { return !test.inputs.files.empty(); };
    if (!options.inputs.files.empty() || std::ranges::none_of(tests_, names_samples))
      warn_of_idle_flags(document_, options.inputs);
    if (options.resume) note_finished(*options.resume);
    if (options.record) recorder_.emplace(*options.record, tests_, options.filter);
  }

  Document run() && {
    for (; next_ < tests_.size(); ++next_) {
      const Test& test = tests_[next_];
      std::vector<Job> jobs = plan_test(test, options_.targets, device_);
      const std::string data = device_.observer().interrupted() ? "" : data_sha256(test);
      for (Job& job : jobs) {
        job.result.test->data_sha256 = data;
        if (test.fp32) use_float32(job);
      }
      if (!keep_finished(test, jobs)) run_test(test, jobs);
    }
    if (recorder_) {
      finish_recording();
    } else {
      warn_of_unchecked();
    }
    document_.speedups = speedups_of(document_.results);
    std::vector<Job> none;
    finish_document(document_, none, device_);
    return std::move(document_);
  }

 private:
  // Whatever a step says of its progress, the user sees where the suite is.
  DeviceOptions watched(DeviceOptions options) {
    options.observer.on_progress = [this](const Progress& step) { show(step.activity); };
    return options;
  }

  void show(const std::string& detail) const {
    if (next_ >= tests_.size()) return;
    std::string text = fmt::format("test {} of {}: {}", next_ + 1, tests_.size(), tests_[next_].name);
    if (ran_ > 0) text += ", about " + duration_text(spent_ / ran_ * (tests_.size() - next_)) + " left";
    options_.device.observer.progress(detail.empty() ? text : text + "; " + detail,
                                      static_cast<double>(next_) / static_cast<double>(tests_.size()));
  }

  void note_finished(const Document& earlier) {
    if (earlier.command != document_.command || earlier.settings != document_.settings) {
      std::vector<std::string> settings;
      for (const auto& [key, value] : earlier.settings) settings.push_back(key + "=" + value);
      for (const auto& [key, value] : document_.settings) {
        if (!earlier.settings.contains(key)) settings.push_back("no " + key);
      }
      throw bad_input(fmt::format("--resume: that result is of another run ({} with {}); give the same flags",
                                  earlier.command, join(settings)));
    }
    for (const auto results : by_test(earlier.results)) {
      if (std::ranges::none_of(results, cut_short, &Result::status)) finished_[results[0].name] = results;
    }
  }

  bool keep_finished(const Test& test, const std::vector<Job>& jobs) {
    const auto found = finished_.find(test.name);
    if (found == finished_.end()) return false;
    const std::span<const Result> results = found->second;
    if (!device_.observer().interrupted() && !still_hold(results, jobs, device_)) return false;
    for (const Warning& warning : test.folder_warnings) warn_once(document_, warning);
    append_results(document_, results, results.data() - options_.resume->results.data());
    for (Result& result : std::span(document_.results).last(results.size())) result.test->index = test.index;
    return true;
  }

  void run_test(const Test& test, std::vector<Job>& jobs) {
    const auto start = Clock::now();
    show("");
    if (ran_ > 0) pause();
    if (ran_ > 0 && document_.devices.front().before.temperature_c) cool_down(device_, jobs.front().result.warnings);
    if (recorder_) {  // on the first of the test's own targets that reads it
      const auto first =
          std::ranges::find_if(jobs, [](const Job& job) { return job.result.status != Status::skipped; });
      if (first != jobs.end()) jobs.erase(jobs.begin(), first);
      jobs.resize(1);
      // The golden outputs are float32's, and the baseline is the time of the target as it was given.
      if (Job as_given = jobs.front(); use_float32(jobs.front())) jobs.push_back(std::move(as_given));
    }
    Test unchecked;
    if (recorder_) unchecked = without_golden(test);
    std::vector<TestRun> test_runs;
    test_runs.reserve(jobs.size());
    for (Job& job : jobs) test_runs.emplace_back(recorder_ ? unchecked : test, job, recorder_ && test_runs.empty());

    const bool timed =
        !options_.complete_input_set && (!test.conformance || options_.preset || options_.max_iterations);
    for (TestRun& test_run : test_runs) test_run.pass_through(pool_, device_.observer(), timed);
    if (timed) time(test_runs);
    for (TestRun& test_run : std::span(test_runs).first(recorder_ ? 1 : jobs.size())) {
      follow_up(test, test_run, recorder_ && jobs.size() > 1 ? &jobs.back().result : nullptr);
      add_result(document_, test_run.job());
    }
    spent_ += Clock::now() - start;
    ++ran_;
    checkpoint();
  }

  static Test without_golden(Test test) {
    for (SequenceFiles& files : test.sequences) files.outputs.clear();
    test.evaluator.reset();
    return test;
  }

  void pause() const {
    for (const auto end = Clock::now() + options_.pause; Clock::now() < end && !device_.observer().interrupted();) {
      std::this_thread::sleep_for(std::min<Duration>(end - Clock::now(), 50ms));
    }
  }

  void time(std::vector<TestRun>& test_runs) {
    pool_.suspend();
    const TimingOptions timing = timing_of(options_);
    std::vector<TimedJob> jobs;
    jobs.reserve(test_runs.size());
    for (TestRun& test_run : test_runs)
      jobs.emplace_back(test_run.job(), test_run.workload(options_.check_every), timing, device_);
    const PairedOutcome outcome =
        time_in_pairs(jobs, timing, device_, document_.devices.front().before, 0, document_.results.size());
    for (const TimedJob& timed : jobs) {
      Result& result = timed.job().result;
      result.test->checked_runs = timed.checked_runs();
      if (result.latency) std::ranges::copy(outcome.warnings, std::back_inserter(result.warnings));
    }
  }

  // Returns whether that changed the job.
  bool use_float32(Job& job) {
    if (job.target.fp16 || !fp32_matters(job, device_)) return false;
    job.target.fp32 = true;
    job.result.target = target_text(job.target);
    return true;
  }

  bool passes_in_float32(const Test& test, const Job& job) {
    Job exact = in_float32(job);
    TestRun test_run(test, exact, false);
    test_run.pass_through(pool_, device_.observer(), false);
    test_run.finish();
    return exact.runnable();
  }

  void follow_up(const Test& test, TestRun& test_run, const Result* as_given) {
    Job& job = test_run.job();
    if (job.runnable() && (options_.compile_cache || options_.preset == Preset::compilation)) {
      pool_.suspend();
      guarded(job, [&] {
        const auto problem =
            time_compile_cache(device_, job, test_run.runs().front().step.inputs, {*timing_of(options_).duration});
        if (problem) test_run.add_problem(*problem);
      });
    }
    test_run.finish();
    if (job.result.status == Status::wrong_output && lowered_unasked(job) && job.result.output_checks &&
        !std::ranges::all_of(*job.result.output_checks, &OutputCheck::passed) && passes_in_float32(test, job))
      *job.result.reason += fp32_advice({&job});
    if (job.runnable() && recorder_) guarded(job, [&] { recorder_->add(test, test_run, as_given); });
  }

  void finish_recording() {
    try {
      recorder_->save();
      device_.observer().notice(recorder_->account(options_));
    } catch (const Error& error) {
      for (Result& result : document_.results) {
        if (result.status == Status::ok) result.fail(error);
      }
    }
  }

  void warn_of_unchecked() {
    std::vector<std::string> names;
    for (const auto results : by_test(document_.results)) {
      if (std::ranges::any_of(results, ran_unchecked)) names.push_back(results[0].name);
    }
    if (names.empty()) return;
    document_.warnings.push_back(
        {Doubt::no_golden_outputs,
         fmt::format(
             "{} of {} tests ran, but have no golden outputs to be checked against: {}; make some with --record",
             names.size(), tests_.size(), some_of(names)),
         {{"tests", names.size()}}});
  }

  // Seldom enough that writing takes a small share of the time, however large the result grows.
  void checkpoint() {
    if (Clock::now() < next_checkpoint_) return;
    const auto start = Clock::now();
    try {
      if (recorder_) recorder_->save();
      if (options_.checkpoint) options_.checkpoint(results_so_far());
    } catch (const Error& error) {  // the tests can go on, and the last write may yet succeed
      warn_once(document_, {Doubt::no_checkpoint, fmt::format("the work so far could not be saved: {}", error.what())});
    }
    next_checkpoint_ = Clock::now() + 20 * (Clock::now() - start);
  }

  Document results_so_far() const {
    Document so_far = document_;
    so_far.partial = true;
    for (const Test& later : std::span(tests_).subspan(next_ + 1)) {
      const auto found = finished_.find(later.name);
      if (found != finished_.end())
        append_results(so_far, found->second, found->second.data() - options_.resume->results.data());
    }
    return so_far;
  }

  const SuiteOptions& options_;
  std::vector<Test> tests_;
  std::size_t next_ = 0;
  std::int64_t ran_ = 0;
  Duration spent_{};
  Device device_;
  WorkerPool pool_;
  Document document_;
  std::optional<Recorder> recorder_;
  std::map<std::string, std::span<const Result>> finished_;
  Clock::time_point next_checkpoint_;
};

// Each device resumes its own part of the earlier result, and a checkpoint holds what is known of them all.
Document run_side_by_side(const SuiteOptions& options, const std::vector<Test>& tests) {
  std::mutex mutex;
  std::map<std::string, Document> known;
  for (const std::string& device : options.resume ? device_names(*options.resume) : std::vector<std::string>()) {
    known[device] = part_on(*options.resume, device);
  }
  Document document = on_each_device(options, [&](SuiteOptions& own) {
    const std::string& device = own.device.names.front();
    if (options.resume) own.resume = part_on(*options.resume, device);
    const auto checkpoint = [&](const Document& so_far) {
      const std::scoped_lock lock(mutex);
      known[device] = so_far;
      Document whole;
      for (const auto& [name, part] : known) add_part(whole, part);
      options.checkpoint(whole);
    };
    if (options.checkpoint) own.checkpoint = checkpoint;
    return SuiteRun(own, tests).run();
  });
  // What a device finished earlier is not lost because it cannot be reached today.
  for (const DeviceRecord& device : document.devices) {
    if (device.fault) append_results(document, known[device.name].results, 0);
  }
  return document;
}

void check_resumed_devices(const Document& earlier, std::vector<std::string> devices) {
  if (devices.empty()) devices.emplace_back(kLocal);
  for (const std::string& device : device_names(earlier)) {
    if (std::ranges::count(devices, device) == 0)
      throw bad_input(fmt::format("--resume: that result is of a run with --device {}; give the same flags", device));
  }
}

}  // namespace

Document suite(const SuiteOptions& options) {
  check_options(options);
  require_one_device(options.device, options.record.has_value(), "--record");
  if (options.resume) check_resumed_devices(*options.resume, options.device.names);
  std::vector<Test> tests = find_tests(options, {options.targets, options.device}, options.inputs,
                                       options.record ? Purpose::record : Purpose::check);
  std::erase_if(tests, [&](const Test& test) { return test.index % options.shard.count != options.shard.number - 1; });
  if (options.list) return list_of(tests);
  for (const Test& test : tests) {
    // A test whose model is absent often lacks its data too. That is one result, and no reason to stop the others.
    if (std::error_code absent; std::filesystem::exists(test.model, absent)) test.check_files();
  }
  return several_devices(options.device) ? run_side_by_side(options, tests) : SuiteRun(options, std::move(tests)).run();
}

}  // namespace nndyno
