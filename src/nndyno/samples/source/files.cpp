// Samples that are a file each.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "nndyno/core/text.h"
#include "nndyno/formats/onnx/tensor.h"
#include "nndyno/samples/npy.h"
#include "nndyno/samples/source/column.h"
#include "nndyno/store/folder.h"

namespace nndyno {
namespace {

namespace fs = std::filesystem;

std::string extension_of(const Path& file) { return lowercase(file.extension().string()); }

std::optional<SampleKind> kind_of_file(const Path& file) {
  static const std::set<std::string> kArrays{".npy", ".npz", ".pb", ".bin", ".raw"};
  if (looks_like_image(file)) return SampleKind::images;
  if (looks_like_audio(file)) return SampleKind::audio;
  if (looks_like_text(file)) return SampleKind::text;
  return kArrays.contains(extension_of(file)) ? std::optional(SampleKind::arrays) : std::nullopt;
}

// In ONNX's layout, a folder with input_0.pb, input_1.pb and so on is one sample.
std::optional<std::int64_t> number_in_set(const Path& file, std::string_view prefix) {
  const std::string stem = file.stem();
  return extension_of(file) == ".pb" && stem.starts_with(prefix) ? parse_integer(stem.substr(prefix.size()))
                                                                 : std::nullopt;
}

std::map<std::int64_t, Path> inputs_of_set(const Path& folder) {
  std::map<std::int64_t, Path> files;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(folder, unreadable)) {
    if (const auto number = number_in_set(entry.path(), "input_")) files[*number] = entry.path();
  }
  return files;
}

RawSample read_sample_file(const InputFile& file) {
  const std::string& input = file.name;
  const std::string& path = file.path;
  RawSample sample;
  if (std::error_code absent; fs::is_directory(path, absent)) {
    for (const auto& [number, each] : inputs_of_set(path)) sample.push_back({"", each, read_onnx_tensor(each)});
  } else if (extension_of(path) == ".npz") {
    for (auto& [name, array] : named_arrays(file))
      sample.push_back({name, fmt::format("{}: {}", path, array.info.name), std::move(array)});
  } else if (extension_of(path) == ".npy" || is_npy(FileBytes(path).bytes())) {
    sample.push_back({input, path, read_npy(path)});
  } else if (extension_of(path) == ".pb") {
    sample.push_back({input, path, read_onnx_tensor(path)});
  } else {
    sample.push_back({input, path, RawFile()});
  }
  return sample;
}

class FileColumn final : public SampleColumn {
 public:
  FileColumn(const InputFile& file, SampleKind of_kind) : input_(file.name) {
    kind = of_kind;
    from_files = true;
    if (std::error_code absent; !fs::is_directory(file.path, absent)) {
      names_ = {file.path};
      return;
    }
    folder = file.path;
    passed_over = kind == SampleKind::images
                      ? list_images(folder)
                      : list_files(folder, [&](const Path& each) { return kind_of_file(each) == kind; });
    drop_aliases(passed_over, folder);
    names_ = std::exchange(passed_over.images, {});
    if (std::ranges::any_of(names_, [](const Path& name) { return number_in_set(name, "input_").has_value(); }))
      keep_sets();
    if (names_.empty()) {
      throw bad_input(file.path + " holds no samples: no .npy, .npz, .pb, .bin or .raw file, image, audio or text");
    }
  }

  FileColumn(const InputFile& file, const ListedImages& images) : input_(file.name), names_(images.names) {
    listed = true;
    kind = SampleKind::images;
    from_files = true;
    folder = images.folder;
  }

  std::size_t size() const override { return names_.size(); }
  std::string name(std::size_t index) const override { return names_[index]; }

  RawSample read(std::size_t index) const override { return read_part(index, {}); }

  RawSample read_part(std::size_t index, const WantedRegion& wanted) const override {
    const Path path = path_of(index);
    RawSample sample;
    if (kind == SampleKind::images) sample.push_back({input_, path, decode_image(path, FileBytes(path), wanted)});
    if (kind == SampleKind::audio) sample.push_back({input_, path, AudioFile()});
    return sample.empty() ? read_sample_file({input_, path}) : std::move(sample);
  }

