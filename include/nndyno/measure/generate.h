#pragma once

#include "nndyno/measure/bench.h"

namespace nndyno {

// docs/generate.md describes each.
struct GenerateOptions {
  std::vector<std::string> models;  // files, exported folders, or hf:OWNER/REPO/FILE
  std::vector<Target> targets;      // none: each model's default runtime
  DeviceOptions device;
  TimingOptions timing;  // its runs are whole generations

  // At most one of these three. With none, the prompt is 128 seeded tokens.
  std::optional<std::string> prompt;
  std::optional<std::string> prompt_ids;    // an .npy file
  std::vector<std::int64_t> prompt_tokens;  // a result for each

  std::int64_t new_tokens = 64;
  std::vector<std::int64_t> depths;      // a result for each; none: 0
  std::optional<std::int64_t> capacity;  // of a cache whose size the file leaves open; absent: just enough
  std::optional<std::string> tokenizer;  // a file, its folder, or hf:OWNER/REPO
  std::uint64_t seed = 0;
  std::vector<Variation> sweeps;  // of the targets' options, `depth` or `prompt-tokens`

  // As in BenchOptions.
  GateOptions gate;
  bool cold_start = false;
  bool yardstick = true;
};

// Times each language model on each target. What goes wrong with one of them is in its result.
Document generate(const GenerateOptions& options);

}  // namespace nndyno
