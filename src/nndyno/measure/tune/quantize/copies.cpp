#include "nndyno/measure/tune/quantize/copies.h"

#include <fmt/format.h>

#include "nndyno/core/containers.h"
#include "nndyno/core/wording.h"
#include "nndyno/engine/parts/parts.h"
#include "nndyno/engine/processor.h"
#include "nndyno/engine/saved_folder.h"
#include "nndyno/os/process.h"
#include "nndyno/store/home.h"
#include "nndyno/store/installation.h"
#include "nndyno/tasks/registry.h"

namespace nndyno {
namespace {

// That of the environment into which pip installed nndyno, unless another is named.
std::string quantizers_python() {
  if (const auto named = environment("NNDYNO_PYTHON")) return *named;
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
  const auto& parts = whole.parts;
  needs_.decoder = decoder;
  const std::vector<Recipe> recipes = recipes_for(*files.front(), needs_);
  if (!recipes.empty()) require_modules(recipes.front(), device_.observer());
  if (!decoder && std::ranges::any_of(recipes, &Recipe::calibrated))
    refuse_guessed_scale(reference_, options_.eval, device_);
  for (const Recipe& recipe : recipes) {
    const std::string name = (parts ? files.front()->name : whole.name) + "_" + recipe.name;
    device_.observer().progress("making " + name);
    try {
      require(!recipe.calibrated || !decoder, "a decoder cannot be calibrated");
      const bool fits = !(decoder && parts) && can_fit(*files.front(), recipe);
      if (recipe.calibrated) write_calibration(folder_.path() / "calibration", fitting_);
      const auto made = mapped(files, [&](const ModelPtr& file) { return quantize(file, recipe).model; });
      copies_.back().mixable = fits && recipe.excludes;
      candidates_.push_back(named(!parts ? *made.front()
                                         : joined(files.front() == parts->encoder ? made.front() : parts->encoder,
                                                  files == parts->decoders ? made : parts->decoders, parts->options),
                                  name));
    } catch (const Error& error) {
      note_failure(name, *files.front(), recipe, error);
    }
  }
  if (std::ranges::none_of(copies_, [](const Copy& copy) { return copy.mixable || copy.recipe.calibrated; }))
    fitting_ = {};
}

// A recipe that needs no calibration does without, and then keeps all its layers quantised.
bool QuantizedCopies::can_fit(const Model& part, const Recipe& recipe) try {
  if (fitting_.keys.empty() && (recipe.calibrated || recipe.excludes))
    fitting_ = fitting_samples(part, reference_, options_.eval, device_);
  return true;
} catch (const Error& error) {
  if (error.ends_run() || recipe.calibrated) throw;
  return false;
}

QuantizedCopies::Copy& QuantizedCopies::quantize(const ModelPtr& original, const Recipe& recipe) {
  constexpr auto kPatience = std::chrono::hours(2);
  const Path script = folder_.path() / "quantize_copy.py";
  const Path file =
      folder_.path() / fmt::format("{}_{}.{}", original->path.stem().string(), recipe.title, original->format());
  write_file(script, recipe.script);
  const Said said = run_briefly({quantizers_python(), script, std::filesystem::absolute(original->path), file},
                                kPatience, device_.observer(), {{"TMPDIR", folder_.path()}});
  if (!said.succeeded) throw Error(ErrorKind::failed, why_it_failed(said));
  Model model = read_model(file, device_);
  if (model.error) throw Error(*model.error);
  require(model.summary.weights != original->summary.weights, "the quantiser changed none of its weights");
  model.record.recipes = {{recipe.name}};
  model.record.float_layers = recipe.float_layers;
  return copies_.emplace_back(Copy{original, recipe, std::make_shared<const Model>(std::move(model))});
}

ModelPtr QuantizedCopies::named(Model model, const std::string& name) const {
  if (model.error) throw Error(*model.error);
  model.name = reference_.model->parts ? name_by_parts(model) : name;
  return std::make_shared<const Model>(std::move(model));
}

void QuantizedCopies::note_failure(const std::string& name, const Model& original, const Recipe& recipe,
                                   const Error& error) {
  if (error.ends_run()) throw;
  Result& failure = failures_.emplace_back(Result{.name = name,
                                                  .target = reference_.result.target,
                                                  .device = reference_.result.device,
                                                  .model = {.source = original.record.source}});
  failure.model.recipes = {{recipe.name}};
  failure.end_as(Status::failed, error.what());
  failure.candidate = {.standing = Standing::failed, .why = failure.reason};
}

ModelPtr QuantizedCopies::with_float_layers(const Model& model, const Job& exact, double error_share, double room) {
  constexpr int kMostGenerations = 8;
  const Copy* last = copy_at(model.path);  // of a model in parts, its encoder's
  if (last == nullptr || !last->mixable || last->generation == kMostGenerations) return nullptr;
  const int generation = last->generation + 1;
  const std::string title = fmt::format("{}_mix{}", last->recipe.name, generation);
  const std::string name = (model.parts ? last->original->name : reference_.model->name) + "_" + title;
  try {
    const auto mixes = last->mixes ? last->mixes
                                   : std::make_shared<Mixes>(Job{last->original, exact.target}, last->model, fitting_,
                                                             *options_.goal, device_);
    const std::optional<FloatLayers> layers = mixes->next(error_share, room);
    if (!layers) return nullptr;
    device_.observer().progress("making " + name);
    Copy& copy = quantize(last->original, last->recipe.with(*layers, title));
    std::tie(copy.mixable, copy.mixes, copy.generation) = std::tuple(true, mixes, generation);
    return named(model.parts ? joined(copy.model, model.parts->decoders, model.parts->options) : *copy.model, name);
  } catch (const Error& error) {
    note_failure(name, *last->original, last->recipe, error);
    return nullptr;
  }
}

const QuantizedCopies::Copy* QuantizedCopies::copy_at(const Path& file) const {
  const auto found = std::ranges::find(copies_, file, [](const Copy& copy) { return copy.model->path; });
  return found == copies_.end() ? nullptr : &*found;
}

void QuantizedCopies::describe(Document& document) const {
  for (Result& result : document.results) {
    ModelRecord& record = result.model;
    record.recipes.reset();
    for (const std::string& file : record.parts.value_or(std::vector{record.source})) {
      const Copy* copy = copy_at(file);
      if (copy != nullptr) present(record.recipes).push_back(copy->recipe.name);
      if (copy != nullptr && copy->recipe.float_layers) record.float_layers = copy->recipe.float_layers;
    }
    if (record.recipes) record.source = reference_.model->record.source;
    for (std::string& part : record.parts ? std::span(*record.parts) : std::span<std::string>()) {
      if (copy_at(part) != nullptr) part = Path(part).filename();
    }
  }
  std::ranges::copy(failures_, std::back_inserter(document.results));
  document.search->calibration_samples = std::ssize(fitting_.keys);
}

}  // namespace nndyno
