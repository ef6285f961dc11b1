// p11-kit's PKCS#11 header, and what Debian 12's version of it lacks.

#ifndef P11BENCH_SRC_SOURCES_PKCS11_CRYPTOKI_H_
#define P11BENCH_SRC_SOURCES_PKCS11_CRYPTOKI_H_

#include <p11-kit/pkcs11.h>

// Old versions of that header rename these everyday words.
#undef count
#undef flags
#undef params
#undef parameter
#undef reserved
#undef value

namespace p11bench::pkcs11 {

inline constexpr CK_MECHANISM_TYPE kAesKeyWrapKwp = 0x210B;
inline constexpr CK_MECHANISM_TYPE kMlKemKeyPairGen = 0x0F;
inline constexpr CK_MECHANISM_TYPE kMlKem = 0x17;
inline constexpr CK_MECHANISM_TYPE kMlDsaKeyPairGen = 0x1C;
inline constexpr CK_MECHANISM_TYPE kMlDsa = 0x1D;
inline constexpr CK_KEY_TYPE kMlKemKey = 0x49;
inline constexpr CK_KEY_TYPE kMlDsaKey = 0x4A;
inline constexpr CK_ATTRIBUTE_TYPE kParameterSet = 0x61D;
inline constexpr CK_ATTRIBUTE_TYPE kEncapsulate = 0x633;
inline constexpr CK_ATTRIBUTE_TYPE kDecapsulate = 0x634;

// How often a Luna lets a key be used.
inline constexpr CK_ATTRIBUTE_TYPE kUsageLimit = 0x80000200;

// Vendors' numbers. One is only ever sent to a token that lists it.
inline constexpr CK_MECHANISM_TYPE kLunaAesKw = 0x80000170;
inline constexpr CK_MECHANISM_TYPE kLunaAesKwp = 0x80000171;
inline constexpr CK_MECHANISM_TYPE kLunaRsaFipsAuxPrimeGen = 0x80000142;
inline constexpr CK_MECHANISM_TYPE kLunaRsaFipsPrimeGen = 0x80000143;
inline constexpr CK_MECHANISM_TYPE kLunaOldAesGcm = 0x8000011C;
inline constexpr CK_MECHANISM_TYPE kCloudHsmAesGcm = 0x80001087;
inline constexpr CK_MECHANISM_TYPE kCloudHsmAesKwNoPad = 0x80002109;
inline constexpr CK_MECHANISM_TYPE kCloudHsmAesKwZeroPad = 0x8000216F;
inline constexpr CK_MECHANISM_TYPE kGoogleAesGcm = 0x8001E101;

// The 48-byte layout, with ulIvBits.
struct GcmParameters {
  CK_BYTE* iv;
  CK_ULONG iv_bytes;
  CK_ULONG iv_bits;
  CK_BYTE* aad;
  CK_ULONG aad_bytes;
  CK_ULONG tag_bits;
};

// The 40-byte layout of the text of PKCS#11 2.40.
struct ShortGcmParameters {
  CK_BYTE* iv;
  CK_ULONG iv_bytes;
  CK_BYTE* aad;
  CK_ULONG aad_bytes;
  CK_ULONG tag_bits;
};

struct GcmMessageParameters {
  CK_BYTE* iv;
  CK_ULONG iv_bytes;
  CK_ULONG fixed_iv_bits;
  CK_ULONG iv_generator;  // 0 for the caller's IV.
  CK_BYTE* tag;
  CK_ULONG tag_bits;
};

struct CtrParameters {
  CK_ULONG counter_bits;
  CK_BYTE block[16];
};

struct OaepParameters {
  CK_MECHANISM_TYPE hash;
  CK_ULONG mask_function;
  CK_ULONG label_source;
  void* label;
  CK_ULONG label_bytes;
};

struct RsaAesWrapParameters {
  CK_ULONG aes_bits;
  OaepParameters* oaep;
};

struct PssParameters {
  CK_MECHANISM_TYPE hash;
  CK_ULONG mask_function;
  CK_ULONG salt_bytes;
};

struct EcdhParameters {
  CK_ULONG derivation_function;
  CK_ULONG shared_bytes;
  CK_BYTE* shared;
  CK_ULONG peer_point_bytes;
  CK_BYTE* peer_point;
};

inline CK_MECHANISM Mechanism(CK_MECHANISM_TYPE type) {
  return {type, nullptr, 0};
}

template <typename Parameters>
CK_MECHANISM Mechanism(CK_MECHANISM_TYPE type, Parameters& parameters) {
  return {type, &parameters, sizeof(parameters)};
}

// PKCS#11 takes its inputs through pointers that are not const.
inline CK_BYTE* Input(const CK_BYTE* bytes) {
  static CK_BYTE nothing =
      0;  // Some modules refuse a null pointer even for no bytes.
  return bytes != nullptr ? const_cast<CK_BYTE*>(bytes) : &nothing;
}

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_CRYPTOKI_H_
