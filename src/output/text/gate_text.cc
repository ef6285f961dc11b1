#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "src/base/groups.h"
#include "src/base/text.h"
#include "src/judge/gate_findings.h"
#include "src/output/text/gate.h"
#include "src/output/text/gate_formats.h"
#include "src/output/text/numbers.h"
#include "src/output/text/table.h"

namespace p11bench {
namespace {

// `sides` has a '>' for each column that is flush right.
std::string Columns(const std::vector<std::vector<std::string>>& rows,
                    const std::string& sides) {
  std::vector<size_t> widths(sides.size());
  for (const auto& row : rows) {
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] =
          std::max(widths[column], WidthOf(Printable(row[column])));
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (size_t column = 0; column < row.size(); ++column) {
      const std::string cell = Printable(row[column]);
      const std::string padding(widths[column] - WidthOf(cell), ' ');
      if (widths[column] > 0)
        absl::StrAppend(&line, "  ",
                        sides[column] == '>' ? padding + cell : cell + padding);
    }
    absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
  return text + "\n";
}

std::string FiguresTable(const std::vector<GatedFigure>& figures) {
  const bool has_time = std::ranges::any_of(
      figures,
      [](const GatedFigure& each) { return each.added_time.has_value(); });
  std::vector<std::vector<std::string>> rows = {
      {"Case", "Figure", "Field", "BASE", "NEW", "Change", "95% interval",
       If(has_time, "Time"), "Verdict"}};
  for (const GatedFigure& figure : figures) {
    const FigureCells cells = CellsOf(figure);
    rows.push_back(
        {SubjectLabel(figure.now.subject), cells.figure, figure.metric->name,
         cells.base, cells.now, cells.change, cells.interval, cells.time,
         cells.finding + If(!cells.outage.empty(), " (" + cells.outage + ")")});
  }
  return Printable(PairLabel(figures.front())) + "\n" +
         Columns(rows, "<<<>>>><<");
}

std::string Headed(const char* heading,
                   const std::vector<std::string>& entries) {
  return If(
      !entries.empty(),
      absl::StrCat(heading, ":\n  ",
                   absl::StrJoin(Mapped(entries, &Printable), "\n  "), "\n\n"));
}

}  // namespace

std::string ConditionsText(const GateFindings& findings) {
  std::string text;
  for (const SourcePair& pair : findings.pairs) {
    std::vector<std::vector<std::string>> rows =
        Mapped(SetupRows(findings, pair), &SetupRow::Cells);
    if (rows.empty()) continue;
    rows.insert(rows.begin(), {"What", "BASE", "NEW"});
    text += "What differs between the set-ups of " +
            Printable(PairLabel(pair)) + ":\n" + Columns(rows, "<<<");
  }
  const std::vector<std::string> warnings =
      Mapped(SideWarnings(findings), [](const SideWarning& each) {
        return absl::StrCat(
            kSideNames.at(each.side), " has ", each.code, " in ",
            ExactCount(static_cast<double>(each.cases), "case"), " of ",
            Listed(each.sources),
            each.messages_differ ? ". For example: " : ": ", each.message);
      });
  return text + Headed("Warnings", warnings) +
         Headed("Take care", GateCautions(findings));
}

std::string GateText(const GateFindings& findings) {
  std::string text;
  for (const auto& own : GroupBy(findings.figures, [](const GatedFigure& each) {
         return PairLabel(each);
       }))
    text += FiguresTable(own);
  const std::vector<std::string> explanations = Explanations(findings);
  return absl::StrCat(
      text, Headed("Mixes", MixDefinitions(findings)),
      Headed("Capacity and sizing",
             Mapped(findings.capacity_changes, &NoteLine)),
      Headed("Only in BASE", Mapped(findings.only_in_base, &NoteLine)),
      Headed("Only in NEW", Mapped(findings.only_in_new, &NoteLine)),
      Headed("Not compared", Mapped(findings.not_compared, &NoteLine)),
      ConditionsText(findings),
      Headed(kNowFailingHeading, Mapped(findings.now_failing, &NoteLine)),
      If(!explanations.empty(), Joined(explanations, "\n") + "\n\n"),
      WhyText(findings), "\n", VerdictLine(findings), "\n");
}

}  // namespace p11bench
