#include "nndyno/engine/parts/decoder_inputs.h"

#include "nndyno/core/fault.h"
#include "nndyno/engine/facts.h"
#include "nndyno/engine/parts/parts.h"
#include "nndyno/engine/precision.h"
#include "nndyno/engine/session.h"
#include "nndyno/engine/signatures.h"
#include "nndyno/samples/fit.h"

namespace nndyno {
namespace {

Model unless_broken(Model model) {
  if (model.error) throw Error(*model.error);
  return model;
}

}  // namespace

DecoderInputs::DecoderInputs(const Model& whole, const InputOptions& options, Device& device)
    : whole_(unless_broken(whole)),
      device_(device),
      samples_(encoder_signature(*whole.parts).inputs, options, facts_of(*whole.parts->encoder)) {}

std::vector<Tensor> DecoderInputs::answer_of(const ModelPtr& part, const std::string& method,
                                             const std::vector<Tensor>& inputs) const {
  Job job = plan_jobs({part}, {}, device_).front();
  if (job.result.fault) throw WorkerError(*job.result.fault);
  job = in_float32(method.empty() ? job : with_signature(job, method));
  Session session(device_, job);
  return session.infer(in_order_of(session.inputs(), inputs));
}

std::vector<Tensor> DecoderInputs::of(const std::vector<Tensor>& encoder_inputs) const {
  using protocol::Feed;
  const Parts& parts = *whole_.parts;
  const protocol::Calls& calls = parts.calls;
  const std::vector<Tensor> encoded = answer_of(parts.encoder, calls.encoder_method, encoder_inputs);
  const Tensor& states = encoded.at(find_by_name(calls.states, infos_of(encoded)).value_or(0));
  const auto mask = find_by_name({"attention_mask"}, infos_of(encoder_inputs));
  const auto inputs_for = [&](const protocol::DecoderMethod& method, std::span<const std::int64_t> tokens,
                              std::int64_t start) {
    tokens = tokens.first(std::min(std::ssize(tokens), method.most_tokens));
    const protocol::DecoderRun run{tokens, method.padded ? method.most_tokens : std::ssize(tokens), start, 1};
    std::vector<Tensor> inputs;
    inputs.reserve(method.inputs.size());
    for (const protocol::DecoderInput& input : method.inputs) {
      inputs.push_back(input.feed == Feed::states                ? protocol::as_input(states, input.info)
                       : input.feed == Feed::source_mask && mask ? protocol::as_input(encoder_inputs[*mask], input.info)
                                                                 : protocol::tensor_for(input, run));
    }
    return inputs;
  };

  std::vector<std::int64_t> prefix = calls.rules.prefix;
  if (!parts.languages.empty())  // the first of Whisper's is English
    std::ranges::replace(prefix, protocol::kDetectedLanguage, parts.languages.begin()->first);
  std::vector<Tensor> first = inputs_for(calls.decoders.front().main, prefix, 0);
  if (calls.caches.empty()) return first;

  const std::vector<Tensor> outputs = answer_of(parts.decoders.front(), "", first);
  const auto output_named = [&](const std::string& name) {
    return outputs.at(find_by_name({name}, infos_of(outputs)).value());
  };
  const Tensor logits = output_named(calls.decoders.front().logits.name);
  const std::vector<double> scores = real_values(logits);
  const auto last = std::span(scores).last(logits.info.shape.back());
  const std::vector<std::int64_t> token{std::ranges::max_element(last) - last.begin()};
  std::vector<Tensor> later = inputs_for(calls.decoders.back().main, token, std::ssize(prefix));
  for (const auto& [output, input] : calls.caches) later.emplace_back(output_named(output)).info.name = input;
  return later;
}

}  // namespace nndyno
