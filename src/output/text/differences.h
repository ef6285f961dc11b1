// What differs between two things that are compared, beside their speed. Each
// phrase has ours first: "token keys against session keys".

#ifndef P11BENCH_SRC_OUTPUT_TEXT_DIFFERENCES_H_
#define P11BENCH_SRC_OUTPUT_TEXT_DIFFERENCES_H_

#include <array>
#include <string>
#include <vector>

#include "src/model/results.h"

namespace p11bench {

// Of their machines and set-ups. Each case is of the results beside it.
std::vector<std::string> SetupDifferences(const CaseId& ours,
                                          const Results& our_results,
                                          const CaseId& theirs,
                                          const Results& their_results);

// Those, and then of their variants and their numbers of clients.
std::vector<std::string> Differences(const Point& ours, const Point& theirs,
                                     const Results& results);

// All of that, and whether either was measured on a busy or paused client.
std::vector<std::string> Cautions(const Point& ours, const Point& theirs,
                                  const Results& results);

std::string VariantName(const std::string& key);

// What changed, and its values before and after. One that was not recorded is
// left empty.
std::array<std::string, 3> SetupChangeWords(const SetupChange& change);
std::string OrNotRecorded(const std::string& value);
// Its place among the changes of one pair. The device's come first.
size_t SetupChangeRank(const SetupChange& change);

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_TEXT_DIFFERENCES_H_
