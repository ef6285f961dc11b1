#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "src/base/groups.h"
#include "src/base/text.h"
#include "src/judge/gate_findings.h"
#include "src/output/text/gate.h"
#include "src/output/text/gate_formats.h"
#include "src/output/text/labels.h"
#include "src/output/text/numbers.h"

namespace p11bench {
namespace {

constexpr char kSuiteName[] = "p11bench compare";

// Its names hold no measured value, so a CI system can follow it from run to
// run.
struct JunitTest {
  std::string classname, name;
  std::string element;  // "failure", "error", "skipped", or empty for a pass.
  std::string kind, message;
};

std::string Xml(const std::string& text) {
  return absl::StrReplaceAll(
      Printable(text),
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

JunitTest TestOf(const GatedFigure& figure, const GateRules& rules) {
  const FigureCells cells = CellsOf(figure);
  return {PairLabel(figure),
          SubjectLabel(figure.now.subject) + ": " + figure.metric->name,
          figure.finding == Finding::kRegression
              ? "failure"
              : If(figure.finding == Finding::kInconclusive,
                   rules.fails_on_inconclusive ? "failure" : "skipped"),
          absl::AsciiStrToLower(cells.finding),
          absl::StrCat(cells.finding,
                       If(!cells.outage.empty(), " (" + cells.outage + ")"),
                       ": the ", cells.figure, " went from ", cells.base,
                       " to ", cells.now, " (",
                       Joined({cells.change, cells.time,
                               If(figure.change.log_half_width != nullptr,
                                  "95% interval " + cells.interval)},
                              "; "),
                       ").",
                       If(figure.doubt != Doubt::kNone,
                          absl::StrCat(" It is inconclusive because ",
                                       DoubtText(figure.doubt))))};
}

JunitTest TestOf(const GateNote& note, const char* element,
                 const std::string& kind) {
  return {SeriesLabel(note.subject.id),
          SubjectLabel(note.subject) +
              (note.metric != nullptr ? ": " + note.metric->name : ""),
          element, kind,
          absl::StrReplaceAll(kind, {{"-", " "}}) + ": " +
              ReasonOf(note, kNotInNew)};
}

std::vector<JunitTest> TestsOf(const GateFindings& findings) {
  const char* missing = findings.rules.fails_on_missing ? "failure" : "skipped";
  std::vector<JunitTest> tests = Mapped(
      findings.figures,
      [&](const GatedFigure& each) { return TestOf(each, findings.rules); });
  for (const GateNote& note : findings.now_failing)
    tests.push_back(TestOf(note, "failure", "now-failing"));
  for (const GateNote& note : findings.Unjudged(/*missing=*/true))
    tests.push_back(TestOf(note, missing, "missing"));
  if (!findings.run(1).complete)
    tests.push_back({kSuiteName, "NEW's run finished", missing, "interrupted",
                     "NEW's run was interrupted or is still going."});
  if (findings.NeedsMoreData())
    tests.push_back({kSuiteName, "Some figure was decided", "error",
                     "undecided", WhyText(findings)});
  return tests;
}

}  // namespace

std::string GateJunit(const GateFindings& findings) {
  const std::vector<JunitTest> tests = TestsOf(findings);
  const auto count = [&](const char* element) {
    return std::ranges::count(tests, element, &JunitTest::element);
  };
  const std::string totals = absl::StrFormat(
      R"(name="%s" tests="%d" failures="%d" errors="%d" skipped="%d" time="0")",
      kSuiteName, tests.size(), count("failure"), count("error"),
      count("skipped"));
  std::string xml = absl::StrCat(R"(<?xml version="1.0" encoding="UTF-8"?>)",
                                 "\n<testsuites ", totals, ">\n  <testsuite ",
                                 totals, ">\n    <properties>\n");
  for (const auto& [name, value] :
       {std::pair{"verdict", VerdictWord(findings)},
        {"threshold", PercentText(findings.rules.threshold)},
        {"base", findings.files[0]},
        {"new", findings.files[1]}})
    absl::StrAppendFormat(&xml, "      <property name=\"%s\" value=\"%s\" />\n",
                          name, Xml(value));
  xml += "    </properties>\n";
  // Labels leave out defaults, so two cases can share one. CI systems would
  // merge them.
  std::map<std::pair<std::string, std::string>, int> seen;
  for (const JunitTest& test : tests) {
    const int number = ++seen[{test.classname, test.name}];
    const std::string message = Xml(test.message);
    absl::StrAppendFormat(
        &xml,
        "    <testcase classname=\"%s\" time=\"0\" name=\"%s%s\">\n      %s\n  "
        "  </testcase>\n",
        Xml(test.classname), Xml(test.name),
        If(number > 1, absl::StrCat(" (", number, ")")),
        test.element.empty() ? "<system-out>" + message + "</system-out>"
        : test.element == "skipped"
            ? "<skipped message=\"" + message + "\" />"
            : absl::StrFormat(R"(<%s type="%s" message="%s">%s</%s>)",
                              test.element, test.kind, message, message,
                              test.element));
  }
  std::vector<std::string> lines = absl::StrSplit(
      absl::StrCat(VerdictLine(findings), "\n", WhyText(findings), "\n\n",
                   absl::StripSuffix(ConditionsText(findings), "\n")),
      '\n');
  for (const auto& more : {Mapped(findings.capacity_changes, &NoteLine),
                           MixDefinitions(findings), Explanations(findings)})
    lines.insert(lines.end(), more.begin(), more.end());
  return absl::StrCat(xml, "    <system-out>",
                      absl::StrJoin(Mapped(lines, &Xml), "\n"),
                      "</system-out>\n  </testsuite>\n</testsuites>\n");
}

}  // namespace p11bench
