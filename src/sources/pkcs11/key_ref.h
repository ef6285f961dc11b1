#ifndef P11BENCH_SRC_SOURCES_PKCS11_KEY_REF_H_
#define P11BENCH_SRC_SOURCES_PKCS11_KEY_REF_H_

#include <memory>
#include <optional>

#include "src/model/verified.h"
#include "src/sources/openssl/keys.h"
#include "src/sources/pkcs11/session.h"

namespace p11bench::pkcs11 {

// A key on the token. Each worker holds its own copy.
struct KeyRef {
  // The handle to use now: remembered, or found again as AWS's proxy does.
  Outcome Resolve(Session& session, CK_OBJECT_HANDLE& resolved) {
    resolved = handle;
    if (!per_request || session.skips_lookups) [[likely]]
      return {};
    size_t found = 0;
    RETURN_IF_FAILED(session.FindSome(borrowed != nullptr ? *borrowed : search,
                                      {&resolved, 1}, found));
    session.found_key_at = MonotonicNow();
    return found == 1
               ? Outcome{}
               : Outcome{"C_FindObjects found no key", CKR_KEY_HANDLE_INVALID};
  }

  // Stands for `other` from now on. Does not allocate.
  void Follow(KeyRef& other) {
    handle = other.handle;
    borrowed = &other.search;
  }

  CK_OBJECT_HANDLE handle = CK_INVALID_HANDLE;
  Attributes search{};
  bool per_request = false;
  Attributes* borrowed = nullptr;
};

struct KeyRing;

// The key of a case. For a secret key both halves are the same.
struct CaseKey {
  KeyRef public_half;
  KeyRef private_half;
  std::optional<openssl::Key> known;  // As much of it as OpenSSL can have.
  Method method{};         // How it was come by, if not in the usual way.
  bool is_stored = false;  // Under its mark, so that it can be found again.
  bool was_unwrapped = false;
  std::shared_ptr<KeyRing>
      ring{};  // If the task has many keys, of which this is the first.
};

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_KEY_REF_H_
