#pragma once

#include "nndyno/device/device.h"

namespace nndyno {

// The sources, with each hub repository replaced by the models in it. If the first is a repository or a folder, its
// original model is put in front, since that is the reference.
std::vector<std::string> variants_in(const std::vector<std::string>& sources, const Device& device);

}  // namespace nndyno
