#include "src/base/clock.h"

#include <sys/prctl.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <ctime>

#include "src/base/files.h"

namespace p11bench {

Nanos MonotonicNow() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * kSecond + now.tv_nsec;
}

int64_t WallMicros() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return (now.tv_sec * kSecond + now.tv_nsec) / kMicrosecond;
}

Nanos ProcessCpuTime() {
  timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

void SleepFor(Nanos duration) {
  if (duration <= 0) return;
  timespec left{duration / kSecond, duration % kSecond};
  while (nanosleep(&left, &left) != 0 && errno == EINTR) {
  }
}

void SetTimerSlack(Nanos slack) {
  // Zero would mean the default.
  prctl(PR_SET_TIMERSLACK, std::max<Nanos>(slack, 1));
}

RequestClock::RequestClock() {
  static const uint64_t kScale = Calibrate();
  scale_ = kScale;
}

Nanos RequestClock::Step() const {
  static const Nanos kStep = [this] {
    Nanos least = kNever;
    for (int steps = 0; steps < 32;) {
      const Nanos before = Now();
      if (const Nanos step = Now() - before; step > 0) {
        least = std::min(least, step);
        ++steps;
      }
    }
    return least;
  }();
  return kStep;
}

uint64_t RequestClock::Calibrate() {
#if defined(__x86_64__)
  if (ReadFirstLine(
          "/sys/devices/system/clocksource/clocksource0/current_clocksource") !=
      "tsc") {
    return 0;
  }
  struct Reading {
    Nanos time = 0;
    uint64_t cycles = 0;
  };
  // The tightest of several tries is one that nothing interrupted.
  const auto read_both = [] {
    Reading best;
    Nanos tightest = kNever;
    for (int attempt = 0; attempt < 32; ++attempt) {
      const Nanos before = MonotonicNow();
      const uint64_t cycles = __builtin_ia32_rdtsc();
      const Nanos gap = MonotonicNow() - before;
      if (gap < tightest) {
        tightest = gap;
        best = {before + gap / 2, cycles};
      }
    }
    return best;
  };
  const Reading first = read_both();
  SleepFor(20 * kMillisecond);
  const Reading second = read_both();
  return std::llround(
      std::ldexp(static_cast<double>(second.time - first.time) /
                     static_cast<double>(second.cycles - first.cycles),
                 kScaleBits));
#else
  return 0;
#endif
}

}  // namespace p11bench
