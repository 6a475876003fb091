#include "nndyno/engine/language/text_codec.h"

#include <fmt/format.h>

#include "nndyno/engine/facts.h"
#include "nndyno/result/doubts.h"
#include "nndyno/samples/prepare/prepare.h"
#include "nndyno/tokenizer/detokenizer.h"

namespace nndyno {
namespace {

// Neither file is read until it is needed.
TextCodec codec_of_file(const std::optional<std::string>& named, const ModelFacts& facts) {
  const auto [place, file] = find_tokenizer(named, facts);
  const auto detokenizer = [file, read = std::make_shared<std::optional<Detokenizer>>()]() -> const Detokenizer& {
    return *read ? **read : read->emplace(file);
  };
  return {[file, config = facts.find_in(place, "tokenizer_config.json")](const std::string& text) {
            return read_tokenizer(file, config)->encode({&text, 1}, std::nullopt).ids;
          },
          [detokenizer](const TokenIds& tokens) { return detokenizer().text_of(tokens); },
          [detokenizer] { return detokenizer().size(); }};
}

// A tokeniser inside the model's file is two more of its methods.
TextCodec codec_of_runtime(const Job& job, Device& device) {
  const auto call = [job, &device](const char* method, Tensor input) {
    Job copy = job;
    copy.target.options["method"] = method;
    try {
      return Session(device, copy).infer({std::move(input)}).at(0);
    } catch (const Error& error) {
      if (error.ends_run()) throw;
      throw Error(error.kind(), "the tokeniser in " + job.model->record.source + " failed: " + error.what() +
                                    "; name another with --tokenizer");
    }
  };
  return {[call](const std::string& text) {
            const auto numbers = real_values(
                call("tokenize", {{.name = "text", .dtype = DType::string, .shape = {1}}, pack_strings({text})}));
            return TokenIds(numbers.begin(), numbers.end());
          },
          [call](const TokenIds& tokens) {
            const std::vector<double> numbers(tokens.begin(), tokens.end());
            const TensorInfo info{.name = "tokens", .dtype = DType::int32, .shape = {std::ssize(tokens)}};
            return unpack_strings(call("detokenize", tensor_of_numbers(info, numbers)).data).at(0);
          }};
}

std::shared_ptr<const TextCodec> own_codec(const Job& job, const std::optional<std::string>& named, Device& device) {
  const ModelFacts facts = facts_of(*job.model);
  const auto& stated = job.model->summary.decoder;
  if (!named && stated && stated->has_tokenizer) return std::make_shared<TextCodec>(codec_of_runtime(job, device));
  return named || facts.find("tokenizer.json") ? std::make_shared<TextCodec>(codec_of_file(named, facts)) : nullptr;
}

}  // namespace

std::vector<LanguageJob> language_jobs(std::vector<Job>& jobs, Device& device) {
  std::vector<LanguageJob> found;
  for (Job& job : jobs) {
    try {
      if (job.runnable()) found.push_back({&job, convention_of(job, device)});
    } catch (const Error& error) {
      job.result.fail(error);
    }
  }
  return found;
}

std::vector<std::shared_ptr<const TextCodec>> codecs_of(const std::vector<LanguageJob>& jobs,
                                                        const std::optional<std::string>& named, Device& device) {
  std::map<const Model*, std::shared_ptr<const TextCodec>> of_model;
  std::map<std::int64_t, std::shared_ptr<const TextCodec>> of_vocabulary;
  for (const auto& [job, convention] : jobs) {
    const auto [place, fresh] = of_model.try_emplace(job->model.get());
    if (fresh) place->second = own_codec(*job, named, device);
    // An old version lends none, or a tokeniser that was deleted would not be missed.
    if (place->second && convention.vocabulary && !job->model->earlier)
      of_vocabulary.try_emplace(*convention.vocabulary, place->second);
  }
  std::vector<std::shared_ptr<const TextCodec>> codecs;
  for (const auto& [job, convention] : jobs) {
    const auto& own = of_model[job->model.get()];
    codecs.push_back(own ? own : of_vocabulary[convention.vocabulary.value_or(0)]);
  }
  return codecs;
}

void warn_of_misfit(const LanguageJob& decoder, const TextCodec& codec) {
  if (!codec.size || !decoder.convention.vocabulary) return;
  const std::int64_t logits = *decoder.convention.vocabulary;
  const std::int64_t tokens = codec.size();
  // Padding is to a round number, and a tokeniser may have a few special tokens that the model never gives.
  const bool near = 20 * std::abs(logits - tokens) <= logits;
  if (near && (logits <= tokens || logits % 8 == 0)) return;
  decoder.job->result.warnings.push_back(
      {Doubt::foreign_tokenizer, fmt::format("the tokeniser has {} tokens and the model {}, so it seems to be another "
                                             "model's, and the text then means nothing to this one",
                                             tokens, logits)});
}

Error no_tokenizer(const Job& job) {
  return bad_input("text needs a tokeniser, and no tokenizer.json was found beside " + job.model->record.source +
                   "; name one with --tokenizer FILE, or --tokenizer hf:OWNER/REPO");
}

}  // namespace nndyno
