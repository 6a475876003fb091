#include "nndyno/measure/layers/manifest.h"

#include "nndyno/result/fields_json.h"
#include "nndyno/store/zip.h"

namespace nndyno::layers {

Manifest read_manifest(const Path& folder, const char* name) {
  const Path file = folder / name;
  Manifest manifest;
  from_json_at(file.string(), read_json(file), manifest);
  if (manifest.version != Manifest::kVersion) {
    throw bad_input(file.string() +
                    (manifest.version > Manifest::kVersion ? " needs a newer nndyno" : " is not a dump's manifest"));
  }
  const std::vector<Layer>& layers = manifest.graph.layers;
  bool sound = std::ranges::all_of(manifest.tensors, [&](const DumpedTensor& tensor) {
    return stays_inside(tensor.file) && (!tensor.order || (tensor.order >= 0 && tensor.order < std::ssize(layers)));
  });
  for (std::int64_t i = 0; i < std::ssize(layers); ++i) {
    sound = sound && std::ranges::all_of(layers[i].reads, [&](std::int64_t read) { return read >= 0 && read < i; });
  }
  if (!sound) throw bad_input(file.string() + " is damaged: it names a layer or a file that is not the dump's");
  return manifest;
}

void write_manifest(const Path& folder, const Manifest& manifest) {
  write_file(folder / kManifestName, json_text(to_json_value(manifest)));
}

}  // namespace nndyno::layers
