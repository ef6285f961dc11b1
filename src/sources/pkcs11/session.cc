#include "src/sources/pkcs11/session.h"

#include <array>

#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/crypto/verification.h"
#include "src/sources/run_tag.h"

namespace p11bench::pkcs11 {
namespace {

Outcome TakeLength(Outcome outcome, CK_ULONG length, std::span<uint8_t> out,
                   size_t& size) {
  size = outcome.ok() && length <= out.size() ? length : 0;
  return outcome.ok() && length > out.size()
             ? Outcome::Wrong(
                   "a call reported more output than its buffer holds")
             : outcome;
}

// Session objects are all this process's own, and its token objects have
// labels.
bool IsForeign(Session& session, CK_OBJECT_HANDLE object) {
  if (session.Attribute(object, CKA_TOKEN).value_or(Bytes()) != Bytes{CK_TRUE})
    return false;
  const absl::StatusOr<Bytes> label = session.Attribute(object, CKA_LABEL);
  return label.ok() && OwnerOf(std::string(label->begin(), label->end())) ==
                           LabelOwner::kNotOurs;
}

}  // namespace

template <typename Init, typename Run, typename Final>
Outcome Session::Transform(Init init, Run run, Final abandon,
                           std::span<uint8_t> out, size_t& size) {
  CK_ULONG length = out.size();
  Outcome started = init();
  if (started.code == CKR_OPERATION_ACTIVE) [[unlikely]] {
    // Some modules leave an operation open after an error.
    (void)abandon(&length);
    length = out.size();
    started = init();
  }
  RETURN_IF_FAILED(started);
  const Outcome ran = run(&length);
  return TakeLength(ran, length, out, size);
}

Outcome Session::Encrypt(CK_MECHANISM mechanism, CK_OBJECT_HANDLE key,
                         ByteView in, std::span<uint8_t> out, size_t& size) {
  return Transform(
      [&] { return SESSION_CALL(*this, C_EncryptInit, &mechanism, key); },
      [&](CK_ULONG* length) {
        return SESSION_WORK(*this, C_Encrypt, Input(in.data()), in.size(),
                            out.data(), length);
      },
      [&](CK_ULONG* length) {
        return SESSION_CALL(*this, C_EncryptFinal, out.data(), length);
      },
      out, size);
}

Outcome Session::Decrypt(CK_MECHANISM mechanism, CK_OBJECT_HANDLE key,
                         ByteView in, std::span<uint8_t> out, size_t& size) {
  return Transform(
      [&] { return SESSION_CALL(*this, C_DecryptInit, &mechanism, key); },
      [&](CK_ULONG* length) {
        return SESSION_WORK(*this, C_Decrypt, Input(in.data()), in.size(),
                            out.data(), length);
      },
      [&](CK_ULONG* length) {
        return SESSION_CALL(*this, C_DecryptFinal, out.data(), length);
      },
      out, size);
}

Outcome Session::Sign(CK_MECHANISM mechanism, CK_OBJECT_HANDLE key, ByteView in,
                      std::span<uint8_t> out, size_t& size) {
  return Transform(
      [&] { return SESSION_CALL(*this, C_SignInit, &mechanism, key); },
      [&](CK_ULONG* length) {
        return SESSION_WORK(*this, C_Sign, Input(in.data()), in.size(),
                            out.data(), length);
      },
      [&](CK_ULONG* length) {
        return SESSION_CALL(*this, C_SignFinal, out.data(), length);
      },
      out, size);
}

Outcome Session::Verify(CK_MECHANISM mechanism, CK_OBJECT_HANDLE key,
                        ByteView in, ByteView signature) {
  size_t unused = 0;
  return Transform(
      [&] { return SESSION_CALL(*this, C_VerifyInit, &mechanism, key); },
      [&](CK_ULONG*) {
        return SESSION_WORK(*this, C_Verify, Input(in.data()), in.size(),
                            Input(signature.data()), signature.size());
      },
      [&](CK_ULONG*) {
        return SESSION_CALL(*this, C_VerifyFinal, Input(signature.data()),
                            signature.size());
      },
      {}, unused);
}

Outcome Session::Wrap(CK_MECHANISM mechanism, CK_OBJECT_HANDLE wrapping_key,
                      CK_OBJECT_HANDLE key, std::span<uint8_t> out,
                      size_t& size) {
  CK_ULONG length = out.size();
  const Outcome wrapped = SESSION_WORK(*this, C_WrapKey, &mechanism,
                                       wrapping_key, key, out.data(), &length);
  return TakeLength(wrapped, length, out, size);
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
  return TakeLength(read, attribute.ulValueLen, out, size);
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

Outcome Session::Destroy(CK_OBJECT_HANDLE object) {
  Outcome destroyed = SESSION_WORK(*this, C_DestroyObject, object);
  for (int attempt = 1; attempt < 8 && !destroyed.ok(); ++attempt) {
    // The attempt that reported an error may have worked, and the token may
    // since have given the handle to another client's key.
    if (IsForeign(*this, object)) return {};
    destroyed = SESSION_WORK(*this, C_DestroyObject, object);
    if (destroyed.code == CKR_OBJECT_HANDLE_INVALID) return {};
  }
  return destroyed;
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
