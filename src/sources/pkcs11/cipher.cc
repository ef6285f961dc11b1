// Ciphers that need no more than a mechanism: AES-CBC, AES-CTR, AES-ECB,
// 3DES-CBC, RSA-OAEP and PKCS#1 v1.5.

#include <algorithm>

#include "src/base/status_macros.h"
#include "src/sources/pkcs11/algorithms.h"
#include "src/sources/pkcs11/implementation.h"

namespace p11bench::pkcs11 {
namespace {

struct CipherSettings {
  CK_MECHANISM_TYPE mechanism;
  size_t iv_bytes = 0;
  OaepParameters oaep{};
  size_t output_bytes = 0;
};

class TokenCipher : public Cipher<TokenPrimitive> {
 public:
  TokenCipher(Session& session, const CaseKey& key,
              const CipherSettings& settings)
      : Cipher(session, key), settings_(settings) {}

  Outcome Produce(ByteView input, Message& output) override {
    CK_OBJECT_HANDLE key = 0;
    RETURN_IF_FAILED(public_key_.Resolve(session_, key));
    output.iv_size = settings_.iv_bytes;
    // An exact buffer, because some modules leave the length as they got it.
    return Encrypt(MechanismFor(output), key, input,
                   {output.storage.data(), settings_.output_bytes},
                   output.size);
  }

  Outcome Consume(ByteView /*input*/, const Message& message) override {
    CK_OBJECT_HANDLE key = 0;
    RETURN_IF_FAILED(private_key_.Resolve(session_, key));
    return Decrypt(MechanismFor(message), key, message.bytes(), opened_,
                   opened_size_);
  }

 private:
  CK_MECHANISM MechanismFor(const Message& message) {
    if (settings_.mechanism == CKM_RSA_PKCS_OAEP)
      return Mechanism(settings_.mechanism, settings_.oaep);
    if (settings_.mechanism == CKM_AES_CTR) {
      std::ranges::copy(message.iv, ctr_.block);
      return Mechanism(settings_.mechanism, ctr_);
    }
    iv_ = message.iv;
    return {settings_.mechanism, settings_.iv_bytes > 0 ? iv_.data() : nullptr,
            settings_.iv_bytes};
  }

  CipherSettings settings_;
  IvCounter::Iv iv_{};
  CtrParameters ctr_{.counter_bits = 128, .block = {}};
};

absl::StatusOr<Scheme> BuildBlockCipher(const Context& context,
                                        const Task& task) {
  const bool des = task.algorithm == "3des-cbc";
  ASSIGN_OR_RETURN(const CaseKey key,
                   context.keys.Secret(task, des ? CKK_DES3 : CKK_AES,
                                       {CKA_ENCRYPT, CKA_DECRYPT}));
  CipherSettings settings =
      des                           ? CipherSettings{CKM_DES3_CBC, 8}
      : task.algorithm == "aes-cbc" ? CipherSettings{CKM_AES_CBC, 16}
      : task.algorithm == "aes-ctr" ? CipherSettings{CKM_AES_CTR, 16}
                                    : CipherSettings{CKM_AES_ECB};
  settings.output_bytes = (task.is_streamed() ? 0 : task.payload_bytes) + 16;
  return NewCipherScheme<TokenCipher>(context, {task}, key, settings);
}

absl::StatusOr<Scheme> BuildRsaCipher(const Context& context,
                                      const Task& task) {
  ASSIGN_OR_RETURN(const CaseKey key,
                   context.keys.PairToOpen(task, CKA_DECRYPT));
  return NewScheme<TokenCipher>(
      context, {task}, key,
      CipherSettings{.mechanism = task.oaep_hash.empty() ? CKM_RSA_PKCS
                                                         : CKM_RSA_PKCS_OAEP,
                     .oaep = OaepWith(task.oaep_hash),
                     .output_bytes = static_cast<size_t>(task.key_bits / 8)});
}

}  // namespace

const Implementation kBlockCiphers = {.build = &BuildBlockCipher};
const Implementation kRsaCiphers = {.build = &BuildRsaCipher};

}  // namespace p11bench::pkcs11
