#include "src/base/status_macros.h"
#include "src/sources/pkcs11/algorithms.h"
#include "src/sources/pkcs11/implementation.h"
#include "src/sources/pkcs11/result_key.h"

namespace p11bench::pkcs11 {
namespace {

struct EcdhSettings {
  Bytes peer_point;
  ResultKey result;
  Fingerprint expected;
};

class TokenEcdh final : public TokenPrimitive {
 public:
  TokenEcdh(Session& session, const CaseKey& key, EcdhSettings settings)
      : TokenPrimitive(session, key), settings_(std::move(settings)) {}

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
    return print == settings_.expected
               ? Outcome{}
               : Outcome::Wrong("a derived secret differs from OpenSSL's");
  }

 private:
  EcdhSettings settings_;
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
      Scheme scheme = NewScheme<TokenEcdh>(
          context, {task}, key,
          EcdhSettings{openssl::EncodedPublicKey(peer), way,
                       Fingerprint::Of(way.method, secret)});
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
