// What the device has booked, for all of its client processes together.

#ifndef P11BENCH_TESTS_FAKE_HSM_DEVICE_H_
#define P11BENCH_TESTS_FAKE_HSM_DEVICE_H_

#include <pthread.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <random>

#include "tests/fake_hsm/settings.h"

namespace fake_hsm {

// A process may be killed between any two writes, so no field depends on
// another. All zeros stand for an idle device.
struct Device {
  Time first_call;  // Freezes are counted from it.
  Time credit_full_at;
  Time stage_free_at;
  std::array<Time, kMostEngines> engine_free_at;
  // When each call in flight gets its answer. Kept only for `collapse`.
  std::array<Time, 16384> answer_at;
  size_t in_flight;
  uint64_t calls_while_half_dead;
  std::mt19937 random;
};

// Holds the device's lock, which the death of its holder frees.
class LockedDevice {
 public:
  LockedDevice();
  LockedDevice(const LockedDevice&) = delete;
  LockedDevice& operator=(const LockedDevice&) = delete;
  ~LockedDevice();

  Device& operator*() const { return *device_; }
  Device* operator->() const { return device_; }

 private:
  pthread_mutex_t* mutex_;
  Device* device_;
};

}  // namespace fake_hsm

#endif  // P11BENCH_TESTS_FAKE_HSM_DEVICE_H_
