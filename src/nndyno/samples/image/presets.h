#pragma once

#include <string>
#include <vector>

namespace nndyno {

// The names that preprocess_preset() takes.
inline std::vector<std::string> preprocess_presets() {
  return {"inception", "ovic", "torchvision", "stretch", "letterbox"};
}

}  // namespace nndyno
