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
#include "src/model/parts.h"
#include "src/output/text/labels.h"
#include "src/output/text/numbers.h"
#include "src/output/text/study.h"
#include "src/output/text/words.h"

namespace p11bench {
namespace {

// The peaks of one set-up, against those of one baseline.
using Peaks = std::vector<Peak>;

Estimate SpeedOf(const Peak& peak) {
  return {*peak.ratio->value, peak.ratio->interval};
}

// The words for all of them together, if the worst cannot be told from the
// best.
std::string OneRange(const Peaks& clear) {
  const std::vector<Estimate> speeds = Mapped(clear, &SpeedOf);
  if (Distinct(Mapped(speeds, &SpeedText)).size() == 1)
    return SpeedText(speeds.front());
  Interval whole{speeds.front().value, speeds.front().value};
  for (const Estimate& speed : speeds) {
    if (!speed.interval) return "";
    whole = {std::min(whole.low, speed.interval->low),
             std::max(whole.high, speed.interval->high)};
  }
  if (speeds.front().interval->high < speeds.back().interval->low ||
      whole.Holds(1))
    return "";
  return SpeedText({speeds.front().value, whole});
}

std::string SpeedHeadline(const std::string& ours, const std::string& theirs,
                          const Peaks& clear, size_t compared) {
  if (clear.empty())
    return "No clear difference in throughput was found between " + ours +
           " and " + theirs + ".";
  const std::string together = OneRange(clear);
  const std::string worst =
      together.empty() ? SpeedText(SpeedOf(clear.front())) : together;
  std::string start = absl::StrCat(
      ours, " is ", worst, worst.ends_with("as fast") ? " as " : " than ",
      theirs,
      If(together.empty(),
         " at worst, and " + SpeedText(SpeedOf(clear.back())) + " at best"),
      ".");
  if (clear.size() == compared) return start;
  return absl::StrCat("For ", clear.size(), " of ", compared,
                      " kinds of request, ", start,
                      " No clear difference was found for the ",
                      compared == clear.size() + 1 ? "other." : "others.");
}

std::vector<std::string> SpeedDetails(const Peaks& compared, const Peaks& clear,
                                      const Study& study) {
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
      std::ranges::any_of(compared, &Peak::is_over_shared_loads)
          ? "the best throughput at the loads that both ran"
          : "peak throughput",
      If(!storage.empty(), " with " + storage),
      If(compared.size() > 1,
         absl::StrCat(", over ", compared.size(), " kinds of request")),
      ".");
  const std::vector<double> reaches = Mapped(compared, [](const Peak& each) {
    const std::optional<Interval>& interval = each.ratio->interval;
    return interval ? std::max(interval->high, 1 / interval->low) : 0;
  });
  if (clear.empty() && std::ranges::min(reaches) > 0)
    basis += " Any difference is within " +
             MarginText(std::ranges::max(reaches)) + ".";
  const Peak& worst = (clear.empty() ? compared : clear).front();
  const Point& theirs = worst.ratio->theirs;
  const std::string figures =
      Served(worst.ratio->ours) + " against " +
      LargeNumber(ThroughputOf(theirs), EarnedDigits(theirs));
  if (clear.size() < 2 || !OneRange(clear).empty())
    return {basis + " For " + study.What(worst.id) + ", it is " + figures +
            "."};
  return {basis, "The worst is " + study.What(worst.id) + ", at " + figures +
                     ". The best is " + study.What(clear.back().id) + "."};
}

// The time that it adds, as the rest of a sentence.
struct AddedWords {
  std::string predicate, detail{};
  bool adds = false;
};

AddedWords AddedWordsOf(const Peaks& own, const Study& study) {
  const auto by_load = GroupBy(
      Filtered(own, [](const Peak& each) { return each.latency.has_value(); }),
      [](const Peak& each) { return RequestAt(each.latency->load); });
  if (by_load.empty()) return {};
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
  return {absl::StrCat(adds ? "adds " : "saves ",
                       If(!is_one, most.interval ? "as much as " : "up to "),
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
  std::ranges::stable_sort(compared, {},
                           [](const Peak& each) { return each.ratio->value; });
  const Peaks clear =
      Filtered(compared, [](const Peak& each) { return each.ratio->is_clear; });
  const AddedWords added = AddedWordsOf(own, study);
  Answer answer{
      Answer::Kind::kSpeed,
      "",
      Answer::Tone::kPlain,
      own.front().id.source,
      {},
      Mapped(compared, [](const Peak& each) { return each.id.Name(); })};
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
    const std::string subject = clear.empty() ? ours
                                : added.adds && clear.front().ratio->value > 1
                                    ? "It serves more at once, but"
                                    : "It";
    answer.text =
        SpeedHeadline(ours, theirs, clear, compared.size()) +
        If(!added.predicate.empty(), " " + subject + " " + added.predicate);
    answer.details = SpeedDetails(compared, clear, study);
    answer.details.push_back(added.detail);
    answer.details.push_back(
        If(own.size() > compared.size(),
           Counted(std::ssize(own) - std::ssize(compared), "more kind") +
               " of request could not be compared."));
  }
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
