#include "src/output/text/gate.h"

#include <algorithm>
#include <optional>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "src/base/groups.h"
#include "src/base/text.h"
#include "src/model/units.h"
#include "src/output/text/labels.h"
#include "src/output/text/numbers.h"
#include "src/output/text/words.h"

namespace p11bench {
namespace {

std::string Arrow(const std::string& base, const std::string& now) {
  return base == now ? base : base + " -> " + now;
}

std::string FigureName(const GatedFigure& figure) {
  using enum Metric::Kind;
  const Metric& metric = *figure.metric;
  if (figure.now.subject.slo) return "capacity";
  if (metric.is_rate())
    return &metric == &Throughput() ? "throughput" : "bytes a second";
  if (metric.kind == kCpuTime) return "client CPU time";
  if (metric.kind == kRealTime)
    return figure.now.subject.id.load.kind == LoadKind::kBurst ? "burst time"
                                                               : "mean latency";
  return absl::StrReplaceAll(
             metric.statistic,
             {{"p999", "p99.9"}, {"min", "lowest"}, {"max", "highest"}}) +
         (metric.kind == kLatency   ? " latency"
          : metric.kind == kService ? " service time"
                                    : " start lag");
}

std::string Mishap(const std::optional<CaseOutcome>& outcome) {
  if (!outcome) return "";
  const auto reason = [](const Absence* absence) {
    return absence->reason.empty() ? "no reason given" : absence->reason;
  };
  if (outcome->failure != nullptr) return "failed: " + reason(outcome->failure);
  if (outcome->errors > 0)
    return Joined({"failed: " + Exact(static_cast<double>(outcome->errors)) +
                       " of its requests",
                   absl::StrJoin(outcome->error_codes, ", ")},
                  ", ");
  return outcome->skip != nullptr ? "skipped: " + reason(outcome->skip) : "";
}

std::string UnitsNeeded(const Capacity& capacity) {
  return If(capacity.fewer_units_may_do, "at most ") +
         ExactCount(static_cast<double>(capacity.units_needed.value_or(0)),
                    "unit");
}

std::string CapacityMoves(const Capacity& old, const Capacity& now) {
  const auto goals = [](const Capacity& each) {
    return std::tuple(each.goals.required_rate, each.goals.headroom,
                      each.goals.spares);
  };
  return Joined(
      {If(!(old.searched && now.searched) && old.max_level != now.max_level,
          "went from " + RateText(old.items_per_second) + " to " +
              RateText(now.items_per_second)),
       If(old.units_needed && now.units_needed &&
              old.units_needed != now.units_needed,
          "needed " + UnitsNeeded(old) + " and now needs " + UnitsNeeded(now) +
              If(goals(old) != goals(now),
                 ", for another required rate, headroom or spares"))},
      "; ");
}

std::string SpecificReason(const GateNote& note) {
  using enum GateNote::Why;
  switch (note.why) {
    case kNeitherMeasured:
      return "measured on neither side; in NEW, " + Mishap(note.after);
    case kHeld:
      return "--max_rate held the load back, so its figures are not the "
             "source's";
    case kNoFigureInBase:
      return "no " + note.metric->name + " in BASE";
    case kNoFigureInNew:
      return "no " + note.metric->name + " in NEW";
    case kNoFigure:
      return "no " + note.metric->name + " in BASE or NEW";
    case kCapacityMoved:
      return CapacityMoves(*note.old_capacity, *note.new_capacity);
    case kCapacityLost:
      return "no load meets the limit; BASE carried " +
             RateText(note.old_capacity->items_per_second) +
             If(note.old_capacity->units_needed.has_value(),
                " and needed " + UnitsNeeded(*note.old_capacity));
    case kCapacityGained:
      return "in BASE, no load met the limit";
    case kNeitherMet:
      return "the limit was met on neither side";
    case kClientDisturbed:
      return "NEW's client was busy or paused";
    case kOnlyHeavierLoads:
      return "NEW ran only loads above BASE's capacity";
    case kClientTooSlow:
      return "NEW's client could not keep up";
    case kTooFewRequests:
      return "NEW had too few requests for this percentile";
    default:
      break;
  }
  const std::string before = Mishap(note.before);
  const std::string after = Mishap(note.after);
  if (!note.before || !note.after) return before + after;
  return Joined(
      {If(!before.empty(), "in BASE, " + before),
       !after.empty() ? "in NEW, " + after
                      : If(note.after->was_cut_short, "cut short in NEW")},
      "; ");
}

std::string FiguresAre(int64_t count) {
  return Exact(static_cast<double>(count)) +
         (count == 1 ? " figure is" : " figures are");
}

std::string FailureText(const std::string& reason,
                        const GateFindings& findings) {
  if (reason == "regression")
    return ExactCount(findings.Count(Finding::kRegression), "figure") +
           " got worse by more than the threshold";
  if (reason == "now-failing")
    return Counted(std::ssize(findings.now_failing), "case is", "cases are") +
           " now failing";
  if (reason == "missing")
    return Counted(std::ssize(findings.Unjudged(/*missing=*/true)),
                   "case or figure is", "cases or figures are") +
           " missing";
  return reason == "interrupted"
             ? "NEW's run did not finish"
             : FiguresAre(findings.Count(Finding::kInconclusive)) +
                   " inconclusive";
}

// The value of --fail_on that asks for it. Empty for what always fails.
std::string FlagFor(const std::string& reason) {
  return reason == "interrupted"
             ? "missing"
             : If(reason == "missing" || reason == "inconclusive", reason);
}

}  // namespace

std::string SubjectLabel(const Subject& subject) {
  const Load& load = subject.id.load;
  if (subject.id.task.algorithm.empty()) return "its run";
  return Joined(
      {WorkLabel(subject.id),
       subject.slo ? "capacity at " + FormatSlo(*subject.slo)
                   : If(load.level() > 0, LevelLabel(load.kind, load.level()))},
      ", ");
}

std::string PairLabel(const GatedFigure& figure) {
  return Arrow(SeriesLabel(figure.base.subject.id),
               SeriesLabel(figure.now.subject.id));
}
std::string PairLabel(const SourcePair& pair) {
  return Arrow(pair[0]->name, pair[1]->name);
}

FigureCells CellsOf(const GatedFigure& figure) {
  const auto value = [&](const GatedFigure::OnSide& side) {
    return If(side.is_lower_bound, "> ") +
           (figure.metric == &Throughput() ? RateText(side.value)
            : figure.metric->is_rate()     ? ByteRateText(side.value)
                                           : TimeText(side.value));
  };
  const Estimate ratio = figure.change.At();
  auto [change, interval] = PercentChange(ratio);
  if (!ratio.interval && ratio.value >= 2)
    change = "+" +
             absl::StrReplaceAll(Significant(100 * (ratio.value - 1), 2),
                                 {{",", ""}}) +
             "%";
  if (ratio.interval && ratio.interval->Holds(1) &&
      ratio.interval->high > 100 * ratio.interval->low)
    interval = "too wide to tell";
  const std::string struck = Joined(
      {If(figure.base.had_outage, "BASE"), If(figure.now.had_outage, "NEW")},
      " and ");
  return {
      FigureName(figure),
      value(figure.base),
      value(figure.now),
      change,
      interval,
      figure.added_time
          ? AddedTimeText(*figure.added_time, /*with_margin=*/true)
          : "",
      std::array{"REGRESSION", "inconclusive", "improved", "within threshold"}
          .at(static_cast<size_t>(figure.finding)),
      If(!struck.empty(), "outage in " + struck)};
}

const char* DoubtText(Doubt doubt) {
  return doubt == Doubt::kNoise
             ? "the measurements scatter too much to show or rule out a "
               "slowdown beyond the threshold. Measure with more "
               "--repetitions, or with --precision."
         : doubt == Doubt::kClient
             ? "the time that workers waited for a busy or paused client could "
               "explain the result. Measure again on a quiet one."
             : "some requests never finished, so the latency marked > is only "
               "a lower bound. Lower the load.";
}

std::string ReasonOf(const GateNote& note, const char* usual) {
  const std::string reason = SpecificReason(note);
  return reason.empty() ? usual : reason;
}

std::string NoteLine(const GateNote& note) {
  const std::string reason = ReasonOf(note);
  return SeriesLabel(note.subject.id) + ": " + SubjectLabel(note.subject) +
         If(!reason.empty(), " (" + reason + ")");
}

std::vector<std::string> Explanations(const GateFindings& findings) {
  const auto count = [&](auto test) {
    return std::ranges::count_if(findings.figures, test);
  };
  const int64_t intervals = count([](const GatedFigure& each) {
    return each.change.log_half_width != nullptr;
  });
  const int64_t with_margin =
      count([](const GatedFigure& each) { return each.log_margin != nullptr; });
  const int64_t single = std::ssize(findings.figures) - intervals - with_margin;
  const int64_t apart = intervals - count([](const GatedFigure& each) {
                          return each.change.is_paired;
                        });
  const int64_t trimmed = count([](const GatedFigure& each) {
    return each.base.left_out + each.now.left_out > 0;
  });
  std::vector<std::string> lines = {
      If(single > 0,
         "A single measurement cannot tell noise from change, so " +
             FiguresAre(single) +
             " judged by the threshold alone. Measure both sides with "
             "--repetitions=5."),
      If(with_margin > 0,
         "The sides took too few turns together to give an interval, so " +
             FiguresAre(with_margin) +
             " allowed as much change as two runs would be. Measure with "
             "--precision=5%."),
      If(apart > 0, Exact(static_cast<double>(apart)) +
                        (apart == 1 ? " interval is" : " intervals are") +
                        " widened to allow for drift, because the two sides "
                        "are from different runs. Two sources of one run are "
                        "compared more closely."),
      If(intervals > 1, "Among " + Exact(static_cast<double>(intervals)) +
                            " intervals, some can miss by chance. The verdicts "
                            "allow for that, so a change that is only just "
                            "beyond the threshold does not count."),
      If(trimmed > 0,
         FiguresAre(trimmed) +
             " without the repetitions that a busy or paused client spoiled.")};
  for (const Doubt doubt :
       {Doubt::kNoise, Doubt::kClient, Doubt::kLowerBound}) {
    const int64_t own =
        std::ranges::count(findings.figures, doubt, &GatedFigure::doubt);
    lines.push_back(If(own > 0, FiguresAre(own) + " inconclusive because " +
                                    DoubtText(doubt)));
  }
  std::erase(lines, "");
  return lines;
}

std::string VerdictWord(const GateFindings& findings) {
  return findings.IsUndecided()        ? "UNDECIDED"
         : findings.FailedOn().empty() ? "PASS"
                                       : "FAIL";
}

std::string CountsText(const GateFindings& findings) {
  const size_t missing = findings.Unjudged(/*missing=*/true).size();
  return absl::StrFormat(
      "%d regressed, %d now failing, %d inconclusive, %d improved, %d within "
      "the threshold%s.",
      findings.Count(Finding::kRegression), findings.now_failing.size(),
      findings.Count(Finding::kInconclusive),
      findings.Count(Finding::kImproved),
      findings.Count(Finding::kWithinThreshold),
      If(missing > 0, absl::StrCat(", ", missing, " missing")));
}

std::string VerdictLine(const GateFindings& findings) {
  return VerdictWord(findings) + " at a threshold of " +
         PercentText(findings.rules.threshold) + ": " + CountsText(findings);
}

std::string WhyText(const GateFindings& findings) {
  if (const std::vector<std::string> failed_on = findings.FailedOn();
      !failed_on.empty())
    return "The gate fails because " +
           Listed(Mapped(failed_on,
                         [&](const std::string& reason) {
                           return FailureText(reason, findings) +
                                  If(!FlagFor(reason).empty(),
                                     " (--fail_on=" + FlagFor(reason) + ")");
                         })) +
           ".";
  if (findings.NeedsMoreData())
    return absl::StrCat(
        "No figure of the source's speed could be decided, and NEW looks "
        "slower by more than the threshold. ",
        Lists(Mapped(findings.figures, &GatedFigure::doubt), Doubt::kNoise)
            ? "Add repetitions, or raise the threshold."
            : "Remove the cause that is named above, and measure again.");
  if (findings.IsUndecided())
    return "No figure of the source's speed could be decided, though none "
           "looks slower by more than "
           "the threshold. To fail on that, add --fail_on=inconclusive.";
  std::vector<std::string> let_through = {
      If(!findings.Unjudged(/*missing=*/true).empty(), "missing"),
      If(!findings.run(1).complete, "interrupted"),
      If(findings.Count(Finding::kInconclusive) > 0, "inconclusive")};
  std::erase(let_through, "");
  if (let_through.empty())
    return "No figure got worse by more than the threshold.";
  return "No figure was shown to be worse by more than the threshold, but " +
         Listed(Mapped(let_through,
                       [&](const std::string& reason) {
                         return FailureText(reason, findings);
                       })) +
         ". To fail on that, add --fail_on=" +
         Joined(Distinct(Mapped(let_through, &FlagFor)), ",") + ".";
}

}  // namespace p11bench
