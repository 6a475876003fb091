#include "nndyno/measure/tune/candidates.h"

#include "nndyno/core/adapter_settings.h"
#include "nndyno/core/fault.h"
#include "nndyno/core/hardware.h"
#include "nndyno/core/wording.h"
#include "nndyno/engine/parts/parts.h"
#include "nndyno/engine/precision.h"
#include "nndyno/store/catalogue.h"

namespace nndyno {
namespace {

std::vector<int> thread_counts(const TuneOptions& options, int cores) {
  std::vector<int> counts(options.threads.begin(), options.threads.end());
  for (int count = 1; options.threads.empty() && count < 2 * cores; count *= 2)
    counts.push_back(std::min(count, cores));
  // Four are seldom far from the best for one request, and one for many.
  const int usual = options.goal == Goal::throughput ? 1 : 4;
  std::ranges::stable_sort(counts, {}, [&](int count) { return std::abs(count - usual); });
  return counts;
}

std::vector<std::string> runtimes_for(const std::vector<ModelPtr>& models, const Device& device) {
  std::vector<std::string> names;
  const auto add_reader = [&](const KnownRuntime& runtime, const Model& model) {
    const bool reads = std::ranges::count(runtime.formats, model.format()) > 0;
    if (reads && std::ranges::count(names, runtime.name) == 0) names.push_back(runtime.name);
    return reads;
  };
  for (const ModelPtr& model : models) {
    bool read = false;
    for (const KnownRuntime& runtime : default_runtimes(device.platform())) read |= add_reader(runtime, *model);
    for (const KnownRuntime& runtime : known_runtimes()) read = read || add_reader(runtime, *model);
  }
  return names;
}

// Each names a runtime, and leaves the accelerator open unless it names one.
std::vector<Target> targets_to_search(std::vector<Target> asked, const std::vector<ModelPtr>& models,
                                      const Device& device) {
  if (asked.empty()) asked.push_back({.runtime = std::string(kAll), .threads = kAnyThreads});
  std::vector<Target> targets;
  for (Target& target : asked) {
    if (target.accelerator == kAll) target.accelerator.reset();
    target.label.reset();  // what to ship must be spelt out
    for (const std::string& name : target.runtime == kAll ? runtimes_for(models, device) : std::vector{target.runtime})
      targets.emplace_back(target).runtime = name;
  }
  return targets;
}

bool has_setting(const Target& target, const std::string& option) {
  if (option == "fp16" || option == "fp32") return target.fp16 || target.fp32;
  return option == "mmap" ? !target.mmap : target.options.contains(option);
}

// Whether it was timed on inputs of one shape, which the runtime left open.
bool could_fix_shapes(const Job& job) {
  const auto& samples = job.result.samples;
  return samples && samples->fixed_shapes == false && !samples->by_size;
}

Target with_setting(Target target, const Tunable& setting) {
  const std::string& option = setting.option;
  if (option == "fp16" || option == "fp32" || option == "mmap") {
    (option == "fp16" ? target.fp16 : option == "fp32" ? target.fp32 : target.mmap) = parse_bool(setting.value) == true;
  } else {
    target.options[option] = setting.value;
  }
  return target;
}

}  // namespace

bool Candidate::made() const {
  const auto& parts = job.model->parts;
  return parts ? parts->encoder->record.recipes || parts->decoders.front()->record.recipes
               : job.model->record.recipes.has_value();
}

Job fresh_job(const Job& job) {
  return {job.model,
          job.target,
          {.name = job.model->name,
           .target = target_text(job.target),
           .device = job.result.device,
           .model = job.model->record}};
}

std::vector<Job> plan_search(const std::vector<ModelPtr>& models, const std::vector<Target>& targets, Device& device) {
  std::vector<Job> jobs = plan_jobs(models, targets_to_search(targets, models, device), device, Unread::skip);
  for (const Job& job : jobs) {
    if (job.result.fault) throw WorkerError(*job.result.fault);
  }
  std::erase_if(jobs, std::not_fn(&Job::runnable));
  for (const ModelPtr& model : models)
    require(std::ranges::count(jobs, model, &Job::model) > 0, "no --on reads " + model->record.source);
  return jobs;
}

Candidates::Candidates(const std::vector<Job>& jobs, const TuneOptions& options, Describe describe, int cores)
    : describe_(std::move(describe)),
      thread_counts_(thread_counts(options, cores)),
      cores_(cores),
      threads_given_(!options.threads.empty()) {
  for (const Job& job : jobs) add_roots(job);
  // Should time run out, each model has then been tried as it is.
  std::ranges::stable_sort(all_, {}, &Candidate::settings);
  for (std::size_t i = 0; i < all_.size(); ++i) all_[i].root = i;
}

void Candidates::add_roots(const Job& plain) {
  const RuntimeInfo& runtime = describe_(plain.target);
  std::vector<Tunable> accelerators;
  std::ranges::copy_if(runtime.tunables, std::back_inserter(accelerators), [&](const Tunable& one) {
    return one.option.empty() && plain.target.accelerator.value_or(one.accelerator) == one.accelerator;
  });
  if (accelerators.empty()) {
    const bool usual = !plain.target.accelerator || runtime.tunables.empty();
    accelerators.push_back({.accelerator = plain.target.accelerator.value_or(""), .threaded = usual});
  }
  for (const Tunable& accelerator : accelerators) {
    Candidate root{.job = plain, .any_threads = accelerator.threaded && plain.target.threads == kAnyThreads};
    Target& target = root.job.target;
    if (!accelerator.accelerator.empty()) target.accelerator = accelerator.accelerator;
    if (target.threads == kAnyThreads) target.threads = root.any_threads ? thread_counts_.front() : 1;
    add(root, target);
    root.settings = 1;
    for (const Tunable& setting : settings_for(root.job, Aim::rougher_speed)) add(root, with_setting(target, setting));
  }
}

void Candidates::add_root(const Job& job, int settings, bool any_threads) {
  add({.job = job, .root = all_.size(), .any_threads = any_threads, .settings = settings}, job.target);
}

std::size_t Candidates::add(Candidate candidate, const Target& target) {
  const auto same = [&](const Candidate& any) {
    return any.job.model == candidate.job.model && any.job.target == target;
  };
  if (const auto found = std::ranges::find_if(all_, same); found != all_.end()) return found - all_.begin();
  candidate.job.target = target;
  candidate.job = fresh_job(candidate.job);
  all_.push_back(std::move(candidate));
  return all_.size() - 1;
}

const Result* Candidates::quality_of(std::size_t index) const {
  for (const std::size_t i : {index, all_[index].root}) {
    if (all_[i].quality && !all_[i].quality->fault) return &*all_[i].quality;
  }
  return nullptr;
}

std::vector<Tunable> Candidates::settings_for(const Job& job, Aim aim) {
  std::vector<Tunable> settings = describe_(job.target).tunables;
  // A file that states the precision of its products leaves the runtime no choice.
  const bool integer_weights = job.model->summary.quantized && !job.model->summary.product_precision;
  std::erase_if(settings, [&](const Tunable& one) {
    return one.option.empty() || one.aim != aim || one.accelerator != job.target.accelerator ||
           has_setting(job.target, one.option) || (one.threaded && job.target.threads == 1) ||
           (one.quantized && !integer_weights) || (one.option == "reshape" && !could_fix_shapes(job)) ||
           (one.option == "fp32" && !fp32_matters(job, describe_(job.target)));
  });
  return settings;
}

std::size_t Candidates::with_threads(std::size_t root, int threads) {
  const Candidate& parent = all_[root];
  if (!parent.any_threads) return root;
  Target target = parent.job.target;
  target.threads = threads;
  // One that does not work has no quality to pass on.
  return add(
      {.job = parent.job, .root = parent.works() ? root : all_.size(), .parent = root, .settings = parent.settings},
      target);
}

std::size_t Candidates::for_quality(std::size_t root) {
  const Candidate& plain = all_[root];
  if (!fp32_matters(plain.job, describe_(plain.job.target))) return root;
  Candidate exact{.job = plain.job, .root = all_.size(), .any_threads = plain.any_threads, .settings = 1};
  if (plain.job.target.fp16) {
    exact.any_threads = false;
    exact.only_reference = true;
    exact.rejection = "it is only the reference for quality, since --on sets fp16";
  }
  return add(exact, in_float32(plain.job).target);
}

std::size_t Candidates::as_today(std::size_t root, int otherwise) {
  const std::optional<InForce>& in_force = all_[root].job.result.in_force;
  const auto own = says(in_force, kOwnThreads) ? parse_integer(in_force->settings.at(kOwnThreads)) : std::nullopt;
  const int threads = own ? static_cast<int>(std::clamp<std::int64_t>(*own, 1, cores_)) : otherwise;
  const std::size_t index = with_threads(root, threads);
  if (index != root && threads_given_ && std::ranges::count(thread_counts_, threads) == 0) {
    all_[index].only_reference = true;
    all_[index].rejection = "it is only the reference for the gain, since --threads leaves it out";
  }
  return index;
}

void Candidates::vary_threads(std::size_t index) {
  for (const int threads : thread_counts_) with_threads(index, threads);
}

void Candidates::vary_settings(std::size_t index, Aim aim) {
  const Candidate& parent = all_[index];
  for (const Tunable& setting : settings_for(parent.job, aim)) {
    add({.job = parent.job, .root = parent.root, .parent = index, .settings = parent.settings + 1},
        with_setting(parent.job.target, setting));
  }
}

}  // namespace nndyno
