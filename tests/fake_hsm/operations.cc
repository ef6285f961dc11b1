#include "tests/fake_hsm/operations.h"

#include <algorithm>
#include <utility>

#include "tests/fake_hsm/backend.h"
#include "tests/fake_hsm/mechanisms.h"
#include "tests/fake_hsm/settings.h"

namespace fake_hsm {
namespace {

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
  const bool gcm = operation.mechanism == CKM_AES_GCM ||
                   settings.gcm.contains(operation.mechanism);
  const CK_ULONG cap =
      gcm ? std::min(settings.max_gcm_payload, settings.max_payload)
          : settings.max_payload;
  if (size <= cap) return CKR_OK;
  if (operation.use != Use::kDecrypt) return CKR_DATA_LEN_RANGE;
  // Whatever could be encrypted can be decrypted with its tag and IV.
  constexpr size_t kTagAndIvSize = 32;
  return size - cap <= kTagAndIvSize ? CKR_OK : CKR_ENCRYPTED_DATA_LEN_RANGE;
}

}  // namespace

CK_RV BeginOperation(Session& session, Use use, CK_MECHANISM* mechanism,
                     CK_OBJECT_HANDLE key) {
  if (session.operation) return CKR_OPERATION_ACTIVE;
  Transform transform;
  FAKE_HSM_RETURN_IF_ERROR(
      ChooseTransform(mechanism, use, {session.handle, key}, transform));
  if (!transform)
    FAKE_HSM_RETURN_IF_ERROR(
        BeginInBackend(use, mechanism, {session.handle, key}));
  session.operation = {use, mechanism->mechanism, std::move(transform)};
  return CKR_OK;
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
