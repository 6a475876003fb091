#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "nndyno/core/wording.h"
#include "nndyno/engine/each_device.h"
#include "nndyno/engine/filter.h"
#include "nndyno/engine/guard.h"
#include "nndyno/engine/language/language_job.h"
#include "nndyno/engine/record.h"
#include "nndyno/engine/session.h"
#include "nndyno/measure/commands.h"
#include "nndyno/measure/stress/parts.h"
#include "nndyno/measure/suite/data.h"
#include "nndyno/measure/suite/jobs.h"
#include "nndyno/result/doubts.h"
#include "nndyno/samples/preparer.h"

namespace nndyno {
namespace {

using namespace stressing;
using suites::Test;

constexpr std::size_t kCases = 8;
constexpr std::size_t kSampleCases = 32;
constexpr std::size_t kEnoughInputBytes = 128 << 20;

// A flag that asks for a test which no scenario makes is refused.
void check_scenario_flags(const StressOptions& options, const std::vector<Scenario>& scenarios) {
  const auto any = [&](std::initializer_list<Scenario> some) {
    return std::ranges::find_first_of(scenarios, some) != scenarios.end();
  };
  const StressOptions defaults;
  require(options.max_slowdown == defaults.max_slowdown || any({Scenario::degrade}),
          "--max-slowdown needs --scenario degrade");
  require(!options.compile_only || any({Scenario::compile, Scenario::random}),
          "--compile-only needs --scenario compile or random");
  require(!options.shared || any({Scenario::infer, Scenario::kill, Scenario::degrade, Scenario::leak}),
          "--shared needs a scenario in which threads run a model: infer, kill, degrade or leak");
  const bool own_reference = options.reference != defaults.reference;
  require(any({Scenario::random}) || (!options.graphs && !own_reference && options.save == defaults.save),
          "--graphs, --reference and --save need --scenario random");
  require(!own_reference || !options.compile_only, "--compile-only runs nothing, so --reference cannot apply");
  require(!options.paths.empty() || (!any_given(options.inputs) && !options.filter && !options.supported_only),
          "--scenario random makes its own models, so --input, --shape, --dim, --fill, --filter and --supported-only "
          "cannot apply");
  require(!options.paths.empty() || (options.threads == defaults.threads && options.processes == defaults.processes) ||
              (options.threads == 1 && options.processes == 1),
          "--scenario random runs one graph at a time, so --threads and --processes cannot apply");
}

std::vector<Scenario> checked_scenarios(const StressOptions& options) {
  constexpr std::int64_t kMost = 1024;
  for (const auto& [flag, count] : {std::pair{"--threads", options.threads}, {"--processes", options.processes}}) {
    if (count < 1 || count > kMost) throw bad_input(fmt::format("{} must be from 1 to {}", flag, kMost));
  }
  if (options.duration == Duration::zero()) throw bad_input("--duration must be more than 0");
  if (options.graphs == 0) throw bad_input("--graphs must be more than 0");
  std::vector<Scenario> scenarios = options.scenarios;
  if (scenarios.empty()) scenarios.push_back(Scenario::infer);
  std::ranges::sort(scenarios);
  scenarios.erase(std::ranges::unique(scenarios).begin(), scenarios.end());
  const bool needs_model = scenarios.front() != Scenario::random;
  if (needs_model && options.paths.empty()) throw bad_input("no model was named; only --scenario random needs none");
  if (!needs_model && !options.paths.empty()) throw bad_input("--scenario random makes its own models; name none");
  check_scenario_flags(options, scenarios);
  return scenarios;
}

bool from_suite(const Test& test) { return test.file != test.model; }

std::vector<std::string> arguments_for(const Test& test) {
  if (!from_suite(test)) return {test.model};
  return {test.file, "--filter", pattern_for(test.name)};
}

// A suite's own inputs, or those that the options describe, from several seeds.
void add_cases(protocol::StressJob& workload, const std::vector<TensorInfo>& declared, const Test& test, Job& job) {
  workload.declared = declared;
  suites::TestData data(test, *job.model, declared, kCases);
  const std::vector<std::uint32_t> order = data.order();
  const std::size_t most = test.inputs.files.empty() ? kCases : test.inputs.count.value_or(kSampleCases);
  for (std::size_t i = 0, bytes = 0; i < std::min(data.size(), most) && bytes < kEnoughInputBytes; ++i) {
    protocol::Case& added = workload.cases.emplace_back();
    for (suites::TestStep& run : data.sequence(order[i])) {
      for (const Tensor& input : added.steps.emplace_back(std::move(run.step)).inputs) bytes += input.data.size();
    }
  }
  job.result.samples = data.record();
  std::ranges::copy(data.warnings(), std::back_inserter(job.result.warnings));
}

// A language model with a cache is stressed by generating, unless the user has said what its inputs are.
void add_generations(protocol::StressJob& workload, const Test& test, const Job& job) try {
  const Model& model = *job.model;
  constexpr std::int64_t kTokens = 24;
  if (test.brings_inputs() || any_given(test.inputs)) return;
  const Convention convention = convention_of(model, model.summary.signatures);
  if (!convention.decoder.cached) return;
  const std::int64_t length = std::min(kTokens, convention.context.value_or(kTokens));
  workload.decoder = decoder_of(convention, length, job.target);
  workload.compile.inputs = compile_inputs(model, *workload.decoder);
  workload.declared = {{.name = "tokens", .dtype = DType::int64, .shape = {length}}};
  for (std::size_t i = 0; i < kCases; ++i) {
    const TokenIds tokens = seeded_tokens(length, convention.vocabulary.value_or(256), test.inputs.seed * kCases + i);
    const std::vector<double> numbers(tokens.begin(), tokens.end());
    workload.cases.emplace_back().steps.push_back({{tensor_of_numbers(workload.declared.front(), numbers)}});
  }
} catch (const Error& error) {
  if (error.kind() != ErrorKind::bad_input) throw;  // otherwise it is a model of another kind
}

// The inputs as they will be in every run, or none if their shapes will vary.
std::vector<TensorInfo> fixed_inputs(const protocol::StressJob& workload, Scenario scenario) {
  if (scenario == Scenario::leak) return {};
  return common_shapes(workload.cases | std::views::transform(&protocol::Case::steps) | std::views::join);
}

// Asks whether the accelerator takes the model, and makes the quiet run.
protocol::StressJob prepare(const Test& test, Job& job, Device& device, const StressOptions& options) {
  StressRecord& record = *job.result.stress;
  protocol::StressJob workload{load_request(job, device)};
  add_generations(workload, test, job);
  const auto shapes = [&](const std::vector<TensorInfo>& declared) {
    if (workload.decoder) return workload.compile.inputs;
    add_cases(workload, declared, test, job);
    return workload.compile.inputs = with_dim_names(fixed_inputs(workload, record.scenario), declared);
  };
  Session session(device, job, {.shapes = shapes});
  const InForce& in_force = session.explain();
  if (options.supported_only && in_force.delegation == Delegation::none)
    throw Error(ErrorKind::unsupported, "the default accelerator takes no part of the model");
  if (workload.cases.empty()) add_cases(workload, session.inputs(), test, job);
  if (job.result.samples) job.result.samples->fixed_shapes = session.fixed_shapes();
  job.result.inputs = infos_of(workload.cases.front().steps.front().inputs);
  job.result.outputs = session.outputs();

