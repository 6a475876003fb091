// How near an encoder's vectors are to the first model's, and whether a search with them would find the same.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "nndyno/core/wording.h"
#include "nndyno/samples/prepare/roles.h"
#include "nndyno/tasks/agree/nearness.h"

namespace nndyno {
namespace {

using agreement::holds_amounts;

constexpr std::size_t kMostSearched = 1000;
constexpr std::size_t kNeighbours = 10;

bool is_one_vector(const Shape& shape) {
  return std::ranges::count(shape, 1) + 1 >= std::ssize(shape) && shape.size() != 3;
}

// A vector that the model pooled itself comes first, but not BERT's pooler_output, which no search uses.
const Tensor& embedding_among(const std::vector<Tensor>& outputs, bool pooling_given) {
  const auto fitness = [&](const Tensor& output) {
    const TensorInfo& info = output.info;
    const bool pooled = is_one_vector(info.shape);
    return std::tuple(holds_amounts(info), pooling_given != pooled && (pooling_given || is_named(info, {"embed"})),
                      !is_named(info, {"pooler", "present"}));
  };
  require(std::ranges::any_of(outputs, holds_amounts, &Tensor::info),
          "the model has no output of real numbers; is --task right?");
  return *std::ranges::max_element(outputs, {}, fitness);
}

// Positions run along the axis before the last, or for a map of channels over the last two.
std::vector<double> pooled(const Tensor& output, const Sample& sample, Pooling pooling, bool by_positions) {
  std::vector<double> values = real_values(output);
  const Shape& shape = output.info.shape;
  if (!by_positions || values.empty()) return values;
  const bool channels_first = shape.size() == 4 && shape[1] > shape[3];
  const auto width = static_cast<std::size_t>(channels_first ? shape[1] : shape.back());
  const std::size_t positions = values.size() / width;
  std::vector<std::size_t> used;
  for (std::size_t i = 0; i < positions; ++i) {
    if (sample.mask.size() != positions || sample.mask[i] != 0) used.push_back(i);
  }
  require(!used.empty(), "a sample's mask hides every position");
  if (pooling != Pooling::mean) used = {pooling == Pooling::first ? used.front() : used.back()};
  std::vector<double> vector(width);
  for (const std::size_t position : used) {
    for (std::size_t i = 0; i < width; ++i)
      vector[i] +=
          values[channels_first ? i * positions + position : position * width + i] / static_cast<double>(used.size());
  }
  return vector;
}

class Embeddings final : public Nearness {
 public:
  Embeddings(const SampleTask& task, std::optional<Pooling> pooling, const std::vector<bool>& searched)
      : Nearness(task), owner_(task), pooling_(pooling), searched_(searched) {}

  void compare(const Answer& first, const Answer& answer) override {
    const Sample& sample = answer.sample;
    const std::vector<Tensor>& outputs = answer.outputs;
    const std::vector<Tensor>& theirs = first.outputs;
    const std::vector<const Tensor*> ours = matched(theirs, outputs);
    const Tensor& their_output = embedding_among(theirs, pooling_.has_value());
    const Tensor& output = *ours[&their_output - theirs.data()];
    const std::vector<double> reference = vector_of(their_output, first);
    const std::vector<double> vector = vector_of(output, answer);
    if (reference.size() == 1)
      throw bad_input(
          fmt::format("output '{}' is one number, so it is no embedding; try --task agree", output.info.name));
    agreement::Distance worst =
        distance_of(sample.index, as_tensor(reference, their_output), as_tensor(vector, output));
    for (std::size_t i = 0; i < theirs.size(); ++i) {
      if (&theirs[i] != &their_output)
        worst.take_worse(distance_of(sample.index, other(theirs[i], first.sample), other(*ours[i], sample)));
    }
    if (theirs.size() > 1) reading_ += fmt::format("; for each sample, the worst of all {} outputs", theirs.size());
    count(sample.index, worst);
    if (!searched_[sample.index]) return;
    if (!theirs_.empty() && theirs_.front().size() != reference.size())
      throw bad_input(
          fmt::format("the length of output '{}' varies, so it is no embedding; try --task agree", output.info.name));
    theirs_.emplace_back(reference.begin(), reference.end());
    ours_.emplace_back(vector.begin(), vector.end());
  }

