#include "nndyno/measure/tune/quantize/recipes.h"

#include <fmt/format.h>

#include "nndyno/core/containers.h"
#include "nndyno/core/wording.h"
#include "nndyno/result/json.h"

namespace nndyno {
namespace {

constexpr const char* kExclude = "EXCLUDE";

struct OfferedRecipe {
  Recipe recipe;
  bool suits = false;
};

// A script's settings are its constants, so that what is saved is what ran.
void set_constant(std::string& script, const std::string& key, const std::string& value) {
  const std::size_t at = script.find("\n" + key + " = ") + key.size() + 4;
  const std::size_t end = script.find('\n', at);
  const std::size_t comment = key == kExclude ? end : script.find("  #", at);  // a layer's name may hold anything
  script.replace(at, std::min(end, comment) - at, value);
}

std::string script_with(std::string_view name, const Settings& constants) {
  std::string text(quantizer_script(name));
  for (const auto& [key, value] : constants) set_constant(text, key, value);
  return text;
}

std::int64_t count_operators(const Model& model, std::initializer_list<const char*> types) {
  std::int64_t count = 0;
  for (const char* type : types) count += model.summary.operators.contains(type) ? model.summary.operators.at(type) : 0;
  return count;
}

std::vector<OfferedRecipe> onnx_recipes(const Model& model, const RecipeNeeds& needs) {
  const std::int64_t products = count_operators(model, {"MatMul", "Gemm", "Attention", "LSTM"});
  const bool convolves = 2 * count_operators(model, {"Conv", "ConvTranspose"}) >= std::max<std::int64_t>(products, 1);
  const auto truth = [](bool value) { return value ? "True" : "False"; };
  const Settings::value_type bits{"SEVEN_BITS", truth(needs.seven_bits)};
  const std::vector<std::string> modules{"onnxruntime", "onnx", "onnx_ir", "sympy"};
  return {
      {{"int8_static", script_with("onnx_static", {bits, {"ONLY_PRODUCTS", truth(!convolves)}}), true, modules, true},
       !needs.decoder && (convolves || products > 0)},
      {{"int8_dynamic", script_with("onnx_dynamic", {bits}), false, modules, true}, products > (convolves ? 3 : 0)},
      {{"int8_weights", script_with("onnx_weights", {{"BITS", "8"}}), false, modules, true},
       needs.decoder || (!convolves && count_operators(model, {"MatMul", "Gemm"}) > 0)},
      {{"int4_weights", script_with("onnx_weights", {{"BITS", "4"}}), false, modules, true}, needs.decoder},
      {{"float16", script_with("onnx_float16", {}), false, modules}, needs.gpu}};
}

std::vector<OfferedRecipe> tflite_recipes(const Model& model, const RecipeNeeds& needs) {
  const auto recipe = [](const char* name, std::string_view theirs) {
    return Recipe{name,
                  script_with("tflite_recipe", {{"RECIPE", fmt::format("\"{}\"", theirs)}}),
                  theirs.starts_with("static"),
                  {"ai_edge_quantizer"}};
  };
  return {{recipe("int8_static", "static_wi8_ai8"), !needs.decoder && model.summary.signatures.size() == 1},
          {recipe("int8_dynamic", "dynamic_wi8_afp32"), true},
          {recipe("int4_weights", "dynamic_wi4_afp32"), needs.decoder}};
}

}  // namespace

Recipe Recipe::with(const FloatLayers& layers, std::string new_title) const {
  Recipe mixed = *this;
  set_constant(mixed.script, kExclude, "[" + join(mapped(layers.exclude, json_string)) + "]");
  mixed.title = std::move(new_title);
  mixed.float_layers = layers;
  return mixed;
}

std::vector<Recipe> recipes_for(const Model& model, const RecipeNeeds& needs) {
  const ModelFormat format = model.summary.format;
  require(format == ModelFormat::onnx || format == ModelFormat::tflite,
          model.record.source + ": --quantize takes an ONNX or a TFLite model; name the quantised variants yourself");
  require(!model.summary.quantized, model.record.source + " is quantised already; name the float model first");
  const auto offered = format == ModelFormat::onnx ? onnx_recipes(model, needs) : tflite_recipes(model, needs);
  const auto names = mapped(offered, [](const OfferedRecipe& one) { return one.recipe.name; });
  for (const std::string& name : needs.named)
    require(std::ranges::count(names, name) > 0, "--recipe: " + unknown_name("recipe", name, names));
  std::vector<Recipe> recipes;
  for (const auto& [recipe, suits] : offered) {
    if (needs.named.empty() ? suits : std::ranges::count(needs.named, recipe.name) > 0) recipes.push_back(recipe);
  }
  return recipes;
}

}  // namespace nndyno