  SampleKey checksum(std::size_t index) const override {
    return listed ? key_of_bytes(FileBytes(path_of(index)).bytes()) : key(index);
  }

  SampleKey key(std::size_t index) const override {
    return listed ? SampleKey{.hash = key_of_bytes(std::as_bytes(std::span(names_[index]))).hash} : identity(index);
  }

  SampleKey identity(std::size_t index) const override { return key_of_files(index, key_of_file); }

  SampleKey contents(std::size_t index) const override {
    return key_of_files(index, [](const Path& file) { return key_of_bytes(FileBytes(file).bytes()); });
  }

  SampleKey key_of_files(std::size_t index, SampleKey (*key_of)(const Path&)) const {
    if (!sets_) return key_of(path_of(index));
    SampleKey key;
    for (const auto& [number, file] : inputs_of_set(path_of(index))) key.add(key_of(file));
    return key;
  }

  bool has_labels() const override { return !folder.empty() && in_class_folders(names_); }
  std::optional<std::string> label(std::size_t index) const override { return class_folder(names_[index]); }

 private:
  Path path_of(std::size_t index) const { return folder / names_[index]; }

  void keep_sets() {
    sets_ = true;
    std::set<std::string> seen;
    for (const Path name : std::exchange(names_, {})) {
      const std::string set = name.has_parent_path() ? name.parent_path() : ".";
      if (number_in_set(name, "input_")) {
        if (seen.insert(set).second) names_.push_back(set);
      } else if (!number_in_set(name, "output_")) {
        passed_over.others.push_back(name);
      }
    }
    std::erase_if(passed_over.others, [](const std::string& name) { return name.ends_with(".onnx"); });
  }

  std::string input_;
  std::vector<std::string> names_;
  bool sets_ = false;
};

}  // namespace

SampleKind kind_of_samples(const InputFile& input) {
  if (input.only_images) return SampleKind::images;
  const Path path = input.path;
  if (std::error_code absent; !fs::is_directory(path, absent)) return kind_of_file(path).value_or(SampleKind::arrays);
  std::map<SampleKind, std::size_t> counts{{SampleKind::arrays, 0}};
  for_each_file(path, [&](const Path& file) {
    if (const auto kind = kind_of_file(file); kind && !file.filename().string().starts_with('.')) ++counts[*kind];
  });
  // Samples of another kind often have text beside each: a label or a transcript.
  const std::size_t texts = std::exchange(counts[SampleKind::text], 0);
  const auto [kind, count] = *std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  return texts > 2 * count + 4 || (count == 0 && texts > 0) ? SampleKind::text : kind;
}

ColumnPtr file_column(const InputFile& file, SampleKind kind) { return std::make_unique<FileColumn>(file, kind); }

ColumnPtr listed_column(const InputFile& file, const ListedImages& images) {
  return std::make_unique<FileColumn>(file, images);
}

std::optional<std::string> class_folder(const std::string& name) {
  const std::size_t slash = name.find('/');
  return slash == std::string::npos ? std::nullopt : std::optional(name.substr(0, slash));
}

bool in_class_folders(const std::vector<std::string>& names) {
  std::optional<std::string> first;
  return std::ranges::any_of(names, [&](const std::string& name) {
    const auto folder = class_folder(name);
    if (!first) first = folder;
    return folder && folder != first;
  });
}

std::vector<std::pair<std::string, Tensor>> named_arrays(const InputFile& file) {
  std::vector<Tensor> arrays = read_npz(file.path);
  std::vector<std::pair<std::string, Tensor>> named;
  for (Tensor& array : arrays) {
    const std::string key = array.info.name;
    if (!file.name.empty() && arrays.size() > 1 && key != file.name) continue;
    // numpy.savez calls the arrays that it is given without names arr_0, arr_1 and so on.
    named.emplace_back(!file.name.empty()        ? file.name
                       : key.starts_with("arr_") ? key.substr(4)
                                                 : key,
                       std::move(array));
  }
  if (named.empty()) throw bad_input(fmt::format("{} holds several arrays, and none named '{}'", file.path, file.name));
  return named;
}

}  // namespace nndyno
