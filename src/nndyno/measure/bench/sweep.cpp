#include "nndyno/measure/bench/sweep.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "nndyno/core/text.h"
#include "nndyno/engine/timing/options.h"

namespace nndyno {
namespace {

constexpr std::size_t kMostPoints = 100;
constexpr std::string_view kShapeOf = "shape.";

enum class Varied { concurrency, rate, shape, dimension, option };

// A variation, with its key understood and its values in one spelling.
struct Axis {
  Varied kind = Varied::option;
  std::string key;
  std::vector<std::string> values;
  bool follows = false;  // it moves with the sweep before it

  std::string text(std::size_t at) const { return key + "=" + values[at]; }
  bool shapes_inputs() const { return kind == Varied::shape || kind == Varied::dimension; }
};

using VariedKinds = std::map<std::string, Varied>;

// Where two things have one name, the first here has it.
VariedKinds varied_kinds_of(const std::vector<Job>& jobs) {
  VariedKinds kinds{{"concurrency", Varied::concurrency}, {"rate", Varied::rate}, {"shape", Varied::shape}};
  for (const Choice& option : common_options()) kinds.emplace(option.name, Varied::option);
  for (const Job& job : jobs) {
    for (const Signature& signature : job.model->summary.signatures) {
      for (const TensorInfo& input : signature.inputs) {
        for (const std::string& name : input.dim_names) kinds.emplace(name, Varied::dimension);
        kinds.emplace(input.name, Varied::shape);
      }
    }
  }
  kinds.erase("");
  return kinds;
}

void add_runtime_options(VariedKinds& kinds, const std::vector<Job>& jobs, const std::string& key, Device& device) {
  std::set<std::string> asked;
  for (const Job& job : jobs) {
    if (!job.runnable() || !asked.insert(job.result.target).second) continue;
    try {
      for (const Choice& option : device.describe(job.target).options) {
        const std::string& name = option.name;
        const bool under = name.ends_with(".*") && key.starts_with(name.substr(0, name.size() - 1));
        kinds.emplace(under ? key : name, Varied::option);
      }
    } catch (const Error&) {
      kinds.emplace(key, Varied::option);  // its jobs meet the same error, and report it
    }
  }
}

std::string one_spelling(Varied kind, const std::string& value) {
  if (kind == Varied::option) return value;
  if (kind == Varied::shape) return shape_text(parse_shape(value));
  if (kind == Varied::rate && parse_number(value)) return fmt::format("{}", *parse_number(value));
  if (parse_integer(value) >= 0) return std::to_string(*parse_integer(value));
  throw bad_input(fmt::format("'{}' is not a {}number of 0 or more", value, kind == Varied::rate ? "" : "whole "));
}

bool follows_another(const Variation& sweep, const BenchOptions& options) {
  return std::ranges::count(options.sweeps_together, sweep.key) > 0;
}

Axis axis_of(const Variation& variation, bool cycled, const std::vector<Job>& jobs, Device& device) try {
  const auto& [key, values] = variation;
  VariedKinds kinds = varied_kinds_of(jobs);
  if (key.starts_with(kShapeOf)) kinds.emplace(key, Varied::shape);
  if (cycled) std::erase_if(kinds, [](const auto& pair) { return !Axis{pair.second}.shapes_inputs(); });
  if (!cycled && !kinds.contains(key)) add_runtime_options(kinds, jobs, key, device);
  if (!kinds.contains(key)) {
    std::vector<std::string> names;
    for (const auto& [name, kind] : kinds) names.push_back(name);
    throw bad_input(unknown_name(cycled ? "input or dimension" : "option, input or dimension", key, names));
  }
  Axis axis{kinds.at(key), key};
  for (const std::string& given : values) {
    axis.values.push_back(one_spelling(axis.kind, given));
  }
  return axis;
} catch (const Error& error) {
  throw bad_input(fmt::format("{} {}: {}", cycled ? "--cycle" : "--sweep", variation.key, error.what()));
}

// A shape with no name is for the only input, or else for each dynamic one of its rank that has no shape yet.
std::vector<std::string> inputs_meant(const Axis& axis, const Shape& shape, const Model& model,
                                      const InputOptions& options) {
  if (axis.key != "shape") return {axis.key.starts_with(kShapeOf) ? axis.key.substr(kShapeOf.size()) : axis.key};
  std::vector<std::string> names;
  if (const auto& signatures = model.summary.signatures; signatures.size() == 1 && signatures[0].inputs.size() > 1) {
    for (const TensorInfo& input : signatures[0].inputs) {
      const bool free = (input.bounded || !is_static(input.shape)) && !options.shapes.contains(input.name);
      if (free && input.shape.size() == shape.size()) names.push_back(input.name);
    }
  }
  return names.empty() ? std::vector<std::string>{""} : names;
}

void choose(InputChoice& choice, const Axis& axis, std::size_t at, const Model& model) {
  InputOptions& options = choice.options;
  bool fresh = true;
  if (axis.kind == Varied::dimension) {
    fresh = options.dims.emplace(axis.key, *parse_integer(axis.values[at])).second;
  } else {
    const Shape shape = parse_shape(axis.values[at]);
    for (const std::string& name : inputs_meant(axis, shape, model, options))
      fresh &= options.shapes.emplace(name, shape).second;
  }
  if (!fresh) throw bad_input(axis.key + " is varied, so --shape or --dim cannot also fix it");
  choice.label += (choice.label.empty() ? "" : " ") + axis.text(at);
}

void set_target_option(Job& job, const std::string& option, Device& device) {
  const auto label = job.target.label;
  job.target = parse_target(target_text(job.target) + "," + option);
  job.target.label = label;
  job.result.target = target_text(job.target);
  try {
    device.provide(job.target);
  } catch (const Error& error) {
    job.result.fail(error);
  }
}

// What sets a result apart from a plain one of its model, besides its target.
std::string name_suffix(const std::string& inputs, const Traffic& traffic, const std::vector<Axis>& cycles) {
  std::vector<std::string> parts;
  if (!inputs.empty()) parts.push_back(inputs);
  if (traffic.concurrency) parts.push_back(fmt::format("concurrency={}", *traffic.concurrency));
  if (traffic.rate) parts.push_back(fmt::format("rate={}", *traffic.rate));
  for (const Axis& axis : cycles) parts.push_back(fmt::format("cycle {}={}", axis.key, join(axis.values, ",")));
  return parts.empty() ? "" : " [" + join(parts, " ") + "]";
}

class Spread {
 public:
  Spread(const std::vector<Job>& jobs, const BenchOptions& options, Device& device)
      : options_(options), device_(device), rivals_(std::ranges::count_if(jobs, &Job::runnable) > 1) {
    for (const Variation& sweep : options.sweeps) {
      sweeps_.push_back(axis_of(sweep, false, jobs, device));
      sweeps_.back().follows = follows_another(sweep, options);
      if (!sweeps_.back().follows) points_ *= sweep.values.size();
    }
    refuse_repeats();
    for (const Variation& cycle : options.cycles) cycles_.push_back(axis_of(cycle, true, jobs, device));
  }

