#include "nndyno/engine/language/convention.h"

#include <fmt/format.h>

#include <ranges>

#include "nndyno/core/wording.h"
#include "nndyno/engine/facts.h"
#include "nndyno/result/fields_json.h"

namespace nndyno {
namespace {

using protocol::DecoderInput;
using protocol::DecoderMethod;
using protocol::Feed;

constexpr std::int64_t kMostCacheAxis = 1 << 24;

// The files that exporters write beside a model. Each is read when it is first needed.
class Configs {
 public:
  explicit Configs(const Model& model) : facts_(facts_of(model)) {}

  const Json& at(const std::string& file, const std::string& pointer) {
    static const Json none;
    const auto [place, fresh] = files_.try_emplace(file);
    if (const auto path = fresh ? facts_.find(file) : std::nullopt) place->second = read_json(*path);
    return place->second.contains(Json::json_pointer(pointer)) ? place->second.at(Json::json_pointer(pointer)) : none;
  }

  std::optional<std::int64_t> count(const std::string& file, const std::string& pointer) {
    const Json& value = at(file, pointer);
    return value.is_number_integer() && value > 0 && value <= INT32_MAX ? std::optional(value.get<std::int64_t>())
                                                                        : std::nullopt;
  }

  std::optional<std::int64_t> head_size() {
    if (const auto size = count("genai_config.json", "/model/decoder/head_size")) return size;
    if (const auto size = count("config.json", "/head_dim")) return size;
    const auto width = count("config.json", "/hidden_size");
    const auto heads = count("config.json", "/num_attention_heads");
    return width && heads ? std::optional(*width / *heads) : std::nullopt;
  }

 private:
  ModelFacts facts_;
  std::map<std::string, Json> files_;
};

// The output that holds this input's next value.
const TensorInfo* successor_of(const TensorInfo& input, const std::vector<TensorInfo>& outputs) {
  for (const auto& [past, present] : {std::pair<std::string, std::string>{"past_key_values", "present"},
                                      {"past", "present"},
                                      {"kv_cache_k_", "kv_cache_k_"},
                                      {"kv_cache_v_", "kv_cache_v_"},
                                      {"kv_cache_c_", "kv_cache_c_"},
                                      {"kv_cache_r_", "kv_cache_r_"}}) {
    if (!input.name.starts_with(past)) continue;
    if (const auto at = find_by_name({present + input.name.substr(past.size())}, outputs)) return &outputs[*at];
  }
  return nullptr;
}

const DecoderInput* input_fed(const DecoderMethod& method, Feed feed) {
  const auto found = std::ranges::find(method.inputs, feed, &DecoderInput::feed);
  return found == method.inputs.end() ? nullptr : &*found;
}

DecoderMethod method_of(const Signature& signature) {
  DecoderMethod method;
  std::vector<std::string> unknown;
  for (const TensorInfo& input : signature.inputs) {
    if (successor_of(input, signature.outputs) != nullptr) continue;
    const auto feed = feed_of(input);
    if (!feed) unknown.push_back(fmt::format("'{}' ({})", input.name, type_text(input)));
    method.inputs.push_back({input, feed.value_or(Feed::zeros)});
  }
  const DecoderInput* const tokens = input_fed(method, Feed::tokens);
  require(tokens != nullptr, "it has no input of tokens, such as input_ids");
  require(unknown.empty(), "nndyno does not know what to give as " + some_of(unknown, 3));
  const Shape& shape = tokens->info.shape;
  require(shape.size() == 1 || shape[0] == 1 || shape[0] < 0 || tokens->info.bounded,
          "it takes a batch of more than one");
  require(shape.back() != 0, "its input of tokens is empty");
  if (shape.back() > 0) method.most_tokens = shape.back();
  method.padded = shape.back() > 0 && !tokens->info.bounded;
  return method;
}

class ConventionReader {
 public:
  ConventionReader(const Model& model, const std::vector<Signature>& signatures)
      : summary_(model.summary), signatures_(signatures), configs_(model) {}

