// What each algorithm's file defines, for the table in implementation.cc.

#ifndef P11BENCH_SRC_SOURCES_OPENSSL_ALGORITHMS_H_
#define P11BENCH_SRC_SOURCES_OPENSSL_ALGORITHMS_H_

#include <string>

#include "src/sources/openssl/implementation.h"

namespace p11bench::openssl {

extern const Implementation kAesGcm;
extern const Implementation kBlockCiphers;
extern const Implementation kDigests;
extern const Implementation kDigestSignatures;
extern const Implementation kEcdh;
extern const Implementation kMac;
extern const Implementation kKeygen;
extern const Implementation kMessageSignatures;
extern const Implementation kMlKem;
extern const Implementation kOaepWrap;
extern const Implementation kRandom;
extern const Implementation kRsaAesWrap;
extern const Implementation kRsaCipher;

// OpenSSL's name for the task's block cipher and mode.
std::string CipherName(const Task& task);
// What those and AES-GCM are made by if the task has chunks.
MadePrimitive MakeChunkedCipher(const Recipe& recipe);

}  // namespace p11bench::openssl

#endif  // P11BENCH_SRC_SOURCES_OPENSSL_ALGORITHMS_H_
