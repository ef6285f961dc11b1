#ifndef P11BENCH_SRC_KEYS_LEFTOVERS_H_
#define P11BENCH_SRC_KEYS_LEFTOVERS_H_

#include <optional>
#include <string>
#include <vector>

#include "src/model/balance.h"

namespace p11bench {

// From the balances of a source's runners. `trouble` is why no fresh runner
// could remove them. Nothing, if it is known that nothing remains.
std::optional<LeftOnToken> WhatIsLeft(const std::vector<Balance>& balances,
                                      const std::string& trouble);

// What the results say until the run has ended, in case it is killed.
LeftOnToken WhatIsInUse(const std::vector<Balance>& balances);

}  // namespace p11bench

#endif  // P11BENCH_SRC_KEYS_LEFTOVERS_H_
