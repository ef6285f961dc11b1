#include "src/sources/pkcs11/existing_key.h"

#include <p11-kit/uri.h>

#include <algorithm>
#include <memory>

#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/sources/pkcs11/key_types.h"

namespace p11bench::pkcs11 {
namespace {

absl::Status DoesNotFit() {
  return Unsupported("the existing key is of another type or size");
}

absl::Status CheckType(Session& session, const KeyRef& key,
                       CK_KEY_TYPE wanted) {
  if (key.handle == CK_INVALID_HANDLE) return DoesNotFit();
  ASSIGN_OR_RETURN(const CK_ULONG type,
                   session.NumberAttribute(key.handle, CKA_KEY_TYPE));
  return type == wanted ? absl::OkStatus() : DoesNotFit();
}

// Empty if the key has no such attribute. Any other failure is no answer.
absl::StatusOr<Bytes> Optional(Session& session, const KeyRef& key,
                               CK_ATTRIBUTE_TYPE type) {
  if (key.handle == CK_INVALID_HANDLE) return Bytes();
  absl::StatusOr<Bytes> value = session.Attribute(key.handle, type);
  return absl::IsUnimplemented(value.status()) ? Bytes() : value;
}

// A benchmark would use an allowance up in its first moments.
absl::Status CheckHasNoAllowance(Session& session, const KeyRef& key) {
  ASSIGN_OR_RETURN(const Bytes limit, Optional(session, key, kUsageLimit));
  if (std::ranges::count(limit, 0) == std::ssize(limit) ||
      (limit.size() >= 4 &&
       std::ranges::count(limit, 0xFF) == std::ssize(limit)))
    return absl::OkStatus();
  return Unsupported(
      "the existing key has a CKA_USAGE_LIMIT, which a benchmark would use up; "
      "name a key that has none");
}

}  // namespace

// The halves of a pair share an ID, and need not share a label.
absl::Status ExistingKey::PairById(Session& session) {
  const bool has_private = private_.handle != CK_INVALID_HANDLE;
  KeyRef& other = has_private ? public_ : private_;
  if (other.handle != CK_INVALID_HANDLE) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Bytes id,
                   Optional(session, has_private ? private_ : public_, CKA_ID));
  if (id.empty()) return absl::OkStatus();
  const Attributes search =
      Attributes()
          .Number(CKA_CLASS, has_private ? CKO_PUBLIC_KEY : CKO_PRIVATE_KEY)
          .Data(CKA_ID, id);
  ASSIGN_OR_RETURN(const std::vector<CK_OBJECT_HANDLE> found,
                   session.FindAll(search));
  if (found.size() != 1) return absl::OkStatus();
  // Where several pairs share the ID, it says nothing of which half is whose.
  ASSIGN_OR_RETURN(
      const std::vector<CK_OBJECT_HANDLE> alike,
      session.FindAll(Attributes(search).Number(
          CKA_CLASS, has_private ? CKO_PRIVATE_KEY : CKO_PUBLIC_KEY)));
  if (alike.size() != 1) return absl::OkStatus();
  other = {found.front(), search};
  paired_by_id_ = true;
  return absl::OkStatus();
}

