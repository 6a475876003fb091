// Prints what the readers of text and audio make of a file, for the tests to compare with Python's.
//   ids TOKENIZER TEXTS MOST [CONFIG]     MOST is 0 for no limit
//   rows FILE [TEXT_COLUMNS [LABEL_COLUMN]]
//   audio FILE [RATE]
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "nndyno/core/text.h"
#include "nndyno/samples/audio/audio.h"
#include "nndyno/samples/text/text_table.h"
#include "nndyno/tokenizer/tokenizer.h"

namespace nndyno {
namespace {

using Arguments = std::vector<std::string>;

std::string as_json(std::string_view text) {
  std::string json = "\"";
  for (const unsigned char c : text) {
    json += c < ' ' || c == '"' || c == '\\' ? fmt::format("\\u{:04x}", c) : std::string(1, static_cast<char>(c));
  }
  return json + '"';
}

// TEXTS has its samples apart by the byte FF and a pair by FE, which UTF-8 never holds.
void print_ids(const Arguments& words) {
  const auto tokenizer = read_tokenizer(words.at(1), words.size() > 4 ? std::optional<Path>(words[4]) : std::nullopt);
  fmt::println(R"(["{}", {}, {}])", tokenizer->kind(), tokenizer->pad_id(), tokenizer->max_length().value_or(0));
  const std::size_t most = std::stoul(words.at(3));
  for (const std::string& sample : split(FileBytes(words.at(2)).text(), '\xFF')) {
    const Encoding made = tokenizer->encode(split(sample, '\xFE'), most > 0 ? std::optional(most) : std::nullopt);
    fmt::println("[{}, {}, {}]", made.ids, made.type_ids, made.truncated);
  }
}

void print_rows(const Arguments& words) {
  TextColumns columns;
  if (words.size() > 2 && !words[2].empty()) columns.texts = split(words[2], ',');
  if (words.size() > 3) columns.label = words[3];
  const auto table = open_text_table(words.at(1), columns);
  fmt::println("{}", as_json(table->columns_text()));
  for (std::size_t i = 0; i < table->size(); ++i) {
    try {
      TextRow row = table->read(i);
      for (std::string& text : row.texts) text = as_json(text);
      fmt::println("[{}, {}, {}]", table->line_of(i), join(row.texts), row.label ? as_json(*row.label) : "null");
    } catch (const Error& error) {
      fmt::println("{}", as_json(error.what()));
    }
  }
}

void print_audio(const Arguments& words) {
  const Audio audio = read_audio(words.at(1), words.size() > 2 ? std::optional(std::stol(words[2])) : std::nullopt);
  fmt::println("{}\n{}", audio.rate, audio.samples);
}

}  // namespace
}  // namespace nndyno

int main(int count, char** values) try {
  const nndyno::Arguments words(values + 1, values + count);
  if (words.at(0) == "ids") nndyno::print_ids(words);
  if (words.at(0) == "rows") nndyno::print_rows(words);
  if (words.at(0) == "audio") nndyno::print_audio(words);
  return 0;
} catch (const nndyno::Error& error) {
  fmt::println(stderr, "{}", error.what());
  return 2;
}
