#include "nndyno/measure/tune/variants.h"

#include <fmt/format.h>

#include "nndyno/core/wording.h"
#include "nndyno/engine/model_folder.h"
#include "nndyno/engine/models.h"
#include "nndyno/store/hub.h"

namespace nndyno {
namespace {

bool is_tokenizer(const std::string& file) { return file.ends_with("tokenizer.xml"); }

std::vector<std::string> models_on_hub(const std::string& repository, const Device& device) {
  std::vector<std::string> models = models_on_the_hub(repository, device);
  require(!models.empty(), repository + " holds no model in a format that nndyno runs; export one first");
  return models;
}

// The one called `model`; or the one whose name begins all the others'; or the one that differs from them only in
// saying that it is of floats.
std::optional<std::string> original_among(const std::vector<std::string>& files) {
  const auto stem = [](const std::string& file) { return lowercase(Path(file).stem().string()); };
  if (const auto plain = std::ranges::find(files, "model", stem); plain != files.end()) return *plain;
  for (const std::string_view type : {"", "float32", "fp32", "f32", "float", "bf16", "float16", "fp16", "f16"}) {
    for (const std::string& file : files) {
      if (!stem(file).ends_with(type)) continue;
      const std::string start = stem(file).substr(0, stem(file).size() - type.size());
      if (std::ranges::all_of(files, [&](const std::string& any) { return stem(any).starts_with(start); })) return file;
    }
  }
  return std::nullopt;
}

std::vector<std::string> models_in_folder(const std::string& folder) {
  std::vector<std::string> models;
  if (std::error_code absent; !std::filesystem::is_directory(folder, absent)) return models;
  for (const Path& file : read_model_folder(folder, {}).models) {
    if (!is_tokenizer(file)) models.push_back(file);
  }
  return models;
}

}  // namespace

std::vector<std::string> variants_in(const std::vector<std::string>& sources, const Device& device) {
  std::vector<std::string> all;
  for (const std::string& source : sources) {
    const bool on_hub = names_hub_repository(source);
    const std::vector<std::string> inside = on_hub ? models_on_hub(source, device) : models_in_folder(source);
    if (all.empty() && inside.size() > 1) {
      const auto original = original_among(inside);
      require(
          original.has_value(),
          fmt::format(
              "{} holds several models, and their names do not tell which is the original; name that one first, and "
              "then its variants: {}",
              source, some_of(inside)));
      all.push_back(*original);
    }
    std::ranges::copy(on_hub ? inside : std::vector{source}, std::back_inserter(all));
  }
  return all;
}

}  // namespace nndyno
