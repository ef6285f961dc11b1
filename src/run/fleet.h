#ifndef P11BENCH_SRC_RUN_FLEET_H_
#define P11BENCH_SRC_RUN_FLEET_H_

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "src/base/machine.h"
#include "src/run/ranks.h"
#include "src/run/station.h"

namespace p11bench {

// Rank 0's way to every rank's station, its own included.
class Fleet {
 public:
  Fleet(const Ranks& ranks, Station& station, Nanos timeout);

  // Every other rank's whole life: serves rank 0 until it is dismissed.
  static void Serve(const Ranks& ranks, Station& station);

  // Sends requests[i] to rank i unless it is null, all at once. Returns their
  // replies, or the gravest failure. Nothing is sent for `quiet_for` meanwhile.
  absl::StatusOr<std::vector<Json>> Call(size_t source,
                                         const std::vector<Json>& requests,
                                         Nanos quiet_for = 0);

  absl::StatusOr<std::vector<Json>> CallAll(size_t source,
                                            const Json& request) {
    return Call(source, std::vector<Json>(size(), request));
  }

  // One rank after another, stopping at the first failure.
  absl::Status CallInTurn(size_t source, const Json& request);

  int size() const { return ranks_.size(); }
  const std::vector<Client>& clients() const { return clients_; }

  // Not OK once a rank has stopped answering. The run cannot go on.
  const absl::Status& health() const { return health_; }

  // Called now and then while waiting.
  std::function<void()> on_wait;

 private:
  absl::StatusOr<Json> Await(int rank, Nanos silent_until);

  const Ranks& ranks_;
  Station& station_;
  Nanos timeout_;
  std::vector<Client> clients_;
  std::vector<bool> lost_;
  absl::Status health_;
};

// Tells the other ranks to end, or ends them if one is lost.
void DismissRanks(const Ranks& ranks, bool healthy, int exit_status);

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_FLEET_H_
