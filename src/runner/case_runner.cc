#include "src/runner/case_runner.h"

#include <malloc.h>

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "src/base/cpu_times.h"
#include "src/base/errors.h"
#include "src/base/machine.h"
#include "src/base/pacer.h"
#include "src/base/status_macros.h"
#include "src/base/stop.h"
#include "src/crypto/mix.h"
#include "src/engine/engine.h"
#include "src/model/catalogue.h"
#include "src/model/parts.h"
#include "src/model/units.h"
#include "src/sources/activity.h"

namespace p11bench {
namespace {

std::string BreachText(const StopRule::Breach& breach, const StopIf& limits) {
  return absl::StrCat(
      breach.bad, " of the last ", breach.total, " requests ",
      breach.latency == nullptr
          ? "failed"
          : "took over " + FormatDuration(breach.latency->limit),
      ", which breaks --stop_if=",
      breach.latency == nullptr
          ? absl::StrCat("errors:", 100 * limits.errors, "%")
          : FormatSlo(*breach.latency),
      breach.paused == 0
          ? ""
          : absl::StrCat("; this machine had just been paused for ",
                         FormatRoughly(ToSeconds(breach.paused)),
                         ", so the source may not be at fault"));
}

}  // namespace

absl::Status CaseRunner::Prepare(const request::Prepare& order) {
  Reset();
  if (order.task != order_.task) requests_.reset();
  if (order.name != order_.name) sessions_needed_ = 0;
  order_ = order;
  absl::Status status = MakeReady(order);
  if (!status.ok()) Reset();
  return status;
}

absl::Status CaseRunner::MakeReady(const request::Prepare& order) {
  Pacer::SetCap(order.cap);
  source_.ConnectOnDemand(order.goes_on);
  ASSIGN_OR_RETURN(prepared_, source_.PrepareCase(order.task));
  const bool is_library = spec_.Has(SourceDescriptor::kInProcess);
  if ((source_.RoundTrips() || is_library) && !prepared_->in_process &&
      !requests_) {
    ASSIGN_OR_RETURN(requests_,
                     RequestFactsOf(source_, order.task, *prepared_));
  }

  observation_ = {};
  observation_.method = {prepared_->variant, prepared_->verified,
                         prepared_->fallbacks};
  observation_.host = HostName();
  observation_.boot = BootId();
  observation_.cpu_budget = CpuBudget();
  // Here, so that it holds up no runner's start.
  static const double kLoopCost = MeasureLoopCost();
  observation_.loop_cost = kLoopCost;
  observation_.round_trips =
      requests_
          ? requests_->round_trips
          : std::map<std::string, double>{{"", prepared_->in_process ? 0 : 1}};
  observation_.computes_on_client = DescribeParts();
  // Such a module still gets a thread for each request, as an application would
  // give it, unless its percentiles must be its own and not the scheduler's.
  const bool computes =
      prepared_->in_process ||
      (observation_.computes_on_client && (order.judged || is_library) &&
       order.task.added_rtt == 0);
  const int cores = std::max(1, UsableCores() / order.runners_on_host);
  WorkerCount count =
      WorkersFor(spec_, order.load.concurrency, computes, cores);
  if (order.task.LogsIn() && order.load.concurrency > 1)
    count = {1, WorkerLimit::kLogin};
  if (prepared_->most_workers > 0 && count.workers > prepared_->most_workers)
    count = {prepared_->most_workers, WorkerLimit::kSessions};
  // Lanes poll, so each needs a core that no other runner's lane has.
  lanes_ = computes && count.workers * order.runners_on_host <= UsableCores();
  RETURN_IF_ERROR(MakeOperations(count));
  if (order.stop_if.is_set())
    stop_rule_.emplace(order.stop_if, [this](const StopRule::Breach& breach) {
      announce_(reply::Breach{absl::StrCat("in ", order_.name, ", ",
                                           BreachText(breach, order_.stop_if)),
                              order_.name});
    });
  // Here, so that a source's runners all start together.
  if (!order.goes_on)
    Pacer::AwaitLoad(
        order.load.kind == LoadKind::kBurst ? order.load.concurrency : 1);
  queued_before_ = pool_.TimeQueued(workers_);
  return absl::OkStatus();
}

bool CaseRunner::DescribeParts() {
  const auto computes_here = [&](const Task& task, const PreparedTask& prepared,
                                 bool blocks) {
    // A device's client may poll, so a slot that claims hardware is believed
    // wherever a secret is used. Many leave public-key work to their library.
    const bool believed =
        hardware_ && !task.NeedsOnlyPublicKey() && task.operation != "digest";
    return prepared.in_process ||
           (!blocks && !believed && !spec_.Has(SourceDescriptor::kIsService));
  };
  if (!order_.task.is_mix())
    return computes_here(order_.task, *prepared_,
                         !requests_ || requests_->blocks);
  bool all = true;
  size_t index = 0;
  for (const Part& part : PartsOf(order_.task)) {
    const PreparedTask& own = prepared_->parts[index++];
    PartFacts& facts = observation_.parts[part.key];
    facts = {{own.variant, own.verified, own.fallbacks},
             computes_here(part.task, own,
                           !requests_ || requests_->parts[part.key].blocks),
             requests_ && requests_->quickest != kNever
                 ? requests_->parts[part.key].quickest
                 : 0};
    all &= facts.computes_on_client;
    if (!requests_) observation_.round_trips[part.key] = own.in_process ? 0 : 1;
  }
  return all;
}

absl::Status CaseRunner::MakeOperations(WorkerCount count) {
  int ready = count.workers;
  // A handshake would hold a request up, so each worker has its own connection.
  // Only --max_rate, which paces the making of them too, has workers share.
  const bool paces_connections =
      spec_.Has(SourceDescriptor::kIsService) && order_.load.max_rate > 0;
  if ((spec_.Has(SourceDescriptor::kHasSessions) || paces_connections) &&
      !prepared_->in_process && !prepared_->opens_sessions) {
    if (!lanes_ && requests_ && requests_->quickest != kNever) {
      const auto delay =
          static_cast<Nanos>(requests_->round_trips[""] *
                             static_cast<double>(order_.task.added_rtt));
      const Nanos alone = requests_->quickest + delay;
      const Nanos queued = order_.load.max_rate > 0
                               ? 0
                               : std::min(order_.sought_limit / 2, 10 * alone);
      ready = std::clamp(
          sessions_needed_,
          SessionsFor(order_.load, count.workers, std::max(alone, queued)),
          count.workers);
    }
    source_.ReleaseWorkers(std::max(ready, order_.later_sessions));
    ASSIGN_OR_RETURN(const Reservation granted, source_.ReserveWorkers(ready));
    if (granted.workers < ready) {
      count = {ready = granted.workers, WorkerLimit::kSessions};
      observation_.method.fallbacks[kFewerSessions] = granted.refusal;
    }
  }
  workers_ = count.workers;
  observation_.worker_limit = count.limit;

  RETURN_IF_ERROR(pool_.Grow(count.workers));
  operations_.resize(ready);
  RETURN_IF_ERROR(pool_.Run(workers_, [&](int worker) -> absl::Status {
    CallScope::Register();
    if (worker >= ready) return absl::OkStatus();
    ASSIGN_OR_RETURN(operations_[worker], NewOperation(worker));
    return absl::OkStatus();
  }));
  if (ready == workers_) return absl::OkStatus();
  lender_.emplace(operations_, workers_,
                  [this](int index) { return OpenOperation(index); });
  while (std::ssize(borrowers_) < workers_)
    borrowers_.push_back(lender_->NewBorrower());
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Operation>> CaseRunner::NewOperation(int index) {
  ASSIGN_OR_RETURN(std::unique_ptr<Operation> operation,
                   prepared_->new_operation(index));
  if (order_.load.Interval() > 0 || order_.load.duration >= 5 * kSecond)
    RETURN_IF_ERROR(operation->SetChecking(Checking::kAsItGoes));
  return operation;
}

absl::StatusOr<std::unique_ptr<Operation>> CaseRunner::OpenOperation(
    int index) {
  ASSIGN_OR_RETURN(const Reservation granted,
                   source_.ReserveWorkers(index + 1));
  if (granted.workers <= index) return Failure(granted.refusal);
  return NewOperation(index);
}

void CaseRunner::NoteSessions(Measurement& measurement) {
  sessions_needed_ = measurement.sessions =
      static_cast<int>(operations_.size());
  if (lender_->refusal().ok()) return;
  measurement.workers = measurement.sessions;
  observation_.worker_limit = WorkerLimit::kSessions;
  observation_.method.fallbacks[kFewerSessions] =
      std::string(lender_->refusal().message());
}

absl::StatusOr<Measurement> CaseRunner::Run(const Load& load, bool counts,
                                            EngineOptions options) {
  if (operations_.empty())
    return SourceLost("the source's process was not prepared");
  const auto& driven = lender_ ? borrowers_ : operations_;
  std::vector<Operation*> operations(
      std::min<size_t>(driven.size(), load.concurrency));
  for (size_t worker = 0; worker < operations.size(); ++worker) {
    operations[worker] = driven[worker].get();
    operations[worker]->set_rehearsing(!counts);
  }
  options.lanes = lanes_;
  options.timer_slack = TimerSlackFor(load, order_.task.added_rtt);
  options.failure_patience = std::min(timeout_, options.failure_patience);
  options.stop_rule = stop_rule_ ? &*stop_rule_ : nullptr;
  absl::StatusOr<Measurement> measurement;
  const std::optional<int64_t> reconnections = source_.Reconnections();
  source_.SimulateRoundTrip(order_.task.added_rtt);
  host_(order_.name, [&] {
    if (!meter_) meter_.emplace();
    const Nanos start = MonotonicNow();
    measurement = RunLoad(load, operations, pool_, options);
    loaded_ += MonotonicNow() - start;
    return measurement.ok() ? measurement->window : 0;
  });
  source_.SimulateRoundTrip(0);
  if (reconnections && measurement.ok())
    measurement->reconnections = *source_.Reconnections() - *reconnections;
  for (const auto& operation : operations_) operation->set_measuring(false);
  if (lender_ && measurement.ok()) {
    if (EndsCase(lender_->refusal())) return lender_->refusal();
    NoteSessions(*measurement);
  }
  had_errors_ |= measurement.ok() && measurement->whole.Errors() > 0;
  return measurement;
}

// A warm-up's burst cannot be cut short once each thread has taken a request,
// which can cost seconds. Beside slow computing, a thread's first request is no
// slower than its others, so a few threads warm up for all.
absl::StatusOr<Measurement> CaseRunner::WarmUpAndRun(Load load, bool counts,
                                                     Nanos lead) {
  static const int kCores = UsableCores();
  if (load.kind != LoadKind::kBurst || load.warmup == 0 || lanes_ ||
      !observation_.computes_on_client || !requests_ ||
      requests_->quickest < kMillisecond ||
      load.concurrency <= kCores * (1 + 5 * load.warmup / requests_->quickest))
    return Run(load, counts, {.lead = lead});
  ASSIGN_OR_RETURN(const Measurement warm_up,
                   Run({.concurrency = kCores,
                        .duration = std::exchange(load.warmup, 0),
                        .max_rate = load.max_rate},
                       /*counts=*/false, {.lead = lead}));
  ASSIGN_OR_RETURN(Measurement measurement, Run(load, counts, {.lead = lead}));
  measurement.whole.MergeErrors(warm_up.whole);
  return measurement;
}

absl::StatusOr<Measurement> CaseRunner::RunWithTimeline(
    const std::optional<Handover>& handover) {
  const Load& load = order_.load;
  reply::Started started{
      observation_, load.reconnects ? source_.HandOverKeys() : StoredKeys()};
  started.observation.measurement.window = load.duration;
  started.observation.measurement.workers = workers_;
  announce_(started);

  Progress last;
  EngineOptions options{.on_progress =
                            [&](const Progress& progress) {
                              last = progress;
                              announce_(progress);
                            },
                        .handover = handover};
  if (load.reconnects)
    options.failure_patience =
        std::max(250 * kMillisecond,
                 requests_ && requests_->quickest != kNever
                     ? 5 * (requests_->quickest + order_.task.added_rtt)
                     : 0);
  absl::StatusOr<Measurement> measurement = Run(load, /*counts=*/true, options);
  if (!load.reconnects) return measurement;
  if (measurement.ok() && std::exchange(had_errors_, false)) {
    if (absl::Status works = CheckStillWorks(); !works.ok())
      measurement = works;
  }
  if (!absl::IsAborted(measurement.status())) return measurement;
  // These requests will be in the row, so their outputs are checked, as far as
  // that does not hold the reconnection up.
  last.ticks.assign(1, Tick());
  if (absl::Status audited =
          Audit(last.ticks.front().counts,
                {.deadline = MonotonicNow() + 50 * kMillisecond});
      absl::IsDataLoss(audited))
    return audited;
  announce_(last);
  return measurement;
}

absl::StatusOr<Observation> CaseRunner::Measure(
    const std::optional<Handover>& handover) {
  const absl::Cleanup resetter = [this] { Reset(); };
  absl::StatusOr<Measurement> measurement =
      order_.load.Interval() > 0
          ? RunWithTimeline(handover)
          : WarmUpAndRun(order_.load, /*counts=*/true, EngineOptions().lead);
  if (measurement.ok())
    return Conclude(*std::move(measurement), order_.load.Length());
  // A load that is to go on has had its audit.
  return order_.load.reconnects && absl::IsAborted(measurement.status())
             ? measurement.status()
             : AuditAfter(measurement.status());
}

absl::StatusOr<Observation> CaseRunner::TakeTurn(const request::Turn& turn) {
  constexpr Nanos kLead = 100 * kMicrosecond;
  absl::StatusOr<Measurement> measurement =
      WarmUpAndRun(turn.load, turn.counts, kLead);
  if (!measurement.ok()) {
    const absl::Cleanup resetter = [this] { Reset(); };
    return AuditAfter(measurement.status());
  }
  if (stop_rule_) stop_rule_->IsBroken();
  if (turn.counts) turns_.Append(*measurement);
  Observation observation = observation_;
  observation.measurement = *std::move(measurement);
  return observation;
}

absl::StatusOr<Observation> CaseRunner::EndTurns() {
  const absl::Cleanup resetter = [this] { Reset(); };
  // Checks that are slow get no longer for turns than for one window.
  return Conclude(turns_, turns_.window > 0 ? std::max(order_.load.Length(),
                                                       turns_.window / 4)
                                            : 0);
}

void CaseRunner::ReadContention(const ContentionMeter& meter) {
  Contention& contention = observation_.contention;
  contention = meter.Read();
  // As if it had gone on during the others' turns.
  contention.queued = static_cast<Nanos>(
      static_cast<double>(pool_.TimeQueued(workers_) - queued_before_) *
      ToSeconds(contention.length) / ToSeconds(loaded_));
}

absl::StatusOr<Observation> CaseRunner::Conclude(Measurement measurement,
                                                 Nanos length) {
  if (!meter_) return Observation();
  ReadContention(*meter_);
  absl::Status status = had_errors_ ? CheckStillWorks() : absl::OkStatus();
  // A saturation has many loads, and slow checks would double the time of each.
  if (order_.load.saturates) length /= 10;
  if (status.ok())
    status = Audit(measurement, {measurement.whole.requests(), length});
  if (!status.ok()) return AuditAfter(status);
  if (measurement.window > 0) observation_.cores_used = CoresUsed(measurement);
  observation_.measurement = std::move(measurement);
  return std::move(observation_);
}

absl::Status CaseRunner::Audit(Measurement& measurement, AuditBudget budget) {
  RETURN_IF_ERROR(
      pool_.Run(static_cast<int>(operations_.size()), [&](int worker) {
        return Stop::requested() && budget.may_call_source()
                   ? Interrupted()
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
  if (!order_.task.is_mix()) return AuditShared("", *prepared_);
  size_t index = 0;
  for (const Part& part : PartsOf(order_.task))
    RETURN_IF_ERROR(
        InPart(part.task, AuditShared(part.key, prepared_->parts[index++])));
  return absl::OkStatus();
}

absl::Status CaseRunner::AuditAfter(const absl::Status& failure) {
  if (HasWrongBytes(failure) || operations_.empty()) return failure;
  Measurement unused;
  const absl::Status audited =
      Audit(unused, {.deadline = MonotonicNow() + kSecond / 2});
  if (!HasWrongBytes(audited)) return failure;
  // A source that was lost stays lost.
  return absl::IsAborted(failure)
             ? WithCause(SourceLost(audited), CauseOf(audited))
             : audited;
}

absl::Status CaseRunner::AuditShared(const std::string& part,
                                     const PreparedTask& prepared) {
  if (prepared.keys != nullptr)
    observation_.keys_used[part] = prepared.keys->CountUsed();
  if (prepared.repeats == nullptr) return absl::OkStatus();
  if (prepared.repeats->FindsOne()) return WrongBytes(kRepeatedOutput);
  const std::vector<int64_t>& sketch = prepared.repeats->sketch();
  observation_.output_sketch.insert(observation_.output_sketch.end(),
                                    sketch.begin(), sketch.end());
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
    Pacer::AwaitCall();
    const Pacer::InRequest counted;

    status = Stop::requested() ? Interrupted()
                               : WholeRequest(operation, operation.Run());
    if (IsThrottled(status)) return absl::OkStatus();  // So it is alive.
    if (status.ok() || EndsCase(status) || absl::IsCancelled(status))
      return status;
  }
  return SourceLost("nothing succeeds any more: ", status);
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
  // Only now, so that the case keeps its row.
  if (stop_rule_ && !Stop::requested())
    stop_rule_->IsBroken({}, /*ended=*/true);
  stop_rule_.reset();
  borrowers_.clear();
  lender_.reset();
  operations_.clear();
  prepared_.reset();
  meter_.reset();
  loaded_ = 0;
  had_errors_ = false;
  turns_ = {};
  // Each thread's arena would otherwise keep the most that any case had used.
  malloc_trim(0);
  // A token that ran out has other clients waiting.
  if (std::exchange(workers_, 0) > 0 &&
      (!order_.keeps_sessions ||
       observation_.worker_limit == WorkerLimit::kSessions))
    source_.ReleaseWorkers(1);
  Pacer::SetCap(cap_between_cases_);
}

}  // namespace p11bench
