// Single-part encryption, decryption, digests and signatures.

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

// Ends the active operation, if there is one, as a failed call must.
void AbortOperation(Session& session);

}  // namespace fake_hsm

#endif  // P11BENCH_TESTS_FAKE_HSM_OPERATIONS_H_
