#include "src/schedule/saturation.h"

#include <algorithm>
#include <cmath>

#include "src/judge/metrics.h"
#include "src/judge/ratios.h"
#include "src/judge/thresholds.h"
#include "src/schedule/attempts.h"

namespace p11bench {
namespace {

constexpr Nanos kHold = 1400 * kMillisecond;
// As parts of that: a step, and a step of requests that are quick enough to
// give `kRequestsInStep`. A source that computes here has no credit to spend.
constexpr int kStepsInHold = 4;
constexpr int kQuickStepsInHold = 16;
constexpr double kRequestsInStep = 100;
constexpr int kQuickerOnClient = 3;
constexpr size_t kMostSteps = 18;
constexpr size_t kMostHolds = 3;

Nanos InMilliseconds(double seconds) {
  return std::clamp<Nanos>(std::llround(seconds * 1e3) * kMillisecond,
                           kMillisecond, kLongestAttempt);
}

// The heaviest of its loads below any at which requests failed. 0 for none.
double HeaviestThatWorked(const Sweep& sweep, const Results& results) {
  std::vector<double> levels = sweep.levels;
  std::ranges::sort(levels);
  double heaviest = 0;
  for (const double level : levels) {
    const std::string name = sweep.At(level).Name();
    const Point& rows = results.Repetitions(name);
    if (results.IsFailed(name) || results.IsSkipped(name) ||
        (!rows.empty() && Fails(rows)))
      break;
    heaviest = level;
  }
  return heaviest;
}

// What a device's largest burst says that it may sustain: all but the first
// request waited their turn. 0 if there is no such burst.
double RateOfBursts(const Sweep& sweep, double heaviest,
                    const Results& results) {
  const Point& rows = results.Repetitions(sweep.At(heaviest).Name());
  if (sweep.base.load.kind != LoadKind::kBurst || rows.empty() ||
      rows.front()->details.computes_on_client)
    return 0;
  const double burst = heaviest / ThroughputOf(rows);
  const double first = rows.front()->latency.min.value_or(0) / 1e6;
  return heaviest / std::max(burst - first, first);
}

class Climb {
 public:
  Climb(const Sweep& sweep, const Load& heaviest, const Results& results)
      : sweep_(sweep),
        heaviest_(heaviest),
        results_(results),
        is_search_(sweep.SeeksPeak() && sweep.base.load.think == 0),
        is_rough_(sweep.search && sweep.slos.front() != kNoLimit),
        burst_rate_(RateOfBursts(sweep, heaviest.level(), results)),
        step_role_(is_search_ ? SearchRole::kStep : SearchRole::kPeakStep),
        hold_role_(is_search_ ? SearchRole::kConfirm : SearchRole::kPeak),
        ladder_(UsersOf(sweep.base), step_role_, hold_role_, results) {}

  std::optional<Trial> Next() const {
    if (ladder_.steps().empty()) return UnlessFailed(Step(1));
    if (Fastest(ladder_.steps()).rate == 0) return std::nullopt;
    if (ladder_.holds().empty()) {
      if (const std::optional<Reading> full = FullByBursts())
        return UnlessFailed(Hold(*full));
      const std::optional<Trial> step = NextStep(LevelToExplore());
      return step ? step : UnlessFailed(Hold(BestStep()));
    }
    const Reading& peak = Fastest(ladder_.holds());
    if (Trial again = Hold(peak); again.repetition < again.repetitions)
      return UnlessFailed(again);
    if (is_rough_ && ladder_.LevelsOffAt(peak)) return std::nullopt;
    if (ladder_.holds().size() < kMostHolds) {
      if (const std::optional<Reading> rival = RivalOf(peak))
        return UnlessFailed(Hold(*rival));
      if (std::optional<Trial> step = NextStep(
              ladder_.LevelsOffAt(peak) && !Falls() ? 0 : LevelToExplore()))
        return step;
    }
    return NextStep(LevelThatMayDo(peak));
  }

 private:
  const Details& First() const {
    return ladder_.steps().begin()->second.rows.front()->details;
  }

  // A brief load needs a longer queue to show that the source stays busy.
  double long_queue() const { return (is_rough_ ? 2 : 1) * kQueuesLong; }

