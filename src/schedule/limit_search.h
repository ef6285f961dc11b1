#ifndef P11BENCH_SRC_SCHEDULE_LIMIT_SEARCH_H_
#define P11BENCH_SRC_SCHEDULE_LIMIT_SEARCH_H_

#include <optional>
#include <string>
#include <vector>

#include "src/schedule/search.h"

namespace p11bench {

// Finds the largest load that meets a limit. Short steps grow and bisect to a
// candidate. Full-length runs then retreat from it or climb, and bisect again,
// until one that passed lies close under one that failed.
class LimitSearch final : public Search {
 public:
  LimitSearch(const Load& full, const Slo& slo);

  std::optional<Step> Next() const override;
  void Take(const std::vector<Evidence>& repetitions) override;
  Capacity Answer() const override;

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
    bool IsWiderThan(double share) const;
    double Middle() const;

    double low = 0;
    double high = 0;
  };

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
  double level_;
  Bracket steps_, runs_;
  bool doubtful_ = false;  // No second step has borne the lowest failure out.
  // The least that the source served in a run that mildly overloaded it.
  double saturation_ = 2 * kMaxRate;
  double doubted_ = 0;  // The last answer that a heavier run put to the test.
  int run_count_ = 0;
  int retreats_ = 0;
  int climbs_ = 0;
  std::vector<Tried> tried_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_SCHEDULE_LIMIT_SEARCH_H_
