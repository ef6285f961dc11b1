// Counts the keys that a runner makes, destroys and loses sight of.

#ifndef P11BENCH_SRC_SOURCES_OBJECT_ACCOUNT_H_
#define P11BENCH_SRC_SOURCES_OBJECT_ACCOUNT_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <string>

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

// It lives in memory that a link shares with each of its runners in turn, so it
// outlasts a crash. It therefore holds no pointer, and starts as all zeros.
struct ObjectAccount {
  using Count = std::atomic<int64_t>;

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

  // Keys that were asked for in one way.
  struct Pile {
    enum Storage { kUnknown, kSession, kStored };

    bool may_be_stored() const { return storage != kSession; }

    std::atomic<Storage> storage = kUnknown;  // As the token read it back.
    Count open = 0;   // Calls begun whose key is not known to be gone.
    Count alive = 0;  // Of those, the keys that were made.
    // Calls that reported an error, and whose key no search found.
    Count refused = 0, failed = 0;
    Count late = 0;  // Calls with no answer whose key no sweep has found yet.
  };

  Pile& PileOf(Origin origin, bool on_token) {
    return on_token ? piles.back() : piles[static_cast<size_t>(origin)];
  }

  // The sum of a count over the piles whose keys may outlive a session.
  int64_t Stored(Count Pile::*count) const;

  // Squares the account after a search of the whole token found `found` of this
  // runner's keys, of which `remaining` would not go.
  void Settle(int64_t found, int64_t remaining);

  Balance Summarize(const std::string& tag) const;

  std::array<Pile, kOrigins + 1> piles;  // The last was asked for on the token.
  Count marks = 0;                       // Numbers given out.
  // These six count stored keys alone.
  Count made = 0;
  Count unmarked = 0;  // Not destroyed, and no sweep could find them.
  Count stuck = 0;     // That the last sweep could not destroy.
  Count withheld = 0;  // That a service refused to destroy, or to show.
  Count unexplained = 0;
  Count refused_swept = 0, failed_swept = 0;  // Calls that a sweep has covered.
  std::atomic<bool> drops_marks = false;      // The token has stored a key so.
  // What the token held before a key was stored on it.
  std::atomic<bool> has_census = false;
  Count census_stored = 0, census_nameless = 0;
  Note reason, names;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_SOURCES_OBJECT_ACCOUNT_H_
