#include "src/sources/service/fault.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

#include "absl/strings/ascii.h"
#include "re2/re2.h"
#include "src/base/errors.h"
#include "src/base/text.h"
#include "src/crypto/verification.h"

namespace p11bench::service {
namespace {

struct NamedFault {
  Meaning meaning;
  std::string message;
  std::string code;
};

struct FaultTable {
  std::mutex mutex;
  std::vector<NamedFault> faults;  // An outcome's code counts from 1.
  std::map<std::string, std::map<std::string, uint64_t>>
      codes;  // By kind and words.
  std::vector<std::string> secrets;
};

FaultTable& TheFaults() {
  static auto& table = *new FaultTable;
  return table;
}

absl::StatusCode StatusCodeOf(Meaning meaning) {
  switch (meaning) {
    case Meaning::kUnsupported:
      return absl::StatusCode::kUnimplemented;
    case Meaning::kNotFound:
    case Meaning::kError:
    case Meaning::kUnreadable:
      return absl::StatusCode::kInternal;
    case Meaning::kLost:
    case Meaning::kRefused:
      return absl::StatusCode::kAborted;
    default:
      return absl::StatusCode::kUnavailable;
  }
}

std::string MessageOf(const char* call, Meaning meaning, absl::string_view what,
                      const std::string& words) {
  const std::string name = absl::StrCat(what, words.empty() ? "" : ": ", words);
  if (meaning == Meaning::kThrottled)
    return absl::StrCat(call, ": throttled (", name, ")");
  if (meaning == Meaning::kRefused)
    return absl::StrCat(
        call, ": the service refused the credential, which is not sent again (",
        name, ")");
  return absl::StrCat(call, ": ", name);
}

}  // namespace

Outcome Fault(const char* call, Meaning meaning, absl::string_view what,
              absl::string_view words) {
  constexpr size_t kMostWordings = 12;
  std::string shown = Scrubbed(words);
  FaultTable& table = TheFaults();
  const std::lock_guard lock(table.mutex);
  auto& wordings = table.codes[MessageOf(
      call, meaning, what, absl::StrCat(static_cast<int>(meaning)))];
  if (wordings.size() >= kMostWordings && !wordings.contains(shown))
    shown.clear();
  const auto [entry, is_new] = wordings.emplace(shown, table.faults.size() + 1);
  if (is_new)
    table.faults.push_back(
        {meaning, MessageOf(call, meaning, what, shown), std::string(what)});
  return {call, entry->second};
}

std::optional<Meaning> MeaningOf(Outcome outcome) {
  if (outcome.ok() || outcome.is_own()) return std::nullopt;
  const std::lock_guard lock(TheFaults().mutex);
  return TheFaults().faults[outcome.code - 1].meaning;
}

absl::Status Explain(Outcome outcome) {
  if (outcome.ok()) return absl::OkStatus();
  if (outcome.is_own()) return outcome.ExplainOwn();
  const std::lock_guard lock(TheFaults().mutex);
  const auto& [meaning, message, code] = TheFaults().faults[outcome.code - 1];
  const absl::Status failure(StatusCodeOf(meaning), message);
  return WithCause(
      failure, {meaning == Meaning::kThrottled ? Cause::Kind::kThrottled
                : meaning == Meaning::kRefused ? Cause::Kind::kRefusedCredential
                                               : CauseOf(failure).kind,
                outcome.call, code});
}

absl::Status Retried(absl::FunctionRef<Outcome()> call) {
  return WithRetries([&] { return Explain(call()); });
}

void KeepOutOfMessages(const std::string& secret) {
  const std::lock_guard lock(TheFaults().mutex);
  TheFaults().secrets.push_back(secret);
}

std::string Scrubbed(absl::string_view text) {
  constexpr size_t kLongest = 160;
  constexpr size_t kPiece = 10;  // Less tells nothing of a long secret.
  std::string line(text.substr(0, kLongest + kPiece));
  const std::string original = line;
  const std::lock_guard lock(TheFaults().mutex);
  for (const std::string& secret : TheFaults().secrets) {
    const size_t piece = std::min(kPiece, secret.size());
    for (size_t at = 0; at + piece <= original.size(); ++at) {
      if (secret.find(&original[at], 0, piece) != std::string::npos)
        line.replace(at, piece, piece, '\0');
    }
  }
  if (line.size() > kLongest) line.replace(kLongest, kPiece, "...");
  static const auto& hidden = *new RE2("\\x00+");
  static const auto& spaces = *new RE2("\\s+");
  RE2::GlobalReplace(&line, hidden, "REDACTED");
  RE2::GlobalReplace(&line, spaces, " ");
  return Printable(absl::StripAsciiWhitespace(line));
}

}  // namespace p11bench::service
