#ifndef P11BENCH_SRC_ENGINE_LANE_CORES_H_
#define P11BENCH_SRC_ENGINE_LANE_CORES_H_

#include <sched.h>

#include <array>

namespace p11bench {

// Threads that wake together often queue on one core, and the kernel takes
// milliseconds to part them. So each lane wakes on cores of its own, and is
// then free again.
class LaneCores {
 public:
  explicit LaneCores(int lanes) : lanes_(lanes) {
    if (lanes_ > 1) sched_getaffinity(0, sizeof(all_), all_.data());
  }

  // A lane calls these two on its own thread.
  void Confine(int lane) const {
    if (lanes_ < 2) return;
    Mask own{};
    const int count = CPU_COUNT_S(sizeof(all_), all_.data());
    for (int core = 0, seen = 0; seen < count; ++core) {
      if (CPU_ISSET_S(core, sizeof(all_), all_.data()) != 0 &&
          seen++ % lanes_ == lane)
        CPU_SET_S(core, sizeof(own), own.data());
    }
    sched_setaffinity(0, sizeof(own), own.data());
  }
  void Release() const {
    if (lanes_ > 1) sched_setaffinity(0, sizeof(all_), all_.data());
  }

 private:
  using Mask = std::array<cpu_set_t, 8>;  // Room for 8192 CPUs.

  const int lanes_;
  Mask all_{};
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_ENGINE_LANE_CORES_H_
