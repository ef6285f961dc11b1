// Whether the client, and not the source, shaped a trial, and by how much.

#ifndef P11BENCH_SRC_JUDGE_CLIENT_H_
#define P11BENCH_SRC_JUDGE_CLIENT_H_

#include <optional>
#include <vector>

#include "src/judge/thresholds.h"
#include "src/model/record.h"

namespace p11bench {

// Nothing if the runners had the cores that they wanted.
std::optional<BusyClient> FindBusyClient(
    const std::vector<Observation>& observations);

// The share of their requests' time that other work kept them from a core, on
// the host where that was most.
double CoreWaitOf(const std::vector<Observation>& observations);

// True if pauses were so long that the row's throughput means little.
inline bool WasMuchPaused(const Details& details) {
  return details.client_paused > kMuchPaused * details.window;
}

// Without the repetitions that a busy or paused client spoiled, if the others
// can stand for the case. One with failed requests stays, since those are the
// source's.
Point Unspoiled(const Point& point);

// The share of a row's time that its client can account for.
double ExcusedShare(const Details& details);

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_CLIENT_H_
