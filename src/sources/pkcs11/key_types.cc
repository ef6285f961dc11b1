#include "src/sources/pkcs11/key_types.h"

#include <openssl/core_names.h>

#include <map>

#include "absl/strings/match.h"
#include "src/base/status_macros.h"

namespace p11bench::pkcs11 {
namespace {

CK_ATTRIBUTE_TYPE PublicUse(CK_ATTRIBUTE_TYPE private_use) {
  switch (private_use) {
    case CKA_DECRYPT:
      return CKA_ENCRYPT;
    case CKA_UNWRAP:
      return CKA_WRAP;
    case CKA_SIGN:
      return CKA_VERIFY;
    case kDecapsulate:
      return kEncapsulate;
    default:
      return private_use;
  }
}

// The DER spellings of a curve: its object identifier, and for Ed25519 also the
// name that some modules want.
std::vector<Bytes> CurveParameters(const std::string& curve) {
  if (curve == "P-256")
    return {{0x06, 0x08, 0x2A, 0x86, 0x48, 0xCE, 0x3D, 0x03, 0x01, 0x07}};
  if (curve == "P-384") return {{0x06, 0x05, 0x2B, 0x81, 0x04, 0x00, 0x22}};
  if (curve == "P-521") return {{0x06, 0x05, 0x2B, 0x81, 0x04, 0x00, 0x23}};
  return {
      {0x06, 0x03, 0x2B, 0x65, 0x70},
      {0x13, 0x0C, 'e', 'd', 'w', 'a', 'r', 'd', 's', '2', '5', '5', '1', '9'}};
}

CK_ULONG ParameterSetNumber(const std::string& set) {
  if (set == "ML-DSA-44") return 1;
  return set == "ML-KEM-768" || set == "ML-DSA-65" ? 2 : 3;
}

}  // namespace

CK_KEY_TYPE PairType(const Task& task) {
  const std::string& set = task.parameter_set;
  if (set.empty()) return CKK_RSA;
  if (absl::StartsWith(set, "ML-"))
    return absl::StartsWith(set, "ML-KEM") ? kMlKemKey : kMlDsaKey;
  return set == "Ed25519" ? CKK_EC_EDWARDS : CKK_EC;
}

std::vector<PairRequest> PairRequests(
    Token& token, const Task& task,
    const std::vector<CK_ATTRIBUTE_TYPE>& uses) {
  const CK_KEY_TYPE type = PairType(task);
  const Attributes private_half =
      token.NewObject(CKO_PRIVATE_KEY, task.on_token())
          .Number(CKA_KEY_TYPE, type)
          .Flag(CKA_SENSITIVE)
          .Flags(uses);
  Attributes public_half = token.NewObject(CKO_PUBLIC_KEY, task.on_token())
                               .Number(CKA_KEY_TYPE, type);

  std::vector<PairRequest> requests;
  const auto add = [&](CK_MECHANISM_TYPE mechanism) {
    if (!token.MayTry(mechanism)) return;
    Attributes usable = public_half;
    for (const CK_ATTRIBUTE_TYPE use : uses) usable.Flag(PublicUse(use));
    const auto pair = [&](const Attributes& half) {
      return KeyTemplate(token.inventory(), Origin::kGeneratedPair,
                         private_half, half);
    };
    requests.push_back({mechanism, pair(usable), {}});
    // Only the private half derives, and some tokens insist on that.
    if (usable.Has(CKA_DERIVE))
      requests.push_back(
          {mechanism, pair(public_half), {{"derive", "private-half-only"}}});
  };
  if (type == CKK_RSA) {
    public_half.Number(CKA_MODULUS_BITS, task.key_bits)
        .Data(CKA_PUBLIC_EXPONENT, Bytes{1, 0, 1});
    for (const CK_MECHANISM_TYPE mechanism :
         {CKM_RSA_PKCS_KEY_PAIR_GEN, kLunaRsaFipsPrimeGen,
          kLunaRsaFipsAuxPrimeGen})
      add(mechanism);
  } else if (type == kMlKemKey || type == kMlDsaKey) {
    public_half.Number(kParameterSet, ParameterSetNumber(task.parameter_set));
    add(type == kMlKemKey ? kMlKemKeyPairGen : kMlDsaKeyPairGen);
  } else {
    for (const Bytes& curve : CurveParameters(task.parameter_set)) {
      public_half.Data(CKA_EC_PARAMS, curve);
      add(type == CKK_EC ? CKM_EC_KEY_PAIR_GEN : CKM_EC_EDWARDS_KEY_PAIR_GEN);
    }
  }
  return requests;
}

Outcome GenerateSecret(Session& session, CK_MECHANISM mechanism,
                       KeyTemplate& from, OwnedObject& key) {
  return key.Make(from, [&](CK_OBJECT_HANDLE& handle, auto&) {
    return SESSION_GENERATE(session, C_GenerateKey, &mechanism,
                            from.attributes().data(), from.attributes().size(),
                            &handle);
  });
}

Outcome GeneratePair(Session& session, PairRequest& request,
                     OwnedObject& pair) {
  CK_MECHANISM mechanism = Mechanism(request.mechanism);
  Attributes& public_half = request.pair.public_half();
  Attributes& private_half = request.pair.attributes();
  return pair.Make(request.pair, [&](CK_OBJECT_HANDLE& private_key,
                                     CK_OBJECT_HANDLE& public_key) {
    return SESSION_GENERATE(session, C_GenerateKeyPair, &mechanism,
                            public_half.data(), public_half.size(),
                            private_half.data(), private_half.size(),
                            &public_key, &private_key);
  });
}

bool HasParameterSet(Session& session, CK_OBJECT_HANDLE key, const Task& task) {
  return task.key_bits == 0 &&
         session.NumberAttribute(key, kParameterSet).value_or(0) ==
             ParameterSetNumber(task.parameter_set);
}

CK_ATTRIBUTE_TYPE PublicValueAttribute(const Task& task) {
  const CK_KEY_TYPE type = PairType(task);
  if (type == CKK_RSA) return CKA_MODULUS;
  return type == CKK_EC || type == CKK_EC_EDWARDS ? CKA_EC_POINT : CKA_VALUE;
}

absl::StatusOr<openssl::SharedKey> ExportPublicKey(Session& session,
                                                   CK_OBJECT_HANDLE key,
                                                   const Task& task) {
  ASSIGN_OR_RETURN(const Bytes substance,
                   session.Attribute(key, PublicValueAttribute(task)));
  if (PairType(task) == CKK_RSA) {
    ASSIGN_OR_RETURN(const Bytes exponent,
                     session.Attribute(key, CKA_PUBLIC_EXPONENT));
    const openssl::SharedKey rsa = openssl::RsaPublicKey(substance, exponent);
    return rsa != nullptr && EVP_PKEY_get_bits(rsa.get()) == task.key_bits
               ? rsa
               : nullptr;
  }
  ByteView encoded = substance;
  if (task.key_bits > 0) {
    // A point comes bare, or as the tail of a DER octet string.
    const size_t point_bytes = PairType(task) == CKK_EC_EDWARDS
                                   ? 32
                                   : 1 + 2 * ((task.key_bits + 7) / 8);
    if (encoded.size() < point_bytes || encoded.size() > point_bytes + 3)
      return nullptr;
    encoded = encoded.last(point_bytes);
  }
  return openssl::PublicKeyOfSet(task.parameter_set, encoded);
}

Attributes PublicKeyTemplate(Token& token, const Task& task,
                             const openssl::SharedKey& key,
                             CK_ATTRIBUTE_TYPE use) {
  Attributes attributes = token.NewObject(CKO_PUBLIC_KEY, task.on_token());
  attributes.Number(CKA_KEY_TYPE, PairType(task)).Flag(PublicUse(use));
  if (PairType(task) == CKK_RSA) {
    return attributes
        .Data(CKA_MODULUS, openssl::RsaNumber(key, OSSL_PKEY_PARAM_RSA_N))
        .Data(CKA_PUBLIC_EXPONENT,
              openssl::RsaNumber(key, OSSL_PKEY_PARAM_RSA_E));
  }
  return attributes
      .Number(kParameterSet, ParameterSetNumber(task.parameter_set))
      .Data(CKA_VALUE, openssl::EncodedPublicKey(key));
}

}  // namespace p11bench::pkcs11
