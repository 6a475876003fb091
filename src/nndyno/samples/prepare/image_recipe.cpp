#include "nndyno/samples/prepare/image_recipe.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "nndyno/core/text.h"
#include "nndyno/core/wording.h"
#include "nndyno/samples/prepare/config.h"

namespace nndyno {
namespace {

int length_in(const Config& config, const std::string& key) {
  const double length = config.get<double>(key).value_or(0);
  if (length < 1 || length > 16384) throw config.cannot_honour(key);
  return static_cast<int>(length);
}

// For each channel, and multiplied by `unit`.
std::vector<double> channel_values(const Config& config, const std::string& key, double unit) {
  if (!config.has(key)) throw config.cannot_honour(key);
  auto values =
      config.json[key].is_number() ? std::vector{*config.get<double>(key)} : *config.get<std::vector<double>>(key);
  if (values.size() == 1) values.resize(3, values.front());
  if (values.size() != 3 || (key.ends_with("std") && std::ranges::min(values) <= 0)) throw config.cannot_honour(key);
  for (double& value : values) value = std::round(value * unit * 1e9) / 1e9;  // so that it prints as it was meant
  return values;
}

// Scales to `scaled` and then cuts `kept` from the middle.
void crop_to(ImageRecipe& recipe, Framing framing, Size scaled, Size kept, const Error& otherwise) {
  if (kept.width > scaled.width || kept.width * scaled.height != kept.height * scaled.width) throw Error(otherwise);
  recipe.size = kept;
  recipe.steps.framing = framing;
  recipe.steps.crop = static_cast<double>(kept.width) / scaled.width;
}

int side_before_crop(int side, const Config& config) {
  const double share = config.get<double>("crop_pct").value_or(0.875);
  if (share < 0.01 || share > 1) throw config.cannot_honour("crop_pct");
  return static_cast<int>(side / share);
}

// One of transformers' image processors. Its class has defaults, and rules that the file does not show.
class Processor {
 public:
  explicit Processor(Config config)
      : config_(std::move(config)),
        family_(lowercase(config_.get<std::string>("image_processor_type")
                              .value_or(config_.get<std::string>("feature_extractor_type").value_or("")))) {
    for (const char* suffix : {"imageprocessor", "featureextractor"}) family_ = family_.substr(0, family_.find(suffix));
  }

  bool is_for_images() const {
    return !config_.has("sampling_rate") &&
           std::ranges::any_of(std::array{"image_processor_type", "image_mean", "size", "do_resize"},
                               [&](const char* key) { return config_.has(key); });
  }

  void read(ImageRecipe& recipe) const {
    recipe.rounds_down = true;
    recipe.steps = {.framing = Framing::stretch, .crop = 1};
    read_sizes(recipe);
    read_values(recipe.steps);
    refuse_the_rest();
  }

 private:
  bool is(const char* families) const { return std::ranges::count(split(families, ' '), family_) > 0; }
  bool is_detr() const { return is("detr conditionaldetr deformabledetr groundingdino yolos"); }
  bool on(const char* key, bool otherwise) const { return config_.get<bool>(key).value_or(otherwise); }

  Size size_in(const char* key) const {
    if (config_.has(key) && config_.json[key].is_number()) return {length_in(config_, key), length_in(config_, key)};
    const Config size = config_.part(key);
    if (!size.has("height")) throw config_.cannot_honour(key);
    return {length_in(size, "width"), length_in(size, "height")};
  }

  // Older files have one number, which is a square's side to some classes and the shorter side to others.
  std::optional<Edges> edges() const {
    const bool number = config_.has("size") && config_.json["size"].is_number();
    const Config size = config_.part("size");
    const bool shorter =
        is_detr() || is("clip chineseclip bit convnext poolformer levit mobilenetv1 mobilenetv2 mobilevit");
    if (number ? !shorter : !size.has("shortest_edge")) return std::nullopt;
    Edges edges{number ? length_in(config_, "size") : length_in(size, "shortest_edge"), {}, is("yolos") ? 16 : 1};
    if (config_.has("max_size")) edges.longest = length_in(config_, "max_size");
    if (size.has("longest_edge")) edges.longest = length_in(size, "longest_edge");
    return edges;
  }

