// How much of a capacity a busy or paused client can account for.

#ifndef P11BENCH_SRC_JUDGE_EXCUSES_H_
#define P11BENCH_SRC_JUDGE_EXCUSES_H_

#include "src/judge/curves.h"
#include "src/model/findings.h"

namespace p11bench {

// The most that it could be on a quiet client. That is the capacity itself if
// the client did not limit it, and else what the lightest load that failed even
// after its excuse could have carried.
double ExcusedCapacity(const Capacity& capacity, const Curve& curve);

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_EXCUSES_H_
