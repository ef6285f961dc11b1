// What shaped a trial beside the speed of its source.

#ifndef P11BENCH_SRC_JUDGE_CONDITIONS_H_
#define P11BENCH_SRC_JUDGE_CONDITIONS_H_

#include <optional>

#include "src/model/parts.h"

namespace p11bench {

Conditions ConditionsOf(const Trial& trial, const Load& used,
                        const CombinedObservation& observation,
                        const Tally& tally);

// The shares of a request's latency that are p11bench's own, if they are
// notable together.
struct HarnessShare {
  double waking = 0;  // Its threads.
  double timing = 0;
};
std::optional<HarnessShare> HarnessShareOf(
    const CombinedObservation& observation);

// True if some processes repeated their share of a burst faster than others.
bool RepeatsUnevenly(const Load& load, const CombinedObservation& observation);

// The part of a mix that strayed most from its share, if that matters.
struct StrayPart {
  Part part;
  double share = 0;   // That it got.
  double effect = 0;  // On the mean time of a request.
};
std::optional<StrayPart> StrayPartOf(const Task& task,
                                     const Measurement& measurement);

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_CONDITIONS_H_
