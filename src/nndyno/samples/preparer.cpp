#include "nndyno/samples/preparer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "nndyno/core/wording.h"
#include "nndyno/result/doubts.h"
#include "nndyno/samples/complete.h"
#include "nndyno/samples/fit.h"
#include "nndyno/samples/generate.h"
#include "nndyno/samples/image/preprocess.h"
#include "nndyno/samples/prepare/roles.h"

namespace nndyno {
namespace {

bool takes_data(const TensorInfo& input) { return role_of(input) == Role::data && !is_setting(input); }

bool same_form(const TensorInfo& a, const TensorInfo& b) {
  const Quantization ours = a.quantization.value_or(Quantization());
  const Quantization theirs = b.quantization.value_or(Quantization());
  return a.dtype == b.dtype && a.shape == b.shape && a.bounded == b.bounded && ours.scales == theirs.scales &&
         ours.zero_points == theirs.zero_points;
}

// Copies a sample into its place in a batch, which may be longer along any axis.
void copy_into(std::byte* to, std::span<const std::int64_t> outer, const std::byte* from,
               std::span<const std::int64_t> inner, std::size_t element) {
  const auto bytes_of = [&](std::span<const std::int64_t> shape) {
    return element_count({shape.begin(), shape.end()}) * element;
  };
  if (bytes_of(inner) == 0) return;
  if (inner.size() <= 1 || std::ranges::equal(outer, inner)) {
    std::memcpy(to, from, bytes_of(inner));
    return;
  }
  for (std::int64_t i = 0; i < inner[0]; ++i)
    copy_into(to + i * bytes_of(outer.subspan(1)), outer.subspan(1), from + i * bytes_of(inner.subspan(1)),
              inner.subspan(1), element);
}

Tensor stacked_input(const std::vector<Inputs>& samples, std::size_t input, double padding) {
  TensorInfo each = samples.front().tensors[input].info;
  for (const Inputs& sample : samples) {
    const Shape& shape = sample.tensors[input].info.shape;
    require(shape.size() == each.shape.size(), "the samples of a batch must have the same number of dimensions");
    std::ranges::transform(each.shape, shape, each.shape.begin(), [](auto a, auto b) { return std::max(a, b); });
  }
  TensorInfo whole = each;
  whole.shape[0] *= std::ssize(samples);
  Tensor batch = each.dtype == DType::string ? Tensor{whole} : repeated_row(whole, std::array{padding});
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const Tensor& tensor = samples[i].tensors[input];
    if (each.dtype == DType::string) {
      batch.data.insert(batch.data.end(), tensor.data.begin(), tensor.data.end());
    } else {
      copy_into(batch.data.data() + i * byte_size(each), each.shape, tensor.data.data(), tensor.info.shape,
                element_size(each.dtype));
    }
  }
  return batch;
}

}  // namespace

// Gives each part of a sample to its input.
class Preparer::Builder {
 public:
  explicit Builder(const Preparer& preparer)
      : preparer_(preparer), slots_(preparer.declared_, preparer.options_, preparer.other_models_) {
    if (preparer.batch_ == 1) return;
    slots_.share_dimensions();
    for (Slot& slot : slots_.all) {
      if (!slot.info.shape.empty() && slot.info.shape[0] == preparer.batch_) slot.info.shape[0] = 1;
    }
  }

  void add(const SamplePart& part) {
    std::visit([&](const auto& value) { add(part, value); }, part.value);
  }

  Inputs finish(std::uint64_t seed) && {
    for (const auto& [name, fill] : preparer_.options_.fills) slots_.set_fill(name, fill);
    const auto rate = preparer_.audio_ ? std::optional(preparer_.audio_->rate()) : std::nullopt;
    Inputs inputs = complete_inputs(std::move(slots_), {seed, preparer_.positives_, preparer_.open_sizes_, rate});
    if (!image_size_.empty()) inputs.sizes.push_back(std::move(image_size_));
    inputs.usual_image_size = usual_image_size_;
    inputs.frame = std::move(frame_);
    inputs.seconds = seconds_;
    return inputs;
  }

 private:
  Slot* slot_for(const SamplePart& part, const std::function<bool(const TensorInfo&)>& suits) {
    if (part.input.empty()) return slots_.next_free(part.source, suits);
    const bool own_name = std::ranges::count(preparer_.options_.files, part.input, &InputFile::name) == 0;
    return slots_.find(own_name ? "--input " + part.source : "--input", part.input);
  }

  template <class Prepare>
  void give_prepared(Slot* slot, const SamplePart& part, Prepare prepare) {
    if (slot == nullptr) return;
    Prepared prepared;
    try {
      prepared = prepare(slot->info);
    } catch (const Error& error) {
      throw Error(error.kind(), fmt::format("{}: {}", part.source, error.what()));
    }
    slots_.give(*slot, std::move(prepared));
  }

