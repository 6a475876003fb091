#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "nndyno/agreement/outputs.h"
#include "nndyno/core/fault.h"
#include "nndyno/core/text.h"
#include "nndyno/engine/pool.h"
#include "nndyno/formats/random_graph.h"
#include "nndyno/measure/stress/parts.h"
#include "nndyno/result/doubts.h"
#include "nndyno/store/catalogue.h"

namespace nndyno::stressing {
namespace {

std::optional<std::string> disagreement(const std::vector<Tensor>& outputs, const std::vector<Tensor>& reference,
                                        std::string_view precision) {
  const auto tolerance = [&](const Tensor& expected) { return agreement::against_reference(expected, precision); };
  for (const auto& [expected, actual, error] : agreement::compare_outputs(outputs, reference, tolerance)) {
    if (error.mismatch) return fmt::format("output '{}' {}", expected->info.name, *error.mismatch);
    if (!error.passed()) {
      return fmt::format("output '{}' differs from the reference's in {} of {} elements, by up to {:.3g}",
                         expected->info.name, error.outside, error.elements, error.max_abs);
    }
  }
  return std::nullopt;
}

// Whether it needs a build of the user's on this device, and names none.
bool lacks_build(const Target& target, const Device& device) {
  return target.runtime != kAll && !target.path && !target.adapter &&
         why_not_installable(known_runtime(target.runtime), device.platform());
}

// Random graphs on one target.
class RandomGraphTest {
 public:
  RandomGraphTest(Job& job, Device& device, Device& reference_device, const StressOptions& options)
      : job_(job),
        record_(*job.result.stress),
        device_(device),
        reference_device_(reference_device),
        options_(options),
        pool_(device),
        reference_pool_(reference_device) {}

  void run() {
    const Duration duration = options_.graphs && !options_.duration ? Duration::max() : duration_of(options_);
    const auto start = Clock::now();
    while (record_.iterations < options_.graphs.value_or(INT64_MAX) && record_.duration_ns < duration &&
           (record_.findings.empty() || options_.keep_going)) {
      const double by_time = static_cast<double>(record_.duration_ns.count()) / static_cast<double>(duration.count());
      const double by_count =
          static_cast<double>(record_.iterations) / static_cast<double>(options_.graphs.value_or(INT64_MAX));
      device_.observer().progress(
          fmt::format("{} graphs, {} findings on {}", record_.iterations, record_.findings.size(), job_.result.target),
          std::max(by_time, by_count));
      test(options_.inputs.seed + record_.iterations);
      ++record_.iterations;
      record_.duration_ns = Clock::now() - start;
      record_.per_second =
          1e9 * static_cast<double>(record_.iterations) / static_cast<double>(record_.duration_ns.count());
    }
    if (record_.declined == record_.iterations) throw Error(ErrorKind::unsupported, "it took none of the graphs");
  }

 private:
  void test(std::uint64_t seed) {
    RandomGraph graph(seed);
    std::optional<StressFinding> finding = trial(graph);
    if (finding && finding->status == "unsupported") {
      ++record_.declined;
      return;
    }
    if (!options_.compile_only && (!finding || !finding->fault)) ++record_.checked;
    if (!finding) return;
    while (shrink(graph, *finding)) {
    }
    finding->reason += "; the smallest such graph is " + join(graph.operators(), " ");
    finding->repeat = repeat_command(
        {"--graphs", "1", "--seed", std::to_string(seed), "--reference", target_text(options_.reference)}, job_.target,
        Scenario::random, options_);
    const std::size_t known = record_.findings.size();
    add_finding(job_.result, *finding);
    if (record_.findings.size() > known) record_.findings.back().saved = save(graph, seed);
  }

  bool shrink(RandomGraph& graph, StressFinding& finding) {
    for (RandomGraph& smaller : graph.smaller()) {
      auto again = trial(smaller);
      if (!again || again->status != finding.status) continue;
      graph = std::move(smaller);
      finding = std::move(*again);
      return true;
    }
    return false;
  }

  std::optional<StressFinding> trial(const RandomGraph& graph) {
    device_.observer().throw_if_interrupted();
    bool on_reference = false;
    try {
      const std::vector<Tensor> outputs = outputs_on(job_.target, graph);
      if (options_.compile_only) return std::nullopt;
      on_reference = true;
      const auto wrong = disagreement(outputs, outputs_on(options_.reference, graph), precision_);
      return wrong ? std::optional(StressFinding{"wrong_output", *wrong}) : std::nullopt;
    } catch (const Error& error) {
      const bool wrong_target = error.kind() == ErrorKind::bad_input && record_.iterations == 0;
      if (error.ends_run() || wrong_target) throw;
      StressFinding finding = finding_of(error);
      if (on_reference) finding.reason = "on the reference: " + finding.reason;
      return finding;
    }
  }

