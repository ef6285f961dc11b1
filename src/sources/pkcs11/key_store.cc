#include "src/sources/pkcs11/key_store.h"

#include <bit>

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

void NoteStorage(const Task& task, bool stored, Method& method) {
  if (stored != task.on_token())
    method.variant["key_storage"] =
        NameOf(stored ? KeyStorage::kToken : KeyStorage::kSession);
}

absl::StatusOr<CaseKey> KeyStore::Cached(
    const Task& task, const std::string& kind, const Uses& uses,
    const std::function<absl::StatusOr<CaseKey>()>& make) {
  const Name name{kind, task.key_bits, task.parameter_set, uses,
                  task.on_token()};
  if (const auto adopted = adopted_.find(name); adopted != adopted_.end()) {
    ASSIGN_OR_RETURN(const bool is_there, FindAgain(adopted->second));
    if (is_there) keys_.emplace(name, adopted->second);
    adopted_.erase(adopted);
  }
  auto found = keys_.find(name);
  if (found == keys_.end()) {
    absl::StatusOr<CaseKey> key = make();
    // A refusal stands, unless another form of the template may do. Any other
    // failure may pass.
    if (!key.ok() && (!absl::IsUnimplemented(key.status()) ||
                      token_.inventory().forms.has_refusal()))
      return key;
    found = keys_.emplace(name, std::move(key)).first;
  }
  if (!found->second.ok()) return found->second;
  return WithLookup(*found->second, task);
}

absl::StatusOr<bool> KeyStore::FindAgain(CaseKey& key) {
  for (KeyRef* half : {&key.public_half, &key.private_half}) {
    if (half->search.size() == 0) continue;
    ASSIGN_OR_RETURN(const std::vector<CK_OBJECT_HANDLE> found,
                     token_.session().FindAll(half->search));
    if (found.size() != 1) return false;
    half->handle = found.front();
  }
  return true;
}

std::string KeyStore::Export() {
  std::map<Name, CaseKey> stored = adopted_;
  for (const auto& [name, key] : keys_) {
    if (key.ok() && key->is_stored) stored.emplace(name, *key);
  }
  exported_ = objects_.size();
  return stored.empty() ? "" : EncodeKeys(stored);
}

absl::Status KeyStore::Adopt(const std::string& keys) {
  ASSIGN_OR_RETURN(adopted_, DecodeKeys(keys));
  return absl::OkStatus();
}

void KeyStore::ReleaseExported() {
  for (const auto& object : std::span(objects_).first(exported_)) {
    if (object->can_be_found_again()) object->Release();
  }
}

absl::StatusOr<KeyStore::NewKey> KeyStore::Make(
    const KeyTemplate& from, const std::function<Outcome(OwnedObject&)>& make) {
  NewKey key;
  RETURN_IF_ERROR(token_.session().Retried([&] {
    key.object = std::make_unique<OwnedObject>(token_.session());
    const Outcome made = make(*key.object);
    const Outcome settled = key.object->Settle();
    return made.ok() ? settled : made;
  }));
  from.Describe(key.method);
  return key;
}

CaseKey KeyStore::Keep(NewKey key, const Task& task) {
  const OwnedObject& object = *objects_.emplace_back(std::move(key.object));
  const auto reference = [&](OwnedObject::Half half) {
    if (object.handle(half) == CK_INVALID_HANDLE) half = OwnedObject::kMain;
    return KeyRef{object.handle(half), SearchFor(object.marks(half))};
  };
  NoteStorage(task, object.is_stored(), key.method);
  return {reference(OwnedObject::kPublic), reference(OwnedObject::kMain),
          std::nullopt, std::move(key.method), object.can_be_found_again()};
}

Attributes KeyStore::SecretTemplate(CK_KEY_TYPE type, const Uses& uses,
                                    bool on_token) const {
  return token_.NewObject(CKO_SECRET_KEY, on_token)
      .Number(CKA_KEY_TYPE, type)
      .Flag(CKA_SENSITIVE)
      .Flags(uses);
}

absl::StatusOr<KeyStore::NewKey> KeyStore::Create(
    Origin origin, const Attributes& attributes) {
  KeyTemplate from(token_.inventory(), origin, attributes);
  return Make(from, [&](OwnedObject& object) {
    return object.Make(from, [&](CK_OBJECT_HANDLE& handle, auto&) {
      return SESSION_WORK(token_.session(), C_CreateObject,
                          from.attributes().data(), from.attributes().size(),
                          &handle);
    });
  });
}

absl::StatusOr<KeyStore::NewKey> KeyStore::Import(const Attributes& attributes,
                                                  ByteView secret) {
  absl::StatusOr<NewKey> created = Create(
      Origin::kImportedSecret, Attributes(attributes).Data(CKA_VALUE, secret));
  if (!Refused(created.status())) return created;
  absl::StatusOr<NewKey> unwrapped = ImportByUnwrapping(attributes, secret);
  if (!Refused(unwrapped.status())) return unwrapped;
  // It is a refusal only if both ways were refused.
  return absl::Status(
      (absl::IsUnimplemented(created.status()) ? unwrapped : created)
          .status()
          .code(),
      absl::StrCat(created.status().message(), ", and by unwrapping, ",
                   unwrapped.status().message()));
}

