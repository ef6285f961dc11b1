#ifndef P11BENCH_SRC_LINK_RUNNER_LINK_H_
#define P11BENCH_SRC_LINK_RUNNER_LINK_H_

#include <memory>
#include <optional>
#include <vector>

#include "src/runner/messages.h"

namespace p11bench {

// A supervisor's way to one runner, on this host or another. Sending and
// waiting are apart, so that several runners can work at once.
class RunnerLink {
 public:
  virtual ~RunnerLink() = default;

  // Once the run is interrupted, a request is cut short unless it `cleans_up`.
  virtual void Send(const Request& request, bool cleans_up) = 0;

  // The answer to the last request, if it comes within `patience`. Never a
  // Pulse or a Died: a runner that died or hung gives an Error of kAborted.
  // After what IsNews, the answer is still to come.
  virtual std::optional<Reply> Poll(Nanos patience) = 0;

  // The MPI rank that the runner belongs to, and that rank's machine.
  virtual int rank() const = 0;
  virtual const Client& client() const = 0;

  // A link to one more runner of the same source, if this host can have one.
  virtual std::unique_ptr<RunnerLink> NewSibling() const { return nullptr; }

  // Not OK once the host has stopped answering. The run cannot go on.
  virtual absl::Status health() const { return absl::OkStatus(); }
};

// One source's links: every rank's first, then every rank's second, and so on.
using Links = std::vector<std::unique_ptr<RunnerLink>>;

}  // namespace p11bench

#endif  // P11BENCH_SRC_LINK_RUNNER_LINK_H_
