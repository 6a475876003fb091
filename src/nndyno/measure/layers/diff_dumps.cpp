#include "nndyno/measure/layers/diff_dumps.h"

#include <fmt/format.h>

#include "nndyno/core/text.h"
#include "nndyno/data/npy.h"
#include "nndyno/measure/layers/judge.h"
#include "nndyno/measure/layers/manifest.h"
#include "nndyno/measure/setup/record.h"

namespace nndyno::layers {
namespace {

namespace fs = std::filesystem;

using Run = std::pair<std::int64_t, std::int64_t>;  // an input and a step

// A folder that holds one dump somewhere below it stands for that dump.
Path dump_in(const Path& folder) {
  if (fs::exists(folder / kManifestName)) return folder;
  std::vector<std::string> found;
  for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
    if (entry.depth() >= 2) entry.disable_recursion_pending();
    if (entry->path().filename() == kManifestName) found.push_back(entry->path().parent_path());
  }
  if (found.size() == 1) return found.front();
  std::ranges::sort(found);
  throw bad_input(folder.string() + (found.empty() ? " holds no dump; make one with `nndyno dump`"
                                                   : " holds several dumps; name one of " + join(found)));
}

class StoredDump {
 public:
  explicit StoredDump(const Path& folder) : folder_(dump_in(folder)), manifest_(read_manifest(folder_)) {
    for (const DumpedTensor& tensor : manifest_.tensors) {
      if (tensor.order) {
        layers_[{tensor.input, tensor.step}][*tensor.order] = &tensor;
        names_.insert(tensor.name);
      } else {
        inputs_[{tensor.input, tensor.step}].push_back(&tensor);
      }
    }
  }

  const Side& side() const { return manifest_.graph; }
  const auto& runs() const { return layers_; }
  bool has(const std::string& name) const { return names_.contains(name); }
  Result result() const {
    return {.name = manifest_.name, .target = manifest_.target, .device = manifest_.device, .model = manifest_.model};
  }
  std::vector<const DumpedTensor*> inputs(Run run) const {
    return inputs_.contains(run) ? inputs_.at(run) : std::vector<const DumpedTensor*>();
  }

  const DumpedTensor* find(Run run, std::size_t layer) const {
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
  std::map<Run, std::map<std::size_t, const DumpedTensor*>> layers_;
  std::map<Run, std::vector<const DumpedTensor*>> inputs_;
  std::set<std::string> names_;
};

LayerDiff compare_run(const StoredDump& reference, const StoredDump& candidate, Run run, const Judge& judge,
                      const Observer& observer) {
  LayerDiff diff{.input = run.first, .step = run.second};
  for (const Pair& pair : judge.pairs()) {
    observer.throw_if_interrupted();
    const DumpedTensor* theirs = reference.find(run, pair.reference);
    const DumpedTensor* ours = candidate.find(run, pair.candidate);
    if (theirs == nullptr || ours == nullptr) {
      diff.layers.push_back(judge.compare(pair, nullptr, nullptr, Reach::one_layer));
      continue;
    }
    const Tensor expected = reference.read(*theirs);
    const Tensor actual = candidate.read(*ours);
    diff.layers.push_back(judge.compare(pair, &expected, &actual, Reach::one_layer, true));
    if (pair.is_output) diff.outputs.push_back(judge.compare(pair, &expected, &actual, Reach::many_layers));
  }
  return diff;
}

// As far as each side can store them, and in whatever order it takes them.
bool same_inputs(const StoredDump& reference, const StoredDump& candidate, Run run, const Judge& judge) {
  constexpr LayerTolerance kRounding{.relative = 0.02};
  return std::ranges::all_of(reference.inputs(run), [&](const DumpedTensor* theirs) {
    return std::ranges::any_of(candidate.inputs(run), [&](const DumpedTensor* ours) {
      const Tensor actual = candidate.read(*ours);
      if ((actual.info.dtype == DType::string) != (theirs->dtype == DType::string)) return false;
      const auto expected = judge.as_candidate(reference.read(*theirs), actual.info);
      return expected && layer_error(*expected, actual, kRounding).passes;
    });
  });
}

}  // namespace

Document diff_dumps(const DiffOptions& options) {
  if (!options.targets.empty() || options.extract || !options.inputs.files.empty()) {
    throw bad_input("--on, --input and --extract need models; dumps are compared as they are");
  }
  const StoredDump reference(options.models[0]);
  const StoredDump candidate(options.models[1]);
  const Filter wanted = filter_of(options.layers);
  const Judge judge(reference.side(), candidate.side(), options, [&](const std::string& name) {
    return wanted(name) && (reference.has(name) || candidate.has(name));
  });
  Document document = begin_document("diff");
  document.results = {reference.result(), candidate.result()};

  std::optional<LayerDiff> worst;
  std::int64_t runs = 0;
  for (const auto& [run, layers] : reference.runs()) {
    if (!candidate.runs().contains(run)) continue;
    if (!same_inputs(reference, candidate, run, judge))
      throw bad_input("the two dumps were made from different inputs");
    LayerDiff diff = compare_run(reference, candidate, run, judge, options.device.observer);
    if (!worst || badness(diff) > badness(*worst)) worst = std::move(diff);
    ++runs;
  }
  const auto compared = [](const LayerRecord& layer) { return layer.reference.dtype != DType::other; };
  if (!worst || std::ranges::none_of(worst->layers, compared))
    throw bad_input("the two dumps have no tensor of the same input and step in common");
  worst->runs = runs;
  judge.estimate_faults(worst->layers);
  for (const LayerRecord& layer : worst->layers) {
    if (compared(layer)) continue;
    if (reference.has(layer.reference.name)) worst->only_in_reference.push_back(layer.reference.name);
    if (candidate.has(layer.candidate.name)) worst->only_in_candidate.push_back(layer.candidate.name);
  }
  std::erase_if(worst->layers, std::not_fn(compared));
  auto culprit = rank_layers(*worst, Evidence::estimated);
  conclude(document.results.back(), std::move(*worst), std::move(culprit), judge);
  return document;
}

}  // namespace nndyno::layers
