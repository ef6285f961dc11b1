#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/sources/pkcs11/algorithms.h"
#include "src/sources/pkcs11/implementation.h"
#include "src/sources/pkcs11/result_key.h"

namespace p11bench::pkcs11 {
namespace {

class TokenKem final : public TokenPrimitive {
 public:
  TokenKem(Session& session, const CaseKey& key, ResultKey result)
      : TokenPrimitive(session, key), result_(std::move(result)) {}

  Outcome Produce(ByteView /*input*/, Message& output) override {
    CK_OBJECT_HANDLE key = 0;
    RETURN_IF_FAILED(public_key_.Resolve(session_, key));
    Attributes& attributes = result_.key_template.attributes();
    return MakeObject(result_.key_template, [&](CK_OBJECT_HANDLE& made) {
      return session_.WithBuffer(
          Connection::kWrapped, output.storage, output.size,
          [&](CK_BYTE* buffer, CK_ULONG* length) {
            return session_.Work("C_EncapsulateKey", false,
                                 session_.functions_3_2()->C_EncapsulateKey,
                                 &mechanism_, key, attributes.data(),
                                 attributes.size(), buffer, length, &made);
          });
    });
  }

  Outcome Settle(Message& output) override {
    return result_.TakeFingerprint(session_, last_made(), output.secret);
  }

  Outcome Consume(ByteView /*input*/, const Message& message) override {
    CK_OBJECT_HANDLE key = 0;
    RETURN_IF_FAILED(private_key_.Resolve(session_, key));
    Attributes& attributes = result_.key_template.attributes();
    return MakeObject(result_.key_template, [&](CK_OBJECT_HANDLE& made) {
      return session_.Work(
          "C_DecapsulateKey", false, session_.functions_3_2()->C_DecapsulateKey,
          &mechanism_, key, attributes.data(), attributes.size(),
          Input(message.bytes().data()), message.size, &made);
    });
  }

  Outcome Confirm(ByteView /*input*/, const Message& message) override {
    Fingerprint print;
    RETURN_IF_FAILED(result_.TakeFingerprint(session_, last_made(), print));
    // OpenSSL's message holds the secret itself, and the token's a fingerprint.
    const Fingerprint expected =
        message.secret.method == print.method
            ? message.secret
            : Fingerprint::Of(print.method, message.secret.bytes);
    return print == expected
               ? Outcome{}
               : Outcome::Wrong(
                     "a decapsulated secret differs from the encapsulated one");
  }

 private:
  CK_MECHANISM mechanism_ = Mechanism(kMlKem);
  ResultKey result_;
};

absl::StatusOr<Scheme> BuildKem(const Context& context, const Task& task) {
  if (context.token.session().functions_3_2() == nullptr)
    return Unsupported(
        "the module has no PKCS#11 3.2 interface, so no C_EncapsulateKey");
  ASSIGN_OR_RETURN(const CaseKey key,
                   context.keys.PairToOpen(task, kDecapsulate));
  VariantSearch variants(task);
  for (const ResultKey& way :
       ResultKey::Ways(context, Origin::kDerived, 32, /*may_be_aes=*/false)) {
    variants.Try("ML-KEM", way.kind, [&] {
      Scheme scheme = NewScheme<TokenKem>(context, {task}, key, way);
      scheme.makes_objects = true;
      scheme.check_calls = 1;
      return way.Described(std::move(scheme));
    });
  }
  return std::move(variants).Result();
}

}  // namespace

const Implementation kKem = {.build = &BuildKem};

}  // namespace p11bench::pkcs11
