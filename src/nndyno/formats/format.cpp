#include "nndyno/formats/format.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "nndyno/core/text.h"
#include "nndyno/store/text_file.h"

namespace nndyno {
namespace {

struct OtherFile {
  std::size_t offset;
  std::string_view magic;
  std::string_view is;
};

constexpr std::array kOtherFiles{
    OtherFile{0, "version https://git-lfs", "a Git LFS pointer, not the model itself; fetch it with `git lfs pull`"},
    OtherFile{0, "\x89HDF", "a Keras or other HDF5 file; convert it to .tflite or .onnx"},
    OtherFile{0, "\x1f\x8b", "a gzip archive; unpack it"},
    OtherFile{257, "ustar", "a tar archive; unpack it"},
    OtherFile{0, "\x80\x02\x8a", "a PyTorch checkpoint; export it to .pte or .onnx"},
    OtherFile{0, "\x93NUMPY", "a NumPy array, not a model; give it with --input"},
    OtherFile{4, "FT01", "an ExecuTorch weight file (.ptd); name the .pte that uses it"},
    OtherFile{4, "BP0", "a bundled ExecuTorch program; name the .pte that it was made from"},
    OtherFile{8, "{\"", "a safetensors file, which holds weights and no graph; export the model to .onnx or .pte"},
};

bool has_at(std::string_view text, std::size_t offset, std::string_view magic) {
  return offset <= text.size() && text.substr(offset).starts_with(magic);
}

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

bool is_in(const Format& format, const FileBytes& file) {
  return format.recognises != nullptr ? format.recognises(file.bytes())
                                      : !format.magic.empty() && has_at(file.text(), 4, format.magic);
}

const Format* format_by_extension(const Path& file) {
  const auto found = std::ranges::find(all_formats(), lowercase(file.extension().string()), &Format::extension);
  return found == all_formats().end() || !file.has_extension() ? nullptr : &*found;
}

std::string what_it_is(std::string_view head) {
  if (is_utf16(head)) return "text in UTF-16; if it is an OpenVINO model, save it as UTF-8";
  for (const OtherFile& other : kOtherFiles) {
    if (has_at(head, other.offset, other.magic)) return std::string(other.is);
  }
  if (head.starts_with("PK\x03\x04")) {
    if (contains(head, ".pkl")) return "a PyTorch checkpoint; export it to .pte or .onnx";
    if (contains(head, "keras_version")) return "a Keras model; convert it to .tflite or .onnx";
    return "a zip archive; unpack it and name the model inside";
  }
  const std::string lower = lowercase(head);
  if (contains(lower, "<!doctype html") || contains(lower, "<html")) {
    return "a saved web page, not a model; download the raw file";
  }
  std::vector<std::string> titles;
  for (const Format& format : all_formats()) {
    if (!format.extension.empty() && std::ranges::count(titles, format.title) == 0) titles.push_back(format.title);
  }
  return fmt::format("not a {} or {} model", join({titles.begin(), titles.end() - 1}), titles.back());
}

}  // namespace

const std::vector<Format>& all_formats() {
  static const std::vector<Format> formats = [] {
    std::vector<Format> all = registered<Format>();
    std::ranges::sort(all, {}, &Format::id);
    return all;
  }();
  return formats;
}

const Format& format_of(ModelFormat id) { return all_formats().at(static_cast<std::size_t>(id)); }

bool has_model_extension(const Path& file) { return format_by_extension(file) != nullptr; }

bool looks_like_model(const Path& file) try {
  const Format* format = format_by_extension(file);
  return format != nullptr && (!format->shares_extension || is_in(*format, FileBytes(file)));
} catch (const Error&) {
  return true;  // and fails by name
}

Error damaged_model(const Path& path, std::string_view kind) {
  return bad_input(
      fmt::format("{} is a truncated or damaged {} model; copy or download it again", path.string(), kind));
}

void check_weight_file(const Path& model, const Path& name, std::uint64_t size) {
  const Path path = model.parent_path() / name;
  std::error_code error;
  const std::uintmax_t has = std::filesystem::file_size(path, error);
  if (error) {
    throw MissingWeights(fmt::format("{} keeps its weights in {}, which is missing; put the two side by side",
                                     model.string(), path.string()),
                         name);
  }
  if (has < size) {
    throw MissingWeights(
        fmt::format("{} needs {} bytes of weights from {}, which has {}: it is truncated or a Git LFS pointer",
                    model.string(), size, path.string(), has),
        name);
  }
}

void count_weights(ModelSummary& summary, const std::string& type, const Shape& shape) {
  std::int64_t count = 1;
  for (const std::int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(count, size, &count) || count > (1LL << 40)) return;
  }
  summary.weights[type] += count;
}

ModelSummary summarize_model(const Path& path) {
  const FileBytes file(path);
  if (file.bytes().empty()) throw bad_input(path.string() + " is empty");
  // A magic number is surer than a test of the content.
  for (const bool by_magic : {true, false}) {
    for (const Format& format : all_formats()) {
      if (format.magic.empty() != by_magic && is_in(format, file)) return format.summarize(path);
    }
  }
  throw bad_input(fmt::format("{} is {}", path.string(), what_it_is(file.text().substr(0, 4096))));
}

}  // namespace nndyno
