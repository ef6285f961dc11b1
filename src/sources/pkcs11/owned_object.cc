#include "src/sources/pkcs11/owned_object.h"

#include <algorithm>
#include <utility>

#include "src/base/pacer.h"
#include "src/sources/pkcs11/census.h"

namespace p11bench::pkcs11 {
namespace {

using Trace = KeyAccount::Trace;

constexpr int kAttempts = 8;

bool IsAboutTemplate(CK_RV code) {
  return code == CKR_ATTRIBUTE_VALUE_INVALID ||
         code == CKR_TEMPLATE_INCONSISTENT;
}

// A module that says "not logged in" may mean "not an administrator".
bool LacksRole(Session& session, const Inventory& inventory) {
  CK_SESSION_INFO info{};
  return inventory.unproven_role &&
         SESSION_CALL(session, C_GetSessionInfo, &info).ok() &&
         info.state == CKS_RW_USER_FUNCTIONS;
}

}  // namespace

OwnedObject::~OwnedObject() {
  if (stage_ == Stage::kEmpty) return;
  // A key with no name can never be checked, so its handle must do.
  doubted_ |= !marks_[kMain] || !marks_[kMain]->nameless();
  if (!inventory_->unreachable || !marked_) (void)DestroyAll();
  if ((exists() || vanished_) && stored_ && !marked_)
    inventory_->account.AddName(marks().Name());
}

void OwnedObject::Begin(KeyTemplate& from) {
  // Any key that it still holds would not go, and is later found by its mark.
  from_ = &from;
  inventory_ = from.inventory_;
  if (findings_ != from.findings_) findings_ = from.findings_;
  KeyAccount& account = inventory_->account;
  stored_ = from.asked_on_token_ || from.form_.on_token;
  group_ = &account.GroupOf(from.origin_, stored_);
  if (!findings_->accepted && stored_) TakeCensus(session_, account);
  handles_ = {};
  marks_ = {};
  doubted_ = vanished_ = false;
  marked_ = true;
  number_ = account.Ask(*group_);
  from.Mark(number_);
  upsets_ = session_.connection().upsets;
  began_ = Pacer::Now();
}

Outcome OwnedObject::End(Outcome made) {
  const bool is_pair = from_->public_half_.size() > 0;
  if (made.ok() && (handles_[kMain] == CK_INVALID_HANDLE ||
                    (is_pair && handles_[kPublic] == CK_INVALID_HANDLE)))
    made = Outcome::Wrong("a call reported success and made no key");
  stage_ = made.ok() ? Stage::kAnswered : Stage::kFailed;
  if (made.ok()) [[likely]]
    return made;
  handles_ = {};
  if (made.code == CKR_USER_NOT_LOGGED_IN && LacksRole(session_, *inventory_)) {
    made.code = kRoleMayNotMakeKeys;
    inventory_->role_was_refused = true;
  }
  failure_ = made;
  // After a long wait or a vendor's own error, the device may still be at it.
  const absl::StatusCode meaning = session_.MeaningOf(made);
  timed_out_ =
      meaning != absl::StatusCode::kUnimplemented &&
      (Pacer::Now() - began_ >= kSecond ||
       (!made.is_wrong() && made.code >= CKR_VENDOR_DEFINED &&
        (meaning == absl::StatusCode::kUnavailable ||
         (meaning == absl::StatusCode::kUnknown && findings_->accepted))));
  return made;
}

Outcome OwnedObject::Settle() {
  if (stage_ == Stage::kFailed) Recover();
  if (stage_ != Stage::kAnswered) return {};
  if (findings_->predictable) [[likely]] {
    stored_ = findings_->stores;
    marked_ = findings_->keeps_mark;
  } else {
    RETURN_IF_FAILED(ReadBack());
  }
  CountAlive();
  return {};
}

Outcome OwnedObject::ReadBack() {
  const bool trusted = upsets_ == session_.connection().upsets && !doubted_;
  bool stores = false;
  bool exact = true;
  for (const Half half : {kMain, kPublic}) {
    if (handles_[half] == CK_INVALID_HANDLE) continue;
    Marks found;
    if (const Outcome read = ReadMarks(session_, handles_[half], found);
        !read.ok()) {
      doubted_ = true;
      return read;
    }
    // The handle may by now be another client's.
    if (!trusted && !found.StartWith(mark()))
      return {"reading a new key back", CKR_OBJECT_HANDLE_INVALID};
    stores |= found.on_token.value_or(stored_);
    exact &= found.StartWith(mark());
    // A search finds a pair whole only if both halves bear the mark.
    marked_ = (half == kMain || marked_) && found.StartWith(inventory_->tag);
    marks_[half] = std::move(found);
  }
  stored_ = stores;
  inventory_->unproven_role = inventory_->role_was_refused = false;
  group_->LearnStorage(stores);
  if (stores)
    TakeCensus(session_, inventory_->account,
               /*own=*/handles_[kPublic] == CK_INVALID_HANDLE ? 1 : 2);
  findings_->stores = stores;
  findings_->keeps_mark = marked_;
  findings_->predictable = exact || (!stores && marks_[kMain]->nameless());
  if (!findings_->accepted.exchange(true))
    inventory_->forms.Accepted(from_->origin_, from_->asked_on_token_);
  return {};
}

void OwnedObject::CountAlive() {
  KeyAccount& account = inventory_->account;
  stage_ = Stage::kAlive;
  // Read first, so that workers do not take turns at writing one cache line.
  if (inventory_->last_was_stored != stored_)
    inventory_->last_was_stored = stored_;
  if (stored_ && !marked_) {
    account.MadeWithoutMark(*group_);
  } else if (!stored_ && group_->may_be_stored()) {
    // One token may store some keys of an origin and not others.
    account.NotMade(*std::exchange(group_, nullptr));
  } else {
    account.Made(*group_, stored_);
  }
}

// The call may have taken effect for all that.
void OwnedObject::Recover() {
  stage_ = Stage::kEmpty;
  const absl::StatusCode meaning = session_.MeaningOf(failure_);
  const bool refusal =
      !findings_->accepted && (meaning == absl::StatusCode::kUnimplemented ||
                               meaning == absl::StatusCode::kUnknown);
  if (refusal && IsAboutTemplate(failure_.code))
    inventory_->forms.Refused(
        from_->origin_, from_->asked_on_token_,
        std::string(session_.Explain(failure_).message()));
  KeyAccount& account = inventory_->account;
  if (group_->may_be_stored() && !refusal)
    account.SetFirstReason(session_.Explain(failure_).message());
  // No device refuses a mechanism after it has run it.
  const bool did_nothing =
      refusal && (failure_.code == CKR_MECHANISM_INVALID ||
                  failure_.code == CKR_FUNCTION_NOT_SUPPORTED);
  bool found = false;
  bool settled = true;
  for (const CK_ATTRIBUTE_TYPE name : {CKA_LABEL, CKA_ID}) {
    if (did_nothing || found || !from_->attributes_.Has(name)) break;
    std::array<CK_OBJECT_HANDLE, 2> halves{};
    size_t count = 0;
    settled &=
        session_.FindSome(Attributes().Text(name, mark()), halves, count).ok();
    for (const CK_OBJECT_HANDLE half : std::span(halves).first(count)) {
      Marks marks;
      const Outcome read = ReadMarks(session_, half, marks);
      settled &= read.ok() || IsGone(read.code);
      if (!read.ok() || !marks.StartWith(mark())) continue;
      settled &= DestroyFound(session_, half, marks).ok();
      if (std::exchange(found, true)) continue;
      const bool stored = marks.on_token.value_or(stored_);
      if (stored) group_->LearnStorage(true);
      account.Made(*group_, stored);
    }
  }
  if (found) {
    if (settled) account.Destroyed(*group_);
    return;
  }
  // So that a later listing can tell the user's objects from new ones.
  if (!refusal && group_->may_be_stored()) TakeCensus(session_, account);
  if (timed_out_) return;
  account.NotMade(*group_, !refusal ? Trace::kPerhapsHalfKey
                           : !did_nothing && (stored_ || group_->is_stored())
                               ? Trace::kPerhapsKey
                               : Trace::kNothing);
}

bool OwnedObject::Recognizes(Half half, const Marks& found) const {
  if (inventory_ != nullptr && found.StartWith(mark())) return true;
  // A session object is this process's own, named or not.
  if (found.nameless()) return !stored_ && !marked_ && found.on_token == false;
  return found == marks_[half];
}

Outcome OwnedObject::Check(Half half) {
  Marks found;
  const Outcome read =
      session_.Ask([&] { return ReadMarks(session_, handles_[half], found); });
  if (inventory_ != nullptr)
    inventory_->unreachable = !read.ok() && !IsGone(read.code);
  if (!IsGone(read.code)) RETURN_IF_FAILED(read);
  if (read.ok() && Recognizes(half, found)) return {};
  if (read.ok() && found.nameless() && marks_[half] && marks_[half]->nameless())
    return {"checking a key that has no name", CKR_ATTRIBUTE_TYPE_INVALID};
  handles_[half] = CK_INVALID_HANDLE;
  vanished_ |= half == kMain;
  return {};
}

Outcome OwnedObject::Confirm() {
  const int64_t upsets = session_.connection().upsets;
  if (!doubted_ && upsets == upsets_) [[likely]]
    return {};
  for (const Half half : {kMain, kPublic}) {
    if (handles_[half] != CK_INVALID_HANDLE) RETURN_IF_FAILED(Check(half));
  }
  doubted_ = false;
  upsets_ = session_.connection().upsets;
  if (!exists()) Forget();
  return {};
}

Outcome OwnedObject::Rename(CK_ATTRIBUTE_TYPE name_type) {
  RETURN_IF_FAILED(Confirm());
  if (!exists()) return {"renaming a key", CKR_OBJECT_HANDLE_INVALID};
  const Bytes& old_name = from_->attributes_[CKA_LABEL];
  std::array<uint8_t, 64> name{};
  *std::ranges::copy(old_name, name.begin()).out = 'r';
  CK_ATTRIBUTE attribute{name_type, name.data(), old_name.size() + 1};
  const Outcome renamed = SESSION_WORK(
      session_, C_SetAttributeValue, handles_[kMain], &attribute, CK_ULONG{1});
  doubted_ |= !renamed.ok();
  return renamed;
}

Outcome OwnedObject::DestroyHalf(Half half) {
  const Outcome destroyed =
      SESSION_WORK(session_, C_DestroyObject, handles_[half]);
  // It may have worked all the same, and the token may then give the handle to
  // another client's key.
  doubted_ |= !destroyed.ok();
  if (destroyed.ok()) handles_[half] = CK_INVALID_HANDLE;
  return destroyed;
}

Outcome OwnedObject::DestroyOnce() {
  RETURN_IF_FAILED(Confirm());
  if (!exists()) return {"destroying a key", CKR_OBJECT_HANDLE_INVALID};
  if (handles_[kMain] != CK_INVALID_HANDLE)
    RETURN_IF_FAILED(DestroyHalf(kMain));
  // Some modules store a pair as one object, and free both handles with it.
  if (exists() && (stored_ || !findings_->halves_are_apart)) {
    doubted_ = true;
    RETURN_IF_FAILED(Check(kPublic));
    findings_->halves_are_apart = exists();
  }
  if (exists()) RETURN_IF_FAILED(DestroyHalf(kPublic));
  Forget();
  return {};
}

Outcome OwnedObject::Destroy() {
  (void)Settle();  // If it fails, the handle is in doubt, and is checked.
  return DestroyAll();
}

Outcome OwnedObject::DestroyAll() {
  Outcome destroyed;
  for (int attempt = 0; attempt < kAttempts && exists(); ++attempt) {
    RETURN_IF_FAILED(Confirm());
    if (exists()) destroyed = DestroyOnce();
  }
  return exists() ? destroyed : Outcome{};
}

void OwnedObject::Forget() {
  const Stage stage = std::exchange(stage_, Stage::kEmpty);
  if (group_ == nullptr) return;
  if (stage == Stage::kAlive && stored_ && !marked_) {
    if (!vanished_) inventory_->account.DestroyedWithoutMark();
    return;
  }
  // A lost login hides a key too, so only a listing can tell that it is gone.
  if (vanished_ && group_->may_be_stored()) return;
  stage == Stage::kAlive ? inventory_->account.Destroyed(*group_)
                         : inventory_->account.NotMade(*group_);
}

Outcome OwnedObject::DestroyFound(Session& session, CK_OBJECT_HANDLE handle,
                                  const Marks& marks) {
  OwnedObject object(session);
  object.handles_[kMain] = handle;
  object.marks_[kMain] = marks;
  object.upsets_ = session.connection().upsets;
  RETURN_IF_FAILED(object.Destroy());
  // This is the last look that anyone will take.
  object.handles_[kMain] = handle;
  RETURN_IF_FAILED(object.Check(kMain));
  return object.exists() ? Outcome::Wrong("a destroyed key is still there")
                         : Outcome{};
}

}  // namespace p11bench::pkcs11