absl::StatusOr<ExistingKey> ExistingKey::Find(Session& session,
                                              const std::string& selector) {
  const std::unique_ptr<P11KitUri, void (*)(P11KitUri*)> uri(p11_kit_uri_new(),
                                                             &p11_kit_uri_free);
  p11_kit_uri_parse(selector.c_str(), P11_KIT_URI_FOR_ANY, uri.get());
  Attributes search;
  for (const CK_ATTRIBUTE_TYPE type : {CKA_LABEL, CKA_ID}) {
    if (const CK_ATTRIBUTE* given =
            p11_kit_uri_get_attribute(uri.get(), type)) {
      search.Data(type, {static_cast<const uint8_t*>(given->pValue),
                         given->ulValueLen});
    }
  }
  // `type` tells a secret key from a pair of the same name; a pair needs both
  // halves.
  const CK_ATTRIBUTE* given_class =
      p11_kit_uri_get_attribute(uri.get(), CKA_CLASS);
  const bool wants_secret =
      given_class != nullptr && *static_cast<const CK_OBJECT_CLASS*>(
                                    given_class->pValue) == CKO_SECRET_KEY;

  ExistingKey key;
  bool any = false;
  for (const auto& [object_class, half] :
       {std::pair{CKO_SECRET_KEY, &key.secret_},
        {CKO_PRIVATE_KEY, &key.private_},
        {CKO_PUBLIC_KEY, &key.public_}}) {
    if (given_class != nullptr &&
        wants_secret != (object_class == CKO_SECRET_KEY))
      continue;
    half->search = Attributes(search).Number(CKA_CLASS, object_class);
    ASSIGN_OR_RETURN(const std::vector<CK_OBJECT_HANDLE> found,
                     session.FindAll(half->search));
    if (found.size() > 1)
      return Failure(selector, " matches ", found.size(),
                     " keys; add id= to pick one");
    if (!found.empty()) half->handle = found.front();
    any |= !found.empty();
  }
  if (!any)
    return Failure("no key matches ", selector,
                   "; check its label or id, or leave them out to use keys "
                   "made for the run");
  RETURN_IF_ERROR(key.PairById(session));
  return key;
}

absl::StatusOr<CaseKey> ExistingKey::AsSecret(Session& session,
                                              const Task& task,
                                              CK_KEY_TYPE type) const {
  if (secret_.handle != CK_INVALID_HANDLE &&
      session.NumberAttribute(secret_.handle, CKA_VALUE_LEN).value_or(1) == 0 &&
      type != CKK_DES3)
    return Unsupported(
        "the token gives the existing key's length as 0, so no row could state "
        "its size");
  RETURN_IF_ERROR(CheckType(session, secret_, type));
  if (type != CKK_DES3) {
    const absl::StatusOr<CK_ULONG> bytes =
        session.NumberAttribute(secret_.handle, CKA_VALUE_LEN);
    RETURN_IF_ERROR(
        Annotate(bytes.status(), "the existing key's size is unknown"));
    if (*bytes * 8 != static_cast<CK_ULONG>(task.key_bits)) return DoesNotFit();
  }
  RETURN_IF_ERROR(CheckHasNoAllowance(session, secret_));
  return CaseKey{secret_, secret_, std::nullopt};
}

absl::StatusOr<CaseKey> ExistingKey::AsPair(Session& session,
                                            const Task& task) const {
  if (private_.handle == CK_INVALID_HANDLE &&
      public_.handle != CK_INVALID_HANDLE) {
    return Unsupported(
        "the existing key has no private half of that name or ID, so no output "
        "could be checked");
  }
  RETURN_IF_ERROR(CheckType(session, private_, PairType(task)));
  ASSIGN_OR_RETURN(const Bytes wants_pin,
                   Optional(session, private_, CKA_ALWAYS_AUTHENTICATE));
  if (wants_pin == Bytes{CK_TRUE}) {
    return Unsupported(
        "the existing key has CKA_ALWAYS_AUTHENTICATE, and the PIN is never "
        "sent for each request");
  }
  const bool has_public = public_.handle != CK_INVALID_HANDLE;
  Method method;
  if (paired_by_id_) method.variant["paired_by"] = "id";
  // Only an RSA private key carries its public numbers too.
  if (!has_public && (task.NeedsOnlyPublicKey() || PairType(task) != CKK_RSA))
    return Unsupported(
        "the existing key has no public half of that name or ID");
  const absl::StatusOr<openssl::SharedKey> exported = ExportPublicKey(
      session, has_public ? public_.handle : private_.handle, task);
  RETURN_IF_ERROR(Annotate(exported.status(),
                           "the existing key's public half cannot be read"));
  // An OpenSSL before 3.5 reads no post-quantum key, which leaves round trips.
  if (*exported == nullptr && !HasParameterSet(session, public_.handle, task))
    return DoesNotFit();
  RETURN_IF_ERROR(CheckHasNoAllowance(session, private_));
  RETURN_IF_ERROR(CheckHasNoAllowance(session, public_));
  CaseKey key{public_, private_, std::nullopt, method};
  if (*exported != nullptr)
    key.known = openssl::Key{.pair = *exported, .has_private = false};
  return key;
}

}  // namespace p11bench::pkcs11
