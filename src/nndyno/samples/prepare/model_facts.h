// What preparing samples needs to know of a model, besides its inputs.
#pragma once

#include <functional>
#include <set>

#include "nndyno/core/records.h"
#include "nndyno/features/log_mel.h"
#include "nndyno/formats/metadata.h"
#include "nndyno/os/file.h"
#include "nndyno/samples/options.h"

namespace nndyno {

// What Hugging Face's exporters write beside a model.
struct AudioConfig {
  std::optional<std::int64_t> sample_rate;
  bool normalize = false;
  std::optional<MelSettings> mel;
};

// What sentence-transformers does to a text before its tokeniser has it.
struct SentenceConfig {
  std::optional<std::int64_t> most_tokens;
  bool strip = false;
  bool lowercase = false;
  std::string prompt;
};

// What it does to the vectors of the positions.
struct PoolingConfig {
  std::string pooling;  // as --pooling spells it; empty if the files do not say
  bool normalize = false;
};

inline constexpr int kDetectorSide = 640;
inline constexpr const char* kPoolingFolder = "1_Pooling";  // sentence-transformers' usual one

struct ModelFacts {
  // The folders that may hold its tokeniser and the like, here or on the hub. The nearest comes first.
  std::vector<std::string> places;
  // The same for the models that it is compared with, whose files it takes if it has none of its own.
  std::vector<std::vector<std::string>> peer_places;
  std::vector<std::vector<TensorInfo>> peer_inputs;
  std::optional<std::string> tokenizer;           // in place of the one that the options name
  std::function<Path(const std::string&)> fetch;  // from the hub
  std::function<std::set<std::string>()>
      positives;  // the inputs by which it divides, or takes a root or a logarithm of; slow
  std::function<Metadata()> metadata = [] { return Metadata(); };  // inside the model's file
  // These two hold where its files do not say.
  std::optional<Preprocess> preprocess;  // absent: a classifier's
  int usual_side = 224;                  // of an image whose size it leaves open
  std::string file_name;
  std::vector<Signature> signatures;
  bool keeps_state = false;  // inside it, from run to run
  std::optional<double>
      window_seconds;  // if present a clip is taken in windows, of this length where its input has none

  ModelFacts alone() const;  // with no peers
  // Whether a peer has inputs of these names, and so is likely the same model.
  bool has_twin(const std::vector<TensorInfo>& inputs) const;

  // Its own places, and then each peer's.
  std::vector<std::vector<std::string>> all_places() const;
  std::optional<Path> find(const std::string& name) const;
  std::optional<Path> find_in(const std::string& place, const std::string& name) const;

  // Absent unless that key of that JSON file is a whole number above 0.
  std::optional<std::int64_t> count(const std::string& file, const std::string& key) const;
  // How many tokens it is sure to take.
  std::optional<std::int64_t> most_positions() const;
  // Its `model_type` in transformers, or its `task` in Ultralytics, or nothing.
  std::string model_type() const;
  std::string ultralytics_task() const;

  AudioConfig audio_config() const;
  SentenceConfig sentence_config() const;
  // Throws for a step that nndyno does not have.
  PoolingConfig pooling_config() const;
  // In order; none if its files have none.
  std::vector<std::string> class_names() const;
};

}  // namespace nndyno
