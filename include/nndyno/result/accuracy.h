// The parts of a result that eval and score fill in. docs/result.schema.json describes each key.
#pragma once

#include <map>

#include "nndyno/core/duration.h"
#include "nndyno/data/image/preprocess.h"

namespace nndyno {

NNDYNO_ENUM(AccuracyVerdict, inconclusive, better, worse)

struct Bounds {
  double low = 0;
  double high = 0;
  NNDYNO_FIELDS(low, high)
};

struct ClassAccuracy {
  std::string name;
  std::int64_t count = 0;
  double value = 0;
  std::optional<std::vector<double>> precision_50;
  NNDYNO_FIELDS(name, count, value, precision_50)
};

struct Confusion {
  std::string truth;
  std::string answer;
  std::int64_t count = 0;
  NNDYNO_FIELDS(truth, answer, count)
};

struct Flip {
  std::string image;
  std::optional<std::string> truth;
  std::string baseline;
  std::string answer;
  std::optional<std::string> thumbnail;  // a JPEG file, in Base64
  NNDYNO_FIELDS(image, truth, baseline, answer, thumbnail)
};

struct WorstSample {
  std::string sample;
  double value = 0;
  std::optional<std::string> truth;
  std::optional<std::string> answer;
  std::optional<std::string> thumbnail;  // a JPEG file, in Base64
  NNDYNO_FIELDS(sample, value, truth, answer, thumbnail)
};

struct WorstSamples {
  std::string figure;  // what each one's value is
  std::vector<WorstSample> samples;
  NNDYNO_FIELDS(figure, samples)
};

// Against the first result, on the images that count for both.
struct AccuracyComparison {
  std::int64_t images = 0;
  std::optional<double> difference;
  std::optional<Bounds> interval;
  std::optional<double> p_value;
  std::optional<AccuracyVerdict> verdict;
  std::optional<std::int64_t> gained;
  std::optional<std::int64_t> lost;
  std::int64_t flip_count = 0;
  std::vector<Flip> flips;
  std::optional<std::int64_t> baseline;    // its place in `results`
  std::optional<std::string> cannot_tell;  // why there is no verdict
  NNDYNO_FIELDS(images, difference, interval, p_value, verdict, gained, lost, flip_count, flips, baseline, cannot_tell)
};

struct PreprocessTrial {
  std::string flags;
  double value = 0;
  NNDYNO_FIELDS(flags, value)
};

struct PreprocessCheck {
  std::int64_t images = 0;
  double current = 0;
  std::vector<PreprocessTrial> trials;  // best first
  bool clearly_better = false;          // the first of them
  NNDYNO_FIELDS(images, current, trials, clearly_better)
};

struct EvalRecord {
  std::string task = "classify";
  std::int64_t images = 0;
  std::int64_t reached = 0;
  std::vector<std::string> broken;
  std::optional<Duration> budget_ns;
  std::optional<Duration> spent_ns;
  std::optional<Preprocess> preprocess;
  std::optional<std::int64_t> label_offset;
  std::map<std::string, Bounds> intervals;
  std::vector<ClassAccuracy> classes;  // worst first
  std::vector<Confusion> confusions;
  std::optional<std::vector<double>> precision_50;
  std::optional<std::vector<double>> precision_75;
  std::optional<AccuracyComparison> comparison;
  std::optional<bool> pareto;
  std::optional<PreprocessCheck> check;
  // These let `compare` pair it with a later run on the same images.
  std::optional<std::string> images_hash;
  std::optional<std::string> right;              // a 1 or a 0 for each image
  std::optional<std::vector<double>> jackknife;  // AP without each group of images in turn
  std::int64_t left_out = 0;                     // images, rows of the truth and folders that no figure counts
  std::optional<std::string> output;             // which of several was scored
  std::optional<std::string> ranked_by;
  std::optional<std::string> data_hash;  // of the samples' contents, the truth and the labels
  std::optional<WorstSamples> worst;
  std::optional<std::string> reading;  // how the outputs were read: a detector's head, or an encoder's pooling
  NNDYNO_FIELDS(task, images, reached, broken, budget_ns, spent_ns, preprocess, label_offset, intervals, classes,
                confusions, precision_50, precision_75, comparison, pareto, check, images_hash, right, jackknife,
                left_out, output, ranked_by, data_hash, worst, reading)

  // The key in `metrics` by which results are ranked and gated.
  std::string headline() const {
    return ranked_by.value_or(task == "classify" ? "top_1" : "AP");  // the first release stored no key
  }
};

}  // namespace nndyno
