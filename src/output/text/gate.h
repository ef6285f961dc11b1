// The gate's findings in words, the same in every format.

#ifndef P11BENCH_SRC_OUTPUT_TEXT_GATE_H_
#define P11BENCH_SRC_OUTPUT_TEXT_GATE_H_

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "src/judge/gate_findings.h"

namespace p11bench {

inline constexpr std::array kSideNames = {"BASE", "NEW"};
inline constexpr char kNowFailingHeading[] =
    "Giving wrong bytes, or measured before and now failing";
inline constexpr char kNotInNew[] = "NEW does not have it";

std::string SubjectLabel(const Subject& subject);  // Without its source.
std::string PairLabel(const GatedFigure& figure);  // "old -> new"
std::string PairLabel(const SourcePair& pair);

// A figure, ready for a table.
struct FigureCells {
  std::string figure, base, now, change, interval, time, finding, outage;
};
FigureCells CellsOf(const GatedFigure& figure);
const char* DoubtText(Doubt doubt);

// `usual` stands in where nothing went wrong.
std::string ReasonOf(const GateNote& note, const char* usual = "");
std::string NoteLine(const GateNote& note);

// A detail or a variant that is not the same on both sides of a pair.
struct SetupRow {
  std::array<std::string, 3> words;  // What, and its values. One may be empty.
  std::string variant{};
  std::vector<std::string> algorithms{};  // That the variant is of.

  std::vector<std::string> Cells() const;
};
std::vector<SetupRow> SetupRows(const GateFindings& findings,
                                const SourcePair& pair);

// One warning on one side.
struct SideWarning {
  int side = 0;
  std::string code;
  std::vector<std::string> sources;
  int64_t cases = 0;
  std::string message;  // The first case's.
  bool messages_differ = false;
};
std::vector<SideWarning> SideWarnings(const GateFindings& findings);

std::vector<std::string> GateCautions(const GateFindings& findings);
std::vector<std::string> MixDefinitions(const GateFindings& findings);
// How far the verdicts can be trusted, in sentences.
std::vector<std::string> Explanations(const GateFindings& findings);

std::string VerdictWord(
    const GateFindings& findings);  // PASS, FAIL or UNDECIDED
std::string CountsText(const GateFindings& findings);
std::string VerdictLine(const GateFindings& findings);
// Why the gate fails or, if it does not, what it let through.
std::string WhyText(const GateFindings& findings);

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_TEXT_GATE_H_
