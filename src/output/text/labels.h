// Names for works, set-ups and loads, as people read them.

#ifndef P11BENCH_SRC_OUTPUT_TEXT_LABELS_H_
#define P11BENCH_SRC_OUTPUT_TEXT_LABELS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "src/model/task.h"

namespace p11bench {

// "aes-gcm encrypt, 256-bit, 64 B", in its pieces and whole. Without the
// source, its set-up and the level of the load.
std::vector<std::string> WorkWords(const CaseId& id);
std::string WorkLabel(const CaseId& id);
std::string LevelLabel(LoadKind kind, double level);  // "burst of 10"

// Only what is not the default: "token keys, +5 ms simulated".
std::string SetupLabel(const CaseId& id);
std::string SeriesLabel(const CaseId& id);  // The source, and its set-up.

std::string LimitLabel(const Slo& slo);  // "p90 ≤ 250 ms"

// What a mix is made of. Everywhere else it goes by its id alone.
std::string MixDefinition(const Task& mix);

// How many cases they are, if a whole and its parts count as one.
int64_t CountCases(const std::vector<CaseId>& ids);

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_TEXT_LABELS_H_
