#include "src/sources/spec.h"

#include <p11-kit/uri.h>

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "src/base/errors.h"
#include "src/base/hex.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/model/units.h"

namespace p11bench {
namespace {

using Pair = std::pair<std::string, std::string>;

bool IsNameLetter(char letter) {
  return absl::ascii_isalnum(letter) || absl::StrContains("_.-", letter);
}

std::vector<std::string> OptionsOf(SourceKind kind) {
  switch (kind) {
    case SourceKind::kOpenssl:
      return {"workers", "provider", "properties"};
    case SourceKind::kSofthsm:
      return {"workers", "transport", "gcm-iv"};
    case SourceKind::kPkcs11:
      return {"workers",    "module-path",  "module-name", "pin-value",
              "pin-source", "pin-env",      "role",        "transport",
              "gcm-iv",     "init-reserved"};
    case SourceKind::kNull:
      break;
  }
  return {"workers"};
}

absl::StatusOr<std::string> PercentDecoded(absl::string_view option,
                                           absl::string_view text) {
  std::string decoded;
  for (size_t index = 0; index < text.size(); ++index) {
    if (text[index] != '%') {
      decoded += text[index];
    } else if (index + 2 < text.size() &&
               absl::ascii_isxdigit(text[index + 1]) &&
               absl::ascii_isxdigit(text[index + 2])) {
      decoded += FromHex(text.substr(index + 1, 2));
      index += 2;
    } else {
      return UsageError(Quoted(option),
                        " has a % without two hexadecimal digits after it; "
                        "write a percent sign as %25");
    }
  }
  return decoded;
}

absl::Status SetRole(const std::string& role, SourceSpec& spec) {
  constexpr uint64_t kLunaCryptoUser = 0x80000001;
  if (role == "user" || role == "crypto-user") {
    spec.user_type = role == "user" ? 1 : kLunaCryptoUser;
  } else if (!(absl::StartsWithIgnoreCase(role, "0x")
                   ? absl::SimpleHexAtoi(role, &spec.user_type)
                   : absl::SimpleAtoi(role, &spec.user_type))) {
    return UsageError("unknown role ", Quoted(role),
                      "; give user, crypto-user or a number");
  }
  // Wrong guesses at the security officer's PIN erase some devices.
  if (spec.user_type == 0)
    return UsageError(
        "role 0 is the security officer, who cannot use keys; give user or "
        "crypto-user");
  return absl::OkStatus();
}

// Applies `apply` to each name=value in `text`. Whatever follows a PIN may be
// its tail, so an error there quotes nothing.
template <typename Apply>
absl::Status ForEachAttribute(absl::string_view text, char separator,
                              Apply apply) {
  bool after_pin = false;
  for (const absl::string_view attribute :
       absl::StrSplit(text, separator, absl::SkipEmpty())) {
    const Pair pair = absl::StrSplit(attribute, absl::MaxSplits('=', 1));
    const absl::Status status = apply(Normalized(pair.first, '-'), pair.second);
    if (after_pin && absl::IsNotFound(status)) {
      return UsageError(
          "what follows pin-value is an unknown option or attribute (not "
          "shown: it may be part of the PIN); check its spelling, and in a PIN "
          "write & as %26 and ; as %3B");
    }
    if (absl::IsNotFound(status) &&
        absl::StartsWith(Normalized(pair.first, '-'), "pin-value") &&
        Normalized(pair.first, '-') != "pin-value") {
      return UsageError("pin-value needs an = before the PIN");
    }
    if (!status.ok()) return UsageError(status.message());
    after_pin = Normalized(pair.first, '-') == "pin-value";
  }
  return absl::OkStatus();
}

absl::Status ApplyOption(const std::string& option, const std::string& encoded,
                         SourceSpec& spec) {
  if (!Lists(OptionsOf(spec.kind), option))
    return absl::NotFoundError(SetSourceOption(option, "", spec).message());
  ASSIGN_OR_RETURN(const std::string value, PercentDecoded(option, encoded));
  return SetSourceOption(option, value, spec);
}

// p11-kit parses the selector, but drops spaces and unknown attributes without
// a word, so it gets one checked attribute at a time.
absl::Status ParseSelector(absl::string_view path, SourceSpec& spec) {
  const std::vector<std::string> known = {"token",
                                          "manufacturer",
                                          "serial",
                                          "model",
                                          "slot-id",
                                          "slot-description",
                                          "slot-manufacturer",
                                          "library-manufacturer",
                                          "library-description",
                                          "library-version",
                                          "object",
                                          "id",
                                          "type"};
  std::set<std::string> seen;
  std::vector<std::string> attributes;
  RETURN_IF_ERROR(ForEachAttribute(
      path, ';',
      [&](const std::string& name, const std::string& encoded) -> absl::Status {
        if (name == "pin-value" || name == "pin-source")
          return ApplyOption(name, encoded, spec);
        if (Lists(OptionsOf(spec.kind), name))
          return UsageError(
              name, " is an option; put it after a ?, as in pkcs11:token=NAME?",
              name, "=...");
        if (!Lists(known, name)) {
          return absl::NotFoundError(absl::StrCat(
              "unknown URI attribute ", Quoted(name), Suggestion(name, known)));
        }
        if (!seen.insert(name).second)
          return UsageError("URI attribute ", name,
                            " is given twice; keep one");
        if (WithoutPin(encoded) != encoded)
          return UsageError(
              "URI attribute ", name,
              " runs into pin-value; put a ? before the first option");
        ASSIGN_OR_RETURN(const std::string value,
                         PercentDecoded(name, encoded));
        attributes.push_back(absl::StrCat(name, "=", PercentEncoded(value)));
        const std::unique_ptr<P11KitUri, void (*)(P11KitUri*)> uri(
            p11_kit_uri_new(), &p11_kit_uri_free);
        if (p11_kit_uri_parse(("pkcs11:" + attributes.back()).c_str(),
                              P11_KIT_URI_FOR_ANY,
                              uri.get()) != P11_KIT_URI_OK ||
            p11_kit_uri_any_unrecognized(uri.get()) != 0) {
          return UsageError(
              "URI attribute ", name, " cannot be ", Quoted(value),
              "; a token's label has at most 32 bytes, and slot-id is decimal");
        }
        if (name == "token") spec.name = NameFromLabel(value);
        spec.existing_key |= name == "object" || name == "id";
        return absl::OkStatus();
      }));
  spec.selector = "pkcs11:" + absl::StrJoin(attributes, ";");
  return absl::OkStatus();
}

}  // namespace

std::string SourceSpec::Option(const std::string& option) const {
  const auto found = options.find(option);
  return found == options.end() ? "" : found->second;
}

const char* SourceSpec::KindName() const {
  switch (kind) {
    case SourceKind::kOpenssl:
      return "openssl";
    case SourceKind::kSofthsm:
      return "softhsm";
    case SourceKind::kPkcs11:
      return "pkcs11";
    case SourceKind::kNull:
      break;
  }
  return "null";
}

std::string SourceSpec::Redacted() const {
  std::string text = kind == SourceKind::kPkcs11 ? selector : KindName();
  const char* separator = "?";
  for (const auto& [option, value] : options) {
    absl::StrAppend(&text, std::exchange(separator, "&"), option, "=",
                    PercentEncoded(value));
  }
  return text;
}

absl::Status SetSourceOption(absl::string_view option, const std::string& value,
                             SourceSpec& spec) {
  const std::string name = Normalized(option, '-');
  const std::vector<std::string> known = OptionsOf(spec.kind);
  if (!Lists(known, name)) {
    return UsageError("unknown option ", Quoted(WithoutPin(option)), " for a ",
                      spec.KindName(), " source", Suggestion(name, known),
                      "; it takes ", absl::StrJoin(known, ", "));
  }
  if (value.empty()) return UsageError("option ", name, " needs a value");
  for (const char* family : {"pin-", "module-"}) {
    const auto rival = spec.options.lower_bound(family);
    const bool taken = (rival != spec.options.end() &&
                        absl::StartsWith(rival->first, family)) ||
                       (family[0] == 'p' && spec.pin_value);
    if (taken && absl::StartsWith(name, family))
      return UsageError("give only one ", family, "* option");
  }
  if (name == "pin-value") {
    spec.pin_value = value;
    return absl::OkStatus();
  }
  if (WithoutPin(value) != value)
    return UsageError("option ", name,
                      " runs into pin-value; join options with &");
  if (!spec.options.emplace(name, value).second)
    return UsageError("option ", name, " is given twice; keep one");
  if (name == "workers") {
    const absl::StatusOr<int64_t> workers = ParseCount(value, 1, kMaxWorkers);
    if (!workers.ok()) return Annotate(workers.status(), "workers");
    spec.workers = static_cast<int>(*workers);
  }
  if (name == "gcm-iv" &&
      !Lists({"auto", "caller", "appended", "prepended", "in-place"}, value)) {
    return UsageError("unknown gcm-iv ", Quoted(value),
                      "; give auto, caller, appended, prepended or in-place");
  }
  if (name == "pin-source" && absl::StartsWith(value, "|"))
    return UsageError(
        "pin-source names a file, never a command; use pin-env for that");
  return name == "role" ? SetRole(value, spec) : absl::OkStatus();
}

absl::StatusOr<SourceSpec> ParseSourceSpec(absl::string_view text) {
  SourceSpec spec;
  std::string chosen_name;
  if (const size_t mark = text.find_first_of("=:?");
      mark != absl::string_view::npos && text[mark] == '=') {
    chosen_name = std::string(text.substr(0, mark));
    if (absl::StrContains(Normalized(chosen_name, '-'), "pin-value")) {
      return UsageError(
          "pin-value is an option; put it after a ?, as in "
          "'pkcs11:token=NAME?pin-value=...'");
    }
    RETURN_IF_ERROR(CheckName(chosen_name));
    text.remove_prefix(mark + 1);
  }
  const Pair parts = absl::StrSplit(text, absl::MaxSplits('?', 1));
  const std::string head = Normalized(parts.first, '-');
  if (absl::StartsWithIgnoreCase(parts.first, "pkcs11:")) {
    spec.kind = SourceKind::kPkcs11;
    RETURN_IF_ERROR(ParseSelector(parts.first.substr(sizeof("pkcs11")), spec));
  } else if (head == "openssl" || head == "softhsm" || head == "null") {
    spec.kind = head == "openssl"   ? SourceKind::kOpenssl
                : head == "softhsm" ? SourceKind::kSofthsm
                                    : SourceKind::kNull;
    spec.name = head;
  } else {
    return UsageError("unknown source ", Quoted(WithoutPin(parts.first)),
                      "; give openssl, softhsm, null, or a URI such as "
                      "'pkcs11:token=LABEL?module-path=FILE.so'");
  }
  RETURN_IF_ERROR(ForEachAttribute(
      parts.second, '&',
      [&](const std::string& option, const std::string& value) {
        return ApplyOption(option, value, spec);
      }));
  if (!chosen_name.empty()) {
    spec.name = chosen_name;
    spec.named_by_user = true;
  }
  return spec;
}

absl::Status CheckName(absl::string_view name) {
  if (!name.empty() && std::all_of(name.begin(), name.end(), IsNameLetter))
    return absl::OkStatus();
  return UsageError(Quoted(name),
                    " cannot be a name; use letters, digits and _ . - only");
}

std::string NameFromLabel(absl::string_view label) {
  std::string name(absl::StripAsciiWhitespace(label));
  std::replace_if(
      name.begin(), name.end(),
      [](char letter) { return !IsNameLetter(letter); }, '_');
  return name.empty() ? "token" : name;
}

absl::Status MakeNamesUnique(std::vector<SourceSpec>& sources) {
  std::set<std::string> taken;
  for (const SourceSpec& source : sources) {
    if (source.named_by_user && !taken.insert(source.name).second) {
      return UsageError("two sources are named ", source.name,
                        "; give each its own NAME=");
    }
  }
  for (SourceSpec& source : sources) {
    if (source.named_by_user || source.name.empty()) continue;
    const std::string base = source.name;
    for (int number = 2; !taken.insert(source.name).second; ++number)
      source.name = absl::StrCat(base, "-", number);
  }
  return absl::OkStatus();
}

std::string PercentEncoded(absl::string_view text) {
  std::string encoded;
  for (const char letter : text) {
    if (IsNameLetter(letter) || letter == '/' || letter == ':') {
      encoded += letter;
    } else {
      absl::StrAppendFormat(&encoded, "%%%02X",
                            static_cast<unsigned char>(letter));
    }
  }
  return encoded;
}

std::string WithoutPin(absl::string_view argument) {
  const std::string lowered =
      absl::StrReplaceAll(absl::AsciiStrToLower(argument), {{"_", "-"}});
  std::string result;
  for (size_t from = 0;;) {
    const size_t key = lowered.find("pin-value", from);
    const size_t equals = lowered.find('=', key);
    if (equals == std::string::npos)
      return absl::StrCat(result, argument.substr(from));
    absl::StrAppend(&result, argument.substr(from, equals + 1 - from),
                    "REDACTED");
    // The PIN runs to the separator of the part that it stands in.
    const bool in_query = lowered.find('?') < key;
    from = std::min(lowered.size(),
                    lowered.find_first_of(in_query ? "&" : ";?", equals));
  }
}

}  // namespace p11bench
