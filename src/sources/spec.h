// A source as the user wrote it: `[NAME=]KIND[:ADDRESS][?option=value&...]`.
// No error here repeats a secret.

#ifndef P11BENCH_SRC_SOURCES_SPEC_H_
#define P11BENCH_SRC_SOURCES_SPEC_H_

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/sources/descriptor.h"

namespace p11bench {

inline constexpr int kMaxWorkers = 10'000;
inline constexpr int kMaxProcesses = 256;

struct SourceSpec {
  // Empty if the option was not given.
  std::string Option(const std::string& option) const;
  bool Has(SourceTraits::Trait trait) const { return descriptor->Has(trait); }

  // As typed, without the name and the secrets.
  std::string Redacted() const;

  const SourceDescriptor* descriptor = nullptr;
  std::string name;  // Empty until the source has told its label.
  bool named_by_user = false;
  std::string address;        // All before the options: "pkcs11:token=lab".
  bool existing_key = false;  // It names a key to use.
  int workers = 0;            // 0 if not given.
  int processes = 1;
  std::map<std::string, std::string> options;        // Decoded; never a secret.
  std::map<std::string, std::string> secret_values;  // By option: "pin-value".
  std::map<std::string, std::string> environment;    // No value may be shown.
  std::string plan;                  // The file that gave those variables.
  std::vector<std::string> ignored;  // A vendor's attributes, by name.
};

absl::StatusOr<SourceSpec> ParseSourceSpec(absl::string_view text);

// For when a plan has added its options too.
absl::Status CheckRequiredOptions(const SourceSpec& spec);

// What a run measures when it is given no source.
std::vector<SourceSpec> DefaultSources();

// One that loads nothing, for a runner that is only to discover others.
SourceSpec EmptySource();

// Checks and stores one option, whose value is already decoded. kNotFound if
// the source has no such option.
absl::Status SetSourceOption(absl::string_view option, const std::string& value,
                             SourceSpec& spec);

// Calls `take` with the name and the decoded value of each name=value in
// `text`. For a name that it does not know, `take` returns kNotFound.
absl::Status ForEachAttribute(
    absl::string_view text, char separator,
    const std::function<absl::Status(const std::string&, const std::string&)>&
        take);

// Checks a name that the user gave to a source or a workload.
absl::Status CheckName(absl::string_view name);

// A token's label as a source's name.
std::string NameFromLabel(absl::string_view label);

// Numbers the default names that collide, and refuses chosen ones that do.
absl::Status MakeNamesUnique(std::vector<SourceSpec>& sources);

std::string PercentEncoded(absl::string_view text);

// The option that gives a secret, such as "pin-value", if `text` holds one in
// any spelling. Else empty.
std::string SecretOptionIn(absl::string_view text);

// A command-line argument with any secret in it taken out.
std::string WithoutSecrets(absl::string_view argument);
// The same, and without the value of any option that no source has: it is a
// vendor's, or mistyped, and may be a secret too.
std::string ShownArgument(absl::string_view argument);
// Quotes what was typed as a name, up to where a value may begin.
std::string QuotedName(absl::string_view typed);

}  // namespace p11bench

#endif  // P11BENCH_SRC_SOURCES_SPEC_H_
