#include "nndyno/engine/profile/causes.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "nndyno/core/containers.h"
#include "nndyno/engine/profile/matching.h"
#include "nndyno/stats/mean.h"

namespace nndyno::profiling {
namespace {

using enum CauseKind;
using Matches = std::vector<const Match*>;
using Series = std::vector<double>;  // a time in each process

constexpr double kLeastOfRun = 0.005;  // a cause is at least these shares of a run and of the difference
constexpr double kLeastOfDifference = 0.02;
constexpr double kLeastOfOperator = 0.1;  // by which one must change to count alone
constexpr double kHoldsBack = 0.2;        // of its time, from which a faster model's cost comes before its gains
constexpr std::size_t kMostLayers = 10;

CauseKind opposite_of(CauseKind kind) {
  return static_cast<CauseKind>(static_cast<int>(kind) + static_cast<int>(in_integers));
}

Estimate estimate_of(const Series& series) {
  RunningMean mean;
  for (const double time : series) mean.add(time);
  return mean.estimate();
}

// 1 or -1 if it is clearly beyond 0 and measures at least `least`, and otherwise 0.
int sign_of(const Series& series, double least) {
  const auto [value, interval] = estimate_of(series);
  if (!interval || std::abs(value) < least) return 0;
  return interval->low > 0 ? 1 : interval->high < 0 ? -1 : 0;
}

Series plus(Series series, const Series& more, double factor = 1) {
  for (std::size_t i = 0; i < series.size(); ++i) series[i] += factor * more[i];
  return series;
}

Series times(Series series, const Series& factors) {
  std::ranges::transform(series, factors, series.begin(), std::multiplies());
  return series;
}

double typical_ns(const Result& result) {
  return result.samples && result.samples->used > 1 ? result.latency->mean_ns : result.latency->median_ns;
}

bool in_float(const Operator* op) {
  return op != nullptr && op->kernel.product && op->kernel.arithmetic == Arithmetic::floats;
}

// A product on weights that the file has quantised, and that is not known to run in float.
bool in_integer(const Operator* op) {
  if (op == nullptr || !op->kernel.product) return false;
  return op->kernel.arithmetic == Arithmetic::integers ||
         (op->kernel.arithmetic == Arithmetic::unknown && op->layer != nullptr);
}

bool gains_integers(const Match* match) { return in_float(match->baseline) && in_integer(match->ours); }

bool any_in_integer(const std::vector<Operator>& operators) {
  return std::ranges::any_of(operators, [](const Operator& op) { return in_integer(&op); });
}

auto count_fusing(const std::vector<Operator>& operators) {
  return std::ranges::count_if(operators, [](const Operator& op) { return op.kernel.fuses && !op.kernel.product; });
}

class Explainer {
 public:
  Explainer(const Result& baseline, const Profiled& of_baseline, const Result& result, const Profiled& of_result)
      : baseline_(baseline),
        result_(result),
        theirs_(operators_of(of_baseline, baseline, of_result)),
        ours_(operators_of(of_result, result, of_baseline)),
        matches_(match_operators(theirs_, ours_)),
        none_(of_result.by_process.front().size()),
        scales_(plus(of_baseline.unprofiled_ns, of_result.unprofiled_ns)),
        same_work_(baseline.model.sha256 == result.model.sha256 &&
                   std::ranges::equal(*baseline.inputs, *result.inputs, {}, &TensorInfo::shape, &TensorInfo::shape)),
        fusions_differ_(count_fusing(theirs_) != count_fusing(ours_)),
        newly_quantized_(any_in_integer(ours_) && !any_in_integer(theirs_)) {
    for (double& scale : scales_) scale = typical_ns(baseline) * (1 + result.comparison->ratio) / std::max(scale, 1.0);
    if (newly_quantized_) gain_ = gain_of_integers();
  }

