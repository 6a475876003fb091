#pragma once

#include "nndyno/samples/image/image.h"

namespace nndyno {

// A JPEG file of a few kilobytes, in Base64.
std::string thumbnail_of(const Image& image);

}  // namespace nndyno
