// The .css and .js files of this folder, which the build puts into the program.
#pragma once

#include <string_view>

namespace nndyno {

std::string_view html_style();
std::string_view html_script();

}  // namespace nndyno
