#include "src/sources/service/primitive.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "absl/strings/match.h"
#include "src/model/catalogue.h"

namespace p11bench::service {

ServicePrimitive::ServicePrimitive(Connection& connection, Job job)
    : connection_(connection),
      job_(std::move(job)),
      signs_(FindAlgorithm(job_.task.algorithm)->Has(Algorithm::kSignature)),
      key_(&job_.keys->front()) {
  if (task().batch > 1) batch_.emplace(task());
}

Outcome ServicePrimitive::UseKey(size_t key) {
  key_ = &(*job_.keys)[key];
  return {};
}

Outcome ServicePrimitive::Produce(ByteView input, Message& output) {
  if (!batch_) return ProduceItems({&input, 1}, {&output, 1});
  RETURN_IF_FAILED(ProduceItems(batch_->Split(input), batch_->messages()));
  return batch_->Pack(output);
}

Outcome ServicePrimitive::Consume(ByteView input, const Message& message) {
  opened_size_ = 0;
  if (!batch_) return ConsumeItems({&input, 1}, {&message, 1});
  batch_->Unpack(message);
  return ConsumeItems(batch_->Split(input), batch_->messages());
}

Outcome ServicePrimitive::ConsumeForgery(ByteView input,
                                         const Message& message) {
  connection_.set_sends_forgery(true);
  const Outcome outcome = Consume(input, message);
  connection_.set_sends_forgery(false);
  return outcome;
}

Outcome ServicePrimitive::Confirm(ByteView input, const Message& message) {
  return signs_ ? Outcome{} : Cipher::Confirm(input, message);
}

void ServicePrimitive::ExpectToOpen(size_t input_bytes) {
  if (!signs_) Cipher::ExpectToOpen(input_bytes);
}

Outcome ServicePrimitive::AddOpened(std::optional<ByteView> plaintext) {
  if (!plaintext) return Outcome::Wrong(kLacksOutput);
  if (plaintext->size() != static_cast<size_t>(task().payload_bytes))
    return Outcome::Wrong("a decryption has the wrong length");
  std::ranges::copy(*plaintext, &opened_[opened_size_]);
  opened_size_ += plaintext->size();
  return {};
}

Outcome SetOutput(std::optional<ByteView> bytes, Message& output) {
  if (!bytes || bytes->empty()) return Outcome::Wrong(kLacksOutput);
  if (bytes->size() > output.storage.size() - output.offset)
    return Outcome::Wrong("an output has the wrong length");
  std::ranges::copy(*bytes, &output.storage[output.offset]);
  output.size = bytes->size();
  return {};
}

Outcome SetSealed(ByteView plaintext, std::optional<ByteView> iv,
                  std::optional<ByteView> ciphertext,
                  std::optional<ByteView> tag, Message& output) {
  if (!iv || !ciphertext || !tag) return Outcome::Wrong(kLacksOutput);
  if ((iv->size() != IvCounter::kGcmBytes && iv->size() != output.iv.size()) ||
      ciphertext->size() != plaintext.size() || tag->size() != kTagBytes)
    return Outcome::Wrong("a ciphertext, IV or tag has the wrong length");
  if (Reveals(*ciphertext, plaintext)) return Outcome::Wrong(kNotEncrypted);
  std::memmove(output.iv.data(), iv->data(), output.iv_size = iv->size());
  uint8_t* const out = &output.storage[output.offset];
  std::ranges::copy(*ciphertext, out);
  std::ranges::copy(*tag, out + ciphertext->size());
  output.size = ciphertext->size() + kTagBytes;
  return {};
}

bool Reveals(ByteView ciphertext, ByteView plaintext) {
  return plaintext.size() >= 8 &&
         absl::StrContains(AsText(ciphertext), AsText(plaintext));
}

}  // namespace p11bench::service
