// llama.cpp's format: keys and values, a table of tensors, and their data. It holds no graph.
#include <fmt/format.h>

#include <array>
#include <cstring>

#include "nndyno/formats/format.h"

namespace nndyno {
namespace {

// Elements are stored in blocks.
struct GgmlType {
  std::uint32_t code;
  const char* name;
  std::uint64_t block_elements;
  std::uint64_t block_bytes;
};

constexpr std::array<GgmlType, 35> kGgmlTypes{
    {{0, "float32", 1, 4},     {1, "float16", 1, 2},     {2, "q4_0", 32, 18},     {3, "q4_1", 32, 20},
     {6, "q5_0", 32, 22},      {7, "q5_1", 32, 24},      {8, "q8_0", 32, 34},     {10, "q2_k", 256, 84},
     {11, "q3_k", 256, 110},   {12, "q4_k", 256, 144},   {13, "q5_k", 256, 176},  {14, "q6_k", 256, 210},
     {15, "q8_k", 256, 292},   {16, "iq2_xxs", 256, 66}, {17, "iq2_xs", 256, 74}, {18, "iq3_xxs", 256, 98},
     {19, "iq1_s", 256, 50},   {20, "iq4_nl", 32, 18},   {21, "iq3_s", 256, 110}, {22, "iq2_s", 256, 82},
     {23, "iq4_xs", 256, 136}, {24, "int8", 1, 1},       {25, "int16", 1, 2},     {26, "int32", 1, 4},
     {27, "int64", 1, 8},      {28, "float64", 1, 8},    {29, "iq1_m", 256, 56},  {30, "bfloat16", 1, 2},
     {34, "tq1_0", 256, 54},   {35, "tq2_0", 256, 66},   {39, "mxfp4", 32, 17},   {40, "nvfp4", 64, 36},
     {41, "q1_0", 128, 18},    {42, "q2_0", 64, 18},     {43, "f8_e4m3", 1, 1}}};

class GgufReader {
 public:
  explicit GgufReader(const Path& path) : path_(path), file_(path), rest_(file_.bytes()) {}

  ModelSummary summarize() {
    take(4);
    const auto version = number<std::uint32_t>();
    if (version != 2 && version != 3)
      throw bad_input(fmt::format("{} is not GGUF 2 or 3 in little-endian order; convert it again", path_.string()));
    summary_.version = fmt::format("GGUF {}", version);
    const auto tensors = number<std::uint64_t>();
    for (auto keys = number<std::uint64_t>(); keys > 0; --keys) read_key();
    read_tensors(tensors);
    add_parts();
    describe_decoder();
    return summary_;
  }

 private:
  ByteView take(std::uint64_t size) {
    if (size > rest_.size()) throw damaged_model(path_, "GGUF");
    return std::exchange(rest_, rest_.subspan(size)).first(size);
  }

  template <class Number>
  Number number(std::size_t size = sizeof(Number)) {
    Number value = 0;
    std::memcpy(&value, take(size).data(), size);
    return value;
  }

  std::string_view text() {
    const ByteView bytes = take(number<std::uint64_t>());
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }

