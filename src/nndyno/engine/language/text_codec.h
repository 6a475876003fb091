#pragma once

#include "nndyno/engine/language/language_job.h"

namespace nndyno {

// Between text and one model's tokens.
struct TextCodec {
  std::function<TokenIds(const std::string&)> tokens_of;  // with the special tokens that begin a text
  std::function<std::string(const TokenIds&)> text_of;
  std::function<std::int64_t()> size;  // left out where the model's own file holds it
};

// A job, and how its model is called.
struct LanguageJob {
  Job* job;
  Convention convention;
};

// Those that can run and are decoders. The others' results say why not.
std::vector<LanguageJob> language_jobs(std::vector<Job>& jobs, Device& device);

// For each: the tokeniser that is named, the model's own, or that of another with as many tokens. Null if there is
// none.
std::vector<std::shared_ptr<const TextCodec>> codecs_of(const std::vector<LanguageJob>& jobs,
                                                        const std::optional<std::string>& named, Device& device);

// Where the model has other tokens than the tokeniser has, and not just padding after them.
void warn_of_misfit(const LanguageJob& decoder, const TextCodec& codec);

Error no_tokenizer(const Job& job);

}  // namespace nndyno
