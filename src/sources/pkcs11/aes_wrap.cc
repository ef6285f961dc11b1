#include "src/sources/pkcs11/aes_wrap.h"

#include <vector>

#include "absl/strings/str_format.h"
#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/crypto/verification.h"
#include "src/sources/pkcs11/algorithms.h"
#include "src/sources/pkcs11/key_wrap.h"

namespace p11bench::pkcs11 {
namespace {

// OpenSSL's wrap of `secret`; empty if the algorithm does not take that length.
Bytes SoftwareWrap(bool padded, const Bytes& wrapping_key,
                   const Bytes& secret) {
  Task task;
  task.algorithm = padded ? "aes-kwp" : "aes-kw";
  task.key_bits = static_cast<int>(8 * wrapping_key.size());
  task.payload_bytes = std::ssize(secret);
  const openssl::MadePrimitive wrapper =
      openssl::Primitives({.task = task, .key = {.secret = wrapping_key}})(0);
  Message wrapped(MessageCapacity(task));
  if (!wrapper.ok() || !ProduceOne(**wrapper, secret, wrapped).ok()) return {};
  return {wrapped.bytes().begin(), wrapped.bytes().end()};
}

bool IsPkcs7Wrap(ByteView wrapped, const Bytes& wrapping_key, Bytes secret) {
  const size_t padding = 8 - secret.size() % 8;
  secret.resize(secret.size() + padding, static_cast<uint8_t>(padding));
  return SameBytes(wrapped, SoftwareWrap(false, wrapping_key, secret));
}

// What modules have taken the ambiguous CKM_AES_KEY_WRAP_PAD to mean instead.
bool IsAnotherPadding(ByteView wrapped, const Bytes& wrapping_key,
                      const Bytes& secret) {
  Bytes zero_padded = secret;
  zero_padded.resize((secret.size() + 7) / 8 * 8);
  // No padding makes it longer than this; a call that did nothing does.
  if (wrapped.size() > secret.size() / 8 * 8 + 24) return false;
  return wrapped.size() != zero_padded.size() + 8 ||
         SameBytes(wrapped, SoftwareWrap(true, wrapping_key, zero_padded)) ||
         SameBytes(wrapped, SoftwareWrap(false, wrapping_key, zero_padded)) ||
         IsPkcs7Wrap(wrapped, wrapping_key, secret);
}

absl::StatusOr<Scheme> BuildAesWrap(const Context& context, const Task& task) {
  ASSIGN_OR_RETURN(const CaseKey key,
                   context.keys.Secret(task, CKK_AES, {CKA_WRAP, CKA_UNWRAP}));
  ASSIGN_OR_RETURN(
      const CK_MECHANISM_TYPE mechanism,
      FindAesWrap(context, task.algorithm == "aes-kwp", task.payload_bytes));
  ASSIGN_OR_RETURN(const std::shared_ptr<WrapTarget> target,
                   TargetFor(context, task, key));
  VariantSearch variants(task);
  TryWrap(context, task, key, {.mechanism = mechanism, .target = target},
          "wrap", VariantSearch::kStandard, variants);
  ASSIGN_OR_RETURN(Scheme scheme, std::move(variants).Result());
  scheme.variant["aes_wrap"] = absl::StrFormat("0x%X", mechanism);
  return scheme;
}

}  // namespace

const Implementation kAesWrap = {.build = &BuildAesWrap};

absl::StatusOr<CK_MECHANISM_TYPE> FindAesWrap(const Context& context,
                                              bool padded,
                                              size_t payload_bytes) {
  Session& session = context.token.session();
  ASSIGN_OR_RETURN(
      const std::shared_ptr<WrapTarget> target,
      WrapTarget::Create(context, payload_bytes, /*on_token_too=*/true));
  const Bytes wrapping_secret = RandomBytes(32);
  ASSIGN_OR_RETURN(
      const KeyStore::NewKey wrapping_key,
      context.keys.Import(
          context.keys.SecretTemplate(CKK_AES, {CKA_WRAP}, /*on_token=*/false),
          wrapping_secret));

  using Numbers = std::vector<CK_MECHANISM_TYPE>;
  const char* standard = padded ? "RFC 5649" : "RFC 3394";
  absl::Status fault;
  absl::Status refusal;
  absl::Status first_error;
  for (const CK_MECHANISM_TYPE mechanism :
       padded ? Numbers{kAesKeyWrapKwp, kLunaAesKwp, kCloudHsmAesKwZeroPad,
                        CKM_AES_KEY_WRAP_PAD}
              : Numbers{CKM_AES_KEY_WRAP, kLunaAesKw, kCloudHsmAesKwNoPad}) {
    if (!context.token.MayTry(mechanism)) continue;
    Message wrapped(payload_bytes + 64);
    const absl::Status status = session.Retried([&] {
      return session.Wrap(Mechanism(mechanism), wrapping_key.object->handle(),
                          target->handle(), wrapped.storage, wrapped.size);
    });
    if (absl::IsAborted(status)) return status;
    if (!status.ok()) {
      first_error.Update(status);
      (absl::IsUnimplemented(status) ? refusal : fault)
          .Update(Annotate(status, standard));
    } else if (SameBytes(wrapped.bytes(), SoftwareWrap(padded, wrapping_secret,
                                                       *target->secret))) {
      return mechanism;
    } else if (mechanism == CKM_AES_KEY_WRAP &&
               IsPkcs7Wrap(wrapped.bytes(), wrapping_secret, *target->secret)) {
      refusal = Unsupported(
          "CKM_AES_KEY_WRAP pads on this token, so it is not RFC 3394");
    } else if (mechanism == CKM_AES_KEY_WRAP_PAD &&
               IsAnotherPadding(wrapped.bytes(), wrapping_secret,
                                *target->secret)) {
      refusal = Unsupported(
          "CKM_AES_KEY_WRAP_PAD is not RFC 5649 for ", payload_bytes,
          " bytes on this token, and CKM_AES_KEY_WRAP_KWP gives ",
          first_error.ok() ? "no better" : first_error.message());
    } else {
      absl::Status wrong = WrongBytes(absl::StrFormat(
          "mechanism 0x%X does not give %s's output", mechanism, standard));
      // A vendor's number may mean something else here. A standard one may not.
      if (mechanism < CKM_VENDOR_DEFINED) return wrong;
      fault.Update(wrong);
    }
  }
  return fault.ok() ? refusal : fault;
}

}  // namespace p11bench::pkcs11
