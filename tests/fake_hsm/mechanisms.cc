#include "tests/fake_hsm/mechanisms.h"

#include <algorithm>
#include <map>

#include "tests/fake_hsm/aes_wrap.h"
#include "tests/fake_hsm/gcm.h"
#include "tests/fake_hsm/post_quantum.h"
#include "tests/fake_hsm/rsa_oaep.h"
#include "tests/fake_hsm/settings.h"

namespace fake_hsm {
namespace {

using MechanismInfos = std::map<CK_MECHANISM_TYPE, CK_MECHANISM_INFO>;

constexpr CK_FLAGS kCrypts = CKF_ENCRYPT | CKF_DECRYPT;
constexpr CK_FLAGS kWraps = CKF_WRAP | CKF_UNWRAP;

MechanismInfos ListOwnMechanisms() {
  const Settings& settings = GetSettings();
  MechanismInfos own;
  for (const auto& [mechanism, iv] : settings.gcm)
    own[mechanism] = {16, 32, kCrypts};
  for (const MechanismSet& wraps :
       {settings.kw.value_or(MechanismSet()),
        settings.kwp.value_or(MechanismSet()), settings.pkcs7_wrap}) {
    for (const CK_MECHANISM_TYPE mechanism : wraps)
      own[mechanism] = {16, 32,
                        kWraps | (settings.aes_wrap_encrypts ? kCrypts : 0)};
  }
  if (settings.rsa_aes_wrap != RsaAesWrap::kAbsent)
    own[CKM_RSA_AES_KEY_WRAP] = {2048, 4096, kWraps};
  if (settings.fips_rsa_keygen) {
    own[kLunaAuxPrimeKeyPairGen] = {2048, 4096, CKF_GENERATE_KEY_PAIR};
    own[kLunaPrimeKeyPairGen] = {2048, 4096, CKF_GENERATE_KEY_PAIR};
  }
  if (OffersPostQuantum()) {
    // These sizes are those of the public keys, in bytes.
    own[kMlDsaKeyPairGen] = {1312, 2592, CKF_GENERATE_KEY_PAIR};
    own[kMlDsa] = {1312, 2592, CKF_SIGN | CKF_VERIFY};
    own[kMlKemKeyPairGen] = {800, 1568, CKF_GENERATE_KEY_PAIR};
    own[kMlKem] = {800, 1568, kCanEncapsulate | kCanDecapsulate};
  }
  return own;
}

const MechanismInfos& OwnMechanisms() {
  static const MechanismInfos& own = *new MechanismInfos(ListOwnMechanisms());
  return own;
}

bool IsAbsent(CK_MECHANISM_TYPE mechanism) {
  const Settings& settings = GetSettings();
  if (settings.absent.contains(mechanism)) return true;
  if (OwnMechanisms().contains(mechanism)) return false;
  return (mechanism == kAesKeyWrap && settings.kw) ||
         (mechanism == kAesKeyWrapPad && settings.kwp) ||
         (mechanism == CKM_RSA_PKCS_KEY_PAIR_GEN && settings.fips_rsa_keygen);
}

bool IsHidden(CK_MECHANISM_TYPE mechanism) {
  return IsAbsent(mechanism) || GetSettings().unlisted.contains(mechanism);
}

std::optional<AesWrap> AesWrapOf(CK_MECHANISM_TYPE mechanism) {
  const Settings& settings = GetSettings();
  if (settings.pkcs7_wrap.contains(mechanism)) return AesWrap::kPkcs7;
  if (settings.kw && settings.kw->contains(mechanism)) return AesWrap::kRfc3394;
  if (settings.kwp && settings.kwp->contains(mechanism))
    return AesWrap::kRfc5649;
  return std::nullopt;
}

CK_RV ChooseCipher(const CK_MECHANISM& mechanism, Use use, Key key,
                   Transform& transform) {
  const Settings& settings = GetSettings();
  const CK_MECHANISM_TYPE type = mechanism.mechanism;
  const bool wraps = use == Use::kWrap || use == Use::kUnwrap;
  const Direction direction = use == Use::kEncrypt || use == Use::kWrap
                                  ? Direction::kEncrypt
                                  : Direction::kDecrypt;
  const auto usage = static_cast<CK_ATTRIBUTE_TYPE>(use);

  if (settings.single_purpose && use == Use::kDecrypt &&
      ReadAttribute<CK_KEY_TYPE>(key, CKA_KEY_TYPE) == CKK_RSA &&
      ReadAttribute<CK_BBOOL>(key, CKA_UNWRAP) == kTrue)
    return CKR_KEY_TYPE_INCONSISTENT;
  if (type == CKM_RSA_PKCS && settings.no_pkcs1_encryption) {
    return settings.vendor_codes ? kLunaOperationNotAllowed
                                 : CKR_MECHANISM_INVALID;
  }
  if (const auto gcm = settings.gcm.find(type); gcm != settings.gcm.end()) {
    if (wraps) return CKR_MECHANISM_INVALID;
    FAKE_HSM_RETURN_IF_ERROR(CheckKey(key, CKK_AES, usage));
    return MakeGcm(mechanism, gcm->second, direction, key, transform);
  }
  if (const auto wrap = AesWrapOf(type)) {
    if (!wraps && !settings.aes_wrap_encrypts) return CKR_MECHANISM_INVALID;
    FAKE_HSM_RETURN_IF_ERROR(CheckKey(key, CKK_AES, usage));
    transform = MakeAesWrap(*wrap, direction, key);
    return CKR_OK;
  }
  if (type == CKM_RSA_PKCS_OAEP && !settings.oaep_hashes.empty()) {
    FAKE_HSM_RETURN_IF_ERROR(CheckKey(key, CKK_RSA, usage));
    return MakeRsaOaep(mechanism, direction, key, transform);
  }
  if (type == CKM_RSA_AES_KEY_WRAP &&
      settings.rsa_aes_wrap != RsaAesWrap::kAbsent) {
    if (!wraps) return CKR_MECHANISM_INVALID;
    FAKE_HSM_RETURN_IF_ERROR(CheckKey(key, CKK_RSA, usage));
    return MakeRsaAesWrap(mechanism, direction, key, transform);
  }
  if (type == CKM_AES_GCM && use == Use::kEncrypt) LogCallersIv(mechanism);
  return CKR_OK;
}

}  // namespace

CK_RV GetMechanismList(CK_SLOT_ID slot, CK_MECHANISM_TYPE* list,
                       CK_ULONG* size) {
  if (size == nullptr) return CKR_ARGUMENTS_BAD;
  CK_ULONG backend_size = 0;
  FAKE_HSM_RETURN_IF_ERROR(
      Backend().C_GetMechanismList(slot, nullptr, &backend_size));
  std::vector<CK_MECHANISM_TYPE> backend_list(backend_size);
  FAKE_HSM_RETURN_IF_ERROR(
      Backend().C_GetMechanismList(slot, backend_list.data(), &backend_size));
  MechanismSet listed(backend_list.begin(), backend_list.end());
  for (const auto& [mechanism, info] : OwnMechanisms())
    listed.insert(mechanism);
  std::erase_if(listed, IsHidden);

  const CK_ULONG room = *size;
  *size = listed.size();
  if (list == nullptr) return CKR_OK;
  if (room < listed.size()) return CKR_BUFFER_TOO_SMALL;
  std::copy(listed.begin(), listed.end(), list);
  return CKR_OK;
}

CK_RV GetMechanismInfo(CK_SLOT_ID slot, CK_MECHANISM_TYPE mechanism,
                       CK_MECHANISM_INFO* info) {
  if (info == nullptr) return CKR_ARGUMENTS_BAD;
  if (IsHidden(mechanism)) return CKR_MECHANISM_INVALID;
  const auto own = OwnMechanisms().find(mechanism);
  if (own == OwnMechanisms().end())
    return Backend().C_GetMechanismInfo(slot, mechanism, info);
  *info = own->second;
  return CKR_OK;
}

CK_RV CheckMechanism(const CK_MECHANISM* mechanism) {
  if (mechanism == nullptr) return CKR_ARGUMENTS_BAD;
  const CK_MECHANISM_TYPE type = mechanism->mechanism;
  return IsAbsent(type) || GetSettings().refused.contains(type)
             ? CKR_MECHANISM_INVALID
             : CKR_OK;
}

CK_RV ChooseTransform(const CK_MECHANISM* mechanism, Use use, Key key,
                      Transform& transform) {
  FAKE_HSM_RETURN_IF_ERROR(CheckMechanism(mechanism));
  if (use == Use::kDigest) return CKR_OK;
  if (use != Use::kSign && use != Use::kVerify)
    return ChooseCipher(*mechanism, use, key, transform);
  if (mechanism->mechanism == kMlDsa && OffersPostQuantum())
    return MakeMlDsa(*mechanism, use, key, transform);
  return CKR_OK;
}

bool IsFipsRsaKeyGeneration(CK_MECHANISM_TYPE mechanism) {
  return GetSettings().fips_rsa_keygen &&
         (mechanism == kLunaAuxPrimeKeyPairGen ||
          mechanism == kLunaPrimeKeyPairGen);
}

}  // namespace fake_hsm
