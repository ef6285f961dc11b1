// How fast is a source where there is nothing to hold it against, and do more
// clients get more from it?

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "src/base/groups.h"
#include "src/base/text.h"
#include "src/judge/curves.h"
#include "src/judge/metrics.h"
#include "src/judge/peaks.h"
#include "src/judge/ratios.h"
#include "src/judge/saturation.h"
#include "src/judge/thresholds.h"
#include "src/model/parts.h"
#include "src/output/text/labels.h"
#include "src/output/text/numbers.h"
#include "src/output/text/saturation.h"
#include "src/output/text/study.h"

namespace p11bench {
namespace {

constexpr char kSetThePace[] =
    "The load set the pace, so it may be able to serve more.";

// A second. By requests alone, a batch would look slower than a single item.
double ItemsOf(const Peak& peak) {
  return peak.saturation.items_per_second *
         static_cast<double>(peak.id.task.batch);
}

std::string ItemsText(const Peak& peak) {
  return PeakNumber(peak.saturation, peak.id.task.batch);
}

std::string FromThreads(const Saturation& saturation) {
  return If(
      !saturation.is_lower_bound(),
      ", from " +
          ExactCount(static_cast<double>(saturation.threads_needed), "thread"));
}

std::string UpkeepSentence(const Saturation& saturation) {
  const Details& details = saturation.rows.front()->details;
  return If(details.upkeep_calls >= kNotableUpkeep &&
                saturation.held_back != HeldBack::kTransient,
            "That includes the upkeep, which is to check and destroy what the "
            "requests make.");
}

std::string PeakDetail(const Peak& peak, const Study& study) {
  std::string request = RequestAt(peak.lightest.front()->id.load);
  request.front() = 'A';
  return absl::StrCat(
      "For ", study.What(peak.id), ", it ", Sustains(peak.saturation),
      If(peak.id.task.batch > 1, ", which is " + ItemsText(peak) + " items"),
      FromThreads(peak.saturation), ". ", request, " took ",
      If(IsLowerBound(peak.lightest, MeanLatency()), "over "),
      TimeText(peak.lightest_latency, EarnedDigits(peak.lightest)),
      " on average.");
}

Answer PeakAnswer(std::vector<Peak> own, const Study& study) {
  const CaseId id = own.front().id;
  Answer answer{Answer::Kind::kPeak,
                study.Who(id) + " ",
                Answer::Tone::kPlain,
                id.source,
                {},
                Mapped(own, [](const Peak& each) { return each.id.Name(); })};
  std::ranges::stable_sort(own, {}, &ItemsOf);
  const std::vector<Peak> batched =
      Filtered(own, [](const Peak& each) { return each.id.task.batch > 1; });
  if (!batched.empty()) {
    // One task at several sizes of batch, or another's speed would pass for
    // theirs.
    const auto task = [](Peak each) {
      each.id.task.batch = 1;
      return WorkOf(each.id);
    };
    own = Filtered(own, [&](const Peak& each) {
      return task(each) == task(batched.back());
    });
  }
  std::vector<Peak> shown = Ends(own);
  const bool was_cut_short =
      std::ranges::any_of(study.results.partials,
                          [&](const Partial& each) {
                            return SeriesLabel(each.id) == SeriesLabel(id);
                          }) ||
      BrokeStopIf(study.results);
  for (const Peak& each : shown)
    answer.details.push_back(
        Joined({PeakDetail(each, study), UpkeepSentence(each.saturation),
                If(!was_cut_short, BoundSentences(id.source, each.saturation))},
               " "));
  const Saturation& slowest = shown.front().saturation;
  const Saturation& fastest = shown.back().saturation;
  const bool is_alike = (slowest.held_back == HeldBack::kTransient) ==
                        (fastest.held_back == HeldBack::kTransient);
  if (batched.empty()) {
    answer.text +=
        shown.size() == 1
            ? Sustains(slowest) + FromThreads(slowest) + "."
            : Sustains(slowest) + " of the slowest kind, and " +
                  (is_alike ? PeakNumber(fastest) : Sustains(fastest)) +
                  " of the fastest.";
    return answer;
  }
  answer.text +=
      slowest.held_back == HeldBack::kTransient ? "served " : "sustains ";
  std::ranges::reverse(shown);
  answer.text +=
      Joined(Mapped(shown,
                    [](const Peak& each) {
                      const auto batch =
                          static_cast<double>(each.id.task.batch);
                      return ItemsText(each) + " items a second " +
                             (batch > 1 ? "in batches of " + Exact(batch)
                                        : "with one in each request");
                    }),
             ", and ") +
      ".";
  return answer;
}

std::string ScalingFigures(const Scaling& scaling) {
  const Point& fewest = scaling.front();
  return absl::StrCat(Served(scaling.back()), " with ",
                      Counted(scaling.back().front()->ranks, "client"),
                      ", against ",
                      LargeNumber(ThroughputOf(fewest), EarnedDigits(fewest)),
                      " with ", Counted(fewest.front()->ranks, "client"));
}

}  // namespace

std::vector<Answer> ProcessAnswers(const Study& study) {
  std::vector<Answer> answers;
  std::set<std::string> told;
  for (const auto& [name, saturation] :
       SaturationsOf(study.curves, study.results)) {
    if (saturation.limited_by != LimitedBy::kProcess ||
        saturation.two_processes.empty())
      continue;
    const CaseId& id = saturation.rows.front()->id;
    if (!told.insert(id.source).second) continue;
    answers.push_back(
        {Answer::Kind::kProcess,
         absl::StrCat(id.source,
                      " is limited by its library in each process, and not by "
                      "the device. "
                      "Spread the load over more processes, or give the "
                      "library more connections."),
         Answer::Tone::kWarn,
         id.source,
         {absl::StrCat("For ", study.What(id), ", the same threads got ",
                       Served(saturation.two_processes),
                       " with one more process, against ",
                       LargeNumber(saturation.items_per_second,
                                   EarnedDigits(saturation.rows)),
                       ". To measure the device itself, give the source the "
                       "option processes=",
                       4 * id.processes, " or more.")},
         {name}});
  }
  return answers;
}

std::vector<Answer> UncheckedLibraryAnswers(const Study& study) {
  std::vector<Answer> answers;
  std::set<std::string> told;
  for (const auto& [name, saturation] :
       SaturationsOf(study.curves, study.results)) {
    if (!saturation.may_be_library) continue;
    const std::string& source = saturation.rows.front()->id.source;
    if (!told.insert(source).second) continue;
    answers.push_back(
        {Answer::Kind::kProcess,
         source + " may be limited by its library and not by the device, since "
                  "no second process was measured.",
         Answer::Tone::kPlain,
         source,
         {"To find out, give the source the option processes=2 and compare."},
         {name}});
  }
  return answers;
}

std::vector<Answer> ClientAnswers(const Study& study) {
  const auto id = [](const Scaling& scaling) {
    return scaling.front().front()->id;
  };
  const auto name = [&](const Scaling& scaling) {
    return study.results.SourceNamed(id(scaling).source).name_in_run();
  };
  return Mapped(
      GroupBy(ScalingsOf(study.curves, study.results), name),
      [&](const std::vector<Scaling>& own) {
        const Scaling& least = own.front();
        Answer answer{Answer::Kind::kClients,
                      name(least) + " served " + ScalingFigures(least) + ".",
                      Answer::Tone::kPlain,
                      name(least),
                      {"That is for " + study.What(id(least)) +
                       (own.size() > 1 ? ", which gained least."
                                       : ", each at its best load.")},
                      Mapped(least, [](const Point& each) {
                        return each.front()->name;
                      })};
        if (own.size() > 1)
          answer.details.push_back("For " + study.What(id(own.back())) +
                                   ", it served " + ScalingFigures(own.back()) +
                                   ".");
        if (std::ranges::any_of(least, &IsPaced))
          answer.details.emplace_back(kSetThePace);
        return answer;
      });
}

std::vector<Answer> PeakAnswers(const Study& study,
                                const std::vector<Answer>& earlier) {
  const Results& results = study.results;
  std::set<std::string> told;
  for (const Capacity& capacity : results.capacities)
    told.insert(SeriesLabel(capacity.id));
  for (const Peak& peak : results.peaks) {
    if (peak.ratio && peak.ratio->value && !IsPart(peak.id.task))
      told.insert({SeriesLabel(peak.id), SeriesLabel(peak.ratio->baseline)});
  }
  for (const Scaling& scaling : ScalingsOf(study.curves, results)) {
    for (const Point& peak : scaling)
      told.insert(SeriesLabel(peak.front()->id));
  }
  // A load that was held steady to watch for outages has no peak to speak of.
  std::set<std::string> watched;
  for (const Answer& answer : earlier) {
    if (answer.kind == Answer::Kind::kOutage)
      watched.insert(answer.cases.begin(), answer.cases.end());
  }
  std::vector<Peak> untold = Filtered(results.peaks, [&](const Peak& each) {
    return !IsPart(each.id.task) && !told.contains(SeriesLabel(each.id)) &&
           !(watched.contains(each.id.Name()) && IsPaced(each.saturation.rows));
  });
  std::ranges::stable_sort(untold, {}, [&](const Peak& each) {
    return std::pair(&results.SourceNamed(each.id.source),
                     each.id.task.on_token());
  });
  return Mapped(
      GroupBy(untold, [](const Peak& each) { return SeriesLabel(each.id); }),
      [&](const std::vector<Peak>& own) { return PeakAnswer(own, study); });
}

}  // namespace p11bench
