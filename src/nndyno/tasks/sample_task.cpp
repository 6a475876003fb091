#include "nndyno/tasks/sample_task.h"

#include <fmt/format.h>

#include <algorithm>

#include "nndyno/core/wording.h"
#include "nndyno/samples/image/thumbnail.h"
#include "nndyno/samples/prepare/roles.h"
#include "nndyno/store/utf8.h"

namespace nndyno {
namespace {

std::string excerpt(const std::string& text) { return std::string(utf8_prefix(text, 80)); }

bool leaves_size_open(const TensorInfo& input) {
  return role_of(input) == Role::data && input.shape.size() >= 3 &&
         std::count(input.shape.end() - 3, input.shape.end(), kDynamic) >= 2;
}

}  // namespace

SampleTask::SampleTask(const EvalOptions& options, const FirstModel& first)
    : options_(options),
      source_(options.inputs, first.inputs, {.one_at_a_time = true, .label_column = options.label_column}) {
  const ImageFolder passed_over = source_.passed_over();
  left_out_.add_unread(passed_over);
  warn_of_others(warnings_, passed_over);
}

std::string SampleTask::sample_name(std::size_t index) const {
  if (source_.kind() == SampleKind::generated) return "the generated input";
  std::string name = source_.lead().name(place_of(index));
  if (source_.kind() != SampleKind::text) return name;
  try {
    return name + ": " +
           excerpt(join(std::get<TextRow>(source_.lead().read(place_of(index)).front().value).texts, " | "));
  } catch (const Error&) {
    return name;
  }
}

std::vector<std::uint32_t> SampleTask::order(std::uint64_t seed) const {
  std::vector<SampleKey> keys(sample_count());
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = source_.key(place_of(i));
  return shuffled_order(keys, seed);
}

SampleRecord SampleTask::record(const Recipe& recipe) const {
  return {
      .kind = source_.kind(), .preprocess = recipe.preprocess, .preparation = preparation_text(source_, *recipe.maker)};
}

std::vector<Warning> SampleTask::warnings() const {
  std::vector<Warning> warnings = warnings_;
  if (truncated_ > 0)
    warnings.push_back(truncation_warning(source_.kind(), truncated_, source_.lead().name(first_truncated_)));
  return warnings;
}

InputOptions SampleTask::options_for(const std::vector<TensorInfo>& inputs) const {
  constexpr int kUsualSide = 224;
  InputOptions options = options_.inputs;
  if (!options.size && options.shapes.empty() && options.dims.empty() && std::ranges::any_of(inputs, leaves_size_open))
    options.size = Size{kUsualSide, kUsualSide};
  return options;
}

Inputs SampleTask::first_inputs(const InputMaker& maker) const {
  constexpr std::size_t kMostTried = 50;
  std::optional<Error> first_error;
  for (std::size_t i = 0; i < std::min(sample_count(), kMostTried); ++i) try {
      return maker.make(source_.read(place_of(i)), options_.inputs.seed);
    } catch (const Error& error) {
      if (!first_error) first_error = error;
    }
  throw Error(*first_error);
}

std::vector<TensorInfo> SampleTask::shapes(const std::vector<TensorInfo>& declared) const {
  const bool images = source_.kind() == SampleKind::images && options_.inputs.files.size() == 1;
  const bool arrays = source_.one_shape() && !source_.has(SampleKind::text) && !source_.has(SampleKind::audio);
  if (!images && !arrays) return {};
  return infos_of(first_inputs(InputMaker(declared, options_for(declared), source_, {})).tensors);
}

Recipe SampleTask::recipe_for(const std::vector<TensorInfo>& inputs, const std::vector<TensorInfo>& /*outputs*/,
                              const ModelFacts& model, std::vector<Warning>& warnings) const {
  auto maker = std::make_shared<const InputMaker>(inputs, options_for(inputs), source_, model);
  if (maker->batch() > 1) {
    throw bad_input(
        fmt::format("eval runs one sample at a time, and the model would take a batch of {}", maker->batch()));
  }
  const Inputs first = first_inputs(*maker);
  if (has_truth() && !first.guessed.empty()) {
    throw bad_input(
        fmt::format("an accuracy on made-up inputs would mean nothing, and no sample gives {}; set each with "
                    "--input NAME=FILE or --fill NAME=VALUES",
                    some_of(first.guessed)));
  }
  std::ranges::copy(first.warnings, std::back_inserter(warnings));
  std::string identity = maker->description();
  for (const TensorInfo& input : inputs)
    identity += fmt::format("\n{} {}", inputs.size() > 1 ? input.name : "", type_text(input));
  return {infos_of(first.tensors), first.preprocess, std::move(maker), std::move(identity)};
}

LoadedSample SampleTask::load(std::int32_t index, std::span<const Recipe> recipes) const {
  const std::size_t place = place_of(index);
  const RawSample raw = source_.read(place);
  LoadedSample loaded{.checksum = source_.key(place).hash};
  bool truncated = false;
  for (const Recipe& recipe : recipes) {
    Inputs inputs = recipe.maker->make(raw, options_.inputs.seed);
    truncated |= inputs.truncated;
    Sample& sample = loaded.samples.emplace_back(Sample{index});
    const auto mask =
        std::ranges::find(inputs.tensors, Role::mask, [](const Tensor& input) { return role_of(input.info); });
    if (mask != inputs.tensors.end() && mask->info.shape.size() <= 2) sample.detail = real_values(*mask);
    loaded.inputs.push_back(std::move(inputs.tensors));
  }
  if (truncated) {
    const std::scoped_lock lock(mutex_);
    ++truncated_;
    first_truncated_ = std::min(first_truncated_, place);
  }
  return loaded;
}

std::optional<std::string> SampleTask::thumbnail(const std::string& sample) const try {
  for (const InputFile& file : options_.inputs.files) {
    const Path path = std::filesystem::is_directory(file.path) ? Path(file.path) / sample : Path(sample);
    if (source_.kind() == SampleKind::images && std::filesystem::exists(path)) return thumbnail_of(read_image(path));
  }
  return std::nullopt;
} catch (const Error&) {
  return std::nullopt;  // it has changed since it was run, which must not cost the result
}

}  // namespace nndyno