  std::size_t points() const { return points_; }

  // The last sweep moves fastest.
  Conditions move_to(std::size_t point, Job& job) const {
    Conditions conditions{.traffic = options_.traffic};
    InputChoice inputs{.options = options_.inputs};
    Point record{job.result.name, job.result.target};
    for (std::size_t stride = points_; const Axis& axis : sweeps_) {
      if (!axis.follows) stride /= axis.values.size();
      const std::size_t at = point / stride % axis.values.size();
      record.values[axis.key] = axis.values[at];
      if (axis.shapes_inputs()) choose(inputs, axis, at, *job.model);
      if (axis.kind == Varied::concurrency) conditions.traffic.concurrency = parse_integer(axis.values[at]);
      if (axis.kind == Varied::rate) conditions.traffic.rate = parse_number(axis.values[at]);
      if (axis.kind == Varied::option) set_target_option(job, axis.text(at), device_);
    }
    check_traffic(conditions.traffic, options_.timing);
    // Rivals meet at each point. One alone meets itself, wherever it is given the same work.
    conditions.group =
        rivals_ ? std::to_string(point) : fmt::format("{} {}", inputs.label, conditions.traffic.rate.value_or(0));
    conditions.inputs.assign(cycles_.empty() ? 1 : cycles_.front().values.size(), inputs);
    for (const Axis& axis : cycles_) {
      for (std::size_t at = 0; at < axis.values.size(); ++at) choose(conditions.inputs[at], axis, at, *job.model);
    }
    job.result.name += name_suffix(inputs.label, conditions.traffic, cycles_);
    if (job.result.name != record.model || !sweeps_.empty()) job.result.point = std::move(record);
    return conditions;
  }