  Convention read() {
    const Signature& main = main_signature();
    require(!find_by_name({"last_hidden_state"}, main.outputs) || find_by_name({"logits"}, main.outputs),
            "it gives hidden states and no logits, as an encoder does; use bench, or eval --task embed");
    decoder_.main = method_of(main);
    for (const TensorInfo& input : main.inputs) {
      if (const TensorInfo* const output = successor_of(input, main.outputs)) add_cache_tensor(input, *output);
    }
    find_logits(main);
    if (decoder_.cache_tensors.empty()) {
      find_inner_cache();
    } else if (!grows_) {
      use_fixed_cache(main);
    } else {
      decoder_.overwrites = has_states_;
    }
    find_context();
    require(!decoder_.main.padded || decoder_.main.most_tokens == 1 || (!decoder_.cached && decoder_.all_logits),
            fmt::format("it takes exactly {} tokens in a run; export it for one, or for any number",
                        decoder_.main.most_tokens));
    return convention_;
  }

 private:
  const Signature& main_signature() const {
    for (const char* name : {"decode", "forward"}) {
      const auto found = std::ranges::find(signatures_, name, &Signature::name);
      if (found != signatures_.end()) return *found;
    }
    require(signatures_.size() == 1, "it has no signature or method named decode or forward");
    return signatures_.front();
  }

  void find_logits(const Signature& main) {
    auto at = find_by_name({"logits"}, main.outputs);
    if (!at && summary_.format == ModelFormat::pte && !main.outputs.empty()) at = 0;
    require(at.has_value(), "it has no output named logits");
    const TensorInfo& logits = decoder_.logits = main.outputs[*at];
    const Shape& shape = logits.shape;
    require(logits.unknown_rank || (!shape.empty() && (is_float(logits.dtype) || logits.quantization)),
            "its logits are " + type_text(logits));
    decoder_.all_logits = logits.unknown_rank || (shape.size() == 3 && shape[1] != 1);
    convention_.vocabulary =
        !shape.empty() && shape.back() > 0 ? shape.back() : configs_.count("config.json", "/vocab_size");
  }

  // Its open axes are the batch, then the length, and then in onnxruntime-genai's files the size of a head.
  void add_cache_tensor(TensorInfo input, const TensorInfo& output) {
    std::optional<std::size_t> length;
    for (std::size_t axis = 0; axis < input.shape.size(); ++axis) {
      std::int64_t& size = input.shape[axis];
      require(size <= kMostCacheAxis, fmt::format("its cache '{}' is {}", input.name, type_text(input)));
      if (size >= 0) continue;
      if (axis == 0 || (!input.dim_names.empty() && input.dim_names[axis].starts_with("batch"))) {
        size = 1;
      } else if (!length) {
        length = axis;
      } else {
        const auto head = configs_.head_size();
        require(head.has_value(),
                fmt::format("'{}' leaves the size of a head open; keep the export's genai_config.json or "
                            "config.json beside it",
                            input.name));
        size = *head;
      }
    }
    std::optional<Shape> in_place;
    if (length && shares_buffers()) in_place = input.shape;
    if (length && !input.dim_names.empty() && input.dim_names[*length].find("sliding") != std::string::npos)
      add_window(input);
    has_states_ |= !length;
    if (length) input.shape[*length] = 0;
    grows_ |= length.has_value();
    decoder_.cache_tensors.push_back({input, output.name, in_place});
  }

  // onnxruntime-genai's attention moves the window along a buffer whose length the caller chooses.
  void add_window(const TensorInfo& input) {
    auto window = configs_.count("genai_config.json", "/model/decoder/sliding_window/window_size");
    if (!window) window = configs_.count("config.json", "/sliding_window");
    require(window.has_value(),
            fmt::format("'{}' is a sliding window of an unknown length; keep the export's genai_config.json beside it",
                        input.name));
    convention_.window = *window;
    convention_.slack = configs_.count("genai_config.json", "/model/decoder/sliding_window/cache_slack");
    convention_.sliding.push_back(decoder_.cache_tensors.size());
  }

