#include "src/run/joint_trial.h"

#include <algorithm>
#include <utility>

#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/base/stop.h"
#include "src/judge/client.h"
#include "src/schedule/agenda.h"
#include "src/schedule/attempts.h"

namespace p11bench {
namespace {

// The runners of one machine must not take each other, or the supervisor, for
// strangers. Only the first to be asked saw none of the others' audits.
std::optional<BusyClient> WhatKeptAllBusy(
    const std::vector<std::vector<Observation>>& by_player, Nanos own_cpu) {
  std::vector<Observation> all;
  for (const std::vector<Observation>& observations : by_player) {
    const bool is_first = all.empty();
    for (const Observation& each : observations) {
      Contention& seen = all.emplace_back(each).contention;
      seen.own += std::exchange(own_cpu, 0);
      if (!is_first) seen.busy = seen.idle = 0;
    }
  }
  return FindBusyClient(all);
}

std::string WhyCutShort(const absl::Status& status) {
  if (!IsInterrupted(status)) return std::string(status.message());
  return Stop::reason() == StopReason::kStopIf ? "--stop_if ended the run"
         : Stop::reason() == StopReason::kTimeBudget
             ? "the time budget ran out"
             : "the run was interrupted";
}

// Says why the rows cannot stand, or nothing.
std::string Unsteadiness(const std::vector<Record>& records) {
  return records.back().details.steadiness > Steadiness::kSteady
             ? "it was not steady"
             : "";
}

}  // namespace

Player JointTrials::Prepare(const Trial& trial, Prepared& prepared) {
  SupervisedSource& source = sources_[trial.source_index];
  prepared = source.Prepare(trial);
  return {.trial = trial,
          .take_turn =
              [this, &source, &prepared, id = trial.id](const Load& load,
                                                        bool counts) {
                absl::StatusOr<CombinedObservation> turn =
                    source.TakeTurn(*prepared, load, counts);
                if (turn.ok() && !counts)
                  errors_.Keep(id, turn->total.measurement.whole);
                return turn;
              },
          .has_many_runners = source.Shares(trial.id.load).size() > 1,
          .status = prepared.status()};
}

// After a stop too, since the turns so far may have given wrong bytes.
std::vector<Observation> JointTrials::Audit(Player& player,
                                            Prepared& prepared) {
  if (!prepared.ok() || !(player.status.ok() || IsInterrupted(player.status)))
    return {};
  absl::StatusOr<std::vector<Observation>> audited =
      sources_[player.trial.source_index].Audit(*prepared);
  if (player.status.ok() || HasWrongBytes(audited.status()))
    player.status = audited.status();
  return std::move(audited).value_or(std::vector<Observation>());
}

std::vector<Player> JointTrials::Play(const std::vector<Trial>& trials,
                                      std::vector<Measured>& results) {
  std::vector<Prepared> prepared(trials.size());
  std::vector<Player> players;
  for (const Trial& trial : trials) {
    Player& player =
        players.emplace_back(Prepare(trial, prepared[players.size()]));
    for (const Trial& other : trials)
      player.shares_token |=
          &other != &trial && sources_[trial.source_index].SharesTokenWith(
                                  sources_[other.source_index]);
  }
  const Nanos cpu_before = ProcessCpuTime();
  TakeTurns(players, random_);
  const Nanos own_cpu = ProcessCpuTime() - cpu_before;
  std::vector<std::vector<Observation>> observations;
  for (size_t index = 0; index < players.size(); ++index)
    observations.push_back(Audit(players[index], prepared[index]));
  const std::optional<BusyClient> busy = WhatKeptAllBusy(observations, own_cpu);
  const auto turn_set = static_cast<int64_t>(1 + random_() % 1'000'000'000);
  results.clear();
  for (size_t index = 0; index < players.size(); ++index)
    results.push_back(
        Conclude(players[index], observations[index], busy, turn_set));
  return players;
}

Measured JointTrials::Conclude(Player& player,
                               const std::vector<Observation>& observations,
                               const std::optional<BusyClient>& busy,
                               int64_t turn_set) {
  const CaseId& id = player.trial.id;
  if (!player.status.ok() && CauseOf(player.status).after_idling) {
    errors_.Forget(id);
    player.runs_unbroken = true;
    player.distortion =
        absl::StrCat("it went stale while it waited (",
                     std::exchange(player.status, {}).message(), ")");
    return std::vector<Record>();
  }
  absl::StatusOr<CombinedObservation> total = CombinedObservation();
  if (!observations.empty()) total = Combine(observations, id.load.kind);
  player.status = Worse(player.status, total.status());
  RETURN_IF_ERROR(player.status);
  Tally& whole = total->total.measurement.whole;
  errors_.MoveTo(id, whole);
  // One window has the means to wait for a slow request, or to name a failure.
  player.runs_unbroken |=
      whole.requests() == 0 ||
      (id.load.iterations == 0 && LacksPart(id.task, total->total.measurement));
  std::vector<Record> records;
  if (!player.runs_unbroken) {
    total->busy_client = busy;
    records = player.log.Records(player.trial, *total, turn_set);
    player.distortion = Unsteadiness(records);
    player.runs_unbroken = !player.distortion.empty();
  }
  if (player.runs_unbroken) errors_.Keep(id, whole);
  return records;
}

Measured JointTrials::MeasureUnbroken(const Trial& trial,
                                      const std::string& distortion) {
  if (Stop::requested()) return Interrupted();
  Measured records =
      MeasureTrial(trial, [&](const Trial& attempt, const std::string& why) {
        watch_.KeepIfItHeldAnOutage("it was measured again, since " + why);
        if (!why.empty()) on_retry_(attempt, why);
        absl::StatusOr<CombinedObservation> observation =
            sources_[trial.source_index].Measure(attempt, &watch_);
        if (observation.ok())
          errors_.MoveTo(trial.id, observation->total.measurement.whole);
        return observation;
      });
  if (records.ok() || HasWrongBytes(records.status())) {
    watch_.Forget();
  } else {
    watch_.Keep(WhyCutShort(records.status()));
  }
  if (!records.ok() || distortion.empty()) return records;
  // A peak has an interval of its own.
  const char* advice =
      IsPeakRun(trial.search)
          ? ""
          : "; add --repetitions to give its ratio a 95% interval";
  records->back().details.conditions.unbroken = true;
  records->back().details.warnings.push_back(
      {Warning::Code::kUnbroken,
       "while this source took turns with the others, " + distortion +
           ", so it was measured again in one stretch" + advice});
  return records;
}

std::vector<Measured> JointTrials::MeasureAtOnce(
    const std::vector<Trial>& trials) {
  std::vector<Prepared> prepared;
  prepared.reserve(trials.size());
  for (const Trial& trial : trials)
    prepared.push_back(sources_[trial.source_index].Prepare(trial));
  for (size_t index = 0; index < trials.size(); ++index) {
    if (prepared[index].ok())
      sources_[trials[index].source_index].Start(*prepared[index]);
  }
  std::vector<Measured> results;
  for (size_t index = 0; index < trials.size(); ++index) {
    const Trial& trial = trials[index];
    const absl::StatusOr<CombinedObservation> observation =
        prepared[index].ok()
            ? sources_[trial.source_index].Finish(*prepared[index])
            : prepared[index].status();
    if (!observation.ok()) {
      results.emplace_back(observation.status());
    } else if (observation->total.measurement.whole.requests() == 0) {
      results.emplace_back(Failure("no request succeeded while ", trial.beside,
                                   " was loaded too"));
    } else {
      results.emplace_back(RecordsOf(trial, trial.id.load, *observation));
    }
  }
  return results;
}

std::vector<Measured> JointTrials::Measure(const std::vector<Trial>& trials) {
  if (trials.front().search == SearchRole::kBeside)
    return MeasureAtOnce(trials);
  std::vector<Measured> results;
  if (!AreInTurns(trials)) {
    for (const Trial& trial : trials)
      results.push_back(MeasureUnbroken(trial, ""));
    return results;
  }
  const auto is_suspended = [](const Player& player) {
    return HasCause(player.status, Cause::Kind::kSuspended);
  };
  std::vector<Player> players;
  // Playing again would forget wrong bytes.
  do {
    players = Play(trials, results);
  } while (std::ranges::any_of(players, is_suspended) &&
           std::ranges::none_of(players, &HasWrongBytes, &Player::status));
  for (size_t index = 0; index < players.size(); ++index) {
    const Player& player = players[index];
    if (player.status.ok() ? player.runs_unbroken : is_suspended(player))
      results[index] = MeasureUnbroken(player.trial, player.distortion);
  }
  return results;
}

}  // namespace p11bench
