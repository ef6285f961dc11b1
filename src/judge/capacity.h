// The answer that a set of judged loads gives.

#ifndef P11BENCH_SRC_JUDGE_CAPACITY_H_
#define P11BENCH_SRC_JUDGE_CAPACITY_H_

#include <vector>

#include "src/judge/limits.h"
#include "src/model/findings.h"
#include "src/model/results.h"
#include "src/model/sweep.h"

namespace p11bench {

// The best of the loads that met the limit, and what stopped the next one up.
Capacity BestOf(const std::vector<JudgedLoad>& loads, LoadKind kind);

// Says what keeps `capacity` where it is, among `loads`, and how much higher it
// could lie.
void SetLimit(const std::vector<JudgedLoad>& loads, LoadKind kind,
              Capacity& capacity);

// The answer to a search with no limit. The saturation must have rows.
Capacity CapacityOf(const Saturation& saturation);

// Applies what is known of its source beyond its own loads.
void HoldToSaturation(const Saturation& saturation, Capacity& capacity);

// Says whose `capacity` is, and holds it against the rates that were asked for.
Capacity WithGoals(Capacity capacity, const Sweep& sweep, const Slo& slo);
void HoldToGoals(const Goals& goals, Capacity& capacity);

// For each limit of a sweep that is no search, or whose source gave wrong
// bytes. None if nothing was measured.
std::vector<Capacity> CapacitiesOf(const Sweep& sweep, const Results& results);

// Takes back the answers that wrong bytes have since overturned.
void VoidCapacities(Results& results);

// Adds what the rows of its sweep say of outages, of throttling, and of where
// the token really kept the keys.
Capacity WithCircumstances(Capacity capacity, const Results& results);

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_CAPACITY_H_
