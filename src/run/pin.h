#ifndef P11BENCH_SRC_RUN_PIN_H_
#define P11BENCH_SRC_RUN_PIN_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "src/sources/spec.h"

namespace p11bench {

inline constexpr char kPinVariable[] = "P11BENCH_PIN";

// The PIN that the source's options give, if they do.
absl::StatusOr<std::optional<std::string>> GivenPin(const SourceSpec& spec);

// For a token that needs a PIN and was given none: the variable if this is the
// `only_one`, else a prompt, else nothing, which means the PIN pad.
absl::StatusOr<std::optional<std::string>> AskForPin(const std::string& token,
                                                     bool only_one,
                                                     bool has_pin_pad);

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_PIN_H_
