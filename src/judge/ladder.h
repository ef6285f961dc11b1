// What loads of more and more users show of one task on one source.

#ifndef P11BENCH_SRC_JUDGE_LADDER_H_
#define P11BENCH_SRC_JUDGE_LADDER_H_

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "src/model/results.h"
#include "src/stats/measurement.h"

namespace p11bench {

// One load of users who never pause.
struct Reading {
  bool IsClearlyAbove(const Reading& other) const;

  Point rows;
  double level = 0;
  double rate = 0;   // 0 if too many requests failed for it to count.
  double doubt = 0;  // The share by which chance may have moved that.
  // No more users would get into the source, or more requests out of them.
  bool is_capped = false;
};

class Ladder {
 public:
  using Readings = std::map<double, Reading>;  // By level.

  // From the rows of `sweep` that have these roles. Steps are brief, so only a
  // load that was held shows what the source sustains.
  Ladder(const CaseId& sweep, SearchRole step, SearchRole hold,
         const Results& results);

  const Readings& steps() const { return steps_; }
  const Readings& holds() const { return holds_; }
  // A hold replaces the step at its level.
  const Readings& all() const { return all_; }

  // The least time that a user needs for a request, in seconds.
  double cycle() const { return cycle_; }
  // How many times as long its requests took, at the least.
  double Queueing(const Reading& reading) const;

  // True if two loads show that more users get no more than `peak` did.
  bool LevelsOffAt(const Reading& peak) const;
  // No fewer users could come near `peak`.
  double FewestUsers(const Reading& peak) const;
  // The lightest load that did.
  double UsersNeeded(const Reading& peak) const;
  // How long so many users must run to meet the slow answers that a hold met.
  double SecondsForSlowAnswers(double level) const;

 private:
  Readings steps_, holds_, all_;
  double cycle_ = kMaxRate;
  // Of each load: the longest that chance allows, and its number of requests.
  std::vector<std::pair<double, double>> cycles_;
  double service_us_ = kMaxRate;
};

Reading ReadingOf(const Point& rows);
// A step may be too short to count its requests, so it can go by their times.
Reading ReadingOfStep(const Point& rows);
// The one with the highest rate. There must be one.
const Reading& Fastest(const Ladder::Readings& readings);

// The sweep of users that saturates the source of `id` with its task.
CaseId UsersOf(CaseId id);

// True if too many of its requests failed for its throughput to count.
bool Fails(const Point& rows);

// Of the throughput of `row`, which is one unbroken window of users.
Interval WindowInterval(const Record& row, const Measurement& measurement);

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_LADDER_H_
