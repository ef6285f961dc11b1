#ifndef P11BENCH_SRC_JUDGE_OVERDUE_H_
#define P11BENCH_SRC_JUDGE_OVERDUE_H_

#include "src/model/record.h"
#include "src/stats/measurement.h"

namespace p11bench {

// Raises the percentiles and the maximum to what the unfinished requests have
// already made certain. If that matters, it marks the lower bounds.
void IncludeOverdue(const Histogram& latency, const Histogram& unfinished,
                    Record& record);

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_OVERDUE_H_
