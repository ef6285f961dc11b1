#ifndef P11BENCH_SRC_CONFIG_FILTER_H_
#define P11BENCH_SRC_CONFIG_FILTER_H_

#include <string>

#include "absl/status/status.h"
#include "src/config/plan.h"

namespace p11bench {

// Keeps the cases that --benchmark_filter=`filter` chooses.
absl::Status FilterPlan(const std::string& filter, Plan& plan);

}  // namespace p11bench

#endif  // P11BENCH_SRC_CONFIG_FILTER_H_
