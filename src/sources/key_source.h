#ifndef P11BENCH_SRC_SOURCES_KEY_SOURCE_H_
#define P11BENCH_SRC_SOURCES_KEY_SOURCE_H_

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/base/operation.h"
#include "src/crypto/checked_operation.h"
#include "src/crypto/primitive.h"
#include "src/keys/removal.h"
#include "src/keys/stored_key.h"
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
  std::shared_ptr<KeyDeck> keys{};  // If it has many.
  // Its requests open their own sessions, so workers need none. The source may
  // then take only so many.
  bool opens_sessions = false;
  int most_workers = 0;
  std::vector<PreparedTask> parts{};  // Of a mix.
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

  // Sends each secret at most once. The cause is kRefusedCredential if one may
  // have been counted as wrong.
  virtual absl::Status LogIn(const Secrets& /*secrets*/) {
    return absl::OkStatus();
  }

  // Prepares any task, a mix included.
  absl::StatusOr<PreparedTask> PrepareCase(const Task& task);

  // Comes before a case's tasks are prepared. What only other tasks need can
  // go.
  virtual void Expect(std::span<const Task> /*tasks*/) {}

  // Makes keys, finds a variant that works, and checks it. kUnimplemented if
  // the source cannot do the task.
  virtual absl::StatusOr<PreparedTask> Prepare(const Task& task) = 0;

  // Makes room for up to `wanted` workers. Those that it has may be at work
  // meanwhile.
  virtual absl::StatusOr<Reservation> ReserveWorkers(int wanted) {
    return Reservation{wanted};
  }
  // Gives back the room of all but `kept` workers.
  virtual void ReleaseWorkers(int /*kept*/) {}

  // Adds a delay to each call that does work, until it is set to 0.
  virtual void SimulateRoundTrip(Nanos /*delay*/) {}

  // Calls that did work for worker 0 so far. Nothing if it does not count
  // them: a request is then taken to be one call that waits.
  virtual std::optional<int64_t> RoundTrips() const { return std::nullopt; }

  // Connections that requests have had to make again so far, if it has any.
  virtual std::optional<int64_t> Reconnections() const { return std::nullopt; }
  // Leaves each worker's connection to its first request. After an outage, a
  // load that waited for them all would make the outage look longer.
  virtual void ConnectOnDemand(bool /*on_demand*/) {}

  // Removes what earlier runners with its tag left, as its account shows.
  virtual absl::Status RemoveOwnKeys() { return absl::OkStatus(); }
  // The objects that may bear the mark of any run.
  virtual absl::StatusOr<Listing> ListKeys() { return Listing{}; }

  // The keys that it has stored, so that another process with its tag can use
  // them. That one calls AdoptKeys after LogIn.
  virtual StoredKeys HandOverKeys() { return {}; }
  virtual absl::Status AdoptKeys(const StoredKeys& /*keys*/) {
    return absl::OkStatus();
  }
  // Makes Close leave those keys. They stay in the account.
  virtual void KeepStoredKeys() {}

  // Makes Close do without another login.
  virtual void ForgetSecrets() {}

  // Removes what it made and unloads.
  virtual absl::Status Close() { return absl::OkStatus(); }

  // The steps that Attach and LogIn took, if the source times them.
  virtual StartUp start_up() const { return {}; }

  // Adds what only the login could tell.
  virtual void DescribeLogIn(SourceInfo& /*info*/) const {}

  // Told now and then how far the making of many keys has come.
  std::function<void(const std::string&)> on_progress = [](const std::string&) {
  };
};

// A source that does each algorithm through a Scheme.
class SchemeSource : public KeySource {
 public:
  void Expect(std::span<const Task> tasks) override;
  absl::StatusOr<PreparedTask> Prepare(const Task& task) override;

 protected:
  virtual absl::StatusOr<Scheme> BuildScheme(const Task& task) = 0;
  // While it is on, worker 0 remembers its keys even if its task looks them up.
  virtual void SkipLookups(bool /*on*/) {}

  // A scheme may hold objects on a token, and must then go before it is closed.
  void ForgetScheme(const Task& task);
  bool HasSchemeFor(const Task& task) const;

 private:
  // A sweep asks for the same tasks many times in a row.
  struct Cached {
    Task task;
    std::shared_ptr<const Scheme> scheme;
    std::shared_ptr<Repeats> repeats = std::make_shared<Repeats>();
    std::vector<Sample> more_samples{};
    std::vector<Sample> by_key{};
  };

  absl::StatusOr<Cached*> CachedFor(const Task& task);
  absl::Status AddKeys(const std::vector<Sample>& like, Cached& cached);

  std::list<Cached> cache_;
};

// For SourceDescriptor::create, where a source needs only its spec.
template <typename Source>
std::unique_ptr<KeySource> Create(const SourceSpec& spec,
                                  const SourceResources& /*resources*/) {
  return std::make_unique<Source>(spec);
}

}  // namespace p11bench

#endif  // P11BENCH_SRC_SOURCES_KEY_SOURCE_H_
