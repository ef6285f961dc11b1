#include "src/sources/transit/primitives.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace p11bench::transit {

using service::Base64;

Outcome TransitPrimitive::Send(const char* operation, size_t items,
                               absl::FunctionRef<std::string(size_t)> fields,
                               absl::string_view shared) {
  const bool is_batch = task().batch > 1;
  body_ = is_batch ? R"({"batch_input":[{)" : "{";
  for (size_t item = 0; item < items; ++item)
    absl::StrAppend(&body_, item > 0 ? "},{" : "", fields(item));
  absl::StrAppend(&body_, is_batch ? "}]" : "", shared, "}");
  RETURN_IF_FAILED(line_.Send(
      {.call = operation,
       .path = absl::StrCat(mount_, operation, "/", key().name),
       .body = body_,
       .longest_reply = service::LongestReply(body_.size(), items)}));
  if (!is_batch) return {};
  // A batch's status can be 200 although some of its items failed.
  for (size_t item = 0; item < items; ++item) {
    if (const std::string error =
            line_.reply().TextOrEmpty(PointerTo(item, "error"));
        !error.empty())
      return service::Fault(operation, service::Meaning::kError,
                            "an item of the batch failed", error);
  }
  return line_.reply().Length("/data/batch_results") == items
             ? Outcome{}
             : Outcome::Wrong(
                   "a batch's reply has another number of items than its "
                   "request");
}

std::string TransitPrimitive::PointerTo(size_t item, const char* field) const {
  return task().batch > 1
             ? absl::StrCat("/data/batch_results/", item, "/", field)
             : absl::StrCat("/data/", field);
}

std::optional<ByteView> TransitPrimitive::Plain(size_t item,
                                                const char* field) {
  return service::FromBase64(line_.reply().Text(PointerTo(item, field)),
                             buffer_);
}

std::optional<ByteView> TransitPrimitive::Versioned(size_t item,
                                                    const char* field) {
  std::optional<absl::string_view> text =
      line_.reply().Text(PointerTo(item, field));
  return text && absl::ConsumePrefix(&*text, Prefix())
             ? service::FromBase64(text, buffer_)
             : std::nullopt;
}

std::string TransitPrimitive::Prefix() const {
  return absl::StrCat("vault:v", key().version, ":");
}

TransitCipher::TransitCipher(Line& line, const service::Job& job,
                             std::string mount, bool pins_version)
    : TransitPrimitive(line, job, std::move(mount)),
      is_gcm_(task().algorithm == "aes-gcm") {
  if (!aad().empty())
    settings_ = absl::StrCat(R"(,"associated_data":")", Base64(aad()), R"(")");
  if (task().algorithm == "rsa-pkcs1")
    settings_ = R"(,"padding_scheme":"pkcs1v15")";
  // Somebody may rotate an existing key meanwhile.
  if (pins_version)
    version_ = absl::StrCat(R"(,"key_version":)", key().version);
}

Outcome TransitCipher::IssueDataKey(std::span<uint8_t> key, Message& wrapped) {
  RETURN_IF_FAILED(Send("datakey/plaintext", 1, [&](size_t) {
    return absl::StrCat(R"("bits":)", 8 * key.size(), version_);
  }));
  const std::optional<ByteView> drawn = Plain(0, "plaintext");
  if (!drawn || drawn->size() != key.size())
    return Outcome::Wrong("a data key is missing, or has the wrong length");
  std::ranges::copy(*drawn, key.begin());
  return ReadCiphertext(0, key, wrapped);
}

Outcome TransitCipher::ProduceItems(Inputs inputs, std::span<Message> outputs) {
  // Vault makes a key that it does not find, unless its type is one that it
  // does not know. For a key that exists, it ignores the type.
  RETURN_IF_FAILED(Send(
      "encrypt", inputs.size(),
      [&](size_t item) {
        return absl::StrCat(R"("plaintext":")", Base64(inputs[item]), R"(")",
                            settings_, version_);
      },
      R"(,"type":"never-create")"));
  for (size_t item = 0; item < inputs.size(); ++item)
    RETURN_IF_FAILED(ReadCiphertext(item, inputs[item], outputs[item]));
  return {};
}