  void add(const SamplePart& part, RawFile /*file*/) {
    Slot* slot = slot_for(part, [](const TensorInfo&) { return true; });
    if (slot != nullptr) slots_.give(*slot, {fit_raw(FileBytes(part.source).bytes(), slot->info, part.source)});
  }

  // One of ONNX's files may hold its input's name.
  void add(const SamplePart& part, const Tensor& array) {
    Slot* slot = slot_for(part, [&](const TensorInfo& input) { return find_by_name(array.info, {input}).has_value(); });
    if (slot != nullptr) slots_.give(*slot, {fit_array(array, slot->info, part.source)});
  }

  void add(const SamplePart& part, const Image& image) {
    give_prepared(slot_for(part, takes_data), part, [&](TensorInfo input) {
      const Size declared = image_layout(input).size;
      const Preprocess& preprocess = frame_.emplace(preparer_.frame_for(image.size(), input)).preprocess;
      if (declared != frame_->input && !preparer_.options_.size) note_size(image.size());
      if (preprocess.raw_bytes && (preparer_.options_.image.mean || preparer_.options_.image.deviation))
        slots_.warnings.push_back(
            {Doubt::raw_pixels, "--mean and --deviation do not apply to an input of plain integers"});
      return Prepared{image_tensor(image, frame_->placement, preprocess, input)};
    });
  }

  void note_size(Size image) {
    const std::optional<ImageRecipe>& recipe = preparer_.recipe_;
    usual_image_size_ = !recipe || !recipe->size_for(image);
    image_size_ = preparer_.sizes_follow_images() ? "a size for each image"
                                                  : fmt::format("{}x{}", frame_->input.width, frame_->input.height);
    image_size_ += usual_image_size_ ? ", a usual size" : ", as in " + recipe->source;
  }

  void add(const SamplePart& part, AudioFile /*file*/) {
    Slot* slot = slot_for(part, takes_data);
    if (slot != nullptr) give_audio(slot, part, preparer_.audio_->read(part.source, slot->info));
  }

  void add(const SamplePart& part, const Audio& piece) {
    const std::optional<Stream>& stream = preparer_.stream_;
    const auto is_wave = [&](const TensorInfo& input) { return input.name == preparer_.declared_[stream->wave].name; };
    give_audio(slot_for(part, stream ? std::function(is_wave) : takes_data), part, piece);
  }

  void give_audio(Slot* slot, const SamplePart& part, const Audio& audio) {
    give_prepared(slot, part, [&](const TensorInfo& input) {
      const std::int64_t length =
          std::min(std::ssize(audio.samples), preparer_.audio_->room_in(input).value_or(INT64_MAX));
      seconds_ = std::max(seconds_, static_cast<double>(length) / static_cast<double>(audio.rate));
      return preparer_.audio_->prepare(audio, input);
    });
  }

  void add(const SamplePart& part, const TextRow& row) {
    const auto by_name = [](const TensorInfo& input) { return takes_text(input) && is_named(input, {"ids", "token"}); };
    const bool named =
        std::ranges::any_of(slots_.all, [&](const Slot& slot) { return !slot.given && by_name(slot.info); });
    Slot* slot = slot_for(part, named ? std::function(by_name) : takes_text);
    if (slot != nullptr && !takes_text(slot->info) && preparer_.other_models_) {
      slots_.refuse("--input", "the model takes no text");
      return;
    }
    give_prepared(slot, part, [&](TensorInfo input) {
      require(takes_text(input), fmt::format("it is text, and input '{}' ({}) takes neither ids nor strings",
                                             input.name, type_text(input)));
      if (input.dtype != DType::string) return preparer_.text_->prepare(row.texts, input);
      require(row.texts.size() == 1, "it is a pair of texts, and a string input takes one; choose with --text-column");
      return Prepared{
          fit_array({{.dtype = DType::string, .shape = Shape(input.shape.size(), 1)}, pack_strings(row.texts)}, input,
                    "one string")};
    });
  }

  const Preparer& preparer_;
  Slots slots_;
  std::optional<ImageFrame> frame_;
  std::string image_size_;
  bool usual_image_size_ = false;
  double seconds_ = 0;
};