  Explanation explanation() const {
    const Comparison& comparison = *result_.comparison;
    const auto difference = [&](double ratio) { return (ratio - 1) * typical_ns(baseline_); };
    Explanation found{.difference_ns = difference(comparison.ratio), .processes = std::ssize(none_)};
    if (comparison.low && comparison.high) found.interval = {difference(*comparison.low), difference(*comparison.high)};

    const double least = std::max(kLeastOfRun * (typical_ns(baseline_) + std::max(found.difference_ns, 0.0)),
                                  kLeastOfDifference * std::abs(found.difference_ns));
    Series explained = none_;
    for (const auto& [key, matches] : groups()) {
      const Series added = added_by(matches);
      const auto missed = missed_by(key.kind, matches);
      const int sign = sign_of(plus(added, missed.value_or(none_)), least);
      if (sign == 0) continue;
      found.causes.push_back(cause_of(signed_kind(key.kind, sign, matches), matches, missed));
      explained = plus(explained, added);
    }
    rank(found.causes, typical_ns(baseline_) + found.difference_ns);

    const Estimate sum = estimate_of(explained);
    found.unexplained_ns = found.difference_ns - sum.value;
    if (found.interval && sum.interval) {
      const double half =
          std::hypot(found.interval->high - found.interval->low, sum.interval->high - sum.interval->low) / 2;
      found.unexplained_interval = {found.unexplained_ns - half, found.unexplained_ns + half};
    }
    return found;
  }

 private:
  // The kind is the one that the group has if it adds time.
  struct Group {
    CauseKind kind;
    std::string part;
    int sign = 0;
    auto operator<=>(const Group&) const = default;
  };

  Series time_of(const Matches& matches, const Operator* Match::* side) const {
    Series sum = none_;
    for (const Match* match : matches) sum = match->*side != nullptr ? plus(sum, *(match->*side)->times) : sum;
    return times(sum, scales_);
  }

  Series added_by(const Matches& matches) const {
    return plus(time_of(matches, &Match::ours), time_of(matches, &Match::baseline), -1);
  }

  int direction_of(const Matches& matches, double least_share) const {
    return sign_of(added_by(matches), least_share * estimate_of(time_of(matches, &Match::baseline)).value);
  }

  // The share of their time that the products saved which went from floats to integers, if they clearly did.
  std::optional<Series> gain_of_integers() const {
    Matches quantized;
    for (const Match& match : matches_) {
      if (gains_integers(&match)) quantized.push_back(&match);
    }
    if (direction_of(quantized, kLeastOfOperator) >= 0) return std::nullopt;
    const auto share = [](double before) { return -1 / std::max(before, 1.0); };
    return times(added_by(quantized), mapped(time_of(quantized, &Match::baseline), share));
  }

  Group group_of_lone(const Operator& op) const {
    // Quantising adds no work but its conversions.
    const bool absorbed =
        same_work_ || op.fused_in_other || ((fusions_differ_ || newly_quantized_) && !op.kernel.product);
    return {absorbed ? lost_fusion : more_work};
  }

  // Absent if the same kernel does the same work in the same place, for all that we know.
  std::optional<Group> group_of(const Match& match) const {
    const auto& [theirs, own] = match;
    const Operator& any = own != nullptr ? *own : *theirs;
    const bool paired = theirs != nullptr && own != nullptr;
    if (paired ? theirs->cost->ran_on != own->cost->ran_on && theirs->off_accelerator != own->off_accelerator
               : any.off_accelerator)
      return Group{fell_back, "", own != nullptr && own->off_accelerator ? 1 : -1};
    const bool resized = paired && theirs->size() && own->size() && theirs->size() != own->size();
    const bool alike = paired && !resized && theirs->cost->type == own->cost->type &&
                       theirs->kernel.arithmetic == own->kernel.arithmetic;
    if (any.converts() && !alike && !resized) {
      const bool of_weights = any.kernel.role == Role::type_conversion && any.layer != nullptr && any.layer->constant;
      return Group{of_weights ? weights_dequantized : conversions};
    }
    if (!paired) return group_of_lone(any);
    if (resized) return Group{more_work};
    const bool has_weights = own->layer != nullptr && own->layer->has_weights;
    if (in_float(own) && (in_integer(theirs) || (newly_quantized_ && has_weights)))
      return Group{left_in_float, std::string(name_of(*own->kernel.product))};
    return alike ? std::nullopt : std::optional(Group{kind_of_slowing(match), own->cost->type});
  }

