#include "nndyno/measure/tune/quantize/copies.h"

#include <fmt/format.h>

#include "nndyno/core/containers.h"
#include "nndyno/core/wording.h"
#include "nndyno/engine/parts/parts.h"
#include "nndyno/engine/processor.h"
#include "nndyno/measure/tune/quantize/calibration.h"
#include "nndyno/measure/tune/save.h"
#include "nndyno/os/process.h"
#include "nndyno/store/installation.h"
#include "nndyno/tasks/registry.h"

namespace nndyno {
namespace {

// That of the environment into which pip installed nndyno, unless another is named.
std::string quantizers_python() {
  if (const char* named = std::getenv("NNDYNO_PYTHON")) return named;
  const Path beside = support_folder().parent_path().parent_path() / "bin/python3";
  return std::filesystem::exists(beside) ? beside.string() : "python3";
}

void require_modules(const Recipe& recipe, const Observer& observer) {
  std::vector<std::string> command{
      quantizers_python(), "-c", "import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1:])))"};
  std::ranges::copy(recipe.modules, std::back_inserter(command));
  bool found = false;
  try {
    found = run_briefly(command, std::chrono::minutes(1), observer).succeeded;
  } catch (const Error& error) {
    if (error.ends_run()) throw;
  }
  require(found, fmt::format("--quantize needs {} in {}; run `pip install '.[quantize]'` in nndyno's checkout, or name "
                             "a Python that has them in NNDYNO_PYTHON",
                             join(recipe.modules), command.front()));
}

// Python ends a traceback with the cause.
std::string why_it_failed(const Said& said) {
  if (said.signal) return "the quantiser was ended by " + *said.signal;
  const std::string_view text = trim(said.complaints);
  return "the quantiser failed: " + std::string(text.substr(text.rfind('\n') + 1));
}

bool names_gpu(const Target& target) {
  const Processor processor = processor_of(target.accelerator.value_or(""));
  return processor == Processor::gpu || processor == Processor::nvidia_gpu;
}

}  // namespace

QuantizedCopies::QuantizedCopies(const Job& reference, const TuneOptions& options, const Machine& machine,
                                 Device& device)
    : reference_(reference),
      options_(options),
      device_(device),
      needs_{.gpu = std::ranges::any_of(options.eval.targets, names_gpu),
             .seven_bits = machine.vnni == false,
             .named = options.recipes} {
  require(!options.eval.inputs.files.empty(),
          "--quantize needs samples to judge the copies on; give some with --input");
  copy_companions(*reference.model, folder_.path());
  if (const auto& parts = reference.model->parts; parts && parts->decoders.front() != parts->encoder) {
    quantize_part({parts->encoder}, false);
    quantize_part(parts->decoders, true);
  } else {
    quantize_part({parts ? parts->encoder : reference.model}, parts || task_kind(options.eval.task).decodes);
  }
  require(!candidates_.empty() || !failures_.empty(),
          reference.model->record.source + " has no operator that a recipe quantises; leave --quantize out");
  if (candidates_.empty())
    throw Error(ErrorKind::failed, fmt::format("{}: {}", failures_.front().name, *failures_.front().reason));
}

void QuantizedCopies::quantize_part(const std::vector<ModelPtr>& files, bool decoder) {
  const Model& whole = *reference_.model;
  needs_.decoder = decoder;
  for (const Recipe& recipe : recipes_for(*files.front(), needs_)) {
    require_modules(recipe, device_.observer());
    const std::string name = (whole.parts ? files.front()->name : whole.name) + "_" + recipe.name;
    device_.observer().progress("making " + name);
    try {
      require(!recipe.calibrated || !decoder, "a decoder cannot be calibrated");
      if (recipe.calibrated)
        calibration_ = write_calibration(calibration_folder(), *files.front(), reference_, options_.eval, device_);
      const auto made = mapped(files, [&](const ModelPtr& file) { return quantize(file, recipe); });
      const auto& parts = whole.parts;
      Model model = !parts ? *made.front()
                           : joined(files.front() == parts->encoder ? made.front() : parts->encoder,
                                    files == parts->decoders ? made : parts->decoders, parts->options);
      if (model.error) throw Error(*model.error);
      model.name = parts ? name_by_parts(model) : name;
      candidates_.push_back(std::make_shared<const Model>(std::move(model)));
    } catch (const Error& error) {
      if (error.ends_run()) throw;
      if (recipe.calibrated && !decoder) calibration_.clear();
      Result& failure = failures_.emplace_back(Result{.name = name,
                                                      .target = reference_.result.target,
                                                      .device = reference_.result.device,
                                                      .model = {.source = files.front()->record.source}});
      failure.model.recipes = {{recipe.name}};
      failure.end_as(Status::failed, error.what());
      failure.candidate = {.standing = Standing::failed, .why = failure.reason};
    }
  }
}

ModelPtr QuantizedCopies::quantize(const ModelPtr& original, const Recipe& recipe) {
  constexpr auto kPatience = std::chrono::hours(2);
  const Path script = folder_.path() / "quantize_copy.py";
  const Path file =
      folder_.path() / fmt::format("{}_{}.{}", original->path.stem().string(), recipe.name, original->format());
  write_file(script, recipe.script);
  const Said said = run_briefly({quantizers_python(), script, std::filesystem::absolute(original->path), file},
                                kPatience, device_.observer(), {{"TMPDIR", folder_.path()}});
  if (!said.succeeded) throw Error(ErrorKind::failed, why_it_failed(said));
  const auto model = std::make_shared<const Model>(read_model(file, device_));
  if (model->error) throw Error(*model->error);
  require(model->summary.weights != original->summary.weights, "the quantiser changed none of its weights");
  return copies_.emplace_back(Copy{original, recipe, model}).model;
}

const QuantizedCopies::Copy* QuantizedCopies::copy_at(const Path& file) const {
  const auto found = std::ranges::find(copies_, file, [](const Copy& copy) { return copy.model->path; });
  return found == copies_.end() ? nullptr : &*found;
}

void QuantizedCopies::describe(Document& document) const {
  for (Result& result : document.results) {
    ModelRecord& record = result.model;
    for (const std::string& file : record.parts.value_or(std::vector{record.source})) {
      if (const Copy* copy = copy_at(file)) present(record.recipes).push_back(copy->recipe.name);
    }
    if (record.recipes) record.source = reference_.model->record.source;
    for (std::string& part : record.parts ? std::span(*record.parts) : std::span<std::string>()) {
      if (copy_at(part) != nullptr) part = Path(part).filename();
    }
  }
  std::ranges::copy(failures_, std::back_inserter(document.results));
  document.search->calibration_samples = std::ssize(calibration_);
}

}  // namespace nndyno