  // So many users could get `rate` only if none of them queued.
  double UsersFor(double rate) const { return rate * ladder_.cycle(); }

  // So many users are all served at `rate` in too short a time to matter.
  double UsersInQuickRound(double rate) const {
    return rate * ToSeconds(heaviest_.duration) / 20;
  }

  // A whole level between two, or 0.
  static double Between(double low, double high) {
    const double level = std::round(std::sqrt(low * high));
    return level > low && level < high && high > (1 + 4 * kAlike) * low ? level
                                                                        : 0;
  }

  double HeavierThan(const Reading& top) const {
    if (top.is_capped) return 0;
    // Its queue is made on purpose, and must not end the run.
    const double most = std::min(
        heaviest_.level(),
        std::floor(top.rate * ToSeconds(sweep_.patience.longest_latency) / 2));
    const double cores =
        results_.context.usable_cores * std::max(1, results_.context.ranks);
    if (First().computes_on_client)
      return std::min(most, std::max(cores, 2 * top.level));
    // Bursts have shown where it fills, so the first step aims at a short
    // queue.
    if (burst_rate_ > 0 && top.level == 1)
      return std::min(
          most,
          std::ceil(std::max({2.0, 1.35 * UsersFor(burst_rate_),
                              std::min(8.0, UsersInQuickRound(top.rate))})));
    // A step lasts for a few rounds of its users, so slow ones grow gently.
    const double growth =
        ladder_.Queueing(top) >= kQueues
            ? 3
            : std::clamp(UsersInQuickRound(top.rate) / top.level, 3.0, 8.0);
    return std::min(most, std::floor(top.level * growth));
  }

  // If the second step queued as the bursts predicted, no more are needed.
  // Gives the level to hold, with the rate that is expected there.
  std::optional<Reading> FullByBursts() const {
    Reading full = ladder_.steps().rbegin()->second;
    if (burst_rate_ == 0 || ladder_.steps().size() != 2 ||
        ladder_.Queueing(full) < kQueues ||
        Fastest(ladder_.steps()).IsClearlyAbove(full))
      return std::nullopt;
    const double level = std::ceil(
        std::max({1.25 * full.level, 1.15 * kQueuesLong * UsersFor(full.rate),
                  std::min(3 * full.level, UsersInQuickRound(full.rate))}));
    if (level > HeavierThan(full)) return std::nullopt;
    full.level = level;
    return full;
  }

  // True if its heaviest load got clearly less than a lighter one.
  bool Falls() const {
    const Reading& top = ladder_.all().rbegin()->second;
    const Ladder::Readings& steps = ladder_.steps();
    return Fastest(steps).IsClearlyAbove(
        burst_rate_ > 0 && !steps.contains(top.level) ? top
                                                      : steps.rbegin()->second);
  }

  // A step, or a row of a device's sweep, that got more than the peak and whose
  // load has not been held.
  std::optional<Reading> RivalOf(const Reading& peak) const {
    if (First().computes_on_client) return std::nullopt;
    Ladder::Readings rivals = ladder_.steps();
    for (const Point& rows :
         results_.CasesOf(UsersOf(sweep_.base).SweepName())) {
      const double level = rows.front()->id.load.level();
      if (rows.front()->search == SearchRole::kNone &&
          level <= heaviest_.level())
        rivals.emplace(level, ReadingOf(rows));
    }
    std::erase_if(rivals, [&](const auto& entry) {
      const Reading& rival = entry.second;
      // On a plateau chance makes some step look better, but on a slope it is.
      return ladder_.holds().contains(rival.level) ||
             !(Falls() ? rival.rate > (1 + kAlike) * peak.rate
                       : rival.IsClearlyAbove(peak));
    });
    return rivals.empty() ? std::nullopt : std::optional(Fastest(rivals));
  }

