// The gate's findings as strict JSON, as docs/gate.md describes it.

#ifndef P11BENCH_SRC_OUTPUT_JSON_GATE_H_
#define P11BENCH_SRC_OUTPUT_JSON_GATE_H_

#include <string>

#include "src/judge/gate_findings.h"

namespace p11bench {

std::string GateJson(const GateFindings& findings);

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_JSON_GATE_H_
