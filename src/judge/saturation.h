// What a source sustains of a task, and what keeps it from more.
// docs/methods.md has the method.

#ifndef P11BENCH_SRC_JUDGE_SATURATION_H_
#define P11BENCH_SRC_JUDGE_SATURATION_H_

#include <map>
#include <string>
#include <vector>

#include "src/judge/curves.h"
#include "src/judge/ladder.h"

namespace p11bench {

// From the loads that were made to saturate the source of `sweep`. It has no
// rows if there were none.
Saturation MeasuredSaturationOf(const CaseId& sweep, const Results& results);

// The same, but never below a row of the sweep that lasted longer. Without such
// loads, the sweep's own rows give a lower bound.
Saturation SaturationOf(const CaseId& sweep, const Results& results);

// Of each curve, by its name. What a second process got counts for all the
// tasks of its source.
using Saturations = std::map<std::string, Saturation>;
Saturations SaturationsOf(const std::vector<Curve>& curves,
                          const Results& results);

// True if the same threads got more with one more process.
bool GotMore(const Saturation& checked);

// What kept this one load from its source's full speed.
HeldBack TroubleOf(const Point& point);

// The rate that a load which met its limit shows its source to sustain.
double RateShownBy(const Point& point);

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_SATURATION_H_
