#ifndef P11BENCH_SRC_RUN_CASE_RUNNER_H_
#define P11BENCH_SRC_RUN_CASE_RUNNER_H_

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/engine/thread_pool.h"
#include "src/results/observation.h"
#include "src/sources/key_source.h"

namespace p11bench {

struct CpuUse {
  double cpu_seconds = 0;
  double wall_seconds = 0;
};

// Runs `body` as the named Google Benchmark case. The body calls its argument
// when the window opens and when it closes; the CPU use is that of the window.
using WindowHook = std::function<void(bool open)>;
using BenchmarkHost =
    std::function<CpuUse(const std::string& name,
                         const std::function<void(const WindowHook&)>& body)>;

// Measures cases on one source, inside its runner. Two steps, so that several
// clients can all be ready before any starts.
class CaseRunner {
 public:
  struct Order {
    std::string name;
    Task task;
    Load load;
    bool judged = false;      // Its percentiles will be held against a limit.
    int clients_on_host = 1;  // They share the cores.
  };

  CaseRunner(KeySource& source, const SourceSpec& spec, bool hardware,
             Nanos timeout, BenchmarkHost host)
      : source_(source),
        spec_(spec),
        hardware_(hardware),
        timeout_(timeout),
        host_(std::move(host)) {}

  // Verifies the task, and readies sessions, threads and buffers.
  absl::Status Prepare(const Order& order);

  // Runs the load, then checks what it produced.
  absl::StatusOr<Observation> Measure();

  // Drops what Prepare made.
  void Reset();

 private:
  // What a few requests, one at a time, tell about a task.
  struct Character {
    std::map<std::string, double> round_trips;
    bool blocks = false;
  };

  absl::StatusOr<Character> Characterize();
  absl::Status CheckStillWorks();
  double CoresUsed(const Measurement& measurement, const CpuUse& use) const;

  KeySource& source_;
  const SourceSpec& spec_;
  const bool hardware_;
  const Nanos timeout_;
  const BenchmarkHost host_;
  ThreadPool pool_;

  Order order_;
  std::optional<Character> character_;
  std::optional<PreparedTask> prepared_;
  std::vector<std::unique_ptr<Operation>> operations_;
  Observation observation_;
  bool lanes_ = false;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_CASE_RUNNER_H_
