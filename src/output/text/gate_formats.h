// The gate's findings for a terminal, a pull request and a CI system.

#ifndef P11BENCH_SRC_OUTPUT_TEXT_GATE_FORMATS_H_
#define P11BENCH_SRC_OUTPUT_TEXT_GATE_FORMATS_H_

#include <string>

#include "src/judge/gate_findings.h"
#include "src/output/text/gate.h"

namespace p11bench {

// The verdict comes last, where a log ends.
std::string GateText(const GateFindings& findings);
// The set-ups' differences, the warnings and the cautions, as that has them.
std::string ConditionsText(const GateFindings& findings);

// It fits in a comment on a pull request.
std::string GateMarkdown(const GateFindings& findings);

// JUnit XML, which most CI systems show as a list of tests.
std::string GateJunit(const GateFindings& findings);

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_TEXT_GATE_FORMATS_H_
