// Tokenisers, tables of text, and audio.
#include <array>

#include "fuzz/fuzz.h"
#include "nndyno/metrics/edits.h"
#include "nndyno/samples/audio/audio.h"
#include "nndyno/samples/text/text_table.h"
#include "nndyno/samples/transcripts.h"
#include "nndyno/tokenizer/spoken_text.h"
#include "nndyno/tokenizer/tokenizer.h"

namespace nndyno::fuzz {
namespace {

using namespace std::string_literals;

void encode_pair(const Tokenizer& tokenizer, const std::string& text) {
  const Encoding encoding = tokenizer.encode(std::array{text, "a b"s}, 12);
  must(encoding.ids.size() == encoding.type_ids.size(), "an id has no type");
}

void read_tokenizer_file(const std::string& input) {
  encode_pair(*read_tokenizer(saved("tokenizer", input)), " Ab abb<s>  é中\t12, [SEP]😀");
}

Seeds tokenizer_seeds() {
  return {"[PAD]\n[UNK]\n[CLS]\n[SEP]\na\n##b\n",
          R"({"added_tokens": [{"content": "<s>", "lstrip": true, "rstrip": true, "single_word": false}],
      "normalizer": {"type": "Sequence", "normalizers": [{"type": "NFKC"}, {"type": "Prepend", "prepend": "a"},
        {"type": "Strip", "strip_left": true, "strip_right": true},
        {"type": "Replace", "pattern": {"Regex": " +"}, "content": " "}]},
      "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": true},
      "post_processor": {"type": "RobertaProcessing", "cls": ["a", 0], "sep": ["b", 1]},
      "model": {"type": "BPE", "unk_token": "a", "vocab": {"a": 0, "b": 1, "ab": 2, "bb": 3},
        "merges": ["a b", ["b", "b"]]}})",
          R"({"normalizer": {"type": "Precompiled", "precompiled_charsmap": "CAAAAACAAABBAQAAYQA="},
      "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "Metaspace", "replacement": "_"},
        {"type": "Split", "pattern": {"String": "b"}, "behavior": "Contiguous"}, {"type": "Digits"}]},
      "truncation": {"max_length": 9, "direction": "Left"}, "padding": {"pad_id": 1},
      "post_processor": {"type": "TemplateProcessing", "single": [{"seq": "A"}], "special_tokens": {"x": {"ids": [1]}},
        "pair": [{"Sequence": {"id": "A"}}, {"SpecialToken": {"id": "x", "type_id": 1}}, {"seq": "B"}]},
      "model": {"unk_id": 0, "byte_fallback": true, "vocab": [["?", 0], ["a", -1], ["_a", -1.5], ["<0x41>", -2]]}})"};
}

void read_any_text(const std::string& input) {
  static const auto kTokenizers = [] {
    std::vector<std::unique_ptr<Tokenizer>> all;
    for (const std::string& seed : tokenizer_seeds()) all.push_back(read_tokenizer(saved("tokenizer", seed)));
    return all;
  }();
  for (const auto& tokenizer : kTokenizers) encode_pair(*tokenizer, input);
}

void read_table(const std::string& name, const std::string& input) {
  const auto table = open_text_table(saved(name, input));
  for (std::size_t i = 0; i < table->size(); ++i) {
    must(i == 0 || table->line_of(i) > table->line_of(i - 1), "two rows begin on one line");
    must(!table->read(i).texts.at(0).empty(), "a row has no text");
  }
}

Seeds csv_seeds() {
  return {"Title\r\n\r\ntext;label\r\n\"a;\"\"\nb\";1\r\n;\r\nc;0", "a b.\t1\n\"c d\t1\n",
          "\xFF\xFEt\0e\0x\0t\0\n\0y\0"s};
}

void read_clip(const std::string& input) {
  const Audio audio = read_audio(saved("clip", input));
  if (audio.samples.size() < 10'000) must(!read_audio(saved("clip", input), 8000).samples.empty(), "a clip is lost");
}

void read_truth(const std::string& input) {
  static const auto kClips = file_column({"", saved("one.wav", "")}, SampleKind::audio);
  for (const auto& [clip, text] : read_transcripts(*kClips, saved("truth.txt", input), std::nullopt).texts) {
    must(count_edits(english_words(text, {}), english_words(text, {})) == 0, "a text differs from itself");
    must(count_edits(basic_words(text), {}) == std::ssize(basic_words(text)), "a word is lost");
  }
}

Seeds truth_seeds() {
  return {"Title\r\nfile;text\r\none.wav;\"Mr. Lee's $2.50; (aside)\"\n", "one two hundred and oh point five cents",
          R"({"path": "one.mp3", "text": "Twenty-first [noise], double seven and a half per cent"})"};
}

// Most significant bit first, from 0, as FLAC has both of its checksums.
std::string with_crc(std::string bytes, int bits, std::uint32_t polynomial) {
  std::uint32_t crc = 0;
  for (const unsigned char byte : bytes) {
    crc ^= byte << (bits - 8);
    for (int i = 0; i < 8; ++i) crc = crc << 1 ^ ((crc >> (bits - 1) & 1) != 0 ? polynomial : 0);
  }
  for (int shift = bits - 8; shift >= 0; shift -= 8) bytes += static_cast<char>(crc >> shift);
  return bytes;
}

Seeds clip_seeds() {
  const auto words = [](std::initializer_list<std::uint32_t> all) { return string_of(std::as_bytes(std::span(all))); };
  const std::string wav = "RIFF" + words({44}) + "WAVEfmt " + words({16, 1 | 2 << 16, 11025, 44100, 4 | 16 << 16}) +
                          "data" + words({8, 0x10002000, 0x7FFF8000});
  // 192 equal samples of 16 bits, at 16 kHz.
  const std::string info = "\0\xC0\0\xC0\0\0\0\0\0\0\x03\xE8\0\xF0\0\0\0\xC0"s + std::string(16, '\0');
  const std::string frame = with_crc(with_crc("\xFF\xF8\x15\x08\0"s, 8, 0x07) + "\0\x12\x34"s, 16, 0x8005);
  return {wav, "fLaC\x80\0\0\x22"s + info + frame};
}

const Register kTokenizer("tokenizer", {read_tokenizer_file, tokenizer_seeds});
const Register kAnyText("text", {read_any_text, [] { return Seeds{"Ab abb <s> é中\u0301\r\n한 🇫🇷"}; }});
const Register kCsv("csv", {[](const std::string& input) { read_table("rows.csv", input); }, csv_seeds});
const Register kJsonLines("jsonl", {[](const std::string& input) { read_table("rows.jsonl", input); },
                                    [] { return Seeds{"\"a\"\n\"b\"", R"({"text": "a", "label": 1, "x": [null]})"}; }});
const Register kTranscripts("transcripts", {read_truth, truth_seeds});
const Register kAudio("audio", {read_clip, clip_seeds});

}  // namespace
}  // namespace nndyno::fuzz
