// Random bytes and new keys. There is no right answer to compare with, so their
// properties are checked.

#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/sources/openssl/random.h"
#include "src/sources/pkcs11/algorithms.h"
#include "src/sources/pkcs11/implementation.h"
#include "src/sources/pkcs11/result_key.h"

namespace p11bench::pkcs11 {
namespace {

class TokenRandom final : public TokenPrimitive {
 public:
  TokenRandom(Session& session, const CaseKey& key, std::nullptr_t /*settings*/)
      : TokenPrimitive(session, key) {}

  Outcome Produce(ByteView input, Message& output) override {
    output.size = input.size();
    return SESSION_WORK(session_, C_GenerateRandom, output.storage.data(),
                        output.size);
  }

  Outcome Consume(ByteView /*input*/, const Message& message) override {
    return openssl::CheckLooksRandom(message.bytes());
  }
};

struct AesGeneratorSettings {
  ResultKey result;
  CK_ULONG bytes;
};

class AesGenerator final : public TokenPrimitive {
 public:
  AesGenerator(Session& session, const CaseKey& key,
               AesGeneratorSettings settings)
      : TokenPrimitive(session, key), settings_(std::move(settings)) {}

  Outcome Produce(ByteView /*input*/, Message& /*output*/) override {
    return GenerateSecret(session_, Mechanism(CKM_AES_KEY_GEN),
                          settings_.result.key_template, NextObject());
  }

  // Its fingerprint is the message, so that a repeated key shows.
  Outcome Settle(Message& output) override {
    CK_ULONG bytes = 0;
    size_t size = 0;
    RETURN_IF_FAILED(session_.Read(
        last_made(), CKA_VALUE_LEN,
        {reinterpret_cast<uint8_t*>(&bytes), sizeof(bytes)}, size));
    // A NetHSM gives every length as 0.
    if (bytes != settings_.bytes && bytes != 0)
      return Outcome::Wrong("a new key has the wrong size");
    RETURN_IF_FAILED(
        settings_.result.TakeFingerprint(session_, last_made(), output.secret));
    output.size = Fingerprint::kZeroBlock.size();
    std::memcpy(output.storage.data(), output.secret.bytes.data(), output.size);
    return {};
  }

 private:
  AesGeneratorSettings settings_;
};

struct PairGeneratorSettings {
  PairRequest request;
  CK_ATTRIBUTE_TYPE public_value;
  size_t least_bytes;
};

class TokenPairGenerator final : public TokenPrimitive {
 public:
  TokenPairGenerator(Session& session, const CaseKey& key,
                     PairGeneratorSettings settings)
      : TokenPrimitive(session, key), settings_(std::move(settings)) {}

  Outcome Produce(ByteView /*input*/, Message& /*output*/) override {
    return GeneratePair(session_, settings_.request, NextObject());
  }

  // The public key is the message, so that a repeated key shows.
  Outcome Settle(Message& output) override {
    RETURN_IF_FAILED(session_.Read(last_made(OwnedObject::kPublic),
                                   settings_.public_value, output.storage,
                                   output.size));
    // A leading zero or a DER header may add a few bytes.
    return output.size >= settings_.least_bytes &&
                   output.size <= settings_.least_bytes + 3
               ? Outcome{}
               : Outcome::Wrong("a new key has the wrong size");
  }

 private:
  PairGeneratorSettings settings_;
};

template <typename T, typename Settings>
Scheme CheckedScheme(const Context& context, const Task& task,
                     const Settings& settings) {
  Scheme scheme = NewScheme<T>(context, {task}, CaseKey{}, settings);
  scheme.self_verified = Verified::kChecked;
  if (task.algorithm == "random") return scheme;
  scheme.makes_objects = scheme.length_varies = true;
  scheme.check_calls = task.algorithm == "aes-keygen" ? 2 : 1;
  return scheme;
}

absl::StatusOr<Scheme> BuildRandom(const Context& context, const Task& task) {
  return CheckedScheme<TokenRandom>(context, task, nullptr);
}

absl::StatusOr<Scheme> BuildKeygen(const Context& context, const Task& task) {
  if (context.keys.uses_existing_key())
    return Unsupported("it makes keys, and the source names an existing one");
  VariantSearch variants(task);
  if (task.algorithm == "aes-keygen") {
    const CK_ULONG bytes = task.key_bits / 8;
    const Attributes attributes =
        context.keys
            .SecretTemplate(CKK_AES, {CKA_ENCRYPT, CKA_DECRYPT},
                            task.on_token())
            .Number(CKA_VALUE_LEN, bytes);
    const ResultKey result{KeyTemplate(context.token.inventory(),
                                       Origin::kGeneratedSecret, attributes),
                           Fingerprint::Method::kAes, Bytes(64)};
    return result.Described(CheckedScheme<AesGenerator>(
        context, task, AesGeneratorSettings{result, bytes}));
  }
  const size_t field_bytes = (task.key_bits + 7) / 8;
  for (const PairRequest& request :
       PairRequests(context.token, task, {CKA_SIGN})) {
    const PairGeneratorSettings settings{
        request, PublicValueAttribute(task),
        PairType(task) == CKK_RSA ? field_bytes : 1 + 2 * field_bytes};
    variants.Try("generate", VariantSearch::kStandard, [&] {
      Scheme scheme =
          CheckedScheme<TokenPairGenerator>(context, task, settings);
      Method method;
      request.pair.Describe(method);
      AddMethod(method, scheme);
      return scheme;
    });
  }
  return std::move(variants).Result();
}

}  // namespace

const Implementation kRandom = {.build = &BuildRandom};
const Implementation kKeygen = {.build = &BuildKeygen};

}  // namespace p11bench::pkcs11
