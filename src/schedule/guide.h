// Tells a search where its knee should be, from the source's saturation and the
// loads that have been tried since.

#ifndef P11BENCH_SRC_SCHEDULE_GUIDE_H_
#define P11BENCH_SRC_SCHEDULE_GUIDE_H_

#include <optional>
#include <vector>

#include "src/schedule/knee.h"

namespace p11bench {

// What saturation has shown of a source, for a search to start from.
struct Prior {
  Saturation saturation{};
  std::optional<Evidence> alone{};  // Of one user.
  std::optional<Evidence> held{};   // Of the load that got the peak.
};

class Guide {
 public:
  // A load aims this far below the knee, where chance can move that.
  static constexpr double kMargin = 0.03;
  // Fewer random arrivals than this cannot place a knee.
  static constexpr double kFewArrivals = 1000;

  // The source must have been filled.
  Guide(const Load& full, const Slo& slo, const Prior& prior);

  // `missed` is its worst share of misses, as a multiple of what is allowed.
  void Take(const JudgedLoad& load, const Evidence& evidence, bool confirming,
            double missed);

  // From all the loads so far.
  Knee knee() const;
  // The level to try, before it is rounded down.
  double Aim() const;
  // True if a narrow pass at `level` would be no luck.
  bool VouchesFor(double level) const;

  double peak() const { return peak_; }
  // So even a short step is exact.
  bool is_regular() const { return is_regular_; }

 private:
  struct Seen {
    double level = 0;
    double missed = 0;
    Knee knee{};
  };

  Load full_;
  Slo slo_;
  double peak_ = 0;
  double first_knee_ = 0;
  double users_that_fill_ = 0;
  bool is_regular_ = false;
  // Steps count only until there is a run, since they may miss a stall.
  std::vector<Seen> steps_, runs_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_SCHEDULE_GUIDE_H_
