#include "src/judge/gate_findings.h"

#include <algorithm>

#include "src/base/groups.h"
#include "src/judge/thresholds.h"

namespace p11bench {
namespace {

// A change counts only if its whole interval lies beyond the threshold, even
// after each side has been given all that its client can account for.
Finding FindingOf(const GatedFigure& figure, double threshold,
                  double confidence, bool with_excuses) {
  const auto slowdowns = [&](double at) {
    Estimate ratio = figure.change.At(at);
    if (figure.log_margin)
      ratio = WithLogHalfWidth(ratio.value, figure.log_margin(at));
    const Interval ends =
        ratio.interval.value_or(Interval{ratio.value, ratio.value});
    const bool is_rate = figure.metric->is_rate();
    const double now = with_excuses ? figure.now.excused / figure.now.value : 1;
    const double base =
        with_excuses ? figure.base.excused / figure.base.value : 1;
    return Interval{figure.Slowdown((is_rate ? ends.high : ends.low) * now),
                    figure.Slowdown((is_rate ? ends.low : ends.high) / base)};
  };
  const Interval strict = slowdowns(confidence);
  if (strict.low > threshold) return Finding::kRegression;
  if (strict.high < -threshold) return Finding::kImproved;
  return slowdowns(kConfidence).high > threshold ? Finding::kInconclusive
                                                 : Finding::kWithinThreshold;
}

}  // namespace

// Among many figures some would lie beyond the threshold by chance, so the
// intervals are widened for their number.
void DecideFigures(GateFindings& findings) {
  const auto intervals =
      std::ranges::count_if(findings.figures, [](const GatedFigure& each) {
        return each.change.log_half_width || each.log_margin;
      });
  const double confidence =
      1 - kFalseAlarms / std::max(1.0, static_cast<double>(intervals));
  const double threshold = findings.rules.threshold;
  for (GatedFigure& figure : findings.figures) {
    figure.finding =
        FindingOf(figure, threshold, confidence, /*with_excuses=*/true);
    if (figure.finding == Finding::kInconclusive) {
      figure.doubt = FindingOf(figure, threshold, confidence,
                               /*with_excuses=*/false) == Finding::kInconclusive
                         ? Doubt::kNoise
                         : Doubt::kClient;
    } else if ((figure.finding == Finding::kRegression ? figure.base
                                                       : figure.now)
                   .is_lower_bound) {
      figure.finding = Finding::kInconclusive;
      figure.doubt = Doubt::kLowerBound;
    }
  }
}

double GatedFigure::Slowdown(double ratio) const {
  // Nudged down, so that a change of exactly the threshold is not beyond it.
  return (metric->is_rate() ? 1 - ratio : ratio - 1) - 1e-12;
}

int GateFindings::Count(Finding finding) const {
  return static_cast<int>(
      std::ranges::count(figures, finding, &GatedFigure::finding));
}

std::vector<GateNote> GateFindings::Unjudged(bool missing) const {
  std::vector<GateNote> notes = only_in_base;
  notes.insert(notes.end(), not_compared.begin(), not_compared.end());
  return Filtered(
      notes, [&](const GateNote& note) { return note.is_missing == missing; });
}

std::vector<std::string> GateFindings::FailedOn() const {
  std::vector<std::string> reasons;
  if (Count(Finding::kRegression) > 0) reasons.emplace_back("regression");
  if (!now_failing.empty()) reasons.emplace_back("now-failing");
  if (rules.fails_on_missing && !Unjudged(/*missing=*/true).empty())
    reasons.emplace_back("missing");
  // Such a run may lack repetitions even where it has every case.
  if (rules.fails_on_missing && !run(1).complete)
    reasons.emplace_back("interrupted");
  if (rules.fails_on_inconclusive && Count(Finding::kInconclusive) > 0)
    reasons.emplace_back("inconclusive");
  return reasons;
}

bool GateFindings::IsUndecided() const {
  return FailedOn().empty() && Count(Finding::kInconclusive) > 0 &&
         std::ranges::all_of(figures, [](const GatedFigure& each) {
           return each.finding == Finding::kInconclusive || each.is_paced;
         });
}

bool GateFindings::NeedsMoreData() const {
  return IsUndecided() &&
         std::ranges::any_of(figures, [&](const GatedFigure& each) {
           return each.Slowdown(each.now.value / each.base.value) >
                  rules.threshold;
         });
}

}  // namespace p11bench
