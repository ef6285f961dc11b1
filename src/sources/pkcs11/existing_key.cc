#include "src/sources/pkcs11/existing_key.h"

#include <p11-kit/uri.h>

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

}  // namespace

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
  return key;
}

absl::StatusOr<CaseKey> ExistingKey::AsSecret(Session& session,
                                              const Task& task,
                                              CK_KEY_TYPE type) const {
  RETURN_IF_ERROR(CheckType(session, secret_, type));
  if (type != CKK_DES3) {
    const absl::StatusOr<CK_ULONG> bytes =
        session.NumberAttribute(secret_.handle, CKA_VALUE_LEN);
    RETURN_IF_ERROR(
        Annotate(bytes.status(), "the existing key's size is unknown"));
    if (*bytes * 8 != static_cast<CK_ULONG>(task.key_bits)) return DoesNotFit();
  }
  return CaseKey{secret_, secret_, std::nullopt};
}

absl::StatusOr<CaseKey> ExistingKey::AsPair(Session& session,
                                            const Task& task) const {
  if (private_.handle == CK_INVALID_HANDLE &&
      public_.handle != CK_INVALID_HANDLE) {
    return Unsupported(
        "the existing key has no private half under that name, so no output "
        "could be checked");
  }
  RETURN_IF_ERROR(CheckType(session, private_, PairType(task)));
  if (session.Attribute(private_.handle, CKA_ALWAYS_AUTHENTICATE)
          .value_or(Bytes{}) == Bytes{CK_TRUE}) {
    return Unsupported(
        "the existing key has CKA_ALWAYS_AUTHENTICATE, and the PIN is never "
        "sent for each request");
  }
  const bool has_public = public_.handle != CK_INVALID_HANDLE;
  // An RSA private key carries its public numbers too.
  const absl::StatusOr<openssl::SharedKey> exported = ExportPublicKey(
      session, has_public ? public_.handle : private_.handle, task);
  RETURN_IF_ERROR(Annotate(exported.status(),
                           "the existing key's public half cannot be read"));
  if (*exported == nullptr) return DoesNotFit();
  if (task.NeedsOnlyPublicKey() && !has_public)
    return Unsupported("the existing key has no public half under that name");
  return CaseKey{public_, private_,
                 openssl::Key{.pair = *exported, .has_private = false}};
}

}  // namespace p11bench::pkcs11
