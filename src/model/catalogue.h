// Every algorithm that can be measured, whatever the source.

#ifndef P11BENCH_SRC_MODEL_CATALOGUE_H_
#define P11BENCH_SRC_MODEL_CATALOGUE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace p11bench {

struct KeySize {
  int bits = 0;
  std::string parameter_set{};
};

struct Algorithm {
  // What an algorithm's cases vary by, and how its outputs are checked.
  enum Trait : unsigned {
    kAad = 1U << 0,
    kOaepHash = 1U << 1,
    kDocuments = 1U << 2,
    kPopulation = 1U << 3,
    kStoredKey = 1U << 4,  // Requests use a key, which can be looked up.
    kMakesKeys = 1U << 5,  // Requests are slow and make keys.
    kNoKey = 1U << 6,
    kRandomized = 1U << 7,     // No two outputs may be the same.
    kSignature = 1U << 8,      // A forged output must be refused.
    kDeterministic = 1U << 9,  // One input and IV have one right output.
    kKeyPair = 1U << 10,
    kMultiPart = 1U << 11,  // Its input can be sent in chunks.
    kMessageApi = 1U << 12,
    kSteps = 1U << 13,    // Its parts are the steps of every request.
    kLogsIn = 1U << 14,   // Each request sends the PIN.
    kBatches = 1U << 15,  // A service can take several items in a request.
  };

  bool Has(Trait trait) const { return (traits & trait) != 0; }

  std::string name;
  std::string description;
  // The first makes an output; the second, if any, opens or checks one.
  std::vector<std::string> operations;
  std::vector<KeySize> sizes;
  int64_t default_payload = 0;  // 0 if it takes no payload.
  unsigned traits = 0;
  std::vector<std::string> parts{};  // That have rows of their own, in order.
};

const std::vector<Algorithm>& Catalogue();

// Also knows "mix", which is not listed. Null if there is none.
const Algorithm* FindAlgorithm(absl::string_view name);

}  // namespace p11bench

#endif  // P11BENCH_SRC_MODEL_CATALOGUE_H_
