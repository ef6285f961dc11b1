// Properties of the parsers that must hold for any input. Each returns the one
// that was broken, or nothing. scripts/fuzz runs them; unit_test replays their
// seeds.

#ifndef P11BENCH_TESTS_FUZZ_TARGETS_H_
#define P11BENCH_TESTS_FUZZ_TARGETS_H_

#include <string>

namespace p11bench {

// Counts, sizes, durations, rates and SLOs.
std::string FuzzUnits(const std::string& input);

// A source and its options. Each $ stands for pin-value= and a PIN.
std::string FuzzSource(const std::string& input);

// The bytes that a runner sends.
std::string FuzzPipe(const std::string& input);

// The bytes that a KMIP server sends. Its seeds are in hexadecimal.
std::string FuzzTtlv(const std::string& input);

}  // namespace p11bench

#endif  // P11BENCH_TESTS_FUZZ_TARGETS_H_
