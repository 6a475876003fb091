#include "nndyno/engine/parts/find.h"

#include <array>

#include "nndyno/core/containers.h"
#include "nndyno/core/text.h"
#include "nndyno/engine/facts.h"
#include "nndyno/engine/signatures.h"
#include "nndyno/formats/format.h"
#include "nndyno/store/catalogue.h"
#include "nndyno/store/hub.h"

namespace nndyno {
namespace {

// In the order in which to try them, since one name begins with another.
enum PartKind { kEncoder, kMerged, kLater, kFirst };
constexpr std::array<std::string_view, 4> kPartNames{"encoder_model", "decoder_model_merged", "decoder_with_past_model",
                                                     "decoder_model"};

// The files of one export: those in one folder whose names differ only in the part, and in what follows that.
struct Export {
  std::string folder;
  std::string extension;
  std::map<std::string, std::array<std::string, 4>> variants;  // by what follows; the plain one comes first

  bool has_encoder(const std::string& variant) const { return !variants.at(variant)[kEncoder].empty(); }

  // Not every runtime takes the branches of a merged decoder.
  std::vector<std::string> decoders(const std::string& variant, bool merged) const {
    const auto& files = variants.at(variant);
    if (!files[kFirst].empty() && !files[kLater].empty() && (!merged || files[kMerged].empty()))
      return {files[kFirst], files[kLater]};
    if (!files[kMerged].empty()) return {files[kMerged]};
    return files[kFirst].empty() ? std::vector<std::string>() : std::vector{files[kFirst]};
  }

  std::optional<std::string> plainest(bool encoder) const {
    for (const auto& [variant, files] : variants) {
      if (encoder ? has_encoder(variant) : !decoders(variant, true).empty()) return variant;
    }
    return std::nullopt;
  }
};

// Takes their files out of `files`.
std::vector<Export> exports_among(std::vector<std::string>& files) {
  std::map<std::pair<std::string, std::string>, Export> all;
  for (const std::string& file : files) {
    const std::string stem = Path(file).stem();
    for (std::size_t kind = 0; kind < kPartNames.size(); ++kind) {
      const std::size_t at = stem.find(kPartNames[kind]);
      if (at == std::string::npos) continue;
      const Path folder = Path(file).parent_path();
      Export& one = all[{folder / stem.substr(0, at), Path(file).extension()}];
      std::tie(one.folder, one.extension) = std::pair(folder, Path(file).extension());
      one.variants[stem.substr(at + kPartNames[kind].size())][kind] = file;
      break;
    }
  }
  std::vector<Export> exports;
  for (auto& [key, one] : all) {
    if (!one.plainest(true) || !one.plainest(false)) continue;
    for (const auto& [variant, parts] : one.variants) {
      for (const std::string& part : parts) std::erase(files, part);
    }
    exports.push_back(std::move(one));
  }
  return exports;
}

// Those of a folder or a repository.
std::vector<std::string> model_files_in(const std::string& source, const Device& device, const AdapterFormats& formats,
                                        std::vector<Warning>& warnings) {
  std::vector<std::string> files;
  if (names_hub_repository(source)) {
    files = models_on_the_hub(source, device);
  } else if (std::error_code absent; std::filesystem::is_directory(source, absent) && !formats.cover(source)) {
    ModelFolder folder = read_model_folder(source, formats);
    files.assign(folder.models.begin(), folder.models.end());
    warnings = std::move(folder.warnings);
  }
  std::erase_if(files, [](const std::string& file) { return file.ends_with("tokenizer.xml"); });
  return files;
}

// ENCODER+DECODER, where a later name that has no folder lies beside the first.
std::vector<std::string> named_parts(const std::string& source) {
  std::vector<std::string> files = split(source, '+');
  std::error_code absent;
  if (files.size() < 2 || files.size() > 3 || std::filesystem::exists(source, absent) ||
      !std::ranges::all_of(files, [](const std::string& file) { return has_model_extension(file); }))
    return {};
  for (std::string& file : std::span(files).subspan(1)) {
    if (!Path(file).has_parent_path()) file = Path(files.front()).parent_path() / file;
  }
  return files;
}

bool may_hold_both_parts(const Path& file) try {
  const auto is_of = [&](ModelFormat format) {
    return lowercase(file.extension().string()) == format_of(format).extension;
  };
  if (!is_of(ModelFormat::tflite) && !is_of(ModelFormat::pte)) return false;
  if (file.string().starts_with(kHubPrefix)) return true;
  ModelSummary summary = summarize_model(file);  // GCC 12 botches the clean-up if this throws inside the braces
  return holds_both_parts({.summary = std::move(summary)});
} catch (const Error&) {
  return false;  // reading it as a model of another kind gives the cause
}

class WholeFinder {
 public:
  WholeFinder(const std::vector<Target>& targets, const PartOptions& options, Device& device, Variants variants)
      : targets_(targets), options_(options), device_(device), formats_(targets, device), variants_(variants) {}

