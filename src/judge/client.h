// Whether the client, and not the source, shaped a trial.

#ifndef P11BENCH_SRC_JUDGE_CLIENT_H_
#define P11BENCH_SRC_JUDGE_CLIENT_H_

#include <string>
#include <vector>

#include "src/model/observation.h"
#include "src/model/record.h"

namespace p11bench {

// In words; empty if the runners had the cores that they wanted.
std::string WhatKeptClientBusy(const std::vector<Observation>& observations);

// True if pauses were so long that the row's throughput means little.
inline bool WasMuchPaused(const Details& details) {
  return details.client_paused > 0.1 * details.window;
}

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_CLIENT_H_
