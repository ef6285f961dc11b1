// How much slower is one source than another, and what time does it add?

#include <algorithm>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "src/base/groups.h"
#include "src/base/text.h"
#include "src/judge/peaks.h"
#include "src/judge/ratios.h"
#include "src/judge/thresholds.h"
#include "src/model/parts.h"
#include "src/output/text/labels.h"
#include "src/output/text/numbers.h"
#include "src/output/text/saturation.h"
#include "src/output/text/study.h"
#include "src/output/text/words.h"

namespace p11bench {
namespace {

// The peaks of one set-up, against those of one baseline.
using Peaks = std::vector<Peak>;

Estimate SpeedOf(const Peak& peak) {
  return {*peak.ratio->value, peak.ratio->interval};
}

bool IsBounded(const Peak& peak) {
  return peak.ratio->is_at_least != peak.ratio->is_at_most;
}

bool IsClear(const Peak& peak) {
  const Ratio& ratio = *peak.ratio;
  return ratio.is_of_one_load() ? ratio.interval && !ratio.interval->Holds(1)
                                : ratio.verdict() != Speed::kUnclear;
}

std::string SpeedWords(const Peak& peak) {
  return BoundedSpeedText(*peak.ratio);
}

// The words for all of them together, if the worst cannot be told from the
// best.
std::string OneRange(const Peaks& clear) {
  if (Distinct(Mapped(clear, &SpeedWords)).size() == 1)
    return SpeedWords(clear.front());
  if (std::ranges::any_of(clear, &IsBounded)) return "";
  const std::vector<Estimate> speeds = Mapped(clear, &SpeedOf);
  Interval whole{speeds.front().value, speeds.front().value};
  for (const Estimate& speed : speeds)
    whole = {std::min(whole.low, speed.interval->low),
             std::max(whole.high, speed.interval->high)};
  if (speeds.front().interval->high < speeds.back().interval->low ||
      whole.Holds(1))
    return "";
  return SpeedText({speeds.front().value, whole});
}

// Starts a sentence whose ratios are not of peaks. Empty if they are.
std::string UnderLoad(const Peaks& compared) {
  if (!compared.front().ratio->is_of_one_load()) return "";
  const std::vector<std::string> loads =
      Distinct(Mapped(compared, [](const Peak& each) {
        const Load& load = each.ratio->ours.front()->id.load;
        return load.kind != LoadKind::kRate && load.level() == 1
                   ? "One request at a time, "
                   : (load.kind == LoadKind::kBurst ? "In a " : "At ") +
                         LevelLabel(load.kind, load.level()) + ", ";
      }));
  return loads.size() == 1 ? loads.front()
                           : "Under the heaviest load that both ran, ";
}

std::string UnclearHeadline(const std::string& ours, const std::string& theirs,
                            const Peaks& compared) {
  const std::string both = ours + " and " + theirs;
  if (const auto bounded = std::ranges::find_if(compared, &IsBounded);
      bounded != compared.end())
    return absl::StrCat("It is not known which of ", both,
                        " sustains more, since the figure for ",
                        bounded->ratio->is_at_least ? ours : theirs,
                        " is a lower bound.");
  const auto known = std::ranges::count_if(compared, [](const Peak& each) {
    return each.ratio->interval.has_value();
  });
  if (known == 0)
    return "Too little was measured to compare the throughput of " + both + ".";
  const std::string load = UnderLoad(compared);
  return absl::StrCat(
      load.empty() ? "No" : load + "no",
      " clear difference in throughput was found between ", both, ".",
      If(known < std::ssize(compared),
         absl::StrCat(
             " That is for ", known, " of ", compared.size(),
             " kinds of request. Too little was measured of the rest.")));
}

std::string SpeedHeadline(const std::string& ours, const std::string& theirs,
                          const Peaks& clear, const Peaks& own) {
  const std::string together = OneRange(clear);
  std::string start = absl::StrCat(
      UnderLoad(clear), ours, " is ",
      together.empty() ? SpeedWords(clear.front()) : together, " than ", theirs,
      If(together.empty(),
         " at worst, and " + SpeedWords(clear.back()) + " at best"),
      ".");
  if (clear.size() == own.size()) return start;
  return absl::StrCat(
      start, " That is for ", clear.size(), " of ", own.size(),
      " kinds of request. No clear difference was shown for the ",
      own.size() == clear.size() + 1 ? "other." : "others.");
}

std::string Figures(const Peak& peak) {
  const Ratio& ratio = *peak.ratio;
  if (!ratio.is_of_one_load())
    return RequestsASecond(PeakNumber(peak.saturation)) + " against " +
           PeakNumber(peak.baseline);
  return Served(ratio.ours) + " against " +
         LargeNumber(ThroughputOf(ratio.theirs), EarnedDigits(ratio.theirs));
}

std::string Basis(const Peaks& compared, const Peaks& clear) {
  const std::string storage = Joined(
      Distinct(Mapped(compared,
                      [](const Peak& each) {
                        const Task& task = each.id.task;
                        return If(task.key_storage != KeyStorage::kNone,
                                  absl::StrCat(
                                      NameOf(task.stored_as != KeyStorage::kNone
                                                 ? task.stored_as
                                                 : task.key_storage),
                                      " keys"));
                      })),
      " or ");
  std::string basis = absl::StrCat(
      "The comparison is of ",
      compared.front().ratio->is_of_one_load() ? "the throughput under one load"
                                               : "sustained peak throughput",
      If(!storage.empty(), " with " + storage),
      If(compared.size() > 1,
         absl::StrCat(", over ", compared.size(), " kinds of request")),
      ".");
  if (compared.front().ratio->is_of_one_load())
    basis +=
        " It says nothing of their capacities, since neither was shown to be "
        "full.";
  const std::vector<double> reaches = Mapped(compared, [](const Peak& each) {
    const std::optional<Interval>& interval = each.ratio->interval;
    return interval && !IsBounded(each)
               ? std::max(interval->high, 1 / interval->low)
               : 0;
  });
  if (clear.empty() && std::ranges::min(reaches) > 0)
    basis += " Any difference is within " +
             MarginText(std::ranges::max(reaches)) + ".";
  return basis;
}

std::vector<std::string> SpeedDetails(const Peaks& compared, const Peaks& clear,
                                      const Study& study) {
  const std::string basis = Basis(compared, clear);
  const auto bounded = std::ranges::find_if(compared, &IsBounded);
  const Peak& worst = !clear.empty()              ? clear.front()
                      : bounded != compared.end() ? *bounded
                                                  : compared.front();
  std::vector<std::string> details = {basis + " For " + study.What(worst.id) +
                                      ", it is " + Figures(worst) + "."};
  if (clear.size() > 1 && OneRange(clear).empty())
    details = {basis, "The worst is " + study.What(worst.id) + ", at " +
                          Figures(worst) + ". The best is " +
                          study.What(clear.back().id) + "."};
  if (bounded == compared.end()) return details;
  const std::string& ours = bounded->id.source;
  const std::string& theirs = bounded->ratio->baseline.source;
  const std::string bound =
      bounded->ratio->is_at_least
          ? BoundSentences(ours, bounded->saturation, theirs,
                           bounded->baseline.items_per_second)
          : BoundSentences(theirs, bounded->baseline, ours,
                           bounded->saturation.items_per_second);
  details.push_back(If(!bound.empty() && compared.size() > 1,
                       "For " + study.What(bounded->id) + ": ") +
                    bound);
  return details;
}

// A mean can be moved far by slow answers too rare to have been seen.
std::string FewRequestsSentence(const std::vector<Point>& cases) {
  int64_t fewest = kRequestsForMean;
  for (const Point& rows : cases) {
    int64_t requests = 0;
    for (const Record* row : rows) requests += row->details.requests;
    if (!rows.empty() && !rows.front()->details.computes_on_client)
      fewest = std::min(fewest, requests);
  }
  return If(fewest < kRequestsForMean,
            "The mean time of a request is from as few as " +
                ExactCount(static_cast<double>(fewest), "request") +
                ", too few to show rare slow answers.");
}

// The time that it adds, as the rest of a sentence.
struct AddedWords {
  std::string predicate, detail{};
  bool adds = false;
};

// Where no interval allows a difference to be stated.
std::string LatenciesSentence(const Peaks& own, const Study& study) {
  const auto peak = std::ranges::find_if(
      own, [](const Peak& each) { return each.latency.has_value(); });
  if (peak == own.end()) return "";
  return absl::StrCat("For ", study.What(peak->id), ", ",
                      RequestAt(peak->latency->load), " took ",
                      TimeText(peak->lightest_latency, 2), " against ",
                      TimeText(LatencyOf(peak->latency->theirs), 2), ".");
}

AddedWords AddedWordsOf(const Peaks& own, const Study& study) {
  const auto by_load =
      GroupBy(Filtered(own,
                       [](const Peak& each) {
                         return each.latency && each.latency->added.interval;
                       }),
              [](const Peak& each) { return RequestAt(each.latency->load); });
  if (by_load.empty()) return {"", LatenciesSentence(own, study)};
  const Peaks& every = *std::ranges::max_element(by_load, {}, &Peaks::size);
  const std::string request = RequestAt(every.front().latency->load);
  Peaks clear =
      Filtered(every, [](const Peak& each) { return each.latency->is_clear; });
  if (clear.empty())
    return {"adds no time that could be measured to " + request + "."};
  std::ranges::stable_sort(
      clear, {}, [](const Peak& each) { return each.latency->added.value; });
  const auto words = [](const Peak& each) {
    return (each.latency->added.value > 0 ? "adds " : "saves ") +
           MillisecondsText(each.latency->added);
  };
  // The time that it adds is the buyer's risk, so that leads wherever there is
  // any.
  const bool adds = clear.back().latency->added.value > 0;
  const Estimate& most = (adds ? clear.back() : clear.front()).latency->added;
  const bool is_one = clear.size() == every.size() &&
                      Distinct(Mapped(clear, words)).size() == 1;
  return {absl::StrCat(adds ? "adds " : "saves ", If(!is_one, "as much as "),
                       MillisecondsText(most), adds ? " to " : " on ", request,
                       If(adds && clear.front().latency->added.value < 0,
                          ", but saves time on some"),
                       "."),
          If(!is_one, "It " +
                          Listed(Mapped(Ends(clear),
                                        [&](const Peak& each) {
                                          return words(each) + " for " +
                                                 study.What(each.id);
                                        })) +
                          "."),
          adds};
}

Answer SpeedAnswer(const Peaks& own, const Study& study) {
  const Ratio& first = *own.front().ratio;
  const std::string ours = study.Who(own.front().id);
  const std::string theirs = study.Who(first.baseline);
  Peaks compared = Filtered(
      own, [](const Peak& each) { return each.ratio->value.has_value(); });
  // Ratios of peaks and of single loads do not go into one sentence.
  const auto is_of_peaks = [](const Peak& each) {
    return !each.ratio->is_of_one_load();
  };
  if (std::ranges::any_of(compared, is_of_peaks))
    compared = Filtered(compared, is_of_peaks);
  std::ranges::stable_sort(compared, {},
                           [](const Peak& each) { return each.ratio->value; });
  const Peaks clear = Filtered(compared, &IsClear);
  const AddedWords added = AddedWordsOf(own, study);
  Answer answer{Answer::Kind::kSpeed,
                "",
                Answer::Tone::kPlain,
                own.front().id.source,
                {},
                Mapped(compared.empty() ? own : compared,
                       [](const Peak& each) { return each.id.Name(); })};
  if (compared.empty()) {
    answer.text =
        added.predicate.empty()
            ? "This run does not show how " + ours + " and " + theirs +
                  " differ in speed."
            : "Against " + theirs + ", " + ours + " " + added.predicate;
    answer.details = {
        added.detail,
        absl::StrCat("Their peak throughputs cannot be compared, since ",
                     first.withheld == Withheld::kPaced
                         ? "the load set the pace for one of them or both."
                     : first.withheld == Withheld::kClientPaused
                         ? "this machine was paused."
                         : "they have no load in common.")};
  } else {
    const std::string subject = clear.size() < own.size() ? ours
                                : added.adds && clear.front().ratio->value > 1
                                    ? "It serves more at once, but"
                                    : "It";
    answer.text =
        (clear.empty() ? UnclearHeadline(ours, theirs, compared)
                       : SpeedHeadline(ours, theirs, clear, own)) +
        If(!added.predicate.empty(), " " + subject + " " + added.predicate);
    answer.details = SpeedDetails(compared, clear, study);
    answer.details.push_back(added.detail);
    answer.details.push_back(
        If(own.size() > compared.size(),
           Counted(std::ssize(own) - std::ssize(compared), "more kind") +
               " of request could not be compared."));
  }
  std::vector<Point> means;
  for (const Peak& each : own) {
    if (!added.predicate.empty() && each.latency)
      means.insert(means.end(), {each.lightest, each.latency->theirs});
    if (each.ratio->interval && each.ratio->is_of_one_load())
      means.insert(means.end(), {each.ratio->ours, each.ratio->theirs});
  }
  answer.text = Joined({answer.text, FewRequestsSentence(means)}, " ");
  std::erase(answer.details, "");
  return answer;
}

}  // namespace

std::vector<Answer> SpeedAnswers(const Study& study) {
  const Results& results = study.results;
  std::set<std::set<std::string>>
      told;  // Pairs of sources that another answer compares.
  for (const Bottleneck& each : results.bottlenecks)
    told.insert({each.id.source, each.hsm.source});
  for (const Scaling& scaling : ScalingsOf(study.curves, results)) {
    for (const Point& more : std::span(scaling).subspan(1)) {
      for (const Point& fewer : std::span(scaling.data(), &more))
        told.insert({fewer.front()->id.source, more.front()->id.source});
    }
  }
  Peaks all = Filtered(results.peaks, [&](const Peak& each) {
    return each.ratio && !IsPart(each.id.task) &&
           !told.contains({each.id.source, each.ratio->baseline.source});
  });
  // Two devices are what a run with both is about. OpenSSL beside them is a
  // yardstick.
  std::ranges::stable_sort(all, {}, [&](const Peak& each) {
    return std::pair(each.id.source == each.ratio->baseline.source,
                     results.SourceNamed(each.id.source).in_process);
  });
  return Mapped(GroupBy(all,
                        [](const Peak& each) {
                          return std::pair(SeriesLabel(each.id),
                                           SeriesLabel(each.ratio->baseline));
                        }),
                [&](const Peaks& own) { return SpeedAnswer(own, study); });
}

}  // namespace p11bench
