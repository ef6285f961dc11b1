#ifndef P11BENCH_SRC_MODEL_BALANCE_H_
#define P11BENCH_SRC_MODEL_BALANCE_H_

#include <cstdint>
#include <string>
#include <vector>

namespace p11bench {

// What became of the keys that a runner made, where they outlive a session. A
// pair counts as one key.
struct Balance {
  int64_t MayRemain() const { return marked + late + unmarked + unexplained; }

  std::string tag;  // Starts the label and the ID of each.
  int64_t made = 0;
  int64_t destroyed = 0;
  int64_t marked = 0;  // Not known to be gone. `clean` can find them.
  int64_t late = 0;    // Calls with no answer, which the token may yet finish.
  int64_t unmarked = 0;       // Not gone, and the token kept no mark on them.
  int64_t unexplained = 0;    // New objects that a failed call may have left.
  bool drops_marks = false;   // So no search would find a late key either.
  bool needs_search = false;  // A fresh runner may be able to remove some.
  bool may_have_kept_session_keys = false;  // The runner did not destroy them.
  std::string reason;
  std::string names;  // Of some that remain, as the token calls them.
};

// What may remain of a run on one source.
struct LeftOnToken {
  std::string source;
  std::string reason;
  std::vector<std::string> tags;
  std::vector<std::string> names{};
  int64_t made = 0;
  int64_t destroyed = 0;
  int64_t at_most = 0;   // 0 if the run had not ended.
  int64_t unmarked = 0;  // Of those, the ones that `command` cannot find.
  std::string command{};
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_MODEL_BALANCE_H_
