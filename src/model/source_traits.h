#ifndef P11BENCH_SRC_MODEL_SOURCE_TRAITS_H_
#define P11BENCH_SRC_MODEL_SOURCE_TRAITS_H_

namespace p11bench {

// What a kind of source is and can do.
struct SourceTraits {
  enum Trait : unsigned {
    kInProcess = 1U << 0,      // Keys are in memory, and requests compute here.
    kStoresKeys = 1U << 1,     // --key_storage and --key_lookup apply.
    kTakesAddedRtt = 1U << 2,  // It implements SimulateRoundTrip.
    kLeavesObjects = 1U << 3,  // What a killed runner made stays; see `clean`.
    kNeedsScratchFolder = 1U << 4,
    kHasNoBuffers = 1U << 5,  // Payloads cost no memory.
    kHasSessions = 1U << 6,   // Each request inside it holds one.
    kIsUri = 1U << 7,         // Its options may include a vendor's own.
    kHasMessageApi = 1U << 8,
    // It is reached over a network, with a connection for each worker. Its keys
    // are never session keys, and a login that gets no answer costs no try.
    kIsService = 1U << 9,
    kHasBatches = 1U << 10,
  };
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_MODEL_SOURCE_TRAITS_H_
