#include "nndyno/samples/prepare/model_facts.h"

#include <algorithm>

#include "nndyno/core/text.h"
#include "nndyno/samples/fit.h"
#include "nndyno/samples/prepare/config.h"
#include "nndyno/store/hub.h"
#include "nndyno/store/zip.h"

namespace nndyno {
namespace {

// A map from "0", "1" and so on.
std::vector<std::string> numbered_names(const Config& config, const std::string& key) {
  using Names = std::map<std::string, std::string>;
  const Names by_number = config.get<Names>(key).value_or(Names());
  std::vector<std::string> names;
  for (std::string number = "0"; by_number.contains(number); number = std::to_string(names.size()))
    names.push_back(by_number.at(number));
  return names;
}

std::string pooling_in(const Config& config) {
  static const std::map<std::string, std::string> kModes{
      {"cls", "first"}, {"cls_token", "first"}, {"mean", "mean"}, {"mean_tokens", "mean"}, {"lasttoken", "last"}};
  const std::string prefix = "pooling_mode";
  std::string pooling;
  for (const auto& [key, value] : config.json.items()) {
    if (!key.starts_with(prefix) || value == false || value.is_null()) continue;
    const auto mode =
        kModes.find(value.is_string() ? value.get<std::string>() : key.substr(std::min(key.size(), prefix.size() + 1)));
    if (mode == kModes.end() || !pooling.empty()) throw config.cannot_honour(key);
    pooling = mode->second;
  }
  return pooling;
}

}  // namespace

std::optional<Path> ModelFacts::find_in(const std::string& place, const std::string& name) const {
  const Path file = Path(place) / name;
  if (std::error_code absent; !place.starts_with(kHubPrefix))
    return std::filesystem::exists(std::filesystem::symlink_status(file, absent)) ? std::optional(file) : std::nullopt;
  try {
    return fetch(file);
  } catch (const NotOnHub&) {
    return std::nullopt;
  }
}

std::vector<std::vector<std::string>> ModelFacts::all_places() const {
  std::vector<std::vector<std::string>> all = peer_places;
  all.insert(all.begin(), places);
  return all;
}

std::optional<Path> ModelFacts::find(const std::string& name) const {
  for (const std::vector<std::string>& of_one : all_places()) {
    for (const std::string& place : of_one) {
      if (auto file = find_in(place, name)) return file;
    }
  }
  return std::nullopt;
}

ModelFacts ModelFacts::alone() const {
  ModelFacts facts = *this;
  facts.peer_places.clear();
  return facts;
}

bool ModelFacts::has_twin(const std::vector<TensorInfo>& inputs) const {
  return std::ranges::any_of(peer_inputs,
                             [&](const std::vector<TensorInfo>& peer) { return names_of(peer) == names_of(inputs); });
}

std::optional<std::int64_t> ModelFacts::count(const std::string& file, const std::string& key) const {
  const Json value = Config(find(file)).part(key).json;
  return value.is_number_integer() && value > 0 && value <= INT32_MAX ? std::optional(value.get<std::int64_t>())
                                                                      : std::nullopt;
}

std::optional<std::int64_t> ModelFacts::most_positions() const {
  if (const auto most = count("tokenizer_config.json", "model_max_length")) return most;
  if (const auto most = count("config.json", "n_positions")) return most;
  const auto rows = count("config.json", "max_position_embeddings");
  return rows > 2 ? std::optional(*rows - 2) : rows;  // RoBERTa's first two are not positions
}

std::string ModelFacts::model_type() const {
  return Config(find("config.json")).get<std::string>("model_type").value_or("");
}

std::string ModelFacts::ultralytics_task() const {
  return ultralytics_config(*this).get<std::string>("task").value_or("");
}

AudioConfig ModelFacts::audio_config() const {
  const Config config(find("preprocessor_config.json"));
  AudioConfig audio{config.get<std::int64_t>("sampling_rate")};
  if (config.get<std::string>("feature_extractor_type") != "WhisperFeatureExtractor") {
    audio.normalize = config.get<bool>("do_normalize").value_or(false);
    return audio;
  }
  for (const char* key : {"dither", "padding_value"}) {
    if (config.get<double>(key).value_or(0) != 0) throw config.cannot_honour(key);
  }
  const auto size = [&](const char* key, std::int64_t usual) {
    const std::int64_t value = config.get<std::int64_t>(key).value_or(usual);
    if (value < 1 || value > 1 << 20) throw config.cannot_honour(key);
    return value;
  };
  MelSettings& mel = audio.mel.emplace();
  mel = {size("sampling_rate", mel.rate), size("n_fft", mel.fft_size), size("hop_length", mel.hop),
         size("feature_size", mel.bands)};
  mel.frames = size("chunk_length", 30) * mel.rate / mel.hop;
  return audio;
}

SentenceConfig ModelFacts::sentence_config() const {
  const auto file = find("sentence_bert_config.json");
  const Config config(file);
  SentenceConfig sentence{count("sentence_bert_config.json", "max_seq_length"), file.has_value(),
                          config.get<bool>("do_lower_case").value_or(false)};
  const Config prompts(find("config_sentence_transformers.json"));
  if (const auto name = prompts.get<std::string>("default_prompt_name")) {
    if (!prompts.part("prompts").has(*name)) throw prompts.cannot_honour("default_prompt_name");
    sentence.prompt = *prompts.part("prompts").get<std::string>(*name);
  }
  return sentence;
}

PoolingConfig ModelFacts::pooling_config() const {
  const Config modules(find("modules.json"));
  PoolingConfig found;
  std::string folder = kPoolingFolder;
  for (const Json& entry : modules.json) {
    const Config step(modules.name, entry);
    const std::string type = step.get<std::string>("type").value_or("");
    if (type.ends_with(".Pooling")) {
      folder = step.get<std::string>("path").value_or(folder);
      if (!stays_inside(folder)) throw step.cannot_honour("path");
    } else if (type.ends_with(".Normalize")) {
      found.normalize = true;
    } else if (!type.ends_with(".Transformer")) {
      throw step.cannot_honour("type");
    }
  }
  const Config config(find(folder + "/config.json"));
  if (config.get<bool>("include_prompt") == false && !sentence_config().prompt.empty())
    throw config.cannot_honour("include_prompt");
  found.pooling = pooling_in(config);
  return found;
}

std::vector<std::string> ModelFacts::class_names() const {
  if (const Config config = ultralytics_config(alone()); config.has("names")) return numbered_names(config, "names");
  if (const Metadata inside = metadata(); inside.contains(kLabelLines)) {
    std::vector<std::string> names = split(std::string(trim(inside.at(kLabelLines))), '\n');
    for (std::string& name : names) name = std::string(trim(name));
    return names;
  }
  const Config config(find("config.json"));
  return config.get<std::vector<std::string>>("label_names")
      .value_or(numbered_names(config, "id2label"));  // timm's first
}

}  // namespace nndyno