  // 0 once the best load is known.
  double LevelToExplore() const {
    const Ladder::Readings& steps = ladder_.all();
    const Reading& best = Fastest(steps);
    const Reading& top = steps.rbegin()->second;
    if (AnyHad(best.rows, &Conditions::held_to_rate)) return 0;
    const bool top_is_best = top.rate > 0 && !best.IsClearlyAbove(top);
    if (top_is_best && top.rows.front()->details.computes_on_client &&
        top.rows.front()->details.cpu_utilization >= kSaturatedUtilization)
      return 0;
    // Throughput that has risen and then fallen can be alike on both sides of
    // its peak. Two loads that both queue lie on a plateau.
    const auto plateau = std::ranges::count_if(steps, [&](const auto& entry) {
      return !best.IsClearlyAbove(entry.second) &&
             ladder_.Queueing(entry.second) >= kQueues;
    });
    const bool has_queue = ladder_.Queueing(top) >= long_queue();
    if (plateau >= (Falls() ? 3 : 2) && ladder_.LevelsOffAt(best) &&
        (has_queue || !is_rough_ || !top_is_best))
      return 0;

    const auto at = steps.find(best.level);
    const double below =
        at == steps.begin()
            ? 0
            : Between(std::max(std::prev(at)->first, UsersFor(best.rate)),
                      best.level);
    const double above =
        &best == &top ? 0 : Between(best.level, std::next(at)->first);
    // With a long queue already, a lighter load tells as much as a heavier one.
    const bool has_lighter_queue =
        steps.size() > 1 &&
        ladder_.Queueing(std::next(steps.rbegin())->second) >= kQueues;
    if (top_is_best && (!has_queue || (has_lighter_queue && plateau < 2))) {
      if (const double heavier = HeavierThan(top); heavier > top.level)
        return heavier;
    }
    if (below == 0 || above == 0) return std::max(below, above);
    return best.level / below > above / best.level ? below : above;
  }

  // Of those that are alike, the lightest with a queue: that keeps a device
  // busy through a late answer.
  const Reading& BestStep() const {
    const Reading* best = &Fastest(ladder_.steps());
    if (First().computes_on_client) return *best;
    if (Falls()) {
      // A light step may only have come before a stall or a slowing.
      Ladder::Readings queued = ladder_.steps();
      std::erase_if(queued, [&](const auto& entry) {
        return ladder_.Queueing(entry.second) < kQueues;
      });
      if (!is_rough_) return *best;
      return queued.empty() ? ladder_.steps().rbegin()->second
                            : ladder_.steps().at(Fastest(queued).level);
    }
    const Reading& fastest = *best;
    for (const auto& [level, step] : ladder_.steps()) {
      if (level > best->level &&
          ladder_.Queueing(*best) < kNearThePeak * long_queue() &&
          step.rate * (1 + kAlike / 2 +
                       std::hypot(step.doubt, fastest.doubt) / 2) >=
              fastest.rate)
        best = &step;
    }
    return *best;
  }

  // A load that may be the lightest to come near the peak, or 0.
  double LevelThatMayDo(const Reading& peak) const {
    if (sweep_.search || peak.rate == 0 || !ladder_.LevelsOffAt(peak) ||
        AnyHad(peak.rows, &Conditions::held_to_rate))
      return 0;
    const double enough = ladder_.UsersNeeded(peak);
    const double fewest =
        std::ceil((1 + kAlike / 2) * ladder_.FewestUsers(peak));
    if (enough <= fewest) return 0;
    if (!ladder_.all().contains(fewest) && !FallsShortFrom(fewest, peak))
      return fewest;
    const double too_few = std::prev(ladder_.all().lower_bound(enough))->first;
    return enough > kLoadsApart * too_few ? Between(too_few, enough) : 0;
  }

  // True if so many users or more fell short of the peak before any reached it.
  bool FallsShortFrom(double level, const Reading& peak) const {
    const Reading& next = ladder_.all().lower_bound(level)->second;
    return next.rate * (1 + next.doubt) < kNearThePeak * peak.rate;
  }

  std::optional<Trial> NextStep(double level) const {
    if (level == 0 || ladder_.steps().size() >= kMostSteps) return std::nullopt;
    return UnlessFailed(Step(level));
  }

  std::optional<Trial> UnlessFailed(const Trial& trial) const {
    if (results_.IsFailed(trial.Name()) || results_.IsSkipped(trial.Name()))
      return std::nullopt;
    return trial;
  }

