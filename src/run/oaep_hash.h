#ifndef P11BENCH_SRC_RUN_OAEP_HASH_H_
#define P11BENCH_SRC_RUN_OAEP_HASH_H_

#include <string>

#include "src/config/plan.h"
#include "src/run/results_keeper.h"
#include "src/run/sources.h"

namespace p11bench {

// Gives the plan's OAEP tasks their hash, and a line for the console. Unless a
// resumed run has one in `hash`, it is SHA-256 if every source that has OAEP
// takes that, and else SHA-1.
std::string SettleOaepHash(Plan& plan, Sources& sources, ResultsKeeper& keeper,
                           std::string& hash);

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_OAEP_HASH_H_
