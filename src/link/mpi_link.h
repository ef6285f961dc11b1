#ifndef P11BENCH_SRC_LINK_MPI_LINK_H_
#define P11BENCH_SRC_LINK_MPI_LINK_H_

#include <vector>

#include "src/link/ranks.h"
#include "src/link/runner_link.h"
#include "src/sources/spec.h"

namespace p11bench {

// Rank 0's view of the other ranks.
class RemoteRanks {
 public:
  RemoteRanks(const Ranks& ranks, Nanos timeout)
      : ranks_(ranks), timeout_(timeout), hosts_(ranks.size()) {}

  // Waits for every rank's greeting, and adds its runners to rank 0's `links`.
  absl::Status Join(const std::vector<SourceSpec>& sources,
                    std::vector<Links>& links);

  // Tells the ranks to end, or ends them if one is lost.
  void Dismiss(int exit_status) const;

 private:
  class Link;
  struct Host {
    Client client;
    absl::Status health;
  };

  // The next message with `tag`, if it comes within `patience`. Gives the rank
  // up once `silence` has lasted too long.
  std::optional<std::string> Await(int rank, int tag, Nanos patience,
                                   Nanos silence);

  const Ranks& ranks_;
  const Nanos timeout_;
  std::vector<Host> hosts_;
};

// Every other rank's whole life: passes rank 0's requests on to its own `links`
// until it is dismissed.
void Relay(const Ranks& ranks, const std::vector<SourceSpec>& sources,
           std::vector<Links> links);

}  // namespace p11bench

#endif  // P11BENCH_SRC_LINK_MPI_LINK_H_