  Trial TrialAt(double level, SearchRole role) const {
    Trial trial{.id = sweep_.base,
                .source_index = sweep_.source_index,
                .search = role,
                .patience = sweep_.patience,
                .sought = kNoLimit};
    trial.id.load = heaviest_.AtLevel(level);
    trial.patience.takes_turns = false;
    trial.patience.leeway = is_rough_ ? 3 : sweep_.is_profile() ? 1.4 : 1;
    return trial;
  }

  Trial Step(double level) const {
    Trial trial = TrialAt(level, step_role_);
    trial.patience.precision = 0;
    // At worst the source is saturated, and the users queue.
    double round = 0;
    double first_round = 0;
    double at_best = 0;
    bool computes = false;
    if (!ladder_.steps().empty()) {
      const double rate =
          std::max(Fastest(ladder_.steps()).rate,
                   ladder_.steps().size() == 1 ? burst_rate_ : 0);
      round = std::max(ladder_.cycle(), level / rate);
      if (burst_rate_ > 0) first_round = ladder_.cycle() + level / rate;
      at_best = ladder_.Queueing(ladder_.steps().rbegin()->second) >= kQueues
                    ? round
                    : ladder_.cycle();
      computes = First().computes_on_client;
    } else if (const std::vector<Point> rows =
                   results_.CasesOf(sweep_.base.SweepName());
               !rows.empty()) {
      at_best = round = rows.front().front()->latency.min.value_or(0) / 1e6;
      computes = rows.front().front()->details.computes_on_client;
    }
    // Bursts of one have already timed a lone request.
    const bool is_known = level == 1 && burst_rate_ > 0;
    const double hold = ToSeconds(heaviest_.duration);
    double usual = std::clamp(
        computes || is_known ? 0
                             : kRequestsInStep * at_best /
                                   std::max(level, sweep_.search ? 1.0 : 3.0),
        hold / kQuickStepsInHold, hold / kStepsInHold);
    usual = std::max(usual, ladder_.SecondsForSlowAnswers(level));
    Load& load = trial.id.load;
    load.iterations = kFewestTurns;
    // The users start together, so the last one's first request waits for all.
    load.warmup =
        InMilliseconds(std::max({usual / 4, 1.25 * round, first_round}));
    load.duration = InMilliseconds(
        std::max({usual, 2 * round, (kFewestTurns + 1) * round / level}));
    return trial;
  }

  // What a load gets beyond the heaviest may be credit, which lasts the longer
  // the less that is. So may all that a load gets which meets no queue.
  double SecondsOfCredit(const Reading& step) const {
    constexpr double kWithoutQueue = 4;
    const double longest = is_rough_ ? kWithoutQueue : 30;
    double least = step.rate;
    for (const auto& [level, heavier] : ladder_.all()) {
      if (level > step.level && heavier.rate > 0 &&
          step.IsClearlyAbove(heavier))
        least = std::min(least, heavier.rate);
    }
    for (const Point& rows : results_.CasesOf(sweep_.base.SweepName())) {
      if (rows.front()->details.steadiness == Steadiness::kFallingBehind &&
          step.IsClearlyAbove(ReadingOf(rows)))
        least = std::min(least, ThroughputOf(rows));
    }
    const double seconds =
        least < step.rate
            ? std::min(longest, kMostCredit * least / (step.rate - least))
        : ladder_.Queueing(step) < kQueues ? kWithoutQueue
                                           : 0;
    // Who asks for brief cases gets a brief saturation.
    return seconds * ToSeconds(heaviest_.duration) / ToSeconds(kHold);
  }

