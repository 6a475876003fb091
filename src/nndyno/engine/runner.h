// The one loop that drives subjects over samples.
#pragma once

#include "nndyno/engine/subject.h"
#include "nndyno/samples/sample.h"

namespace nndyno {

// Some samples, made ready for the subjects. Those that take the same tensors share a serving.
struct Batch {
  struct Serving {
    protocol::Infer request;  // with `meter_load` if nothing of ours competes with its runs
    std::vector<Sample> samples;
  };
  std::vector<Serving> servings;
  std::vector<std::size_t> serving_of;  // for each subject; with none, all take the first
};

struct Demand {
  std::vector<bool> running;  // for each subject
  std::size_t most = 1;       // samples
  Duration pace{};            // of one sample, through all the subjects
};

// A stream of batches, so that memory does not grow with the number of samples.
class BatchSource {
 public:
  virtual ~BatchSource() = default;
  // Absent at the end.
  virtual std::optional<Batch> next(const Demand& demand) = 0;
};

// What a subject made of a sample.
struct Answer {
  const Sample& sample;
  const Job& job;
  std::vector<Tensor> outputs;
  Duration time{};
  bool metered = false;        // as its request was
  std::vector<Duration> runs;  // that make up its time, if it is a clip in pieces
};

// For each subject, its answers to one batch in order. One that is not running has none.
using Answers = std::vector<std::vector<Answer>>;

void run_samples(BatchSource& feed, std::span<Subject* const> subjects, const std::function<void(Answers&)>& take);

}  // namespace nndyno
