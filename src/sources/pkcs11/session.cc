#include "src/sources/pkcs11/session.h"

#include <algorithm>
#include <array>
#include <utility>

#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/crypto/verification.h"

namespace p11bench::pkcs11 {

void Session::NoteFailure(CK_RV code) {
  const absl::StatusCode meaning = MeaningOf({"", code});
  if (IsGone(code) ? !expects_gone_
                   : meaning != absl::StatusCode::kUnimplemented &&
                         meaning != absl::StatusCode::kInternal)
    ++connection_.upsets;
  if (code == CKR_KEY_TYPE_INCONSISTENT ||
      code == CKR_KEY_FUNCTION_NOT_PERMITTED ||
      code == CKR_UNWRAPPING_KEY_TYPE_INCONSISTENT ||
      code == CKR_WRAPPING_KEY_TYPE_INCONSISTENT)
    connection_.key_refused = true;
}

bool Session::Widen(Connection::Output kind, ByteView tried, CK_ULONG wanted) {
  constexpr size_t kMostSlack = size_t{16} << 20;
  if (wanted <= tried.size() || wanted - tried.size() > kMostSlack)
    return false;
  connection_.room[kind] = wanted;
  roomy_.resize(std::max<size_t>(roomy_.size(), wanted));
  return true;
}

std::span<uint8_t> Session::Roomy(Connection::Output kind, size_t expected) {
  const size_t room = connection_.room[kind];
  if (roomy_.size() < room) roomy_.resize(room);
  // A call that writes too little must not pass on old bytes.
  std::fill_n(roomy_.begin(), std::min(room, expected), 0);
  return {roomy_.data(), room};
}

Outcome Session::Deliver(Outcome outcome, std::span<uint8_t> result,
                         std::span<uint8_t> out, size_t& size) {
  size = 0;
  RETURN_IF_FAILED(outcome);
  const bool is_in_place = result.data() == out.data();
  if (result.size() > out.size())
    return Outcome::Wrong(
        is_in_place ? "a call reported more output than its buffer holds"
                    : "an output is longer than the standard allows");
  size = result.size();
  if (!is_in_place) [[unlikely]]
    std::ranges::copy(result, out.begin());
  return {};
}

template <typename Init, typename Run, typename Final>
Outcome Session::Transform(Connection::Output kind, Init init, Run run,
                           Final abandon, std::span<uint8_t> out,
                           size_t& size) {
  Outcome started = init();
  if (started.code == CKR_OPERATION_ACTIVE) [[unlikely]] {
    // Some modules leave an operation open after an error.
    CK_ULONG length = out.size();
    (void)abandon(&length);
    started = init();
  }
  RETURN_IF_FAILED(started);
  int calls = 0;
  return WithBuffer(kind, out, size, [&](CK_BYTE* buffer, CK_ULONG* length) {
    const Outcome ran = run(buffer, length);
    // And some end it when the buffer is too small.
    if (++calls == 1 || ran.code != CKR_OPERATION_NOT_INITIALIZED) [[likely]]
      return ran;
    RETURN_IF_FAILED(init());
    return run(buffer, length);
  });
}

Outcome Session::Encrypt(CK_MECHANISM mechanism, CK_OBJECT_HANDLE key,
                         ByteView in, std::span<uint8_t> out, size_t& size) {
  return Transform(
      Connection::kEncrypted,
      [&] { return SESSION_CALL(*this, C_EncryptInit, &mechanism, key); },
      [&](CK_BYTE* buffer, CK_ULONG* length) {
        return SESSION_WORK(*this, C_Encrypt, Input(in.data()), in.size(),
                            buffer, length);
      },
      [&](CK_ULONG* length) {
        return SESSION_CALL(*this, C_EncryptFinal, out.data(), length);
      },
      out, size);
}

Outcome Session::Decrypt(CK_MECHANISM mechanism, CK_OBJECT_HANDLE key,
                         ByteView in, std::span<uint8_t> out, size_t& size) {
  return Transform(
      Connection::kDecrypted,
      [&] { return SESSION_CALL(*this, C_DecryptInit, &mechanism, key); },
      [&](CK_BYTE* buffer, CK_ULONG* length) {
        return SESSION_WORK(*this, C_Decrypt, Input(in.data()), in.size(),
                            buffer, length);
      },
      [&](CK_ULONG* length) {
        return SESSION_CALL(*this, C_DecryptFinal, out.data(), length);
      },
      out, size);
}

Outcome Session::Sign(CK_MECHANISM mechanism, CK_OBJECT_HANDLE key, ByteView in,
                      std::span<uint8_t> out, size_t& size) {
  return Transform(
      Connection::kSigned,
      [&] { return SESSION_CALL(*this, C_SignInit, &mechanism, key); },
      [&](CK_BYTE* buffer, CK_ULONG* length) {
        return SESSION_WORK(*this, C_Sign, Input(in.data()), in.size(), buffer,
                            length);
      },
      [&](CK_ULONG* length) {
        return SESSION_CALL(*this, C_SignFinal, out.data(), length);
      },
      out, size);
}

Outcome Session::Digest(CK_MECHANISM mechanism, ByteView in,
                        std::span<uint8_t> out, size_t& size) {
  return Transform(
      Connection::kSigned,
      [&] { return SESSION_CALL(*this, C_DigestInit, &mechanism); },
      [&](CK_BYTE* buffer, CK_ULONG* length) {
        return SESSION_WORK(*this, C_Digest, Input(in.data()), in.size(),
                            buffer, length);
      },
      [&](CK_ULONG* length) {
        return SESSION_CALL(*this, C_DigestFinal, out.data(), length);
      },
      out, size);
}

Outcome Session::CipherMessage(bool encrypt, CK_OBJECT_HANDLE key,
                               GcmMessageParameters& parameters, ByteView aad,
                               ByteView in, std::span<uint8_t> out,
                               size_t& size) {
  const MessageCalls& calls =
      encrypt ? module_.functions_3_0->encrypt : module_.functions_3_0->decrypt;
  if (messages_ != &calls || message_key_ != key) {
    CK_MECHANISM mechanism = Mechanism(CKM_AES_GCM);
    RETURN_IF_FAILED(
        Call(encrypt ? "C_MessageEncryptInit" : "C_MessageDecryptInit", false,
             calls.init, &mechanism, key));
    message_key_ = key;
  }
  messages_ = nullptr;
  const Outcome outcome = WithBuffer(
      encrypt ? Connection::kEncrypted : Connection::kDecrypted, out, size,
      [&](CK_BYTE* buffer, CK_ULONG* length) {
        return Work(encrypt ? "C_EncryptMessage" : "C_DecryptMessage", false,
                    calls.run, &parameters, sizeof(parameters),
                    Input(aad.data()), aad.size(), Input(in.data()), in.size(),
                    buffer, length);
      });
  messages_ = &calls;
  // Modules differ in whether an error ends the operation.
  if (!outcome.ok()) EndMessages();
  return outcome;
}

void Session::EndMessages() {
  if (const MessageCalls* calls = std::exchange(messages_, nullptr))
    (void)Invoke("ending a message operation", false, calls->end, handle_);
}

Outcome Session::Verify(CK_MECHANISM mechanism, CK_OBJECT_HANDLE key,
                        ByteView in, ByteView signature) {
  Outcome started = SESSION_CALL(*this, C_VerifyInit, &mechanism, key);
  if (started.code == CKR_OPERATION_ACTIVE) [[unlikely]] {
    (void)SESSION_CALL(*this, C_VerifyFinal, Input(signature.data()),
                       signature.size());
    started = SESSION_CALL(*this, C_VerifyInit, &mechanism, key);
  }
  RETURN_IF_FAILED(started);
  return SESSION_WORK(*this, C_Verify, Input(in.data()), in.size(),
                      Input(signature.data()), signature.size());
}

Outcome Session::Wrap(CK_MECHANISM mechanism, CK_OBJECT_HANDLE wrapping_key,
                      CK_OBJECT_HANDLE key, std::span<uint8_t> out,
                      size_t& size) {
  return WithBuffer(Connection::kWrapped, out, size,
                    [&](CK_BYTE* buffer, CK_ULONG* length) {
                      return SESSION_WORK(*this, C_WrapKey, &mechanism,
                                          wrapping_key, key, buffer, length);
                    });
}

Outcome Session::Unwrap(CK_MECHANISM mechanism, CK_OBJECT_HANDLE unwrapping_key,
                        ByteView wrapped, Attributes& attributes,
                        CK_OBJECT_HANDLE& key) {
  return SESSION_WORK(*this, C_UnwrapKey, &mechanism, unwrapping_key,
                      Input(wrapped.data()), wrapped.size(), attributes.data(),
                      attributes.size(), &key);
}

Outcome Session::Read(CK_OBJECT_HANDLE object, CK_ATTRIBUTE_TYPE type,
                      std::span<uint8_t> out, size_t& size) {
  CK_ATTRIBUTE attribute{type, out.data(), out.size()};
  const Outcome read =
      SESSION_WORK(*this, C_GetAttributeValue, object, &attribute, CK_ULONG{1});
  if (read.ok() && attribute.ulValueLen == CK_UNAVAILABLE_INFORMATION)
    return {read.call, CKR_ATTRIBUTE_TYPE_INVALID};
  return Deliver(read, {out.data(), attribute.ulValueLen}, out, size);
}

Outcome Session::StartSearch(Attributes& attributes) {
  const auto start = [&] {
    return SESSION_CALL(*this, C_FindObjectsInit, attributes.data(),
                        attributes.size());
  };
  const Outcome started = start();
  if (started.code != CKR_OPERATION_ACTIVE) return started;
  (void)EndSearch({});
  return start();
}

Outcome Session::Search(std::span<CK_OBJECT_HANDLE> out, size_t& found) {
  CK_ULONG size = 0;
  const Outcome searched =
      SESSION_WORK(*this, C_FindObjects, out.data(), out.size(), &size);
  found = searched.ok() ? std::min<size_t>(size, out.size()) : 0;
  return searched;
}

Outcome Session::EndSearch(Outcome searched) {
  const Outcome ended = SESSION_CALL(*this, C_FindObjectsFinal);
  return searched.ok() ? ended : searched;
}

Outcome Session::FindSome(Attributes& attributes,
                          std::span<CK_OBJECT_HANDLE> out, size_t& found) {
  RETURN_IF_FAILED(StartSearch(attributes));
  return EndSearch(Search(out, found));
}

absl::Status Session::Retried(const std::function<Outcome()>& call) const {
  return WithRetries([&] { return Explain(call()); });
}

absl::StatusOr<std::vector<CK_OBJECT_HANDLE>> Session::FindAll(
    Attributes attributes) {
  std::vector<CK_OBJECT_HANDLE> all;
  RETURN_IF_ERROR(Retried([&] {
    all.clear();
    std::array<CK_OBJECT_HANDLE, 256> batch{};
    size_t found = 0;
    return FindEach(attributes, batch, found, [&](auto some) {
      all.insert(all.end(), some.begin(), some.end());
    });
  }));
  return all;
}

absl::StatusOr<Bytes> Session::Attribute(CK_OBJECT_HANDLE object,
                                         CK_ATTRIBUTE_TYPE type) {
  Bytes bytes(4096);  // More than any public key.
  size_t size = 0;
  RETURN_IF_ERROR(Retried([&] { return Read(object, type, bytes, size); }));
  bytes.resize(size);
  return bytes;
}

absl::StatusOr<CK_ULONG> Session::NumberAttribute(CK_OBJECT_HANDLE object,
                                                  CK_ATTRIBUTE_TYPE type) {
  CK_ULONG number = 0;
  size_t size = 0;
  RETURN_IF_ERROR(Retried([&] {
    return Read(object, type,
                {reinterpret_cast<uint8_t*>(&number), sizeof(number)}, size);
  }));
  return number;
}

}  // namespace p11bench::pkcs11