  std::vector<ModelPtr> find(const std::vector<std::string>& sources) {
    if (!may_hold_whole_models(sources, device_)) return find_models(sources, device_, formats_);
    for (const std::string& source : sources) add(source);
    std::vector<ModelPtr> named;
    for (std::string& name : choose_names(choices_)) {
      models_[named.size()].name = std::move(name);
      named.push_back(std::make_shared<const Model>(std::move(models_[named.size()])));
    }
    return named;
  }

 private:
  void add(const std::string& source) {
    if (const std::vector<std::string> files = named_parts(source); !files.empty()) {
      models_.push_back(whole_of(files.front(), {files.begin() + 1, files.end()}));
      return choices_.push_back({name_by_parts(models_.back()), source});
    }
    std::vector<Warning> warnings;
    std::vector<std::string> files = model_files_in(source, device_, formats_, warnings);
    const std::size_t before = models_.size();
    for (const Export& one : exports_among(files)) add_export(one, source);
    // With no samples, parts that cannot be joined can still be timed one by one.
    if (std::all_of(models_.begin() + before, models_.end(), std::bind_front(&WholeFinder::stays_apart, this))) {
      models_.resize(before);
      choices_.resize(before);
      for (const ModelPtr& model : find_models({source}, device_, formats_)) add_file(model, source);
      return;
    }
    for (const std::string& file : names_hub_repository(source) ? std::vector<std::string>() : files)
      add_file(part(file), source);
    for (Model& model : std::span(models_).subspan(before))
      std::tie(model.from_folder, model.folder_warnings) = std::pair(true, warnings);
  }

  bool stays_apart(const Model& whole) const {
    return whole.error && options_.inputs.files.empty() && !options_.new_tokens;
  }

  void add_file(const ModelPtr& model, const std::string& source) {
    const bool one_method =
        std::ranges::any_of(targets_, [](const Target& target) { return !signature_named_by(target).empty(); });
    const Model whole = holds_both_parts(*model) && !one_method ? joined(model, {model}, options_) : *model;
    models_.push_back(stays_apart(whole) ? *model : whole);
    choices_.push_back(model->path.empty()              ? NameChoices{source}
                       : model->record.source == source ? name_choices(source)
                                                        : name_choices(model->path, source));
  }

  // The format's own runtime takes a merged decoder, as the exporter's library has it do.
  bool runs_merged(const Export& one) const {
    const auto reads = [&](const KnownRuntime& runtime) {
      return std::ranges::count(runtime.formats, one.extension.substr(1)) > 0;
    };
    const auto own = std::ranges::find_if(known_runtimes(), reads);
    if (own == known_runtimes().end() || (targets_.empty() && variants_ == Variants::one_part)) return false;
    return std::ranges::all_of(
        targets_, [&](const Target& target) { return decoder_target(target).value_or(target).runtime == own->name; });
  }

