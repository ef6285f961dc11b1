#include "tests/fake_hsm/gcm.h"

#include <algorithm>

#include "tests/fake_hsm/counts.h"

namespace fake_hsm {
namespace {

constexpr size_t kIvSize = 12;
constexpr size_t kAppendedIvSize = 16;

struct Gcm {
  CK_RV Run(ByteView nonce, ByteView input, Bytes& output) const {
    CK_GCM_PARAMS parameters = {
        const_cast<CK_BYTE*>(nonce.data()), nonce.size(), 8 * nonce.size(),
        const_cast<CK_BYTE*>(aad.data()),   aad.size(),   tag_bits};
    return RunCipher(key, direction,
                     {CKM_AES_GCM, &parameters, sizeof(parameters)}, input,
                     output);
  }

  Key key;
  Direction direction;
  Bytes aad;
  CK_ULONG tag_bits;
};

std::optional<CK_GCM_PARAMS> ReadParameters(const CK_MECHANISM& mechanism) {
  struct WithoutIvBits {
    CK_BYTE* iv;
    CK_ULONG iv_size;
    CK_BYTE* aad;
    CK_ULONG aad_size;
    CK_ULONG tag_bits;
  };
  if (!GetSettings().short_gcm_params) {
    const auto* whole = ParametersOf<CK_GCM_PARAMS>(mechanism);
    return whole != nullptr ? std::optional(*whole) : std::nullopt;
  }
  const auto* given = ParametersOf<WithoutIvBits>(mechanism);
  if (given == nullptr) return std::nullopt;
  return CK_GCM_PARAMS{given->iv,  given->iv_size,  8 * given->iv_size,
                       given->aad, given->aad_size, given->tag_bits};
}

bool AcceptsIv(GcmIv style, Direction direction, ByteView iv) {
  if (style == GcmIv::kPrepended) return iv.empty();
  if (style == GcmIv::kCaller || direction == Direction::kDecrypt)
    return !iv.empty();
  if (style == GcmIv::kAppended) return iv.empty();
  const bool zeroed =
      std::all_of(iv.begin(), iv.end(), [](CK_BYTE byte) { return byte == 0; });
  return iv.size() == kIvSize && (zeroed || style == GcmIv::kOverwritten);
}

Transform Encryption(const Gcm& gcm, GcmIv style,
                     std::span<CK_BYTE> callers_iv) {
  const Bytes iv =
      style == GcmIv::kCaller
          ? Bytes(callers_iv.begin(), callers_iv.end())
          : RandomBytes(style == GcmIv::kAppended ? kAppendedIvSize : kIvSize);
  LogGcmIv(iv);
  return [=](ByteView input, Bytes& output) -> CK_RV {
    FAKE_HSM_RETURN_IF_ERROR(gcm.Run(iv, input, output));
    if (style == GcmIv::kAppended) {
      output.insert(output.end(), iv.begin(), iv.end());
    } else if (style == GcmIv::kPrepended) {
      output.insert(output.begin(), iv.begin(), iv.end());
    } else if (style != GcmIv::kCaller) {
      // As late as any vendor does it: the buffer must outlive C_EncryptInit.
      std::copy(iv.begin(), iv.end(), callers_iv.begin());
    }
    return CKR_OK;
  };
}

Transform Decryption(const Gcm& gcm, GcmIv style, ByteView callers_iv) {
  const Bytes iv(callers_iv.begin(), callers_iv.end());
  return [=](ByteView input, Bytes& output) -> CK_RV {
    if (style != GcmIv::kPrepended) return gcm.Run(iv, input, output);
    if (input.size() < kIvSize) return CKR_ENCRYPTED_DATA_LEN_RANGE;
    return gcm.Run(input.first(kIvSize), input.subspan(kIvSize), output);
  };
}

}  // namespace

CK_RV MakeGcm(const CK_MECHANISM& mechanism, GcmIv style, Direction direction,
              Key key, Transform& transform) {
  const std::optional<CK_GCM_PARAMS> parameters = ReadParameters(mechanism);
  if (!parameters) return CKR_MECHANISM_PARAM_INVALID;
  const std::span<CK_BYTE> iv(
      parameters->pIv, parameters->pIv == nullptr ? 0 : parameters->ulIvLen);
  if (!AcceptsIv(style, direction, iv)) return CKR_MECHANISM_PARAM_INVALID;
  if (GetSettings().check_iv_bits && parameters->ulIvBits != 8 * iv.size())
    return CKR_MECHANISM_PARAM_INVALID;
  const Gcm gcm = {
      key, direction,
      Bytes(parameters->pAAD, parameters->pAAD + parameters->ulAADLen),
      parameters->ulTagBits};
  transform = direction == Direction::kEncrypt ? Encryption(gcm, style, iv)
                                               : Decryption(gcm, style, iv);
  return CKR_OK;
}

void LogCallersIv(const CK_MECHANISM& mechanism) {
  const auto* parameters = ParametersOf<CK_GCM_PARAMS>(mechanism);
  if (parameters != nullptr && parameters->pIv != nullptr)
    LogGcmIv({parameters->pIv, parameters->ulIvLen});
}

}  // namespace fake_hsm
