// The contract between a source and the load engine.

#ifndef P11BENCH_SRC_BASE_OPERATION_H_
#define P11BENCH_SRC_BASE_OPERATION_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "src/base/clock.h"
#include "src/base/errors.h"

namespace p11bench {

inline constexpr size_t kCacheLine =
    128;  // Two lines: CPUs fetch them in pairs.

// How a call on the timed path ended. It fits two registers. A source may
// return any code, so p11bench's own findings are told apart by `call`.
struct [[nodiscard]] Outcome {
  // `what` is a string literal that completes the sentence "wrong bytes: ...".
  static Outcome Wrong(const char* what) {
    return {kWrongBytes, reinterpret_cast<uintptr_t>(what)};
  }
  static Outcome Interrupted() { return {kInterrupted, 1}; }

  bool ok() const { return code == 0; }
  bool is_wrong() const { return call == kWrongBytes; }
  // True for those two, which mean the same on every source.
  bool is_own() const { return is_wrong() || call == kInterrupted; }
  absl::Status ExplainOwn() const {
    return is_wrong() ? WrongBytes(reinterpret_cast<const char*>(code))
                      : p11bench::Interrupted();
  }

  // How a request ended that `ran` and was then checked and cleaned up. A
  // failure of the latter matters more, unless it would hide wrong bytes.
  static Outcome Of(Outcome ran, Outcome finished) {
    return finished.ok() || ran.is_wrong() ? ran : finished;
  }

  static constexpr char kWrongBytes[] = "wrong bytes";
  static constexpr char kInterrupted[] = "interrupted";

  const char* call = nullptr;  // A string literal.
  uint64_t code = 0;           // The source's own return code.
};

#define RETURN_IF_FAILED(expression)                                    \
  do {                                                                  \
    if (const Outcome failed = (expression); !failed.ok()) [[unlikely]] \
      return failed;                                                    \
  } while (false)

// What checking did for the requests of a window, and what it cost.
struct Checks {
  int64_t outputs = 0;
  int64_t upkeep_calls = 0;  // To the source, for checking and cleaning up.
};

// When an output is opened, if that is the only way to check it.
enum class Checking {
  kAfterLoad,
  kAsItGoes,  // Some are opened at once too, since a crash loses those kept.
  kAtOnce,    // For requests that no audit follows.
};

// The load that an audit follows, which sets how much it may spend.
struct AuditBudget {
  int64_t requests = 0;  // Of all workers, in the window.
  Nanos time = 0;
  // After a load that was cut short: the source gets no calls, and the audit
  // ends at this time.
  Nanos deadline = kNever;

  bool may_call_source() const { return deadline == kNever; }
};

// One worker's way to serve requests. Run and Finish must not allocate.
class alignas(kCacheLine) Operation {
 public:
  virtual ~Operation() = default;

  // The timed part of a request.
  virtual Outcome Run() = 0;

  // The untimed part, after every Run: checks the output and destroys what the
  // request made.
  virtual Outcome Finish(bool /*succeeded*/) { return {}; }

  // Comes before the first Run, if at all.
  virtual absl::Status SetChecking(Checking /*checking*/) {
    return absl::OkStatus();
  }

  // After the load: opens the outputs that were kept.
  virtual absl::Status Audit(const AuditBudget& /*budget*/) {
    return absl::OkStatus();
  }

  // Names a failure. kAborted and kDataLoss end the case; others are counted.
  virtual absl::Status Explain(Outcome outcome) const = 0;

  // True if Finish calls the source, so its time must never pass as latency.
  virtual bool FinishCallsSource() const { return false; }

  // Where workers share sessions, Lease comes before a request and Return after
  // it. Lease may block, and says whether that was for a session to be opened.
  virtual bool NeedsLease() const { return false; }
  virtual bool Lease() { return false; }
  virtual void Return() {}

  // For a mix of requests: their keys, and which the last Run was.
  virtual std::vector<std::string> Parts() const { return {}; }
  size_t part() const { return part_; }
  // If the parts are the steps of every request: how long each took in the last
  // Run. part() is then the step that failed.
  virtual std::span<const Nanos> StepTimes() const { return {}; }

  // One for each part, or else one for the whole.
  virtual std::vector<Checks> checks() const { return {}; }

  // Whether the request that Finish is about to get counts in the window.
  bool measuring() const { return measuring_; }
  void set_measuring(bool measuring) { measuring_ = measuring && !rehearsing_; }
  // A rehearsal is timed, but none of its requests counts.
  void set_rehearsing(bool rehearsing) { rehearsing_ = rehearsing; }

  // True, and counted, if a request that succeeded needs no Finish. The call
  // would be 1% of OpenSSL's shortest requests.
  bool SkipsFinish() {
    if (finishes_to_skip_ == 0) return false;
    --finishes_to_skip_;
    return true;
  }

 protected:
  void SkipFinishes(int64_t count) { finishes_to_skip_ = count; }
  void set_part(size_t part) { part_ = part; }

 private:
  int64_t finishes_to_skip_ = 0;
  size_t part_ = 0;
  bool measuring_ = false;
  bool rehearsing_ = false;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_BASE_OPERATION_H_
