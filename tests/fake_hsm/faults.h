// Decides which calls go wrong, and how.

#ifndef P11BENCH_TESTS_FAKE_HSM_FAULTS_H_
#define P11BENCH_TESTS_FAKE_HSM_FAULTS_H_

#include <optional>

#include "tests/fake_hsm/cryptoki.h"
#include "tests/fake_hsm/names.h"
#include "tests/fake_hsm/settings.h"

namespace fake_hsm {

struct Sabotage {
  // What to return without doing the work.
  std::optional<CK_RV> answer;
  bool corrupt = false;
  std::optional<Fault::Action> reshapes;  // The output.
  bool replay = false;
  bool half_made = false;
  // What to do once the work is done.
  const Fault* afterwards = nullptr;
};

// Crashes, hangs or prints here and now; the rest is left to the caller.
Sabotage FireFaults(Function function, CK_MECHANISM_TYPE mechanism);

// Crashes, hangs or gives the code.
CK_RV Strike(const Fault& fault);

}  // namespace fake_hsm

#endif  // P11BENCH_TESTS_FAKE_HSM_FAULTS_H_
