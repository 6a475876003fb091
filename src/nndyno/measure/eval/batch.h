// Samples, read and made ready for models.
#pragma once

#include <future>

#include "nndyno/protocol/messages.h"
#include "nndyno/tasks/task.h"

namespace nndyno {

struct Batch {
  struct Serving {
    protocol::Infer request;
    std::vector<Sample> samples;
    bool timed = true;  // nothing of ours competes with its runs
  };
  std::vector<Serving> servings;         // for each recipe, with the samples that could be read
  std::vector<std::string> broken;       // why each of the others could not
  std::vector<std::uint32_t> checksums;  // for each sample, broken or not
};

// Reads each sample once, on every CPU. `places` are in the task's samples.
Batch prepare_batch(const Task& task, std::span<const std::int32_t> places, std::span<const Recipe> recipes);

// Hands out a task's samples in batches. Where decoding images takes a good part of the time, most batches are run
// while the next is being decoded. Those are not timed.
class BatchReader {
 public:
  BatchReader(const Task& task, bool time_all) : task_(&task), time_all_(time_all) {}

  // About `count` of the unread samples, from the first on. Each call must begin where the last batch ended, and `pace`
  // is how long the models take for a sample.
  Batch next(std::span<const std::int32_t> unread, std::size_t count, const std::vector<Recipe>& recipes,
             Duration pace);

 private:
  const Task* task_;
  bool time_all_;
  std::size_t timed_ = 0;
  std::size_t untimed_ = 0;
  Duration decoding_{};  // of one sample, with the machine to itself
  std::vector<Recipe> recipes_ahead_;
  std::future<Batch> ahead_;
};

// How many samples keep a batch within a few megabytes, or else one.
std::size_t batch_limit(std::span<const Recipe> recipes);

}  // namespace nndyno
