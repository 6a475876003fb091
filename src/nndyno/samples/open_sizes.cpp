#include "nndyno/samples/open_sizes.h"

#include <algorithm>

#include "nndyno/core/text.h"
#include "nndyno/samples/image/preprocess.h"
#include "nndyno/samples/prepare/roles.h"

namespace nndyno {
namespace {

bool names_channels(const std::string& dim) { return lowercase(dim).find("channel") != std::string::npos; }

OpenSizes of_image(TensorInfo input, const ModelFacts& model, const std::optional<ImageRecipe>& recipe) {
  constexpr Size kPhotograph{640, 480};
  const std::int64_t batch = std::exchange(input.shape[0], 1);
  const std::optional<Size> own = recipe ? recipe->size_for(kPhotograph) : std::nullopt;
  const bool only_channels = image_layout(input).size.width > 0 && image_layout(input).size.height > 0;
  if (recipe && recipe->grey) input = with_channels(input, 1);
  Shape shape = sized_input(input, own.value_or(Size{model.usual_side, model.usual_side})).shape;
  shape[0] = batch;
  return {shape, recipe && (recipe->size || only_channels) ? recipe->source : ""};
}

std::optional<OpenSizes> sizes_of(const TensorInfo& input, bool decoder, const ModelFacts& model,
                                  const std::optional<ImageRecipe>& recipe) {
  constexpr std::int64_t kUsualTokens = 128;
  constexpr std::int64_t kSafeTokens = 32;  // where nothing tells how many the model can take
  constexpr double kUsualSeconds = 5;
  Shape shape = input.shape;
  if (is_image_input(input)) return of_image(input, model, recipe);
  if (shape.size() == 3 && input.name == "input_features") {
    const auto bands = model.count("preprocessor_config.json", "feature_size");
    const auto frames = model.count("preprocessor_config.json", "nb_max_frames");
    if (bands && frames) return OpenSizes{{kDynamic, *bands, *frames}, "preprocessor_config.json"};
  }
  if (shape.size() == 3 && input.name == "encoder_hidden_states") {
    if (const auto length = model.count("config.json", "max_source_positions"))
      return OpenSizes{{kDynamic, *length, model.count("config.json", "d_model").value_or(kDynamic)}, "config.json"};
  }
  if (shape.size() != 2 || shape[1] >= 0) return std::nullopt;
  if (takes_text(input) && is_named(input, {"ids", "token"}) && !decoder)
    return OpenSizes{{kDynamic, std::min(kUsualTokens, model.most_positions().value_or(kSafeTokens))}};
  if (is_float(input.dtype) && is_named(input, {"input_values", "audio", "wav"})) {
    const auto rate = static_cast<double>(model.count("preprocessor_config.json", "sampling_rate").value_or(16000));
    const double seconds = std::min(kUsualSeconds, model.window_seconds.value_or(kUsualSeconds));
    return OpenSizes{{kDynamic, static_cast<std::int64_t>(seconds * rate)}};
  }
  return std::nullopt;
}

}  // namespace

bool is_image_input(const TensorInfo& input) {
  const Shape& shape = input.shape;
  if (shape.size() != 4 || role_of(input) != Role::data || is_named(input, {"past", "cache"})) return false;
  if (!is_float(input.dtype) && !is_integer(input.dtype)) return false;
  const bool named = std::ranges::any_of(input.dim_names, names_channels) || is_named(input, {"pixel", "image"});
  return shape[1] == 3 || shape[3] == 3 || (shape[1] == 1 && shape[2] < 0 && shape[3] < 0) ||
         (shape[3] == 1 && shape[1] < 0 && shape[2] < 0) || (named && shape[1] < 0 && shape[2] * shape[3] > 0);
}

std::map<std::string, OpenSizes> open_sizes(const std::vector<TensorInfo>& inputs, const ModelFacts& model,
                                            const std::optional<ImageRecipe>& recipe) {
  const bool decoder =
      std::ranges::any_of(inputs, [](const TensorInfo& input) { return is_named(input, {"past", "cache"}); });
  std::map<std::string, OpenSizes> all;
  for (const TensorInfo& input : inputs) {
    if (input.shape.size() < 2 || is_static({input.shape.begin() + 1, input.shape.end()})) continue;
    if (auto sizes = sizes_of(input, decoder, model, recipe)) all[input.name] = std::move(*sizes);
  }
  return all;
}

}  // namespace nndyno
