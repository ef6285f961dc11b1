// The PKCS#11 header, and what its older versions lack.

#ifndef P11BENCH_TESTS_FAKE_HSM_CRYPTOKI_H_
#define P11BENCH_TESTS_FAKE_HSM_CRYPTOKI_H_

#include <p11-kit/pkcs11.h>

#include <span>
#include <vector>

// The header defines these everyday words as macros.
#undef count
#undef parameter
#undef params
#undef reserved
#undef value

namespace fake_hsm {

using Bytes = std::vector<CK_BYTE>;
using ByteView = std::span<const CK_BYTE>;
using Template = std::vector<CK_ATTRIBUTE>;

inline constexpr CK_MECHANISM_TYPE kNoMechanism = ~0UL;
inline constexpr CK_MECHANISM_TYPE kAesKeyWrap = 0x2109;
inline constexpr CK_MECHANISM_TYPE kAesKeyWrapPad = 0x210A;
inline constexpr CK_MECHANISM_TYPE kAesKeyWrapKwp = 0x210B;
inline constexpr CK_MECHANISM_TYPE kMlKemKeyPairGen = 0x0F;
inline constexpr CK_MECHANISM_TYPE kMlKem = 0x17;
inline constexpr CK_MECHANISM_TYPE kMlDsaKeyPairGen = 0x1C;
inline constexpr CK_MECHANISM_TYPE kMlDsa = 0x1D;
inline constexpr CK_ATTRIBUTE_TYPE kParameterSet = 0x61D;
inline constexpr CK_FLAGS kCanEncapsulate = 0x10000000;
inline constexpr CK_FLAGS kCanDecapsulate = 0x20000000;

inline constexpr CK_MECHANISM_TYPE kLunaAuxPrimeKeyPairGen = 0x80000142;
inline constexpr CK_MECHANISM_TYPE kLunaPrimeKeyPairGen = 0x80000143;
inline constexpr CK_USER_TYPE kLunaCryptoUser = 0x80000001;
inline constexpr CK_RV kLunaUserLockedOut = 0x80000007;
inline constexpr CK_RV kLunaUserNotAuthorized = 0x8000001A;
inline constexpr CK_RV kLunaStorageFull = 0x8000002C;
inline constexpr CK_RV kLunaOperationNotAllowed = 0x80000030;

struct RsaAesKeyWrapParameters {
  CK_ULONG aes_key_bits;
  CK_RSA_PKCS_OAEP_PARAMS* oaep;
};

// The mechanism's parameter, or null if it is missing or of another size.
template <typename Parameters>
const Parameters* ParametersOf(const CK_MECHANISM& mechanism) {
  if (mechanism.ulParameterLen != sizeof(Parameters)) return nullptr;
  return static_cast<const Parameters*>(mechanism.pParameter);
}

}  // namespace fake_hsm

#define FAKE_HSM_RETURN_IF_ERROR(call)                          \
  do {                                                          \
    if (const CK_RV code = (call); code != CKR_OK) return code; \
  } while (false)

#endif  // P11BENCH_TESTS_FAKE_HSM_CRYPTOKI_H_
