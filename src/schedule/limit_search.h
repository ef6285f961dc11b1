#ifndef P11BENCH_SRC_SCHEDULE_LIMIT_SEARCH_H_
#define P11BENCH_SRC_SCHEDULE_LIMIT_SEARCH_H_

#include <optional>
#include <string>
#include <vector>

#include "src/judge/limits.h"
#include "src/schedule/guide.h"

namespace p11bench {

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
  // A firm answer lies within this share of a load that failed.
  static constexpr double kFirm = 0.1;
  // A run within this share of the knee is the answer.
  static constexpr double kNearTheKnee = 0.07;

  // A bounding step looks for a failure just above the answer.
  enum class Stage { kStepping, kConfirming, kBounding, kDone };

  struct Tried : JudgedLoad {
    bool confirming = false;
    Nanos at_percentile = 0;
    Nanos longest = 0;
    double needed = 0;  // Requests, for every percentile to have its samples.
    double requests = 0;
    bool is_smooth = true;  // Its tails.
    double missed = 0;  // The worst share, as a multiple of what is allowed.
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

  void StartAlone(const Evidence& alone);
  void StartFrom(const Prior& prior);
  double SecondsNeeded(const Load& load, double rate) const;

  double Aim() const;
  bool IsVouchedFor(double level) const {
    return guide_ && guide_->VouchesFor(level);
  }
  bool FollowKnee();
  bool FollowKneeAfterRun(const Tried& run);
  bool IsBoundedBy(double level) const;
  void TakeBound(const Tried& last);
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
  std::optional<Guide> guide_;  // Until the loads contradict it.
  int guesses_ = 0;             // That it has made in this stage.
  Nanos slowest_alone_ = 0;
  bool misses_alone_ = false;
  double rarest_missing_ = 1;  // The share of a part that does.
  double doubted_ = 0;  // The last answer that a heavier run put to the test.
  int run_count_ = 0;
  int retreats_ = 0;
  int climbs_ = 0;
  std::vector<Tried> tried_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_SCHEDULE_LIMIT_SEARCH_H_
