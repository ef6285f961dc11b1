#include "src/base/stop.h"

namespace p11bench {

void Stop::Request(StopReason reason) {
  StopReason known = reason_;
  while (known <= StopReason::kSuspended && reason > known &&
         !reason_.compare_exchange_weak(known, reason)) {
  }
}

void Stop::RequestBySignal(int signal) {
  signal_ = signal;
  reason_ = StopReason::kSignal;
}

bool Stop::Resume() {
  StopReason suspended = StopReason::kSuspended;
  return reason_.compare_exchange_strong(suspended, StopReason::kNone);
}

void Stop::ClearForTest() {
  signal_ = 0;
  reason_ = StopReason::kNone;
}

}  // namespace p11bench
