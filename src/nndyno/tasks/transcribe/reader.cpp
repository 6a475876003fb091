#include "nndyno/tasks/transcribe/reader.h"

#include <fmt/format.h>

#include <cmath>

#include "nndyno/core/wording.h"
#include "nndyno/engine/parts/parts.h"
#include "nndyno/samples/prepare/ctc_vocabulary.h"
#include "nndyno/samples/prepare/prepare.h"
#include "nndyno/tokenizer/detokenizer.h"

namespace nndyno {
namespace {

std::vector<std::int64_t> ids_in(const Tensor& tensor) {
  const std::vector<double> numbers = real_values(tensor);
  return {numbers.begin(), numbers.end()};
}

// Each window of a long clip begins with the prefix again.
Transcript decoded(const Parts& parts, const Detokenizer& detokenizer, std::vector<std::int64_t> tokens, bool windows) {
  const protocol::TokenRules& rules = parts.calls.rules;
  Transcript transcript{.tokens = std::move(tokens), .language = parts.language};
  std::vector<std::string> texts;
  for (auto first = transcript.tokens.begin(), end = transcript.tokens.end(); first != end;) {
    const auto last = windows ? std::find(first + 1, end, rules.prefix.front()) : end;
    std::vector<std::int64_t> ids(std::exchange(first, last), last);
    transcript.unfinished |= std::ranges::count(rules.ends, ids.back()) == 0;
    if (!transcript.language && ids.size() > 1 && parts.languages.contains(ids[1]))
      transcript.language = parts.languages.at(ids[1]);
    std::erase_if(ids, [&](std::int64_t id) { return id > parts.last_text_token; });
    if (std::string text = detokenizer.whole_text_of(ids); !text.empty()) texts.push_back(std::move(text));
  }
  transcript.text = join(texts, " ");
  return transcript;
}

// Of the output that has a score for each token in each frame.
std::vector<double> best_of_each_frame(const std::vector<Tensor>& outputs, std::size_t tokens) {
  constexpr std::int64_t kMostAdded = 8;  // such as <s>, which a vocab.json may leave out
  const auto fits = [&](const Tensor& output) {
    const Shape& shape = output.info.shape;
    return shape.size() >= 2 && std::abs(shape.back() - static_cast<std::int64_t>(tokens)) <= kMostAdded &&
           shape.back() > 1;
  };
  const auto logits = std::ranges::find_if(outputs, fits);
  if (logits == outputs.end()) {
    throw bad_input(fmt::format(
        "its vocab.json has {} tokens, and no output has a score for each in its last axis; the first is {}", tokens,
        type_text(outputs.at(0).info)));
  }
  const std::vector<double> scores = real_values(*logits);
  if (std::ranges::any_of(scores, [](double score) { return std::isnan(score); }))
    throw Error(ErrorKind::failed, "output '" + logits->info.name + "' holds NaN");
  std::vector<double> best;
  for (auto frame = scores.begin(); frame != scores.end(); frame += logits->info.shape.back())
    best.push_back(static_cast<double>(std::max_element(frame, frame + logits->info.shape.back()) - frame));
  return best;
}

Transcript collapsed(const CtcVocabulary& vocabulary, std::vector<std::int64_t> frames) {
  frames.erase(std::ranges::unique(frames).begin(), frames.end());
  std::erase(frames, vocabulary.blank);
  std::string text;
  for (const std::int64_t token : frames) text += vocabulary.texts.contains(token) ? vocabulary.texts.at(token) : "";
  return {std::string(trim(text)), std::move(frames), vocabulary.language};
}

}  // namespace

TextReader token_reader(const std::shared_ptr<const Parts>& parts, const ModelFacts& facts, const InputOptions& options,
                        bool windows) {
  const auto detokenizer = std::make_shared<Detokenizer>(find_tokenizer(options.text.tokenizer, facts).second);
  return
      [=](const std::vector<Tensor>& outputs) { return decoded(*parts, *detokenizer, ids_in(outputs.at(0)), windows); };
}

TextReader text_reader(ModelSubject& subject, const ModelFacts& facts, const InputOptions& options, bool streamed) {
  if (const auto& parts = subject.job().model->parts)
    return token_reader(parts, facts, options, subject.result().samples->kind == SampleKind::audio);
  const auto vocabulary = std::make_shared<CtcVocabulary>(ctc_vocabulary(facts, options));
  subject.digest = [=](std::vector<Tensor>& outputs) {
    std::vector<double> best = best_of_each_frame(outputs, vocabulary->texts.size());
    best.erase(std::ranges::unique(best).begin(), best.end());
    if (!streamed)
      best.push_back(static_cast<double>(vocabulary->space.value_or(vocabulary->blank)));  // a window ends a word
    outputs = {tensor_of_numbers({.dtype = DType::int32, .shape = {std::ssize(best)}}, best)};
  };
  return [=](const std::vector<Tensor>& outputs) {
    std::vector<std::int64_t> frames = ids_in(outputs.at(0));
    if (!streamed) frames.pop_back();
    return collapsed(*vocabulary, std::move(frames));
  };
}

}  // namespace nndyno
