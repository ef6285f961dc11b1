// Multi-part operations: an Init, many Updates and a Final.

#ifndef P11BENCH_SRC_SOURCES_PKCS11_MULTI_PART_H_
#define P11BENCH_SRC_SOURCES_PKCS11_MULTI_PART_H_

#include <span>

#include "src/crypto/chunker.h"
#include "src/sources/pkcs11/session.h"

namespace p11bench::pkcs11 {

// Each does what its Session method does, in the calls that `chunker` cuts.
Outcome CipherInParts(Session& session, Chunker& chunker, bool encrypt,
                      CK_MECHANISM mechanism, CK_OBJECT_HANDLE key, ByteView in,
                      std::span<uint8_t> out, size_t& size);
Outcome SignInParts(Session& session, const Chunker& chunker,
                    CK_MECHANISM mechanism, CK_OBJECT_HANDLE key, ByteView in,
                    std::span<uint8_t> out, size_t& size);
Outcome VerifyInParts(Session& session, const Chunker& chunker,
                      CK_MECHANISM mechanism, CK_OBJECT_HANDLE key, ByteView in,
                      ByteView signature);
Outcome DigestInParts(Session& session, const Chunker& chunker,
                      CK_MECHANISM mechanism, ByteView in,
                      std::span<uint8_t> out, size_t& size);

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_MULTI_PART_H_
