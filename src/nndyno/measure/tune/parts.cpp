#include "nndyno/measure/tune/parts.h"

#include "nndyno/core/wording.h"
#include "nndyno/engine/parts/find.h"
#include "nndyno/tasks/registry.h"

namespace nndyno {
namespace {

// Where a part ran: the target without what it says of the other part.
Target encoder_side(Target target) {
  std::erase_if(target.options, [](const auto& option) { return is_for_decoder(option.first); });
  return target;
}

Target decoder_side(const Target& target) { return decoder_target(target).value_or(target); }

Target with_decoder_on(Target target, const Target& decoder) {
  if (decoder == target) return target;
  target.options["decoder"] =
      target_text({decoder.runtime, decoder.version, decoder.path, decoder.accelerator, decoder.adapter});
  if (decoder.fp32 != target.fp32 || decoder.fp16 != target.fp16)
    target.options[decoder.fp16 ? "decoder.fp16" : "decoder.fp32"] = decoder.fp16 || decoder.fp32 ? "true" : "false";
  for (const auto& [key, value] : decoder.options) target.options["decoder." + key] = value;
  return target;
}

// The first few by a cost, of which no two are the same part in the same place.
std::vector<const Candidate*> quickest(std::vector<const Candidate*> all,
                                       const std::function<double(const Result&)>& cost,
                                       const std::function<bool(const Job&, const Job&)>& same) {
  constexpr std::size_t kKept = 2;
  std::ranges::sort(all, {}, [&](const Candidate* one) { return cost(one->job.result); });
  std::vector<const Candidate*> best;
  for (const Candidate* one : all) {
    const auto is_it = [&](const Candidate* other) { return same(one->job, other->job); };
    if (best.size() < kKept && std::ranges::none_of(best, is_it)) best.push_back(one);
  }
  return best;
}

ModelPtr model_of_parts(const Candidates& all, const Parts& encoder, const Parts& decoder) {
  for (std::size_t i = 0; i < all.size(); ++i) {
    const ModelPtr& model = all[i].job.model;
    if (model->parts->encoder == encoder.encoder && model->parts->decoders == decoder.decoders) return model;
  }
  Model whole = joined(encoder.encoder, decoder.decoders, decoder.options);
  whole.name = name_by_parts(whole);
  const bool one_file = !encoder.calls.encoder_method.empty() || !decoder.calls.encoder_method.empty();
  const bool one_format = encoder.encoder->format() == decoder.decoders.front()->format();
  return whole.error || one_file || !one_format ? nullptr : std::make_shared<const Model>(std::move(whole));
}

}  // namespace

std::vector<ModelPtr> whole_variants(const EvalOptions& options, Device& device) {
  const bool wanted = task_kind(options.task).writes_words || options.task == TuneOptions().eval.task;
  if (!wanted || !may_hold_whole_models(options.models, device)) return {};
  std::vector<ModelPtr> models =
      find_whole_models(options.models, options.targets, {options.inputs}, device, Variants::one_part);
  if (!models.front()->parts) return {};
  require(!options.inputs.files.empty(),
          "the quality of an encoder with its decoder is measured on samples; give some with --input");
  return models;
}

void mix_parts(Candidates& all, std::size_t reference, const std::vector<std::size_t>& usable) {
  const Job first = all[reference].job;
  if (!first.model->parts || !first.result.parts) return;
  for (std::size_t i = 0, count = all.size(); i < count; ++i) {
    Job job = all[i].job;
    if (all[i].works() || all[i].parent || decoder_target(job.target) || job.target.runtime == first.target.runtime ||
        !job.model->parts || job.model->parts->decoders != first.model->parts->decoders)
      continue;
    Target decoder = decoder_side(first.target);
    decoder.threads = job.target.threads;
    job.target = with_decoder_on(job.target, decoder);
    all.add_root(job, all[i].settings + 1, all[i].any_threads);
  }

  std::vector<const Candidate*> roots;
  for (const std::size_t i : usable) {
    if (!all[i].parent && all[i].job.result.parts && !all[i].rejection) roots.push_back(&all[i]);
  }
  const auto figure = [](const Result& result, const char* key) {
    return result.metrics->contains(key) ? result.metrics->at(key) : 0;
  };
  const double later_tokens = figure(first.result, "new_tokens") - 1;  // heats differ in their samples
  const auto encoders = quickest(
      roots, [&](const Result& result) { return figure(result, "encoder_ns"); },
      [](const Job& a, const Job& b) {
        return a.model->parts->encoder == b.model->parts->encoder && encoder_side(a.target) == encoder_side(b.target);
      });
  const auto decoders = quickest(
      roots,
      [&](const Result& result) {
        return figure(result, "first_token_ns") +
               later_tokens * 1e9 / std::max(figure(result, "decode_tokens_per_s"), 1e-3);
      },
      [](const Job& a, const Job& b) {
        return a.model->parts->decoders == b.model->parts->decoders && decoder_side(a.target) == decoder_side(b.target);
      });
  for (const Candidate* encoder : encoders) {
    for (const Candidate* decoder : decoders) {
      Job job = encoder->job;
      job.model = model_of_parts(all, *encoder->job.model->parts, *decoder->job.model->parts);
      Target of_decoder = decoder_side(decoder->job.target);
      of_decoder.threads = job.target.threads;
      job.target = with_decoder_on(encoder_side(job.target), of_decoder);
      if (job.model)
        all.add_root(job, job.target.options.contains("decoder") || job.target.fp32 ? 1 : 0, encoder->any_threads);
    }
  }
}

}  // namespace nndyno
