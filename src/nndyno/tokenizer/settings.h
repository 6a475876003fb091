// The JSON of a tokeniser's files. A key whose value is null counts as absent.
#pragma once

#include <simdjson.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "nndyno/core/wording.h"

namespace nndyno::tokenizing {

using Settings = simdjson::dom::element;

inline std::optional<Settings> member(Settings object, std::string_view key) {
  Settings value;
  if (object[key].get(value) != simdjson::SUCCESS || value.is_null()) return std::nullopt;
  return value;
}

template <class T = Settings>
T setting(Settings object, std::string_view key) {
  const std::optional<Settings> value = member(object, key);
  if (!value) throw bad_input("'" + std::string(key) + "' is missing");
  if constexpr (std::is_same_v<T, Settings>) {
    return *value;
  } else {
    T typed{};
    if (value->get(typed) != simdjson::SUCCESS) throw bad_input("'" + std::string(key) + "' has the wrong type");
    return typed;
  }
}

template <class T>
T setting(Settings object, std::string_view key, T otherwise) {
  return member(object, key) ? setting<T>(object, key) : otherwise;
}

inline std::string text_setting(Settings object, std::string_view key) {
  return std::string(setting<std::string_view>(object, key));
}

inline std::string text_setting(Settings object, std::string_view key, std::string_view otherwise) {
  return std::string(setting(object, key, otherwise));
}

// Whether a tokenizer_config.json names one of these classes, such as "Llama", which have rules of their own.
inline bool is_class(Settings config, std::initializer_list<std::string_view> families) {
  const std::string name = text_setting(config, "tokenizer_class", "");
  return std::ranges::count(families, name.substr(0, name.find("Tokenizer"))) > 0;
}

inline std::int32_t as_id(Settings value) {
  const std::int64_t id = value.get_int64();
  require(id >= 0 && id < INT32_MAX, "an id is not from 0 to 2^31");
  return static_cast<std::int32_t>(id);
}

inline Error not_implemented(std::string_view part, std::string_view name) {
  return bad_input("nndyno does not implement the " + std::string(part) + " '" + std::string(name.substr(0, 80)) +
                   "'; make the ids with Hugging Face's tokenizers, and give them as .npz files");
}

// The steps of a part, with each "Sequence" replaced by those under its key `list`.
inline void add_steps(Settings part, std::string_view list, std::vector<Settings>& steps) {
  if (text_setting(part, "type") != "Sequence") {
    steps.push_back(part);
    require(steps.size() <= 64, "a part has more than 64 steps");
    return;
  }
  for (const Settings step : setting<simdjson::dom::array>(part, list)) add_steps(step, list, steps);
}

inline std::vector<Settings> steps_of(Settings file, std::string_view part, std::string_view list) {
  std::vector<Settings> steps;
  if (const auto found = member(file, part)) add_steps(*found, list, steps);
  return steps;
}

// No real step makes a text more than 11 times as long, but a few made-up ones could fill the memory.
inline void check_growth(std::size_t before, std::size_t after) {
  require(after <= 32 * before + 4096, "the tokeniser makes the text more than 32 times as long");
}

}  // namespace nndyno::tokenizing
