// The user's samples as batches. Each is read once, on every CPU, however many subjects take it.
#pragma once

#include <future>

#include "nndyno/engine/runner.h"
#include "nndyno/samples/preparer.h"

namespace nndyno {

class SampleFeed final : public BatchSource {
 public:
  // Gives a sample its truth, and adds that to its checksum. Called from several threads; throws if it is broken.
  using AddTruth = std::function<std::uint32_t(Sample&, std::uint32_t checksum)>;

  // `chosen` are places in the source, and `preparers` has one for each subject, or null. Where decoding images takes a
  // good part of the time, most batches are run while the next is being decoded, unless `time_all`.
  SampleFeed(const SampleSource& source, std::vector<std::int32_t> chosen, std::vector<const Preparer*> preparers,
             AddTruth add_truth, bool time_all);

  std::optional<Batch> next(const Demand& demand) override;

  std::size_t size() const { return chosen_.size(); }
  std::size_t done() const { return done_; }
  // The chosen samples, less those that were found broken.
  std::vector<std::int32_t> sound() const;
  const std::vector<std::string>& broken() const { return broken_; }  // why each could not be used
  const std::string& checksums() const { return checksums_; }
  const Truncations& truncations() const { return truncations_; }

 private:
  struct Loaded {
    std::vector<Inputs> inputs;  // for each preparer
    std::shared_ptr<const Truth> truth;
    std::uint32_t checksum = 0;
    std::optional<std::string> problem;
  };
  using Preparers = std::vector<const Preparer*>;

  Loaded load(std::int32_t index, const Preparers& preparers) const;
  std::vector<Loaded> load_all(std::size_t first, std::size_t count, const Preparers& preparers) const;
  void serve(std::vector<Loaded> loaded, Batch& batch);

  const SampleSource& source_;
  std::vector<std::int32_t> chosen_;
  Preparers preparers_;
  AddTruth add_truth_;
  bool time_all_;
  std::size_t done_ = 0;
  std::size_t sample_bytes_ = 1;  // the most so far
  std::size_t timed_ = 0;
  std::size_t untimed_ = 0;
  Duration decoding_{};  // of one sample, with the machine to itself
  std::vector<std::string> broken_;
  std::set<std::int32_t> broken_places_;
  std::string checksums_;
  Truncations truncations_;
  Preparers preparers_ahead_;
  std::future<std::vector<Loaded>> ahead_;
};

}  // namespace nndyno
