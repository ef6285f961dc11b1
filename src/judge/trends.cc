#include "src/judge/trends.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "src/base/errors.h"
#include "src/base/groups.h"
#include "src/base/text.h"
#include "src/judge/client.h"
#include "src/judge/creep.h"
#include "src/judge/curves.h"
#include "src/judge/excuses.h"
#include "src/judge/metrics.h"
#include "src/judge/outcomes.h"
#include "src/judge/ratios.h"
#include "src/judge/setups.h"
#include "src/judge/thresholds.h"
#include "src/model/parts.h"
#include "src/stats/statistics.h"

namespace p11bench {
namespace {

// A reading, with the best that it could be on a quiet client.
struct Sighting {
  Track::Reading reading;
  double excused = 0;
};

// The figures of one source, gathered from its runs in the order of their
// dates.
class SourceHistory {
 public:
  SourceHistory(const std::vector<Curve>& curves, const Results& results)
      : curves_(curves), results_(results) {}

  void AddRun(const SourceEntry& source) {
    if (first_ == nullptr) first_ = &source;
    latest_ = &source;
    for (CaseOutcome& outcome : latest_outcomes_)
      earlier_.emplace(KeyOf(outcome.id), std::move(outcome));
    latest_outcomes_ = OutcomesOf(results_, source.name);
    for (const CaseOutcome& outcome : latest_outcomes_) {
      if (outcome.is_expected_again()) AddCase(Unspoiled(outcome.rows));
    }
    for (const Capacity& capacity : results_.capacities) {
      if (capacity.id.source == source.name && capacity.searched &&
          capacity.met)
        AddCapacity(capacity);
    }
  }

  // Those that have two readings or more, or are now failing.
  std::vector<Track> Tracks() {
    const std::set<std::string> failing = Failing();
    const Absence* stop = StopOf(results_, latest_->name);
    std::vector<Track> kept;
    for (size_t index = 0; index < tracks_.size(); ++index) {
      Track& track = tracks_[index];
      Read(sightings_[index], track);
      if (track.readings.empty()) continue;
      track.has_ended = track.readings.back().run != latest_->run;
      const bool is_failing =
          track.slo ? failing.contains(track.Name()) ||
                          (track.has_ended &&
                           failing.contains(track.id.SweepName())) ||
                          StoppedIn(stop, track.id, /*at_any_load=*/true)
                    : failing.contains(track.id.Name()) ||
                          (track.has_ended && StoppedIn(stop, track.id));
      if (is_failing) track.trend.course = Course::kNowFailing;
      if (is_failing || track.readings.size() > 1) kept.push_back(track);
    }
    return kept;
  }

 private:
  CaseId OnFirst(CaseId id) const {
    id.source = first_->name;
    return id;
  }
  std::string KeyOf(const CaseId& id) const { return OnFirst(id).Name(); }

  size_t Find(const Track& track) {
    const auto [position, is_new] =
        positions_.emplace(track.Name(), tracks_.size());
    if (is_new) {
      tracks_.push_back(track);
      sightings_.emplace_back();
    }
    return position->second;
  }

  // As in the gate, a mix has the whole's throughput and each part's latency.
  void AddCase(const Point& point) {
    const CaseId& id = point.front()->id;
    const bool was_held = AnyHad(point, &Conditions::held_to_rate);
    for (const Metric* metric : {&Throughput(), &P90Latency()}) {
      const double value = MeanOf(point, *metric);
      if (value == 0 ||
          (metric->is_rate() ? IsPart(id.task) || (IsPaced(point) && !was_held)
                             : id.task.is_mix()))
        continue;
      const size_t index =
          Find({OnFirst(id), first_->name_in_run(), metric->is_rate()});
      if (was_held) {
        tracks_[index].left_out.push_back(id.run);
        continue;
      }
      sightings_[index].push_back(
          {{id.run, value, EarnedDigits(point), IsLowerBound(point, *metric)},
           // Lesser waits are part of the scatter between runs.
           AnyRow(point, &Details::is_disturbed) ? ExcusedMeanOf(point, *metric)
                                                 : value});
    }
  }

  void AddCapacity(const Capacity& capacity) {
    const auto curve =
        std::ranges::find(curves_, capacity.id.SweepName(), &Curve::name);
    const double excused = curve == curves_.end()
                               ? capacity.items_per_second
                               : ExcusedCapacity(capacity, *curve);
    if (capacity.is_lower_bound() && excused == capacity.items_per_second)
      return;
    sightings_[Find({OnFirst(capacity.id), first_->name_in_run(), true,
                     capacity.slo})]
        .push_back({{capacity.id.run, capacity.items_per_second}, excused});
  }

  // A reading from a busy client counts only for what that cannot account for.
  // Among quiet ones it is left out if it could be as good as they usually are.
  static void Read(const std::vector<Sighting>& sightings, Track& track) {
    if (sightings.empty()) return;
    const auto value = [](const Sighting& each) { return each.reading.value; };
    const auto is_quiet = [](const Sighting& each) {
      return each.excused == each.reading.value;
    };
    const std::vector<double> quiet =
        Mapped(Filtered(sightings, is_quiet), value);
    const auto [least, most] = std::ranges::minmax(Mapped(sightings, value));
    const double usual = !quiet.empty()        ? MedianOf(quiet)
                         : track.is_throughput ? most
                                               : least;
    for (const Sighting& each : sightings) {
      Track::Reading reading = each.reading;
      reading.value = std::clamp(usual, std::min(value(each), each.excused),
                                 std::max(value(each), each.excused));
      reading.is_excused = reading.value != value(each);
      if (reading.is_excused && reading.value == usual && !quiet.empty()) {
        track.left_out.push_back(reading.run);
      } else {
        track.readings.push_back(reading);
      }
    }
  }

