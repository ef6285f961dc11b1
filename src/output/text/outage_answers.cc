// Which outages were there, and what did each cost?

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "src/base/groups.h"
#include "src/model/parts.h"
#include "src/model/units.h"
#include "src/output/text/labels.h"
#include "src/output/text/numbers.h"
#include "src/output/text/study.h"

namespace p11bench {
namespace {

// A row, or a case that was cut short, that has something to show over time.
struct TimedWindow {
  const CaseId* id;
  std::string name;
  SearchRole search;
  const Timeline* timeline;
  bool went_wrong;  // It was cut short, or had failed requests.
};

std::string OutageLength(const Outage& outage) {
  return If(outage.ongoing || outage.began_earlier, "at least ") +
         SpanText(outage.length);
}

std::string Clock(int64_t micros) {
  return FormatTimeOfDay(micros).substr(0, 8) + " UTC";
}

std::string CostOf(const Outage& outage) {
  std::vector<std::string> costs;
  for (const auto& [count, what] :
       {std::pair{outage.failed, ""},
        {outage.delayed, outage.ongoing ? "left waiting" : "delayed"},
        {outage.missed, "never sent"}}) {
    const auto number = static_cast<double>(count);
    if (count > 0)
      costs.push_back(absl::StrCat(
          costs.empty() ? ExactCount(number, "request") : Exact(number),
          *what == 0   ? " failed"
          : count == 1 ? " was "
                       : " were ",
          what));
  }
  return If(!costs.empty(), Listed(costs) + ".");
}

std::string WhatHappened(const Outage& outage) {
  const std::string where =
      If(outage.runners > 0,
         absl::StrCat(" in ", outage.runners, " of the processes"));
  if (!outage.is_partial())
    return "no request succeeded" + where + " for " + OutageLength(outage);
  return absl::StrCat("for ", OutageLength(outage), ", ", AffectedText(outage),
                      " failed or were held up", If(!where.empty(), ","),
                      where);
}

std::string Described(const Outage& outage) {
  return Joined(
      {absl::StrCat("From ", Clock(outage.started_at), ", ",
                    WhatHappened(outage),
                    If(!outage.cause.empty(), " (" + outage.cause + ")"), "."),
       If(outage.blocked > 0,
          "For " + SpanText(outage.blocked) +
              " of that, all requests in flight were held up and "
              "p11bench could send no more, so the share is of those "
              "that it sent before."),
       CostOf(outage),
       outage.ongoing ? "It was not over when the measuring ended."
       : outage.recovery == 0
           ? "Latency did not return to normal."
           : "Latency was back to normal " + SpanText(outage.recovery) +
                 " after it began.",
       If(outage.reconnects > 0,
          "p11bench connected again, and kept requests waiting meanwhile. An "
          "application that does neither would see them fail.")},
      " ");
}

// A search overloads the source on purpose, so a change above its answer is no
// news.
bool IsDiscardedTrial(const TimedWindow& window, const Results& results) {
  double top = 0;
  for (const Capacity& capacity : results.capacities) {
    if (capacity.id.SweepName() == window.id->SweepName())
      top = std::max(top, capacity.max_level);
  }
  return window.search == SearchRole::kStep ||
         (window.search == SearchRole::kConfirm && top > 0 &&
          window.id->load.level() > top);
}

std::string LevelChangesIn(const std::vector<TimedWindow>& windows,
                           const Results& results) {
  std::vector<LevelChange> changes;
  for (const TimedWindow& window : windows) {
    if (!IsDiscardedTrial(window, results))
      std::ranges::copy(window.timeline->level_changes,
                        std::back_inserter(changes));
  }
  if (changes.empty()) return "";
  const LevelChange& first = changes.front();
  const bool is_rate = first.figure == LevelChange::Figure::kThroughput;
  const auto text = is_rate ? &RateText : &TimeText;
  return absl::StrCat(
      "At ", Clock(first.started_at), ", ",
      is_rate ? "throughput" : "median latency", " went from ",
      text(first.before, 3), " to ", text(first.after, 3), ".",
      If(changes.size() > 1, absl::StrCat(" It was the first of ",
                                          changes.size(), " such changes.")));
}

Answer OutageAnswer(const std::vector<TimedWindow>& windows,
                    const Study& study) {
  constexpr size_t kMostNamed = 3;
  const std::string name = study.Who(*windows.front().id);
  int64_t count = 0;
  Nanos measured = 0;
  std::vector<Outage> named;
  for (const TimedWindow& window : windows) {
    const Timeline& timeline = *window.timeline;
    count += timeline.OutageCount();
    if (!timeline.steps.empty())
      measured += timeline.steps.back().at + timeline.steps.back().length;
    if (timeline.outages)
      std::ranges::copy(*timeline.outages, std::back_inserter(named));
  }
  std::ranges::stable_sort(named, std::greater(), &Outage::length);
  named.resize(std::min(named.size(), kMostNamed));
  const std::string changes = LevelChangesIn(windows, study.results);
  Answer answer{Answer::Kind::kOutage,
                "",
                Answer::Tone::kBad,
                windows.front().id->source,
                {},
                Distinct(Mapped(windows, &TimedWindow::name))};
  if (named.empty()) {
    answer.text = name + " had no outage in the " + SpanText(measured) +
                  " that were measured.";
    answer.tone = changes.empty() && std::ranges::none_of(
                                         windows, &TimedWindow::went_wrong)
                      ? Answer::Tone::kGood
                      : Answer::Tone::kPlain;
  } else if (count > 1) {
    answer.text = absl::StrCat(
        name, " had ", ExactCount(static_cast<double>(count), "outage"),
        ", and the longest lasted ", OutageLength(named.front()),
        If(named.front().is_partial(),
           " and hit " + AffectedText(named.front())),
        ".");
  } else if (named.front().is_partial()) {
    answer.text =
        absl::StrCat(name, " had one outage, of ", OutageLength(named.front()),
                     ", which hit ", AffectedText(named.front()), ".");
  } else {
    answer.text = name + (named.front().ongoing
                              ? " stopped answering, and had not recovered " +
                                    SpanText(named.front().length) + " later."
                              : " had one outage, of " +
                                    OutageLength(named.front()) + ".");
  }
  std::ranges::sort(named, {}, &Outage::started_at);
  answer.details = Mapped(named, &Described);
  if (!named.empty() && count > std::ssize(named))
    answer.details.push_back(count == std::ssize(named) + 1
                                 ? "The results list the shorter one."
                                 : "The results list the shorter ones.");
  if (!changes.empty()) answer.details.push_back(changes);
  return answer;
}

}  // namespace

std::vector<Answer> OutageAnswers(const Study& study) {
  const Results& results = study.results;
  std::vector<TimedWindow> windows;
  const auto add = [&](const TimedWindow& window) {
    const Timeline& timeline = *window.timeline;
    if ((!timeline.steps.empty() || timeline.OutageCount() > 0 ||
         !timeline.level_changes.empty()) &&
        !IsPart(window.id->task))
      windows.push_back(window);
  };
  for (const Record& row : results.records())
    add({&row.id, row.name, row.search, &row.details.timeline,
         row.details.errors > 0});
  for (const Partial& partial : results.partials)
    add({&partial.id, partial.name, partial.search, &partial.timeline, true});
  std::vector<Answer> answers;
  for (const auto& own : GroupBy(windows, [](const TimedWindow& each) {
         return SeriesLabel(*each.id);
       })) {
    // Under --reconnect, or with nothing else to tell, it is news that there
    // was none.
    if (results.records().empty() ||
        std::ranges::any_of(own, [](const TimedWindow& each) {
          return each.timeline->OutageCount() > 0 || each.timeline->reconnects;
        }))
      answers.push_back(OutageAnswer(own, study));
  }
  return answers;
}

}  // namespace p11bench
