// The screen of `p11bench profile`.

#ifndef P11BENCH_SRC_OUTPUT_TEXT_PROFILE_H_
#define P11BENCH_SRC_OUTPUT_TEXT_PROFILE_H_

#include <string>
#include <vector>

#include "src/model/format.h"
#include "src/output/text/study.h"

namespace p11bench {

// False if a profile is merged with other runs.
bool IsProfile(const Results& results);

// An existing key has one type and size, so it is no news that most of a
// profile does not fit it.
std::vector<Absence> SkipsToTell(const Results& results);

// Each operation's latency, peak and threads, with the sources side by side.
std::string ProfileTable(const Results& results, const Style& style);

// For each source: how fast it is, and why it is no faster.
std::vector<Answer> ProfileAnswers(const Study& study);

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_TEXT_PROFILE_H_
