#include "tests/fake_hsm/operations.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "tests/fake_hsm/backend.h"
#include "tests/fake_hsm/mechanisms.h"
#include "tests/fake_hsm/settings.h"

namespace fake_hsm {
namespace {

// For encryption, decryption and signing.
std::atomic<CK_OBJECT_HANDLE> first_keys[3];

bool IsCipher(Use use) { return use == Use::kEncrypt || use == Use::kDecrypt; }

bool IsGcm(const Operation& operation) {
  return operation.mechanism == CKM_AES_GCM ||
         GetSettings().gcm.contains(operation.mechanism);
}

// The key that `one-key` puts in this one's place. Once the first is gone, the
// next takes over, since an error would give the lie away.
CK_OBJECT_HANDLE FirstKey(Use use, Key key) {
  if (!IsCipher(use) && use != Use::kSign) return key.handle;
  auto& first = first_keys[use == Use::kEncrypt   ? 0
                           : use == Use::kDecrypt ? 1
                                                  : 2];
  CK_OBJECT_HANDLE seen = first;
  if (ReadAttribute<CK_OBJECT_CLASS>({key.session, seen}, CKA_CLASS))
    return seen;
  return first.compare_exchange_strong(seen, key.handle) ? key.handle : seen;
}

CK_RV BeginInBackend(Use use, CK_MECHANISM* mechanism, Key key) {
  switch (use) {
    case Use::kEncrypt:
      return Backend().C_EncryptInit(key.session, mechanism, key.handle);
    case Use::kDecrypt:
      return Backend().C_DecryptInit(key.session, mechanism, key.handle);
    case Use::kSign:
      return Backend().C_SignInit(key.session, mechanism, key.handle);
    case Use::kVerify:
      return Backend().C_VerifyInit(key.session, mechanism, key.handle);
    default:
      return Backend().C_DigestInit(key.session, mechanism);
  }
}

CK_RV RunInBackend(CK_SESSION_HANDLE session, Use use, std::span<CK_BYTE> input,
                   CK_BYTE* output, CK_ULONG* output_length) {
  if (use == Use::kVerify)
    return Backend().C_Verify(session, input.data(), input.size(), output,
                              *output_length);
  const auto run = use == Use::kEncrypt   ? Backend().C_Encrypt
                   : use == Use::kDecrypt ? Backend().C_Decrypt
                   : use == Use::kSign    ? Backend().C_Sign
                                          : Backend().C_Digest;
  return run(session, input.data(), input.size(), output, output_length);
}

CK_RV UpdateInBackend(CK_SESSION_HANDLE session, Use use,
                      std::span<CK_BYTE> part, CK_BYTE* output,
                      CK_ULONG* output_length) {
  if (IsCipher(use)) {
    const auto update = use == Use::kEncrypt ? Backend().C_EncryptUpdate
                                             : Backend().C_DecryptUpdate;
    return update(session, part.data(), part.size(), output, output_length);
  }
  const auto update = use == Use::kSign     ? Backend().C_SignUpdate
                      : use == Use::kVerify ? Backend().C_VerifyUpdate
                                            : Backend().C_DigestUpdate;
  return update(session, part.data(), part.size());
}

CK_RV FinishInBackend(CK_SESSION_HANDLE session, Use use, CK_BYTE* output,
                      CK_ULONG* output_length) {
  if (use == Use::kVerify)
    return Backend().C_VerifyFinal(session, output, *output_length);
  const auto finish = use == Use::kEncrypt   ? Backend().C_EncryptFinal
                      : use == Use::kDecrypt ? Backend().C_DecryptFinal
                      : use == Use::kSign    ? Backend().C_SignFinal
                                             : Backend().C_DigestFinal;
  return finish(session, output, output_length);
}

// As on a Luna, GCM keeps its input and answers at the final call.
CK_RV UpdateInFake(Operation& operation, ByteView part, CK_BYTE* output,
                   CK_ULONG* output_length) {
  if (!IsGcm(operation)) return CKR_FUNCTION_NOT_SUPPORTED;
  if (output_length == nullptr) return CKR_ARGUMENTS_BAD;
  if (output != nullptr)
    operation.parts.insert(operation.parts.end(), part.begin(), part.end());
  *output_length = 0;
  return CKR_OK;
}

CK_RV RunInFake(const Operation& operation, ByteView input, CK_BYTE* output,
                CK_ULONG* output_length) {
  Bytes result;
  if (operation.use == Use::kVerify) {
    result.assign(output, output + *output_length);
    return operation.transform(input, result);
  }
  FAKE_HSM_RETURN_IF_ERROR(operation.transform(input, result));
  return Deliver(result, output, output_length);
}

CK_RV CheckPayload(const Operation& operation, size_t size) {
  const Settings& settings = GetSettings();
  const CK_ULONG cap = IsGcm(operation) ? std::min(settings.max_gcm_payload,
                                                   settings.max_payload)
                                        : settings.max_payload;
  if (size <= cap) return CKR_OK;
  if (operation.use != Use::kDecrypt) return CKR_DATA_LEN_RANGE;
  // Whatever could be encrypted can be decrypted with its tag and IV.
  constexpr size_t kTagAndIvSize = 32;
  return size - cap <= kTagAndIvSize ? CKR_OK : CKR_ENCRYPTED_DATA_LEN_RANGE;
}

CK_RV BeginWithKey(Session& session, Use use, CK_MECHANISM* mechanism,
                   CK_OBJECT_HANDLE key) {
  Transform transform;
  FAKE_HSM_RETURN_IF_ERROR(
      ChooseTransform(mechanism, use, {session.handle, key}, transform));
  if (!transform)
    FAKE_HSM_RETURN_IF_ERROR(
        BeginInBackend(use, mechanism, {session.handle, key}));
  session.operation = {
      use, mechanism->mechanism, key, std::move(transform), {}};
  return CKR_OK;
}

}  // namespace

CK_RV BeginOperation(Session& session, Use use, CK_MECHANISM* mechanism,
                     CK_OBJECT_HANDLE key) {
  if (session.operation) return CKR_OPERATION_ACTIVE;
  if (GetSettings().one_key) {
    // The first key may be of a type that does not suit this mechanism.
    const CK_OBJECT_HANDLE first = FirstKey(use, {session.handle, key});
    if (first != key && BeginWithKey(session, use, mechanism, first) == CKR_OK)
      return CKR_OK;
  }
  return BeginWithKey(session, use, mechanism, key);
}

CK_RV RunOperation(Session& session, Use use, std::span<CK_BYTE> input,
                   CK_BYTE* output, CK_ULONG* output_length) {
  if (!session.operation || session.operation->use != use)
    return CKR_OPERATION_NOT_INITIALIZED;
  const Operation& operation = *session.operation;
  CK_RV code =
      output_length == nullptr || (use == Use::kVerify && output == nullptr)
          ? CKR_ARGUMENTS_BAD
          : CheckPayload(operation, input.size());
  if (code != CKR_OK) {
    AbortOperation(session);
    return code;
  }
  code = operation.transform
             ? RunInFake(operation, input, output, output_length)
             : RunInBackend(session.handle, use, input, output, output_length);
  if (code == CKR_ARGUMENTS_BAD) {
    AbortOperation(session);  // SoftHSM forgets to.
  } else if (code != CKR_BUFFER_TOO_SMALL &&
             (code != CKR_OK || output != nullptr)) {
    session.operation.reset();
  }
  return code;
}

CK_RV UpdateOperation(Session& session, Use use, std::span<CK_BYTE> part,
                      CK_BYTE* output, CK_ULONG* output_length) {
  if (!session.operation || session.operation->use != use)
    return CKR_OPERATION_NOT_INITIALIZED;
  Operation& operation = *session.operation;
  CK_RV code = CheckPayload(operation, part.size());
  if (code == CKR_OK) {
    code =
        operation.transform
            ? UpdateInFake(operation, part, output, output_length)
            : UpdateInBackend(session.handle, use, part, output, output_length);
  }
  if (code != CKR_OK && code != CKR_BUFFER_TOO_SMALL) AbortOperation(session);
  return code;
}

CK_RV FinishOperation(Session& session, Use use, CK_BYTE* output,
                      CK_ULONG* output_length) {
  if (!session.operation || session.operation->use != use)
    return CKR_OPERATION_NOT_INITIALIZED;
  const Operation& operation = *session.operation;
  CK_RV code = CKR_FUNCTION_NOT_SUPPORTED;
  if (output_length == nullptr) {
    code = CKR_ARGUMENTS_BAD;
  } else if (!operation.transform) {
    code = FinishInBackend(session.handle, use, output, output_length);
  } else if (IsGcm(operation)) {
    code = RunInFake(operation, operation.parts, output, output_length);
  }
  if (code == CKR_OK) {
    if (output != nullptr) session.operation.reset();
  } else if (code != CKR_BUFFER_TOO_SMALL) {
    AbortOperation(session);  // SoftHSM does not always.
  }
  return code;
}

void ForgetFirstKeys() {
  for (auto& first : first_keys) first = CK_INVALID_HANDLE;
}

void AbortOperation(Session& session) {
  if (session.operation && !session.operation->transform) {
    // SoftHSM cannot cancel, but any input ends an operation, well or badly.
    Bytes input(32);
    Bytes output(2048);
    CK_ULONG output_length = output.size();
    RunInBackend(session.handle, session.operation->use, input, output.data(),
                 &output_length);
  }
  session.operation.reset();
}

}  // namespace fake_hsm
