// What there is to try. The candidates form trees, so that a search need not grow those that start far behind.
#pragma once

#include <deque>
#include <set>

#include "nndyno/engine/plan.h"
#include "nndyno/measure/commands.h"

namespace nndyno {

// A model on a target. A root is a model, an accelerator and a precision; the others differ from their parent in the
// number of threads or in one setting, which should leave the outputs much as they are.
struct Candidate {
  Job job;  // with its last timing
  std::size_t root = 0;
  std::optional<std::size_t> parent;
  bool any_threads = false;
  int settings = 0;  // that were added to the user's own

  std::optional<Result> quality;          // from eval, of this very target
  std::optional<std::string> rejection;   // a limit that it breaks, other than on quality
  bool unjudged = false;                  // that is for a doubt, and not for a figure
  bool only_reference = false;            // or for lying outside the search
  std::vector<LimitCheck> cost_checks;    // of its last timing
  std::set<std::string> limits_in_reach;  // on time, which one of its heats came near
  bool over_memory = false;
  std::optional<double> least_latency_ns;
  bool crowded = false;  // other programs had its threads' cores, when it was last timed
  bool confirmed = false;
  bool mended = false;  // layers of its model have been returned to float, or cannot be
  std::optional<std::pair<Standing, std::string>> spared;  // why it got no long run

  bool works() const { return job.runnable(); }
  bool plain() const { return !parent && settings == 0; }  // a model on a target, as the user could name it
  bool made() const;                                       // its model, or a part, is a copy from --quantize
  bool timed() const { return works() && job.result.latency; }
};

// Each model on each runtime to search. Throws for a model that no target can be given.
std::vector<Job> plan_search(const std::vector<ModelPtr>& models, const std::vector<Target>& targets, Device& device);

class Candidates {
 public:
  using Describe = std::function<const RuntimeInfo&(const Target&)>;

  // Begins with the roots of those jobs, the first model's first.
  Candidates(const std::vector<Job>& jobs, const TuneOptions& options, Describe describe, int cores);

  std::size_t size() const { return all_.size(); }
  Candidate& operator[](std::size_t index) { return all_[index]; }
  const Candidate& operator[](std::size_t index) const { return all_[index]; }

  // Its own, or else its root's. Null if neither has been checked.
  const Result* quality_of(std::size_t index) const;

  // Each adds those children that are not there yet.
  void vary_threads(std::size_t index);
  void vary_settings(std::size_t index, Aim aim);
  // A root that is not there yet.
  void add_root(const Job& job, int settings, bool any_threads);
  // The root, or its child with this many threads.
  std::size_t with_threads(std::size_t root, int threads);
  // The root, or its like in float32.
  std::size_t for_quality(std::size_t root);
  // A root that has been timed, on its runtime's own count of threads, or `otherwise` if that is not known.
  std::size_t as_today(std::size_t root, int otherwise);

 private:
  void add_roots(const Job& plain);
  std::size_t add(Candidate candidate, const Target& target);
  std::vector<Tunable> settings_for(const Job& job, Aim aim);

  Describe describe_;
  std::vector<int> thread_counts_;  // the one for roots first
  int cores_;
  bool threads_given_;
  std::deque<Candidate> all_;
};

// With nothing measured yet.
Job fresh_job(const Job& job);

}  // namespace nndyno
