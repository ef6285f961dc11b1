// Labels that say which run made an object:
// p11bench-<machine>-<process id>-<its start>-<runner>x<number>.

#ifndef P11BENCH_SRC_KEYS_MARKS_H_
#define P11BENCH_SRC_KEYS_MARKS_H_

#include <string>

#include "absl/strings/string_view.h"

namespace p11bench {

// Stands for the tag of a runner that never told its own.
inline constexpr char kAnyTag[] = "p11bench-";

// All but the number, for one of this process's runners. Each has its own, so
// that cleaning up after one leaves the others' keys alone.
std::string NewRunTag(size_t runner);

// True if any run on any machine may have written it.
bool IsMark(absl::string_view label);

enum class LabelOwner { kNotOurs, kRunning, kEnded, kOtherMachine };

LabelOwner OwnerOf(absl::string_view label);

}  // namespace p11bench

#endif  // P11BENCH_SRC_KEYS_MARKS_H_
