#include "src/sources/pkcs11/result_key.h"

#include <algorithm>

namespace p11bench::pkcs11 {

std::vector<ResultKey> ResultKey::Ways(KeyStore& keys, size_t bytes,
                                       bool may_be_aes,
                                       const KeyStore::Uses& uses) {
  using enum Fingerprint::Method;
  const bool aes = may_be_aes && IsAesSize(bytes);
  const CK_KEY_TYPE type = aes ? CKK_AES : CKK_GENERIC_SECRET;
  const Fingerprint::Method by_use = aes ? kAes : kHmac;
  const Attributes sensitive = keys.SecretTemplate(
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
  return {{sensitive, by_use, block, unstated},
          {with_length(sensitive), by_use, block},
          {readable, kValue, whole, unstated},
          {with_length(readable), kValue, whole},
          {bare, by_use, block, unstated}};
}

Outcome ResultKey::TakeFingerprint(Session& session, CK_OBJECT_HANDLE key,
                                   Fingerprint& print) {
  using enum Fingerprint::Method;
  size_t size = 0;
  Outcome outcome;
  for (int attempt = 0; attempt < 4; ++attempt) {
    std::fill(scratch.begin(), scratch.end(), 0);
    if (method == kValue) outcome = session.Read(key, CKA_VALUE, scratch, size);
    if (method == kAes)
      outcome = session.Encrypt(Mechanism(CKM_AES_ECB), key,
                                Fingerprint::kZeroBlock, scratch, size);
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
