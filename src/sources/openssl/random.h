#ifndef P11BENCH_SRC_SOURCES_OPENSSL_RANDOM_H_
#define P11BENCH_SRC_SOURCES_OPENSSL_RANDOM_H_

#include "src/base/operation.h"
#include "src/crypto/bytes.h"

namespace p11bench::openssl {

// All that can be told of one draw: it is not plainly constant.
Outcome CheckLooksRandom(ByteView bytes);

}  // namespace p11bench::openssl

#endif  // P11BENCH_SRC_SOURCES_OPENSSL_RANDOM_H_
