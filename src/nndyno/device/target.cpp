#include <fmt/format.h>

#include <utility>

#include "nndyno/core/error.h"
#include "nndyno/core/wording.h"
#include "nndyno/device/device.h"
#include "nndyno/store/catalogue.h"
#include "nndyno/store/wheel_index.h"

namespace nndyno {
namespace {

constexpr int kMostThreads = 1024;

// Takes the text up to the first of `stops` that no backslash guards.
std::string take_until(std::string_view& text, std::string_view stops) {
  std::string taken;
  for (; !text.empty() && stops.find(text.front()) == std::string_view::npos; text.remove_prefix(1)) {
    if (text.front() == '\\' && text.size() > 1) text.remove_prefix(1);
    taken += text.front();
  }
  return std::string(trim(taken));
}

bool skip(std::string_view& text, char mark) {
  const bool found = text.starts_with(mark);
  if (found) text.remove_prefix(1);
  return found;
}

std::string escaped(std::string_view text, std::string_view stops) {
  std::string guarded;
  for (const char c : text) {
    if (c == '\\' || stops.find(c) != std::string_view::npos) guarded += '\\';
    guarded += c;
  }
  return guarded;
}

std::string required(std::string part, std::string_view what) {
  if (part.empty())
    throw bad_input(fmt::format("{} is missing; write runtime[@version][:accelerator][,key=value...]", what));
  return part;
}

void set_option(Target& target, const std::string& key, const std::string& value) {
  if (key == "threads") {
    const auto threads = parse_integer(value);
    if (!threads || *threads < 1 || *threads > kMostThreads) {
      throw bad_input(fmt::format("threads takes a number from 1 to {}, not '{}'", kMostThreads, value));
    }
    target.threads = static_cast<int>(*threads);
  } else if (key == "fp16" || key == "fp32" || key == "mmap") {
    const auto flag = parse_bool(value);
    if (!flag) throw bad_input(fmt::format("{} takes true or false, not '{}'", key, value));
    (key == "fp16" ? target.fp16 : key == "fp32" ? target.fp32 : target.mmap) = *flag;
    if (target.fp16 && target.fp32) throw bad_input("give fp16 or fp32, not both");
  } else if (key == "adapter") {
    target.adapter = required(value, "the adapter's path");
  } else {
    target.options[key] = value;
  }
}

Target parse(std::string_view text) {
  Target target{.runtime = take_until(text, "@:,=")};
  if (skip(text, '='))
    target.label = required(std::exchange(target.runtime, take_until(text, "@:,")), "the label before =");
  target.runtime = lowercase(required(target.runtime, "the runtime"));
  if (skip(text, '@')) {
    const std::string source = required(take_until(text, ":,"), "the version or path after @");
    (is_version(source) ? target.version : target.path) = source;
  }
  if (skip(text, ':')) target.accelerator = required(take_until(text, ","), "the accelerator after :");
  if (target.accelerator && target.accelerator->find('=') != std::string::npos) {
    throw bad_input(fmt::format("options follow a comma: write {},{}", target.runtime, *target.accelerator));
  }
  Settings options;
  while (skip(text, ',')) {
    const std::string key = required(take_until(text, "=,"), "an option's name");
    const std::string value = skip(text, '=') ? take_until(text, ",") : "true";
    if (!options.emplace(key, value).second) throw bad_input(key + " is given twice");
    set_option(target, key, value);
  }
  const bool every_runtime =
      target.runtime == kAll && !target.version && !target.path && !target.accelerator && !target.adapter;
  if (!every_runtime && (!target.adapter || target.version)) known_runtime(target.runtime);
  return target;
}

}  // namespace

std::vector<Choice> common_options() {
  return {{"threads", "how many threads compute, the caller's included; 1 by default"},
          {"fp32", "compute in float32, where the runtime would lower the precision by default"},
          {"fp16", "allow float32 to be computed in float16"},
          {"mmap", "map the model file (the default), or with false read it into memory"},
          {"adapter", "the path of an adapter to use"},
          {"decoder", "the runtime and accelerator of a model's decoder, if not its encoder's"}};
}

Target parse_target(std::string_view text) {
  try {
    return parse(text);
  } catch (const Error& error) {
    throw bad_input(fmt::format("target '{}': {}", text, error.what()));
  }
}

std::optional<Target> decoder_target(const Target& target) {
  const auto named = target.options.find("decoder");
  if (named == target.options.end()) {
    require(std::ranges::none_of(target.options, [](const auto& option) { return is_for_decoder(option.first); }),
            "an option of the decoder needs its runtime too, as in decoder=" + target.runtime);
    return std::nullopt;
  }
  Target decoder = parse_target(named->second);
  const bool own_precision = target.options.contains("decoder.fp32") || target.options.contains("decoder.fp16");
  std::tie(decoder.threads, decoder.mmap) = std::tie(target.threads, target.mmap);
  if (!own_precision) std::tie(decoder.fp32, decoder.fp16) = std::tie(target.fp32, target.fp16);
  for (const auto& [key, value] : target.options) {
    if (key.starts_with("decoder.")) set_option(decoder, key.substr(key.find('.') + 1), value);
  }
  require(!decoder.options.contains("decoder"), "a decoder has no decoder of its own");
  return decoder;
}

std::string target_text(const Target& target) {
  std::string text = escaped(target.runtime, "@:,=");
  if (const auto& source = target.version ? target.version : target.path) text += "@" + escaped(*source, ":,");
  if (target.accelerator) text += ":" + escaped(*target.accelerator, ",");
  if (target.threads != 1) text += fmt::format(",threads={}", target.threads);
  if (target.fp32) text += ",fp32";
  if (target.fp16) text += ",fp16";
  if (!target.mmap) text += ",mmap=false";
  for (const auto& [key, value] : target.options) text += "," + escaped(key, "=,") + "=" + escaped(value, ",");
  if (target.adapter) text += ",adapter=" + escaped(*target.adapter, ",");
  return text;
}

}  // namespace nndyno
