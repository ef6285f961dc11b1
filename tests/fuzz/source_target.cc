#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "src/base/text.h"
#include "src/sources/pkcs11/source.h"
#include "src/sources/spec.h"
#include "tests/fuzz/targets.h"

namespace p11bench {

std::string FuzzSource(const std::string& input) {
  const auto shows_pin = [](absl::string_view text) {
    return absl::StrContains(absl::AsciiStrToLower(text), "zq7xk9vw");
  };
  // The fuzzer learns the PIN from comparisons, and could spell it elsewhere.
  if (absl::StrContains(absl::AsciiStrToLower(input), "xk9")) return "";
  const std::string text =
      absl::StrReplaceAll(input, {{"$", "pin-value=zq7xk9vw"}});
  if (shows_pin(WithoutSecrets(text))) return "WithoutSecrets left the PIN in.";

  const absl::StatusOr<SourceSpec> spec = ParseSourceSpec(text);
  if (!spec.ok()) {
    const std::string message(spec.status().message());
    if (shows_pin(message)) return "An error repeats the PIN: " + message;
    if (Printable(message) != message) return "An error is not printable.";
    return absl::IsInvalidArgument(spec.status()) ? "" : "Not a usage error.";
  }
  if (shows_pin(spec->name + spec->Redacted())) return "The spec has the PIN.";
  if (!spec->name.empty() && !CheckName(spec->name).ok()) return "A bad name.";
  if (spec->workers < 0 || spec->workers > kMaxWorkers) return "Bad workers.";
  if (pkcs11::UserType(spec->Option("role")).value_or(0) == 0)
    return "The security officer would log in.";
  const absl::StatusOr<SourceSpec> again = ParseSourceSpec(spec->Redacted());
  const bool same = again.ok() && again->descriptor == spec->descriptor &&
                    again->address == spec->address &&
                    again->options == spec->options;
  return same ? "" : "The redacted spec does not parse back.";
}

}  // namespace p11bench
