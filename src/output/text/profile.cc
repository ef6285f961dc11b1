#include "src/output/text/profile.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "src/base/groups.h"
#include "src/base/text.h"
#include "src/judge/ratios.h"
#include "src/model/parts.h"
#include "src/model/units.h"
#include "src/output/text/labels.h"
#include "src/output/text/numbers.h"
#include "src/output/text/saturation.h"
#include "src/output/text/table.h"

namespace p11bench {
namespace {

// Without any wait for --max_rate.
double LatencyAlone(const Peak& peak) {
  return peak.lightest.front()->details.conditions.held_to_rate
             ? peak.lightest.front()->service.mean.value_or(0)
             : peak.lightest_latency;
}

double RoundTripsOf(const Peak& peak) {
  return peak.lightest.front()->details.round_trips.value_or(0);
}

std::string SpeedSentences(const Diagnosis& diagnosis, const Study& study) {
  const Peak& peak = diagnosis.peak;
  const Saturation& saturation = peak.saturation;
  const double trips = RoundTripsOf(peak);
  return absl::StrCat(
      study.Who(peak.id), " ", Sustains(saturation), " of ",
      study.What(peak.id),
      If(!saturation.is_lower_bound(),
         ", from " + ExactCount(static_cast<double>(saturation.threads_needed),
                                "thread")),
      ". One request takes ", If(peak.latency_is_lower_bound, "over "),
      TimeText(LatencyAlone(peak), LatencyAlone(peak) < 1e4 ? 2 : 3),
      If(diagnosis.round_trip && trips > 0 &&
             !peak.lightest.front()->details.computes_on_client,
         absl::StrCat(", of which ",
                      TimeText(diagnosis.round_trip.value_or(0) * trips, 2),
                      trips == 1 ? " is the round trip" : " is round trips")),
      ".");
}

std::string CauseSentences(const Diagnosis& diagnosis, const Results& results) {
  const Saturation& saturation = diagnosis.peak.saturation;
  const std::string& source = diagnosis.peak.id.source;
  if (diagnosis.limited_by == LimitedBy::kProcess)
    return absl::StrCat(
        "Its library sets the limit, and not the device: the same threads got ",
        Significant(diagnosis.two_process_ratio.value_or(1), 2),
        " times as much with one more process. Spread the load over more "
        "processes, or give the library more connections. To measure the "
        "device itself, give the source the option processes=",
        4 * diagnosis.peak.id.processes, " or more.");
  if (saturation.is_lower_bound())
    return If(!BrokeStopIf(results), BoundSentences(source, saturation));
  if (saturation.rows.front()->details.computes_on_client)
    return diagnosis.limited_by == LimitedBy::kCpu
               ? "This machine sets the limit: the work is done here, and "
                 "takes all its cores."
               : "The work is done on this machine, where more threads get no "
                 "more.";
  if (saturation.may_be_library)
    return "More threads get no more. No second process was measured, so it is "
           "not known whether the library or the device sets that limit.";
  return absl::StrCat(
      results.SourceNamed(source).is_service ? "The service" : "The device",
      " sets the limit: ",
      diagnosis.engines
          ? "it behaves like " +
                ExactCount(static_cast<double>(*diagnosis.engines), "engine")
          : "more threads get no more",
      If(diagnosis.two_process_ratio.has_value(),
         ", and a second process gets no more"),
      ".");
}

// By Little's law, which holds whatever the device and its library do.
std::string DistanceSentence(const Peak& peak) {
  constexpr Nanos kFurther = 20 * kMillisecond;
  const Saturation& saturation = peak.saturation;
  const double threads =
      saturation.at_least() *
      (saturation.cycle + RoundTripsOf(peak) * ToSeconds(kFurther));
  return If(
      saturation.limited_by == LimitedBy::kDevice && RoundTripsOf(peak) > 0 &&
          !saturation.rows.front()->details.computes_on_client,
      absl::StrCat("From ", ExactTime(kFurther),
                   " further away it would need at least ",
                   ExactCount(std::max(1.0, std::round(threads)), "thread"),
                   " to serve as many."));
}

}  // namespace

bool IsProfile(const Results& results) {
  return !results.context.sources.empty() &&
         std::ranges::all_of(results.context.sources,
                             &SourceEntry::is_profiled);
}

std::vector<Absence> SkipsToTell(const Results& results) {
  const auto key_of = [](const Task& task) {
    return std::pair(task.algorithm.substr(0, task.algorithm.find('-')),
                     task.key_bits);
  };
  return Filtered(results.skipped(), [&](const Absence& each) {
    return !IsProfile(results) ||
           std::ranges::none_of(results.records(), [&](const Record& row) {
             return row.id.source == each.id.source &&
                    row.method.variant.contains("key") &&
                    key_of(row.id.task) != key_of(each.id.task);
           });
  });
}

std::string ProfileTable(const Results& results, const Style& style) {
  const Study study(results);
  const std::vector<Peak> peaks = Filtered(
      results.peaks, [](const Peak& peak) { return !IsStep(peak.id.task); });
  const std::vector<std::string> series = Distinct(
      Mapped(peaks, [&](const Peak& peak) { return study.Who(peak.id); }));
  if (series.empty()) return "";
  std::vector<std::vector<std::string>> lines = {{""}, {"operation"}};
  for (const std::string& name : series) {
    lines[0].insert(lines[0].end(), {Printable(name), "", ""});
    lines[1].insert(lines[1].end(), {"latency", "peak", "threads"});
  }
  std::set<std::string> marks;
  for (const std::vector<Peak>& own :
       GroupBy(peaks, [](const Peak& peak) { return WorkOf(peak.id); })) {
    std::vector<std::string>& line = lines.emplace_back(lines[0].size(), "-");
    line.front() = Printable(study.What(own.front().id));
    for (const Peak& peak : own) {
      std::string* cell =
          &line[1 + 3 * (std::ranges::find(series, study.Who(peak.id)) -
                         series.begin())];
      cell[0] = If(peak.latency_is_lower_bound, ">") +
                FormatMicros(LatencyAlone(peak), style);
      // A part's throughput follows from the whole's.
      if (IsPart(peak.id.task)) continue;
      cell[1] = MarkedPeak(peak.saturation, marks);
      if (!peak.saturation.is_lower_bound())
        cell[2] = absl::StrCat(peak.saturation.threads_needed);
    }
  }
  return absl::StrCat(
      "\nOne request alone, the most that is sustained, and the threads that "
      "get 95% of that:\n",
      Aligned(lines), absl::StrJoin(marks, ""));
}

std::vector<Answer> ProfileAnswers(const Study& study) {
  return Mapped(study.results.diagnoses, [&](const Diagnosis& diagnosis) {
    const CaseId& id = diagnosis.peak.id;
    return Answer{Answer::Kind::kProfile,
                  Joined({SpeedSentences(diagnosis, study),
                          CauseSentences(diagnosis, study.results),
                          DistanceSentence(diagnosis.peak)},
                         " "),
                  diagnosis.limited_by == LimitedBy::kProcess
                      ? Answer::Tone::kWarn
                      : Answer::Tone::kPlain,
                  id.source,
                  {},
                  {id.Name()}};
  });
}

}  // namespace p11bench
