#ifndef P11BENCH_SRC_CONTROL_TOKEN_WATCH_H_
#define P11BENCH_SRC_CONTROL_TOKEN_WATCH_H_

#include <map>
#include <string>

#include "src/config/plan.h"
#include "src/control/sources.h"
#include "src/model/results.h"

namespace p11bench {

// Keeps the results' `left_on_token` true at every moment of a run.
class TokenWatch {
 public:
  TokenWatch(Sources& sources, Results& results)
      : sources_(sources), results_(results) {}

  // Removes what the run that is being resumed left, and lists the sources on
  // which the plan stores keys.
  void Begin(const Plan& plan);

  // Lists the source if its token has stored keys, asked or not. True if that
  // changed the results.
  bool Note(SupervisedSource& source);

  // Closes the sources, and lists what may remain. Gives a line for the console
  // on each token that was left as it was found.
  std::string CloseSources();

 private:
  bool List(const LeftOnToken& in_use);

  Sources& sources_;
  Results& results_;
  // By source, its entry's place. These entries are the last in the results.
  std::map<std::string, size_t> listed_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_CONTROL_TOKEN_WATCH_H_
