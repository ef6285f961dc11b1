// A service's failures have names where a module's have numbers. They are
// numbered here, so that the engine can count them.

#ifndef P11BENCH_SRC_SOURCES_SERVICE_FAULT_H_
#define P11BENCH_SRC_SOURCES_SERVICE_FAULT_H_

#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "src/base/operation.h"

namespace p11bench::service {

// What a failure means to the run.
enum class Meaning {
  kUnsupported,  // The service will not do this.
  kNotFound,
  kError,
  kUnreadable,  // An error, although it may have been carried out.
  kPassing,     // Worth another try.
  kThrottled,
  kUnanswered,  // Worth another try, and it may have been carried out.
  kLost,        // No connection can be made.
  kRefused,     // The credential.
};

// `call` is a string literal, `what` our name for the failure, and `words` the
// service's own. Equal failures give equal outcomes. Words that keep changing
// are dropped, so that there is an end to the kinds of failure.
Outcome Fault(const char* call, Meaning meaning, absl::string_view what,
              absl::string_view words = "");

// Nothing for success and for wrong bytes.
std::optional<Meaning> MeaningOf(Outcome outcome);

absl::Status Explain(Outcome outcome);

// Runs a call that is not timed, with WithRetries.
absl::Status Retried(absl::FunctionRef<Outcome()> call);

// A service may repeat what it was sent, so its text is made one short line,
// without any piece of a secret that has been named here.
void KeepOutOfMessages(const std::string& secret);
std::string Scrubbed(absl::string_view text);

}  // namespace p11bench::service

#endif  // P11BENCH_SRC_SOURCES_SERVICE_FAULT_H_
