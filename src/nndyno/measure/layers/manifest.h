// A dump's manifest.json. docs/layers.md describes it.
#pragma once

#include "nndyno/measure/layers/layer.h"
#include "nndyno/result/document.h"

namespace nndyno::layers {

struct DumpedTensor {
  std::string file;  // relative to the manifest
  std::int64_t input = 0;
  std::int64_t step = 0;
  std::optional<std::int64_t> order;  // its place in `graph.layers`; absent for an input of the model
  std::optional<std::string> operator_;
  std::string name;
  DType dtype = DType::other;
  Shape shape;
  std::optional<Quantization> quantization;
  NNDYNO_FIELDS(file, input, step, order, operator_, name, dtype, shape, quantization)
};

struct Manifest {
  static constexpr std::int32_t kVersion = 1;

  std::int32_t version = 0;
  std::string name;
  std::string target;
  std::string device;
  ModelRecord model;
  std::vector<DumpedTensor> tensors;
  Side graph;
  std::optional<std::string> layers;  // the pattern that chose the tensors, or empty; absent in older dumps
  NNDYNO_FIELDS(version, name, target, device, model, tensors, graph, layers)
};

inline constexpr const char* kManifestName = "manifest.json";

// Lists a dump's files, one a line, for as long as the dump is not whole. There is no manifest meanwhile.
inline constexpr const char* kUnfinishedName = "unfinished.txt";

// What the manifest is renamed to when another dump sets out to replace it.
inline constexpr const char* kWithdrawnName = "withdrawn.json";

Manifest read_manifest(const Path& folder, const char* name = kManifestName);
void write_manifest(const Path& folder, const Manifest& manifest);

}  // namespace nndyno::layers
