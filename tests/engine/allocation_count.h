#ifndef P11BENCH_TESTS_ENGINE_ALLOCATION_COUNT_H_
#define P11BENCH_TESTS_ENGINE_ALLOCATION_COUNT_H_

#include <cstdint>

namespace p11bench {

// How often the calling thread has taken memory from the heap.
int64_t ThreadAllocations();

}  // namespace p11bench

#endif  // P11BENCH_TESTS_ENGINE_ALLOCATION_COUNT_H_
