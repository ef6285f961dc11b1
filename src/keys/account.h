// Counts the keys that a runner makes, destroys and loses sight of.

#ifndef P11BENCH_SRC_KEYS_ACCOUNT_H_
#define P11BENCH_SRC_KEYS_ACCOUNT_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "src/model/balance.h"

namespace p11bench {

// The call that makes a key. A token may treat each in its own way.
enum class Origin {
  kImportedSecret,
  kGeneratedSecret,
  kUnwrapped,
  kDerived,
  kImportedPublic,
  kGeneratedPair
};
inline constexpr size_t kOrigins = 6;

// A count of objects that bear no mark of p11bench's.
struct Census {
  int64_t stored = 0;
  int64_t nameless = 0;  // As a half-made object is.
};

// What a search of the whole source for one runner's keys came to.
struct Removal {
  int64_t found = 0;
  std::vector<std::string> stuck{};  // Those that would not go, by name.
  std::string reason{};              // Why the first of them would not.
  Census others{};
  int64_t unseen = 0;  // How many more objects the listing may have hidden.
};

// It lives in memory that a link shares with each of its runners in turn, so it
// outlasts a crash. It therefore holds no pointer. Any thread may use it.
class KeyAccount {
 public:
  using Count = std::atomic<int64_t>;

  // The keys that were asked for in one way.
  class Group {
   public:
    bool may_be_stored() const { return storage_ != kSession; }
    bool is_stored() const { return storage_ == kStored; }
    // From a key that was read back. One that was stored settles it for good.
    void LearnStorage(bool stored);

   private:
    friend class KeyAccount;
    enum Storage { kUnknown, kSession, kStored };

    std::atomic<Storage> storage_ = kUnknown;
    Count open_ = 0;   // Calls begun whose key is not known to be gone.
    Count alive_ = 0;  // Of those, the keys that were made.
    // Calls that reported an error, and whose key no search found.
    Count refused_ = 0, failed_ = 0;
    Count late_ = 0;  // Calls with no answer, whose key no listing has shown.
  };

  // What a call that made no key is known to have left.
  enum class Trace {
    kNothing,
    kPerhapsKey,     // It was refused, so a search by mark would find any.
    kPerhapsHalfKey  // It failed, and may have left an object with no mark.
  };

  void BeginRunner();
  Group& GroupOf(Origin origin, bool stored) {
    return stored ? groups_.back() : groups_[static_cast<size_t>(origin)];
  }

  // Comes before the call that makes a key, and gives the number for its mark.
  // Until one of the next three follows, the source may still make that key.
  int64_t Ask(Group& group);
  void Made(Group& group, bool stored);
  void MadeWithoutMark(Group& group);
  void NotMade(Group& group, Trace trace = Trace::kNothing);

  // What later became of a key that was made.
  void Destroyed(Group& group);
  void DestroyedWithoutMark() { --unmarked_; }
  // The source denies having it, although nobody destroyed it.
  void NeverSeen(Group& group);
  // The source shows another name for it, so it must be left.
  void LostMark(Group& group, const std::string& name);
  // `is_withheld` if the source refused, and so may not list the key either.
  void Stuck(const std::string& name, absl::string_view reason,
             bool is_withheld);
  bool has_stuck_key() const;

  // For the user: a key that remains, and why keys may.
  void AddName(const std::string& name) { names_.Add(name + "\n"); }
  void SetReason(absl::string_view reason);
  void SetFirstReason(absl::string_view reason);

  // What the source held before any key was stored on it.
  std::optional<Census> census() const;
  void SetCensus(const Census& census);

  void Settle(const Removal& removal);
  Balance Summarize(const std::string& tag) const;

 private:
  // Text that any thread may add to, until it is full.
  class Note {
   public:
    void Add(absl::string_view text);
    void Clear();
    std::string text() const;

   private:
    std::atomic<size_t> size_ = 0;
    std::array<char, 600> letters_{};
  };

  // The sum of a count over the groups whose keys may outlive a session.
  int64_t Stored(Count Group::*count) const;
  void CloseCalls(int64_t found);
  int64_t Unexplained(const Census& others) const;

  std::array<Group, kOrigins + 1> groups_;  // The last was asked to be stored.
  Count numbers_ = 0;
  // These five count stored keys alone.
  Count made_ = 0;
  Count unmarked_ = 0;  // Not destroyed, and no search by mark finds them.
  Count stuck_ = 0;     // That the last removal could not destroy, or see.
  Count withheld_ = 0;
  Count unexplained_ = 0;
  Count refused_searched_ = 0, failed_searched_ = 0;
  // SoftHSM hides a half-made object from the process that made it, so only a
  // later runner can tell what a failed call left.
  Count failed_before_runner_ = 0;
  std::atomic<bool> drops_marks_ = false;
  std::atomic<bool> has_new_stuck_key_ = false;
  std::atomic<bool> has_census_ = false;
  Count census_stored_ = 0, census_nameless_ = 0;
  Note reason_, names_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_KEYS_ACCOUNT_H_
