#include "tests/fake_hsm/faults.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "tests/fake_hsm/counts.h"
#include "tests/fake_hsm/settings.h"

namespace fake_hsm {
namespace {

// True for the first caller in any process.
bool ClaimMarker(size_t fault_index) {
  const std::string path =
      GetSettings().state_folder + "/fault-" + std::to_string(fault_index);
  const int file =
      open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
  if (file < 0) return false;
  close(file);
  return true;
}

// Counts one more matching call of the fault.
bool IsDue(size_t fault_index) {
  const std::vector<Fault>& faults = GetSettings().faults;
  static auto& matching_calls =
      *new std::vector<std::atomic<CK_ULONG>>(faults.size());
  const Fault& fault = faults[fault_index];
  const CK_ULONG calls = ++matching_calls[fault_index];
  if (calls <= fault.after) return false;
  const CK_ULONG armed_calls = calls - fault.after;
  if (armed_calls % fault.every != 0) return false;
  const CK_ULONG turn = armed_calls / fault.every;
  return fault.once ? turn == 1 && ClaimMarker(fault_index)
                    : turn <= fault.times;
}

[[noreturn]] void Crash() {
  prctl(PR_SET_DUMPABLE, 0);  // Leave no core file.
  std::raise(SIGSEGV);
  std::abort();
}

[[noreturn]] void Hang() {
  while (true) pause();
}

void PrintNoise() {
  std::puts("fake HSM noise {\"not\": \"a result\"");
  std::fflush(stdout);
}

}  // namespace

CK_RV Strike(const Fault& fault) {
  if (fault.action == Fault::Action::kCrash) Crash();
  if (fault.action == Fault::Action::kHang) Hang();
  return fault.action == Fault::Action::kHalfMade ? CKR_GENERAL_ERROR
                                                  : fault.code;
}

Sabotage FireFaults(Function function, CK_MECHANISM_TYPE mechanism) {
  Sabotage sabotage;
  const std::vector<Fault>& faults = GetSettings().faults;
  for (size_t i = 0; i < faults.size(); ++i) {
    const Fault& fault = faults[i];
    if (fault.function && fault.function != function) continue;
    if (fault.mechanism != kNoMechanism && fault.mechanism != mechanism)
      continue;
    if (!IsDue(i)) continue;
    Add(Counter::kFaultsFired);
    if (fault.takes_effect) {
      sabotage.afterwards = &fault;
      continue;
    }
    switch (fault.action) {
      case Fault::Action::kHalfMade:
        sabotage.half_made = true;
        sabotage.afterwards = &fault;
        break;
      case Fault::Action::kCrash:
        Crash();
      case Fault::Action::kHang:
        Hang();
      case Fault::Action::kNoise:
        PrintNoise();
        break;
      case Fault::Action::kCorrupt:
        sabotage.corrupt = true;
        break;
      case Fault::Action::kPartial:
      case Fault::Action::kShort:
      case Fault::Action::kDer:
        sabotage.reshapes = fault.action;
        break;
      case Fault::Action::kReplay:
        sabotage.replay = true;
        break;
      case Fault::Action::kSkip:
        sabotage.answer = CKR_OK;
        break;
      case Fault::Action::kReturnCode:
        sabotage.answer = fault.code;
        break;
    }
  }
  return sabotage;
}

}  // namespace fake_hsm
