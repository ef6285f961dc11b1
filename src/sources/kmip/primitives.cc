#include "src/sources/kmip/primitives.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "src/model/catalogue.h"
#include "src/sources/openssl/digest.h"

namespace p11bench::kmip {
namespace {

constexpr uint32_t kGcm = 9;
constexpr uint32_t kMgf1 = 1;

uint32_t HashNumber(const std::string& name) {
  const std::map<std::string, uint32_t> numbers = {
      {"sha1", 4}, {"sha224", 5}, {"sha256", 6}, {"sha384", 7}, {"sha512", 8}};
  return numbers.at(absl::AsciiStrToLower(name));
}

Writer Parameters(absl::FunctionRef<void(Writer&)> fill) {
  Writer out;
  out.Structure(Tag::kCryptographicParameters, [&] { fill(out); });
  return out;
}

std::vector<Form> GcmForms() {
  const auto parameters = [](uint32_t server_iv_bits) {
    return Parameters([&](Writer& out) {
      out.Enumeration(Tag::kBlockCipherMode, kGcm)
          .Enumeration(Tag::kCryptographicAlgorithm, kAes);
      if (server_iv_bits > 0)
        out.Boolean(Tag::kRandomIv, true)
            .Integer(Tag::kIvLength, server_iv_bits);
      out.Integer(Tag::kTagLength, service::kTagBytes);
    });
  };
  return {{"with our IV", parameters(0), {{"gcm_iv", "caller"}}},
          {"with the server's IV", parameters(96), {{"gcm_iv", "server"}}, 12},
          {"with the server's long IV",
           parameters(128),
           {{"gcm_iv", "server"}, {"iv_bytes", "16"}},
           16}};
}

// `hash` and `padding` may be 0. With `names_mask`, nothing is left to
// defaults.
Writer PairParameters(uint32_t algorithm, uint32_t padding, uint32_t hash,
                      bool names_mask = false) {
  return Parameters([&](Writer& out) {
    if (padding != 0) out.Enumeration(Tag::kPaddingMethod, padding);
    if (hash != 0) out.Enumeration(Tag::kHashingAlgorithm, hash);
    out.Enumeration(Tag::kCryptographicAlgorithm, algorithm);
    if (!names_mask) return;
    if (padding == kPss) out.Integer(Tag::kSaltLength, 32);
    out.Enumeration(Tag::kMaskGenerator, kMgf1)
        .Enumeration(Tag::kMaskGeneratorHashingAlgorithm, hash);
  });
}

}  // namespace

std::vector<Form> FormsOf(const Task& task) {
  const std::string& name = task.algorithm;
  if (name == "aes-gcm") return GcmForms();
  if (name == "rsa-pkcs1") return {{"", PairParameters(kRsa, kPkcs1, 0)}};
  if (!task.oaep_hash.empty()) {
    const uint32_t hash = HashNumber(task.oaep_hash);
    if (name == "rsa-oaep")
      return {
          {"naming the mask function", PairParameters(kRsa, kOaep, hash, true)},
          {.name = "naming only the hash",
           .parameters = PairParameters(kRsa, kOaep, hash),
           .is_vendors = true}};
    // Cosmian has asked for CKM_RSA_AES_KEY_WRAP in both of these ways.
    return {{.name = "as RSA without padding",
             .parameters = PairParameters(kRsa, kNoPadding, hash),
             .is_vendors = true},
            {.name = "as AES with OAEP",
             .parameters = PairParameters(kAes, kOaep, hash),
             .is_vendors = true}};
  }
  const uint32_t hash = HashNumber(openssl::Digester::NameFor(task));
  const std::map<std::string, std::string> variant = {{"digest", "on-server"}};
  if (name == "ecdsa") return {{"", PairParameters(kEcdsa, 0, hash), variant}};
  if (name == "rsa-pkcs1-sign")
    return {{"", PairParameters(kRsa, kPkcs1, hash), variant}};
  return {{.name = "naming the salt's length",
           .parameters = PairParameters(kRsa, kPss, hash, true),
           .variant = variant,
           .any_salt = true},
          {.name = "naming only the hash",
           .parameters = PairParameters(kRsa, kPss, hash),
           .variant = {{"digest", "on-server"}, {"salt", "the server's"}},
           .any_salt = true}};
}

KmipPrimitive::KmipPrimitive(Line& line, const service::Job& job,
                             std::shared_ptr<const Form> form)
    : ServicePrimitive(line, job),
      line_(line),
      form_(std::move(form)),
      is_gcm_(task().algorithm == "aes-gcm"),
      signs_(FindAlgorithm(task().algorithm)->Has(Algorithm::kSignature)) {}

Writer& KmipPrimitive::Begin(Writer& out, bool with_public_half) const {
  const bool is_public =
      key().id.empty() || (with_public_half && !key().public_id.empty());
  return out
      .Text(Tag::kUniqueIdentifier, is_public ? key().public_id : key().id)
      .Append(form_->parameters);
}

Outcome KmipPrimitive::ProduceItems(Inputs inputs, std::span<Message> outputs) {
  RETURN_IF_FAILED(line_.Send(
      signs_ ? kSign : kEncrypt, inputs.size(), [&](Writer& out, size_t item) {
        Begin(out, !signs_).ByteString(Tag::kData, inputs[item]);
        if (is_gcm_ && form_->server_iv_bytes == 0) {
          ivs_.Next(outputs[item].iv);
          outputs[item].iv_size = IvCounter::kGcmBytes;
          out.ByteString(Tag::kIvCounterNonce, service::IvOf(outputs[item]));
        }
        if (!aad().empty()) out.ByteString(Tag::kAdditionalData, aad());
      }));
  for (size_t item = 0; item < inputs.size(); ++item) {
    const Item payload = line_.payload(item);
    RETURN_IF_FAILED(
        is_gcm_ ? ReadSealed(payload, inputs[item], outputs[item])
                : service::SetOutput(
                      payload[signs_ ? Tag::kSignatureData : Tag::kData]
                          .ByteString(),
                      outputs[item]));
  }
  return {};
}

Outcome KmipPrimitive::ReadSealed(Item payload, ByteView plaintext,
                                  Message& output) const {
  std::optional<ByteView> iv = payload[Tag::kIvCounterNonce].ByteString();
  if (!iv && form_->server_iv_bytes == 0) iv = service::IvOf(output);
  if (iv &&
      iv->size() != std::max(form_->server_iv_bytes, IvCounter::kGcmBytes))
    return service::Fault(kEncrypt.name, service::Meaning::kUnsupported,
                          "the server's IV has another length");
  const std::optional<ByteView> data = payload[Tag::kData].ByteString();
  return service::SetSealed(
      plaintext, iv, data || !plaintext.empty() ? data : ByteView(),
      payload[Tag::kAuthenticationTag].ByteString(), output);
}

Outcome KmipPrimitive::ConsumeItems(Inputs inputs,
                                    std::span<const Message> messages) {
  constexpr uint32_t kValid = 1;
  RETURN_IF_FAILED(line_.Send(
      signs_ ? kSignatureVerify : kDecrypt, inputs.size(),
      [&](Writer& out, size_t item) {
        const Message& message = messages[item];
        Begin(out, signs_)
            .ByteString(Tag::kData, signs_    ? inputs[item]
                                    : is_gcm_ ? service::CiphertextOf(message)
                                              : message.bytes());
        if (signs_) out.ByteString(Tag::kSignatureData, message.bytes());
        if (!is_gcm_) return;
        out.ByteString(Tag::kIvCounterNonce, service::IvOf(message));
        if (!aad().empty()) out.ByteString(Tag::kAdditionalData, aad());
        out.ByteString(Tag::kAuthenticationTag, service::TagOf(message));
      }));
  for (size_t item = 0; item < inputs.size(); ++item) {
    const Item payload = line_.payload(item);
    if (!signs_) {
      const std::optional<ByteView> data = payload[Tag::kData].ByteString();
      RETURN_IF_FAILED(
          AddOpened(data || task().payload_bytes > 0 ? data : ByteView()));
    } else if (payload[Tag::kValidityIndicator].Number() != kValid) {
      return Outcome::Wrong(service::kGoodSignatureRefused);
    }
  }
  return {};
}

}  // namespace p11bench::kmip
