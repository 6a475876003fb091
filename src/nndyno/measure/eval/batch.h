// Samples, read and made ready for models.
#pragma once

#include "nndyno/protocol/messages.h"
#include "nndyno/tasks/task.h"

namespace nndyno {

struct Batch {
  struct Serving {
    protocol::Infer request;
    std::vector<Sample> samples;
  };
  std::vector<Serving> servings;    // for each recipe, with the samples that could be read
  std::vector<std::string> broken;  // why each of the others could not
  std::vector<std::uint32_t> checksums;
};

// Reads each sample once, on every CPU. `places` are in task.samples().
Batch prepare_batch(const Task& task, std::span<const std::int32_t> places, std::span<const Recipe> recipes);

// How many samples keep a batch within a few megabytes, or else one.
std::size_t batch_limit(std::span<const Recipe> recipes);

}  // namespace nndyno
