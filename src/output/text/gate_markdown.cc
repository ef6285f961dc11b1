#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "re2/re2.h"
#include "src/base/groups.h"
#include "src/base/text.h"
#include "src/judge/gate_findings.h"
#include "src/output/text/gate.h"
#include "src/output/text/gate_formats.h"
#include "src/output/text/labels.h"
#include "src/output/text/numbers.h"

namespace p11bench {
namespace {

using MarkdownRow = std::vector<std::string>;

// Users' text, as Markdown that shows it and does nothing else.
std::string Markdown(const std::string& raw) {
  static const auto& too_long = *new RE2("^(.{400}).+");
  static const auto& markup = *new RE2(R"([\\`*_\[\]<>|&~$#@]|^[-+])");
  static const auto& link_or_list = *new RE2(R"((www)(\.)|^(\d)([.)] )|(://))");
  // GitHub finds @names, #numbers and :emoji: after it has removed the escapes.
  // An unseen word joiner breaks them up.
  static const auto& reference =
      *new RE2(R"((?i)([@#])|(GH)(-\d)|(:)((?:[\w+-]|\\_)+:))");
  std::string text = Printable(raw);
  RE2::Replace(&text, too_long, "\\1…");
  RE2::GlobalReplace(&text, markup, R"(\\\0)");
  RE2::GlobalReplace(&text, link_or_list, R"(\1\3\\\2\4\5)");
  RE2::GlobalReplace(&text, reference, R"(\1\2\4&#8288;\3\5)");
  return text;
}

std::string MarkdownLine(const MarkdownRow& cells) {
  return "| " + absl::StrJoin(Mapped(cells, &Markdown), " | ") + " |\n";
}

// Users' text goes only in cells, where it cannot open a list, a heading or a
// block.
struct MarkdownTable {
  static constexpr size_t kMostUnfolded = 20;

  // Shows as many more rows as fit, and returns the bytes that they need.
  size_t Take(size_t room) {
    size_t used = 0;
    for (; shown < rows.size(); ++shown) {
      const std::string line = MarkdownLine(rows[shown]);
      if (used + line.size() > room) break;
      used += line.size();
      lines += line;
    }
    return used;
  }

  std::string Text() const {
    const auto count = static_cast<double>(rows.size());
    std::string body = MarkdownLine(headings) + "|";
    for (size_t column = 0; column < headings.size(); ++column) body += "---|";
    absl::StrAppend(&body, "\n", lines,
                    If(shown < rows.size(),
                       "\n" + Exact(count - static_cast<double>(shown)) +
                           " of these " + Exact(count) +
                           " rows are left out to fit a comment. "
                           "`--format=json` has them all.\n"));
    const std::string heading = title + " (" + Exact(count) + ")";
    return is_folded || shown > kMostUnfolded
               ? "<details>\n<summary>" + heading + "</summary>\n\n" + body +
                     "\n</details>\n"
               : "### " + heading + "\n\n" + body;
  }

