#ifndef P11BENCH_SRC_RUN_TOKEN_WATCH_H_
#define P11BENCH_SRC_RUN_TOKEN_WATCH_H_

#include <map>
#include <optional>
#include <string>

#include "src/model/results.h"
#include "src/run/sources.h"

namespace p11bench {

// Keeps the results' `left_on_token` true at every moment of a run.
class TokenWatch {
 public:
  TokenWatch(Sources& sources, Results& results)
      : sources_(sources), results_(results) {}

  // Removes what the run that is being resumed left.
  void RemoveEarlierKeys();

  // Lists this run's tags on every source that may store its keys, asked or
  // not. True if there is any.
  bool ListTags();
  size_t listed() const { return listed_.size(); }

  // After keys have been made. True if the results have changed.
  bool Update(SupervisedSource& source);

  // Closes the sources, and lists what may remain. Gives a line for the console
  // on each token that was left as it was found.
  std::string CloseSources();

 private:
  // What remains of `left` after its keys have been looked for.
  std::optional<LeftOnToken> Remove(const LeftOnToken& left);

  Sources& sources_;
  Results& results_;
  // By source, its entry's place. These entries are the last in the results.
  std::map<std::string, size_t> listed_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_TOKEN_WATCH_H_
