#include "nndyno/result/user_data.h"

#include <algorithm>

#include "nndyno/result/asked.h"
#include "nndyno/result/doubts.h"
#include "nndyno/store/sha256.h"

namespace nndyno {
namespace {

constexpr std::string_view kHashPrefix = "(hash ";
constexpr std::string_view kExcerptMark = ": ";  // a text's name is "line 3: its first words"

// Calls `take` with the name and the thumbnail of each sample that a result singles out.
void for_each_sample(auto& result, const auto& take) {
  if (!result.evaluation) return;
  if (auto& comparison = result.evaluation->comparison) {
    for (auto& flip : comparison->flips) take(flip.image, flip.thumbnail);
  }
  if (auto& worst = result.evaluation->worst) {
    for (auto& sample : worst->samples) take(sample.sample, sample.thumbnail);
  }
}

void for_each_prompt(auto& document, const auto& take) {
  if (asked_of(document).prompt_text) take(document.settings.at("prompt"));
  for (auto& result : document.results) {
    if (!result.change) continue;
    for (auto& difference : result.change->differences) {
      if (difference.what != "setting prompt") continue;
      take(difference.old);
      take(difference.new_);
    }
  }
}

bool ran_on_text(const Result& result) { return result.samples && result.samples->kind == SampleKind::text; }

// The worst samples of a model that writes words come with those words and the true ones.
bool quotes_words(const Result& result) {
  const auto& evaluation = result.evaluation;
  return evaluation && evaluation->worst && !evaluation->worst->samples.empty() && evaluation->headline() == "wer";
}

void withhold_reason(Result& result) {
  result.reason = "the reason is left out, since it may quote one of your texts";
  if (result.fault) result.fault->message = *result.reason;
  if (result.candidate) result.candidate->why = result.reason;
}

}  // namespace

std::string prompt_hash(const std::string& prompt) {
  constexpr std::size_t kDigits = 12;
  if (prompt == "(none)" || (prompt.starts_with(kHashPrefix) && prompt.size() == kHashPrefix.size() + kDigits + 1))
    return prompt;
  return std::string(kHashPrefix) + sha256_of_text(prompt).substr(0, kDigits) + ")";
}

void remove_texts(Document& document) {
  for_each_prompt(document, [](std::string& prompt) { prompt = prompt_hash(prompt); });
  for (Result& result : document.results) {
    if (auto& generation = result.generation) {
      generation->prompt.clear();
      generation->tokens.clear();
      generation->text.reset();
    }
    if (result.parts) result.parts->text.reset();
    if (quotes_words(result)) {
      for (WorstSample& sample : result.evaluation->worst->samples) sample.truth = sample.answer = std::nullopt;
    }
    if (std::erase_if(result.warnings, [](const Warning& any) { return any.is(Doubt::quoted_text); }) > 0)
      withhold_reason(result);
    if (ran_on_text(result))
      for_each_sample(result, [](std::string& name, auto&) { name = name.substr(0, name.find(kExcerptMark)); });
  }
}

void remove_images(Document& document) {
  for (Result& result : document.results) for_each_sample(result, [](auto&, auto& thumbnail) { thumbnail.reset(); });
}

std::vector<std::string> user_data_in(const Document& document) {
  bool texts = false;
  bool prompts = false;
  bool written = false;
  bool images = false;
  for_each_prompt(document, [&](const std::string& prompt) { prompts |= prompt != prompt_hash(prompt); });
  for (const Result& result : document.results) {
    if (const auto& generation = result.generation) {
      prompts |= !generation->prompt.empty() && asked_of(document).prompt_ids;
      written |= !generation->tokens.empty();
    }
    written |= result.parts && result.parts->text;
    texts |= quotes_words(result) && result.evaluation->worst->samples.front().truth;
    texts |= has_doubt(result.warnings, Doubt::quoted_text);
    for_each_sample(result, [&](const std::string& name, const auto& thumbnail) {
      texts |= ran_on_text(result) && name.find(kExcerptMark) != std::string::npos;
      images |= thumbnail.has_value();
    });
  }
  std::vector<std::string> kinds;
  if (texts) kinds.emplace_back("excerpts of your texts");
  if (prompts) kinds.emplace_back("your prompt");
  if (written) kinds.emplace_back("what a language model wrote");
  if (images) kinds.emplace_back("copies of your images");
  return kinds;
}

}  // namespace nndyno
