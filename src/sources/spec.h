#ifndef P11BENCH_SRC_SOURCES_SPEC_H_
#define P11BENCH_SRC_SOURCES_SPEC_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace p11bench {

enum class SourceKind { kOpenssl, kSofthsm, kPkcs11, kNull };

inline constexpr int kMaxWorkers = 10'000;
inline constexpr int kDefaultWorkers = 1000;

// A parsed `[NAME=]SPEC[?option=value&...]`.
struct SourceSpec {
  // Empty if the option was not given.
  std::string Option(const std::string& option) const;
  bool is_pkcs11() const {
    return kind == SourceKind::kSofthsm || kind == SourceKind::kPkcs11;
  }
  const char* KindName() const;

  // As typed, without the name and the PIN.
  std::string Redacted() const;

  std::string name;  // Empty until the token's label is known.
  bool named_by_user = false;
  SourceKind kind = SourceKind::kNull;
  std::string selector;  // A URI's path, which picks the token and the key.
  bool existing_key = false;  // The selector has `object` or `id`.
  int workers = 0;            // 0 if not given.
  uint64_t user_type = 1;     // CKU_USER.
  std::map<std::string, std::string> options;  // Decoded; never the PIN.
  std::optional<std::string> pin_value;
  std::map<std::string, std::string> environment;
};

// Errors never repeat a PIN.
absl::StatusOr<SourceSpec> ParseSourceSpec(absl::string_view text);

// Checks and stores one option, whose value is already decoded.
absl::Status SetSourceOption(absl::string_view option, const std::string& value,
                             SourceSpec& spec);

// Checks a name that the user gave to a source or a workload.
absl::Status CheckName(absl::string_view name);

// A token's label as a source's name.
std::string NameFromLabel(absl::string_view label);

// Numbers the default names that collide, and refuses chosen ones that do.
absl::Status MakeNamesUnique(std::vector<SourceSpec>& sources);

std::string PercentEncoded(absl::string_view text);

// A command-line argument with any PIN in it taken out.
std::string WithoutPin(absl::string_view argument);

}  // namespace p11bench

#endif  // P11BENCH_SRC_SOURCES_SPEC_H_
