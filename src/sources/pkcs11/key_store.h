#ifndef P11BENCH_SRC_SOURCES_PKCS11_KEY_STORE_H_
#define P11BENCH_SRC_SOURCES_PKCS11_KEY_STORE_H_

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "absl/status/statusor.h"
#include "src/sources/pkcs11/existing_key.h"
#include "src/sources/pkcs11/key_ref.h"
#include "src/sources/pkcs11/key_types.h"
#include "src/sources/pkcs11/token.h"

namespace p11bench::pkcs11 {

// Makes each key once, in the best way that the token allows.
class KeyStore {
 public:
  using Uses = std::vector<CK_ATTRIBUTE_TYPE>;

  KeyStore(Token& token, std::optional<ExistingKey> existing)
      : token_(token), existing_(std::move(existing)) {}

  bool uses_existing_key() const { return existing_.has_value(); }

  // A key that OpenSSL knows too, if the token will take one.
  absl::StatusOr<CaseKey> Secret(const Task& task, CK_KEY_TYPE type,
                                 const Uses& uses);

  // A pair generated on the token, whose private half has `use`.
  absl::StatusOr<CaseKey> Pair(const Task& task, CK_ATTRIBUTE_TYPE use);

  // For encrypting, wrapping and encapsulating: a public key whose private half
  // OpenSSL holds, so that it can open the output. Otherwise Pair.
  absl::StatusOr<CaseKey> PairToOpen(const Task& task, CK_ATTRIBUTE_TYPE use);

  // Puts a known secret on the token: in plain, or else by unwrapping it.
  absl::StatusOr<CK_OBJECT_HANDLE> Import(const Attributes& attributes,
                                          ByteView secret);

  // A sensitive secret key's template, with a fresh label.
  Attributes SecretTemplate(CK_KEY_TYPE type, const Uses& uses, bool on_token);

 private:
  // Kind, size, parameter set, uses, and whether it is a token object.
  using Name = std::tuple<std::string, int, std::string, Uses, bool>;

  absl::StatusOr<CaseKey> Cached(
      const Task& task, const std::string& kind, const Uses& uses,
      const std::function<absl::StatusOr<CaseKey>()>& make);
  absl::StatusOr<CaseKey> MakeSecret(const Task& task, CK_KEY_TYPE type,
                                     const Uses& uses);
  absl::StatusOr<CaseKey> OwnPair(const Task& task, CK_ATTRIBUTE_TYPE use);
  absl::StatusOr<CaseKey> GeneratePair(const Task& task, const Uses& uses);
  absl::StatusOr<CK_OBJECT_HANDLE> ImportByUnwrapping(
      const Attributes& attributes, ByteView secret);
  absl::StatusOr<CK_OBJECT_HANDLE> Create(Attributes attributes);
  absl::Status Making(bool on_token, const std::function<Outcome()>& call);
  KeyRef Keep(CK_OBJECT_HANDLE handle, Attributes& attributes);

  Token& token_;
  std::optional<ExistingKey> existing_;
  std::map<Name, absl::StatusOr<CaseKey>> keys_;
  std::map<std::pair<int, std::string>, openssl::SharedKey> software_pairs_;
};

OaepParameters OaepWith(const std::string& hash);

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_KEY_STORE_H_
