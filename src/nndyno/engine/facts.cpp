#include "nndyno/engine/facts.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/text.h"
#include "nndyno/core/wording.h"
#include "nndyno/engine/parts/parts.h"
#include "nndyno/engine/signatures.h"
#include "nndyno/formats/format.h"
#include "nndyno/result/doubts.h"
#include "nndyno/samples/image/preprocess.h"
#include "nndyno/samples/prepare/roles.h"
#include "nndyno/store/hub.h"

namespace nndyno {
namespace {

// On the hub, each folder up to the repository's own. Here, a clone's onnx/ or openvino/ lies below its tokeniser.
std::vector<std::string> places_of(const Model& model) {
  if (model.parts) return places_of(*model.parts->encoder);
  const std::string& source = model.record.source;
  if (source.starts_with(kHubPrefix)) {
    const auto depth = [](const std::string& name) { return std::ranges::count(name, '/'); };
    const auto root = depth(source.substr(0, source.find_first_not_of('/', kHubPrefix.size()))) + 1;
    std::vector<std::string> places;
    for (std::string place = source; depth(place) > root;) places.push_back(place.erase(place.rfind('/')));
    return places;
  }
  std::error_code unreadable;
  const Path folder = std::filesystem::is_directory(model.path, unreadable) ? model.path : model.path.parent_path();
  const std::string name = lowercase(std::filesystem::absolute(folder / "file").parent_path().filename().string());
  if (!name.starts_with("onnx") && !name.starts_with("openvino")) return {folder};
  return {folder, (folder / "..").lexically_normal()};
}

bool is_division(const std::string& type) {
  static const std::set<std::string> kTypes{"div", "mod", "divide", "floormod", "floor_div", "floor_mod"};
  return kTypes.contains(lowercase(type));
}

bool needs_positives(const std::string& type) {
  static const std::set<std::string> kTypes{"rsqrt", "sqrt", "log", "reciprocal", "pow", "power"};
  return is_division(type) || kTypes.contains(lowercase(type));
}

bool keeps_values(const std::string& type) {
  static const std::set<std::string> kTypes{"cast",   "convert",     "identity",  "reshape", "squeeze",  "unsqueeze",
                                            "expand", "expand_dims", "transpose", "flatten", "quantize", "dequantize"};
  return kTypes.contains(lowercase(type));
}

std::set<std::string> positives_in(const ModelFile& model) try {
  std::set<std::string> names;
  const auto file = GraphFile::open(model);
  if (!file) return names;
  const Graph& graph = file->graph;
  for (const Node& node : graph.nodes) {
    const std::size_t operand = is_division(node.type) ? 1 : 0;
    if (!needs_positives(node.type) || node.inputs.size() <= operand) continue;
    const Value* value = &graph.values[node.inputs[operand]];
    while (value->producer && keeps_values(graph.nodes[*value->producer].type) &&
           !graph.nodes[*value->producer].inputs.empty())
      value = &graph.values[graph.nodes[*value->producer].inputs[0]];
    if (!value->producer && !value->info.name.empty()) names.insert(value->info.name);
  }
  return names;
} catch (const Error&) {
  return {};  // a format whose graph cannot be read
}

// YOLO has one box, or three, for each cell of its grids of 8, 16 and 32 pixels.
bool is_yolo(const Signature& signature) {
  if (signature.inputs.size() != 1 || signature.outputs.empty()) return false;
  const Shape& image = signature.inputs[0].shape;
  const Shape& head = signature.outputs[0].shape;
  if (image.size() != 4 || head.size() != 3 || std::min({image[1], image[2], image[3]}) < 1) return false;
  const std::int64_t cells = image[2] * std::max(image[1], image[3]) * 21 / 1024;
  const std::int64_t boxes = std::max(head[1], head[2]);
  return cells > 0 && (boxes == cells || boxes == 3 * cells);
}

bool gives_boxes(const Signature& signature) {
  return std::ranges::any_of(signature.outputs,
                             [](const TensorInfo& output) { return is_named(output, {"boxes", "dets"}); });
}

// What `eval --task detect` takes, where the file leaves no doubt that it is a detector.
std::optional<Preprocess> detector_preprocess(const ModelSummary& summary) {
  if (summary.operators.contains("TFLite_Detection_PostProcess")) return preprocess_preset("stretch");
  return std::ranges::any_of(summary.signatures, is_yolo) ? std::optional(preprocess_preset("letterbox"))
                                                          : std::nullopt;
}

// Those by which TFLite, OpenVINO and ExecuTorch write what the next run reads.
bool keeps_state(const ModelSummary& summary) {
  static const std::set<std::string> kTypes{"ASSIGN_VARIABLE",
                                            "RNN",
                                            "SVDF",
                                            "UNIDIRECTIONAL_SEQUENCE_LSTM",
                                            "ReadValue",
                                            "aten::copy_",
                                            "aten::index_put_",
                                            "UNIDIRECTIONAL_SEQUENCE_RNN"};
  return format_of(summary.format).state != State::none &&
         std::ranges::any_of(summary.operators, [](const auto& entry) { return kTypes.contains(entry.first); });
}

// An export of one file may come with nothing beside it. Its other files are then where its tokeniser is.
ModelFacts facts_of_whole(const Model& model) {
  constexpr double kUsualWindow = 30;
  const Parts& parts = *model.parts;
  ModelFacts facts = facts_of(*parts.encoder);
  if (const auto& named = parts.options.inputs.text.tokenizer)
    facts.places.push_back(named->ends_with(".json") ? Path(*named).parent_path().string() : *named);
  facts.signatures = model.summary.signatures;
  facts.keeps_state = false;
  const std::optional<MelSettings>& mel = parts.calls.mel;
  facts.window_seconds = mel ? static_cast<double>(mel->window()) / static_cast<double>(mel->rate) : kUsualWindow;
  return facts;
}

}  // namespace

std::vector<std::string> companion_names() {
  return split(
      "config.json generation_config.json genai_config.json preprocessor_config.json processor_config.json "
      "tokenizer.json tokenizer_config.json special_tokens_map.json added_tokens.json vocab.txt vocab.json merges.txt "
      "normalizer.json spiece.model sentencepiece.bpe.model tokenizer.model chat_template.jinja modules.json "
      "sentence_bert_config.json config_sentence_transformers.json 1_Pooling/config.json metadata.yaml",
      ' ');
}

ModelFacts facts_of(const Model& model) {
  if (model.parts) return facts_of_whole(model);
  ModelFacts facts{.places = places_of(model),
                   .tokenizer = model.tokenizer,
                   .fetch = model.fetch,
                   .preprocess = detector_preprocess(model.summary),
                   .file_name = model.path.filename(),
                   .signatures = model.summary.signatures,
                   .keeps_state = keeps_state(model.summary)};
  if (std::ranges::any_of(model.summary.operators, [](const auto& entry) { return needs_positives(entry.first); }))
    facts.positives = [file = ModelFile{model.path, model.summary.format}] { return positives_in(file); };
  if (const auto read = model.error ? nullptr : format_of(model.summary.format).metadata) {
    facts.metadata = [read, path = model.path, known = std::make_shared<std::optional<Metadata>>()] {
      return *known ? **known : known->emplace(read(path));
    };
  }
  if (facts.preprocess || std::ranges::any_of(model.summary.signatures, gives_boxes)) facts.usual_side = kDetectorSide;
  return facts;
}

ModelFacts facts_of(const Job& job, std::span<const Job* const> peers) {
  ModelFacts facts = facts_of(*job.model);
  std::set<const Model*> seen{job.model.get()};
  for (const Job* peer : peers) {
    if (!peer->model || peer->model->error || !seen.insert(peer->model.get()).second) continue;
    if (auto places = places_of(*peer->model);
        !peer->model->earlier && places != facts.places && std::ranges::count(facts.peer_places, places) == 0)
      facts.peer_places.push_back(std::move(places));
    if (const Signature* signature = signature_of(*peer)) facts.peer_inputs.push_back(signature->inputs);
  }
  return facts;
}

void warn_of_moved_classes(Job& job, const Job& first) {
  if (job.model == first.model) return;
  const std::vector<std::string> ours = facts_of(*job.model).class_names();
  const std::vector<std::string> theirs = facts_of(*first.model).class_names();
  for (std::size_t i = 0; i < std::min(ours.size(), theirs.size()); ++i) {
    if (ours[i] == theirs[i] || std::ranges::count(theirs, ours[i]) == 0) continue;
    job.result.warnings.push_back(
        {Doubt::moved_classes, fmt::format("its class {} is '{}', and that of {} is '{}'; compare them on labelled "
                                           "samples, with `nndyno eval --task classify` or `detect`",
                                           i, ours[i], first.result.name, theirs[i])});
    return;
  }
}

}  // namespace nndyno
