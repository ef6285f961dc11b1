// What the gate found, as data that every format is written from.

#ifndef P11BENCH_SRC_JUDGE_GATE_FINDINGS_H_
#define P11BENCH_SRC_JUDGE_GATE_FINDINGS_H_

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "src/judge/changes.h"
#include "src/judge/metrics.h"
#include "src/judge/outcomes.h"

namespace p11bench {

// A source of BASE and its partner in NEW. One is null if that side lacks it.
using SourcePair = std::array<const SourceEntry*, 2>;

struct GateRules {
  std::vector<const Metric*> metrics;
  double threshold = 0;
  bool fails_on_missing = false;
  bool fails_on_inconclusive = false;
};

// A case on one side or, with a limit, a capacity.
struct Subject {
  CaseId id;  // Only its source, for the source's run as a whole.
  std::string name{};
  std::optional<Slo> slo{};
};

enum class Finding { kRegression, kInconclusive, kImproved, kWithinThreshold };
constexpr auto NamesOf(Finding) {
  return std::array{"regression", "inconclusive", "improved",
                    "within-threshold"};
}

// Why a figure is inconclusive.
enum class Doubt { kNone, kNoise, kClient, kLowerBound };
constexpr auto NamesOf(Doubt) {
  return std::array{"", "noise", "client", "lower-bound"};
}

// One metric of one case on both sides.
struct GatedFigure {
  struct OnSide {
    Subject subject;
    double value = 0;
    double excused = 0;  // The best that it could be on a quiet client.
    bool is_lower_bound = false;
    bool is_disturbed = false;
    bool had_outage = false;
    int left_out = 0;  // Repetitions that its client spoiled.
    // For a searched capacity that is only a lower bound.
    std::optional<LimitedBy> search_ended_by{};
  };

  // As a share of BASE: throughput down, or a time up.
  double Slowdown(double ratio) const;

  OnSide base, now;
  const Metric* metric = nullptr;
  Change change;
  std::optional<Estimate> added_time{};
  // Where one run's turns give no interval, what two runs would be allowed.
  // It is no interval, but only a change beyond it counts.
  std::function<double(double)> log_margin{};
  bool is_paced = false;  // A throughput that the load set on both sides.
  Finding finding = Finding::kInconclusive;
  Doubt doubt = Doubt::kNone;
};

// About a case, or one figure of it, that has no GatedFigure to tell it.
struct GateNote {
  enum class Why {
    kMishaps,  // Whatever went wrong in `before` and `after`, if anything.
    kNeitherMeasured,
    kHeld,
    kNoFigureInBase,
    kNoFigureInNew,
    kNoFigure,
    kCapacityMoved,
    kCapacityLost,
    kCapacityGained,
    kNeitherMet,
    kClientDisturbed,
    kOnlyHeavierLoads,
    kClientTooSlow,
    kTooFewRequests
  };

  Subject subject;
  Why why = Why::kMishaps;
  bool is_missing =
      false;  // BASE measured it, and NEW could not be judged by it.
  std::optional<CaseOutcome> before{}, after{};
  const Metric* metric = nullptr;
  std::optional<Capacity> old_capacity{}, new_capacity{};
};

struct GateFindings {
  const Context& run(int side) const { return sides.at(side)->context; }
  int Count(Finding finding) const;
  // What BASE has and could not be compared: either what is missing, or the
  // rest.
  std::vector<GateNote> Unjudged(bool missing) const;
  // Why the gate fails, by the names that its JSON has. Empty if it does not.
  std::vector<std::string> FailedOn() const;
  // It does not fail, and could decide no figure that shows the source's speed.
  bool IsUndecided() const;
  // It is undecided, and some estimate is a slowdown beyond the threshold.
  bool NeedsMoreData() const;

  GateRules rules;
  std::array<const Results*, 2> sides;  // BASE and NEW. They may be the same.
  std::vector<SourcePair> pairs;
  std::array<std::string, 2> files{};
  std::vector<GatedFigure> figures{};
  std::vector<GateNote> now_failing{}, only_in_base{}, only_in_new{},
      not_compared{};
  std::vector<GateNote> capacity_changes{};  // These do not gate.
};

// Gives each figure its finding, once it is known how many there are.
void DecideFigures(GateFindings& findings);

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_GATE_FINDINGS_H_
