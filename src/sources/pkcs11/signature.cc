// Signatures, MACs and digests.

#include <algorithm>
#include <functional>

#include "src/base/status_macros.h"
#include "src/crypto/verification.h"
#include "src/model/catalogue.h"
#include "src/sources/openssl/digest.h"
#include "src/sources/pkcs11/algorithms.h"
#include "src/sources/pkcs11/implementation.h"

namespace p11bench::pkcs11 {
namespace {

// What PKCS#1 v1.5 puts in front of a SHA-256 digest (RFC 8017, section 9.2).
constexpr std::array<uint8_t, 19> kSha256Prefix = {
    0x30, 0x31, 0x30, 0x0D, 0x06, 0x09, 0x60, 0x86, 0x48, 0x01,
    0x65, 0x03, 0x04, 0x02, 0x01, 0x05, 0x00, 0x04, 0x20};

struct SignatureSettings {
  CK_MECHANISM_TYPE mechanism;
  size_t signature_bytes;  // Exact, which NSS demands for Ed25519.
  std::optional<Task> hashed_here{};
};

class TokenSignature final : public TokenPrimitive {
 public:
  TokenSignature(Session& session, const CaseKey& key,
                 const SignatureSettings& settings)
      : TokenPrimitive(session, key),
        mechanism_(settings.mechanism),
        signature_bytes_(settings.signature_bytes) {
    if (!settings.hashed_here) return;
    digester_ = openssl::Digester::For(*settings.hashed_here).value();
    if (mechanism_ == CKM_RSA_PKCS)
      digest_.assign(kSha256Prefix.begin(), kSha256Prefix.end());
    digest_.resize(digest_.size() + digester_.size());
  }

  Outcome Produce(ByteView input, Message& output) override {
    CK_OBJECT_HANDLE key = 0;
    RETURN_IF_FAILED(private_key_.Resolve(session_, key));
    RETURN_IF_FAILED(Digest(input));
    const std::span<uint8_t> out(output.storage.data(), signature_bytes_);
    return chunker_.is_on()
               ? SignInParts(session_, chunker_, SignatureMechanism(), key,
                             input, out, output.size)
               : session_.Sign(SignatureMechanism(), key, input, out,
                               output.size);
  }

  Outcome Consume(ByteView input, const Message& message) override {
    CK_OBJECT_HANDLE key = 0;
    RETURN_IF_FAILED(public_key_.Resolve(session_, key));
    RETURN_IF_FAILED(Digest(input));
    return chunker_.is_on()
               ? VerifyInParts(session_, chunker_, SignatureMechanism(), key,
                               input, message.bytes())
               : session_.Verify(SignatureMechanism(), key, input,
                                 message.bytes());
  }

 private:
  // Replaces `input` with what the token signs.
  Outcome Digest(ByteView& input) {
    if (digest_.empty()) return {};
    const Outcome hashed = digester_.Hash(
        input, digest_.data() + digest_.size() - digester_.size());
    input = digest_;
    return hashed;
  }

  CK_MECHANISM SignatureMechanism() {
    return mechanism_ == CKM_RSA_PKCS_PSS ||
                   mechanism_ == CKM_SHA256_RSA_PKCS_PSS
               ? Mechanism(mechanism_, pss_)
               : Mechanism(mechanism_);
  }

  const CK_MECHANISM_TYPE mechanism_;
  const size_t signature_bytes_;
  PssParameters pss_{CKM_SHA256, CKG_MGF1_SHA256, 32};
  openssl::Digester digester_;
  Bytes digest_;
};

// `standard`, unless it gave wrong bytes and the token proves to sign rightly
// in another form. `build_other` verifies what it builds.
absl::StatusOr<Scheme> OrOtherForm(
    const Task& task, absl::StatusOr<Scheme> standard,
    const std::function<absl::StatusOr<Scheme>(const Task&)>& build_other) {
  if (!absl::IsDataLoss(standard.status())) return standard;
  Task signing = task;
  signing.operation = FindAlgorithm(task.algorithm)->operations.front();
  if (!build_other(signing).ok()) return standard;
  absl::StatusOr<Scheme> other = build_other(task);
  if (task.Consumes() &&
      (absl::IsDataLoss(other.status()) || absl::IsInternal(other.status())))
    return Unsupported(
        "it signs in a form of its own, which it does not verify");
  return other;
}

// `der` is for a token that gives ECDSA's r and s as OpenSSL does.
absl::StatusOr<Scheme> BuildSignatureIn(const Context& context,
                                        const Task& task, bool der) {
  ASSIGN_OR_RETURN(const CaseKey key, context.keys.Pair(task, CKA_SIGN));
  const bool ecdsa = task.algorithm == "ecdsa";
  const size_t bytes =
      der ? MessageCapacity(task) : (task.key_bits + 7) / 8 * (ecdsa ? 2 : 1);
  using Pair = std::pair<CK_MECHANISM_TYPE, CK_MECHANISM_TYPE>;
  const Pair mechanisms =
      ecdsa ? Pair{CKM_ECDSA, task.key_bits == 256   ? CKM_ECDSA_SHA256
                              : task.key_bits == 384 ? CKM_ECDSA_SHA384
                                                     : CKM_ECDSA_SHA512}
      : task.algorithm == "rsa-pss"
          ? Pair{CKM_RSA_PKCS_PSS, CKM_SHA256_RSA_PKCS_PSS}
          : Pair{CKM_RSA_PKCS, CKM_SHA256_RSA_PKCS};
  const openssl::Recipe recipe{.task = task, .raw_signature = ecdsa && !der};
  const auto build = [&](const SignatureSettings& settings) {
    Scheme scheme = NewScheme<TokenSignature>(context, recipe, key, settings);
    scheme.standard_bytes = bytes;
    scheme.length_varies = der;
    if (der) scheme.variant["signature"] = "der";
    return scheme;
  };
  VariantSearch variants(task);
  // Chunks are for the token to hash.
  if (task.chunk_bytes == 0)
    variants.Try("of a digest", VariantSearch::kStandard, [&] {
      return build({mechanisms.first, bytes, task});
    });
  variants.Try("of a message", VariantSearch::kStandard, [&] {
    Scheme scheme = build({mechanisms.second, bytes});
    scheme.variant["digest"] = "on-token";
    return scheme;
  });
  return std::move(variants).Result();
}

absl::StatusOr<Scheme> BuildDigestSignature(const Context& context,
                                            const Task& task) {
  const absl::StatusOr<Scheme> standard =
      BuildSignatureIn(context, task, /*der=*/false);
  return task.algorithm != "ecdsa"
             ? standard
             : OrOtherForm(task, standard, [&](const Task& each) {
                 return BuildSignatureIn(context, each, /*der=*/true);
               });
}

absl::StatusOr<Scheme> BuildMessageSignature(const Context& context,
                                             const Task& task) {
  ASSIGN_OR_RETURN(const CaseKey key, context.keys.Pair(task, CKA_SIGN));
  constexpr size_t kEd25519Bytes = 64;
  const bool ed25519 = task.algorithm == "ed25519";
  Scheme scheme = NewScheme<TokenSignature>(
      context, {task}, key,
      ed25519 ? SignatureSettings{CKM_EDDSA, kEd25519Bytes}
              : SignatureSettings{kMlDsa, MessageCapacity(task)});
  if (ed25519) scheme.standard_bytes = kEd25519Bytes;
  return scheme;
}

class TokenDigest final : public TokenPrimitive {
 public:
  TokenDigest(Session& session, const CaseKey& key, CK_MECHANISM_TYPE mechanism)
      : TokenPrimitive(session, key), mechanism_(Mechanism(mechanism)) {}

