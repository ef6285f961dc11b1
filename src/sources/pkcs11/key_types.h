// How each kind of key pair is spelled in PKCS#11.

#ifndef P11BENCH_SRC_SOURCES_PKCS11_KEY_TYPES_H_
#define P11BENCH_SRC_SOURCES_PKCS11_KEY_TYPES_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/model/task.h"
#include "src/sources/openssl/keys.h"
#include "src/sources/pkcs11/owned_object.h"
#include "src/sources/pkcs11/token.h"

namespace p11bench::pkcs11 {

CK_KEY_TYPE PairType(const Task& task);

// One way to ask for the task's kind of key pair.
struct PairRequest {
  CK_MECHANISM_TYPE mechanism;
  KeyTemplate pair;
  std::map<std::string, std::string> variant;
};

// The ways worth trying, best first. `uses` are the private half's.
std::vector<PairRequest> PairRequests(
    Token& token, const Task& task, const std::vector<CK_ATTRIBUTE_TYPE>& uses);

// These two are timed.
Outcome GenerateSecret(Session& session, CK_MECHANISM mechanism,
                       KeyTemplate& from, OwnedObject& key);
Outcome GeneratePair(Session& session, PairRequest& request, OwnedObject& pair);

// The attribute that holds a public key's substance.
CK_ATTRIBUTE_TYPE PublicValueAttribute(const Task& task);

// A token's public key as OpenSSL's. Null if it is not of the task's size, or
// this OpenSSL lacks the algorithm.
absl::StatusOr<openssl::SharedKey> ExportPublicKey(Session& session,
                                                   CK_OBJECT_HANDLE key,
                                                   const Task& task);

// For a post-quantum key: whether it is of the task's parameter set.
bool HasParameterSet(Session& session, CK_OBJECT_HANDLE key, const Task& task);

// The template that imports OpenSSL's RSA or ML-KEM public key for `use`, which
// is the private half's.
Attributes PublicKeyTemplate(Token& token, const Task& task,
                             const openssl::SharedKey& key,
                             CK_ATTRIBUTE_TYPE use);

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_KEY_TYPES_H_
