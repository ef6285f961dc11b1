#include "tests/fake_hsm/counts.h"

#include <fcntl.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <string>
#include <unordered_map>

#include "tests/fake_hsm/settings.h"
#include "tests/fake_hsm/state_files.h"

namespace fake_hsm {
namespace {

// In the order of Counter.
constexpr auto kCounterNames =
    std::to_array<std::string_view>({"logins_good",
                                     "logins_bad",
                                     "pin_failures",
                                     "peak_inside",
                                     "peak_sessions",
                                     "session_clashes",
                                     "objects_made",
                                     "live_session_objects",
                                     "live_token_objects",
                                     "peak_objects",
                                     "length_queries",
                                     "faults_fired",
                                     "rendezvous_met",
                                     "rendezvous_missed",
                                     "foreign_touched",
                                     "open_sessions",
                                     "logins_expired",
                                     "largest_update",
                                     "refused_for_room",
                                     "distinct_keys_used",
                                     "busiest_key_uses",
                                     "cable",
                                     "frozen",
                                     "slowed_us",
                                     "dead_member"});

struct Record {
  char name[56];
  std::atomic<int64_t> number;
};
static_assert(sizeof(Record) == 64 &&
              std::atomic<int64_t>::is_always_lock_free);

struct CountsFile {
  Record counters[kCounterNames.size()];
  Record calls[kFunctionNames.size()];
};

void WriteNames(void* memory) {
  auto* counts = static_cast<CountsFile*>(memory);
  for (size_t i = 0; i < kCounterNames.size(); ++i)
    kCounterNames[i].copy(counts->counters[i].name, sizeof(Record::name));
  for (size_t i = 0; i < kFunctionNames.size(); ++i)
    kFunctionNames[i].copy(counts->calls[i].name, sizeof(Record::name));
}

CountsFile& Counts() {
  static auto& counts = *static_cast<CountsFile*>(
      MapStateFile("counts", sizeof(CountsFile), WriteNames));
  return counts;
}

std::atomic<int64_t>& NumberOf(Counter counter) {
  return Counts().counters[static_cast<size_t>(counter)].number;
}

}  // namespace

void CountCall(Function function) {
  ++Counts().calls[function.index].number;
  if (!GetSettings().log_calls) return;
  static const int file = OpenStateFile("calls", O_WRONLY | O_APPEND);
  const std::string line =
      std::to_string(
          std::chrono::steady_clock::now().time_since_epoch().count()) +
      " " + std::string(kFunctionNames[function.index]) + "\n";
  WriteToStateFile(file, line);
}

void Add(Counter counter, int64_t amount) { NumberOf(counter) += amount; }

void RaiseTo(Counter counter, int64_t level) {
  std::atomic<int64_t>& peak = NumberOf(counter);
  int64_t seen = peak;
  while (seen < level && !peak.compare_exchange_weak(seen, level)) {
  }
}

void Reset(Counter counter) { NumberOf(counter) = 0; }

int64_t Read(Counter counter) { return NumberOf(counter); }

void CountKeyUse(CK_OBJECT_HANDLE key) {
  if (!GetSettings().count_keys) return;
  static auto& mutex = *new std::mutex;
  static auto& uses = *new std::unordered_map<CK_OBJECT_HANDLE, int64_t>;
  const std::lock_guard lock(mutex);
  RaiseTo(Counter::kBusiestKeyUses, ++uses[key]);
  RaiseTo(Counter::kDistinctKeysUsed, static_cast<int64_t>(uses.size()));
}

void LogGcmIv(ByteView iv) {
  if (!GetSettings().log_ivs) return;
  static const int file = OpenStateFile("gcm-ivs", O_WRONLY | O_APPEND);
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string line;
  for (const CK_BYTE byte : iv)
    line += {kDigits[byte >> 4], kDigits[byte & 15]};
  line += '\n';
  WriteToStateFile(file, line);
}

}  // namespace fake_hsm
