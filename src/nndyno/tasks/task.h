// A kind of quality: the samples and their truth, the subjects that answer them, and a scorer for each of those.
#pragma once

#include "nndyno/engine/runner.h"
#include "nndyno/samples/order.h"
#include "nndyno/tasks/options.h"

namespace nndyno {

using Metrics = std::map<std::string, double>;

// Whether it holds floats, and all are NaN or infinity.
bool is_blank(const Tensor& output);

// Thrown by a scorer for answers that fail the evaluation itself, where the model ran without a fault.
struct FailedCheck : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Adds up one subject's answers, against a truth or the first subject's. It loads nothing.
class Scorer {
 public:
  virtual ~Scorer() = default;

  // `first` is the first subject's answer to the same sample, if it gave one. For that subject it is `ours`.
  virtual void add(const Answer& ours, const Answer* first) = 0;
  // A sample that came after the budget was spent, and so counts as wrong.
  virtual void miss(std::int32_t /*sample*/) {}
  // The task's main figure over the answers so far, where there is a truth.
  virtual std::optional<double> figure() const { return std::nullopt; }
  // Fills in the metrics, and the details of the evaluation with its comparison.
  virtual void describe(Result& result) const = 0;
};

// How far an evaluation has come.
struct Tally {
  std::size_t done = 0;
  std::size_t count = 0;
  const char* unit = "sample";
};

class Task : public BatchSource {
 public:
  // One for each job, in order. One that cannot start has its result already.
  virtual std::vector<Subject*> start() = 0;
  // `first` is that of the first subject, or null for that one itself.
  virtual std::unique_ptr<Scorer> scorer(const Scorer* first) const = 0;
  virtual Tally tally() const = 0;
  // Of the audio that a sample holds, or else that was made of it. 0 if there is none.
  virtual double seconds_of(const Answer& /*answer*/) const { return 0; }
  // What it knows to be left out of the dataset before any sample has run, in words. Empty if nothing is.
  virtual std::string known_gaps() const { return {}; }
  // Once the samples have run: adds what it knows of the dataset to the document.
  virtual void describe(Document& document) const = 0;
  // Gives the result of one subject, which answered `reached` samples, its evaluation, by way of its scorer.
  virtual void conclude(std::size_t subject, std::int64_t reached, Scorer& scorer) = 0;
};

// The samples that say nothing new of how a model will do on others.
struct Withheld {
  std::span<const SampleKey> fitted;  // those on which a model was fitted
  bool repeats = false;               // all but the first of those that are the same
};

// What a task is made from. All must outlive it.
struct Assignment {
  const EvalOptions& options;
  std::vector<Job>& jobs;
  Device& device;
  Withheld withheld;
};

}  // namespace nndyno