  void read_sizes(ImageRecipe& recipe) const {
    const bool crops =
        on("do_center_crop", is("clip chineseclip bit deit beit poolformer levit mobilenetv1 mobilenetv2 mobilevit"));
    if (!on("do_resize", true)) {
      if (crops) throw config_.cannot_honour("do_center_crop");
      recipe.keeps_size = true;
      return;
    }
    const Error odd_crop = config_.cannot_honour("crop_size");
    const std::optional<Edges> by_edges = edges();
    if (!by_edges) {
      if (config_.has("crop_pct")) throw config_.cannot_honour("crop_pct");
      if (is("convnext")) throw config_.cannot_honour("size");
      return crop_to(recipe, Framing::stretch, size_in("size"), size_in(crops ? "crop_size" : "size"), odd_crop);
    }
    const int side = by_edges->shortest;
    if (is("convnext")) {
      constexpr int kStretchedFrom = 384;
      const int scaled = side < kStretchedFrom ? side_before_crop(side, config_) : side;
      return crop_to(recipe, side < kStretchedFrom ? Framing::cover : Framing::stretch, {scaled, scaled}, {side, side},
                     odd_crop);
    }
    if (config_.has("crop_pct") && !is("poolformer")) throw config_.cannot_honour("crop_pct");
    if (!crops) {
      recipe.edges = by_edges;
      return;
    }
    if (by_edges->longest) throw config_.cannot_honour("size");
    const int scaled = config_.has("crop_pct") ? side_before_crop(side, config_)
                       : is("levit")           ? side * 256 / 224
                                               : side;
    crop_to(recipe, Framing::cover, {scaled, scaled}, size_in("crop_size"), odd_crop);
  }

  void read_values(PreprocessOptions& steps) const {
    using enum ResizeFilter;
    static const std::map<std::int64_t, ResizeFilter> kPillows{
        {0, nearest}, {1, lanczos}, {2, bilinear}, {3, bicubic}, {4, area}};
    const bool cubic = is("clip chineseclip bit deit beit poolformer levit siglip dpt blip");
    const auto filter = kPillows.find(config_.get<std::int64_t>("resample").value_or(cubic ? 3 : 2));
    if (filter == kPillows.end()) throw config_.cannot_honour("resample");
    steps.filter = filter->second;
    steps.channels = on("do_flip_channel_order", is("mobilevit")) ? ChannelOrder::bgr : ChannelOrder::rgb;

    const double factor = on("do_rescale", true) ? config_.get<double>("rescale_factor").value_or(1.0 / 255) : 1;
    if (!(factor >= 1e-9)) throw config_.cannot_honour("rescale_factor");
    const bool normalizes = !is("mobilevit") && on("do_normalize", !is("rtdetr"));
    const Config plain("", {{"image_mean", 0}, {"image_std", 1}});
    steps.mean = channel_values(normalizes ? config_ : plain, "image_mean", 1 / factor);
    steps.deviation = channel_values(normalizes ? config_ : plain, "image_std", 1 / factor);
    if (on("include_top", is("efficientnet"))) {  // it divides twice
      const std::vector<double> again = channel_values(config_, "image_std", 1);
      std::ranges::transform(*steps.deviation, again, steps.deviation->begin(), std::multiplies());
    }
    if (steps.channels == ChannelOrder::bgr) {  // it flips last
      std::ranges::reverse(*steps.mean);
      std::ranges::reverse(*steps.deviation);
    }
  }

  // Any other key that is switched on may change the pixels.
  void refuse_the_rest() const {
    static const std::vector<std::string> kKnown = split(
        "crop_pct crop_size do_center_crop do_flip_channel_order do_normalize do_rescale do_resize image_mean "
        "image_std "
        "include_top max_size resample rescale_factor size feature_extractor_type image_processor_type processor_class "
        "data_format default_to_square device do_convert_annotations do_convert_rgb do_reduce_labels format "
        "ignore_index "
        "image_seq_length num_labels reduce_labels return_tensors transformers_version",
        ' ');
    for (const auto& [key, value] : config_.json.items()) {
      const bool off = value.is_null() || value == false || (key == "ensure_multiple_of" && value == 1);
      const bool pads_batches = key == "do_pad" && is_detr();
      if (!off && !pads_batches && !key.starts_with('_') && std::ranges::count(kKnown, key) == 0)
        throw config_.cannot_honour(key);
    }
  }

