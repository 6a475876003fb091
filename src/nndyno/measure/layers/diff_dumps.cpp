#include "nndyno/measure/layers/diff_dumps.h"

#include <fmt/format.h>

#include "nndyno/core/containers.h"
#include "nndyno/core/wording.h"
#include "nndyno/engine/record.h"
#include "nndyno/measure/layers/comparer.h"
#include "nndyno/measure/layers/manifest.h"
#include "nndyno/measure/suite/test.h"
#include "nndyno/metrics/layer_error.h"
#include "nndyno/samples/npy.h"
#include "nndyno/samples/preparer.h"

namespace nndyno::layers {
namespace {

namespace fs = std::filesystem;

using RunId = std::pair<std::int64_t, std::int64_t>;  // an input and a step

bool marks_dump(const Path& name) { return name == kManifestName || name == kUnfinishedName || name == kWithdrawnName; }

Error unfinished_dump(const Path& folder) {
  return bad_input(
      folder.string() +
      " holds a dump that was cut short, as by a full disk, Ctrl-C or a crash; make it again with `nndyno dump`");
}

// A folder that holds one dump somewhere below it stands for that dump.
Path dump_in(const Path& folder) {
  if (fs::exists(folder / kManifestName)) return folder;
  std::set<std::string> found;
  for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
    if (entry.depth() >= 2) entry.disable_recursion_pending();
    if (marks_dump(entry->path().filename())) found.insert(entry->path().parent_path());
  }
  if (found.empty()) throw bad_input(folder.string() + " holds no dump; make one with `nndyno dump`");
  if (found.size() > 1) {
    throw bad_input(folder.string() + " holds several dumps; name one of " +
                    some_of(std::vector(found.begin(), found.end())));
  }
  if (!fs::exists(Path(*found.begin()) / kManifestName)) throw unfinished_dump(*found.begin());
  return *found.begin();
}

class StoredDump {
 public:
  explicit StoredDump(const Path& folder) : folder_(dump_in(folder)), manifest_(read_manifest(folder_)) {
    std::vector<std::string> gone;
    for (const DumpedTensor& tensor : manifest_.tensors) {
      if (!fs::exists(folder_ / tensor.file)) gone.push_back(tensor.file);
      runs_.insert({tensor.input, tensor.step});
      if (tensor.order) {
        layers_[{tensor.input, tensor.step}][*tensor.order] = &tensor;
        names_.insert(tensor.name);
      } else {
        inputs_[{tensor.input, tensor.step}].push_back(&tensor);
      }
    }
    if (gone.empty()) return;
    throw bad_input(fmt::format("{} lacks {} of its {} files: {}; make it again with `nndyno dump`", folder_.string(),
                                gone.size(), manifest_.tensors.size(), some_of(gone)));
  }

  // Older dumps kept their manifest when they were cut short, and do not say whether --layers chose their tensors.
  bool cut_short() const {
    if (!manifest_.layers.value_or("").empty()) return false;
    if (runs_.empty() || !has(*runs_.rbegin())) return true;
    const auto& last = layers_.rbegin()->second;
    const std::size_t end = last.rbegin()->first + 1;
    const auto lacked = std::span(side().layers).subspan(end);
    return (manifest_.layers || end == last.size()) &&
           std::ranges::any_of(lacked, [](const Layer& layer) { return layer.output.has_value(); });
  }

  const Path& folder() const { return folder_; }
  const Side& side() const { return manifest_.graph; }
  const std::set<RunId>& runs() const { return runs_; }
  bool has(RunId run) const { return layers_.contains(run); }
  bool has(const std::string& name) const { return names_.contains(name); }
  Result result() const {
    return {.name = manifest_.name, .target = manifest_.target, .device = manifest_.device, .model = manifest_.model};
  }
  std::vector<const DumpedTensor*> inputs(RunId run) const {
    return inputs_.contains(run) ? inputs_.at(run) : std::vector<const DumpedTensor*>();
  }

  const DumpedTensor* find(RunId run, std::size_t layer) const {
    const auto found = layers_.at(run).find(layer);
    return found != layers_.at(run).end() ? found->second : nullptr;
  }

  Tensor read(const DumpedTensor& entry) const {
    Tensor tensor = read_npy(folder_ / entry.file);
    tensor.info.name = entry.name;
    tensor.info.quantization = entry.quantization;
    return tensor;
  }