 private:
  // Sweeps that move together may each repeat a value, but not all at once.
  void refuse_repeats() const {
    for (auto first = sweeps_.begin(); first != sweeps_.end();) {
      const auto end = std::find_if(first + 1, sweeps_.end(), [](const Axis& axis) { return !axis.follows; });
      std::set<std::string> seen;
      for (std::size_t at = 0; at < first->values.size(); ++at) {
        std::vector<std::string> values;
        for (const Axis& axis : std::span(first, end)) values.push_back(axis.values[at]);
        if (!seen.insert(join(values, " with ")).second)
          throw bad_input(fmt::format("--sweep {}: {} is given twice", first->key, join(values, " with ")));
      }
      first = end;
    }
  }

  const BenchOptions& options_;
  Device& device_;
  bool rivals_;
  std::vector<Axis> sweeps_;
  std::vector<Axis> cycles_;
  std::size_t points_ = 1;
};

}  // namespace

void check_variations(const BenchOptions& options) {
  check_traffic(options.traffic, options.timing);
  std::set<std::string> keys;
  if (options.traffic.concurrency) keys.insert("concurrency");
  if (options.traffic.rate) keys.insert("rate");
  const auto sweeps = [&](const char* key) { return std::ranges::count(options.sweeps, key, &Variation::key) > 0; };
  if (options.timing.sustain && (!keys.empty() || sweeps("concurrency") || sweeps("rate") || !options.cycles.empty()))
    throw bad_input("--sustain times one request after another, so a concurrency, a rate or --cycle cannot apply");
  const auto check = [&](std::string_view flag, const Variation& variation) {
    const auto& [key, values] = variation;
    if (key.empty() || values.empty() || std::ranges::count(values, "") > 0)
      throw bad_input(fmt::format("{} takes KEY=VALUE,VALUE..., like shape=1x64,1x128", flag));
    if (!keys.insert(key).second) throw bad_input(fmt::format("{} {}: another flag sets that too", flag, key));
  };
  for (std::size_t points = 1; const Variation& sweep : options.sweeps) {
    check("--sweep", sweep);
    const bool follows = follows_another(sweep, options);
    if (follows && (&sweep == options.sweeps.data() || sweep.values.size() != (&sweep - 1)->values.size()))
      throw bad_input(fmt::format("--together: {} needs as many values as the sweep that it moves with", sweep.key));
    if (!follows) points *= sweep.values.size();
    if (points > kMostPoints) throw bad_input(fmt::format("the sweeps multiply to more than {} points", kMostPoints));
  }
  for (const Variation& cycle : options.cycles) {
    if (keys.contains("concurrency") || keys.contains("rate"))
      throw bad_input("--cycle times one request after another, so a concurrency or a rate cannot apply");
    if (options.timing.with_energy())
      throw bad_input(
          "--cycle also runs each shape a second time, and --energy cannot tell those runs apart; use --sweep");
    check("--cycle", cycle);
    if (cycle.values.size() < 2 || cycle.values.size() > kMostPoints)
      throw bad_input(fmt::format("--cycle {} takes from 2 to {} values", cycle.key, kMostPoints));
    if (cycle.values.size() != options.cycles.front().values.size())
      throw bad_input("several --cycle flags move together, so each needs the same number of values");
  }
}

void record_variations(Settings& settings, const BenchOptions& options) {
  if (const auto concurrency = options.traffic.concurrency) settings["concurrency"] = std::to_string(*concurrency);
  if (const auto rate = options.traffic.rate) settings["rate"] = fmt::format("{}", *rate);
  for (const auto& [key, values] : options.sweeps) settings["sweep." + key] = join(values, ",");
  if (!options.sweeps_together.empty()) settings["sweeps_together"] = join(options.sweeps_together, ",");
  for (const auto& [key, values] : options.cycles) settings["cycle." + key] = join(values, ",");
}

std::vector<Conditions> spread_jobs(std::vector<Job>& jobs, const BenchOptions& options, Device& device) {
  // With nothing to run, the keys cannot be understood, and the jobs' own errors say more.
  if (std::ranges::none_of(jobs, &Job::runnable)) return std::vector<Conditions>(jobs.size());
  const Spread spread(jobs, options, device);
  std::vector<Conditions> conditions;
  for (const Job& job : std::exchange(jobs, {})) {
    if (!job.runnable()) {
      jobs.push_back(job);
      conditions.emplace_back();
      continue;
    }
    for (std::size_t point = 0; point < spread.points(); ++point)
      conditions.push_back(spread.move_to(point, jobs.emplace_back(job)));
  }
  return conditions;
}

}  // namespace nndyno
