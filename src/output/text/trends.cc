#include "src/output/text/trends.h"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <tuple>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "src/base/groups.h"
#include "src/base/text.h"
#include "src/judge/thresholds.h"
#include "src/output/text/differences.h"
#include "src/output/text/labels.h"
#include "src/output/text/numbers.h"
#include "src/output/text/study.h"
#include "src/output/text/table.h"
#include "src/output/text/words.h"

namespace p11bench {
namespace {

std::string DayOf(int run, const Results& results, bool with_time = false) {
  return absl::FormatTime(
      with_time ? "%Y-%m-%d at %H:%M" : "%Y-%m-%d",
      absl::FromUnixMicros(results.RunAt(run).Date().value_or(0)),
      absl::UTCTimeZone());
}

std::string LoadLabel(const Track& track) {
  return track.slo ? LimitLabel(*track.slo)
                   : LevelLabel(track.id.load.kind, track.id.load.level());
}

// Such as "throughput fell by 11.5%".
std::string Moved(const Track& track) {
  const std::string change = PercentChange(track.trend.ratio).first;
  return absl::StrCat(FigureLabel(track),
                      change.front() == '-' ? " fell by " : " rose by ",
                      change.substr(1), If(track.is_overall(), " on average"));
}

std::string TrackDetail(const Track& track, const Study& study) {
  const Results& results = study.results;
  const Track::Reading& first = track.readings[track.trend.since];
  const Track::Reading& last = track.readings.back();
  const std::string start = absl::StrCat(
      "For ",
      track.is_overall() ? "all its cases together"
                         : study.What(track.id) + " at " + LoadLabel(track),
      ", ", FigureLabel(track));
  if (track.trend.course == Course::kNowFailing)
    return absl::StrCat(
        start, " was ", ReadingText(track, last), " on ",
        DayOf(last.run, results), ". ",
        track.has_ended
            ? "The latest run tried it, and got no figure."
            : "That run had new failures there, or broke --stop_if.");
  const auto [change, interval] = PercentChange(track.trend.ratio);
  const bool is_one_day = DayOf(first.run, results) == DayOf(last.run, results);
  return absl::StrCat(
      start, " changed by ", change,
      If(track.trend.ratio.interval.has_value(),
         " (95% interval: " + interval + ")"),
      ".",
      If(!track.is_overall(),
         absl::StrCat(" It was ", ReadingText(track, first), " on ",
                      DayOf(first.run, results, is_one_day), ", and ",
                      ReadingText(track, last), " on ",
                      DayOf(last.run, results, is_one_day), ".")));
}

// Where no figure is flagged. `lead` is the one that says most.
void AnswerUnflagged(const Track& lead, const std::vector<Track>& cases,
                     const std::string& over, const Study& study,
                     Answer& answer) {
  const std::string& name = lead.source;
  const Trend& trend = lead.trend;
  const std::vector<Track> unclear = Filtered(cases, [](const Track& each) {
    return each.has_ended || each.trend.course == Course::kInconclusive ||
           each.trend.course == Course::kTooFewRuns;
  });
  const auto worst = std::ranges::max_element(unclear, {}, &Track::Slowdown);
  if (worst != unclear.end() && worst->Name() != lead.Name() &&
      worst->Slowdown() > lead.threshold)
    answer.details.push_back(TrackDetail(*worst, study));
  answer.tone = Answer::Tone::kWarn;
  // A fall this large is the news, even if few runs cannot confirm it.
  if (lead.Slowdown() >
      lead.threshold *
          (trend.ratio.interval->Holds(1) ? kUnconfirmedFall : 1)) {
    answer.text = name + " may be getting slower: " + Moved(lead) + over +
                  ". It takes more runs to tell that from scatter.";
  } else if (trend.course == Course::kInconclusive) {
    answer.text =
        "No creep was found in " + name + over + ", but none is ruled out.";
    answer.details.emplace_back(
        "The runs scatter too much. More of them would help.");
  } else {
    answer.text =
        name +
        (trend.course == Course::kImproved
             ? " has got faster: " + Moved(lead)
             : " has not slowed by more than " + PercentText(lead.threshold)) +
        over + ".";
    if (unclear.empty()) answer.tone = Answer::Tone::kGood;
    if (unclear.empty()) return;
    absl::StrAppend(&answer.text, " For ", unclear.size(), " of its ",
                    Counted(std::ssize(cases), "figure"),
                    ", a slowdown is not ruled out.");
    answer.details.emplace_back(
        "Those scatter too much, have too few runs, or are missing from the "
        "latest.");
  }
}

Answer TrendAnswer(const std::vector<Track>& own, const Study& study) {
  const Track& lead = own.front();
  const std::string& name = lead.source;
  const std::string over = absl::StrCat(
      " over ", std::ssize(lead.readings) - lead.trend.since, " runs");
  const std::vector<Track> cases =
      Filtered(own, std::not_fn(&Track::is_overall));
  const int64_t flagged =
      std::ranges::count_if(cases, &Trend::is_flagged, &Track::trend);
  Answer answer{Answer::Kind::kTrend,       "",
                Answer::Tone::kBad,         name,
                {TrackDetail(lead, study)}, {lead.Name()}};
  if (own.size() > 1 && own[1].trend.is_flagged() && !own[1].is_overall())
    answer.details.push_back(TrackDetail(own[1], study));
  if (cases.size() > 1 && flagged > 0)
    answer.details.push_back(
        absl::StrCat(flagged, " of its ", cases.size(), " figures ",
                     flagged > 1 ? "are" : "is", " flagged."));
  if (lead.trend.course == Course::kNowFailing) {
    answer.text = name + " now fails where it used to work.";
  } else if (lead.trend.course == Course::kCreep) {
    answer.text = name + " is creeping slower: " + Moved(lead) + over + ".";
  } else if (lead.trend.course == Course::kDrop) {
    answer.text = name + " got slower on " +
                  DayOf(lead.readings[lead.trend.step_at].run, study.results) +
                  ": " + Moved(lead) + ".";
  } else if (lead.trend.course == Course::kTooFewRuns) {
    answer.text = absl::StrCat(
        "It takes ", kFewestRuns, " usable runs to tell whether ", name,
        " is getting slower, and there are ", lead.readings.size(), ".");
    answer.tone = Answer::Tone::kWarn;
  } else {
    AnswerUnflagged(lead, cases, over, study, answer);
  }
  return answer;
}

}  // namespace

std::string FigureLabel(const Track& track) {
  return track.slo             ? "capacity"
         : track.is_throughput ? "throughput"
                               : "p90 latency";
}

std::string ReadingText(const Track& track, const Track::Reading& reading) {
  if (track.is_overall())
    return absl::StrFormat("%+.1f%%", 100 * (reading.value - 1));
  if (!track.is_throughput)
    return If(reading.is_lower_bound || reading.is_excused, "over ") +
           TimeText(reading.value, reading.digits);
  return If(reading.is_excused, "at most ") +
         RateText(track.slo ? RoundedDown(reading.value) : reading.value,
                  reading.digits);
}

std::string TrendsTable(const Results& results) {
  std::vector<std::vector<std::string>> lines = {
      {"case", "figure", "verdict", "change", "95% interval"}};
  for (const Track& track : results.trends) {
    const auto [change, interval] = PercentChange(track.trend.ratio);
    lines.push_back(
        {Printable(Joined({track.source, SetupLabel(track.id)}, ", ") + ": " +
                   (track.is_overall()
                        ? "all cases together"
                        : WorkLabel(track.id) + ", " + LoadLabel(track))),
         FigureLabel(track), NameOf(track.trend.course), change, interval});
  }
  return "\n" + Aligned(lines, /*text_columns=*/3);
}

std::vector<Answer> TrendAnswers(const Study& study) {
  // Flagged before the rest; then the source as a whole, throughput, and the
  // worst.
  std::vector<Track> ranked = study.results.trends;
  std::ranges::stable_sort(ranked, {}, [](const Track& each) {
    const Course course = each.trend.course;
    return std::tuple(!each.trend.is_flagged(), course != Course::kNowFailing,
                      course == Course::kTooFewRuns, !each.is_overall(),
                      !each.is_throughput, -each.Slowdown());
  });
  return Mapped(
      GroupBy(ranked, &Track::source),
      [&](const std::vector<Track>& own) { return TrendAnswer(own, study); });
}

std::vector<Answer> TrendTrustNotes(const Study& study) {
  constexpr size_t kMostNamed = 2;
  const Results& results = study.results;
  std::vector<std::string> changes =
      Distinct(Mapped(results.setup_changes, [&](const DatedChange& each) {
        const auto [what, before, after] = SetupChangeWords(each.change);
        return what + " went from " + OrNotRecorded(before) + " to " +
               OrNotRecorded(after) + " on " + DayOf(each.run, results);
      }));
  if (changes.size() > kMostNamed) {
    changes[kMostNamed] =
        absl::StrCat("and ", changes.size() - kMostNamed, " more");
    changes.resize(kMostNamed + 1);
  }
  std::vector<std::string> left_out;  // The file of each reading.
  int64_t ended = 0;
  for (const Track& track : results.trends) {
    for (const int run : track.left_out)
      left_out.push_back(
          std::filesystem::path(results.RunAt(run).file).filename());
    ended +=
        track.has_ended && track.trend.course != Course::kNowFailing ? 1 : 0;
  }
  std::vector<Answer> notes;
  for (const std::string& text :
       {If(!changes.empty(),
           "The set-up changed along the way: " + Joined(changes, "; ") + "."),
        If(!left_out.empty(),
           absl::StrCat(Counted(std::ssize(left_out), "reading"), " in ",
                        Distinct(left_out).size() > kMostNamed
                            ? Counted(std::ssize(Distinct(left_out)), "run")
                            : Listed(Distinct(left_out)),
                        " could not be used, since a busy machine or "
                        "--max_rate may have set the figure.")),
        If(ended > 0,
           Counted(ended, "figure") + " had no reading in the latest run.")}) {
    if (!text.empty())
      notes.push_back({Answer::Kind::kNote, text, Answer::Tone::kWarn});
  }
  std::ranges::copy(SetupNotes(study), std::back_inserter(notes));
  notes.push_back({Answer::Kind::kNote,
                   "A change is flagged if it is over " +
                       PercentText(results.trends.front().threshold) +
                       " and beyond the scatter between runs. Its cause may be "
                       "this machine or the network, as well as the source."});
  return notes;
}

}  // namespace p11bench
