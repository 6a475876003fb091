// The ways to quantise a model. Each is a script in python/nndyno/quantizers, which calls the maker's own tool.
#pragma once

#include "nndyno/engine/models.h"
#include "nndyno/result/document.h"

namespace nndyno {

struct Recipe {
  std::string name;
  std::string script;  // its text, with the settings filled in
  bool calibrated = false;
  std::vector<std::string> modules;  // that it imports
  bool excludes = false;             // its script can leave layers in float
  std::string title = name;          // of the copy that it makes
  std::optional<FloatLayers> float_layers;

  Recipe with(const FloatLayers& layers, std::string new_title) const;
};

struct RecipeNeeds {
  bool decoder = false;
  bool gpu = false;
  bool seven_bits = false;         // the CPU's products of bytes overflow
  std::vector<std::string> named;  // in place of those that suit
};

// Those that suit the model's operators. Throws for a format that has none, and for a name that it lacks.
std::vector<Recipe> recipes_for(const Model& model, const RecipeNeeds& needs);

// By its file's stem.
std::string_view quantizer_script(std::string_view name);

}  // namespace nndyno