  static std::string extension_for(const Target& target, Device& device) {
    const RuntimeInfo& runtime = device.describe(target);
    for (const std::string format : {"onnx", "tflite"}) {
      if (std::ranges::count(runtime.formats, format) > 0) return "." + format;
    }
    throw bad_input(runtime.name + " reads neither ONNX nor TFLite, in which random graphs are written");
  }

  static void write_graph(const Path& file, const RandomGraph& graph) {
    write_file(file, file.extension() == ".onnx" ? graph.as_onnx() : graph.as_tflite());
  }

  std::vector<Tensor> outputs_on(const Target& target, const RandomGraph& graph) {
    const bool tested = &target == &job_.target;
    Device& device = tested ? device_ : reference_device_;
    const Path file = scratch_.path() / ("graph" + extension_for(target, device));
    write_graph(file, graph);
    Model model = read_model(file, device);
    model.temporary = true;
    Job job{std::make_shared<const Model>(std::move(model)), target};
    if (job.model->error) throw Error(*job.model->error);
    if (!tested) job.target.fp32 = !target.fp16;
    std::vector<Tensor> outputs;
    (&device == &device_ ? pool_ : reference_pool_).use(job, {}, [&](Session& session) {
      if (tested) precision_ = session.explain().precision;
      if (options_.compile_only) return;
      const std::vector<Tensor> given = graph.inputs();
      std::vector<Tensor> inputs;
      for (const TensorInfo& info : session.inputs()) {
        const auto at = counterpart(info, inputs.size(), session.inputs().size(), infos_of(given));
        if (!at) throw Error(ErrorKind::failed, "it asks for an input that the graph lacks: " + info.name);
        inputs.push_back(given[*at]);
      }
      outputs = session.infer(std::move(inputs));
    });
    for (Warning& warning : job.result.warnings) {
      if (warning.is(Doubt::crashed_after_others)) throw WorkerError({ErrorKind::crashed, std::move(warning.message)});
    }
    if (tested) job_.result.runtime = job.result.runtime;
    return outputs;
  }

  // In a new folder: the graph in both formats, and its inputs.
  std::string save(const RandomGraph& graph, std::uint64_t seed) {
    const Path first_choice = Path(options_.save) / fmt::format("graph-{}", seed);
    Path folder = first_choice;
    for (int i = 2; !std::filesystem::create_directories(folder); ++i)
      folder = fmt::format("{}-{}", first_choice.string(), i);
    for (const char* name : {"graph.onnx", "graph.tflite"}) write_graph(folder / name, graph);
    for (const Tensor& input : graph.inputs()) write_file(folder / (input.info.name + ".raw"), input.data);
    return folder;
  }

  Job& job_;
  StressRecord& record_;
  Device& device_;
  Device& reference_device_;
  const StressOptions& options_;
  TemporaryDirectory scratch_;
  WorkerPool pool_;
  WorkerPool reference_pool_;
  std::string precision_ = "float32";  // in which the target computed the last graph
};

}  // namespace

std::vector<Job> stress_with_graphs(Device& device, const StressOptions& options) {
  std::vector<ModelPtr> formats;
  for (const ModelFormat format : {ModelFormat::onnx, ModelFormat::tflite})
    formats.push_back(
        std::make_shared<const Model>(Model{.name = "graphs", .record = {"random"}, .summary = {format}}));
  // One job for each target: of a format that it reads, if there is one.
  std::vector<Job> planned = plan_jobs(formats, options.targets, device, Unread::skip);
  std::vector<Job> jobs;
  for (Job& job : planned) {
    const bool named = std::ranges::count(options.targets, job.target.runtime, &Target::runtime) > 0;
    if (!named && lacks_build(job.target, device)) continue;
    const auto same = std::ranges::find(jobs, job.target, &Job::target);
    if (same == jobs.end()) {
      jobs.push_back(std::move(job));
    } else if (same->result.status == Status::skipped) {
      *same = std::move(job);
    }
  }
  // A reference that the device cannot have runs here.
  std::optional<Device> host;
  if (lacks_build(options.reference, device))
    host.emplace(
        DeviceOptions{.timeout = options.device.timeout, .offline = device.offline(), .observer = device.observer()});
  for (Job& job : jobs) {
    job.target.mmap = options.mmap.value_or(job.target.mmap);
    job.result.stress = StressRecord{.scenario = Scenario::random};
    try {
      if (job.runnable()) RandomGraphTest(job, device, host ? *host : device, options).run();
    } catch (const Error& error) {
      if (job.runnable()) job.result.fail(error);
    } catch (const std::filesystem::filesystem_error& error) {
      job.result.warnings.push_back({Doubt::not_saved, error.path1().string() + ": " + error.code().message()});
      if (job.runnable()) throw;
    }
  }
  return jobs;
}

}  // namespace nndyno::stressing