  record.shared = options.shared && record.scenario != Scenario::compile && session.runtime().capabilities.share;
  if (options.shared && !session.runtime().capabilities.share) {
    job.result.warnings.push_back(
        {Doubt::not_shared, session.runtime().name + " does not let threads share a model, so each had its own"});
  }
  const bool runs = !options.compile_only || record.scenario != Scenario::compile;
  if (!runs || job.model->parts) session.worker().call(protocol::Unload{});
  if (!runs) return workload;
  session.worker().send(protocol::QuietRun{std::move(workload)});  // which frees the inputs before they come back
  workload = session.worker().receive<protocol::QuietRun>();
  if (workload.cases.front().expected.empty()) {
    job.result.warnings.push_back(
        {Doubt::unchecked, "its outputs differ from one quiet run to the next, so those under load were not checked"});
  }
  return workload;
}

// Throws what is no finding.
void run_scenario(const Test& test, Job& job, Device& device, const StressOptions& options) {
  Result& result = job.result;
  const std::string repeat = repeat_command(arguments_for(test), job.target, result.stress->scenario, options);
  try {
    device.observer().throw_if_interrupted();
    device.observer().progress(fmt::format("a quiet run of {} on {}", result.name, result.target));
    test.check_files();
    run_threads(job, prepare(test, job, device, options), repeat, device, options);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::unsupported && options.supported_only) {
      result.end_as(Status::skipped, std::string("not supported: ") + error.what());
    } else if (error.kind() == ErrorKind::failed || error.kind() == ErrorKind::crashed ||
               error.kind() == ErrorKind::hung) {
      StressFinding finding = finding_of(error);
      finding.reason = "before any stress: " + finding.reason;
      const bool generated = !test.brings_inputs() && options.inputs.files.empty();
      if (generated && error.kind() == ErrorKind::failed && finding.fault->phase == protocol::QuietRun::kPhase)
        finding.reason += fmt::format("; {}", kGeneratedInputsHint);
      finding.repeat = repeat;
      add_finding(result, std::move(finding));
    } else {
      throw;
    }
  }
}

std::vector<Job> plan(const Test& test, Device& device, const StressOptions& options) {
  std::vector<Job> jobs = suites::plan_test(test, options.targets, device);
  for (Job& job : jobs) {
    job.target.mmap = options.mmap.value_or(job.target.mmap);
    job.result.test.reset();
  }
  return jobs;
}

Document stress_on_one(const StressOptions& options) {
  std::vector<Scenario> scenarios = checked_scenarios(options);
  const bool graphs = std::erase(scenarios, Scenario::random) > 0;
  const std::vector<Test> tests = scenarios.empty()
                                      ? std::vector<Test>()
                                      : suites::find_tests(options, {options.targets, options.device}, options.inputs);
  Device device(options.device);
  Document document = begin_document("stress", device, options.device);
  record_inputs(document, options.inputs);
  warn_of_idle_flags(document, options.inputs);
  std::vector<Job> jobs;
  for (const Test& test : tests) {
    for (const Job& planned : plan(test, device, options)) {
      for (const Scenario scenario : scenarios) {
        Job& job = jobs.emplace_back(planned);
        job.result.stress =
            StressRecord{.scenario = scenario, .threads = options.threads, .processes = options.processes};
        if (job.runnable()) guarded(job, [&] { run_scenario(test, job, device, options); });
        if (!job.runnable() && job.result.stress->findings.empty()) break;  // the other scenarios would say the same
      }
    }
  }
  if (graphs) std::ranges::move(stress_with_graphs(device, options), std::back_inserter(jobs));
  finish_document(document, jobs, device);
  document.partial |= device.observer().interrupted();
  return document;
}

}  // namespace

