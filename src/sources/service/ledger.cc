#include "src/sources/service/ledger.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace p11bench::service {

Outcome Ledger::Create(const char* call, RemoteKey& key,
                       absl::FunctionRef<Outcome()> create) {
  if (has_stuck_key_ || account_.stuck > 0 || account_.unmarked > 0)
    return Fault(call, Meaning::kUnsupported,
                 "a key that this run made could not be removed, so it makes "
                 "no more; name an existing one with the option key");
  key = {.name = absl::StrCat(tag_, ++account_.marks)};
  ++pile_.open;
  const Outcome made = create();
  if (made.ok()) {
    ++pile_.alive;
    ++account_.made;
    return made;
  }
  key.name.clear();
  // Without a clear answer it may exist, and the call stays open for a sweep.
  const std::optional<Meaning> meaning = MeaningOf(made);
  if (!meaning || meaning == Meaning::kUnanswered ||
      meaning == Meaning::kUnreadable)
    return made;
  --pile_.open;
  if (meaning == Meaning::kError || meaning == Meaning::kPassing)
    ++pile_.refused;
  return made;
}

void Ledger::NoteDestroyed(RemoteKey& key) {
  key.name.clear();
  --pile_.alive;
  --pile_.open;
}

void Ledger::NoteStuck(RemoteKey& key, const absl::Status& reason) {
  account_.names.Add(std::exchange(key.name, "") + "\n");
  if (absl::IsUnimplemented(reason)) ++account_.withheld;
  if (!has_stuck_key_.exchange(true)) NoteReason(reason.message());
}

void Ledger::NoteUnmarked(RemoteKey& key) {
  account_.names.Add(Scrubbed(key.id.empty() ? key.public_id : key.id) + "\n");
  NoteDestroyed(key);
  ++account_.unmarked;
  // It may be there under another identifier.
  ++pile_.refused;
}

void Ledger::NoteSweep(int64_t found, int64_t remaining, int64_t unreadable) {
  // A client that has lost its rights to a key may not be shown it either.
  const int64_t hidden = std::clamp<int64_t>(
      pile_.alive + account_.stuck - found, 0, unreadable + account_.withheld);
  if (hidden > 0 && account_.reason.text().empty())
    NoteReason("the service does not show this client the names of its keys");
  found += hidden;
  remaining += hidden;
  account_.withheld = std::min(account_.withheld.load(), remaining);
  const int64_t misplaced = std::clamp<int64_t>(
      found - pile_.open - account_.stuck, 0, account_.unmarked);
  account_.unmarked -= misplaced;
  account_.Settle(found - misplaced, remaining);
  account_.refused_swept = pile_.refused.load();
  has_stuck_key_ = false;
  if (remaining == 0 && account_.unmarked == 0) account_.names.Clear();
  if (remaining == 0) account_.reason.Clear();
}

void Ledger::NoteReason(absl::string_view reason) {
  account_.reason.Clear();
  account_.reason.Add(reason);
}

}  // namespace p11bench::service
