#include <fmt/format.h>
#include <fmt/ranges.h>

#include "nndyno/samples/prepare/prepare.h"
#include "nndyno/samples/source/column.h"

namespace nndyno {

std::vector<PreparationFlag> preparation_flags(const InputOptions& options) {
  std::vector<PreparationFlag> flags;
  SampleKind kind = SampleKind::images;
  const auto add = [&]<class Value>(const char* name, const std::optional<Value>& value) {
    if (!value) return;
    if constexpr (NamedEnum<Value>) {
      flags.push_back({name, std::string(name_of(*value)), kind});
    } else if constexpr (std::is_same_v<Value, std::vector<double>>) {
      flags.push_back({name, fmt::format("{}", fmt::join(*value, ",")), kind});
    } else {
      flags.push_back({name, fmt::format("{}", *value), kind});
    }
  };
  const PreprocessOptions& image = options.image;
  add("preprocess", image.preset);
  add("framing", image.framing);
  add("crop", image.crop);
  add("resize", image.filter);
  add("mean", image.mean);
  add("deviation", image.deviation);
  add("channels", image.channels);
  if (options.size) flags.push_back({"size", fmt::format("{}x{}", options.size->width, options.size->height), kind});
  kind = SampleKind::text;
  add("tokenizer", options.text.tokenizer);
  for (const std::string& column : options.text.columns) flags.push_back({"text-column", column, kind});
  add("max-tokens", options.text.max_tokens);
  kind = SampleKind::audio;
  add("sample-rate", options.audio.sample_rate);
  add("normalize-audio", options.audio.normalize);
  add("hop", options.audio.hop);
  if (const auto& carry = options.audio.carry) {
    if (carry->empty()) flags.push_back({"carry", "off", kind});
    for (const auto& [output, input] : *carry) flags.push_back({"carry", fmt::format("{}={}", output, input), kind});
  }
  add("language", options.decoding.language);
  return flags;
}

std::vector<PreparationFlag> idle_flags(const InputOptions& options) {
  std::vector<PreparationFlag> flags = preparation_flags(options);
  std::set<SampleKind> kinds;
  for (std::size_t i = 0; i < options.files.size() && !flags.empty(); ++i)
    kinds.insert(kind_of_samples(options.files[i]));
  std::erase_if(flags, [&](const PreparationFlag& flag) { return kinds.contains(flag.kind); });
  return flags;
}

}  // namespace nndyno
