#ifndef P11BENCH_SRC_RUNNER_CASE_RUNNER_H_
#define P11BENCH_SRC_RUNNER_CASE_RUNNER_H_

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/base/thread_pool.h"
#include "src/engine/stop_rule.h"
#include "src/runner/contention_meter.h"
#include "src/runner/messages.h"
#include "src/runner/operation_pool.h"
#include "src/runner/request_facts.h"
#include "src/runner/workers.h"
#include "src/sources/key_source.h"

namespace p11bench {

// Runs the named Google Benchmark case, whose loop calls `run_load`. That gives
// the measured time.
using BenchmarkHost = std::function<void(
    const std::string& name, const std::function<Nanos()>& run_load)>;

// Measures cases on one source, inside its runner. Two steps, so that several
// runners can all be ready before any starts.
class CaseRunner {
 public:
  CaseRunner(KeySource& source, const SourceSpec& spec, bool hardware,
             const request::Attach& attach, BenchmarkHost host,
             std::function<void(const Reply&)> announce)
      : source_(source),
        spec_(spec),
        hardware_(hardware),
        timeout_(attach.timeout),
        cap_between_cases_(attach.cap),
        host_(std::move(host)),
        announce_(std::move(announce)) {}

  // Verifies the task, and readies sessions, threads and buffers.
  absl::Status Prepare(const request::Prepare& order);

  // Runs the load, then checks what it produced.
  absl::StatusOr<Observation> Measure(
      const std::optional<Handover>& handover = std::nullopt);

  // In place of Measure: runs one of several short loads, and stays prepared.
  absl::StatusOr<Observation> TakeTurn(const request::Turn& turn);
  // Checks what they produced, and gives the sum of those that counted.
  absl::StatusOr<Observation> EndTurns();

  // Drops what Prepare made, and gives its sessions back.
  void Reset();

 private:
  absl::Status MakeReady(const request::Prepare& order);
  bool
  DescribeParts();  // And says whether all of them compute on this machine.
  absl::Status MakeOperations(WorkerCount count);
  absl::StatusOr<std::unique_ptr<Operation>> NewOperation(int index);
  absl::StatusOr<std::unique_ptr<Operation>> OpenOperation(int index);
  void NoteSessions(Measurement& measurement);
  absl::StatusOr<Measurement> Run(const Load& load, bool counts,
                                  EngineOptions options);
  absl::StatusOr<Measurement> RunWithTimeline(
      const std::optional<Handover>& handover);
  absl::StatusOr<Measurement> WarmUpAndRun(Load load, bool counts, Nanos lead);
  void ReadContention(const ContentionMeter& meter);
  absl::StatusOr<Observation> Conclude(Measurement measurement, Nanos length);
  absl::Status Audit(Measurement& measurement, AuditBudget budget);
  // `failure`, unless the outputs that were kept until then are wrong.
  absl::Status AuditAfter(const absl::Status& failure);
  // What a part's workers have gathered together.
  absl::Status AuditShared(const std::string& part,
                           const PreparedTask& prepared);
  absl::Status CheckStillWorks();
  double CoresUsed(const Measurement& measurement) const;

  KeySource& source_;
  const SourceSpec& spec_;
  const bool hardware_;
  const Nanos timeout_;
  const double cap_between_cases_;
  const BenchmarkHost host_;
  const std::function<void(const Reply&)> announce_;
  ThreadPool pool_;

  request::Prepare order_;
  std::optional<RequestFacts> requests_;
  std::optional<PreparedTask> prepared_;
  std::vector<std::unique_ptr<Operation>> operations_;
  // If workers share those, each has a borrower.
  std::optional<OperationPool> lender_;
  std::vector<std::unique_ptr<Operation>> borrowers_;
  int workers_ = 0;
  int sessions_needed_ = 0;  // By the last attempt at this case.
  std::optional<StopRule> stop_rule_;
  Observation observation_;
  bool lanes_ = false;
  Nanos queued_before_ = 0;
  // Since the first load.
  std::optional<ContentionMeter> meter_;
  Nanos loaded_ = 0;
  bool had_errors_ = false;
  Measurement turns_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUNNER_CASE_RUNNER_H_