  // optimum-intel calls a model with a recurrent state once for the prompt, and then for single tokens.
  void use_recurrent_states() {
    require(!find_by_name({"cache_position"}, main_signature().inputs),
            "the length of its cache_position tells a prompt from a token, as in Mamba, and nndyno cannot give that");
    convention_.may_restart = true;
    if (configs_.at("config.json", "/model_type") != "zamba2") return;
    decoder_.resumes = false;
    for (DecoderInput& input : decoder_.main.inputs) {
      if (input.feed == Feed::attention) input.feed = Feed::ones;
    }
  }

  // This operator reads only as much of its past as the mask says, and appends to it there.
  bool shares_buffers() {
    const auto is_it = [](const auto& entry) { return entry.first.ends_with("GroupQueryAttention"); };
    return std::ranges::any_of(summary_.operators, is_it) &&
           configs_.at("genai_config.json", "/search/past_present_share_buffer") != false;
  }

  bool takes_position() const {
    return input_fed(decoder_.main, Feed::start) != nullptr || input_fed(decoder_.main, Feed::positions) != nullptr;
  }

  void find_inner_cache() {
    const bool states = summary_.operators.contains("ReadValue");
    decoder_.rewinds = !states && takes_position() && input_fed(decoder_.main, Feed::attention) == nullptr &&
                       (summary_.format == ModelFormat::pte || summary_.format == ModelFormat::gguf ||
                        summary_.format == ModelFormat::opaque);
    decoder_.cached = states || decoder_.rewinds;
    convention_.fixed_capacity = decoder_.rewinds && summary_.format == ModelFormat::pte;
    decoder_.overwrites = summary_.decoder && summary_.decoder->state_bytes;
    if (states && decoder_.overwrites) use_recurrent_states();
    if (decoder_.cached) return;
    // Nothing else tells it from a classifier, or from a model that sees the tokens to come.
    require(decoder_.all_logits || summary_.decoder, "it has no cache, and no logits for each token");
    const Json& kind = configs_.at("config.json", "/architectures/0");
    const std::string name = kind.is_string() ? kind.get<std::string>() : "CausalLM";
    require(name.ends_with("CausalLM") || name.ends_with("LMHeadModel"), "its config.json says that it is a " + name);
  }

  // The tokens that each of LiteRT's keys and values holds. They are 1 x tokens x heads x size, or else the keys are
  // 1 x heads x tokens x size and the values those turned over, which a square one does not show.
  std::map<std::string, std::int64_t> layer_lengths(const Signature& main) const {
    constexpr std::string_view kKeys = "kv_cache_k_";
    const DecoderInput* const mask = input_fed(decoder_.main, Feed::causal_mask);
    std::map<std::string, std::int64_t> lengths;
    for (const TensorInfo& keys : main.inputs) {
      if (!keys.name.starts_with(kKeys) || keys.shape.size() != 4) continue;
      const auto at = find_by_name({"kv_cache_v_" + keys.name.substr(kKeys.size())}, main.inputs);
      if (!at) continue;
      const TensorInfo& values = main.inputs[*at];
      const bool turned = keys.shape != values.shape || (mask != nullptr && keys.shape[2] == mask->info.shape.back());
      lengths[keys.name] = lengths[values.name] = keys.shape[turned ? 2 : 1];
    }
    return lengths;
  }

