// The calls that make or wrap keys, under the vendor's rules.

#ifndef P11BENCH_TESTS_FAKE_HSM_KEYS_H_
#define P11BENCH_TESTS_FAKE_HSM_KEYS_H_

#include "tests/fake_hsm/cryptoki.h"
#include "tests/fake_hsm/sessions.h"

namespace fake_hsm {

CK_RV CreateObject(Session& session, Template attributes,
                   CK_OBJECT_HANDLE* object);
CK_RV GenerateKey(Session& session, CK_MECHANISM* mechanism,
                  Template attributes, CK_OBJECT_HANDLE* key);
CK_RV GenerateKeyPair(Session& session, CK_MECHANISM* mechanism,
                      Template public_template, Template private_template,
                      CK_OBJECT_HANDLE* public_key,
                      CK_OBJECT_HANDLE* private_key);
CK_RV WrapKey(Session& session, CK_MECHANISM* mechanism,
              CK_OBJECT_HANDLE wrapping_key, CK_OBJECT_HANDLE key,
              CK_BYTE* output, CK_ULONG* output_length);
CK_RV UnwrapKey(Session& session, CK_MECHANISM* mechanism,
                CK_OBJECT_HANDLE unwrapping_key, std::span<CK_BYTE> wrapped,
                Template attributes, CK_OBJECT_HANDLE* key);
CK_RV DeriveKey(Session& session, CK_MECHANISM* mechanism,
                CK_OBJECT_HANDLE base_key, Template attributes,
                CK_OBJECT_HANDLE* key);
CK_RV EncapsulateKey(Session& session, CK_MECHANISM* mechanism,
                     CK_OBJECT_HANDLE public_key, Template attributes,
                     CK_BYTE* output, CK_ULONG* output_length,
                     CK_OBJECT_HANDLE* key);
CK_RV DecapsulateKey(Session& session, CK_MECHANISM* mechanism,
                     CK_OBJECT_HANDLE private_key, Template attributes,
                     ByteView ciphertext, CK_OBJECT_HANDLE* key);

// Replaces a new secret key with one like it that has a random value.
CK_RV ReplaceWithWrongKey(Session& session, Template attributes,
                          CK_OBJECT_HANDLE* key);

}  // namespace fake_hsm

#endif  // P11BENCH_TESTS_FAKE_HSM_KEYS_H_
