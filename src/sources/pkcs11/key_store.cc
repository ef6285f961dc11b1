#include "src/sources/pkcs11/key_store.h"

#include <bit>

#include "absl/strings/match.h"
#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/crypto/verification.h"
#include "src/sources/openssl/implementation.h"

namespace p11bench::pkcs11 {
namespace {

// Some tokens check the parity bits of a DES key.
void SetOddParity(Bytes& key) {
  for (uint8_t& byte : key) byte ^= std::popcount(byte) % 2 == 0 ? 1 : 0;
}

CaseKey WithLookup(CaseKey key, const Task& task) {
  key.public_half.per_request = key.private_half.per_request = task.finds_key();
  return key;
}

// True if another way is worth trying after this result.
bool Refused(const absl::Status& status) {
  return !status.ok() && !absl::IsAborted(status);
}

}  // namespace

OaepParameters OaepWith(const std::string& hash) {
  const std::map<std::string, std::pair<CK_MECHANISM_TYPE, CK_ULONG>> hashes = {
      {"sha1", {CKM_SHA_1, CKG_MGF1_SHA1}},
      {"sha224", {CKM_SHA224, CKG_MGF1_SHA224}},
      {"sha256", {CKM_SHA256, CKG_MGF1_SHA256}},
      {"sha384", {CKM_SHA384, CKG_MGF1_SHA384}},
      {"sha512", {CKM_SHA512, CKG_MGF1_SHA512}}};
  const auto found = hashes.find(hash);
  if (found == hashes.end()) return {};
  return {found->second.first, found->second.second, CKZ_DATA_SPECIFIED,
          nullptr, 0};
}

absl::StatusOr<CaseKey> KeyStore::Cached(
    const Task& task, const std::string& kind, const Uses& uses,
    const std::function<absl::StatusOr<CaseKey>()>& make) {
  const Name name{kind, task.key_bits, task.parameter_set, uses,
                  task.on_token()};
  auto found = keys_.find(name);
  if (found == keys_.end()) {
    absl::StatusOr<CaseKey> key = make();
    // A refusal stands; any other failure may pass.
    if (!key.ok() && !absl::IsUnimplemented(key.status())) return key;
    found = keys_.emplace(name, std::move(key)).first;
  }
  if (!found->second.ok()) return found->second;
  return WithLookup(*found->second, task);
}

absl::Status KeyStore::Making(bool on_token,
                              const std::function<Outcome()>& call) {
  return WithRetries([&] {
    absl::Status status = token_.session().Explain(call());
    // A call that broke off may still have stored its object.
    if (on_token && !status.ok() && !absl::IsUnimplemented(status))
      token_.ExpectStrays();
    return status;
  });
}

KeyRef KeyStore::Keep(CK_OBJECT_HANDLE handle, Attributes& attributes) {
  token_.Remember(handle, attributes[CKA_TOKEN][0] == CK_TRUE);
  KeyRef key{.handle = handle};
  for (const CK_ATTRIBUTE_TYPE type : {CKA_CLASS, CKA_LABEL, CKA_TOKEN})
    key.search.Data(type, attributes[type]);
  return key;
}

Attributes KeyStore::SecretTemplate(CK_KEY_TYPE type, const Uses& uses,
                                    bool on_token) {
  return token_.NewObject(CKO_SECRET_KEY, on_token)
      .Number(CKA_KEY_TYPE, type)
      .Flag(CKA_SENSITIVE)
      .Flags(uses);
}

absl::StatusOr<CK_OBJECT_HANDLE> KeyStore::Create(Attributes attributes) {
  CK_OBJECT_HANDLE handle = CK_INVALID_HANDLE;
  RETURN_IF_ERROR(Making(attributes[CKA_TOKEN][0] == CK_TRUE, [&] {
    return SESSION_WORK(token_.session(), C_CreateObject, attributes.data(),
                        attributes.size(), &handle);
  }));
  return handle;
}

absl::StatusOr<CK_OBJECT_HANDLE> KeyStore::Import(const Attributes& attributes,
                                                  ByteView secret) {
  absl::StatusOr<CK_OBJECT_HANDLE> created =
      Create(Attributes(attributes).Data(CKA_VALUE, secret));
  if (!Refused(created.status())) return created;
  absl::StatusOr<CK_OBJECT_HANDLE> unwrapped =
      ImportByUnwrapping(attributes, secret);
  if (!Refused(unwrapped.status())) return unwrapped;
  // It is a refusal only if both ways were refused.
  return absl::Status(
      (absl::IsUnimplemented(created.status()) ? unwrapped : created)
          .status()
          .code(),
      absl::StrCat(created.status().message(), ", and by unwrapping, ",
                   unwrapped.status().message()));
}

absl::StatusOr<CK_OBJECT_HANDLE> KeyStore::ImportByUnwrapping(
    const Attributes& attributes, ByteView secret) {
  Task transport;
  transport.algorithm = "rsa-oaep";
  transport.operation = "encrypt";
  transport.key_bits = 2048;
  transport.payload_bytes = std::ssize(secret);
  ASSIGN_OR_RETURN(const CaseKey pair, OwnPair(transport, CKA_UNWRAP));
  absl::Status status;
  for (const char* hash : {"sha256", "sha1"}) {
    transport.oaep_hash = hash;
    ASSIGN_OR_RETURN(
        const std::unique_ptr<Primitive> encryptor,
        openssl::Primitives({.task = transport, .key = *pair.known})(0));
    Message wrapped(MessageCapacity(transport));
    RETURN_IF_ERROR(ProduceOne(*encryptor, secret, wrapped));
    OaepParameters oaep = OaepWith(hash);
    // Some tokens demand the length, and others forbid it.
    for (Attributes attempt :
         {attributes,
          Attributes(attributes).Number(CKA_VALUE_LEN, secret.size())}) {
      CK_OBJECT_HANDLE handle = CK_INVALID_HANDLE;
      status = Making(attempt[CKA_TOKEN][0] == CK_TRUE, [&] {
        return token_.session().Unwrap(Mechanism(CKM_RSA_PKCS_OAEP, oaep),
                                       pair.private_half.handle,
                                       wrapped.bytes(), attempt, handle);
      });
      if (status.ok()) return handle;
      if (!Refused(status)) return status;
    }
  }
  return status;
}

absl::StatusOr<CaseKey> KeyStore::Secret(const Task& task, CK_KEY_TYPE type,
                                         const Uses& uses) {
  if (!existing_)
    return Cached(task, absl::StrCat("secret", type), uses,
                  [&] { return MakeSecret(task, type, uses); });
  ASSIGN_OR_RETURN(const CaseKey key,
                   existing_->AsSecret(token_.session(), task, type));
  return WithLookup(key, task);
}

absl::StatusOr<CaseKey> KeyStore::MakeSecret(const Task& task, CK_KEY_TYPE type,
                                             const Uses& uses) {
  Attributes attributes = SecretTemplate(type, uses, task.on_token());
  Bytes secret = RandomBytes(task.key_bits / 8);
  if (type == CKK_DES3) SetOddParity(secret);
  const absl::StatusOr<CK_OBJECT_HANDLE> imported = Import(attributes, secret);
  if (imported.ok()) {
    const KeyRef key = Keep(*imported, attributes);
    return CaseKey{key, key, openssl::Key{.secret = secret}};
  }
  if (!Refused(imported.status())) return imported.status();

  if (type != CKK_DES3) attributes.Number(CKA_VALUE_LEN, secret.size());
  CK_MECHANISM mechanism =
      Mechanism(type == CKK_AES    ? CKM_AES_KEY_GEN
                : type == CKK_DES3 ? CKM_DES3_KEY_GEN
                                   : CKM_GENERIC_SECRET_KEY_GEN);
  CK_OBJECT_HANDLE handle = CK_INVALID_HANDLE;
  RETURN_IF_ERROR(Making(task.on_token(), [&] {
    return SESSION_GENERATE(token_.session(), C_GenerateKey, &mechanism,
                            attributes.data(), attributes.size(), &handle);
  }));
  const KeyRef key = Keep(handle, attributes);
  return CaseKey{key, key, std::nullopt};
}

absl::StatusOr<CaseKey> KeyStore::Pair(const Task& task,
                                       CK_ATTRIBUTE_TYPE use) {
  if (!existing_) return OwnPair(task, use);
  ASSIGN_OR_RETURN(const CaseKey key,
                   existing_->AsPair(token_.session(), task));
  return WithLookup(key, task);
}

absl::StatusOr<CaseKey> KeyStore::OwnPair(const Task& task,
                                          CK_ATTRIBUTE_TYPE use) {
  // An RSA key takes seconds, so one serves both ways of decrypting where the
  // token allows a key two purposes.
  if (use == CKA_DECRYPT || use == CKA_UNWRAP) {
    const Uses both = {CKA_DECRYPT, CKA_UNWRAP};
    absl::StatusOr<CaseKey> key =
        Cached(task, "pair", both, [&] { return GeneratePair(task, both); });
    if (!absl::IsUnimplemented(key.status())) return key;
  }
  return Cached(task, "pair", {use}, [&] { return GeneratePair(task, {use}); });
}

absl::StatusOr<CaseKey> KeyStore::GeneratePair(const Task& task,
                                               const Uses& uses) {
  absl::Status first_refusal;
  for (PairRequest& request : PairRequests(token_, task, uses)) {
    const Bytes id = RandomBytes(16);  // Some modules pair the halves by it.
    request.public_half.Data(CKA_ID, id);
    request.private_half.Data(CKA_ID, id);
    CK_MECHANISM mechanism = Mechanism(request.mechanism);
    CK_OBJECT_HANDLE public_key = CK_INVALID_HANDLE;
    CK_OBJECT_HANDLE private_key = CK_INVALID_HANDLE;
    const absl::Status status = Making(task.on_token(), [&] {
      return SESSION_GENERATE(
          token_.session(), C_GenerateKeyPair, &mechanism,
          request.public_half.data(), request.public_half.size(),
          request.private_half.data(), request.private_half.size(), &public_key,
          &private_key);
    });
    if (Refused(status)) {
      first_refusal.Update(status);
      continue;
    }
    RETURN_IF_ERROR(status);
    CaseKey key;
    key.private_half = Keep(private_key, request.private_half);
    key.public_half = Keep(public_key, request.public_half);
    ASSIGN_OR_RETURN(const openssl::SharedKey exported,
                     ExportPublicKey(token_.session(), public_key, task));
    if (exported != nullptr)
      key.known = openssl::Key{.pair = exported, .has_private = false};
    // Only a post-quantum key may be one that this OpenSSL cannot read.
    if (exported == nullptr && task.key_bits > 0)
      return WrongBytes(
          "the token made a key that is not of the size or curve asked for");
    return key;
  }
  if (task.key_storage == KeyStorage::kSession &&
      absl::EndsWith(first_refusal.message(), "CKR_ATTRIBUTE_VALUE_INVALID"))
    return Unsupported(
        first_refusal.message(),
        " (if the token has no session keys, try --key_storage=token)");
  return first_refusal;
}

absl::StatusOr<CaseKey> KeyStore::PairToOpen(const Task& task,
                                             CK_ATTRIBUTE_TYPE use) {
  if (existing_ || task.Consumes()) return Pair(task, use);
  absl::StatusOr<CaseKey> imported =
      Cached(task, "public", {use}, [&]() -> absl::StatusOr<CaseKey> {
        openssl::SharedKey& pair =
            software_pairs_[{task.key_bits, task.parameter_set}];
        if (pair == nullptr) {
          ASSIGN_OR_RETURN(pair, openssl::GenerateOpeningPair(task));
        }
        Attributes attributes = PublicKeyTemplate(token_, task, pair, use);
        ASSIGN_OR_RETURN(const CK_OBJECT_HANDLE handle, Create(attributes));
        return CaseKey{
            Keep(handle, attributes), {}, openssl::Key{.pair = pair}};
      });
  return Refused(imported.status()) ? Pair(task, use) : imported;
}

}  // namespace p11bench::pkcs11
