#ifndef P11BENCH_SRC_SOURCES_KEY_SOURCE_H_
#define P11BENCH_SRC_SOURCES_KEY_SOURCE_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/base/operation.h"
#include "src/crypto/checked_operation.h"
#include "src/crypto/primitive.h"
#include "src/model/task.h"
#include "src/sources/spec.h"

namespace p11bench {

// By name: "pin". One that is left out is typed on the device, or not needed.
using Secrets = std::map<std::string, std::string>;

// A task that has been verified, and can now be timed.
struct PreparedTask {
  OperationFactory new_operation;  // Its results must not outlive this.
  std::map<std::string, std::string> variant;
  Verified verified = Verified::kNone;
  bool in_process = false;  // Requests only compute, on the calling thread.
  std::shared_ptr<Repeats> repeats{};  // Of outputs that must differ, if any.
  std::map<std::string, std::string> fallbacks{};
  bool makes_objects = false;
};

struct Reservation {
  int workers = 0;
  std::string refusal{};  // Why there are no more, if more were wanted.
};

// Where keys live. Lives in a runner; only operations are used concurrently.
class KeySource {
 public:
  virtual ~KeySource() = default;

  // Loads the library and finds the token, without logging in.
  virtual absl::StatusOr<SourceInfo> Attach() = 0;

  // Sends each secret at most once. kPermissionDenied if one may have been
  // counted as wrong.
  virtual absl::Status LogIn(const Secrets& /*secrets*/) {
    return absl::OkStatus();
  }

  // Makes keys, finds a variant that works, and checks it. kUnimplemented if
  // the source cannot do the task.
  virtual absl::StatusOr<PreparedTask> Prepare(const Task& task) = 0;

  // Has room for up to `wanted` workers, and gives back any beyond them. Those
  // that it has may be at work meanwhile.
  virtual absl::StatusOr<Reservation> ReserveWorkers(int wanted) {
    return Reservation{wanted};
  }

  // Adds a delay to each call that does work, until it is set to 0.
  virtual void SimulateRoundTrip(Nanos /*delay*/) {}

  // Calls that did work for worker 0 so far. Nothing if it does not count
  // them: a request is then taken to be one call that waits.
  virtual std::optional<int64_t> RoundTrips() const { return std::nullopt; }

  // Removes what earlier runners with its tag left, as its account shows.
  virtual absl::Status RemoveOwnObjects() { return absl::OkStatus(); }
  // Removes the objects of runs that have ended, or only those with `tags`.
  virtual absl::StatusOr<Leftovers> RemoveLeftovers(
      bool /*all_hosts*/, const std::vector<std::string>& /*tags*/) {
    return Leftovers{};
  }

  // Describes the keys that it has stored, so that another process with its tag
  // can use them; empty if there are none. That one calls AdoptKeys after
  // LogIn.
  virtual std::string StoredKeys() { return ""; }
  virtual absl::Status AdoptKeys(const std::string& /*keys*/) {
    return absl::OkStatus();
  }
  // Makes Close leave those keys. They stay in the account.
  virtual void KeepStoredKeys() {}

  // Removes what it made and unloads.
  virtual absl::Status Close() { return absl::OkStatus(); }
};

// A source that does each algorithm through a Scheme.
class SchemeSource : public KeySource {
 public:
  absl::StatusOr<PreparedTask> Prepare(const Task& task) override;

 protected:
  virtual absl::StatusOr<Scheme> BuildScheme(const Task& task) = 0;

  // Before the token is closed, since a scheme may hold objects on it.
  void ForgetScheme() { cached_scheme_ = nullptr; }
  bool HasSchemeFor(const Task& task) const {
    return cached_scheme_ != nullptr && task == cached_task_;
  }

 private:
  // A sweep asks for the same task many times in a row.
  Task cached_task_;
  std::shared_ptr<const Scheme> cached_scheme_;
  std::vector<Sample> more_samples_;
  std::shared_ptr<Repeats> repeats_;
};

// For SourceDescriptor::create, where a source needs only its spec.
template <typename Source>
std::unique_ptr<KeySource> Create(const SourceSpec& spec,
                                  const SourceResources& /*resources*/) {
  return std::make_unique<Source>(spec);
}

}  // namespace p11bench

#endif  // P11BENCH_SRC_SOURCES_KEY_SOURCE_H_
