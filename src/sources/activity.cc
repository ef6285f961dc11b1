#include "src/sources/activity.h"

#include <deque>
#include <mutex>

namespace p11bench {
namespace {

struct Slots {
  std::mutex mutex;
  std::deque<CallScope::Slot> all;
};

// Never destroyed: threads may outlive main.
Slots& TheSlots() {
  static auto& slots = *new Slots;
  return slots;
}

}  // namespace

CallScope::Slot& CallScope::Register() {
  if (current_ == nullptr) {
    const std::lock_guard lock(TheSlots().mutex);
    current_ = &TheSlots().all.emplace_back();
  }
  return *current_;
}

Activity CurrentActivity() {
  Activity activity;
  const std::lock_guard lock(TheSlots().mutex);
  for (const CallScope::Slot& slot : TheSlots().all) {
    activity.returns += slot.returns.load();
    if (const char* call = slot.call.load();
        call != nullptr && !activity.slow) {
      activity.outstanding = call;
      activity.slow = slot.slow.load();
    }
  }
  return activity;
}

}  // namespace p11bench
