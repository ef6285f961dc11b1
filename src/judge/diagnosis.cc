#include "src/judge/diagnosis.h"

#include <algorithm>
#include <cmath>

#include "src/base/groups.h"
#include "src/judge/ratios.h"
#include "src/judge/thresholds.h"
#include "src/model/parts.h"

namespace p11bench {
namespace {

// A task that filled the device's engines. Times are in microseconds.
struct Filled {
  const Record* alone;
  double latency;
  double spacing;  // Between two answers at the peak.
  double doubt;    // Of that, as a share.
};

double UsualTime(const Record& row) {
  return row.service.p50.value_or(row.service.mean.value_or(0));
}

// From the quickest to the slowest.
std::vector<Filled> FilledBy(const std::string& source,
                             const Results& results) {
  const std::vector<Curve> curves = CurvesOf(results);
  const Saturations saturations = SaturationsOf(curves, results);
  std::vector<Filled> all;
  for (const Curve& curve : curves) {
    const Saturation& saturation = saturations.at(curve.name);
    if (curve.id.source != source || !curve.points.contains(1) ||
        !curve.id.task.mix_id.empty() || IsPart(curve.id.task) ||
        saturation.limited_by != LimitedBy::kDevice || !saturation.interval ||
        saturation.held_back != HeldBack::kNo)
      continue;
    const Record* alone = curve.points.at(1).front();
    // Latencies at different distances would not fit one device.
    if (!alone->details.computes_on_client &&
        (all.empty() ||
         all.front().alone->id.task.added_rtt == alone->id.task.added_rtt))
      all.push_back(
          {alone, UsualTime(*alone), 1e6 / saturation.items_per_second,
           saturation.interval->high / saturation.items_per_second - 1});
  }
  std::ranges::sort(all, {}, &Filled::spacing);
  return all;
}

const Record* DiagnosisRow(const CaseId& id, const std::string& part,
                           const Results& results) {
  const Point& rows = results.Repetitions(
      TrialOfPart({.id = id, .search = SearchRole::kDiagnosis}, part).Name());
  return rows.empty() || rows.front()->details.errors > 0 ? nullptr
                                                          : rows.front();
}

// The quicker of opening and closing a session, if these leave the machine.
std::optional<double> IdleCallTime(const CaseId& like, const Results& results) {
  const Record* open = DiagnosisRow(IdleCallsLike(like), "open", results);
  const Record* close = DiagnosisRow(IdleCallsLike(like), "close", results);
  if (open == nullptr || close == nullptr || open->details.computes_on_client)
    return std::nullopt;
  return std::min(UsualTime(*open), UsualTime(*close));
}

double RoundTripsOf(const Filled& task) {
  return task.alone->details.round_trips.value_or(1);
}

bool IsBorneOut(const EngineGuess& guess, const Results& results) {
  // How much longer than one request a burst took, in engines' times.
  const auto extra = [&](int64_t size) -> std::optional<double> {
    const Record* burst = DiagnosisRow(guess.Burst(size), "", results);
    if (burst == nullptr || burst->details.workers != size) return std::nullopt;
    return (burst->real_time - guess.latency) / guess.engine_time;
  };
  const std::optional<double> full = extra(guess.engines);
  const std::optional<double> over = extra(guess.engines + 1);
  // One engine with the same peak would take this much for the first burst.
  // Several take less, although their requests do not all start at once.
  const double one_by_one = 1 - 1 / static_cast<double>(guess.engines);
  return full && over && std::abs(*over - 1) < kExplained &&
         *full < std::max(kExplained, (1 - kExplained / 2) * one_by_one);
}

// An idle call's time is the round trip if it is also what is left of some
// request's time, beside its engine's.
std::optional<double> RoundTripOf(const EngineGuess& guess,
                                  const Results& results) {
  const std::optional<double> idle = IdleCallTime(guess.id, results);
  const auto explains = [&](const Filled& task) {
    const double engine_time =
        static_cast<double>(guess.engines) * task.spacing;
    const double trips = *idle * RoundTripsOf(task);
    const double chance = task.doubt * engine_time;
    return chance < trips / 2 && std::abs(task.latency - engine_time - trips) <=
                                     kExplained * trips + chance;
  };
  return idle && std::ranges::any_of(FilledBy(guess.id.source, results),
                                     explains)
             ? idle
             : std::nullopt;
}

// The usual measure of an HSM, or else a task that is known best.
const Peak& HeadlineOf(const std::vector<Peak>& peaks) {
  return *std::ranges::max_element(peaks, {}, [](const Peak& peak) {
    const Task& task = peak.id.task;
    return std::tuple(peak.saturation.limited_by == LimitedBy::kProcess,
                      !peak.saturation.is_lower_bound(),
                      task.operation == "sign" && task.key_bits == 2048);
  });
}

}  // namespace

CaseId IdleCallsLike(const CaseId& id) {
  CaseId idle{id.source, "", {}, {.kind = LoadKind::kUsers}, id.processes};
  idle.task.algorithm = "session";
  idle.task.operation = "all";
  idle.task.added_rtt = id.task.added_rtt;
  return idle;
}

CaseId EngineGuess::Burst(int64_t size) const {
  CaseId burst = id;
  burst.load = {.concurrency = size};
  return burst;
}

bool FillsDevice(const std::string& source, const Results& results) {
  return !FilledBy(source, results).empty();
}

std::optional<EngineGuess> GuessEngines(const std::string& source,
                                        const Results& results) {
  const std::vector<Filled> all = FilledBy(source, results);
  if (all.empty()) return std::nullopt;
  const Filled& slowest = all.back();
  // The round trips drop out of the difference between two tasks.
  const auto other = std::find_if(
      all.rbegin(), all.rend(),
      [&](const Filled& each) { return 2 * each.spacing < slowest.spacing; });
  const double engines = std::round(
      other != all.rend()
          ? (slowest.latency - other->latency) /
                (slowest.spacing - other->spacing)
          : (slowest.latency -
             RoundTripsOf(slowest) *
                 IdleCallTime(slowest.alone->id, results).value_or(0)) /
                slowest.spacing);

  // The quickest task whose bursts leave no doubt, or else the slowest.
  const auto is_clear = [&](const Filled& task) {
    const double engine_time = engines * task.spacing;
    return engine_time >= 5 * kShortestEngineTime &&
           std::abs(task.latency - engine_time -
                    (slowest.latency - engines * slowest.spacing)) <
               kExplained * engine_time;
  };
  const Filled& shown = *std::find_if(all.begin(), all.end() - 1, is_clear);
  const double engine_time = engines * shown.spacing;
  // Random service times would pass such a test by luck.
  const Times& latency = shown.alone->latency;
  const double scatter =
      latency.p90.value_or(latency.max.value_or(0)) - latency.min.value_or(0);
  if (engine_time < kShortestEngineTime || scatter > kExplained * engine_time)
    return std::nullopt;
  return EngineGuess{shown.alone->id, std::llround(engines), shown.latency,
                     engine_time};
}

std::vector<Diagnosis> Diagnose(const Results& results) {
  std::vector<Diagnosis> diagnoses;
  for (const SourceEntry& source : results.context.sources) {
    if (!source.is_profiled) continue;
    const std::vector<Peak> peaks =
        Filtered(results.peaks, [&](const Peak& peak) {
          return peak.id.source == source.name && !IsPart(peak.id.task);
        });
    if (peaks.empty()) continue;
    Diagnosis& diagnosis = diagnoses.emplace_back(Diagnosis{HeadlineOf(peaks)});
    diagnosis.limited_by = diagnosis.peak.saturation.limited_by;
    for (const Peak& peak : peaks) {
      if (const Saturation& own = peak.saturation; !own.two_processes.empty())
        diagnosis.two_process_ratio =
            ThroughputOf(own.two_processes) / own.items_per_second;
    }
    const std::optional<EngineGuess> guess = GuessEngines(source.name, results);
    // A library's pool would look just like engines.
    if (diagnosis.limited_by != LimitedBy::kDevice ||
        diagnosis.peak.saturation.may_be_library || !guess ||
        !IsBorneOut(*guess, results))
      continue;
    diagnosis.engines = guess->engines;
    diagnosis.round_trip = RoundTripOf(*guess, results);
  }
  return diagnoses;
}

}  // namespace p11bench
