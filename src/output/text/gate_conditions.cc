// What stands behind the figures of the gate's two sides: their set-ups,
// variants and warnings.

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "src/base/groups.h"
#include "src/judge/curves.h"
#include "src/judge/gate_findings.h"
#include "src/judge/outcomes.h"
#include "src/judge/setups.h"
#include "src/output/text/differences.h"
#include "src/output/text/gate.h"
#include "src/output/text/labels.h"
#include "src/output/text/numbers.h"

namespace p11bench {
namespace {

using Variants = std::map<std::string, std::set<std::string>>;

// How a source did each work, at whatever loads and in whatever set-ups. Two
// searches may have no load in common.
std::vector<std::pair<CaseId, Variants>> WaysOf(const Results& results,
                                                const SourceEntry& source) {
  std::vector<std::pair<CaseId, Variants>> ways;
  for (const Curve& curve : CurvesOf(results)) {
    if (curve.id.source != source.name) continue;
    Variants& variants = ways.emplace_back(curve.id, Variants()).second;
    for (const auto* loads : {&curve.points, &curve.steps}) {
      for (const auto& [level, point] : *loads) {
        for (const auto& [key, value] : point.front()->method.variant)
          variants[key].insert(value);
      }
    }
  }
  return ways;
}

std::vector<SetupRow> VariantRows(const GateFindings& findings,
                                  const SourcePair& pair) {
  std::multimap<std::string, std::pair<CaseId, Variants>> earlier;
  for (const auto& way : WaysOf(*findings.sides[0], *pair[0]))
    earlier.emplace(WorkOf(way.first), way);
  std::vector<SetupRow> changes;
  for (auto& [id, now] : WaysOf(*findings.sides[1], *pair[1])) {
    for (auto [way, end] = earlier.equal_range(WorkOf(id)); way != end; ++way) {
      auto [old_id, old] = way->second;
      if (Distance(old_id, id, pair[0]->in_process || pair[1]->in_process)
              .first)
        continue;
      for (const auto& [key, values] : now) old[key];
      for (const auto& [key, values] : old) {
        if (values != now[key])
          changes.push_back({{"Variant", absl::StrJoin(values, " or "),
                              absl::StrJoin(now[key], " or ")},
                             key,
                             {id.task.algorithm}});
      }
    }
  }
  return Mapped(GroupBy(changes,
                        [](const SetupRow& each) {
                          return std::pair(each.variant, each.words);
                        }),
                [](const std::vector<SetupRow>& own) {
                  return SetupRow{
                      own.front().words, own.front().variant,
                      Distinct(Mapped(own, [](const SetupRow& each) {
                        return each.algorithms.front();
                      }))};
                });
}

bool IsPaired(const GateFindings& findings, int side,
              const std::string& source) {
  return std::ranges::any_of(findings.pairs, [&](const SourcePair& pair) {
    return pair[0] != nullptr && pair[1] != nullptr &&
           pair.at(side)->name == source;
  });
}

}  // namespace

std::vector<std::string> SetupRow::Cells() const {
  if (variant.empty())
    return {words[0], OrNotRecorded(words[1]), OrNotRecorded(words[2])};
  return {"Variant: " + VariantName(variant) + " (" + Joined(algorithms, ", ") +
              ")",
          words[1].empty() ? "none" : words[1],
          words[2].empty() ? "none" : words[2]};
}

std::vector<SetupRow> SetupRows(const GateFindings& findings,
                                const SourcePair& pair) {
  if (pair[0] == nullptr || pair[1] == nullptr) return {};
  std::vector<SetupChange> changes =
      SetupChanges(*pair[0], findings.sides[0]->RunAt(pair[0]->run), *pair[1],
                   findings.sides[1]->RunAt(pair[1]->run));
  std::ranges::stable_sort(changes, {}, &SetupChangeRank);
  std::vector<SetupRow> rows = Mapped(changes, [](const SetupChange& each) {
    return SetupRow{SetupChangeWords(each)};
  });
  std::ranges::copy(VariantRows(findings, pair), std::back_inserter(rows));
  return rows;
}

std::vector<SideWarning> SideWarnings(const GateFindings& findings) {
  using Warned = std::pair<const Warning*, const CaseId*>;
  std::vector<SideWarning> found;
  for (const int side : {0, 1}) {
    std::vector<Warned> all;
    for (const Record& row : findings.sides.at(side)->records()) {
      // No figure rests on a search's step, and a peak run repeats its case.
      if (row.search == SearchRole::kStep || IsPeakRun(row.search) ||
          !IsPaired(findings, side, row.id.source))
        continue;
      for (const Warning& warning : row.details.warnings)
        all.emplace_back(&warning, &row.id);
    }
    for (const std::vector<Warned>& own :
         GroupBy(all, [](const Warned& each) { return each.first->Name(); })) {
      const std::vector<CaseId> ids =
          Mapped(own, [](const Warned& each) { return *each.second; });
      const Warning& first = *own.front().first;
      found.push_back({side, first.Name(),
                       Distinct(Mapped(ids, &CaseId::source)), CountCases(ids),
                       first.message,
                       std::ranges::any_of(own, [&](const Warned& each) {
                         return each.first->message != first.message;
                       })});
    }
  }
  return found;
}

std::vector<std::string> GateCautions(const GateFindings& findings) {
  std::vector<std::string> cautions;
  for (const Absence& failure : findings.sides[1]->failed()) {
    if (failure.id.task.algorithm.empty() &&
        failure.cause.kind != Cause::Kind::kStopIf &&
        IsPaired(findings, 1, failure.id.source))
      cautions.push_back("In NEW, " + failure.id.source +
                         " failed outside any case: " + failure.reason);
  }
  for (const GatedFigure& figure : findings.figures) {
    for (const std::string& difference :
         SetupDifferences(figure.now.subject.id, *findings.sides[1],
                          figure.base.subject.id, *findings.sides[0]))
      cautions.push_back(PairLabel(figure) +
                         ": NEW and BASE are not like for like (" + difference +
                         ")");
    for (const GatedFigure::OnSide* side : {&figure.base, &figure.now}) {
      if (side->search_ended_by)
        cautions.push_back(absl::StrCat(
            PairLabel(figure), ": a capacity in ",
            side == &figure.base ? "BASE" : "NEW",
            " is only a lower bound, since the search reached ",
            side->search_ended_by == LimitedBy::kClient ? "the client's limit"
                                                        : "its largest load"));
    }
  }
  for (const int side : {0, 1}) {
    if (!findings.run(side).complete)
      cautions.push_back(absl::StrCat(
          kSideNames.at(side),
          " is partial: its run was interrupted or is still going"));
  }
  return Distinct(cautions);
}

std::vector<std::string> MixDefinitions(const GateFindings& findings) {
  std::vector<std::string> mixes;
  for (const SourcePair& pair : findings.pairs) {
    for (const int side : {0, 1}) {
      if (pair.at(side) == nullptr) continue;
      for (const CaseOutcome& outcome :
           OutcomesOf(*findings.sides.at(side), pair.at(side)->name)) {
        if (outcome.id.task.is_mix())
          mixes.push_back(MixDefinition(outcome.id.task));
      }
    }
  }
  return Distinct(mixes);
}

}  // namespace p11bench