Outcome TransitCipher::ReadCiphertext(size_t item, ByteView plaintext,
                                      Message& output) {
  constexpr size_t kIv = IvCounter::kGcmBytes;
  const std::optional<ByteView> bytes = Versioned(item, "ciphertext");
  if (!is_gcm_) return service::SetOutput(bytes, output);
  if (!bytes || bytes->size() < kIv + service::kTagBytes)
    return Outcome::Wrong(service::kLacksOutput);
  return service::SetSealed(
      plaintext, bytes->first(kIv),
      bytes->subspan(kIv, bytes->size() - kIv - service::kTagBytes),
      bytes->last(service::kTagBytes), output);
}

Outcome TransitCipher::ConsumeItems(Inputs /*inputs*/,
                                    std::span<const Message> messages) {
  const std::string prefix = Prefix();
  RETURN_IF_FAILED(Send("decrypt", messages.size(), [&](size_t item) {
    // The IV's 12 bytes are whole groups of base64, so the two can be joined.
    return absl::StrCat(R"("ciphertext":")", prefix,
                        Base64(service::IvOf(messages[item])),
                        Base64(messages[item].bytes()), R"(")", settings_);
  }));
  for (size_t item = 0; item < messages.size(); ++item)
    RETURN_IF_FAILED(AddOpened(Plain(item, "plaintext")));
  return {};
}

TransitSignature::TransitSignature(Line& line, const service::Job& job,
                                   std::string mount)
    : TransitPrimitive(line, job, std::move(mount)) {
  if (task().algorithm == "ed25519") return;
  digester_ = openssl::Digester::For(ItemOf(task())).value();
  settings_ = absl::StrCat(R"(,"prehashed":true,"hash_algorithm":"sha2-)",
                           8 * digester_->size(), R"(")");
  if (task().algorithm == "rsa-pss")
    settings_ += R"(,"signature_algorithm":"pss","salt_length":"hash")";
  if (task().algorithm == "rsa-pkcs1-sign")
    settings_ += R"(,"signature_algorithm":"pkcs1v15")";
}

std::string TransitSignature::InputField(ByteView input) {
  std::array<uint8_t, EVP_MAX_MD_SIZE> digest{};
  // A digest that failed would give a signature that fails its check.
  if (digester_) {
    (void)digester_->Hash(input, digest.data());
    input = {digest.data(), digester_->size()};
  }
  return absl::StrCat(R"("input":")", Base64(input), R"(")");
}

Outcome TransitSignature::ProduceItems(Inputs inputs,
                                       std::span<Message> outputs) {
  RETURN_IF_FAILED(Send(
      "sign", inputs.size(),
      [&](size_t item) { return InputField(inputs[item]); },
      absl::StrCat(settings_, R"(,"key_version":)", key().version)));
  for (size_t item = 0; item < inputs.size(); ++item)
    RETURN_IF_FAILED(
        service::SetOutput(Versioned(item, "signature"), outputs[item]));
  return {};
}

Outcome TransitSignature::ConsumeItems(Inputs inputs,
                                       std::span<const Message> messages) {
  const std::string prefix = Prefix();
  RETURN_IF_FAILED(Send(
      "verify", inputs.size(),
      [&](size_t item) {
        return absl::StrCat(InputField(inputs[item]), R"(,"signature":")",
                            prefix, Base64(messages[item].bytes()), R"(")");
      },
      settings_));
  for (size_t item = 0; item < inputs.size(); ++item) {
    if (line_.reply().Flag(PointerTo(item, "valid")) != true)
      return Outcome::Wrong(service::kGoodSignatureRefused);
  }
  return {};
}

}  // namespace p11bench::transit