  void add_export(const Export& one, const std::string& source) {
    const std::string encoder = *one.plainest(true);
    const std::string decoder = *one.plainest(false);
    const bool merged = runs_merged(one);
    std::vector<std::pair<std::string, std::string>> pairs{{encoder, decoder}};
    const auto add_pair = [&](const std::pair<std::string, std::string>& pair) {
      if (std::ranges::count(pairs, pair) == 0) pairs.push_back(pair);
    };
    for (const auto& [variant, files] : one.variants) {
      const std::string own_encoder = one.has_encoder(variant) ? variant : encoder;
      const std::string own_decoder = one.decoders(variant, merged).empty() ? decoder : variant;
      if (variants_ == Variants::one_part) {
        add_pair({own_encoder, decoder});
        add_pair({encoder, own_decoder});
      } else if (!names_hub_repository(source)) {
        add_pair({own_encoder, own_decoder});
      }
    }
    const Path home = names_hub_repository(source) ? Path(source) / "" : std::filesystem::absolute(Path(source) / "");
    const Path below = Path(one.folder).lexically_relative(source);
    const std::string inside =
        (home.lexically_normal().parent_path().filename() / below / "").lexically_normal().parent_path();
    const bool by_format = Path(inside).has_parent_path() && (below == "onnx" || below == "openvino");
    for (const auto& [ours, theirs] : pairs) {
      const Model& whole =
          models_.emplace_back(whole_of(one.variants.at(ours)[kEncoder], one.decoders(theirs, merged)));
      const std::string suffix = ours != encoder ? ours : theirs != decoder ? theirs : "";
      const std::string name = (by_format ? Path(inside).parent_path().string() : inside) + suffix;
      choices_.push_back(
          {variants_ == Variants::one_part ? name_by_parts(whole) : name, inside + suffix, whole.record.source});
    }
  }

  const ModelPtr& part(const std::string& file) {
    ModelPtr& model = read_[file];
    if (!model) model = std::make_shared<const Model>(read_model(file, device_, formats_));
    return model;
  }

  Model whole_of(const std::string& encoder, const std::vector<std::string>& files) {
    const auto decoders = mapped(files, [&](const std::string& file) { return part(file); });
    return joined(part(encoder), decoders, options_);
  }

  const std::vector<Target>& targets_;
  const PartOptions& options_;
  Device& device_;
  AdapterFormats formats_;
  Variants variants_;
  std::map<std::string, ModelPtr> read_;
  std::vector<Model> models_;
  std::vector<NameChoices> choices_;
};

}  // namespace

std::vector<ModelPtr> find_whole_models(const std::vector<std::string>& sources, const std::vector<Target>& targets,
                                        const PartOptions& options, Device& device, Variants variants) {
  return WholeFinder(targets, options, device, variants).find(sources);
}

bool may_hold_whole_models(const std::vector<std::string>& sources, const Device& device) {
  return std::ranges::any_of(sources, [&](const std::string& source) {
    std::vector<Warning> passed_over;
    std::vector<std::string> files = model_files_in(source, device, {}, passed_over);
    return !named_parts(source).empty() || !exports_among(files).empty() || may_hold_both_parts(source) ||
           (!names_hub_repository(source) && std::ranges::any_of(files, may_hold_both_parts));
  });
}

std::optional<Model> whole_around(const ModelPtr& decoder, const std::string& method, const PartOptions& options,
                                  const Device& device) {
  if (holds_both_parts(*decoder)) {
    Model whole = joined(decoder, {decoder}, options);
    return method == whole.parts->calls.decoder_method ? std::optional(std::move(whole)) : std::nullopt;
  }
  const std::string& source = decoder->record.source;
  if (Path(source).stem().string().find("decoder_") == std::string::npos) return std::nullopt;
  const std::string folder = Path(source).parent_path();
  std::vector<Warning> passed_over;
  std::vector<std::string> files = model_files_in(source.starts_with(kHubPrefix) ? facts_of(*decoder).places.back()
                                                  : folder.empty()               ? "."
                                                                                 : folder,
                                                  device, {}, passed_over);
  const auto read = [&](const std::string& file) { return std::make_shared<const Model>(read_model(file, device)); };
  for (const Export& one : exports_among(files)) {
    for (const auto& [variant, parts] : one.variants) {
      const auto is_it = [&](const std::string& file) {
        return !file.empty() && Path(file).lexically_normal() == Path(source).lexically_normal();
      };
      const auto kind = std::ranges::find_if(parts, is_it) - parts.begin();
      if (kind == std::ssize(parts) || (kind == kLater && parts[kFirst].empty())) continue;
      std::vector decoders{decoder};
      if (kind == kLater) decoders.insert(decoders.begin(), read(parts[kFirst]));
      return joined(read(one.variants.at(*one.plainest(true))[kEncoder]), decoders, options);
    }
  }
  return std::nullopt;
}

}  // namespace nndyno