absl::StatusOr<KeyStore::NewKey> KeyStore::ImportByUnwrapping(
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
    for (const Attributes& attempt :
         {attributes,
          Attributes(attributes).Number(CKA_VALUE_LEN, secret.size())}) {
      KeyTemplate from(token_.inventory(), Origin::kUnwrapped, attempt);
      absl::StatusOr<NewKey> key = Make(from, [&](OwnedObject& object) {
        return object.Make(from, [&](CK_OBJECT_HANDLE& handle, auto&) {
          return token_.session().Unwrap(
              Mechanism(CKM_RSA_PKCS_OAEP, oaep), pair.private_half.handle,
              wrapped.bytes(), from.attributes(), handle);
        });
      });
      if (!Refused(key.status())) return key;
      status = key.status();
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
  absl::StatusOr<NewKey> imported = Import(attributes, secret);
  if (imported.ok()) {
    CaseKey key = Keep(*std::move(imported), task);
    key.known = openssl::Key{.secret = secret};
    return key;
  }
  if (!Refused(imported.status())) return imported.status();

  if (type != CKK_DES3) attributes.Number(CKA_VALUE_LEN, secret.size());
  CK_MECHANISM mechanism =
      Mechanism(type == CKK_AES    ? CKM_AES_KEY_GEN
                : type == CKK_DES3 ? CKM_DES3_KEY_GEN
                                   : CKM_GENERIC_SECRET_KEY_GEN);
  KeyTemplate from(token_.inventory(), Origin::kGeneratedSecret, attributes);
  ASSIGN_OR_RETURN(NewKey generated, Make(from, [&](OwnedObject& object) {
                     return GenerateSecret(token_.session(), mechanism, from,
                                           object);
                   }));
  generated.method.fallbacks["a generated key, which OpenSSL cannot know"] =
      std::string(imported.status().message());
  return Keep(std::move(generated), task);
}

absl::StatusOr<CaseKey> KeyStore::Pair(const Task& task,
                                       CK_ATTRIBUTE_TYPE use) {
  if (!existing_) return OwnPair(task, use);
  ASSIGN_OR_RETURN(const CaseKey key,
                   existing_->AsPair(token_.session(), task));
  return WithLookup(key, task);
}

bool KeyStore::KeepPurposesApart() {
  return has_dual_pair_ && !std::exchange(single_purpose_, true);
}

absl::StatusOr<CaseKey> KeyStore::OwnPair(const Task& task,
                                          CK_ATTRIBUTE_TYPE use) {
  const bool could_share = use == CKA_DECRYPT || use == CKA_UNWRAP;
  if (could_share && !single_purpose_) {
    const Uses both = {CKA_DECRYPT, CKA_UNWRAP};
    absl::StatusOr<CaseKey> key =
        Cached(task, "pair", both, [&] { return MakePair(task, both); });
    has_dual_pair_ |= key.ok();
    if (!absl::IsUnimplemented(key.status())) return key;
  }
  ASSIGN_OR_RETURN(CaseKey key, Cached(task, "pair", {use},
                                       [&] { return MakePair(task, {use}); }));
  if (could_share) key.method.variant["key_purpose"] = "single";
  return key;
}

absl::StatusOr<CaseKey> KeyStore::MakePair(const Task& task, const Uses& uses) {
  absl::Status first_refusal;
  for (PairRequest& request : PairRequests(token_, task, uses)) {
    absl::StatusOr<NewKey> made = Make(request.pair, [&](OwnedObject& pair) {
      return GeneratePair(token_.session(), request, pair);
    });
    if (Refused(made.status())) {
      first_refusal.Update(made.status());
      continue;
    }
    RETURN_IF_ERROR(made.status());
    ASSIGN_OR_RETURN(
        const openssl::SharedKey exported,
        ExportPublicKey(token_.session(),
                        made->object->handle(OwnedObject::kPublic), task));
    // Only a post-quantum key may be one that this OpenSSL cannot read.
    if (exported == nullptr && task.key_bits > 0)
      return WrongBytes(
          "the token made a key that is not of the size or curve asked for");
    CaseKey key = Keep(*std::move(made), task);
    key.method.variant.merge(request.variant);
    if (exported != nullptr)
      key.known = openssl::Key{.pair = exported, .has_private = false};
    return key;
  }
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
        ASSIGN_OR_RETURN(NewKey made,
                         Create(Origin::kImportedPublic,
                                PublicKeyTemplate(token_, task, pair, use)));
        CaseKey key = Keep(std::move(made), task);
        key.private_half = {};
        key.known = openssl::Key{.pair = pair};
        return key;
      });
  if (!Refused(imported.status())) return imported;
  ASSIGN_OR_RETURN(CaseKey key, Pair(task, use));
  key.method.fallbacks["a generated pair, which OpenSSL cannot know"] =
      std::string(imported.status().message());
  return key;
}

}  // namespace p11bench::pkcs11