  CauseKind kind_of_slowing(const Match& match) const {
    if (baseline_.runtime->threads != result_.runtime->threads) return fewer_threads;
    return same_work_ || (match.baseline->size() && match.ours->size()) ? slow_kernel : slower_layers;
  }

  // Operators that only take another time are noise, unless the runs differ as a whole. Each then counts if it has
  // clearly changed, alone or with the rest of its type.
  void add_retimed(std::map<Group, Matches>& groups, const Matches& alike) const {
    const Verdict verdict = result_.comparison->verdict;
    if (verdict != Verdict::faster && verdict != Verdict::slower) return;
    std::map<std::string, Matches> rests;
    const auto add = [&](const Match* match, int sign) {
      const CauseKind kind = kind_of_slowing(*match);
      groups[{kind, kind == fewer_threads ? "" : match->ours->cost->type, sign}].push_back(match);
    };
    for (const Match* match : alike) {
      const int sign = direction_of({match}, kLeastOfOperator);
      sign != 0 ? add(match, sign) : rests[match->ours->cost->type].push_back(match);
    }
    for (const auto& [type, rest] : rests) {
      const int sign = direction_of(rest, kLeastOfOperator / 5);
      for (const Match* match : sign != 0 ? rest : Matches()) add(match, sign);
    }
  }

  // A runtime may have several kernels for one product in integers. Those that are no slower are one cause.
  void join_integer_kernels(std::map<Group, Matches>& groups) const {
    std::map<Group, Matches> joined;
    std::erase_if(groups, [&](const auto& group) {
      const Matches& matches = group.second;
      if (group.first.kind == more_work || !std::ranges::all_of(matches, gains_integers) ||
          direction_of(matches, 0) > 0)
        return false;
      for (const Match* match : matches)
        joined[{slow_kernel, std::string(name_of(*match->ours->kernel.product)), -1}].push_back(match);
      return true;
    });
    groups.merge(joined);
  }

  std::map<Group, Matches> groups() const {
    std::map<Group, Matches> groups;
    if (same_work_ && baseline_.target == result_.target) return groups;
    Matches alike;
    for (const Match& match : matches_) {
      const auto group = group_of(match);
      (group ? groups[*group] : alike).push_back(&match);
    }
    join_integer_kernels(groups);
    add_retimed(groups, alike);
    return groups;
  }

  CauseKind signed_kind(CauseKind kind, int sign, const Matches& matches) const {
    if (kind == fewer_threads && (sign > 0) != (result_.runtime->threads < baseline_.runtime->threads))
      kind = slower_layers;
    if (kind == more_work && (sign > 0 ? -1 : 1) * added_macs_of(matches).value_or(0) > 0) kind = slower_layers;
    const auto falls_back = [](const Match* match) { return match->ours != nullptr && match->ours->off_accelerator; };
    if (kind == fell_back && (sign > 0) != std::ranges::any_of(matches, falls_back)) kind = slow_kernel;
    if (sign > 0) return kind;
    if (kind == left_in_float) return fast_kernel;
    return std::ranges::all_of(matches, gains_integers) && kind != more_work ? in_integers : opposite_of(kind);
  }

  static std::optional<std::int64_t> added_macs_of(const Matches& matches) {
    std::int64_t added = 0;
    for (const Match* match : matches) {
      for (const auto& [op, sign] : {std::pair(match->baseline, -1), std::pair(match->ours, 1)}) {
        if (op == nullptr || !op->kernel.product) continue;
        if (!op->cost->macs) return std::nullopt;
        added += sign * *op->cost->macs;
      }
    }
    return added != 0 ? std::optional(added) : std::nullopt;
  }

  static std::vector<std::string> types_of(const Matches& matches, const Operator* Match::* side) {
    std::map<std::string, double> spent;
    for (const Match* match : matches) {
      if (const Operator* op = match->*side) spent[op->cost->type] += *op->cost->median_ns;
    }
    std::vector<std::string> types = mapped(spent, [](const auto& entry) { return entry.first; });
    std::ranges::stable_sort(types, std::greater(), [&](const std::string& type) { return spent.at(type); });
    return types;
  }

  // What they would have saved in integers.
  std::optional<Series> missed_by(CauseKind kind, const Matches& matches) const {
    if (kind != left_in_float || !gain_) return std::nullopt;
    return times(time_of(matches, &Match::baseline), *gain_);
  }

