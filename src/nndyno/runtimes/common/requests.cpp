#include "nndyno/runtimes/common/requests.h"

#include "nndyno/core/composite.h"
#include "nndyno/core/text.h"

namespace nndyno::runtimes {

std::vector<std::string> names_of(const std::vector<Choice>& choices) {
  std::vector<std::string> names;
  names.reserve(choices.size());
  for (const Choice& choice : choices) names.push_back(choice.name);
  return names;
}

std::string chosen_accelerator(const adapter::LoadRequest& request, const std::vector<std::string>& present,
                               const std::vector<std::string>& known, const std::string& runtime) {
  std::string name = request.accelerator.empty() ? present.at(0) : lowercase(request.accelerator);
  if (std::ranges::count(present, name) > 0) return name;
  if (std::ranges::count(known, name) == 0) throw bad_input(unknown_name("accelerator", name, present));
  throw Error(ErrorKind::unsupported, runtime + " here has no " + name + " accelerator; it has: " + join(present));
}

void check_inputs(adapter::Inputs given, const std::vector<TensorInfo>& wanted, bool takes_composites) {
  if (given.size() != wanted.size()) {
    throw bad_input("the model takes " + std::to_string(wanted.size()) + " inputs, not " +
                    std::to_string(given.size()));
  }
  for (std::size_t i = 0; i < given.size(); ++i) {
    const TensorInfo info = adapter::info_of(*given[i]);
    if (wanted[i].dtype == DType::other &&
        !(takes_composites && is_composite(info.dtype, adapter::data_of(*given[i])))) {
      throw Error(ErrorKind::unsupported, "input '" + wanted[i].name + "' is not a tensor of a type that nndyno has");
    }
    if (info.dtype != wanted[i].dtype) {
      throw bad_input("input '" + wanted[i].name + "' is " + type_text(wanted[i]) + ", not " + type_text(info));
    }
    check_data(info, adapter::data_of(*given[i]));
  }
}

std::vector<Path> files_in_option(const adapter::LoadRequest& request, const std::string& key) {
  std::vector<Path> files;
  const auto list = request.text(key);
  if (!list) return files;
  for (const std::string& file : split(*list, ':')) {
    if (!std::filesystem::exists(file)) throw bad_input("option " + key + ": there is no file '" + file + "'");
    files.push_back(std::filesystem::absolute(file));
  }
  return files;
}

bool mentions_any(std::string_view text, std::initializer_list<std::string_view> phrases) {
  const std::string lower = lowercase(text);
  return std::ranges::any_of(phrases, [&](std::string_view phrase) { return lower.find(phrase) != std::string::npos; });
}

}  // namespace nndyno::runtimes
