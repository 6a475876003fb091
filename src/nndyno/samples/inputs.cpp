#include "nndyno/samples/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "nndyno/core/wording.h"
#include "nndyno/samples/complete.h"
#include "nndyno/samples/fit.h"
#include "nndyno/samples/generate.h"
#include "nndyno/samples/prepare/roles.h"
#include "nndyno/result/doubts.h"

namespace nndyno {
namespace {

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
class InputMaker::Builder {
 public:
  explicit Builder(const InputMaker& maker)
      : maker_(maker), slots_(maker.declared_, maker.options_, maker.other_models_) {
    if (maker.batch_ == 1) return;
    slots_.share_dimensions();
    for (Slot& slot : slots_.all) {
      if (!slot.info.shape.empty() && slot.info.shape[0] == maker.batch_) slot.info.shape[0] = 1;
    }
  }

  void add(const SamplePart& part) {
    std::visit([&](const auto& value) { add(part, value); }, part.value);
  }

  Inputs finish(std::uint64_t seed) && {
    for (const auto& [name, fill] : maker_.options_.fills) slots_.set_fill(name, fill);
    const auto rate = maker_.audio_ ? std::optional(maker_.audio_->rate()) : std::nullopt;
    Inputs inputs = complete_inputs(std::move(slots_), {seed, maker_.divisors_, rate});
    inputs.preprocess = std::move(preprocess_);
    return inputs;
  }

 private:
  Slot* slot_for(const SamplePart& part, const std::function<bool(const TensorInfo&)>& suits) {
    if (part.input.empty()) return slots_.next_free(part.source, suits);
    const bool own_name = std::ranges::count(maker_.options_.files, part.input, &InputFile::name) == 0;
    return slots_.find(own_name ? "--input " + part.source : "--input", part.input);
  }

  static bool is_data(const TensorInfo& input) { return role_of(input) == Role::data && !is_setting(input); }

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
    give_prepared(slot_for(part, is_data), part, [&](TensorInfo input) {
      if (const auto& size = maker_.options_.size) {
        input = sized_input(input, *size);
        const Size fixed = image_layout(input).size;
        require(fixed == *size,
                fmt::format("--size does not fit this model, which takes {}x{}", fixed.width, fixed.height));
      }
      const Preprocess usual = maker_.model_.preprocess.value_or(classifier_preprocess(input));
      preprocess_ = adjusted(usual, image_options(maker_.options_));
      preprocess_->raw_bytes = takes_raw_pixels(*preprocess_, input);
      return Prepared{image_tensor(image, *preprocess_, input)};
    });
  }

  void add(const SamplePart& part, const Audio& audio) {
    give_prepared(slot_for(part, is_data), part,
                  [&](const TensorInfo& input) { return maker_.audio_->prepare(audio, input); });
  }

  void add(const SamplePart& part, const TextRow& row) {
    const auto by_name = [](const TensorInfo& input) { return takes_text(input) && is_named(input, {"ids", "token"}); };
    const bool named =
        std::ranges::any_of(slots_.all, [&](const Slot& slot) { return !slot.given && by_name(slot.info); });
    Slot* slot = slot_for(part, named ? std::function(by_name) : takes_text);
    if (slot != nullptr && !takes_text(slot->info) && maker_.other_models_) {
      slots_.refuse("--input", "the model takes no text");
      return;
    }
    give_prepared(slot, part, [&](TensorInfo input) {
      require(takes_text(input), fmt::format("it is text, and input '{}' ({}) takes neither ids nor strings",
                                             input.name, type_text(input)));
      if (input.dtype != DType::string) return maker_.text_->prepare(row.texts, input);
      require(row.texts.size() == 1, "it is a pair of texts, and a string input takes one; choose with --text-column");
      return Prepared{
          fit_array({{.dtype = DType::string, .shape = Shape(input.shape.size(), 1)}, pack_strings(row.texts)}, input,
                    "one string")};
    });
  }

  const InputMaker& maker_;
  Slots slots_;
  std::optional<Preprocess> preprocess_;
};

InputMaker::InputMaker(std::vector<TensorInfo> declared, InputOptions options, const SampleSource& source,
                       ModelFacts model, bool other_models)
    : declared_(std::move(declared)),
      options_(std::move(options)),
      model_(std::move(model)),
      other_models_(other_models) {
  Slots slots(declared_, options_, other_models_);
  slots.share_dimensions();
  shaped_ = slots.infos();
  batch_ = batch_for(source);
  adjusted({}, image_options(options_));  // refuses bad ones before any sample is blamed
  const auto takes_ids = [](const TensorInfo& input) { return takes_text(input) && input.dtype != DType::string; };
  if (source.has(SampleKind::text) && std::ranges::any_of(declared_, takes_ids)) text_.emplace(options_.text, model_);
  if (source.has(SampleKind::audio)) audio_.emplace(options_.audio, model_);
  const auto may_divide = [](const TensorInfo& input) {
    const bool plain = is_integer(input.dtype) && !input.quantization && !is_named(input, {"ids", "token"});
    return role_of(input) == Role::data && (plain || is_setting(input));
  };
  if (model_.divisors && std::ranges::any_of(declared_, may_divide)) divisors_ = model_.divisors();
}

std::int64_t InputMaker::batch_for(const SampleSource& source) const {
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

Inputs InputMaker::make(const RawSample& sample, std::uint64_t seed) const {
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
  return std::move(builder).finish(seed);
}

Inputs InputMaker::batched(std::vector<Inputs> samples) const {
  for (std::size_t i = 0; samples.size() > 1 && i < shaped_.size(); ++i) {
    const TensorInfo& input = shaped_[i];
    if (input.shape.empty() || (input.shape[0] != batch_ && input.shape[0] != kDynamic && !input.bounded)) continue;
    const double padding = text_ && takes_text(input) ? static_cast<double>(text_->pad_id()) : 0;
    samples.front().tensors[i] = stacked_input(samples, i, padding);
  }
  return std::move(samples.front());
}

std::string InputMaker::description() const {
  std::vector<std::string> parts;
  if (text_) parts.push_back(text_->description());
  if (audio_) parts.push_back(audio_->description());
  return join(parts, "; ");
}

bool any_given(const InputOptions& options) {
  return !options.files.empty() || !options.shapes.empty() || !options.dims.empty() || !options.fills.empty();
}

}  // namespace nndyno