  Outcome Produce(ByteView input, Message& output) override {
    return chunker_.is_on() ? DigestInParts(session_, chunker_, mechanism_,
                                            input, output.storage, output.size)
                            : session_.Digest(mechanism_, input, output.storage,
                                              output.size);
  }

 private:
  const CK_MECHANISM mechanism_;
};

absl::StatusOr<Scheme> BuildDigest(const Context& context, const Task& task) {
  CaseKey none;
  none.known.emplace();
  return NewScheme<TokenDigest>(context, {task}, none,
                                OaepWith(task.algorithm).hash);
}

// Some tokens give only the first bytes of a MAC, as wolfPKCS11 does for CMAC.
absl::StatusOr<Scheme> BuildMac(const Context& context, const Task& task,
                                const CaseKey& key,
                                const SignatureSettings& settings) {
  const auto build = [&](const Task& each,
                         size_t bytes) -> absl::StatusOr<Scheme> {
    Scheme scheme = NewScheme<TokenSignature>(
        context, {.task = each, .mac_bytes = bytes}, key, settings);
    if (bytes < settings.signature_bytes)
      scheme.variant["mac_bytes"] = absl::StrCat(bytes);
    RETURN_IF_ERROR(Verify(each, scheme).status());
    return scheme;
  };
  absl::StatusOr<Scheme> scheme = build(task, settings.signature_bytes);
  for (size_t bytes = 8; bytes < settings.signature_bytes; bytes += 4)
    scheme = OrOtherForm(task, std::move(scheme),
                         [&](const Task& each) { return build(each, bytes); });
  return scheme;
}

absl::StatusOr<Scheme> BuildCmac(const Context& context, const Task& task) {
  ASSIGN_OR_RETURN(const CaseKey key,
                   context.keys.Secret(task, CKK_AES, {CKA_SIGN, CKA_VERIFY}));
  return BuildMac(context, task, key, {CKM_AES_CMAC, 16});
}

absl::StatusOr<Scheme> BuildHmac(const Context& context, const Task& task) {
  const bool sha256 = task.key_bits == 256;
  const SignatureSettings settings =
      sha256 ? SignatureSettings{CKM_SHA256_HMAC, 32}
             : SignatureSettings{CKM_SHA512_HMAC, 64};
  VariantSearch variants(task);
  for (const CK_KEY_TYPE type :
       {CKK_GENERIC_SECRET, sha256 ? CKK_SHA256_HMAC : CKK_SHA512_HMAC}) {
    const bool generic = type == CKK_GENERIC_SECRET;
    variants.Try(generic ? "a generic secret" : "an HMAC key",
                 VariantSearch::kStandard, [&]() -> absl::StatusOr<Scheme> {
                   ASSIGN_OR_RETURN(
                       const CaseKey key,
                       context.keys.Secret(task, type, {CKA_SIGN, CKA_VERIFY}));
                   ASSIGN_OR_RETURN(Scheme scheme,
                                    BuildMac(context, task, key, settings));
                   if (!generic) scheme.variant["key_type"] = "hmac";
                   return scheme;
                 });
  }
  return std::move(variants).Result();
}

}  // namespace

const Implementation kDigestSignatures = {.build = &BuildDigestSignature};
const Implementation kMessageSignatures = {.build = &BuildMessageSignature};
const Implementation kHmac = {.build = &BuildHmac};
const Implementation kCmac = {.build = &BuildCmac};
const Implementation kDigests = {.build = &BuildDigest};

}  // namespace p11bench::pkcs11
