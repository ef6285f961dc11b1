#ifndef P11BENCH_SRC_LINK_RANKS_H_
#define P11BENCH_SRC_LINK_RANKS_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "src/link/mpi_plugin.h"

namespace p11bench {

// The client processes of a run: one, or those that mpirun started.
class Ranks {
 public:
  // From the launcher's variables, without starting MPI.
  static int LaunchedRank();
  static int LaunchedSize();  // 0 with no launcher.

  // Refuses all but the first of copies that a launcher started without MPI.
  static absl::Status CheckIsNoStrayCopy();

  // Starts MPI if there are several. Refuses if this build has none, or if they
  // would run as unrelated copies.
  static absl::StatusOr<Ranks> Join();

  int rank() const { return rank_; }
  int size() const { return size_; }

  void Send(int to, int tag, const std::string& message) const;
  std::optional<std::string> Poll(int from, int tag) const;

  void Leave() const;
  void Abort(int status) const;

 private:
  const P11benchMpi* mpi_ = nullptr;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_LINK_RANKS_H_
