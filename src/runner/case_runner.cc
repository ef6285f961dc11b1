#include "src/runner/case_runner.h"

#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "src/base/cpu_times.h"
#include "src/base/errors.h"
#include "src/base/interruption.h"
#include "src/base/machine.h"
#include "src/base/status_macros.h"
#include "src/engine/engine.h"
#include "src/runner/workers.h"
#include "src/sources/activity.h"

namespace p11bench {
namespace {

int64_t TimesBlocked() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

// One whole request, outside any measurement.
absl::Status WholeRequest(Operation& operation, Outcome ran) {
  const Outcome finished = operation.Finish(ran.ok());
  return ran.ok() && finished.ok()
             ? absl::OkStatus()
             : operation.Explain(finished.ok() ? ran : finished);
}

// From its making until it is read.
class ContentionMeter {
 public:
  Contention Read() const {
    const CpuTimes now = ReadCpuTimes();
    return {.length = MonotonicNow() - start_,
            .busy = now.busy - times_.busy,
            .idle = now.idle - times_.idle,
            .stolen = now.stolen - times_.stolen,
            .own = ProcessCpuTime() - own_,
            .runnable = std::max(0.0, std::min(now.runnable, times_.runnable))};
  }

 private:
  const Nanos start_ = MonotonicNow();
  const Nanos own_ = ProcessCpuTime();
  const CpuTimes times_ = ReadCpuTimes();
};

bool EndsCase(const absl::Status& status) {
  return absl::IsAborted(status) || absl::IsDataLoss(status);
}

}  // namespace

absl::StatusOr<CaseRunner::Profile> CaseRunner::Sample() {
  ASSIGN_OR_RETURN(const std::unique_ptr<Operation> operation,
                   prepared_->new_operation(0));
  const std::vector<std::string> parts = operation->Parts();
  const int wanted = parts.empty() ? 3 : static_cast<int>(parts.size());
  Profile profile;
  int succeeded = 0;
  int blocked = 0;
  const Nanos start = MonotonicNow();
  for (int attempt = 0; attempt < 20 * wanted && succeeded < wanted &&
                        !Interruption::requested();
       ++attempt) {
    const int64_t trips_before = source_.RoundTrips().value_or(0);
    const int64_t blocked_before = TimesBlocked();
    const Outcome ran = operation->Run();
    const bool did_block = TimesBlocked() > blocked_before;
    const auto trips = static_cast<double>(
        source_.RoundTrips().value_or(did_block ? 1 : 0) - trips_before);
    const absl::Status status = WholeRequest(*operation, ran);
    if (EndsCase(status)) return status;
    if (!status.ok()) continue;
    ++succeeded;
    blocked += did_block ? 1 : 0;
    profile.round_trips[parts.empty() ? "" : parts[operation->LastPart()]] =
        trips;
    if (parts.empty() && MonotonicNow() - start > 200 * kMillisecond) break;
  }
  if (!parts.empty()) {
    double sum = 0;
    for (const auto& [part, trips] : profile.round_trips) sum += trips;
    profile.round_trips[""] = sum / wanted;
  }
  profile.blocks = 2 * blocked >= succeeded;
  return profile;
}

absl::Status CaseRunner::Prepare(const request::Prepare& order) {
  Reset();
  if (order.task != order_.task) profile_.reset();
  order_ = order;
  ASSIGN_OR_RETURN(prepared_, source_.Prepare(order.task));
  const bool is_library = spec_.Has(SourceDescriptor::kInProcess);
  if ((source_.RoundTrips() || is_library) && !prepared_->in_process &&
      !profile_) {
    ASSIGN_OR_RETURN(profile_, Sample());
  }

  observation_ = {};
  observation_.method = {prepared_->variant, prepared_->verified};
  // Here, so that it holds up no runner's start.
  static const double kLoopCost = MeasureLoopCost();
  observation_.loop_cost = kLoopCost;
  observation_.round_trips =
      profile_
          ? profile_->round_trips
          : std::map<std::string, double>{{"", prepared_->in_process ? 0 : 1}};
  // A device's client may poll, so a slot that claims hardware is believed
  // wherever a secret is used. Many leave public-key work to their library.
  const bool believed = hardware_ && !order.task.NeedsOnlyPublicKey();
  observation_.computes_on_client =
      prepared_->in_process || (profile_ && !profile_->blocks && !believed);
  // Such a module still gets a thread for each request, as an application would
  // give it, unless its percentiles must be its own and not the scheduler's.
  const bool computes =
      prepared_->in_process ||
      (observation_.computes_on_client && (order.judged || is_library) &&
       order.task.added_rtt == 0);
  const int cores = std::max(1, UsableCores() / order.runners_on_host);
  WorkerCount count =
      WorkersFor(spec_, order.load.concurrency, computes, cores);
  if (!prepared_->in_process) {
    ASSIGN_OR_RETURN(const int granted, source_.ReserveWorkers(count.workers));
    if (granted < count.workers) count = {granted, WorkerLimit::kSessions};
  }
  observation_.worker_limit = count.limit;
  // Lanes poll, so each needs a core that no other runner's lane has.
  lanes_ = computes && count.workers * order.runners_on_host <= UsableCores();

  RETURN_IF_ERROR(pool_.Grow(count.workers));
  operations_.resize(count.workers);
  RETURN_IF_ERROR(pool_.Run(count.workers, [&](int worker) -> absl::Status {
    CallScope::Register();
    ASSIGN_OR_RETURN(operations_[worker], prepared_->new_operation(worker));
    return absl::OkStatus();
  }));
  queued_before_ = pool_.TimeQueued(count.workers);
  return absl::OkStatus();
}

absl::StatusOr<Observation> CaseRunner::Measure() {
  const absl::Cleanup resetter = [this] { Reset(); };
  std::vector<Operation*> operations;
  operations.reserve(operations_.size());
  for (const auto& operation : operations_)
    operations.push_back(operation.get());

  absl::StatusOr<Measurement> measurement;
  source_.SimulateRoundTrip(order_.task.added_rtt);
  host_(order_.name, [&] {
    const ContentionMeter meter;
    measurement = RunLoad(
        order_.load, operations, pool_,
        {.lanes = lanes_,
         .timer_slack = TimerSlackFor(order_.load, order_.task.added_rtt),
         .failure_patience = std::min(timeout_, 5 * kSecond)});
    observation_.contention = meter.Read();
    return measurement.ok() ? measurement->window : 0;
  });
  source_.SimulateRoundTrip(0);
  RETURN_IF_ERROR(measurement.status());
  observation_.contention.queued =
      pool_.TimeQueued(measurement->workers) - queued_before_;
  for (Operation* operation : operations) operation->set_measuring(false);
  if (measurement->whole.Errors() > 0) RETURN_IF_ERROR(CheckStillWorks());
  RETURN_IF_ERROR(Audit(*measurement));

  observation_.host = HostName();
  observation_.boot = BootId();
  observation_.cpu_budget = CpuBudget();
  observation_.cores_used = CoresUsed(*measurement);
  observation_.measurement = *std::move(measurement);
  return std::move(observation_);
}

absl::Status CaseRunner::Audit(Measurement& measurement) {
  const AuditBudget budget{measurement.whole.requests(), order_.load.Length()};
  RETURN_IF_ERROR(pool_.Run(measurement.workers, [&](int worker) {
    return Interruption::requested() ? Interrupted()
                                     : operations_[worker]->Audit(budget);
  }));
  for (const auto& operation : operations_) {
    const std::vector<std::string> parts = operation->Parts();
    const std::vector<Checks> checks = operation->checks();
    for (size_t index = 0; index < checks.size(); ++index) {
      const auto add = [&](Tally& tally) {
        tally.checked_outputs += checks[index].outputs;
        tally.upkeep_calls += checks[index].upkeep_calls;
      };
      add(measurement.whole);
      if (!parts.empty()) add(measurement.parts[parts[index]]);
    }
  }
  if (prepared_->repeats == nullptr) return absl::OkStatus();
  if (prepared_->repeats->FindsOne()) return WrongBytes(kRepeatedOutput);
  observation_.output_sketch = prepared_->repeats->sketch();
  return absl::OkStatus();
}

// Errors that go on after the load were not sporadic: the figures would be
// those of a device that died part of the way.
absl::Status CaseRunner::CheckStillWorks() {
  constexpr int kAttempts = 50;
  Operation& operation = *operations_.front();
  const Nanos give_up = MonotonicNow() + timeout_;
  absl::Status status;
  for (int attempt = 0;
       attempt < kAttempts && (attempt == 0 || MonotonicNow() < give_up);
       ++attempt) {
    status = Interruption::requested()
                 ? Interrupted()
                 : WholeRequest(operation, operation.Run());
    if (status.ok() || EndsCase(status) || absl::IsCancelled(status))
      return status;
  }
  return SourceLost("nothing succeeds any more: ", status.message());
}

double CaseRunner::CoresUsed(const Measurement& measurement) const {
  if (!lanes_) return measurement.busy_cores;
  // A lane polls while it waits, so its CPU time says little; its time on
  // requests does. That counts time off its core too, which the CPU time caps.
  const double serving = (measurement.whole.service.sum() +
                          static_cast<double>(measurement.upkeep)) /
                         static_cast<double>(measurement.window);
  // Users who never pause leave it no time to wait.
  const bool never_waits =
      order_.load.kind == LoadKind::kUsers && order_.load.think == 0;
  return never_waits ? measurement.busy_cores
                     : std::min(serving, measurement.busy_cores);
}

void CaseRunner::Reset() {
  operations_.clear();
  prepared_.reset();
  // Or each thread's arena would keep the most that any case had asked of it.
  malloc_trim(0);
  source_.ReleaseWorkers();
}

}  // namespace p11bench
