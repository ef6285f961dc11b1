#include "src/sources/pkcs11/key_store.h"

#include <bit>

#include "absl/strings/str_join.h"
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

std::string NameInRing(const std::string& name, int64_t size, size_t index) {
  return absl::StrCat(name, ", ", index, " of ", size);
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

absl::StatusOr<std::optional<CaseKey>> KeyStore::TakeAdopted(const Name& name,
                                                             bool one_of_many) {
  const auto adopted = adopted_.find(name);
  if (adopted == adopted_.end()) return std::nullopt;
  ASSIGN_OR_RETURN(
      const bool is_there,
      finder_.Find(token_.session(), adopted->second, one_of_many));
  const CaseKey key = adopted_.extract(adopted).mapped();
  return is_there ? std::optional(key) : std::nullopt;
}

absl::StatusOr<CaseKey> KeyStore::Cached(const Task& task,
                                         const std::string& kind,
                                         const Uses& uses, const Maker& make) {
  const Name name =
      absl::StrCat(kind, "/", task.key_bits, task.parameter_set, "/",
                   absl::StrJoin(uses, ","), task.on_token() ? "/stored" : "");
  ASSIGN_OR_RETURN(const std::optional<CaseKey> adopted,
                   TakeAdopted(name, /*one_of_many=*/false));
  if (adopted) keys_.emplace(name, *adopted);
  auto found = keys_.find(name);
  if (found == keys_.end()) {
    absl::StatusOr<CaseKey> key = make(nullptr);
    // A refusal stands, unless another form of the template may do. Any other
    // failure may pass.
    if (!key.ok() && (!absl::IsUnimplemented(key.status()) ||
                      token_.inventory().forms.has_refusal()))
      return key;
    found = keys_.emplace(name, std::move(key)).first;
  }
  if (!found->second.ok()) return found->second;
  CaseKey key = WithLookup(*found->second, task);
  if (task.keys > 1) key.ring = RingFor(name, task.keys, *found->second, make);
  return key;
}

std::shared_ptr<KeyRing> KeyStore::RingFor(const Name& name, int64_t size,
                                           const CaseKey& first,
                                           const Maker& make) {
  std::shared_ptr<KeyRing>& ring = rings_[{name, size}];
  if (ring != nullptr) return ring;
  ring = std::make_shared<KeyRing>();
  ring->on_progress = on_progress_;
  ring->keys.push_back(first);
  ring->add = [=, this, &ring = *ring, room = RoomGauge(token_, size)](
                  size_t index) mutable -> absl::Status {
    if (index < ring.keys.size()) return absl::OkStatus();
    ASSIGN_OR_RETURN(
        std::optional<CaseKey> key,
        TakeAdopted(NameInRing(name, size, index), /*one_of_many=*/true));
    if (!key) {
      DropUnusedRings();
      const auto made = static_cast<int64_t>(index);
      RETURN_IF_ERROR(room.Check(made));
      absl::StatusOr<CaseKey> fresh = make(&ring.keys.front());
      if (!fresh.ok()) return room.Full(made, fresh.status());
      key = *std::move(fresh);
      ring.objects.push_back(std::move(objects_.back()));
      objects_.pop_back();
    }
    ring.keys.push_back(*std::move(key));
    return absl::OkStatus();
  };
  return ring;
}

void KeyStore::DropUnusedRings() {
  std::erase_if(
      rings_, [](const auto& entry) { return entry.second.use_count() == 1; });
}

void KeyStore::Clear() {
  rings_.clear();
  keys_.clear();
  objects_.clear();
  exported_ = 0;
}

StoredKeys KeyStore::Export() {
  StoredKeys stored;
  for (const auto& [name, key] : adopted_)
    stored.push_back(ToStoredKey(name, key));
  for (const auto& [name, key] : keys_) {
    if (key.ok() && key->is_stored) stored.push_back(ToStoredKey(name, *key));
  }
  for (const auto& [which, ring] : rings_) {
    for (size_t index = 1; index < ring->keys.size(); ++index) {
      if (ring->keys[index].is_stored)
        stored.push_back(ToStoredKey(
            NameInRing(which.first, which.second, index), ring->keys[index]));
    }
  }
  exported_ = objects_.size();
  return stored;
}

void KeyStore::Adopt(const StoredKeys& keys) {
  for (const StoredKey& key : keys) adopted_[key.purpose] = FromStoredKey(key);
}

void KeyStore::ReleaseExported() {
  for (const auto& object : std::span(objects_).first(exported_)) {
    if (object->can_be_found_again()) object->Release();
  }
  if (exported_ == 0) return;
  for (const auto& [which, ring] : rings_) {
    for (const auto& object : ring->objects) {
      if (object->can_be_found_again()) object->Release();
    }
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
  return {reference(OwnedObject::kPublic),
          reference(OwnedObject::kMain),
          std::nullopt,
          std::move(key.method),
          object.can_be_found_again(),
          key.was_unwrapped};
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
  return NewFailure(
      (absl::IsUnimplemented(created.status()) ? unwrapped : created)
          .status()
          .code(),
      {created.status(), ", and by unwrapping, ", unwrapped.status()});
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
  constexpr size_t kWays = 4;
  for (size_t tried = 0; tried < kWays; ++tried) {
    const size_t way = (unwrapping_way_.value_or(0) + tried) % kWays;
    transport.oaep_hash = way < 2 ? "sha256" : "sha1";
    ASSIGN_OR_RETURN(
        const std::unique_ptr<Primitive> encryptor,
        openssl::Primitives({.task = transport, .key = *pair.known})(0));
    Message wrapped(MessageCapacity(transport));
    RETURN_IF_ERROR(ProduceOne(*encryptor, secret, wrapped));
    OaepParameters oaep = OaepWith(transport.oaep_hash);
    // Some tokens demand the length, and others forbid it.
    Attributes attempt = attributes;
    if (way % 2 == 1) attempt.Number(CKA_VALUE_LEN, secret.size());
    KeyTemplate from(token_.inventory(), Origin::kUnwrapped, attempt);
    absl::StatusOr<NewKey> key = Make(from, [&](OwnedObject& object) {
      return object.Make(from, [&](CK_OBJECT_HANDLE& handle, auto&) {
        return token_.session().Unwrap(
            Mechanism(CKM_RSA_PKCS_OAEP, oaep), pair.private_half.handle,
            wrapped.bytes(), from.attributes(), handle);
      });
    });
    if (key.ok()) {
      unwrapping_way_ = way;
      key->was_unwrapped = true;
    }
    if (!Refused(key.status())) return key;
    status = key.status();
  }
  return status;
}

absl::StatusOr<CaseKey> KeyStore::Secret(const Task& task, CK_KEY_TYPE type,
                                         const Uses& uses) {
  if (!existing_)
    return Cached(task, absl::StrCat("secret", type), uses,
                  [=, this](const CaseKey* first) {
                    return MakeSecret(task, type, uses, first);
                  });
  ASSIGN_OR_RETURN(const CaseKey key,
                   existing_->AsSecret(token_.session(), task, type));
  return WithLookup(key, task);
}

absl::StatusOr<CaseKey> KeyStore::MakeSecret(const Task& task, CK_KEY_TYPE type,
                                             const Uses& uses,
                                             const CaseKey* first) {
  Attributes attributes = SecretTemplate(type, uses, task.on_token());
  Bytes secret = RandomBytes(task.key_bits / 8);
  if (type == CKK_DES3) SetOddParity(secret);
  absl::StatusOr<NewKey> imported =
      first == nullptr ? Import(attributes, secret)
      : !first->known  ? Unsupported("the first key was generated")
      : first->was_unwrapped
          ? ImportByUnwrapping(attributes, secret)
          : Create(Origin::kImportedSecret,
                   Attributes(attributes).Data(CKA_VALUE, secret));
  if (imported.ok()) {
    CaseKey key = Keep(*std::move(imported), task);
    key.known = openssl::Key{.secret = secret};
    return key;
  }
  if (!Refused(imported.status()) || (first != nullptr && first->known))
    return imported.status();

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
        Cached(task, "pair", both,
               [=, this](const CaseKey*) { return MakePair(task, both); });
    has_dual_pair_ |= key.ok();
    if (!absl::IsUnimplemented(key.status())) return key;
  }
  ASSIGN_OR_RETURN(CaseKey key,
                   Cached(task, "pair", {use}, [=, this](const CaseKey*) {
                     return MakePair(task, {use});
                   }));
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
  absl::StatusOr<CaseKey> imported = Cached(
      task, "public", {use},
      [=, this](const CaseKey* first) -> absl::StatusOr<CaseKey> {
        openssl::SharedKey another;
        openssl::SharedKey& pair =
            first != nullptr
                ? another
                : software_pairs_[{task.key_bits, task.parameter_set}];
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
