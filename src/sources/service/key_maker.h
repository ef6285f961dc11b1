#ifndef P11BENCH_SRC_SOURCES_SERVICE_KEY_MAKER_H_
#define P11BENCH_SRC_SOURCES_SERVICE_KEY_MAKER_H_

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "src/keys/account.h"
#include "src/sources/service/source.h"

namespace p11bench::service {

// A service on which a run makes its own keys, unless the source names one. It
// keeps them from case to case, and destroys them and no others.
class KeyMakingSource : public ServiceSource {
 public:
  void Expect(std::span<const Task> tasks) override;
  absl::Status RemoveOwnKeys() final;
  absl::StatusOr<Listing> ListKeys() final;
  StoredKeys HandOverKeys() final;
  absl::Status AdoptKeys(const StoredKeys& stored) final;
  void KeepStoredKeys() final { hands_over_ = true; }
  absl::Status Close() final;

  // These three keep the account true whatever happens, on any thread.
  // Names `key`, and has `create` make it. Once a key has failed to go, no more
  // are made.
  Outcome NewKey(const char* call, RemoteKey& key,
                 absl::FunctionRef<Outcome()> create);
  // For a key that a request has destroyed.
  void NoteDestroyed(RemoteKey& key);
  // Destroys it if it exists. With `confirms` it looks again afterwards.
  Outcome Discard(Connection& line, RemoteKey& key, bool confirms = true);

 protected:
  KeyMakingSource(const SourceSpec& spec, const SourceResources& resources,
                  const char* protocol, std::vector<std::string> algorithms,
                  int default_port = 443)
      : ServiceSource(spec, protocol, std::move(algorithms), default_port),
        tag_(resources.tag),
        account_(*resources.account),
        group_(account_.GroupOf(Origin::kGeneratedSecret, /*stored=*/true)) {}

  // The task's keys: the first now, and the rest through the scheme's add_key.
  absl::StatusOr<std::shared_ptr<const RemoteKeys>> KeysFor(const Task& task);
  absl::StatusOr<Scheme> BuildScheme(const Task& task) final;
  virtual absl::StatusOr<Scheme> BuildOnKeys(const Task& task) = 0;
  // Comes before any key is made, so that one at most is ever left behind by a
  // user who may not destroy keys.
  absl::Status CheckKeysCanGo();

  // Tasks of one kind share their keys. This is the type and size: "rsa-2048".
  virtual std::string KindOf(const Task& task) const;
  // Makes it through NewKey, and readies it for use.
  virtual absl::Status MakeKey(const Task& task, RemoteKey& key) = 0;
  // For CheckKeysCanGo: asks, or makes a small key for it to destroy.
  virtual absl::Status MakeTrialKey(RemoteKey& key) = 0;
  virtual absl::StatusOr<MarkedKeys> ListMarked() = 0;
  // Repeats a read of a new key for as long as the service may be catching up.
  static absl::Status OnceVisible(absl::FunctionRef<Outcome()> read);

  enum class Presence { kGone, kOurs, kRenamed };
  // Destroys it only if it is kOurs, and says what it found.
  virtual Outcome DestroyKey(Connection& line, const RemoteKey& key,
                             Presence& found) = 0;

  std::optional<RemoteKey> existing_;  // Introduce finds it.
  std::string existing_kind_;
  const std::string tag_;

 private:
  absl::Status AddKey(const Task& task, RemoteKeys& keys);
  void Shrink(RemoteKeys& keys, size_t size);
  absl::StatusOr<bool> DestroyListed(const RemoteKey& key);
  Outcome DestroyForGood(Connection& line, const RemoteKey& key, bool confirms,
                         Presence& found);

  KeyAccount& account_;
  KeyAccount::Group& group_;
  std::map<std::string, std::shared_ptr<RemoteKeys>> keys_;  // By kind.
  std::optional<absl::Status> keys_can_go_;
  bool hands_over_ = false;
  // So that a lost service is not waited for once for each key.
  std::atomic<bool> is_out_of_reach_ = false;
};

// Wrong bytes, unless OpenSSL has a key of the task's size.
absl::Status CheckKeySize(const Task& task, const openssl::Key& key);

}  // namespace p11bench::service

#endif  // P11BENCH_SRC_SOURCES_SERVICE_KEY_MAKER_H_
