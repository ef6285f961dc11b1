#ifndef P11BENCH_SRC_BASE_CLOCK_H_
#define P11BENCH_SRC_BASE_CLOCK_H_

#include <algorithm>
#include <cstdint>

namespace p11bench {

using Nanos = int64_t;

inline constexpr Nanos kMicrosecond = 1000;
inline constexpr Nanos kMillisecond = 1000 * kMicrosecond;
inline constexpr Nanos kSecond = 1000 * kMillisecond;
inline constexpr Nanos kNever = INT64_MAX;

constexpr double ToSeconds(Nanos time) {
  return static_cast<double>(time) / kSecond;
}
constexpr Nanos FromSeconds(double seconds) {
  constexpr double kThirtyYears = 1e9;
  return static_cast<Nanos>(std::min(seconds, kThirtyYears) * kSecond);
}
constexpr double ToMicros(Nanos time) {
  return static_cast<double>(time) / kMicrosecond;
}

// The kernel's monotonic clock.
Nanos MonotonicNow();

// Microseconds since 1970, in UTC.
int64_t WallMicros();

// The CPU time that all of this process's threads have used.
Nanos ProcessCpuTime();

void SleepFor(Nanos duration);

// Lets this thread's sleeps end up to `slack` late. The default is 50 us.
void SetTimerSlack(Nanos slack);

inline void SpinPause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#endif
}

// The clock that times requests. Where the kernel itself trusts the cycle
// counter it is read directly, which skips the vDSO's fence and conversion.
class RequestClock {
 public:
  // The first one in a process takes 20 ms to calibrate.
  RequestClock();

  Nanos Now() const {
#if defined(__x86_64__)
    if (scale_ != 0) [[likely]] {
      return static_cast<Nanos>(
          (__uint128_t{__builtin_ia32_rdtsc()} * scale_) >> kScaleBits);
    }
#endif
    return MonotonicNow();
  }

  // The least time that it can tell from none. Some cycle counters move in
  // steps of 10 ns.
  Nanos Step() const;

  static void Sleep(Nanos duration) { SleepFor(duration); }

 private:
  static constexpr int kScaleBits = 32;
  static uint64_t Calibrate();

  uint64_t scale_;  // Nanoseconds a cycle in fixed point; 0 without a counter.
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_BASE_CLOCK_H_