  Trial Hold(const Reading& step) const {
    Trial trial = TrialAt(step.level, hold_role_);
    Load& load = trial.id.load;
    const bool computes = First().computes_on_client;
    double length =
        ToSeconds(heaviest_.duration) / (computes ? kQuickerOnClient : 1);
    if (is_search_) {
      const Load& named = sweep_.base.load;
      if (!sweep_.patience.may_run_on) length = ToSeconds(named.duration);
      load = named.AtLevel(step.level);
      trial.repetitions = sweep_.repetitions;
      trial.repetition =
          static_cast<int>(results_.Repetitions(trial.Name()).size());
    } else {
      trial.repetition = ladder_.holds().contains(step.level) ? 1 : 0;
      trial.patience.takes_turns = computes && sweep_.patience.takes_turns;
    }
    // A step that needed longer to be sure shows that the source is irregular.
    if (!computes && (!is_search_ || sweep_.patience.may_run_on))
      length = std::max(length, 2 * step.rows.front()->details.window / 1e6);
    // Whole rounds of the users, so that its edges do not bend the count.
    const double round = step.rate > 0 ? step.level / step.rate : 0;
    const double batch = kFewestTurns * round;
    if (!is_search_ || sweep_.patience.may_run_on)
      length = batch < length / 50
                   ? length
                   : batch * std::max(1.0, std::round(length / batch));
    load.duration = InMilliseconds(length);
    load.warmup = InMilliseconds(
        computes
            ? std::max(ToSeconds(heaviest_.duration) / 10 / kQuickerOnClient,
                       1.5 * round)
            : std::max({ToSeconds(heaviest_.duration) / 8, 1.5 * round,
                        SecondsOfCredit(step)}));
    return trial;
  }

  const Sweep& sweep_;
  const Load heaviest_;
  const Results& results_;
  const bool is_search_;  // Its rows are then the search's own.
  const bool is_rough_;   // It only shows a search where to look.
  const double burst_rate_;
  const SearchRole step_role_, hold_role_;
  const Ladder ladder_;
};

}  // namespace

std::optional<Load> HeaviestFor(const Sweep& sweep, const Results& results) {
  const Load& named = sweep.base.load;
  const bool bursts = named.kind == LoadKind::kBurst;
  const bool is_paced = named.kind == LoadKind::kRate || named.think > 0;
  const double worked =
      sweep.search ? sweep.levels.front() : HeaviestThatWorked(sweep, results);
  const double level = worked > 0 ? std::max(worked, sweep.most_users) : 0;
  // A count of requests, or one load with nothing before it, is all that such a
  // plan may send. Logins go one at a time, and outages are watched
  // undisturbed.
  const bool is_exact =
      named.iterations > 0 || named.reconnects || named.needs_one_runner ||
      (sweep.levels.size() == 1 && !is_paced && (!bursts || named.warmup == 0));
  if (results.WrongBytesOf(sweep.base) != nullptr ||
      (!sweep.search && ((is_exact && !sweep.is_profile()) || level <= 1)))
    return std::nullopt;
  // A source that kept up with a pace was not saturated by it.
  const Point& rows = results.Repetitions(sweep.At(level).Name());
  if (is_paced && !sweep.search &&
      (rows.empty() || IsPaced(rows) || OutagesOf(rows) > 0))
    return std::nullopt;

  Load heaviest = UsersOf(sweep.base).load;
  heaviest.needs_one_runner = named.needs_one_runner;
  heaviest.concurrency = named.AtLevel(level).concurrency;
  heaviest.duration = std::min(
      kHold,
      named.duration * (bursts                                            ? 12
                        : sweep.is_profile() && sweep.patience.may_run_on ? 6
                                                                          : 1));
  const double pace = named.kind == LoadKind::kRate ? level
                      : is_paced && level < kMaxConcurrency
                          ? level / ToSeconds(named.think)
                          : kMaxRate;
  if (pace < kMaxRate)
    heaviest.max_rate =
        named.max_rate > 0 ? std::min(named.max_rate, pace) : pace;
  return heaviest;
}

std::optional<Trial> NextToSaturate(const Sweep& sweep,
                                    const Results& results) {
  const std::optional<Load> heaviest = HeaviestFor(sweep, results);
  return heaviest ? Climb(sweep, *heaviest, results).Next() : std::nullopt;
}

Load HeldLoadOf(const Record& row) {
  Load load = UsersOf(row.id).load.AtLevel(row.id.load.level());
  load.warmup = InMilliseconds(row.details.warmup.value_or(0) / 1e6);
  load.duration = InMilliseconds(row.details.window / 1e6);
  return load;
}

}  // namespace p11bench