  // The names of the cases and the capacities' tracks that the latest run lost,
  // and of the sweeps in which it failed or skipped anything.
  std::set<std::string> Failing() const {
    std::set<std::string> failing;
    for (const CaseOutcome& after : latest_outcomes_) {
      if (after.failure != nullptr || after.skip != nullptr)
        failing.insert(OnFirst(after.id).SweepName());
      for (auto [before, end] = earlier_.equal_range(KeyOf(after.id));
           before != end; ++before) {
        if (NowFails(before->second, after)) failing.insert(before->first);
      }
    }
    for (const Capacity& capacity : results_.capacities) {
      if (capacity.id.source == latest_->name && !capacity.met &&
          !capacity.is_lower_bound())
        failing.insert(
            Track{OnFirst(capacity.id), "", true, capacity.slo}.Name());
    }
    return failing;
  }

  const std::vector<Curve>& curves_;
  const Results& results_;
  const SourceEntry* first_ = nullptr;
  const SourceEntry* latest_ = nullptr;
  std::vector<Track> tracks_;
  std::vector<std::vector<Sighting>> sightings_;  // Of each track.
  std::map<std::string, size_t> positions_;
  std::vector<CaseOutcome> latest_outcomes_;
  std::multimap<std::string, CaseOutcome> earlier_;
};

// Those of one source and figure, in the same runs.
std::vector<std::vector<Track*>> Alike(std::vector<Track>& tracks) {
  std::vector<Track*> all;
  all.reserve(tracks.size());
  for (Track& track : tracks) all.push_back(&track);
  return GroupBy(all, [](const Track* track) {
    return std::tuple(track->source, track->is_throughput,
                      Mapped(track->readings, &Track::Reading::run));
  });
}

// The mean of a source's cases shows a creep that is lost in the scatter of
// each.
std::optional<Track> OverallOf(std::vector<Track>& tracks) {
  if (tracks.empty()) return std::nullopt;
  const std::vector<Track*> alike =
      std::ranges::max(Alike(tracks), {}, [](const std::vector<Track*>& own) {
        return std::pair(own.front()->is_throughput,
                         own.size() * own.front()->readings.size());
      });
  const Track& first = *alike.front();
  if (alike.size() < 2 || first.readings.size() < 2) return std::nullopt;
  Track overall{
      {first.id.source, "", {}, {}}, first.source, first.is_throughput};
  for (size_t index = 0; index < first.readings.size(); ++index) {
    const double mean = MeanOf(Mapped(alike, [&](const Track* track) {
      return std::log(track->readings[index].value /
                      track->readings.front().value);
    }));
    overall.readings.push_back({first.readings[index].run, std::exp(mean)});
  }
  return overall;
}

void Follow(std::vector<Track>& tracks, double threshold, double chance) {
  for (const std::vector<Track*>& alike : Alike(tracks)) {
    const std::vector<Trend> trends = TrendsOf(
        Mapped(alike,
               [](const Track* track) {
                 return Mapped(track->readings, &Track::Reading::value);
               }),
        alike.front()->is_throughput, threshold,
        chance / static_cast<double>(tracks.size()));
    for (size_t index = 0; index < alike.size(); ++index) {
      Track& track = *alike[index];
      const bool is_failing = track.trend.course == Course::kNowFailing;
      track.threshold = threshold;
      track.trend = trends[index];
      if (is_failing) track.trend.course = Course::kNowFailing;
    }
  }
}

}  // namespace

absl::Status FollowTrends(double threshold, Results& results) {
  for (const Context& run : results.runs) {
    if (!run.Date())
      return UsageError(Printable(run.file),
                        ": --trend needs context.date, such as "
                        "2026-12-29T02:00:00+00:00, and it is ",
                        Quoted(run.Value("date")));
  }
  auto sources = Mapped(results.context.sources,
                        [](const SourceEntry& each) { return &each; });
  std::ranges::stable_sort(sources, {}, [&](const SourceEntry* each) {
    return results.RunAt(each->run).Date();
  });
  const std::vector<Curve> curves = CurvesOf(results);
  std::vector<Track> tracks;
  std::vector<Track> overall;
  for (const auto& own : GroupBy(sources, &SourceEntry::name_in_run)) {
    SourceHistory history(curves, results);
    const SourceEntry* before = own.front();
    for (const SourceEntry* source : own) {
      history.AddRun(*source);
      for (const SetupChange& change :
           SetupChanges(*before, results.RunAt(before->run), *source,
                        results.RunAt(source->run)))
        results.setup_changes.push_back(
            {source->run, source->name_in_run(), change});
      before = source;
    }
    std::vector<Track> found = history.Tracks();
    if (const std::optional<Track> mean = OverallOf(found))
      overall.push_back(*mean);
    tracks.insert(tracks.end(), found.begin(), found.end());
  }
  if (tracks.empty())
    return UsageError(
        "--trend needs a case that was measured in two files or more, under "
        "one source name and not held back by --max_rate");
  const double chance = overall.empty() ? kFalseAlarms : kFalseAlarms / 2;
  Follow(overall, threshold, chance);
  Follow(tracks, threshold, chance);
  results.trends = std::move(overall);
  results.trends.insert(results.trends.end(), tracks.begin(), tracks.end());
  return absl::OkStatus();
}

}  // namespace p11bench
