#include "src/base/status_macros.h"
#include "src/sources/pkcs11/algorithms.h"
#include "src/sources/pkcs11/implementation.h"
#include "src/sources/pkcs11/result_key.h"

namespace p11bench::pkcs11 {
namespace {

struct EcdhSettings {
  Bytes peer_point;
  ResultKey result;
  std::shared_ptr<std::vector<Fingerprint>> expected;  // By key.
};

class TokenEcdh final : public TokenPrimitive {
 public:
  TokenEcdh(Session& session, const CaseKey& key, EcdhSettings settings)
      : TokenPrimitive(session, key), settings_(std::move(settings)) {}

  Outcome UseKey(size_t key) override {
    return TokenPrimitive::UseKey(key_ = key);
  }

  Outcome Produce(ByteView /*input*/, Message& /*output*/) override {
    CK_OBJECT_HANDLE key = 0;
    RETURN_IF_FAILED(private_key_.Resolve(session_, key));
    EcdhParameters parameters{CKD_NULL, 0, nullptr, settings_.peer_point.size(),
                              settings_.peer_point.data()};
    CK_MECHANISM mechanism = Mechanism(CKM_ECDH1_DERIVE, parameters);
    KeyTemplate& from = settings_.result.key_template;
    Attributes& attributes = from.attributes();
    return MakeObject(from, [&](CK_OBJECT_HANDLE& made) {
      return SESSION_WORK(session_, C_DeriveKey, &mechanism, key,
                          attributes.data(), attributes.size(), &made);
    });
  }

  Outcome Settle(Message& /*output*/) override {
    Fingerprint print;
    RETURN_IF_FAILED(
        settings_.result.TakeFingerprint(session_, last_made(), print));
    return print == (*settings_.expected)[key_]
               ? Outcome{}
               : Outcome::Wrong("a derived secret differs from OpenSSL's");
  }

 private:
  EcdhSettings settings_;
  size_t key_ = 0;
};

absl::StatusOr<Scheme> BuildEcdh(const Context& context, const Task& task) {
  ASSIGN_OR_RETURN(CaseKey key, context.keys.Pair(task, CKA_DERIVE));
  ASSIGN_OR_RETURN(const openssl::SharedKey peer,
                   openssl::GeneratePair(task, openssl::OwnProperties(task)));
  ASSIGN_OR_RETURN(const Bytes secret,
                   openssl::SharedSecret(peer, key.known->pair));
  key.known.reset();  // Every request is compared with that secret instead.
  VariantSearch variants(task);
  for (const ResultKey& way : ResultKey::Ways(
           context, Origin::kDerived, secret.size(), /*may_be_aes=*/false)) {
    variants.Try("derive", way.kind, [&] {
      const auto expected = std::make_shared<std::vector<Fingerprint>>(
          1, Fingerprint::Of(way.method, secret));
      Scheme scheme = NewScheme<TokenEcdh>(
          context, {task}, key,
          EcdhSettings{openssl::EncodedPublicKey(peer), way, expected});
      if (key.ring != nullptr)
        scheme.add_key = [expected, peer,
                          ring = key.ring](size_t index) -> absl::Status {
          RETURN_IF_ERROR(ring->add(index));
          ASSIGN_OR_RETURN(
              const Bytes own,
              openssl::SharedSecret(peer, ring->keys[index].known->pair));
          expected->push_back(Fingerprint::Of(expected->front().method, own));
          return absl::OkStatus();
        };
      scheme.self_verified = Verified::kOpenssl;
      scheme.makes_objects = true;
      scheme.check_calls = 1;
      return way.Described(std::move(scheme));
    });
  }
  return std::move(variants).Result();
}

}  // namespace

const Implementation kEcdh = {.build = &BuildEcdh};

}  // namespace p11bench::pkcs11
