#ifndef P11BENCH_SRC_SCHEDULE_LIMIT_SEARCH_H_
#define P11BENCH_SRC_SCHEDULE_LIMIT_SEARCH_H_

#include <optional>
#include <string>
#include <vector>

#include "src/judge/limits.h"
#include "src/schedule/knee.h"

namespace p11bench {

// What saturation has shown of a source, for a search to start from.
struct Prior {
  Saturation saturation{};
  std::optional<Evidence> alone{};  // Of one user.
  std::optional<Evidence> held{};   // Of the load that got the peak.
};

// True if even one request at a time is far from meeting `slo`.
bool MissesAlone(const Evidence& alone, const Slo& slo);

// Finds the largest load that meets a limit. Short steps lead to a candidate,
// and full-length runs then retreat from it or climb, until one that passed
// lies close under one that failed. Each load is where those before it put the
// knee. Once they contradict that, the search grows and bisects instead.
//
// It chooses loads, and the caller measures them. The same evidence gives the
// same choices, so a resumed run replays its steps from the file.
class LimitSearch {
 public:
  struct Step {
    Load load;
    bool confirming = false;  // A full-length run, which alone can answer.
    bool is_guided = false;   // As in a trial.
  };

  // `full` has the confirming runs' timing, and the highest level to try.
  LimitSearch(const Load& full, const Slo& slo, const Prior& prior = {},
              bool may_run_on = false);

  // Nothing once the answer is known.
  std::optional<Step> Next() const;
  // Takes the result of Next: one row for a step, each repetition to confirm.
  void Take(const std::vector<Evidence>& repetitions);
  Capacity Answer() const;

 private:
  // A bounding step looks for a failure just above the answer.
  enum class Stage { kStepping, kConfirming, kBounding, kDone };

  struct Tried : JudgedLoad {
    bool confirming = false;
    Nanos at_percentile = 0;
    Nanos longest = 0;
    double needed = 0;  // Requests, for every percentile to have its samples.
    double requests = 0;
    double missed = 0;  // The worst share, as a multiple of what is allowed.
    Knee knee{};
  };

  // The highest level that passed, and the lowest above it that failed; 0 for
  // none.
  struct Bracket {
    void Add(double level, bool passed);

    double low = 0;
    double high = 0;
  };

  // Levels are whole numbers, but for rates too low to be told apart so.
  double GrainsInOne(double level) const;
  double Floor(double level) const;
  double Above(double level, double factor) const;  // By a grain at least.
  bool IsWiderThan(const Bracket& bracket, double share) const;
  double Middle(const Bracket& bracket) const;

  Knee PooledKnee() const;
  double Aim(double knee) const;
  bool IsVouchedFor(double level) const;
  bool FollowKnee();
  bool FollowKneeAfterRun(const Tried& run);
  bool IsBoundedBy(double level) const;
  void TakeBound(const Tried& step);
  bool MissesAtAnyLoad() const;

  double ChanceOfStep() const;
  void TakeStep(const Tried& step);
  void TakeRun(const Tried& run);
  std::optional<double> LevelAfter(const Tried& run);
  const Tried* LastPassed() const;
  bool IsAtAKnownLimit(const Tried& answer) const;
  bool HasDecisiveFailure(double up_to) const;
  std::string Doubt(const Capacity& capacity) const;

  Load full_;
  Slo slo_;
  bool may_run_on_;
  Stage stage_ = Stage::kStepping;
  double lightest_ = 1;
  double level_ = 1;
  Bracket steps_, runs_;
  bool doubtful_ = false;  // No second step has borne the lowest failure out.
  double peak_ = 0;        // Of a device, if it lies within the rates to try.
  // That, or less if the source served less in a run that mildly overloaded it.
  double saturation_ = 2 * kMaxRate;
  // The peak that the knee is predicted from; 0 once that has failed.
  double guide_ = 0;
  double first_knee_ = 0;
  double users_that_fill_ = 0;
  int guesses_ = 0;          // In this stage.
  bool is_regular_ = false;  // So even a short step is exact.
  bool misses_alone_ = false;
  double rarest_missing_ = 1;  // The share of a part that does.
  double doubted_ = 0;  // The last answer that a heavier run put to the test.
  int run_count_ = 0;
  int retreats_ = 0;
  int climbs_ = 0;
  std::vector<Tried> tried_;
};

// The timing of a step whose requests are expected to take `latency`.
Load ShortStep(const Load& full, Nanos latency);

}  // namespace p11bench

#endif  // P11BENCH_SRC_SCHEDULE_LIMIT_SEARCH_H_
