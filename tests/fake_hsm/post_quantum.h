// ML-DSA and ML-KEM, computed by libcrypto.

#ifndef P11BENCH_TESTS_FAKE_HSM_POST_QUANTUM_H_
#define P11BENCH_TESTS_FAKE_HSM_POST_QUANTUM_H_

#include "tests/fake_hsm/backend.h"
#include "tests/fake_hsm/sessions.h"

namespace fake_hsm {

// Whether the settings ask for them and the loaded libcrypto has them.
bool OffersPostQuantum();

// The keys live in this process. In SoftHSM a generic secret stands in for
// each, to give it a handle, a label and the public key as its CKA_VALUE.
CK_RV GeneratePostQuantumPair(CK_SESSION_HANDLE session,
                              CK_MECHANISM_TYPE mechanism,
                              const Template& public_template,
                              const Template& private_template,
                              CK_OBJECT_HANDLE* public_key,
                              CK_OBJECT_HANDLE* private_key);
void ForgetPostQuantumKey(CK_OBJECT_HANDLE handle);

CK_RV MakeMlDsa(const CK_MECHANISM& mechanism, Use use, Key key,
                Transform& transform);
CK_RV MlKemEncapsulate(CK_OBJECT_HANDLE public_key, Bytes& ciphertext,
                       Bytes& secret);
CK_RV MlKemDecapsulate(CK_OBJECT_HANDLE private_key, ByteView ciphertext,
                       Bytes& secret);

}  // namespace fake_hsm

#endif  // P11BENCH_TESTS_FAKE_HSM_POST_QUANTUM_H_
