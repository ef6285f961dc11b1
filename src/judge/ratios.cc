#include "src/judge/ratios.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "src/judge/client.h"
#include "src/model/parts.h"

namespace p11bench {
namespace {

double Mean(const Point& point,
            const std::function<double(const Record&)>& figure) {
  double mean = 0;
  for (const Record* record : point)
    mean += figure(*record) / static_cast<double>(point.size());
  return mean;
}

bool Warns(const Point& point, Warning::Code code) {
  return std::ranges::any_of(
      point, [&](const Record* record) { return record->details.Warns(code); });
}

bool WasMuchPaused(const Point& point) {
  return std::ranges::any_of(point, [](const Record* record) {
    return p11bench::WasMuchPaused(record->details);
  });
}

// What the scatter is taken from.
enum class Unit { kTurns, kRepetitions };

bool TookTurnsTogether(const Point& ours, const Point& theirs) {
  return std::ranges::equal(ours, theirs, [](const Record* a, const Record* b) {
    return a->TookTurnsWith(*b);
  });
}

// An interruption may part one pair, which only adds to the scatter. More would
// pass off the drift between two runs as a difference.
bool RepetitionsPairUp(const Point& ours, const Point& theirs) {
  if (ours.size() < 2 || ours.size() != theirs.size()) return false;
  int parted = 0;
  for (size_t index = 0; index < ours.size(); ++index)
    parted +=
        ours[index]->details.resumes != theirs[index]->details.resumes ? 1 : 0;
  return parted <= 1;
}

std::optional<Unit> UnitOf(const Point& ours, const Point& theirs) {
  const bool in_step =
      TookTurnsTogether(ours, theirs) &&
      std::ranges::equal(ours, theirs, [](const Record* a, const Record* b) {
        return a->details.turns == b->details.turns &&
               a->details.batches.size() == b->details.batches.size();
      });
  size_t batches = 0;
  for (const Record* record : ours) batches += record->details.batches.size();
  if (in_step && batches >= kFewestTurns) return Unit::kTurns;
  if (RepetitionsPairUp(ours, theirs)) return Unit::kRepetitions;
  return std::nullopt;
}

// A case's figures, by the unit that they scatter in.
struct Figures {
  Quotient throughput, latency, real_time;
};

Figures FiguresOf(const Point& point, Unit unit) {
  Figures figures;
  for (const Record* record : point) {
    if (unit == Unit::kRepetitions) {
      figures.throughput.Add(record->items_per_second, 1);
      figures.latency.Add(record->latency.mean.value_or(0), 1);
      figures.real_time.Add(record->real_time, 1);
      continue;
    }
    for (const Batch& batch : record->details.batches) {
      figures.throughput.Add(batch.requests, batch.window);
      figures.latency.Add(batch.latency * batch.requests, batch.requests);
      figures.real_time.Add(
          record->id.load.kind == LoadKind::kBurst && !IsStep(record->id.task)
              ? batch.window
              : batch.latency * batch.requests,
          batch.requests);
    }
  }
  figures.throughput.bias = figures.latency.bias = figures.real_time.bias =
      BiasOf(point);
  return figures;
}

double RealTimeOf(const Point& point) {
  return Mean(point, &Record::real_time);
}

// Failures lower the throughput without making any request take longer.
bool HasFailures(const Point& point) {
  return std::ranges::any_of(point, [](const Record* record) {
    return record->details.window_errors > 0;
  });
}

}  // namespace

// The shorter a request, the more its process's memory layout counts. These
// cover what sources that were compared with themselves showed.
double BiasOf(double service_us) {
  return service_us < 2 ? 0.025 : service_us < 200 ? 0.012 : 0.003;
}

double BiasOf(const Point& point) {
  return BiasOf(Mean(point, [](const Record& record) {
    return record.service.mean.value_or(0);
  }));
}

double ThroughputOf(const Point& point) {
  return Mean(point, &Record::items_per_second);
}

double LatencyOf(const Point& point) {
  return Mean(point, [](const Record& record) {
    return record.latency.mean.value_or(0);
  });
}

bool IsPaced(const Point& point) {
  constexpr double kBacklogShare = 0.02;
  const Load& load = point.front()->id.load;
  if (Warns(point, Warning::Code::kHeldToRate)) return true;
  if (load.kind != LoadKind::kRate)
    return ToMicros(load.think) > LatencyOf(point);
  double excess = 0;
  for (const Record* record : point)
    excess += static_cast<double>(record->details.unfinished) -
              kBacklogShare * static_cast<double>(record->details.requests);
  return excess <= 0;
}

Ratio RatioOf(const Point& ours, const Point& theirs) {
  Ratio ratio{theirs.front()->id};
  const auto& their_variant = theirs.front()->method.variant;
  for (const auto& [key, value] : ours.front()->method.variant)
    ratio.variants_differ |=
        their_variant.contains(key) && their_variant.at(key) != value;
  ratio.client_busy = Warns(ours, Warning::Code::kClientBusy) ||
                      Warns(theirs, Warning::Code::kClientBusy);
  ratio.withheld = WasMuchPaused(ours) || WasMuchPaused(theirs)
                       ? Withheld::kClientPaused
                   : IsPaced(ours) || IsPaced(theirs) ? Withheld::kPaced
                                                      : Withheld::kNo;
  if (ratio.withheld != Withheld::kNo) return ratio;
  ratio.value = ThroughputOf(ours) / ThroughputOf(theirs);
  const std::optional<Unit> unit = UnitOf(ours, theirs);
  if (!unit) {
    ratio.no_interval = TookTurnsTogether(ours, theirs)
                            ? NoInterval::kTooFewTurns
                            : NoInterval::kMeasuredApart;
    return ratio;
  }
  const Figures our = FiguresOf(ours, *unit);
  const Figures their = FiguresOf(theirs, *unit);
  ratio.interval =
      WithLogHalfWidth(*ratio.value,
                       LogHalfWidth(our.throughput, their.throughput))
          .interval;
  if (ours.front()->id.load.level() == theirs.front()->id.load.level() &&
      LatencyRatioOf(ours, theirs) && !HasFailures(ours) &&
      !HasFailures(theirs))
    ratio.added_time = Difference(RealTimeOf(ours), our.real_time,
                                  RealTimeOf(theirs), their.real_time);
  return ratio;
}

std::optional<LatencyRatio> LatencyRatioOf(const Point& ours,
                                           const Point& theirs) {
  if (ours.front()->id.load.kind == LoadKind::kRate) return std::nullopt;
  for (const Point* point : {&ours, &theirs}) {
    if (Warns(*point, Warning::Code::kOverdue) || WasMuchPaused(*point) ||
        LatencyOf(*point) == 0)
      return std::nullopt;
  }
  LatencyRatio result{.ratio = {LatencyOf(ours) / LatencyOf(theirs)}};
  const std::optional<Unit> unit = UnitOf(ours, theirs);
  if (!unit) return result;
  const Quotient our = FiguresOf(ours, *unit).latency;
  const Quotient their = FiguresOf(theirs, *unit).latency;
  return LatencyRatio{
      WithLogHalfWidth(result.ratio.value, LogHalfWidth(our, their)),
      Difference(LatencyOf(ours), our, LatencyOf(theirs), their)};
}

std::optional<Interval> ThroughputInterval(const Point& point) {
  const std::optional<Unit> unit = UnitOf(point, point);
  if (!unit) return std::nullopt;
  return WithLogHalfWidth(ThroughputOf(point),
                          LogHalfWidth(FiguresOf(point, *unit).throughput))
      .interval;
}

}  // namespace p11bench