Document stress(const StressOptions& options) { return on_each_device(options, stress_on_one); }

void stress_in_process(const StressOptions& options) {
  if (std::ranges::any_of(options.device.names, [](const std::string& name) { return name != kLocal; }))
    throw bad_input("--in-process runs on this machine, so it takes no other --device");
  const std::vector<Scenario> scenarios = checked_scenarios(options);
  const Scenario scenario = scenarios.front();
  if (scenarios.size() > 1 || options.processes > 1 ||
      (scenario != Scenario::infer && scenario != Scenario::compile && scenario != Scenario::leak)) {
    throw bad_input("--in-process takes one process, and one of the scenarios infer, compile and leak");
  }
  require(!options.keep_going && !options.supported_only && !options.device.cool_to_c,
          "--in-process leaves no program to watch the worker, so --keep-going, --supported-only and --cool-to cannot "
          "apply");
  const std::vector<Test> tests = suites::find_tests(options, {options.targets, options.device}, options.inputs);
  Device device(options.device);
  std::vector<Job> jobs = plan(tests.front(), device, options);
  if (tests.size() > 1 || jobs.size() > 1) throw bad_input("--in-process takes one model and one target");
  Job& job = jobs.front();
  if (!job.runnable())
    throw Error(job.result.fault ? job.result.fault->kind : ErrorKind::bad_input, *job.result.reason);
  // There is no worker to ask, so the inputs are those that the file declares.
  if (job.model->summary.signatures.empty()) throw bad_input(tests.front().model + " does not declare its inputs");
  protocol::StressJob workload{load_request(job, device)};
  tests.front().check_files();
  add_generations(workload, tests.front(), job);
  if (!workload.decoder) {
    add_cases(workload, job.model->summary.signatures.front().inputs, tests.front(), job);
    workload.compile.inputs = with_dim_names(fixed_inputs(workload, scenario), workload.declared);
  }
  for (const Warning& warning : job.result.warnings) device.observer().notice("warning: " + warning.message);
  device.become_worker(job.target, request_for(scenario, std::move(workload), options), duration_of(options));
}

}  // namespace nndyno
