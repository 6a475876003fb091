#include <fmt/format.h>
#include <fmt/ranges.h>

#include "nndyno/formats/tflite/file.h"
#include "nndyno/store/zip.h"

namespace nndyno {
namespace {

const tflite::GraphNotes* notes_of(const tflite::File& file, Bytes& aligned) {
  for (const tflite::NamedBuffer* entry : items(file.model().metadata())) {
    const tflite::Buffer* buffer = item_at(file.model().buffers(), entry->buffer());
    if (text_of(entry->name()) != "TFLITE_METADATA" || buffer == nullptr) continue;
    aligned.assign(file.data_of(*buffer).begin(), file.data_of(*buffer).end());
    const auto* notes = verified_root<tflite::ModelNotes>(aligned);
    if (notes == nullptr) throw bad_input("the model's TFLITE_METADATA is damaged");
    return item_at(notes->subgraphs(), 0);
  }
  return nullptr;
}

// Files are packed as a zip archive after the model.
std::optional<std::string> packed_file(const Path& path, const std::string& name) try {
  const ZipFile zip(path);
  if (zip.stated_size(name) > 16 << 20) return std::nullopt;
  const Bytes bytes = zip.read(name);
  return std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size());
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

Metadata tflite_metadata(const Path& path) {
  constexpr int kAxisLabels = 2;
  constexpr int kValueLabels = 3;
  Metadata found;
  for (const char* name : {"temp_meta.txt", "metadata.json"}) {
    if (const auto text = packed_file(path, name)) found[kPackedJson] = *text;
  }
  const tflite::File file(path);
  Bytes aligned;
  const tflite::GraphNotes* notes = notes_of(file, aligned);
  if (notes == nullptr) return found;
  const tflite::TensorNotes* input = item_at(notes->inputs(), 0);
  for (const tflite::ProcessUnit* unit : items(input != nullptr ? input->units() : nullptr)) {
    const tflite::Normalization* values = unit->options_as_Normalization();
    if (values == nullptr) continue;
    found[kInputMean] = fmt::format("[{}]", fmt::join(copy_of<float>(values->mean()), ","));
    found[kInputDeviation] = fmt::format("[{}]", fmt::join(copy_of<float>(values->deviation()), ","));
  }
  for (const tflite::TensorNotes* output : items(notes->outputs())) {
    for (const tflite::PackedFile* packed : items(output->files())) {
      if (packed->type() != kAxisLabels && packed->type() != kValueLabels) continue;
      if (const auto text = packed_file(path, text_of(packed->name()))) found.emplace(kLabelLines, *text);
    }
  }
  return found;
}

}  // namespace nndyno