  void describe(Result& result) const override {
    Nearness::describe(result);
    if (!reading_.empty()) result.evaluation->reading = reading_ + parts_text();
    if (ours_.size() < 3) return;
    const std::size_t count = std::min(kNeighbours, (ours_.size() - 1) / 2);
    const auto theirs = nearest_neighbours(theirs_, count);
    const auto ours = ours_ == theirs_ ? theirs : nearest_neighbours(ours_, count);
    RunningMean overlap;
    for (std::size_t i = 0; i < ours.size(); ++i) {
      const auto kept = std::ranges::count_if(
          ours[i], [&](std::size_t place) { return std::ranges::binary_search(theirs[i], place); });
      overlap.add(static_cast<double>(kept) / static_cast<double>(count));
    }
    record(result, "neighbour_overlap", overlap, {0, 1});
    *result.evaluation->reading += fmt::format("; the {} nearest neighbours among {} samples", count, ours.size());
  }

 private:
  static Tensor as_tensor(const std::vector<double>& vector, const Tensor& output) {
    return tensor_of_numbers({.name = output.info.name, .dtype = DType::float64, .shape = {std::ssize(vector)}},
                             vector);
  }

  // An output beside the embedding. Its positions are pooled too, since the models may pad differently.
  Tensor other(const Tensor& output, const Sample& sample) const {
    if (!holds_amounts(output.info) || is_one_vector(output.info.shape)) return output;
    return as_tensor(pooled(output, sample, pooling_.value_or(Pooling::mean), true), output);
  }

  const PoolingConfig& config_of(const Job& job) try {
    const auto known = configs_.find(job.model.get());
    if (known != configs_.end()) return known->second;
    return configs_[job.model.get()] = pooling_ ? PoolingConfig() : owner_.facts_of(job).pooling_config();
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("{}; export the model with its pooling, or give --pooling", error.what()));
  }

  std::vector<double> vector_of(const Tensor& output, const Answer& answer) {
    const bool by_positions = !is_one_vector(output.info.shape);
    require(by_positions || !pooling_, fmt::format("--pooling: output '{}' is one vector already", output.info.name));
    const PoolingConfig config = by_positions ? config_of(answer.job) : PoolingConfig();
    const Pooling pooling = pooling_.value_or(enum_named<Pooling>(config.pooling).value_or(Pooling::mean));
    reading_ = "output " + output.info.name;
    if (by_positions)
      reading_ += pooling == Pooling::mean ? ", the mean over its positions"
                                           : fmt::format(", its {} position", name_of(pooling));
    std::vector<double> vector = pooled(output, answer.sample, pooling, by_positions);
    if (config.normalize) {
      reading_ += ", scaled to length 1";
      const double length = std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0));
      for (double& value : vector) value /= std::max(length, 1e-12);
    }
    if (!config.pooling.empty()) reading_ += ", as its sentence-transformers files say";
    return vector;
  }

  const SampleTask& owner_;
  std::map<const Model*, PoolingConfig> configs_;
  std::optional<Pooling> pooling_;
  const std::vector<bool>& searched_;
  std::string reading_;
  std::vector<std::vector<float>> theirs_;
  std::vector<std::vector<float>> ours_;
};

class Embedding final : public SampleTask {
 public:
  explicit Embedding(const Assignment& assignment)
      : SampleTask(assignment), searched_(source().size(), source().size() <= kMostSearched) {
    if (source().size() <= kMostSearched) return;
    const std::vector<std::uint32_t> shuffled = source().order(options().inputs.seed);
    for (const std::uint32_t sample : std::span(shuffled).first(kMostSearched)) searched_[sample] = true;
  }

  std::unique_ptr<Scorer> scorer(const Scorer* /*first*/) const override {
    return std::make_unique<Embeddings>(*this, options().pooling, searched_);
  }

 private:
  std::vector<bool> searched_;  // the samples among which neighbours are found
};

const Registration<TaskKind> kEmbed({.name = "embed",
                                     .metrics = {"cosine", "relative_error", "neighbour_overlap"},
                                     .make = make_task<Embedding>,
                                     .flags = {"--max-error", "--pooling"},
                                     .metrics_have_intervals = true,
                                     .against_first = true,
                                     .beside = "neighbour_overlap"});

}  // namespace
}  // namespace nndyno