  // A list is kept as its length.
  void read_key() {
    constexpr std::uint32_t kText = 8;
    constexpr std::uint32_t kList = 9;
    constexpr std::array<std::size_t, 13> kSizes{1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
    const std::string_view key = text();
    auto type = number<std::uint32_t>();
    const bool list = type == kList;
    if (list) type = number<std::uint32_t>();
    if (type >= kSizes.size() || type == kList) throw damaged_model(path_, "GGUF");
    if (!list && type == kText) {
      texts_[key] = text();
      return;
    }
    const auto value = number<std::uint64_t>(list ? 8 : kSizes[type]);
    numbers_[key] = static_cast<std::int64_t>(std::min<std::uint64_t>(value, INT32_MAX));
    for (std::uint64_t i = 0; list && i < value; ++i) type == kText ? void(text()) : void(take(kSizes[type]));
  }

  std::int64_t stated(const std::string& key, std::int64_t otherwise = 0) const {
    return numbers_.contains(key) ? numbers_.at(key) : otherwise;
  }

  void read_tensors(std::uint64_t count) {
    constexpr double kMostBytes = 1e15;
    double end = 0;
    for (; count > 0; --count) {
      const std::string_view name = text();
      const auto rank = number<std::uint32_t>();
      if (rank > 8) throw damaged_model(path_, "GGUF");
      Shape shape(rank);
      double elements = 1;
      for (std::int64_t& size : shape) elements *= static_cast<double>(size = number<std::int64_t>());
      const auto code = number<std::uint32_t>();
      const auto* const type = std::ranges::find(kGgmlTypes, code, &GgmlType::code);
      const bool known = type != kGgmlTypes.end();
      const double bytes =
          known ? elements / static_cast<double>(type->block_elements) * static_cast<double>(type->block_bytes) : 0;
      end = std::max(end, static_cast<double>(number<std::uint64_t>()) + bytes);
      if (elements < 0 || end > kMostBytes) throw damaged_model(path_, "GGUF");
      count_weights(summary_, known ? type->name : fmt::format("type {}", code), shape);
      summary_.quantized |= !known || type->block_elements > 1;
      if (summary_.quantized) summary_.product_precision = "int8";
      if (name == "token_embd.weight" && rank == 2) vocabulary_ = shape[1];
    }
    const auto alignment = static_cast<std::size_t>(std::max<std::int64_t>(stated("general.alignment", 32), 1));
    const std::size_t table = file_.bytes().size() - rest_.size();
    if (end > 0) take((alignment - table % alignment) % alignment + static_cast<std::uint64_t>(end));
  }

  // NAME-00001-of-00003.gguf, and so on.
  void add_parts() {
    const std::int64_t count = stated("split.count", 1);
    if (count < 2) return;
    const auto ending = [&](std::int64_t part) { return fmt::format("-{:05}-of-{:05}.gguf", part, count); };
    const std::string name = path_.filename();
    if (stated("split.no") > 0 || !name.ends_with(ending(1)))
      throw bad_input(fmt::format("{} is a part of a model; name the one that ends in {}", path_.string(), ending(1)));
    for (std::int64_t part = 2; part <= count; ++part) {
      summary_.external_files.push_back(name.substr(0, name.size() - ending(1).size()) + ending(part));
      check_weight_file(path_, summary_.external_files.back(), 1);
    }
    summary_.weights.clear();  // they would be those of this part alone
  }

  // The signature is that of runtimes/llamacpp.
  void describe_decoder() {
    const std::string architecture(texts_["general.architecture"]);
    summary_.producer = architecture;
    const std::int64_t vocabulary = stated("tokenizer.ggml.tokens", vocabulary_);
    summary_.signatures = {{"decode",
                            {{.name = "tokens", .dtype = DType::int32, .shape = {1, kDynamic}},
                             {.name = "input_pos", .dtype = DType::int32, .shape = {1}},
                             {.name = "logits_to_keep", .dtype = DType::int32, .shape = {1}}},
                            {{.name = "logits",
                              .dtype = DType::float32,
                              .shape = {1, kDynamic, vocabulary > 0 ? vocabulary : kDynamic}}}}};
    DecoderFacts& facts = summary_.decoder.emplace();
    if (const std::int64_t context = stated(architecture + ".context_length"); context > 0) facts.context = context;
    facts.has_tokenizer = stated("tokenizer.ggml.tokens") > 0;
  }

  const Path& path_;
  FileBytes file_;
  ByteView rest_;
  std::map<std::string_view, std::int64_t> numbers_;
  std::map<std::string_view, std::string_view> texts_;
  std::int64_t vocabulary_ = 0;
  ModelSummary summary_{.format = ModelFormat::gguf};
};

bool looks_like_gguf(ByteView bytes) { return bytes.size() >= 4 && std::memcmp(bytes.data(), "GGUF", 4) == 0; }

const Registration<Format> kGguf(
    {.id = ModelFormat::gguf,
     .title = "GGUF",
     .extension = ".gguf",
     .recognises = looks_like_gguf,
     .summarize = [](const Path& path) { return GgufReader(path).summarize(); },
     .no_layers = "is a GGUF file, which holds no graph; compare its logits with `nndyno eval --task lm`",
     .entry_point = "method"});

}  // namespace
}  // namespace nndyno
