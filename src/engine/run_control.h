#ifndef P11BENCH_SRC_ENGINE_RUN_CONTROL_H_
#define P11BENCH_SRC_ENGINE_RUN_CONTROL_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "absl/status/status.h"
#include "src/base/operation.h"
#include "src/stats/histogram.h"
#include "src/stats/measurement.h"

namespace p11bench {

// What the workers of one run share. In a steady state they only read it.
class alignas(kCacheLine) RunControl {
 public:
  // Whoever first sees the clock pass the moment calls these: a coordinating
  // thread would starve among 1000 busy ones.
  void OpenWindow() { Advance(kOpen); }
  void CloseWindow() { Advance(kClosed); }

  // When they were first called, and the process's CPU time in between.
  Nanos opened() const { return times_[0]; }
  Nanos closed() const { return times_[1]; }
  Nanos cpu() const { return cpu_times_[1] - cpu_times_[0]; }

  // Ends the run early. The reason that says most is kept.
  void End(const absl::Status& reason);
  bool stopped() const { return stopped_.load(std::memory_order_relaxed); }
  absl::Status status() const;

  // Called the first time that a worker meets each kind of error.
  void NoteError(const absl::Status& error);
  absl::Status last_error() const;

  // How many requests in a row have failed, on any worker.
  int64_t CountFailure() { return ++failures_in_a_row_; }
  void CountSuccess() {
    if (failures_in_a_row_.load(std::memory_order_relaxed) != 0) [[unlikely]]
      failures_in_a_row_ = 0;
  }

  // Requests that outlive the window are recorded here, after it has closed: a
  // histogram in every worker would add half again to their memory.
  // `part` is empty unless the request is known to be of one.
  void AddUnfinished(Nanos age, const std::string& part);
  void AddUnfinishedTo(Measurement& total) const;

 private:
  enum Stage { kBefore, kOpen, kClosed };
  void Advance(Stage stage);

  std::atomic<bool> stopped_ = false;
  std::atomic<int> stage_ = kBefore;
  std::atomic<int64_t> failures_in_a_row_ = 0;
  std::array<Nanos, 2> times_{}, cpu_times_{};
  mutable std::mutex mutex_;
  absl::Status status_;
  absl::Status last_error_;
  Histogram unfinished_;
  std::map<std::string, Histogram> unfinished_parts_;
};

// Counts the requests inside a source whose calls block.
class alignas(kCacheLine) InFlightGauge {
 public:
  void Enter() {
    const int inside = inside_.fetch_add(1, std::memory_order_relaxed) + 1;
    int peak = peak_.load(std::memory_order_relaxed);
    while (inside > peak && !peak_.compare_exchange_weak(
                                peak, inside, std::memory_order_relaxed)) {
    }
  }
  void Leave() { inside_.fetch_sub(1, std::memory_order_relaxed); }
  int peak() const { return peak_.load(); }

 private:
  std::atomic<int> inside_ = 0;
  std::atomic<int> peak_ = 0;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_ENGINE_RUN_CONTROL_H_
