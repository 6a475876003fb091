// One of the JSON files that exporters write. It is slow to compile: include it from no header.
#pragma once

#include "nndyno/result/fields_json.h"

namespace nndyno {

// A key whose value is null counts as absent.
struct Config {
  Config(std::string source, Json values) : name(std::move(source)), json(std::move(values)) {}
  explicit Config(const std::optional<Path>& file)
      : name(file.value_or("").string()), json(file ? read_json(*file) : Json()) {}

  bool has(const std::string& key) const { return json.contains(key) && !json[key].is_null(); }
  Config part(const std::string& key) const { return {name + ": " + key, has(key) ? json[key] : Json()}; }

  template <class T>
  std::optional<T> get(const std::string& key) const {
    std::optional<T> value;
    if (has(key)) from_json_at(name + ": " + key, json[key], value);
    return value;
  }

  Error cannot_honour(const std::string& key) const {
    return bad_input(name + ": nndyno cannot honour '" + key + "'" +
                     (has(key) ? ", which is " + json[key].dump(-1, ' ', true).substr(0, 80) : ", which is missing"));
  }

  std::string name;
  Json json;
};

struct ModelFacts;

// What Ultralytics wrote into the model or beside it. Null for any other model.
Config ultralytics_config(const ModelFacts& model);

}  // namespace nndyno
