// What each algorithm's file defines, for the table in implementation.cc.

#ifndef P11BENCH_SRC_SOURCES_OPENSSL_ALGORITHMS_H_
#define P11BENCH_SRC_SOURCES_OPENSSL_ALGORITHMS_H_

#include "src/sources/openssl/implementation.h"

namespace p11bench::openssl {

extern const Implementation kAesGcm;
extern const Implementation kBlockCiphers;
extern const Implementation kDigestSignatures;
extern const Implementation kEcdh;
extern const Implementation kHmac;
extern const Implementation kKeygen;
extern const Implementation kMessageSignatures;
extern const Implementation kMlKem;
extern const Implementation kOaepWrap;
extern const Implementation kRandom;
extern const Implementation kRsaAesWrap;
extern const Implementation kRsaCipher;

}  // namespace p11bench::openssl

#endif  // P11BENCH_SRC_SOURCES_OPENSSL_ALGORITHMS_H_
