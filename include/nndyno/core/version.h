#pragma once

#include <string_view>

namespace nndyno {

std::string_view version();

}  // namespace nndyno