  Config config_;
  std::string family_;
};

void read_timm(const Config& config, ImageRecipe& recipe) {
  const auto shape = config.get<std::vector<std::int64_t>>("input_size").value_or(std::vector<std::int64_t>());
  if (shape.size() != 3 || (shape[0] != 1 && shape[0] != 3) || std::ranges::min(shape) < 1 ||
      std::ranges::max(shape) > 16384)
    throw config.cannot_honour("input_size");
  const Size size{static_cast<int>(shape[2]), static_cast<int>(shape[1])};
  std::tie(recipe.size, recipe.grey) = std::pair(size, shape[0] == 1);
  const std::string mode = config.get<std::string>("crop_mode").value_or("center");
  if (mode != "center" && mode != "squash") throw config.cannot_honour("crop_mode");
  crop_to(recipe, mode == "center" ? Framing::cover : Framing::stretch,
          {side_before_crop(size.width, config), side_before_crop(size.height, config)}, size,
          config.cannot_honour("input_size"));
  recipe.steps.filter = enum_named<ResizeFilter>(config.get<std::string>("interpolation").value_or("bicubic"));
  if (!recipe.steps.filter) throw config.cannot_honour("interpolation");
  recipe.steps.mean = channel_values(config, "mean", 255);
  recipe.steps.deviation = channel_values(config, "std", 255);
}

void read_ultralytics(const Config& config, ImageRecipe& recipe) {
  const Json sides = config.json["imgsz"].is_array() ? config.json["imgsz"] : Json::array({config.json["imgsz"]});
  if (sides.empty()) throw config.cannot_honour("imgsz");
  const Config size(config.name + ": imgsz", {{"height", sides.front()}, {"width", sides.back()}});
  recipe.size = {length_in(size, "width"), length_in(size, "height")};
  recipe.grey = config.get<std::int64_t>("channels") == 1;
  const bool detr = lowercase(config.get<std::string>("description").value_or("")).find("detr") != std::string::npos;
  const bool classifier = config.get<std::string>("task") == "classify";
  recipe.steps = {.framing = classifier ? Framing::cover : detr ? Framing::stretch : Framing::letterbox, .crop = 1};
  recipe.steps.mean = {0, 0, 0};
  recipe.steps.deviation = {255, 255, 255};
}

// The recipe's source stays empty if there is none.
void read_recipe(const ModelFacts& model, ImageRecipe& recipe) {
  if (const Config config = ultralytics_config(model); config.has("imgsz")) {
    recipe.source = "Ultralytics' metadata";
    return read_ultralytics(config, recipe);
  }
  if (const Metadata inside = model.metadata(); inside.contains(kInputMean)) {
    recipe.source = "the model's metadata";
    const Config config(recipe.source, {{"mean", Json::parse(inside.at(kInputMean), nullptr, false)},
                                        {"std", Json::parse(inside.at(kInputDeviation), nullptr, false)}});
    recipe.steps.mean = channel_values(config, "mean", 1);
    recipe.steps.deviation = channel_values(config, "std", 1);
    return;
  }
  const Config config(model.find("config.json"));
  recipe.grey = config.has("num_channels") && config.json["num_channels"] == 1;
  if (const Processor processor{Config(model.find("preprocessor_config.json"))}; processor.is_for_images()) {
    recipe.source = "preprocessor_config.json";
    return processor.read(recipe);
  }
  // Older files of timm's, and optimum's copies, have its keys at the top.
  if (config.has("pretrained_cfg") || (config.has("input_size") && config.has("crop_pct"))) {
    recipe.source = "config.json";
    read_timm(config.has("pretrained_cfg") ? config.part("pretrained_cfg") : config, recipe);
  }
}

}  // namespace

// As transformers' get_size_with_aspect_ratio().
std::optional<Size> ImageRecipe::size_for(Size image) const {
  if (!edges) return keeps_size ? image : size;
  const double shorter = std::min(image.width, image.height);
  const double longer = std::max(image.width, image.height);
  const bool capped = edges->longest && longer / shorter * edges->shortest > *edges->longest;
  const double exact = capped ? *edges->longest * shorter / longer : edges->shortest;
  const auto side = [&](double length) {
    return std::max(static_cast<int>(std::min(length, 1e6)) / edges->multiple, 1) * edges->multiple;
  };
  const int least = side(std::nearbyint(exact));
  const int most = side(std::nearbyint(exact) == shorter ? longer : exact * longer / shorter);
  return image.width < image.height ? Size{least, most} : Size{most, least};
}

Placement ImageRecipe::place(Size image, Size input, const Preprocess& preprocess) const {
  Placement placement = place_image(image, input, preprocess);
  if (!steps.framing || (preprocess.framing != Framing::cover && preprocess.framing != Framing::stretch))
    return placement;
  const auto centre = [&](AxisPlacement& axis, int whole, int kept) {
    if (preprocess.framing == Framing::stretch)
      axis = {0, whole, static_cast<int>(std::lround(kept / preprocess.crop))};
    const double margin = (axis.scaled - kept) / 2.0;
    axis.to = -static_cast<int>(rounds_down ? std::floor(margin) : std::nearbyint(margin));
  };
  centre(placement.x, image.width, input.width);
  centre(placement.y, image.height, input.height);
  return placement;
}

std::optional<ImageRecipe> image_recipe(const ModelFacts& model, const std::vector<TensorInfo>& inputs) {
  ImageRecipe recipe;
  try {
    read_recipe(model.alone(), recipe);
    if (recipe.source.empty() && model.has_twin(inputs)) read_recipe(model, recipe);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::bad_input) throw;
    recipe.problem = error.what();
  }
  return recipe.source.empty() && !recipe.problem ? std::nullopt : std::optional(recipe);
}

}  // namespace nndyno