  // LiteRT's, in which each run writes at its positions.
  void use_fixed_cache(const Signature& main) {
    const std::map<std::string, std::int64_t> lengths = layer_lengths(main);
    require(!lengths.empty() && takes_position(),
            "its cache has a fixed length, and is not laid out as LiteRT's exporter does it");
    const DecoderInput* const mask = input_fed(decoder_.main, Feed::causal_mask);
    const std::int64_t capacity =
        mask != nullptr ? mask->info.shape.back() : std::ranges::max(lengths | std::views::values);
    require(capacity > 0, "the length of its cache is open");
    convention_.context = capacity;
    convention_.context_source = "its cache";
    convention_.fixed_capacity = true;
    // A recurrent state or a ring is still read after its next value is made, so the two need a buffer each.
    for (protocol::CacheTensor& each : decoder_.cache_tensors) {
      const auto length = lengths.find(each.input.name);
      if (length != lengths.end() && length->second == capacity) each.in_place = each.input.shape;
      decoder_.overwrites |= !each.in_place;
    }
    if (decoder_.overwrites) decoder_.padding = summary_.decoder ? summary_.decoder->padding_token : std::nullopt;
    decoder_.rewinds = true;
    for (const Signature& signature : signatures_) {
      const std::string& name = signature.name;
      if (name != "prefill" && !(name.starts_with("prefill_") && parse_integer(name.substr(8)))) continue;
      decoder_.prefills.push_back(method_of(signature));
      decoder_.prefills.back().name = name;
    }
    std::ranges::sort(decoder_.prefills, {}, &DecoderMethod::most_tokens);
    if (signatures_.size() > 1) decoder_.main.name = main.name;
  }

  void find_context() {
    const auto limit = [&](std::optional<std::int64_t> most, const std::string& source) {
      if (most && *most < convention_.context.value_or(INT64_MAX))
        std::tie(convention_.context, convention_.context_source) = std::tie(most, source);
    };
    if (summary_.decoder) limit(summary_.decoder->context, "its file");
    if (!decoder_.cached) limit(decoder_.main.most_tokens, "its input");
    convention_.max_length = configs_.count("genai_config.json", "/search/max_length");
    if (!convention_.max_length) convention_.max_length = configs_.count("generation_config.json", "/max_length");
    if (convention_.context) return;
    limit(configs_.count("genai_config.json", "/model/context_length"), "its genai_config.json");
    for (const char* key : {"/max_position_embeddings", "/n_positions"})
      limit(configs_.count("config.json", key), "its config.json");
  }

  const ModelSummary& summary_;
  const std::vector<Signature>& signatures_;
  Configs configs_;
  Convention convention_;
  protocol::Decoder& decoder_ = convention_.decoder;
  bool grows_ = false;
  bool has_states_ = false;  // of a fixed size
};

}  // namespace

// A .pte names none of its tensors.
std::optional<Feed> feed_of(const TensorInfo& input) {
  static const std::map<std::string, Feed> kFeeds{
      {"input_ids", Feed::tokens},          {"tokens", Feed::tokens},
      {"token_ids", Feed::tokens},          {"input_0", Feed::tokens},
      {"position_ids", Feed::positions},    {"input_pos", Feed::positions},
      {"cache_position", Feed::positions},  {"input_1", Feed::positions},
      {"attention_mask", Feed::attention},  {"mask", Feed::attention},
      {"use_cache_branch", Feed::has_past}, {"beam_idx", Feed::zeros},
      {"logits_to_keep", Feed::rows},       {"num_logits_to_keep", Feed::rows}};
  const auto found = kFeeds.find(input.name);
  if (found == kFeeds.end() || input.unknown_rank || element_size(input.dtype) == 0) return std::nullopt;
  const Feed feed = found->second;
  const std::size_t rank = input.shape.size();
  if (feed == Feed::attention) return rank == 2 ? feed : rank == 4 ? std::optional(Feed::causal_mask) : std::nullopt;
  if (feed != Feed::tokens && feed != Feed::positions) return feed;
  const bool in_three_axes = feed == Feed::positions && rank == 3 && input.shape[0] == 3;
  if (!is_integer(input.dtype) || (rank > 2 && !in_three_axes) || (feed == Feed::tokens && rank == 0))
    return std::nullopt;
  return feed == Feed::positions && (rank == 0 || input.shape.back() == 1) ? Feed::start : feed;
}

Convention convention_of(const Model& model, const std::vector<Signature>& signatures) try {
  return ConventionReader(model, signatures).read();
} catch (const Error& error) {
  if (error.kind() != ErrorKind::bad_input) throw;
  throw bad_input(
      fmt::format("{} is not a language model that nndyno can drive: {}", model.record.source, error.what()));
}

}  // namespace nndyno
