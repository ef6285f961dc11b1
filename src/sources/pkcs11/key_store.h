#ifndef P11BENCH_SRC_SOURCES_PKCS11_KEY_STORE_H_
#define P11BENCH_SRC_SOURCES_PKCS11_KEY_STORE_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "absl/status/statusor.h"
#include "src/sources/pkcs11/existing_key.h"
#include "src/sources/pkcs11/key_ref.h"
#include "src/sources/pkcs11/key_ring.h"
#include "src/sources/pkcs11/key_types.h"
#include "src/sources/pkcs11/owned_object.h"
#include "src/sources/pkcs11/stored_keys.h"
#include "src/sources/pkcs11/token.h"

namespace p11bench::pkcs11 {

// Makes each key once, in the best way that the token allows, and destroys them
// all when it ends.
class KeyStore {
 public:
  using Uses = std::vector<CK_ATTRIBUTE_TYPE>;

  struct NewKey {
    std::unique_ptr<OwnedObject> object;
    Method method;
    bool was_unwrapped = false;
  };

  KeyStore(Token& token, std::optional<ExistingKey> existing,
           KeyRing::Progress on_progress)
      : token_(token),
        existing_(std::move(existing)),
        on_progress_(std::move(on_progress)) {}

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
  absl::StatusOr<NewKey> Import(const Attributes& attributes, ByteView secret);

  // The start of a sensitive secret key's template.
  Attributes SecretTemplate(CK_KEY_TYPE type, const Uses& uses,
                            bool on_token) const;

  // An RSA key takes seconds, so one pair both decrypts and unwraps until this
  // is called. False if no such pair is in use.
  bool KeepPurposesApart();

  // Many keys can slow a token down and take its room, so they go as soon as no
  // scheme uses them.
  void DropUnusedRings();
  // Destroys all that it made.
  void Clear();

  // As KeySource's HandOverKeys, AdoptKeys and KeepStoredKeys. An adopted key
  // is only used; the run removes it by its mark.
  StoredKeys Export();
  void Adopt(const StoredKeys& keys);
  void ReleaseExported();

 private:
  using Name = std::string;  // What a key is for.

  // Makes a key; if it is given the first of a ring, another like that one.
  using Maker = std::function<absl::StatusOr<CaseKey>(const CaseKey* first)>;

  absl::StatusOr<std::optional<CaseKey>> TakeAdopted(const Name& name,
                                                     bool one_of_many);
  absl::StatusOr<CaseKey> Cached(const Task& task, const std::string& kind,
                                 const Uses& uses, const Maker& make);
  std::shared_ptr<KeyRing> RingFor(const Name& name, int64_t size,
                                   const CaseKey& first, const Maker& make);
  absl::StatusOr<CaseKey> MakeSecret(const Task& task, CK_KEY_TYPE type,
                                     const Uses& uses, const CaseKey* first);
  absl::StatusOr<CaseKey> OwnPair(const Task& task, CK_ATTRIBUTE_TYPE use);
  absl::StatusOr<CaseKey> MakePair(const Task& task, const Uses& uses);
  absl::StatusOr<NewKey> ImportByUnwrapping(const Attributes& attributes,
                                            ByteView secret);
  absl::StatusOr<NewKey> Create(Origin origin, const Attributes& attributes);
  absl::StatusOr<NewKey> Make(const KeyTemplate& from,
                              const std::function<Outcome(OwnedObject&)>& make);
  CaseKey Keep(NewKey key, const Task& task);

  Token& token_;
  std::optional<ExistingKey> existing_;
  const KeyRing::Progress on_progress_;
  std::vector<std::unique_ptr<OwnedObject>> objects_;
  std::map<Name, absl::StatusOr<CaseKey>> keys_;
  std::map<std::pair<Name, int64_t>, std::shared_ptr<KeyRing>>
      rings_;  // By size too.
  std::map<std::pair<int, std::string>, openssl::SharedKey> software_pairs_;
  std::map<Name, CaseKey> adopted_;  // And not yet asked for.
  size_t exported_ = 0;              // Of `objects_`.
  bool has_dual_pair_ = false;
  bool single_purpose_ = false;
  KeyFinder finder_;
  // The attempt by which a secret was last unwrapped. Each that fails costs a
  // search of the token.
  std::optional<size_t> unwrapping_way_;
};

OaepParameters OaepWith(const std::string& hash);

// Notes in `method` if a key is not stored as `task` asked.
void NoteStorage(const Task& task, bool stored, Method& method);

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_KEY_STORE_H_
