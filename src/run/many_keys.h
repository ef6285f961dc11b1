// What is found out about many keys before anything is measured.

#ifndef P11BENCH_SRC_RUN_MANY_KEYS_H_
#define P11BENCH_SRC_RUN_MANY_KEYS_H_

#include <map>
#include <vector>

#include "absl/status/status.h"
#include "src/config/plan.h"
#include "src/run/results_keeper.h"
#include "src/run/sources.h"
#include "src/schedule/forecast.h"

namespace p11bench {

// Has each source make a few of the keys of each task that has many, so that
// the forecast knows how long all will take.
void TimeKeyMaking(const Plan& plan, const Results& results, Sources& sources,
                   Forecast& forecast, ResultsKeeper& keeper);

// For each source that stores keys, the unfinished sweeps that may need most of
// them. Only making them shows that they fit.
class RoomTrial {
 public:
  RoomTrial(const Plan& plan, const Results& results, const Sources& sources);

  // For the keys that will be made twice, since other cases come first.
  Nanos ExtraTime(const Forecast& forecast) const;

  // A usage error if a token has no room for them.
  absl::Status Run(Sources& sources, Forecast& forecast,
                   ResultsKeeper& keeper) const;

 private:
  // By source.
  std::map<size_t, const Sweep*> first_;
  std::map<size_t, std::vector<const Sweep*>> largest_first_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_MANY_KEYS_H_
