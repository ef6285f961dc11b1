#include "src/run/trial_lines.h"

#include <algorithm>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "src/base/text.h"
#include "src/judge/limits.h"
#include "src/judge/ratios.h"
#include "src/model/parts.h"
#include "src/output/text/words.h"

namespace p11bench {

void TrialLines::MakeRoomFor(const Sweep& sweep) {
  // A search's own lines are apart from the table.
  is_profile_ = sweep.is_profile();
  has_table_ |= !is_profile_ && (!sweep.search || sweep.repetitions > 1);
  const Task& task = sweep.base.task;
  size_t width = std::ranges::max(sweep.Names(), {}, &std::string::size).size();
  const size_t beside_task = width - TaskName(task).size();
  for (const Part& part : PartsOf(task))
    width = std::max(width, task.is_mix()
                                ? PartLabel(part.task, task).size()
                                : beside_task + TaskName(part.task).size());
  // And for an aggregate's suffix.
  name_width_ = std::max(name_width_, width + (sweep.repetitions > 1 ? 7 : 0));
}

std::string TrialLines::Of(const Trial& trial, const Record& record) {
  if (record.search != SearchRole::kNone && !record.is_aggregate())
    return record.name == trial.Name() ? OfSearch(trial, record) : "";
  return record.mix.empty()
             ? TableLine(record, name_width_, style_)
             : PartLine(record, trial.id.task, name_width_, style_);
}

std::string TrialLines::OfSearch(const Trial& trial, const Record& record) {
  const Evidence evidence = EvidenceOf(record, results_);
  const JudgedLoad judged = JudgeLoad(0, {evidence}, trial.sought);
  // One line stands for all the parts, and has the latency of the one that is
  // nearest its limit.
  const Requirement nearest = std::ranges::max(
      RequirementsOf(evidence, trial.sought), {}, [](const Requirement& each) {
        return std::pair(each.evidence->share < 1, each.Nearness());
      });
  Record shown = record;
  for (const Part& part : PartsOf(trial.id.task)) {
    if (PartName(part.task) != nearest.evidence->part) continue;
    for (const Record* row :
         results_.Repetitions(TrialOfPart(trial, part.key).Name())) {
      shown.latency = row->latency;
      shown.details.lower_bounds = row->details.lower_bounds;
    }
  }
  const std::string heading = SearchHeading(trial.id, trial.sought);
  return absl::StrCat(
      std::exchange(last_search_heading_, heading) != heading ? heading : "",
      SearchLine(shown, nearest.slo, judged.verdict, style_),
      judged.failed_part.empty() ? "" : "    in " + judged.failed_part + "\n");
}

std::string TrialLines::OfAbsence(const Trial& trial, bool skipped,
                                  const std::string& reason) {
  if (skipped &&
      std::exchange(last_skip_[trial.id.SweepName()], reason) == reason)
    return "";
  return OfName(skipped ? trial.id.SweepName() + ":*" : trial.Name(), skipped,
                reason);
}

std::string TrialLines::OfName(const std::string& name, bool skipped,
                               const std::string& reason) const {
  return absl::StrFormat("%-*s %s: %s\n", name_width_, name,
                         skipped ? "skipped" : "FAILED", Printable(reason));
}

std::string TrialLines::Ratios(const std::vector<Trial>& trials) const {
  const Trial& baseline = trials.front();
  const Point& theirs = results_.Repetitions(baseline.Name());
  if (is_profile_ || baseline.search != SearchRole::kNone || theirs.empty() ||
      std::ssize(theirs) < theirs.back()->repetitions)
    return "";
  std::string lines;
  for (const Trial& trial : std::span(trials).subspan(1)) {
    const Point& ours = results_.Repetitions(trial.Name());
    // A source that has no batches takes its turns with single items.
    const bool same_batch = trial.id.task.batch == baseline.id.task.batch &&
                            trial.id.task.mix_id == baseline.id.task.mix_id;
    const std::string text =
        ours.empty() || !same_batch ? "" : RatioText(RatioOf(ours, theirs));
    if (!text.empty())
      absl::StrAppend(&lines, "  ", trial.id.source, " against ",
                      baseline.id.source, ": ", text, "\n");
  }
  return lines;
}

}  // namespace p11bench
