#include "src/sources/pkcs11/listing.h"

#include <algorithm>

#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/keys/marks.h"
#include "src/sources/pkcs11/census.h"
#include "src/sources/pkcs11/owned_object.h"

namespace p11bench::pkcs11 {
namespace {

absl::StatusOr<std::vector<CK_OBJECT_HANDLE>> ListObjects(Session& session) {
  absl::StatusOr<std::vector<CK_OBJECT_HANDLE>> all = session.FindAll({});
  if (!absl::IsUnimplemented(all.status())) return all;
  std::vector<CK_OBJECT_HANDLE> keys;
  for (const CK_OBJECT_CLASS key_class :
       {CKO_SECRET_KEY, CKO_PRIVATE_KEY, CKO_PUBLIC_KEY}) {
    ASSIGN_OR_RETURN(
        const std::vector<CK_OBJECT_HANDLE> some,
        session.FindAll(Attributes().Number(CKA_CLASS, key_class)));
    keys.insert(keys.end(), some.begin(), some.end());
  }
  return keys;
}

absl::StatusOr<bool> DestroyListed(Session& session, CK_OBJECT_HANDLE object,
                                   const Marks& listed) {
  // Its handle may have gone to another object since it was listed.
  Marks marks;
  Outcome outcome = ReadMarks(session, object, marks);
  if (IsGone(outcome.code) || (outcome.ok() && marks != listed)) return false;
  if (outcome.ok()) outcome = OwnedObject::DestroyFound(session, object, marks);
  if (outcome.is_wrong()) return Failure("a destroyed key is still there");
  RETURN_IF_ERROR(session.Explain(outcome));
  return true;
}

}  // namespace

absl::StatusOr<Listing> ListMarkedObjects(Token& token) {
  Session& session = token.session();
  ASSIGN_OR_RETURN(const std::vector<CK_OBJECT_HANDLE> objects,
                   ListObjects(session));
  Listing listing;
  // They go last, since some modules store a pair as one object.
  std::vector<ListedKey> public_halves;
  for (const CK_OBJECT_HANDLE object : objects) {
    Marks marks;
    const Outcome read = ReadMarks(session, object, marks);
    if (IsGone(read.code)) continue;
    if (!read.ok() && !IsUnreadable(read)) return session.Explain(read);
    if (!marks.StartWith(token.inventory().tag) && !IsMark(marks.label) &&
        !IsMark(marks.id)) {
      listing.others.stored += marks.on_token == true ? 1 : 0;
      listing.others.nameless += marks.nameless() ? 1 : 0;
      continue;
    }
    (marks.object_class == CKO_PUBLIC_KEY ? public_halves : listing.keys)
        .push_back({{marks.label, marks.id},
                    marks.Name(),
                    marks.on_token != false,
                    [&session, object, marks] {
                      return DestroyListed(session, object, marks);
                    }});
  }
  std::ranges::move(public_halves, std::back_inserter(listing.keys));
  // Without its login a runner sees no private key, and would call this clean.
  listing.confirm = [&token] { return token.CheckLoggedIn(); };
  return listing;
}

absl::Status RemoveOwnObjects(Token& token, bool thorough) {
  Inventory& inventory = token.inventory();
  const Balance balance = inventory.account.Summarize(inventory.tag);
  const std::optional<Census> census = inventory.account.census();
  // A count shows cheaply whether a destroyed key is still there. A listing
  // reads every object of what may be a full token.
  if (!balance.needs_search && balance.late == 0 &&
      !(thorough && balance.may_have_kept_session_keys) &&
      (balance.made == 0 ||
       (census && CountStored(token.session()) == census->stored)))
    return absl::OkStatus();
  return RemoveTaggedKeys([&] { return ListMarkedObjects(token); },
                          inventory.tag, inventory.account);
}

}  // namespace p11bench::pkcs11
