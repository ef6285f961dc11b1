#include "tests/fake_hsm/aes_wrap.h"

#include <openssl/modes.h>

#include <algorithm>

namespace fake_hsm {
namespace {

constexpr size_t kBlockSize = 16;
constexpr size_t kHalfBlockSize = 8;

// Lets libcrypto's wrap modes run on a key that stays inside SoftHSM.
struct BlockCipher {
  static void Run(const unsigned char* input, unsigned char* output,
                  const void* context) {
    const auto& cipher = *static_cast<const BlockCipher*>(context);
    Bytes block;
    const CK_RV code =
        RunCipher(cipher.key, cipher.direction, {CKM_AES_ECB, nullptr, 0},
                  {input, kBlockSize}, block);
    if (code == CKR_OK) {
      std::copy_n(block.begin(), kBlockSize, output);
    } else {
      cipher.error = code;
    }
  }

  Key key;
  Direction direction;
  mutable CK_RV error = CKR_OK;
};

CK_RV RunMode(bool padded, Direction direction, Key key, ByteView input,
              Bytes& output) {
  const bool encrypt = direction == Direction::kEncrypt;
  const auto mode =
      padded ? (encrypt ? CRYPTO_128_wrap_pad : CRYPTO_128_unwrap_pad)
             : (encrypt ? CRYPTO_128_wrap : CRYPTO_128_unwrap);
  const CipherKey cipher_key(key, direction);
  BlockCipher cipher = {cipher_key.get(), direction};
  output.resize(input.size() + kBlockSize);
  output.resize(mode(&cipher, nullptr, output.data(), input.data(),
                     input.size(), BlockCipher::Run));
  FAKE_HSM_RETURN_IF_ERROR(cipher.error);
  if (output.empty())
    return encrypt ? CKR_DATA_LEN_RANGE : CKR_ENCRYPTED_DATA_INVALID;
  return CKR_OK;
}

CK_RV RunPkcs7(Direction direction, Key key, ByteView input, Bytes& output) {
  if (direction == Direction::kEncrypt) {
    Bytes padded(input.begin(), input.end());
    const size_t padding = kHalfBlockSize - input.size() % kHalfBlockSize;
    padded.resize(input.size() + padding, static_cast<CK_BYTE>(padding));
    return RunMode(/*padded=*/false, direction, key, padded, output);
  }
  FAKE_HSM_RETURN_IF_ERROR(
      RunMode(/*padded=*/false, direction, key, input, output));
  const CK_BYTE padding = output.back();
  if (padding == 0 || padding > kHalfBlockSize ||
      std::count(output.end() - padding, output.end(), padding) != padding)
    return CKR_ENCRYPTED_DATA_INVALID;
  output.resize(output.size() - padding);
  return CKR_OK;
}

}  // namespace

Transform MakeAesWrap(AesWrap wrap, Direction direction, Key key) {
  return [=](ByteView input, Bytes& output) {
    if (wrap == AesWrap::kPkcs7) return RunPkcs7(direction, key, input, output);
    return RunMode(wrap == AesWrap::kRfc5649, direction, key, input, output);
  };
}

}  // namespace fake_hsm
