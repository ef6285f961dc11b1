// What one source did in its turns of one case.

#ifndef P11BENCH_SRC_SCHEDULE_TURN_LOG_H_
#define P11BENCH_SRC_SCHEDULE_TURN_LOG_H_

#include <map>
#include <string>
#include <vector>

#include "src/model/sweep.h"
#include "src/model/time_slots.h"
#include "src/schedule/records.h"

namespace p11bench {

class TurnLog {
 public:
  // `rested` if another source had a turn since this one's last.
  void Add(const CombinedObservation& turn, bool rested);

  int turns() const { return static_cast<int>(turns_.size()); }
  // How long the source has been measured for.
  Nanos time() const { return time_; }
  // Its requests over its time, by batch.
  Quotient Throughput() const;

  // Why its figures would be others if it ran without a break; empty if
  // nothing shows that.
  std::string Distortion(const Load& load) const;

  // `total` is what its runners gave at the end. Rows that took turns together
  // get the same `turn_set`.
  std::vector<Record> Records(const Trial& trial, CombinedObservation total,
                              int64_t turn_set) const;

 private:
  struct Turn {
    Nanos overrun = 0;
    bool rested = false;
    bool paused = false;
  };
  // Turns in a row. Neighbours share the machine's mood, so only batches of
  // them are independent.
  struct Sums {
    void Add(const Sums& other);

    Nanos window = 0;
    std::map<std::string, Histogram> latencies;  // By part; "" is the whole.
  };

  std::string Stalling(LoadKind kind) const;
  std::string Resting() const;

  TimeSlots slots_;  // One for each turn.
  std::vector<Turn> turns_;
  std::vector<Sums> batches_;
  size_t turns_in_batch_ = 1;
  Nanos time_ = 0;
  Nanos window_ = 0;
  Nanos skew_ = 0;
  Histogram service_;
  bool computes_on_client_ = false;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_SCHEDULE_TURN_LOG_H_
