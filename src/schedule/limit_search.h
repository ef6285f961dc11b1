#ifndef P11BENCH_SRC_SCHEDULE_LIMIT_SEARCH_H_
#define P11BENCH_SRC_SCHEDULE_LIMIT_SEARCH_H_

#include <optional>
#include <string>
#include <vector>

#include "src/judge/limits.h"

namespace p11bench {

// Finds the largest load that meets a limit. Short steps grow and bisect to a
// candidate. Full-length runs then retreat from it or climb, and bisect again,
// until one that passed lies close under one that failed.
//
// It chooses loads, and the caller measures them. The same evidence gives the
// same choices, so a resumed run replays its steps from the file.
class LimitSearch {
 public:
  struct Step {
    Load load;
    bool confirming = false;  // A full-length run, which alone can answer.
  };

  // `full` has the confirming runs' timing, and the highest level to try.
  LimitSearch(const Load& full, const Slo& slo,
              const Saturation& saturation = {});

  // Nothing once the answer is known.
  std::optional<Step> Next() const;
  // Takes the result of Next: one row for a step, each repetition to confirm.
  void Take(const std::vector<Evidence>& repetitions);
  Capacity Answer() const;

 private:
  enum class Stage { kStepping, kConfirming, kDone };

  struct Tried : JudgedLoad {
    bool confirming = false;
    Nanos at_percentile = 0;
    Nanos longest = 0;
    double needed = 0;  // Requests, for every percentile to have its samples.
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
  Stage stage_ = Stage::kStepping;
  double lightest_ = 1;
  double level_ = 1;
  Bracket steps_, runs_;
  bool doubtful_ = false;  // No second step has borne the lowest failure out.
  double peak_ = 0;        // Of a device, if it lies within the rates to try.
  // That, or less if the source served less in a run that mildly overloaded it.
  double saturation_ = 2 * kMaxRate;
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