  std::vector<std::string> layers_of(CauseKind kind, const Matches& matches) const {
    auto changes = mapped(matches, [&](const Match* match) {
      const Series cost = plus(added_by({match}), missed_by(kind, {match}).value_or(none_));
      return std::pair((kind < in_integers ? 1 : -1) * estimate_of(cost).value,
                       match->ours != nullptr ? match->ours : match->baseline);
    });
    std::ranges::stable_sort(changes, std::greater(), [](const auto& change) { return change.first; });
    changes.resize(std::min(changes.size(), kMostLayers));
    return mapped(changes, [](const auto& change) { return change.second->name(); });
  }

  TimeCause cause_of(CauseKind kind, const Matches& matches, const std::optional<Series>& missed) const {
    const Estimate added = estimate_of(added_by(matches));
    const auto count = [&](const Operator* Match::* side) {
      return std::ranges::count_if(matches, [&](const Match* match) { return match->*side != nullptr; });
    };
    TimeCause cause{.kind = kind,
                    .added_ns = added.value,
                    .interval = *added.interval,
                    .operators = count(&Match::ours),
                    .baseline_operators = count(&Match::baseline),
                    .types = types_of(matches, &Match::ours),
                    .baseline_types = types_of(matches, &Match::baseline),
                    .layers = layers_of(kind, matches)};
    if (missed)
      std::tie(cause.missed_ns, cause.missed_interval) =
          std::pair(estimate_of(*missed).value, estimate_of(*missed).interval);
    if (kind == more_work || kind == less_work) cause.added_macs = added_macs_of(matches);
    const Operator* first = matches.front()->ours;
    if (kind == fell_back && first != nullptr) cause.ran_on = first->cost->ran_on;
    const auto product = first != nullptr ? first->kernel.product : std::nullopt;
    const auto is_such = [&](const Operator* op) { return op != nullptr && op->kernel.product == product; };
    if (product && std::ranges::all_of(matches, is_such, &Match::ours)) {
      cause.products = name_of(*product);
      const bool weighted = kind == left_in_float || kind == in_integers;  // attention's own products have no weights
      const auto counts = [&](const Operator& op) {
        return is_such(&op) && (!weighted || !in_float(&op) || op.layer == nullptr || op.layer->has_weights);
      };
      cause.out_of = std::max(std::ranges::count_if(ours_, counts), cause.operators);
    }
    return cause;
  }

  // Costs come before gains, unless the result is faster and nothing that can be mended holds it back.
  void rank(std::vector<TimeCause>& causes, double run_ns) const {
    const auto holds_back = [&](const TimeCause& cause) {
      return (cause.kind == left_in_float || cause.kind == fell_back || cause.kind == weights_dequantized) &&
             cause.cost_ns() > kHoldsBack * run_ns;
    };
    const bool gains_first = result_.comparison->verdict == Verdict::faster && std::ranges::none_of(causes, holds_back);
    std::ranges::stable_sort(causes, std::greater(), [&](const TimeCause& cause) {
      return std::pair((cause.cost_ns() < 0) == gains_first, std::abs(cause.cost_ns()));
    });
  }

  const Result& baseline_;
  const Result& result_;
  std::vector<Operator> theirs_;
  std::vector<Operator> ours_;
  std::vector<Match> matches_;
  Series none_;
  Series scales_;  // to the timing without a profiler, since the machine's speed changes
  bool same_work_;
  bool fusions_differ_;
  bool newly_quantized_;
  std::optional<Series> gain_;  // of integers, against a baseline in float
};

}  // namespace

Explanation explain(const Result& baseline, const Profiled& of_baseline, const Result& result,
                    const Profiled& of_result) {
  if (result.comparison->cannot_tell) return {.cannot_tell = "there is no verdict to explain"};
  if (of_baseline.by_process.empty() || of_result.by_process.empty())
    return {.cannot_tell = "a profiler reported no operator"};
  if (of_result.by_process.front().size() < 3)
    return {.cannot_tell = "a cause needs an interval, and that needs 3 runs"};
  return Explainer(baseline, of_baseline, result, of_result).explanation();
}

}  // namespace nndyno::profiling