  std::string title;
  MarkdownRow headings;
  std::vector<MarkdownRow> rows;
  bool is_folded = true;
  size_t shown = 0;
  std::string lines{};
};

MarkdownTable TableOf(const char* title,
                      const std::vector<GatedFigure>& figures,
                      bool is_folded = true) {
  MarkdownTable table{
      title,
      {"Source", "Case", "Figure", "BASE", "NEW", "Change", "95% interval",
       "Time", "Note"},
      Mapped(figures,
             [](const GatedFigure& each) {
               const FigureCells cells = CellsOf(each);
               return MarkdownRow{
                   PairLabel(each), SubjectLabel(each.now.subject),
                   cells.figure,    cells.base,
                   cells.now,       cells.change,
                   cells.interval,  cells.time,
                   cells.outage};
             }),
      is_folded};
  for (auto column = std::ssize(table.headings) - 1; column >= 0; --column) {
    if (std::ranges::any_of(table.rows, [&](const MarkdownRow& row) {
          return !row[column].empty();
        }))
      continue;
    table.headings.erase(table.headings.begin() + column);
    for (MarkdownRow& row : table.rows) row.erase(row.begin() + column);
  }
  return table;
}

MarkdownTable TableOf(const char* title, const std::vector<GateNote>& notes,
                      const char* usual, bool is_folded = true) {
  return {title,
          {"Source", "Case", "What happened"},
          Mapped(notes,
                 [&](const GateNote& note) {
                   return MarkdownRow{SeriesLabel(note.subject.id),
                                      SubjectLabel(note.subject),
                                      ReasonOf(note, usual)};
                 }),
          is_folded};
}

// The most important first.
std::vector<MarkdownTable> TablesOf(const GateFindings& findings) {
  const auto having = [&](Finding finding) {
    return Filtered(findings.figures, [&](const GatedFigure& each) {
      return each.finding == finding;
    });
  };
  const auto one_cell = [](const std::string& text) {
    return MarkdownRow{text};
  };
  std::vector<GatedFigure> worst = having(Finding::kRegression);
  std::ranges::stable_sort(worst, std::greater(), [](const GatedFigure& each) {
    return each.metric->is_rate() ? each.base.value / each.now.value
                                  : each.now.value / each.base.value;
  });
  const auto rest =
      worst.begin() + static_cast<ptrdiff_t>(
                          std::min(worst.size(), MarkdownTable::kMostUnfolded));
  std::vector<MarkdownRow> setups;
  for (const SourcePair& pair : findings.pairs) {
    for (const SetupRow& row : SetupRows(findings, pair)) {
      setups.push_back(row.Cells());
      setups.back().insert(setups.back().begin(), PairLabel(pair));
    }
  }
  const std::vector<std::string> failed_on = findings.FailedOn();
  std::vector<MarkdownTable> tables = {
      TableOf(rest == worst.end() ? "Regressions" : "The worst regressions",
              {worst.begin(), rest}, false),
      TableOf("More regressions", {rest, worst.end()}),
      TableOf(kNowFailingHeading, findings.now_failing, "", false),
      TableOf("Missing", findings.Unjudged(/*missing=*/true), kNotInNew,
              !Lists(failed_on, "missing")),
      TableOf("Inconclusive", having(Finding::kInconclusive),
              !Lists(failed_on, "inconclusive") && !findings.IsUndecided()),
      {"What differs between the set-ups",
       {"Source", "What", "BASE", "NEW"},
       setups,
       false},
      {"Take care",
       {"Caution"},
       Mapped(GateCautions(findings), one_cell),
       false},
      {"Warnings",
       {"Side", "Warning", "Cases", "Sources", "Message"},
       Mapped(SideWarnings(findings),
              [](const SideWarning& each) {
                return MarkdownRow{
                    kSideNames.at(each.side), each.code,
                    Exact(static_cast<double>(each.cases)),
                    Joined(each.sources, ", "),
                    If(each.messages_differ, "For example: ") + each.message};
              })},
      TableOf("Capacity and sizing", findings.capacity_changes, ""),
      TableOf("Improved", having(Finding::kImproved)),
      TableOf("Not compared", findings.Unjudged(/*missing=*/false), kNotInNew),
      TableOf("Only in NEW", findings.only_in_new, "BASE does not have it"),
      {"Mixes", {"Mix"}, Mapped(MixDefinitions(findings), one_cell)},
      TableOf("Within the threshold", having(Finding::kWithinThreshold))};
  return Filtered(
      tables, [](const MarkdownTable& table) { return !table.rows.empty(); });
}

}  // namespace

std::string GateMarkdown(const GateFindings& findings) {
  // GitHub refuses a comment of over 65,536 characters. The rest is for a CI
  // job's own lines.
  constexpr size_t kMostBytes = 60'000;
  // What each table gets before the more important ones take the rest.
  constexpr size_t kFirstShare = 2'500;
  constexpr size_t kFrameGrowth = 50;
  std::vector<MarkdownTable> tables = TablesOf(findings);
  const auto page = [&] {
    std::string text = absl::StrCat(
        "## p11bench: ", VerdictWord(findings), " at a threshold of ",
        PercentText(findings.rules.threshold), "\n\n",
        Markdown(WhyText(findings)), "\n\nNEW is ", Markdown(findings.files[1]),
        " and BASE is ", Markdown(findings.files[0]), ": ",
        CountsText(findings), "\n");
    for (const MarkdownTable& table : tables)
      absl::StrAppend(&text, "\n", table.Text());
    for (const std::string& line : Explanations(findings))
      absl::StrAppend(&text, "\n", Markdown(line), "\n");
    return text;
  };
  // With no rows, each table already has its frame and its note on what is left
  // out.
  size_t room =
      kMostBytes -
      std::min(kMostBytes, page().size() + kFrameGrowth * tables.size());
  for (const size_t share : {kFirstShare, kMostBytes}) {
    for (MarkdownTable& table : tables)
      room -= table.Take(std::min(share, room));
  }
  return page();
}

}  // namespace p11bench
