#include "nndyno/samples/prepare/model_facts.h"

#include "nndyno/result/fields_json.h"
#include "nndyno/store/hub.h"

namespace nndyno {
namespace {

template <class T>
std::optional<T> config_value(const std::optional<Path>& file, const std::string& key) {
  std::optional<T> value;
  if (!file) return value;
  const Json json = read_json(*file);
  if (json.contains(key)) from_json_at(file->string() + ": " + key, json[key], value);
  return value;
}

}  // namespace

std::optional<Path> ModelFacts::find_in(const std::string& place, const std::string& name) const {
  const Path file = Path(place) / name;
  if (std::error_code absent; !place.starts_with(kHubPrefix))
    return std::filesystem::exists(std::filesystem::symlink_status(file, absent)) ? std::optional(file) : std::nullopt;
  try {
    return fetch(file);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::bad_input) throw;
    return std::nullopt;
  }
}

std::vector<std::vector<std::string>> ModelFacts::all_places() const {
  std::vector<std::vector<std::string>> all = peer_places;
  all.insert(all.begin(), places);
  return all;
}

std::optional<Path> ModelFacts::find(const std::string& name) const {
  for (const std::vector<std::string>& of_one : all_places()) {
    for (const std::string& place : of_one) {
      if (auto file = find_in(place, name)) return file;
    }
  }
  return std::nullopt;
}

AudioConfig ModelFacts::audio_config() const {
  const auto file = find("preprocessor_config.json");
  return {config_value<std::int64_t>(file, "sampling_rate"), config_value<bool>(file, "do_normalize").value_or(false)};
}

std::vector<std::string> ModelFacts::class_names() const {
  using Names = std::map<std::string, std::string>;
  const Names by_number = config_value<Names>(find("config.json"), "id2label").value_or(Names());
  std::vector<std::string> names;
  for (std::string number = "0"; by_number.contains(number); number = std::to_string(names.size()))
    names.push_back(by_number.at(number));
  return names;
}

}  // namespace nndyno
