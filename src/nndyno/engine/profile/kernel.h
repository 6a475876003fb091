// What a profiler's name for a type of operator says of it. The runtimes differ in spelling, but use the same words.
#pragma once

#include "nndyno/formats/work.h"

namespace nndyno::profiling {

enum class Role { other, product, type_conversion, layout_conversion };
enum class Arithmetic { unknown, floats, integers };

struct Kernel {
  Role role = Role::other;
  std::optional<Product> product;
  Arithmetic arithmetic = Arithmetic::unknown;
  bool fuses = false;  // it does what exporters spell out in several nodes
  std::string stem;    // "add" for Add, QLinearAdd, ADD, "Add (ND)" and aten::add.out
};

Kernel kernel_of(const std::string& type);

// Of a product, with what the file says where the type says nothing. `layer` may be null.
Arithmetic arithmetic_of(const std::string& type, const CountedLayer* layer);

}  // namespace nndyno::profiling
