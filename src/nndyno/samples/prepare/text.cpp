#include "nndyno/core/text.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/samples/fit.h"
#include "nndyno/samples/prepare/prepare.h"
#include "nndyno/store/hub.h"
#include "nndyno/store/utf8.h"
#include "nndyno/tokenizer/unicode.h"

namespace nndyno {
namespace {

bool names_tokenizer_file(const std::string& name) {
  if (name.starts_with(kHubPrefix)) return name.ends_with(".json") || name.ends_with(".txt");
  std::error_code absent;
  return !std::filesystem::is_directory(name, absent);
}

}  // namespace

std::pair<std::string, Path> find_tokenizer(const std::optional<std::string>& named, const ModelFacts& model) {
  const std::optional<std::string>& given = model.tokenizer ? model.tokenizer : named;
  if (given && names_tokenizer_file(*given))
    return {Path(*given).parent_path(), given->starts_with(kHubPrefix) ? model.fetch(*given) : Path(*given)};
  for (const auto& places : given ? std::vector<std::vector<std::string>>{{*given}} : model.all_places()) {
    for (const char* name : {"tokenizer.json", "vocab.txt"}) {
      for (const std::string& place : places) {
        if (auto file = model.find_in(place, name)) return {place, std::move(*file)};
      }
    }
  }
  if (given) throw bad_input(fmt::format("--tokenizer: no tokenizer.json or vocab.txt was found in {}", *given));
  throw bad_input(
      "text needs a tokeniser, and no tokenizer.json or vocab.txt was found beside the model; name one "
      "with --tokenizer FILE, or --tokenizer hf:OWNER/REPO");
}

TextPreparer::TextPreparer(const TextOptions& options, const ModelFacts& model) : asked_most_(options.max_tokens) {
  if (options.max_tokens.value_or(1) < 1) throw bad_input("--max-tokens must be at least 1");
  const auto [place, file] = find_tokenizer(options.tokenizer, model);
  file_ = Path(place) / file.filename();
  tokenizer_ = read_tokenizer(file, model.find_in(place, "tokenizer_config.json"));
  // Those of a peer belong with that one's tokeniser.
  sentence_ = (std::ranges::count(model.places, place) > 0 ? model.alone() : model).sentence_config();
}

Prepared TextPreparer::prepare(std::span<const std::string> texts, const TensorInfo& input) const {
  Shape shape = input.unknown_rank ? Shape{1, kDynamic} : input.shape;
  const std::int64_t room = shape.back();
  std::optional<std::size_t> most = asked_most_ || room >= 0 ? asked_most_ : tokenizer_->max_length();
  if (!asked_most_ && sentence_.most_tokens) most = *sentence_.most_tokens;
  if (room >= 0) most = std::min<std::size_t>(most.value_or(room), room);
  std::vector<std::string> changed(texts.begin(), texts.end());
  changed.front().insert(0, sentence_.prompt);
  for (std::string& text : changed) {
    if (sentence_.strip) text = std::string(trim(text));
    if (sentence_.lowercase && is_utf8(text)) text = tokenizing::lowercased(text);
  }
  Encoding encoding = tokenizer_->encode(changed, most);
  if (encoding.ids.empty()) throw bad_input("it gives no token");
  const std::int64_t length = std::ssize(encoding.ids);
  std::ranges::fill(shape, 1);
  shape.back() = room >= 0 && !input.bounded ? std::max(room, length) : length;
  std::vector<double> ids(encoding.ids.begin(), encoding.ids.end());
  const bool pads_first = tokenizer_->pads_first();
  ids.insert(pads_first ? ids.begin() : ids.end(), shape.back() - length, static_cast<double>(pad_id()));
  if (pads_first) encoding.type_ids.insert(encoding.type_ids.begin(), shape.back() - length, 0);
  return {fit_array(tensor_of_numbers({.dtype = DType::int64, .shape = shape}, ids), input, "its ids"), length,
          std::move(encoding.type_ids), encoding.truncated, pads_first};
}

std::string TextPreparer::description() const {
  std::string text = fmt::format("{} from {}", tokenizer_->kind(), file_.string());
  if (sentence_.most_tokens && !asked_most_)
    text += fmt::format(", up to {} tokens as in sentence_bert_config.json", *sentence_.most_tokens);
  if (sentence_.lowercase) text += ", in lower case";
  return sentence_.prompt.empty() ? text : text + ", after the prompt in config_sentence_transformers.json";
}

}  // namespace nndyno
