#ifndef P11BENCH_SRC_RUN_STATION_H_
#define P11BENCH_SRC_RUN_STATION_H_

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "src/run/runner_process.h"
#include "src/sources/spec.h"

namespace p11bench {

// One client's runners, PINs and throw-away tokens. It takes requests by source
// number: those below it answers itself, and the rest go to the runner.
//
//   read_pin    reads the PIN that the options give; says if there was one
//   ask_pin     gets one in another way
//   start       spawns a runner and attaches it
//   login       logs in, unless that PIN has been rejected before
//   reject_pin  bars the source's PIN for the rest of the run
//   stop        closes the runner
class Station {
 public:
  Station(const std::vector<SourceSpec>& sources, Nanos timeout);
  ~Station();

  absl::StatusOr<Json> Handle(size_t source, const Json& request,
                              const std::function<void()>& on_wait);

 private:
  struct Source {
    SourceSpec spec;
    std::optional<std::string> pin{};
    std::string scratch_folder{};
    std::unique_ptr<RunnerProcess> runner{};
  };

  absl::StatusOr<Json> Start(Source& source, const Json& request,
                             const std::function<void()>& on_wait);
  absl::StatusOr<Json> Forward(Source& source, const Json& request,
                               const std::function<void()>& on_wait) const;
  static std::string LedgerKey(const Source& source);

  std::vector<Source> sources_;
  Nanos timeout_;
  std::string run_tag_;
  // By PIN rather than by token: an HA group's slots and one partition behind
  // two clients all count the same tries.
  std::set<std::string> rejected_pins_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_STATION_H_
