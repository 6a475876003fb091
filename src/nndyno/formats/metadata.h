// What a model's file says of its own use, by key. ONNX's keys are its exporter's, and TFLite's are these.
#pragma once

#include <map>
#include <string>

namespace nndyno {

using Metadata = std::map<std::string, std::string>;

inline constexpr const char* kInputMean = "tflite.mean";  // a list in JSON, as is the next
inline constexpr const char* kInputDeviation = "tflite.std";
inline constexpr const char* kLabelLines = "tflite.labels";
inline constexpr const char* kPackedJson = "tflite.metadata.json";  // Ultralytics'

}  // namespace nndyno
