#pragma once

#include <string>

namespace nndyno {

// "CONV_2D" for 3. The host finds these numbers in files, and an adapter in a running graph.
std::string tflite_operator_name(int builtin_code);

}  // namespace nndyno