Preparer::Preparer(std::vector<TensorInfo> declared, InputOptions options, const SampleSource& source, ModelFacts model,
                   bool other_models)
    : declared_(std::move(declared)),
      options_(std::move(options)),
      model_(std::move(model)),
      other_models_(other_models) {
  Slots slots(declared_, options_, other_models_);
  slots.share_dimensions();
  shaped_ = slots.infos();
  batch_ = batch_for(source);
  images_ = source.image_count();
  adjusted({}, options_.image);  // refuses bad ones before any sample is blamed
  const auto takes_ids = [](const TensorInfo& input) { return takes_text(input) && input.dtype != DType::string; };
  if (source.has(SampleKind::text) && std::ranges::any_of(declared_, takes_ids)) text_.emplace(options_.text, model_);
  if (source.has(SampleKind::audio)) {
    audio_.emplace(options_.audio, model_, shaped_);
    plan_pieces();
  }
  read_model_files(source);
  const auto may_be_zero = [](const TensorInfo& input) {
    const bool plain = is_integer(input.dtype) && !input.quantization && !is_named(input, {"ids", "token"});
    return role_of(input) == Role::data && (plain || input.quantization || is_setting(input));
  };
  const bool generates = source.kind() == SampleKind::generated || declared_.size() > 1;
  if (model_.positives && generates && std::ranges::any_of(declared_, may_be_zero)) positives_ = model_.positives();
}

// On the hub each file costs a request, so it reads only those that may matter.
void Preparer::read_model_files(const SampleSource& source) {
  const bool generated = source.kind() == SampleKind::generated;
  const auto is_open_image = [](const TensorInfo& input) {
    return is_image_input(input) && !is_static({input.shape.begin() + 1, input.shape.end()});
  };
  if (images_ > 0 || (generated && std::ranges::any_of(shaped_, is_open_image)))
    recipe_ = image_recipe(model_, declared_);
  if (generated) open_sizes_ = open_sizes(shaped_, model_, recipe_);
  if (!recipe_ || images_ == 0) return;
  if (options_.image.preset) {
    recipe_->steps = {};
  } else if (recipe_->problem) {
    throw bad_input(*recipe_->problem +
                    "; give --preprocess, with flags for its single steps, or the prepared images as .npy files");
  }
}

// It gives the input the image's size, where that is open.
ImageFrame Preparer::frame_for(Size image, TensorInfo& input) const {
  const std::optional<Size> own_size = recipe_ ? recipe_->size_for(image) : std::nullopt;
  if (recipe_ && recipe_->grey) input = with_channels(input, 1);
  input = sized_input(input, options_.size.value_or(own_size.value_or(Size{model_.usual_side, model_.usual_side})));
  const ImageLayout layout = image_layout(input);
  require(options_.size.value_or(layout.size) == layout.size,
          fmt::format("--size does not fit this model, which takes {}x{}", layout.size.width, layout.size.height));
  Preprocess preprocess = model_.preprocess.value_or(classifier_preprocess(input));
  const bool own = recipe_ && recipe_->steps.mean;
  if (own) {
    if (recipe_->steps.framing) preprocess = {};  // it states every step that is not plain
    preprocess = adjusted(std::move(preprocess), recipe_->steps);
    preprocess.preset = recipe_->source;
  }
  preprocess = adjusted(std::move(preprocess), options_.image);
  preprocess.raw_bytes = takes_raw_pixels(preprocess, input);
  const Placement placement =
      recipe_ ? recipe_->place(image, layout.size, preprocess) : place_image(image, layout.size, preprocess);
  return {image, layout.size, placement, std::move(preprocess), layout.channels_first, own};
}

const TensorInfo& Preparer::image_input() const {
  const auto file =
      std::ranges::find(options_.files, SampleKind::images, [](const InputFile& any) { return kind_of_samples(any); });
  if (const auto at = file->name.empty() ? std::nullopt : input_named(file->name, shaped_)) return shaped_[*at];
  const auto data = std::ranges::find_if(shaped_, takes_data);
  return data != shaped_.end() ? *data : shaped_.front();
}

Region Preparer::region_used(Size image) const {
  if (options_.files.size() != 1 || !options_.files.front().name.empty()) return {0, 0, image.width, image.height};
  const auto data = std::ranges::find_if(shaped_, takes_data);
  TensorInfo input = data != shaped_.end() ? *data : shaped_.front();
  const ImageFrame frame = frame_for(image, input);
  return region_drawn(frame.placement, frame.input, frame.preprocess.filter);
}

bool Preparer::sizes_follow_images() const {
  if (images_ == 0 || options_.size || !recipe_ || !(recipe_->edges || recipe_->keeps_size)) return false;
  const Shape& shape = image_input().shape;
  return shape.empty() || !is_static({shape.begin() + 1, shape.end()});
}

