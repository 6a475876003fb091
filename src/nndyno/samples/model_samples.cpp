#include "nndyno/samples/model_samples.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "nndyno/core/wording.h"
#include "nndyno/result/doubts.h"

namespace nndyno {
namespace {

constexpr std::size_t kHeldBytes = 64 << 20;

// Until they add up to kHeldBytes. Returns whether it added them all.
bool add_pieces(Inputs inputs, std::vector<Piece>& pieces, std::size_t& bytes) {
  const auto add = [&](Piece piece) {
    for (const Tensor& tensor : pieces.emplace_back(std::move(piece)).step.inputs) bytes += tensor.data.size();
  };
  if (!inputs.clip) {
    add({{std::move(inputs.tensors)}, inputs.seconds});
    return true;
  }
  const Pieces next = inputs.clip->from_start();
  for (bool first = true; std::optional<Piece> piece = next(); first = false) {
    if (!first && bytes >= kHeldBytes) return false;
    add(std::move(*piece));
  }
  return true;
}

}  // namespace

ModelSamples::ModelSamples(const std::vector<TensorInfo>& declared, const InputOptions& options,
                           const ModelFacts& model, bool other_models, const SourceOptions& how)
    : source_(options, declared, how),
      preparer_(declared, options, source_, model, other_models),
      seed_(options.seed),
      made_(source_.size()) {
  require(options.count.value_or(1) >= 1, "--input-count must be at least 1");
  const auto count = std::min<std::size_t>(options.count.value_or(INT64_MAX), source_.size());
  if (batch() == 1 && count == source_.size()) return;
  picked_ = source_.order(seed_);
  picked_.resize(count);
}

std::size_t ModelSamples::size() const {
  return picked_.empty() ? source_.size() : (picked_.size() + batch() - 1) / batch();
}

Inputs ModelSamples::make(std::size_t sample, std::uint64_t seed) {
  Inputs inputs = preparer_.make(source_.read(sample), seed);
  if (inputs.usual_image_size) {
    inputs.warnings.push_back({Doubt::default_shape,
                               "the model takes images of any size, and its files name none, so they "
                               "got a usual one; set yours with --size"});
  }
  if (!warnings_) std::tie(warnings_, sizes_) = std::pair(inputs.warnings, join(inputs.sizes, "; "));
  if (inputs.truncated && !made_[sample]) truncations_.add(source_, sample);
  made_[sample] = true;
  if (inputs.frame) preprocess_ = inputs.frame->preprocess;
  generated_ = !inputs.generated.empty();
  return inputs;
}

// The last batch is filled up with the first samples.
Inputs ModelSamples::run(std::size_t index, std::uint64_t seed) {
  std::vector<Inputs> samples;
  for (std::size_t i = index * batch(); samples.size() < batch(); ++i)
    samples.push_back(make(picked_.empty() ? i : picked_[i % picked_.size()], seed));
  return preparer_.batched(std::move(samples));
}

std::vector<protocol::Step> ModelSamples::steps(std::size_t index, std::uint64_t seed) {
  std::vector<Piece> pieces;
  std::size_t bytes = 0;
  if (!add_pieces(run(index, seed), pieces, bytes)) truncations_.add(source_, picked_.empty() ? index : picked_[index]);
  std::vector<protocol::Step> steps(pieces.size());
  std::ranges::transform(pieces, steps.begin(), [](Piece& piece) { return std::move(piece.step); });
  return steps;
}

std::vector<std::uint32_t> ModelSamples::order() const {
  if (picked_.empty()) return source_.order(seed_);
  std::vector<std::uint32_t> order(size());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Draw ModelSamples::draw(const Draw* same_as) {
  constexpr std::size_t kMostRuns = 1000;
  constexpr std::size_t kMostBrokenFirst = 50;
  if (same_as != nullptr && std::ranges::max(same_as->samples) >= source_.size()) same_as = nullptr;
  Draw draw{.streamed = preparer_.stream().has_value()};
  std::vector<Inputs> waiting;
  std::size_t bytes = 0;
  const auto add_run = [&] {
    draw.cut |= !add_pieces(preparer_.batched(std::exchange(waiting, {})), draw.runs, bytes);
  };
  for (const std::uint32_t sample : same_as != nullptr ? same_as->samples : picked_.empty() ? order() : picked_) {
    if (same_as == nullptr && (draw.samples.size() == kMostRuns * batch() || bytes >= kHeldBytes)) break;
    try {
      waiting.push_back(make(sample, 0));
      draw.samples.push_back(sample);
    } catch (const Error& error) {
      if (same_as != nullptr || source_.size() == 1 || error.kind() != ErrorKind::bad_input) throw;
      draw.broken.emplace_back(error.what());
    }
    if (draw.samples.empty() && draw.broken.size() == kMostBrokenFirst) break;
    if (waiting.size() == batch()) add_run();
  }
  if (draw.broken.size() > draw.samples.size()) {
    throw bad_input(fmt::format("{} of the {} samples that were tried cannot be used; the first: {}",
                                draw.broken.size(), draw.broken.size() + draw.samples.size(), draw.broken.front()));
  }
  for (std::size_t i = 0; !waiting.empty() && waiting.size() < batch(); ++i)
    waiting.push_back(make(draw.samples[i % draw.samples.size()], 0));
  if (!waiting.empty()) add_run();
  if (same_as != nullptr) draw.broken = same_as->broken;
  return draw;
}

SampleRecord ModelSamples::record() const {
  SampleRecord record{.kind = source_.kind(),
                      .count = static_cast<std::int64_t>(source_.size()),
                      .used = std::ranges::count(made_, true),
                      .batch = preparer_.batch(),
                      .preprocess = preprocess_};
  if (const auto& stream = preparer_.stream()) record.chunk_ns = 1e9 * stream->hop / *preparer_.audio_rate();
  if (record.kind != SampleKind::generated) record.preparation = preparation_text(source_, preparer_);
  if (!record.preparation && !sizes_.empty()) record.preparation = sizes_;
  return record;
}

std::vector<Warning> ModelSamples::warnings() const {
  std::vector<Warning> warnings = warnings_.value_or(std::vector<Warning>());
  truncations_.warn(warnings);
  const ImageFolder passed_over = source_.passed_over();
  if (!passed_over.closed.empty())
    warnings.push_back(counted_warning(Doubt::unread_folders, "folders that could not be read", passed_over.closed));
  warn_of_others(warnings, passed_over);
  return warnings;
}

Warning counted_warning(Doubt kind, std::string_view what, std::span<const std::string> names) {
  constexpr std::size_t kNamed = 3;
  return {kind,
          fmt::format("{} ({}): {}", what, names.size(), some_of(names, kNamed)),
          {{"count", static_cast<double>(names.size())}}};
}

void warn_of_others(std::vector<Warning>& warnings, const ImageFolder& folder) {
  if (folder.others.empty()) return;
  warnings.push_back(counted_warning(
      Doubt::other_files, "passed over notes, hidden files and links to what was read already", folder.others));
}

}  // namespace nndyno
