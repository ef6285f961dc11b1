// How far the answers can be trusted.

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "src/base/groups.h"
#include "src/base/text.h"
#include "src/judge/curves.h"
#include "src/model/parts.h"
#include "src/output/text/differences.h"
#include "src/output/text/labels.h"
#include "src/output/text/numbers.h"
#include "src/output/text/profile.h"
#include "src/output/text/study.h"
#include "src/output/text/warnings.h"

namespace p11bench {
namespace {

constexpr char kTooManyThreads[] =
    "$who ran up to $threads threads on this machine's $cores. Under such "
    "loads its latency is mostly a wait for a core.";

// Empty for failed requests and outages, which the answers tell of.
std::string FormOf(const Warning& warning, const Details& details) {
  using enum Warning::Code;
  switch (warning.code) {
    case kErrors:
    case kOutage:
    case kWindowExtended:
      return "";
    case kClientBusy:
    case kClientPaused:
      return "Something else was using this machine in $cases, so $who may be "
             "faster than shown. Measure again when it is quiet.";
    case kNotSteady:
    case kOverdue:
      return "In $cases, $who had not settled or fell behind the load, so "
             "latency there would grow if the load went on.";
    case kClientSaturated:
      return IsOfSetUp(warning, details)
                 ? kTooManyThreads
                 : "This machine ran out of processor time in $cases, so $who "
                   "may be faster than shown. Use a larger machine, or "
                   "several.";
    case kDrift:
      return "Speed changed during $cases on $who, so those figures are an "
             "average of faster and slower spells.";
    case kFewerWorkers:
      return "In $cases, requests queued on this machine for a session or a "
             "worker of $who, and that wait is in their latency.";
    case kSessionsOpened:
      return "In $cases, requests waited for $who to open more sessions, and "
             "that wait is in their latency.";
    case kHeldToRate:
      return "--max_rate held the load back in $cases, so $who may be faster "
             "than shown.";
    case kThrottled:
      return "$who refused requests as too many in $cases, so those figures "
             "show its quota and not its speed.";
    case kReconnected:
      return "$who closed connections in $cases, and opening them again is in "
             "the latency.";
    case kOutOfStep:
      return "In $cases, the processes did not all load $who at the same time.";
    case kOffMix:
      return "In $cases on $who, the mix strayed from its weights. A longer "
             "--duration helps.";
    case kUnbroken:
      return "$who behaves differently after a rest, so it was measured apart "
             "from the other sources in $cases.";
    case kImprecise:
      return "The precision that was asked for was not reached in $cases on "
             "$who.";
    case kHarnessFloor:
      return "In $cases on $who, p11bench's own work is over a tenth of the "
             "latency, so the source is somewhat faster than shown.";
    case kFewSamples:
      return "In $cases, the highest percentiles are left out for want of "
             "requests.";
    default:
      return "In $cases on $who: " + warning.message;
  }
}

// The backlog of an outage, or of a load that is too much, is what an answer
// reports. A search's answer rests only on the two loads that it lies between.
bool IsAnswered(const Record& row, Warning::Code code,
                const std::vector<Capacity>& capacities) {
  using enum Warning::Code;
  if (row.details.timeline.OutageCount() > 0)
    return Lists(
        std::array{kFewerWorkers, kSessionsOpened, kOverdue, kReconnected},
        code);
  const double level = row.id.load.level();
  if (row.search != SearchRole::kNone && !capacities.empty() &&
      std::ranges::all_of(capacities, [&](const Capacity& each) {
        return each.met && !each.is_lower_bound() && level != each.max_level &&
               level != each.failed_level;
      }))
    return true;
  return (code == kNotSteady || code == kOverdue) &&
         std::ranges::any_of(capacities, [&](const Capacity& each) {
           return each.failed_level && level >= *each.failed_level;
         });
}

std::vector<Answer> WarningNotes(const Study& study) {
  struct Struck {
    std::string form;
    bool is_of_setup;
    const Record* row;
  };
  std::map<std::string, std::vector<Capacity>> capacities;
  for (const Capacity& capacity : study.results.capacities)
    capacities[capacity.id.SweepName()].push_back(capacity);
  std::vector<Struck> all;
  for (const Curve& curve : study.curves) {
    // What is true of a whole's answer is true of its parts.
    const auto whole =
        IsPart(curve.id.task)
            ? std::ranges::find_if(study.curves,
                                   [&](const Curve& each) {
                                     return !IsPart(each.id.task) &&
                                            FamilyOf(each.id) ==
                                                FamilyOf(curve.id);
                                   })
            : study.curves.end();
    const std::vector<Capacity>& own =
        capacities[whole != study.curves.end() ? whole->name : curve.name];
    for (const auto& [level, point] : curve.points) {
      for (const Record* row : point) {
        for (const Warning& warning : row->details.warnings) {
          const std::string form = FormOf(warning, row->details);
          if (!form.empty() && !IsAnswered(*row, warning.code, own))
            all.push_back({form, IsOfSetUp(warning, row->details), row});
        }
      }
    }
  }
  return Mapped(
      GroupBy(all, &Struck::form), [&](const std::vector<Struck>& own) {
        const bool is_of_setup = own.front().is_of_setup;
        const std::vector<CaseId> ids =
            Mapped(own, [](const Struck& each) { return each.row->id; });
        const int threads = std::ranges::max(Mapped(
            own, [](const Struck& each) { return each.row->details.workers; }));
        return Answer{
            Answer::Kind::kWarning,
            absl::StrReplaceAll(
                own.front().form,
                {{"$cases",
                  Counted(CountCases(ids), "case") + If(!is_of_setup, " (†)")},
                 {"$who", study.Sources(Mapped(ids, &CaseId::source))},
                 {"$threads", Exact(threads)},
                 {"$cores",
                  Counted(study.results.RunAt(ids.front().run).usable_cores,
                          "core")}}),
            is_of_setup ? Answer::Tone::kPlain : Answer::Tone::kWarn};
      });
}

std::vector<std::string> Gaps(const Study& study) {
  const Results& results = study.results;
  std::vector<CaseId> skipped;
  std::vector<CaseId> too_long;
  for (const Absence& each : SkipsToTell(results))
    (each.cause.kind == Cause::Kind::kTooLong ? too_long : skipped)
        .push_back(each.id);
  const int64_t cut = std::ranges::count_if(
      results.partials,
      [](const Partial& each) { return !IsPart(each.id.task); });
  std::vector<std::string> rough;
  for (const Capacity& capacity : results.capacities) {
    if (capacity.certainty == Certainty::kRough && !capacity.unconfirmed)
      rough.push_back(capacity.id.source);
  }
  int64_t spoiled = 0;
  for (const CaseSummary& each : results.cases)
    spoiled +=
        IsPart(each.rows.front()->id.task) ? 0 : std::ssize(each.left_out);
  return {
      If(!skipped.empty(), study.Sources(Mapped(skipped, &CaseId::source)) +
                               " could not run " +
                               Counted(CountCases(skipped), "case") +
                               ", which the answers leave out."),
      If(!too_long.empty(),
         Counted(CountCases(too_long), "burst") +
             " would have taken too long on " +
             study.Sources(Mapped(too_long, &CaseId::source)) + "."),
      If(cut > 0, Counted(cut, "measurement was", "measurements were") +
                      " cut short, and so neither judged nor compared."),
      If(spoiled > 0, Counted(spoiled, "repetition is", "repetitions are") +
                          " left out, since this machine was busy or paused."),
      If(!rough.empty(), "The capacity of " + study.Sources(rough) +
                             " is rough, since runs near it disagreed or "
                             "missed the limit only narrowly.")};
}

// Between two set-ups of one source, the difference is the point.
std::string NotAlike(const std::vector<Peak>& compared,
                     const Results& results) {
  std::vector<std::string> all;
  for (const Peak& peak : compared) {
    if (peak.id.source != peak.ratio->baseline.source)
      std::ranges::copy(
          Differences(peak.ratio->ours, peak.ratio->theirs, results),
          std::back_inserter(all));
  }
  const std::vector<std::string> found = Mapped(
      GroupBy(all, std::identity()), [&](const std::vector<std::string>& own) {
        return own.front() + If(own.size() < compared.size(),
                                absl::StrCat(" (in ", own.size(), " of ",
                                             compared.size(), ")"));
      });
  return If(!found.empty(), "The comparison is not quite like for like: " +
                                Joined(found, "; ") + ".");
}

std::string OnIntervals(const std::vector<Peak>& compared,
                        const Results& results) {
  const auto count = [&](auto test) {
    return std::ranges::count_if(
        compared, [&](const Peak& each) { return test(*each.ratio); });
  };
  const bool has_some =
      count([](const Ratio& ratio) { return ratio.interval.has_value(); }) >
          0 ||
      std::ranges::any_of(results.cases, [](const CaseSummary& each) {
        return each.rows.size() > 1;
      });
  std::string some =
      If(has_some,
         "Every range and ± is a 95% interval, for this machine at this time.");
  if (count([](const Ratio& ratio) { return ratio.value && !ratio.interval; }) >
      0)
    return Joined({some,
                   "A ratio with “about” has no interval, so it may be off by "
                   "tens of percent, and no answer rests on it.",
                   count([](const Ratio& ratio) {
                     return ratio.no_interval == NoInterval::kTooFewTurns;
                   }) > 0
                       ? "--precision=5%"
                       : "--repetitions=5",
                   "gives it one."},
                  " ");
  if (has_some || results.peaks.empty() ||
      Lists(Mapped(results.answers, &Answer::kind), Answer::Kind::kOutage))
    return some;
  return "Each case was measured once. --repetitions=5 shows how much they "
         "vary.";
}

void AddNotes(const std::vector<std::string>& texts, Answer::Tone tone,
              std::vector<Answer>& notes) {
  for (const std::string& text : texts) {
    if (!text.empty()) notes.push_back({Answer::Kind::kNote, text, tone});
  }
}

}  // namespace

std::vector<Answer> SetupNotes(const Study& study) {
  const Results& results = study.results;
  std::map<std::string, std::set<bool>> computes;
  std::vector<std::string> delayed;
  for (const Record& row : results.records()) {
    // A diagnosis also times idle calls, which are not the user's work.
    if (!row.is_aggregate() && row.search != SearchRole::kDiagnosis)
      computes[row.id.source].insert(row.details.computes_on_client);
    if (row.id.task.added_rtt > 0) delayed.push_back(row.id.source);
  }
  std::vector<std::string> soft;
  std::vector<std::string> modest;
  std::vector<std::string> on_client;
  for (const SourceEntry& source : results.context.sources) {
    const bool is_soft = source.info.hardware == false &&
                         computes[source.name] == std::set{true};
    if (source.info.hardware == false)
      (is_soft ? soft : modest).push_back(source.name);
    if (source.info.hardware.has_value() && !is_soft &&
        computes[source.name].contains(true))
      on_client.push_back(source.name);
  }

  const bool are_several = GroupBy(modest, [&](const std::string& each) {
                             return results.SourceNamed(each).name_in_run();
                           }).size() > 1;
  std::vector<Answer> notes;
  AddNotes(
      {If(!soft.empty(), "The work of " + study.Sources(soft) +
                             " is done in software on this machine, so it says "
                             "nothing of an HSM's speed."),
       If(results.context.allows_busy_client ||
              std::ranges::any_of(results.runs, &Context::allows_busy_client),
          "--allow_busy_client was given, so other work on this machine may "
          "have slowed any source unnoticed."),
       If(!modest.empty(), study.Sources(modest) +
                               (are_several ? " do" : " does") +
                               " not claim to be hardware."),
       If(!on_client.empty(), "Some of the work of " +
                                  study.Sources(on_client) +
                                  " was done on this machine by its library, "
                                  "and not by the device."),
       If(!delayed.empty(),
          "The network delay of " + study.Sources(delayed) + " is simulated."),
       If(std::ranges::any_of(
              results.capacities,
              [](const Capacity& each) { return each.units_needed > 1; }),
          "The number of units assumes that units add up. Measure the group "
          "once you have it."),
       If(!results.bottlenecks.empty(),
          "The verdict assumes that " +
              study.Sources(Mapped(
                  results.bottlenecks,
                  [](const Bottleneck& each) { return each.hsm.source; })) +
              " is the HSM behind the service, which p11bench cannot see.")},
      Answer::Tone::kPlain, notes);
  return notes;
}

std::vector<Answer> TrustNotes(const Study& study) {
  const std::vector<Peak> compared = Filtered(
      study.results.peaks,
      [](const Peak& each) { return each.ratio && !IsPart(each.id.task); });
  std::vector<Answer> notes = SetupNotes(study);
  std::ranges::copy(WarningNotes(study), std::back_inserter(notes));
  AddNotes(Gaps(study), Answer::Tone::kWarn, notes);
  AddNotes({NotAlike(compared, study.results)}, Answer::Tone::kWarn, notes);
  AddNotes({OnIntervals(compared, study.results)}, Answer::Tone::kPlain, notes);
  // Those that put figures in doubt come before those on the set-up.
  std::ranges::stable_sort(notes, std::greater(), &Answer::tone);
  return notes;
}

}  // namespace p11bench
