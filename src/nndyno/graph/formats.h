// What each format's reader gives to the rest of this folder.
#pragma once

#include <string_view>

#include "nndyno/graph/graph.h"
#include "nndyno/graph/summary.h"

namespace nndyno {

// ONNX has no magic number. This is true of a model, and of one that is cut short.
bool looks_like_onnx(ByteView bytes);

ModelSummary summarize_onnx(const Path& path);
ModelSummary summarize_ort(const Path& path);
ModelSummary summarize_tflite(const Path& path);
ModelSummary summarize_pte(const Path& path);
ModelSummary summarize_openvino(const Path& path);

std::unique_ptr<GraphFile> open_onnx_graph(const Path& path);
std::unique_ptr<GraphFile> open_openvino_graph(const Path& path);
std::unique_ptr<GraphFile> open_tflite_graph(const Path& path, const std::string& signature);

// Added to the name of what a node computes, where the plain name went to a new input.
inline constexpr const char* kComputedSuffix = "__computed";

Error damaged_model(const Path& path, std::string_view kind);

// Throws unless the file `name` lies beside the model and has at least `size` bytes.
void check_weight_file(const Path& model, const Path& name, std::uint64_t size);

// Adds a constant's elements to the summary, whatever its shape claims.
void count_weights(ModelSummary& summary, const std::string& type, const Shape& shape);

}  // namespace nndyno
