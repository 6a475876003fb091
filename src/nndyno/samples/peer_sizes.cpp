#include "nndyno/samples/peer_sizes.h"

#include <algorithm>

#include "nndyno/samples/fit.h"
#include "nndyno/samples/source/column.h"

namespace nndyno {
namespace {

bool could_be(const Shape& ours, const Shape& theirs) {
  return std::ranges::equal(ours, theirs, [](std::int64_t a, std::int64_t b) { return a < 0 || b < 0 || a == b; });
}

// The peer's shape in our order of axes, since another format may keep an image's channels elsewhere.
std::optional<Shape> in_our_layout(const Shape& ours, const Shape& theirs) {
  if (could_be(ours, theirs)) return theirs;
  if (theirs.size() != 4) return std::nullopt;
  for (const Shape& moved :
       {Shape{theirs[0], theirs[3], theirs[1], theirs[2]}, Shape{theirs[0], theirs[2], theirs[3], theirs[1]}}) {
    if (could_be(ours, moved)) return moved;
  }
  return std::nullopt;
}

// An image is brought to any size. Any other sample has its own, and leaves only the batch open.
bool samples_have_sizes(const InputOptions& options) {
  return options.size || std::ranges::any_of(options.files, [](const InputFile& file) {
           return kind_of_samples(file) != SampleKind::images;
         });
}

}  // namespace

std::vector<TensorInfo> with_peer_sizes(std::vector<TensorInfo> declared, const ModelFacts& model,
                                        const InputOptions& options) {
  const auto is_open = [](const TensorInfo& input) { return !is_static(input.shape); };
  if (model.peer_inputs.empty() || std::ranges::none_of(declared, is_open)) return declared;
  const bool only_batch = samples_have_sizes(options);
  const auto has_flag = [&](std::size_t input) {
    return std::ranges::any_of(options.shapes,
                               [&](const auto& flag) { return input_named(flag.first, declared) == input; });
  };
  for (const std::vector<TensorInfo>& peer : model.peer_inputs) {
    for (std::size_t i = 0; i < declared.size(); ++i) {
      TensorInfo& input = declared[i];
      const auto at = has_flag(i) ? std::nullopt : counterpart(input, i, declared.size(), peer);
      const auto sizes = at ? in_our_layout(input.shape, peer[*at].shape) : std::nullopt;
      for (std::size_t axis = 0; sizes && axis < sizes->size(); ++axis) {
        const bool batch = axis == 0 && sizes->size() > 1 && !peer[*at].bounded;
        const bool named = axis < input.dim_names.size() && options.dims.contains(input.dim_names[axis]);
        if (input.shape[axis] < 0 && !named && (batch || !only_batch)) input.shape[axis] = (*sizes)[axis];
      }
    }
  }
  return declared;
}

}  // namespace nndyno
