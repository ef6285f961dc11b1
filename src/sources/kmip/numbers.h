// The numbers of OASIS's KMIP specification that p11bench uses.

#ifndef P11BENCH_SRC_SOURCES_KMIP_NUMBERS_H_
#define P11BENCH_SRC_SOURCES_KMIP_NUMBERS_H_

#include <compare>
#include <cstdint>

namespace p11bench::kmip {

enum class Tag : uint32_t {
  kAttribute = 0x420008,
  kAttributeIndex = 0x420009,
  kAttributeName = 0x42000A,
  kAttributeValue = 0x42000B,
  kBatchCount = 0x42000D,
  kBatchErrorContinuationOption = 0x42000E,
  kBatchItem = 0x42000F,
  kBlockCipherMode = 0x420011,
  kCommonTemplateAttribute = 0x42001F,
  kCryptographicAlgorithm = 0x420028,
  kCryptographicDomainParameters = 0x420029,
  kCryptographicLength = 0x42002A,
  kCryptographicParameters = 0x42002B,
  kCryptographicUsageMask = 0x42002C,
  kHashingAlgorithm = 0x420038,
  kIvCounterNonce = 0x42003D,
  kKeyBlock = 0x420040,
  kKeyFormatType = 0x420042,
  kKeyMaterial = 0x420043,
  kKeyValue = 0x420045,
  kLink = 0x42004A,
  kLinkType = 0x42004B,
  kLinkedObjectIdentifier = 0x42004C,
  kName = 0x420053,
  kNameType = 0x420054,
  kNameValue = 0x420055,
  kObjectGroup = 0x420056,
  kObjectType = 0x420057,
  kOperation = 0x42005C,
  kPaddingMethod = 0x42005F,
  kPrivateKeyTemplateAttribute = 0x420065,
  kPrivateKeyUniqueIdentifier = 0x420066,
  kProtocolVersion = 0x420069,
  kProtocolVersionMajor = 0x42006A,
  kProtocolVersionMinor = 0x42006B,
  kPublicKey = 0x42006D,
  kPublicKeyTemplateAttribute = 0x42006E,
  kPublicKeyUniqueIdentifier = 0x42006F,
  kQueryFunction = 0x420074,
  kRecommendedCurve = 0x420075,
  kRequestHeader = 0x420077,
  kRequestMessage = 0x420078,
  kRequestPayload = 0x420079,
  kResponseMessage = 0x42007B,
  kResponsePayload = 0x42007C,
  kResultMessage = 0x42007D,
  kResultReason = 0x42007E,
  kResultStatus = 0x42007F,
  kRevocationReason = 0x420081,
  kRevocationReasonCode = 0x420082,
  kState = 0x42008D,
  kSymmetricKey = 0x42008F,
  kTemplateAttribute = 0x420091,
  kUniqueBatchItemId = 0x420093,
  kUniqueIdentifier = 0x420094,
  kValidityIndicator = 0x42009B,
  kVendorIdentification = 0x42009D,
  kData = 0x4200C2,
  kSignatureData = 0x4200C3,
  kRandomIv = 0x4200C5,
  kIvLength = 0x4200CD,
  kTagLength = 0x4200CE,
  kOffsetItems = 0x4200D4,
  kAdditionalData = 0x4200FE,
  kAuthenticationTag = 0x4200FF,
  kSaltLength = 0x420100,
  kMaskGenerator = 0x420101,
  kMaskGeneratorHashingAlgorithm = 0x420102,
  kAttributes = 0x420125,
  kCommonAttributes = 0x420126,
  kPrivateKeyAttributes = 0x420127,
  kPublicKeyAttributes = 0x420128,
  kAttributeReference = 0x42013B,
  kCurrentAttribute = 0x42013C,
  kNewAttribute = 0x42013D,
};

struct Verb {
  const char* name;
  uint32_t number;
  bool is_slow = false;  // It makes keys.
};
inline constexpr Verb kCreate{"Create", 0x01, true};
inline constexpr Verb kCreateKeyPair{"CreateKeyPair", 0x02, true};
inline constexpr Verb kRegister{"Register", 0x03};
inline constexpr Verb kLocate{"Locate", 0x08};
inline constexpr Verb kGet{"Get", 0x0A};
inline constexpr Verb kGetAttributes{"GetAttributes", 0x0B};
inline constexpr Verb kModifyAttribute{"ModifyAttribute", 0x0E};
inline constexpr Verb kActivate{"Activate", 0x12};
inline constexpr Verb kRevoke{"Revoke", 0x13};
inline constexpr Verb kDestroy{"Destroy", 0x14};
inline constexpr Verb kQuery{"Query", 0x18};
inline constexpr Verb kDiscoverVersions{"DiscoverVersions", 0x1E};
inline constexpr Verb kEncrypt{"Encrypt", 0x1F};
inline constexpr Verb kDecrypt{"Decrypt", 0x20};
inline constexpr Verb kSign{"Sign", 0x21};
inline constexpr Verb kSignatureVerify{"SignatureVerify", 0x22};

enum ObjectType : uint32_t {
  kSymmetricKey = 2,
  kPublicKey = 3,
  kPrivateKey = 4
};
enum KeyAlgorithm : uint32_t { kAes = 3, kRsa = 4, kEcdsa = 6, kEc = 26 };
enum Padding : uint32_t { kNoPadding = 1, kOaep = 2, kPkcs1 = 8, kPss = 10 };
enum KeyFormat : uint32_t { kRawFormat = 1, kPkcs1Format = 3, kX509Format = 5 };
enum KeyState : uint32_t {
  kPreActive = 1,
  kActive = 2,
  kDestroyed = 5,
  kDestroyedCompromised = 6
};
enum Usage : uint32_t {
  kToSign = 1,
  kToVerify = 2,
  kToEncrypt = 4,
  kToDecrypt = 8
};

struct Version {
  auto operator<=>(const Version&) const = default;

  uint32_t major_number = 1;
  uint32_t minor_number = 4;
};

}  // namespace p11bench::kmip

#endif  // P11BENCH_SRC_SOURCES_KMIP_NUMBERS_H_
