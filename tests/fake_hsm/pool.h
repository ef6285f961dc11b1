// The client library's limit on the calls that one process has under way.

#ifndef P11BENCH_TESTS_FAKE_HSM_POOL_H_
#define P11BENCH_TESTS_FAKE_HSM_POOL_H_

#include "tests/fake_hsm/settings.h"

namespace fake_hsm {

// Waits for a place, first come, first served, and holds it while it lives.
//
// A waiting call cannot be booked ahead, since it would keep other processes
// from engines that stand idle. So it blocks, and is then booked from when the
// call before it was due to end. A late wake-up thus costs no capacity.
class PoolPlace {
 public:
  PoolPlace();
  PoolPlace(const PoolPlace&) = delete;
  PoolPlace& operator=(const PoolPlace&) = delete;
  ~PoolPlace();

  // How far the call has come by the schedule: at first, when it got its place.
  Time time() const { return time_; }
  void AdvanceTo(Time time) { time_ = time; }

 private:
  Time time_ = Clock::now();
};

}  // namespace fake_hsm

#endif  // P11BENCH_TESTS_FAKE_HSM_POOL_H_
