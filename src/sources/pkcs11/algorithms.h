// What each algorithm's file defines, for the table in implementation.cc.

#ifndef P11BENCH_SRC_SOURCES_PKCS11_ALGORITHMS_H_
#define P11BENCH_SRC_SOURCES_PKCS11_ALGORITHMS_H_

#include "src/sources/pkcs11/implementation.h"

namespace p11bench::pkcs11 {

extern const Implementation kAesWrap;
extern const Implementation kBlockCiphers;
extern const Implementation kCmac;
extern const Implementation kDigests;
extern const Implementation kDigestSignatures;
extern const Implementation kEcdh;
extern const Implementation kGcm;
extern const Implementation kHmac;
extern const Implementation kKem;
extern const Implementation kKeygen;
extern const Implementation kLifecycle;
extern const Implementation kLogin;
extern const Implementation kMessageSignatures;
extern const Implementation kOaepWrap;
extern const Implementation kRandom;
extern const Implementation kRsaAesWrap;
extern const Implementation kRsaCiphers;
extern const Implementation kSession;
extern const Implementation kVisit;

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_ALGORITHMS_H_
