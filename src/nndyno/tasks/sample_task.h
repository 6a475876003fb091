#pragma once

#include <mutex>

#include "nndyno/tasks/registry.h"

namespace nndyno {

// A task on samples of any kind. The detail of its Sample is the model's mask of what is not padding, if it has one.
class SampleTask : public Task {
 public:
  std::size_t sample_count() const override { return places_.empty() ? source_.size() : places_.size(); }
  std::string sample_name(std::size_t index) const override;
  std::vector<std::uint32_t> order(std::uint64_t seed) const override;
  SampleRecord record(const Recipe& recipe) const override;
  std::vector<Warning> warnings() const override;

  std::vector<TensorInfo> shapes(const std::vector<TensorInfo>& declared) const override;
  Recipe recipe_for(const std::vector<TensorInfo>& inputs, const std::vector<TensorInfo>& outputs,
                    const ModelFacts& model, std::vector<Warning>& warnings) const override;
  LoadedSample load(std::int32_t index, std::span<const Recipe> recipes) const override;
  std::optional<std::string> thumbnail(const std::string& sample) const override;

 protected:
  // The options must outlive it.
  SampleTask(const EvalOptions& options, const FirstModel& first);

  const SampleSource& source() const { return source_; }

  std::vector<std::uint32_t> places_;  // in the source, unless it takes them all

 private:
  std::size_t place_of(std::size_t index) const { return places_.empty() ? index : places_[index]; }
  InputOptions options_for(const std::vector<TensorInfo>& inputs) const;
  Inputs first_inputs(const InputMaker& maker) const;

  const EvalOptions& options_;
  SampleSource source_;
  mutable std::mutex mutex_;  // for what follows
  mutable std::int64_t truncated_ = 0;
  mutable std::size_t first_truncated_ = SIZE_MAX;
};

}  // namespace nndyno
