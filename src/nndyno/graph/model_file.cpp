#include "nndyno/graph/model_file.h"

#include <fmt/format.h>

#include <array>

#include "nndyno/core/text.h"
#include "nndyno/graph/formats.h"

namespace nndyno {
namespace {

using namespace std::string_view_literals;

struct Impostor {
  std::size_t offset;
  std::string_view magic;
  std::string_view is;
};

constexpr std::array kImpostors{
    Impostor{0, "version https://git-lfs", "a Git LFS pointer, not the model itself; fetch it with `git lfs pull`"},
    Impostor{0, "\x89HDF", "a Keras or other HDF5 file; convert it to .tflite or .onnx"},
    Impostor{0, "\x1f\x8b", "a gzip archive; unpack it"},
    Impostor{257, "ustar", "a tar archive; unpack it"},
    Impostor{0, "\xFF\xFE", "text in UTF-16; if it is an OpenVINO model, save it as UTF-8"},
    Impostor{0, "\xFE\xFF", "text in UTF-16; if it is an OpenVINO model, save it as UTF-8"},
    Impostor{0, "GGUF", "a GGUF file, which none of the runtimes here loads"},
    Impostor{0, "\x80\x02\x8a", "a PyTorch checkpoint; export it to .pte or .onnx"},
    Impostor{0, "\x93NUMPY", "a NumPy array, not a model; give it with --input"},
    Impostor{4, "FT01", "an ExecuTorch weight file (.ptd); name the .pte that uses it"},
    Impostor{4, "BP0", "a bundled ExecuTorch program; name the .pte that it was made from"},
    Impostor{8, "{\"", "a safetensors file, which holds weights and no graph; export the model to .onnx or .pte"},
};

bool has_at(std::string_view text, std::size_t offset, std::string_view magic) {
  return offset <= text.size() && text.substr(offset).starts_with(magic);
}

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

std::string_view what_it_is(std::string_view head) {
  for (const Impostor& impostor : kImpostors) {
    if (has_at(head, impostor.offset, impostor.magic)) return impostor.is;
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
  return "not a TFLite, ONNX, ExecuTorch or OpenVINO model";
}

}  // namespace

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
  const std::string_view head = file.text().substr(0, 4096);
  if (has_at(head, 4, "TFL3")) return summarize_tflite(path);
  if (has_at(head, 4, "ET12")) return summarize_pte(path);
  if (has_at(head, 4, "ORTM")) return summarize_ort(path);
  if (looks_like_onnx(file.bytes())) return summarize_onnx(path);
  if (contains(head, "<net ") && !contains(head, "\0"sv)) return summarize_openvino(path);
  throw bad_input(fmt::format("{} is {}", path.string(), what_it_is(head)));
}

}  // namespace nndyno
