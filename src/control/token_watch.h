#ifndef P11BENCH_SRC_CONTROL_TOKEN_WATCH_H_
#define P11BENCH_SRC_CONTROL_TOKEN_WATCH_H_

#include <set>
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

  // Lists the record's source if the token stored keys unasked.
  void Note(const Record& record);

  // Closes the sources, and lists what may remain. Gives a line for the console
  // on each token that was left as it was found.
  std::string CloseSources();

 private:
  void List(SupervisedSource& source);

  Sources& sources_;
  Results& results_;
  std::set<std::string> listed_;  // Their entries are the last in the results.
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_CONTROL_TOKEN_WATCH_H_
