#include "nndyno/report/names.h"

#include <algorithm>
#include <set>

#include "nndyno/core/containers.h"
#include "nndyno/core/text.h"
#include "nndyno/os/file.h"
#include "nndyno/result/asked.h"

namespace nndyno {
namespace {

// Of a file that is called what every export is.
struct Export {
  std::string owner;
  std::string stem;    // "model", or a variant such as "model_quantized"
  std::string recipe;  // "_int8_static", of a copy that was made from it
};

std::optional<Export> export_of(const Result& result) {
  static const std::set<std::string> kFormats{"onnx", "openvino", "tflite", "litert", "executorch", "gguf"};
  static const std::set<std::string> kBland{"",    ".",      "..",      "build", "downloads", "export", "exports",
                                            "out", "output", "outputs", "model", "models",    "tmp"};
  const Path file = Path(result.model.source).lexically_normal();
  const std::string stem = file.stem();
  const std::string variant = stem.starts_with("openvino_") ? stem.substr(stem.find('_') + 1) : stem;
  const std::string whole = Path(result.model_name()).filename();
  const std::string recipe = result.model.recipes && whole.starts_with(stem) ? whole.substr(stem.size()) : "";
  const Path name = whole.substr(0, whole.size() - recipe.size());
  if (variant.substr(0, variant.find_first_of("_-.")) != "model" || (name != stem && name != file.filename()))
    return std::nullopt;
  Path folder = file.parent_path();
  if (kFormats.contains(lowercase(folder.filename().string()))) folder = folder.parent_path();
  if (kBland.contains(lowercase(folder.filename().string()))) return std::nullopt;
  return Export{folder.filename(), variant, recipe};
}

// Whether no two of those that differ would be shown alike, if the first of each pair were shown as the second.
bool stay_apart(const std::set<std::pair<std::string, std::string>>& changes) {
  std::set<std::string> shown;
  return std::ranges::all_of(changes, [&](const auto& change) { return shown.insert(change.second).second; });
}

// "openvino", "@2026.1", ":cpu", ",threads=2"
std::vector<std::string> pieces_of(const std::string& target) {
  std::vector<std::string> pieces(1);
  for (std::size_t i = 0; i < target.size(); ++i) {
    const char mark = pieces.size() == 1 ? '\0' : pieces.back().front();
    if (target[i] == ',' || (target[i] == ':' && (mark == '\0' || mark == '@')) || (target[i] == '@' && mark == '\0'))
      pieces.emplace_back();
    pieces.back() += target[i];
    if (target[i] == '\\' && i + 1 < target.size()) pieces.back() += target[++i];
  }
  return pieces;
}

// Those that each target with this label has after its runtime. With no label, those that every target has.
std::vector<std::string> shared_pieces(const Document& document, const std::optional<std::string>& label) {
  std::set<std::string> targets;
  for (const Result& result : document.results) {
    if ((!label || result.label == label) && !result.target.empty() && result.status != Status::skipped)
      targets.insert(result.target);
  }
  if (targets.empty()) return {};
  std::vector<std::string> shared = pieces_of(*targets.begin());
  shared.erase(shared.begin());
  for (const std::string& target : targets) {
    const std::vector<std::string> own = pieces_of(target);
    std::erase_if(shared, [&](const std::string& piece) { return std::ranges::count(own, piece) == 0; });
  }
  return shared;
}

// A label may stand for several targets, as in a sweep. What sets those apart then follows it.
class TargetNames {
 public:
  TargetNames(const Document& document, bool brief) : brief_(brief) {
    for (const Result& result : document.results) {
      if (!shared_.contains(result.label)) shared_[result.label] = shared_pieces(document, result.label);
      runtimes_[result.label].insert(pieces_of(result.target).front());
    }
  }

  std::string of(const std::string& target, const std::optional<std::string>& label) const {
    if (target.empty() || (!label && !brief_)) return target;
    const std::vector<std::string> pieces = pieces_of(target);
    std::string text = !label                           ? pieces.front()
                       : runtimes_.at(label).size() > 1 ? *label + "=" + pieces.front()
                                                        : *label;
    for (const std::string& piece : std::span(pieces).subspan(1)) {
      // A runtime's name alone would be read as its CPU.
      const bool accelerator = !label && piece.starts_with(':') && piece != ":cpu" && piece != ":xnnpack";
      if (accelerator || std::ranges::count(shared_.at(label), piece) == 0) text += piece;
    }
    return text;
  }

 private:
  bool brief_;
  std::map<std::optional<std::string>, std::vector<std::string>> shared_;
  std::map<std::optional<std::string>, std::set<std::string>> runtimes_;
};

// Returns each labelled target as "label=target".
std::vector<std::string> rename_targets(Document& document, bool brief) {
  if (asked_of(document).searches) return {};  // its answer is a target, to be copied
  if (!brief && std::ranges::none_of(document.results, [](const Result& any) { return any.label.has_value(); }))
    return {};
  const TargetNames names(document, brief);
  std::set<std::pair<std::string, std::string>> changes;
  for (const Result& result : document.results) {
    if (result.status != Status::skipped) changes.emplace(result.target, names.of(result.target, result.label));
  }
  if (!stay_apart(changes)) return {};
  std::vector<std::string> legend;
  for (Result& result : document.results) {
    const std::string shown = names.of(result.target, result.label);
    if (const std::string entry = shown + " is " + result.target;
        result.label && std::ranges::count(legend, entry) == 0)
      legend.push_back(entry);
    result.target = shown;
    if (result.point) result.point->target = names.of(result.point->target, result.label);
    if (result.test && result.label) result.test->target = shown;
    result.label.reset();
  }
  return legend;
}

}  // namespace

bool needs_names(const Document& document) {
  return std::ranges::any_of(document.results, [](const Result& any) { return any.label || export_of(any); });
}

std::optional<std::string> shared_owner(const Document& document) {
  std::set<std::string> owners;
  std::set<std::string> names;
  for (const Result& result : document.results) {
    const auto own = export_of(result);
    if (!own) return std::nullopt;
    owners.insert(own->owner);
    if (own->recipe.empty()) names.insert(result.model_name());
  }
  return owners.size() == 1 && names.size() > 1 ? std::optional(*owners.begin()) : std::nullopt;
}

Document with_model_names(Document document) {
  // A suite's tests and a repository's files are named by their users.
  if (asked_of(document).suite || asked_of(document).against || shared_owner(document)) return document;
  std::set<std::pair<std::string, std::string>> changes;
  for (const Result& result : document.results) {
    const auto own = export_of(result);
    changes.emplace(result.model_name(), !own                   ? result.model_name()
                                         : own->stem == "model" ? own->owner + own->recipe
                                                                : own->owner + "/" + own->stem + own->recipe);
  }
  const std::map<std::string, std::string> names(changes.begin(), changes.end());
  if (!stay_apart(changes) || names.size() < changes.size()) return document;
  for (Result& result : document.results) {
    const std::string& shown = names.at(result.model_name());
    result.name.replace(0, result.model_name().size(), shown);
    if (result.point) result.point->model = shown;
  }
  return document;
}

Page use_labels(Document& document) {
  const std::vector<std::string> legend = rename_targets(document, false);
  return legend.empty() ? Page() : Page{Line{"Targets: " + join(legend, "; ") + "."}};
}

void use_short_targets(Document& document) { rename_targets(document, true); }

std::vector<std::string> shared_settings(const Document& document) {
  std::vector<std::string> pieces = shared_pieces(document, std::nullopt);
  std::erase_if(pieces, [](const std::string& piece) { return piece.starts_with(",adapter="); });
  return pieces;
}

}  // namespace nndyno
