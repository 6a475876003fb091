// What preparing samples needs to know of a model, besides its inputs.
#pragma once

#include <functional>
#include <set>

#include "nndyno/core/records.h"
#include "nndyno/os/file.h"

namespace nndyno {

// What Hugging Face's exporters write beside a model.
struct AudioConfig {
  std::optional<std::int64_t> sample_rate;
  bool normalize = false;
};

struct ModelFacts {
  // The folders that may hold its tokeniser and the like, here or on the hub. The nearest comes first.
  std::vector<std::string> places;
  // The same for the models that it is compared with, whose files it takes if it has none of its own.
  std::vector<std::vector<std::string>> peer_places;
  std::vector<std::vector<TensorInfo>> peer_inputs;
  std::optional<std::string> tokenizer;  // in place of the one that the options name
  std::function<Path(const std::string&)> fetch;    // from the hub
  std::function<std::set<std::string>()> divisors;  // the inputs by which it divides; slow
  std::optional<Preprocess> preprocess;             // absent: a classifier's
  std::optional<int> usual_side;                    // of an image whose size it leaves open; absent: the image's own

  // Its own places, and then each peer's.
  std::vector<std::vector<std::string>> all_places() const;
  std::optional<Path> find(const std::string& name) const;
  std::optional<Path> find_in(const std::string& place, const std::string& name) const;

  AudioConfig audio_config() const;
  // In order, from config.json; none if it has none.
  std::vector<std::string> class_names() const;
};

}  // namespace nndyno
