#include "src/schedule/timeline_log.h"

#include <algorithm>
#include <utility>

#include "src/judge/level_changes.h"

namespace p11bench {
namespace {

TimeSlots SlotsBetweenOutages(const Timeline& timeline) {
  TimeSlots slots = timeline.steps;
  std::erase_if(slots, [&](const Step& step) {
    return 2 * step.length < timeline.steps.front().length ||
           std::ranges::any_of(*timeline.outages, [&](const Outage& outage) {
             return outage.at < step.at + step.length &&
                    step.at <=
                        outage.at + std::max(outage.length, outage.recovery);
           });
  });
  return slots;
}

}  // namespace

TimelineLog::TimelineLog(const Load& load, size_t runners)
    : load_(load),
      grid_(load),
      runners_(runners, Runner{OutageFinder(load)}),
      errors_{{"", {}}},
      ladder_((load.duration + load.Interval() - 1) / load.Interval()) {}

void TimelineLog::Take(size_t runner, const Progress& progress) {
  // Hosts' clocks differ, so the first runner's stands for all.
  if (runner == 0 || started_at_ == 0) started_at_ = progress.started_at;
  peak_in_flight_ = std::max(peak_in_flight_, progress.peak_in_flight);
  Runner& own = runners_[runner];
  own.finder.Take(progress);
  for (const Tick& tick : progress.ticks) {
    Tallies tallies = tick.counts.parts;
    tallies[""] = tick.counts.whole;
    for (const auto& [part, tally] : tallies) {
      std::map<std::string, int64_t>& errors = errors_[part];
      for (const auto& [code, count] : tally.errors_by_code)
        errors[code] += count;
    }
    // A request that is told late joins the first step that is still open.
    if (grid_.InsideWindow(tick.index))
      MergeTallies(tallies, open_[std::max(tick.index, next_)]);
    if (tick.index > grid_.last()) continue;
    if (tick.index < own.next) {
      own.finder.AddLate(tick);
      continue;
    }
    own.open[tick.index].index = tick.index;
    own.open[tick.index].Merge(tick);
  }
  own.through = std::max(own.through, progress.through);
  own.has_told_all = progress.through >= progress.now;
  if (progress.now < grid_.close()) own.waiting = progress.unanswered;
  FeedFinder(own, grid_.TickAt(own.through));

  Nanos through = own.through;
  for (const Runner& other : runners_) {
    if (!other.is_gone) through = std::min(through, other.through);
  }
  // The last tick stays open for whatever is told late.
  while (next_ < grid_.last() && grid_.EndOf(next_) <= through)
    CloseTick(grid_.EndOf(next_), /*is_last=*/false);
}

void TimelineLog::FeedFinder(Runner& runner, int64_t before) const {
  before = std::min(before, grid_.last() + 1);
  for (; !runner.open.empty() && runner.open.begin()->first < before;
       runner.open.erase(runner.open.begin()))
    runner.finder.Add(runner.open.begin()->second);
  runner.next =
      std::max(runner.next, std::min(before, grid_.TickAt(runner.through)));
}

void TimelineLog::CloseTick(Nanos end, bool is_last) {
  end -= grid_.open();
  Tallies tallies = std::move(open_[next_]);
  open_.erase(next_);
  second_.Merge(tallies[""]);
  if (end - second_from_ >= kSecond) {
    if (on_second) on_second(StepOf(second_, second_from_, end - second_from_));
    second_ = {};
    second_from_ = end;
  }
  MergeTallies(tallies, step_);
  if (!grid_.EndsStep(next_++) && !is_last) return;
  for (const auto& [part, errors] : errors_) {
    if (on_step)
      on_step(part, StepOf(step_[part], ladder_.end(), end - ladder_.end()));
  }
  ladder_.Add(std::exchange(step_, {}), end);
}

void TimelineLog::NoteLoss(size_t runner, const std::string& cause) {
  Runner& own = runners_[runner];
  FeedFinder(own, grid_.last() + 1);
  own.is_gone = !load_.reconnects;
  if (own.through < grid_.close()) own.finder.NoteLoss(own.through, cause);
}

void TimelineLog::NoteReconnection(size_t runner, Nanos setup) {
  ++reconnects_;
  runners_[runner].finder.NoteReconnection(setup);
}

void TimelineLog::NoteObstacle(size_t runner, const std::string& obstacle) {
  constexpr size_t kMostTold = 5;
  runners_[runner].finder.NoteObstacle(obstacle);
  if (obstacles_.size() < kMostTold && obstacles_.insert(obstacle).second &&
      on_obstacle)
    on_obstacle(obstacle);
}

void TimelineLog::End() {
  const Runner& furthest =
      *std::ranges::max_element(runners_, {}, &Runner::through);
  Nanos end = std::min(furthest.through, grid_.close());
  // Part of a tick is worth a step only if all of that part was told.
  const bool keeps_all = furthest.has_told_all || end == grid_.close();
  if (!keeps_all && end > grid_.open())
    end = grid_.EndOf(grid_.TickAt(end) - 1);
  const int64_t last = grid_.TickAt(end - 1);
  for (Runner& runner : runners_) FeedFinder(runner, last + 1);
  while (next_ < last) CloseTick(grid_.EndOf(next_), /*is_last=*/false);
  if (end <= grid_.open() + ladder_.end()) return;
  // Requests that a stopped load let finish.
  const auto later = open_.upper_bound(last);
  Tallies drained;
  for (auto tick = later; keeps_all && tick != open_.end(); ++tick)
    MergeTallies(tick->second, drained);
  open_.erase(later, open_.end());
  MergeTallies(drained, open_[next_]);
  CloseTick(end, /*is_last=*/true);
}

Nanos TimelineLog::Silence() const {
  Nanos longest = 0;
  for (const Runner& runner : runners_)
    longest = std::max(longest, runner.finder.Silence(runner.through));
  return longest;
}

std::optional<Outage> TimelineLog::LatestOutage() const {
  Timeline timeline;
  std::vector<std::vector<Outage>> by_runner;
  for (const Runner& runner : runners_) {
    std::vector<Outage>& own = by_runner.emplace_back(runner.finder.Outages(
        std::min(runner.through, grid_.close()), 0, timeline.outages_omitted));
    if (!own.empty()) own.erase(own.begin(), own.end() - 1);
  }
  SetOutages(by_runner, started_at_, timeline);
  if (timeline.outages->empty() || timeline.outages->back().ongoing)
    return std::nullopt;
  return timeline.outages->back();
}

Timeline TimelineLog::Of(const std::string& part) const {
  Timeline timeline;
  timeline.steps = ladder_.Of(part);
  if (!part.empty()) return timeline;
  if (load_.reconnects) {
    timeline.reconnects = reconnects_;
    timeline.lost_requests = 0;
  }
  std::vector<std::vector<Outage>> by_runner;
  by_runner.reserve(runners_.size());
  for (const Runner& runner : runners_)
    by_runner.push_back(
        runner.finder.Outages(std::min(runner.is_gone ? kNever : runner.through,
                                       grid_.open() + window()),
                              runner.waiting, timeline.outages_omitted));
  SetOutages(by_runner, started_at_, timeline);
  const bool users = load_.kind == LoadKind::kUsers;
  TimeSlots slots = SlotsBetweenOutages(timeline);
  timeline.level_changes = LevelChangesOf(
      slots, {.started_at = started_at_,
              .in_step = users ? peak_in_flight_ * std::ssize(runners_) : 0});
  if (!timeline.level_changes.empty() ||
      (users && load_.think == 0 && load_.max_rate == 0))
    return timeline;
  // The load sets the throughput, so only the latency can move.
  std::erase_if(
      slots, [](const Step& slot) { return slot.requests < 10 || !slot.p50; });
  timeline.level_changes =
      LevelChangesOf(slots, {LevelChange::Figure::kLatency, started_at_});
  return timeline;
}

}  // namespace p11bench
