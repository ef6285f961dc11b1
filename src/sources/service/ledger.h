#ifndef P11BENCH_SRC_SOURCES_SERVICE_LEDGER_H_
#define P11BENCH_SRC_SOURCES_SERVICE_LEDGER_H_

#include <atomic>
#include <string>

#include "src/sources/descriptor.h"
#include "src/sources/object_account.h"
#include "src/sources/service/fault.h"
#include "src/sources/service/remote_key.h"

namespace p11bench::service {

// Gives each key that a runner makes on a service its mark, and keeps the
// account of them. Any thread may use it.
class Ledger {
 public:
  explicit Ledger(const SourceResources& resources)
      : tag_(resources.tag),
        account_(*resources.account),
        pile_(account_.PileOf(Origin::kGeneratedSecret, /*on_token=*/true)) {}

  // Names `key`, and has `create` make it. Once a key has failed to go, no
  // more are made.
  Outcome Create(const char* call, RemoteKey& key,
                 absl::FunctionRef<Outcome()> create);

  // What became of a key that Create made. Each clears its name.
  void NoteDestroyed(RemoteKey& key);
  void NoteStuck(RemoteKey& key, const absl::Status& reason);
  // The service shows another name for it, so it must be left.
  void NoteUnmarked(RemoteKey& key);

  // True if a key may exist that is not in hand.
  bool NeedsSweep() const {
    return account_.Summarize(tag_).needs_sweep || pile_.late > 0;
  }

  // A listing had `found` of this runner's keys, and `remaining` would not go.
  // It had no name for `unreadable` objects.
  void NoteSweep(int64_t found, int64_t remaining, int64_t unreadable);
  void NoteReason(absl::string_view reason);

  const std::string& tag() const { return tag_; }

 private:
  const std::string tag_;
  ObjectAccount& account_;
  ObjectAccount::Pile& pile_;
  std::atomic<bool> has_stuck_key_ = false;
};

}  // namespace p11bench::service

#endif  // P11BENCH_SRC_SOURCES_SERVICE_LEDGER_H_
