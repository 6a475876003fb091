#include "nndyno/measure/tune/save.h"

#include <fmt/format.h>

#include "nndyno/core/wording.h"
#include "nndyno/engine/facts.h"
#include "nndyno/engine/parts/parts.h"
#include "nndyno/store/folder.h"

namespace nndyno {
namespace {

constexpr const char* kSavedList = ".saved";

void copy_to(const Path& from, const Path& to) {
  std::error_code error;
  std::filesystem::create_directories(to.parent_path(), error);
  std::filesystem::copy(from, to, std::filesystem::copy_options::recursive, error);
  errno = error.value();
  if (error) throw file_error(to, "write");
}

std::vector<std::string> files_below(const Path& folder) {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_symlink() || !entry.is_directory()) names.push_back(entry.path().lexically_relative(folder));
  }
  return names;
}

void list_as_saved(const Path& folder) {
  std::vector<std::string> names = files_below(folder);
  names.insert(names.end(), {kSavedList, TuneOptions::kSavedReport, TuneOptions::kSavedResult});
  write_file(folder / kSavedList, join(names, "\n"));
}

}  // namespace

void copy_companions(const Model& model, const Path& folder) {
  std::vector<std::string> names = split(
      "config.json generation_config.json genai_config.json preprocessor_config.json processor_config.json "
      "tokenizer.json tokenizer_config.json special_tokens_map.json added_tokens.json vocab.txt vocab.json merges.txt "
      "normalizer.json spiece.model sentencepiece.bpe.model tokenizer.model chat_template.jinja modules.json "
      "sentence_bert_config.json config_sentence_transformers.json 1_Pooling/config.json metadata.yaml",
      ' ');
  const ModelFacts facts = facts_of(model);
  names.push_back(facts.file_name + ".json");
  for (const std::string& name : names) {
    if (const auto file = facts.find(name)) copy_to(*file, folder / name);
  }
}

void clear_saved(const Path& folder) {
  claim_folder(folder);
  const std::vector<std::string> ours = std::filesystem::exists(folder / kSavedList)
                                            ? split(FileBytes(folder / kSavedList).text(), '\n')
                                            : std::vector<std::string>{".nndyno"};
  const std::vector<std::string> there = files_below(folder);
  for (const std::string& name : there) {
    require(std::ranges::count(ours, name) > 0,
            fmt::format("--save: {} holds {}, which an earlier --save did not write; name a new or an empty folder",
                        folder.string(), name));
  }
  for (const std::string& name : there) std::filesystem::remove(folder / name);
  claim_folder(folder);
  list_as_saved(folder);
}

std::string save_model(const Model& model, const QuantizedCopies* copies, const TuneOptions& options) {
  const Path folder = *options.save;
  std::vector<const Model*> files{model.parts ? model.parts->encoder.get() : &model};
  for (const ModelPtr& decoder : model.parts ? model.parts->decoders : std::vector<ModelPtr>()) {
    if (decoder.get() != files.front()) files.push_back(decoder.get());
  }
  std::vector<std::string> names;
  for (const Model* file : files) {
    const QuantizedCopies::Copy* copy = copies != nullptr ? copies->copy_at(file->path) : nullptr;
    const Path name = (copy != nullptr ? copy->original->path : file->path).filename();
    names.push_back(name);
    copy_to(file->path, folder / name);
    for (const std::string& weights : file->summary.external_files) {
      if (!std::filesystem::exists(folder / weights)) copy_to(file->path.parent_path() / weights, folder / weights);
    }
    if (copy == nullptr) continue;
    std::filesystem::create_directories(folder / "remake");
    write_file(folder / "remake" / fmt::format("quantize_{}.py", name.stem().string()), copy->recipe.script);
    if (copy->recipe.calibrated && options.save_calibration)
      copy_to(copies->calibration_folder(), folder / "remake/calibration");
  }
  copy_companions(model, folder);
  list_as_saved(folder);
  return folder / join(names, "+");
}

}  // namespace nndyno
