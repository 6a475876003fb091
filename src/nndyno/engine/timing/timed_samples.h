// Times jobs on samples, for each command that times a model's runs.
#pragma once

#include <deque>

#include "nndyno/engine/timing/paired.h"
#include "nndyno/engine/timing/sustained.h"
#include "nndyno/samples/made_audio.h"
#include "nndyno/samples/model_samples.h"

namespace nndyno {

struct InputChoice {
  std::string label;  // what the sweeps and the cycle set, such as "batch=8"; empty if nothing
  InputOptions options;
};

// How one job is run.
struct Conditions {
  std::vector<InputChoice> inputs;  // one, or one for each shape of a cycle
  Traffic traffic;
  std::string group;              // times are compared only within one
  std::vector<const Job*> peers;  // whose models' files and sizes may stand in for its own
  // Models of one family get the same tensors, unless each prepares them by its own files. Null is a family too.
  const Model* family = nullptr;
};

// One model's runs at one choice of inputs.
struct Drawn {
  std::vector<TensorInfo> declared;
  Draw draw;
  SampleRecord record;
  std::vector<Warning> warnings;  // of the inputs, and so of every job that gets them
  bool generated = false;
  std::optional<std::int64_t> audio_rate;

  // The steps that give its answer of that number: one, or all of a stream's clip. None past the last.
  std::vector<protocol::Step> steps_of(std::size_t answer) const;
};

class TimedSamples {
 public:
  struct Options {
    TimingOptions timing;
    RoundExtras extras;
    bool other_models = false;  // an input flag may be meant for one of those
    // Gets the outputs of the first run at each step of a cycle, and says whether it wants the next run's.
    std::function<bool(Job&, std::size_t step, std::size_t run, std::vector<Tensor>)> on_answer;
    bool later_answers = false;
    std::optional<int> usual_side;   // of an image whose size is open, if the task has its own
    std::optional<SameStart> start;  // of long runs; absent: as the document found the device
  };

  // There are conditions for each job.
  TimedSamples(std::span<Job> jobs, const std::vector<Conditions>& conditions, Options options, Device& device)
      : jobs_(jobs), conditions_(conditions), options_(std::move(options)), device_(device) {}

  void time(Document& document, std::uint64_t seed);

  // These are for jobs that have been timed.
  const Drawn& drawn(const Job& job, std::size_t step = 0) const { return *drawn_.at(key_of(job, step)); }
  // Timing may pass over the one sample that needs the most memory, so this runs each shape in one fresh process.
  void raise_peak(Job& job) const;
  Duration time_first_answer(Job& job);
  // From its first answer on. Absent unless an output is a waveform.
  std::optional<MadeAudio> made_audio_of(const Job& job) const { return made_.at(&job); }

 private:
  using Key = std::tuple<const Model*, std::string, std::string>;  // with the signature, and the label of the inputs

  const Conditions& conditions_of(const Job& job) const { return conditions_[&job - jobs_.data()]; }
  Key key_of(const Job& job, std::size_t step) const;
  ModelFacts facts_for(const Job& job) const;
  std::unique_ptr<TimingMode> mode_for(Job& job);
  Workload workload_for(Job& job);
  std::vector<protocol::Step> steps_for(Job& job, const std::vector<TensorInfo>& declared);
  const Drawn& draw_for(const Job& job, std::size_t step, const std::vector<TensorInfo>& declared);
  Drawn& draw(const Job& job, const InputChoice& choice, const std::vector<TensorInfo>& declared);
  bool take_answer(Job& job, std::size_t step, std::size_t run, std::vector<Tensor> outputs) const;
  void take_first_outputs(Job& job, std::vector<Tensor> outputs);
  void answer_clips(Job& job) const;

  std::span<Job> jobs_;
  const std::vector<Conditions>& conditions_;
  Options options_;
  Device& device_;
  std::deque<Drawn> draws_;
  std::map<Key, const Drawn*> drawn_;
  std::map<Key, const Drawn*> of_family_;
  std::map<std::pair<std::string, std::int64_t>, const Draw*> first_draws_;  // by label, and the count of samples
  std::map<const Job*, std::shared_ptr<RunAudio>> audio_;
  std::map<const Job*, std::optional<MadeAudio>> made_;
};

}  // namespace nndyno
