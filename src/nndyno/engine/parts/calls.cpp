// How the parts are called, from the names and shapes of their tensors.
#include <fmt/format.h>

#include "nndyno/core/wording.h"
#include "nndyno/engine/language/convention.h"
#include "nndyno/engine/parts/parts.h"

namespace nndyno {
namespace {

using protocol::Feed;

constexpr std::string_view kPastPrefix = "past_key_values";

const Signature* signature_called(const Model& model, std::string_view name) {
  const auto found = std::ranges::find(model.summary.signatures, name, &Signature::name);
  return found == model.summary.signatures.end() ? nullptr : &*found;
}

// LiteRT's names, and ExecuTorch's.
std::optional<std::pair<std::string, std::string>> methods_of_parts(const Model& model) {
  for (const auto& [encoder, decoder] : {std::pair("encode", "decode"), std::pair("encoder", "text_decoder")}) {
    const Signature* decoding = signature_called(model, decoder);
    if (signature_called(model, encoder) != nullptr && decoding != nullptr &&
        std::ranges::any_of(decoding->inputs, is_integer, &TensorInfo::dtype))
      return std::pair(encoder, decoder);
  }
  return std::nullopt;
}

const Signature& signature_of_part(const Model& part, const std::string& method) {
  require(!part.summary.signatures.empty(), part.record.source + " does not declare its tensors");
  return method.empty() ? part.summary.signatures.front() : *signature_called(part, method);
}

// Where one file holds both parts, its tensors are only numbered.
std::optional<Feed> feed_in_part(const TensorInfo& input, bool named) {
  if (named && input.name == "encoder_hidden_states") return Feed::states;
  if (named && input.name == "encoder_attention_mask") return Feed::source_mask;
  if (named) return feed_of(input);
  const std::size_t rank = input.shape.size();
  if (is_integer(input.dtype)) return rank == 2 ? Feed::tokens : Feed::positions;
  if (rank == 3) return Feed::states;
  return rank == 4 ? std::optional(Feed::causal_mask) : std::nullopt;
}

// As it is before the first token.
TensorInfo emptied(TensorInfo cache) {
  require(cache.shape.size() == 4 && cache.shape[1] > 0 && cache.shape[2] < 0 && cache.shape[3] > 0,
          fmt::format("its cache '{}' is {}, and not one that grows", cache.name, type_text(cache)));
  cache.shape[0] = 1;
  cache.shape[2] = 0;
  return cache;
}

// With its caches, if it has any among its inputs, given empty.
protocol::Decoder decoder_in(const Signature& signature, bool named) {
  protocol::Decoder decoder;
  for (const TensorInfo& input : signature.inputs) {
    const bool cache = input.name.starts_with(kPastPrefix);
    const auto feed = cache ? Feed::zeros : feed_in_part(input, named);
    require(feed.has_value(),
            fmt::format("nndyno does not know what to give its decoder as '{}' ({})", input.name, type_text(input)));
    require(!input.quantization, "the decoder's input '" + input.name + "' is quantised; export it with float inputs");
    decoder.main.inputs.push_back({cache ? emptied(input) : input, *feed});
    if (feed != Feed::tokens || input.shape.back() <= 0) continue;
    decoder.main.most_tokens = input.shape.back();
    decoder.main.padded = !input.bounded;
  }
  require(std::ranges::count(decoder.main.inputs, Feed::tokens, &protocol::DecoderInput::feed) == 1,
          "its decoder has no input of tokens, such as input_ids");
  const auto logits = named ? find_by_name({"logits"}, signature.outputs) : 0;
  require(logits && !signature.outputs.empty(), "its decoder has no output named logits");
  decoder.logits = signature.outputs[*logits];
  decoder.all_logits = true;
  return decoder;
}

// The first run makes the caches. The later ones add to those of the tokens, and only read those of the encoder's
// output, for which a merged decoder then gives dummies.
void split_at_first_run(protocol::Calls& calls, const Signature& first, const Signature& later) {
  calls.decoders = {decoder_in(first, true), decoder_in(later, true)};
  calls.decoders.front().rewinds = true;
  protocol::Decoder& decoder = calls.decoders.back();
  decoder.main.most_tokens = 1;
  std::erase_if(decoder.main.inputs, [&](const protocol::DecoderInput& input) {
    const std::string& name = input.info.name;
    if (!name.starts_with(kPastPrefix)) return false;
    const std::string present = "present" + name.substr(kPastPrefix.size());
    require(find_by_name({present}, first.outputs).has_value(), "its decoder has no output '" + present + "'");
    calls.caches.push_back({present, name});
    if (name.find(".encoder.") == std::string::npos) decoder.cache_tensors.push_back({input.info, present});
    return true;
  });
}

bool takes_caches(const Signature& signature) {
  return std::ranges::any_of(signature.inputs,
                             [](const TensorInfo& input) { return input.name.starts_with(kPastPrefix); });
}

}  // namespace

bool holds_both_parts(const Model& model) { return methods_of_parts(model).has_value(); }

const Signature& encoder_signature(const Parts& parts) {
  return signature_of_part(*parts.encoder, parts.calls.encoder_method);
}

std::optional<std::int64_t> read_calls(Parts& parts) {
  protocol::Calls& calls = parts.calls;
  const Model& last = *parts.decoders.back();
  if (parts.encoder == parts.decoders.front()) {
    require(holds_both_parts(last), "it has no method for an encoder and for a decoder");
    std::tie(calls.encoder_method, calls.decoder_method) = *methods_of_parts(last);
  }
  const std::vector<TensorInfo>& outputs = encoder_signature(parts).outputs;
  const auto states = calls.encoder_method.empty() ? find_by_name({"last_hidden_state"}, outputs) : 0;
  require(states && !outputs.empty(), "its encoder has no output named last_hidden_state; name the encoder first");
  calls.states = outputs[*states];

  const Signature& first = signature_of_part(*parts.decoders.front(), calls.decoder_method);
  const Signature& later = signature_of_part(last, calls.decoder_method);
  if (takes_caches(later)) {
    require(!takes_caches(first) || find_by_name({"use_cache_branch"}, first.inputs),
            "its decoder needs a cache from the first run; name decoder_model before decoder_with_past_model");
    split_at_first_run(calls, first, later);
  } else {
    protocol::Decoder& decoder = calls.decoders.emplace_back(decoder_in(later, calls.decoder_method.empty()));
    decoder.cached = last.summary.operators.contains("ReadValue") ||
                     (last.summary.format == ModelFormat::pte &&
                      std::ranges::count(decoder.main.inputs, Feed::positions, &protocol::DecoderInput::feed) > 0);
  }
  const protocol::Decoder& decoder = calls.decoders.front();
  const auto input = std::ranges::find(decoder.main.inputs, Feed::states, &protocol::DecoderInput::feed);
  require(input != decoder.main.inputs.end(), "its decoder takes no encoder_hidden_states");
  const auto width = [](const TensorInfo& info) { return info.shape.empty() ? kDynamic : info.shape.back(); };
  require(
      std::min(width(input->info), width(calls.states)) < 0 || width(input->info) == width(calls.states),
      fmt::format("its encoder gives {}, and its decoder takes {}", type_text(calls.states), type_text(input->info)));
  if (!decoder.cached && decoder.main.most_tokens < INT64_MAX) return decoder.main.most_tokens;
  return last.summary.decoder ? last.summary.decoder->context : std::nullopt;
}

}  // namespace nndyno
