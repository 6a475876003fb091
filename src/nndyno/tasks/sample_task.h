// A task in which plain models answer the user's samples.
#pragma once

#include <deque>

#include "nndyno/engine/model_subject.h"
#include "nndyno/engine/sample_feed.h"
#include "nndyno/samples/made_audio.h"
#include "nndyno/tasks/image/image_set.h"
#include "nndyno/tasks/registry.h"

namespace nndyno {

class SampleTask : public Task {
 public:
  std::vector<Subject*> start() override;
  std::optional<Batch> next(const Demand& demand) override { return feed_->next(demand); }
  Tally tally() const override { return {feed_->done(), feed_->size()}; }
  double seconds_of(const Answer& answer) const override;
  std::string known_gaps() const override { return left_out_.count() > 0 ? left_out_.text() : ""; }
  void describe(Document& document) const override;
  void conclude(std::size_t subject, std::int64_t reached, Scorer& scorer) override;

  const EvalOptions& options() const { return assignment_.options; }
  virtual bool has_truth() const { return false; }
  // By a sample's place in the source. A caption quotes a text too, so no message may hold one.
  std::string name(std::size_t index) const;
  std::string caption(std::size_t index) const;

  // Of the chosen samples that are sound, a few that are spread evenly, made ready by each of these.
  SampleFeed trial_feed(std::size_t most, std::vector<const Preparer*> preparers) const;
  ModelFacts facts_of(const Job& job) const;
  // Of a job's answer to a sample.
  std::optional<MadeAudio> made_audio_in(const Answer& answer) const;
  const Observer& observer() const { return assignment_.device.observer(); }

 protected:
  // A truth may have chosen the images.
  explicit SampleTask(const Assignment& assignment, const std::optional<ImageSet>& images = {});

  const SampleSource& source() const { return *source_; }
  const std::vector<Job>& jobs() const { return assignment_.jobs; }
  const Job* first_model() const;  // that could be read

  // For a model's image, unless its files or the flags say otherwise. Absent: a classifier's. `inputs` are those of a
  // sample.
  virtual std::optional<Preprocess> usual_preprocess(const ImageFrame& /*frame*/, const std::vector<Tensor>& /*inputs*/,
                                                     ModelSubject& /*subject*/) const {
    return std::nullopt;
  }
  // Once a subject is ready for its samples.
  virtual void begin(ModelSubject& /*subject*/, const Preparer& /*preparer*/) {}
  // As SampleFeed::AddTruth.
  virtual std::uint32_t add_truth(Sample& /*sample*/, std::uint32_t checksum) const { return checksum; }
  // Any more that the options ask for, once a subject has its figures.
  virtual void finish(ModelSubject& /*subject*/, const Preparer& /*preparer*/, const Scorer& /*scorer*/) const {}

  std::optional<double> window_seconds_;  // as in ModelFacts, for a model that has none of its own
  std::vector<std::int32_t> places_;      // of the samples that count, unless all do
  LeftOut left_out_;
  std::vector<Warning> warnings_;

 private:
  void start(ModelSubject& subject, std::unique_ptr<const Preparer>& preparer);
  Inputs first_inputs(const Preparer& preparer) const;
  std::vector<std::int32_t> chosen_samples() const;
  void refuse_idle_flags() const;
  LeftOut all_left_out() const;
  std::string hash_of_names(std::span<const std::int32_t> samples) const;
  void add_thumbnails(EvalRecord& evaluation) const;

  Assignment assignment_;
  InputOptions inputs_;
  std::unique_ptr<const SampleSource> source_;
  std::deque<ModelSubject> subjects_;
  std::vector<std::unique_ptr<const Preparer>> preparers_;  // of each subject that started
  std::optional<SampleFeed> feed_;
  mutable std::map<const Job*, std::optional<MadeAudio>> made_audio_;
};

// A preset's values, with the whole image stretched over the input.
Preprocess stretched(std::string_view preset);

}  // namespace nndyno
