// Encryption, decryption, digests and signatures, whole or in parts.

#ifndef P11BENCH_TESTS_FAKE_HSM_OPERATIONS_H_
#define P11BENCH_TESTS_FAKE_HSM_OPERATIONS_H_

#include "tests/fake_hsm/cryptoki.h"
#include "tests/fake_hsm/sessions.h"

namespace fake_hsm {

// C_EncryptInit and its like.
CK_RV BeginOperation(Session& session, Use use, CK_MECHANISM* mechanism,
                     CK_OBJECT_HANDLE key);

// C_Encrypt and its like. For C_Verify, `output` is the signature.
CK_RV RunOperation(Session& session, Use use, std::span<CK_BYTE> input,
                   CK_BYTE* output, CK_ULONG* output_length);

// C_EncryptUpdate and its like. Only the two ciphers have an output.
CK_RV UpdateOperation(Session& session, Use use, std::span<CK_BYTE> part,
                      CK_BYTE* output, CK_ULONG* output_length);

// C_EncryptFinal and its like. For C_VerifyFinal, `output` is the signature.
// It also ends an operation that cannot be done in parts.
CK_RV FinishOperation(Session& session, Use use, CK_BYTE* output,
                      CK_ULONG* output_length);

// With `one-key`, the next key of each use becomes the first.
void ForgetFirstKeys();

// Ends the active operation, if there is one, as a failed call must.
void AbortOperation(Session& session);

}  // namespace fake_hsm

#endif  // P11BENCH_TESTS_FAKE_HSM_OPERATIONS_H_
