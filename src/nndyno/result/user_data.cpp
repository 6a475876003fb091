#include "nndyno/result/user_data.h"

#include <algorithm>
#include <regex>

#include "nndyno/result/asked.h"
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

// Where the excerpt lies in "on line 3: EXCERPT, output 'y' is ...". A stored result has no other record of it.
std::pair<std::size_t, std::size_t> excerpt_in(const std::string& message) {
  static const std::regex kQuoted(R"((?:line \d{1,10}|\.(?:txt|csv|tsv|jsonl|ndjson))(: [\s\S]{0,80}), output ')",
                                  std::regex::icase);
  std::smatch found;
  if (!std::regex_search(message, found, kQuoted)) return {};
  return {found.position(1), found.length(1)};
}

void for_each_message(auto& result, const auto& take) {
  if (result.reason) take(*result.reason);
  if (result.fault) take(result.fault->message);
  if (result.candidate && result.candidate->why) take(*result.candidate->why);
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
    for_each_message(result, [](std::string& message) {
      const auto [start, size] = excerpt_in(message);
      message.erase(start, size);
    });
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
    for_each_message(result, [&](const std::string& message) { texts |= excerpt_in(message).second > 0; });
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