 private:
  Path folder_;
  Manifest manifest_;
  std::map<RunId, std::map<std::size_t, const DumpedTensor*>> layers_;
  std::map<RunId, std::vector<const DumpedTensor*>> inputs_;
  std::set<RunId> runs_;
  std::set<std::string> names_;
};

LayerDiff compare_run(const StoredDump& reference, const StoredDump& candidate, RunId run,
                      const LayerComparer& comparer, const Observer& observer) {
  LayerDiff diff{.input = run.first, .step = run.second};
  for (const Pair& pair : comparer.pairs()) {
    observer.throw_if_interrupted();
    const DumpedTensor* theirs = reference.find(run, pair.reference);
    const DumpedTensor* ours = candidate.find(run, pair.candidate);
    if (theirs == nullptr || ours == nullptr) {
      diff.layers.push_back(comparer.compare(pair, nullptr, nullptr, Reach::one_layer));
      continue;
    }
    const Tensor expected = reference.read(*theirs);
    const Tensor actual = candidate.read(*ours);
    diff.layers.push_back(comparer.compare(pair, &expected, &actual, Reach::one_layer, true));
    if (pair.is_output) diff.outputs.push_back(comparer.compare(pair, &expected, &actual, Reach::many_layers));
  }
  return diff;
}

// As far as each side can store them, and in whatever order it takes them.
bool same_inputs(const StoredDump& reference, const StoredDump& candidate, RunId run, const LayerComparer& comparer) {
  constexpr LayerTolerance kRounding{.relative = 0.02};
  return std::ranges::all_of(reference.inputs(run), [&](const DumpedTensor* theirs) {
    return std::ranges::any_of(candidate.inputs(run), [&](const DumpedTensor* ours) {
      const Tensor actual = candidate.read(*ours);
      if ((actual.info.dtype == DType::string) != (theirs->dtype == DType::string)) return false;
      const auto expected = comparer.as_candidate(reference.read(*theirs), actual.info);
      return expected && layer_error(*expected, actual, kRounding).passes;
    });
  });
}

// Says what `dump` lacks. `ours` and `theirs` pick its layer of a pair, and the other's.
void add_gaps(std::vector<std::string>& gaps, const StoredDump& dump, const StoredDump& other,
              const LayerComparer& comparer, std::size_t Pair::* ours, std::size_t Pair::* theirs) {
  std::vector<std::string> runs;
  std::set<std::size_t> layers;
  for (const RunId& run : other.runs()) {
    if (!dump.has(run)) runs.push_back(fmt::format("input {} at step {}", run.first, run.second));
    if (!dump.has(run) || !other.has(run)) continue;
    for (const Pair& pair : comparer.pairs()) {
      const bool lacked = dump.find(run, pair.*ours) == nullptr && other.find(run, pair.*theirs) != nullptr;
      if (lacked && comparer.asked_for(pair)) layers.insert(pair.*ours);
    }
  }
  const auto tensors =
      mapped(layers, [&](std::size_t i) { return fmt::format("{:.60}", dump.side().layers[i].tensor); });
  const auto add = [&](const char* what, const std::vector<std::string>& names) {
    if (names.empty()) return;
    gaps.push_back(
        fmt::format("{} lacks {} of the other's {}: {}", dump.folder().string(), names.size(), what, some_of(names)));
  };
  add("runs", runs);
  add("tensors", tensors);
  if (dump.cut_short()) gaps.push_back(dump.folder().string() + " was cut short before its outputs");
}

}  // namespace

bool compares_dumps(const DiffOptions& options) {
  const auto is_dump = [](const std::string& name) { return fs::is_directory(name) && !suites::is_suite(name); };
  return options.models.size() == 2 && std::ranges::all_of(options.models, is_dump);
}

Document diff_dumps(const DiffOptions& options) {
  require(options.targets.empty() && !options.extract && !options.filter && options.input_index == 0 &&
              options.input_count == 1 && !any_given(options.inputs) && options.device.names.empty(),
          "targets, devices, inputs and --extract need models; dumps are compared as they are");
  const StoredDump reference(options.models[0]);
  const StoredDump candidate(options.models[1]);
  const Filter wanted = filter_of(options.layers);
  const LayerComparer comparer(reference.side(), candidate.side(), options, [&](const std::string& name) {
    return wanted(name) && (reference.has(name) || candidate.has(name));
  });
  Document document = begin_document("diff");
  if (options.layers) document.settings["layers"] = *options.layers;
  document.results = {reference.result(), candidate.result()};

  std::optional<LayerDiff> worst;
  std::int64_t runs = 0;
  for (const RunId& run : reference.runs()) {
    if (!reference.has(run) || !candidate.has(run)) continue;
    if (!same_inputs(reference, candidate, run, comparer))
      throw bad_input("the two dumps were made from different inputs");
    LayerDiff diff = compare_run(reference, candidate, run, comparer, options.device.observer);
    if (!worst || badness(diff) > badness(*worst)) worst = std::move(diff);
    ++runs;
  }
  const auto compared = [](const LayerRecord& layer) { return layer.reference.dtype != DType::other; };
  std::vector<std::string> gaps;
  add_gaps(gaps, reference, candidate, comparer, &Pair::reference, &Pair::candidate);
  add_gaps(gaps, candidate, reference, comparer, &Pair::candidate, &Pair::reference);
  if (!worst || std::ranges::none_of(worst->layers, compared)) {
    gaps.insert(gaps.begin(), "the two dumps have no tensor of the same input and step in common");
    throw bad_input(join(gaps, "; "));
  }
  worst->not_compared = std::move(gaps);
  worst->runs = runs;
  comparer.estimate_faults(worst->layers);
  const auto magnifier =
      std::ranges::none_of(worst->layers, &LayerRecord::at_fault) ? comparer.find_magnifier(*worst) : std::nullopt;
  for (const LayerRecord& layer : worst->layers) {
    if (compared(layer)) continue;
    if (reference.has(layer.reference.name)) worst->only_in_reference.push_back(layer.reference.name);
    if (candidate.has(layer.candidate.name)) worst->only_in_candidate.push_back(layer.candidate.name);
  }
  std::erase_if(worst->layers, std::not_fn(compared));
  const auto culprit = rank_layers(*worst, Evidence::estimated);
  conclude(document.results.back(), std::move(*worst), magnifier ? magnifier : culprit, comparer);
  return document;
}

}  // namespace nndyno::layers
