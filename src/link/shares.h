#ifndef P11BENCH_SRC_LINK_SHARES_H_
#define P11BENCH_SRC_LINK_SHARES_H_

#include <vector>

#include "src/link/runner_link.h"

namespace p11bench {

struct RunnerShare {
  Load load;
  int runners_on_host = 1;
  const Client* client = nullptr;
  double cap = 0;
};

// A runner's part of --max_rate. Parts are whole numbers, or a second could
// hold more than their sum.
double ShareOfCap(double cap, size_t runners, size_t index);

// Each runner's part of `total`. One with no user or request sits out.
std::vector<RunnerShare> SplitLoad(const Load& total, const Links& links);

// Each runner makes its share of the keys, so that the token holds as many as
// were asked for.
Task ShareOfKeys(Task task, size_t runners, size_t index);

}  // namespace p11bench

#endif  // P11BENCH_SRC_LINK_SHARES_H_
