// A request of one or more items of one operation, and its response.

#ifndef P11BENCH_SRC_SOURCES_KMIP_MESSAGE_H_
#define P11BENCH_SRC_SOURCES_KMIP_MESSAGE_H_

#include <span>

#include "src/base/operation.h"
#include "src/sources/kmip/ttlv.h"

namespace p11bench::kmip {

// Writes the payload of the item with this index.
using PayloadWriter = absl::FunctionRef<void(Writer&, size_t item)>;

void WriteRequest(Version version, const Verb& verb, size_t items,
                  PayloadWriter payload, Writer& request);

// How one item of a request ended.
struct Result {
  Outcome outcome;
  Item payload{};
};

// Gives `results` an entry for each of a request's items, in their order. It
// fails if the reply as a whole does, and not for an item that has failed.
Outcome ReadResponse(ByteView reply, const Verb& verb,
                     std::span<Result> results);

}  // namespace p11bench::kmip

#endif  // P11BENCH_SRC_SOURCES_KMIP_MESSAGE_H_
