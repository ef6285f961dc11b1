#include "src/sources/pkcs11/result_key.h"

#include <algorithm>

namespace p11bench::pkcs11 {
namespace {

// CBC with a zero IV gives the same block, and a NetHSM has no other mode.
Outcome EncryptZeros(Session& session, CK_OBJECT_HANDLE key, Bytes& out,
                     size_t& size) {
  std::atomic<bool>& lacks_ecb = session.connection().lacks_ecb;
  if (!lacks_ecb) {
    const Outcome outcome = session.Encrypt(Mechanism(CKM_AES_ECB), key,
                                            Fingerprint::kZeroBlock, out, size);
    if (outcome.code != CKR_MECHANISM_INVALID) return outcome;
  }
  auto iv = Fingerprint::kZeroBlock;
  const Outcome outcome = session.Encrypt(Mechanism(CKM_AES_CBC, iv), key,
                                          Fingerprint::kZeroBlock, out, size);
  if (outcome.ok() && !lacks_ecb) lacks_ecb = true;
  return outcome;
}

}  // namespace

std::vector<ResultKey> ResultKey::Ways(const Context& context, Origin origin,
                                       size_t bytes, bool may_be_aes,
                                       const KeyStore::Uses& uses) {
  using enum Fingerprint::Method;
  const bool aes = may_be_aes && IsAesSize(bytes);
  const CK_KEY_TYPE type = aes ? CKK_AES : CKK_GENERIC_SECRET;
  const Fingerprint::Method by_use = aes ? kAes : kHmac;
  const Attributes sensitive = context.keys.SecretTemplate(
      type, uses.empty() ? KeyStore::Uses{aes ? CKA_ENCRYPT : CKA_SIGN} : uses,
      /*on_token=*/false);
  const Attributes readable =
      Attributes(sensitive).Flag(CKA_SENSITIVE, false).Flag(CKA_EXTRACTABLE);
  const auto with_length = [&](Attributes attributes) {
    return attributes.Number(CKA_VALUE_LEN, bytes);
  };
  const Attributes bare = Attributes()
                              .Number(CKA_CLASS, CKO_SECRET_KEY)
                              .Number(CKA_KEY_TYPE, type)
                              .Flag(CKA_TOKEN, false);
  // Some tokens demand the length and others forbid it; some refuse readable
  // keys, short HMAC keys, or all but the barest template.
  const Bytes block(64);
  const Bytes whole(bytes + 64);
  const auto unstated =
      aes ? VariantSearch::kStandard : VariantSearch::kConvention;
  const auto of = [&](const Attributes& attributes) {
    return KeyTemplate(context.token.inventory(), origin, attributes);
  };
  return {{of(sensitive), by_use, block, unstated},
          {of(with_length(sensitive)), by_use, block},
          {of(readable), kValue, whole, unstated},
          {of(with_length(readable)), kValue, whole},
          {of(bare), by_use, block, unstated}};
}

Scheme ResultKey::Described(Scheme scheme) const {
  Method how;
  key_template.Describe(how);
  AddMethod(how, scheme);
  return scheme;
}

Outcome ResultKey::TakeFingerprint(Session& session, CK_OBJECT_HANDLE key,
                                   Fingerprint& print) {
  using enum Fingerprint::Method;
  size_t size = 0;
  Outcome outcome;
  for (int attempt = 0; attempt < 4; ++attempt) {
    std::fill(scratch.begin(), scratch.end(), 0);
    if (method == kValue) outcome = session.Read(key, CKA_VALUE, scratch, size);
    if (method == kAes) outcome = EncryptZeros(session, key, scratch, size);
    if (method == kHmac)
      outcome = session.Sign(Mechanism(CKM_SHA256_HMAC), key,
                             Fingerprint::kZeroBlock, scratch, size);
    if (outcome.ok()) break;
  }
  if (method == kValue) {
    print = Fingerprint::Of(kValue, {scratch.data(), size});
  } else {
    print = {.method = method};
    std::copy_n(scratch.begin(), std::min(size, print.bytes.size()),
                print.bytes.begin());
  }
  return outcome;
}

}  // namespace p11bench::pkcs11