Preparer Preparer::with_preprocess(const Preprocess& preprocess) const {
  Preparer other = *this;
  std::tie(other.model_.preprocess, other.options_.image) = std::pair(preprocess, PreprocessOptions());
  if (recipe_) other.recipe_->steps.mean.reset();  // it still places the image
  return other;
}

bool Preparer::makes_the_same_as(const Preparer& other) const {
  const bool same_names = shaped_.size() == 1 || names_of(shaped_) == names_of(other.shaped_);
  return same_names && std::ranges::equal(shaped_, other.shaped_, same_form) && description() == other.description() &&
         model_.preprocess == other.model_.preprocess && options_.image == other.options_.image &&
         positives_ == other.positives_ && recipe_ == other.recipe_ && model_.usual_side == other.model_.usual_side &&
         open_sizes_ == other.open_sizes_;
}

std::int64_t Preparer::batch_for(const SampleSource& source) const {
  const SampleKind kind = source.kind();
  if (kind == SampleKind::generated || (kind == SampleKind::arrays && source.size() == 1)) return 1;
  const auto main = std::ranges::find_if(shaped_, [&](const TensorInfo& input) {
    const std::size_t least_rank = kind == SampleKind::images ? 4 : input.dtype == DType::string ? 1 : 2;
    return role_of(input) == Role::data && input.shape.size() >= least_rank &&
           (kind != SampleKind::text || takes_text(input));
  });
  if (main == shaped_.end() || main->bounded || main->shape[0] <= 1) return 1;
  if (kind != SampleKind::arrays) return main->shape[0];
  // Arrays may be whole batches already.
  const auto is_batch = [&](const SamplePart& part) {
    const auto* array = std::get_if<Tensor>(&part.value);
    return array == nullptr || (array->info.shape.size() == main->shape.size() && array->info.shape[0] > 1);
  };
  return std::ranges::any_of(source.read(0), is_batch) ? 1 : main->shape[0];
}

Inputs Preparer::make(const RawSample& sample, std::uint64_t seed) const {
  return window_ ? make_in_pieces(sample, seed) : make_whole(sample, seed);
}

Inputs Preparer::make_whole(const RawSample& sample, std::uint64_t seed) const {
  Builder builder(*this);
  for (const bool named : {true, false}) {
    for (const SamplePart& part : sample) {
      try {
        if (part.input.empty() != named) builder.add(part);
      } catch (const std::bad_alloc&) {
        throw out_of_memory(part.source);
      }
    }
  }
  return std::move(builder).finish(options_.seed + seed);
}

Inputs Preparer::batched(std::vector<Inputs> samples) const {
  for (std::size_t i = 0; samples.size() > 1 && i < shaped_.size(); ++i) {
    const TensorInfo& input = shaped_[i];
    if (input.shape.empty() || (input.shape[0] != batch_ && input.shape[0] != kDynamic && !input.bounded)) continue;
    const double padding = text_ && takes_text(input) ? static_cast<double>(text_->pad_id()) : 0;
    samples.front().tensors[i] = stacked_input(samples, i, padding);
  }
  for (const Inputs& sample : std::span(samples).subspan(1)) samples.front().seconds += sample.seconds;
  return std::move(samples.front());
}

std::string Preparer::description() const {
  std::vector<std::string> parts;
  if (text_) parts.push_back(text_->description());
  if (audio_) parts.push_back(audio_->description());
  if (stream_) parts.back() += ", " + stream_->description();
  if (window_ && !stream_)
    parts.back() += fmt::format(", in windows of up to {:g} s", static_cast<double>(*window_) / audio_->rate());
  return join(parts, "; ");
}

std::optional<std::string> preparation_text(const SampleSource& source, const Preparer& preparer) {
  if (source.kind() == SampleKind::generated) return std::nullopt;
  std::vector<std::string> parts{source.lead().note, preparer.description()};
  std::erase(parts, "");
  return parts.empty() ? std::nullopt : std::optional(join(parts, "; "));
}

void Truncations::add(const SampleSource& source, std::size_t sample) {
  if (count_++ == 0) std::tie(first_, kind_) = std::pair(source.lead().name(sample), source.kind());
}

void Truncations::warn(std::vector<Warning>& warnings) const {
  if (count_ == 0) return;
  warnings.push_back(
      {Doubt::truncated_samples,
       fmt::format("samples that were too long and were cut ({}), such as {}; the limit is {}", count_, first_,
                   kind_ == SampleKind::text ? "the input's length, --max-tokens, or else the tokeniser's"
                                             : "the input's length"),
       {{"count", static_cast<double>(count_)}}});
}

bool any_given(const InputOptions& options) {
  return !options.files.empty() || !options.shapes.empty() || !options.dims.empty() || !options.fills.empty();
}

}  // namespace nndyno
