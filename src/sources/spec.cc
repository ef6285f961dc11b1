#include "src/sources/spec.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "re2/re2.h"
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

// Keeps the text's length, so that a position in it is one in the original.
std::string Lowered(absl::string_view text) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(text), {{"_", "-"}});
}

// Decodes in place. False if a % lacks its two hexadecimal digits.
bool PercentDecode(std::string& text) {
  for (size_t at = text.find('%'); at != std::string::npos;
       at = text.find('%', at + 1)) {
    if (at + 2 >= text.size() || !absl::ascii_isxdigit(text[at + 1]) ||
        !absl::ascii_isxdigit(text[at + 2]))
      return false;
    text.replace(at, 3, FromHex(text.substr(at + 1, 2)));
  }
  return true;
}

absl::Status SetSecretOption(const std::string& secret, const std::string& name,
                             const std::string& value, SourceSpec& spec) {
  if (spec.options.contains(secret + "-source") ||
      spec.options.contains(secret + "-env") ||
      spec.secret_values.contains(secret + "-value"))
    return UsageError("give only one ", secret, "-* option");
  if (name == secret + "-source" && absl::StartsWith(value, "|"))
    return UsageError(name, " names a file, never a command; use ", secret,
                      "-env for that");
  (name == secret + "-value" ? spec.secret_values : spec.options)[name] = value;
  return absl::OkStatus();
}

// RFC 7512 lets a vendor add query attributes. A slip in one of our own, or the
// tail of a secret that holds an &, must not pass for one.
bool IsVendorsAttribute(const std::string& name, const SourceSpec& spec) {
  if (!spec.Has(SourceDescriptor::kIsUri) || !CheckName(name).ok())
    return false;
  if (absl::StartsWith(name, "x-") || absl::StartsWith(name, "vendor-"))
    return true;
  const std::string first = name.substr(0, name.find('-'));
  return first != name && spec.secret_values.empty() &&
         !Lists({"pin", "module", "slot", "library", "key", "gcm", "init",
                 "max", "stop", "make"},
                first) &&
         Suggestion(name, spec.descriptor->OptionNames()).empty() &&
         !Lists(spec.descriptor->OptionNames(), name);
}

// What to do with a file that was given as a source, or nothing.
std::string AdviceOnFile(absl::string_view path) {
  if (absl::EndsWith(path, ".json"))
    return "; give a results file to p11bench report or p11bench compare, or "
           "name a new one with --out=FILE";
  return absl::EndsWith(path, ".toml") ? "; give a plan as --plan=FILE" : "";
}

// Such as libpkcs11.so.2, or any other path that is no file of p11bench's.
bool IsModulePath(const std::string& text) {
  return RE2::FullMatch(text, R"(\.{0,2}/.*|[^:]*\.so(\.\d+)*)") &&
         AdviceOnFile(text).empty();
}

absl::Status UnknownSource(const std::string& name, absl::string_view head) {
  if (const std::string advice = AdviceOnFile(head); !advice.empty())
    return UsageError("unknown source ", Quoted(WithoutSecrets(head)), advice);
  std::vector<std::string> kinds;
  std::vector<std::string> forms;
  for (const SourceDescriptor* each : AllSources()) {
    kinds.emplace_back(each->kind);
    forms.push_back(absl::StrCat(each->kind, each->address_hint));
  }
  // What follows an = may be the value of an option that was put astray.
  return UsageError(
      "unknown source ",
      name.empty() ? QuotedName(head) : "after " + Quoted(name + "="),
      Suggestion(Lowered(head), kinds), "; give one of ",
      absl::StrJoin(forms, ", "));
}

}  // namespace

std::string SourceSpec::Option(const std::string& option) const {
  const auto found = options.find(option);
  return found == options.end() ? "" : found->second;
}

std::string SourceSpec::Redacted() const {
  std::string text = address;
  const char* separator = "?";
  for (const auto& [option, value] : options)
    absl::StrAppend(&text, std::exchange(separator, "&"), option, "=",
                    PercentEncoded(value));
  return text;
}

absl::Status ForEachAttribute(
    absl::string_view text, char separator,
    const std::function<absl::Status(const std::string&, const std::string&)>&
        take) {
  std::string last_secret;
  for (const absl::string_view attribute :
       absl::StrSplit(text, separator, absl::SkipEmpty())) {
    auto [name, value] =
        Pair(absl::StrSplit(attribute, absl::MaxSplits('=', 1)));
    name = Normalized(name, '-');
    const std::string secret = SecretOptionIn(name);
    if (name != secret && !secret.empty())
      return UsageError(secret,
                        " needs a separator before it and an = after it");
    if (secret.empty() && WithoutSecrets(value) != value)
      return UsageError(
          "an option or attribute runs into ", SecretOptionIn(value),
          "; put a ? before the first option, and & between options");
    // A path is echoed in errors, and what was run into it may be a secret.
    if (name == "module-path" && RE2::PartialMatch(value, "[;?][\\w-]+="))
      return UsageError(
          "module-path runs into another option; join options with &");
    const bool decoded = PercentDecode(value);
    const absl::Status status =
        decoded ? take(name, value)
                : UsageError(QuotedName(name),
                             " has a % without two hexadecimal digits after "
                             "it; write a percent sign as %25");
    // What follows a secret may be its tail, so it is not quoted.
    if (!last_secret.empty() && (!decoded || absl::IsNotFound(status)))
      return UsageError("what follows ", last_secret,
                        " is not a valid option or attribute (not shown: it "
                        "may be part of the secret); check its spelling, and "
                        "in a secret write & as %26, ; as %3B and % as %25");
    if (!status.ok()) return UsageError(status.message());
    last_secret = secret;
  }
  return absl::OkStatus();
}

absl::Status SetSourceOption(absl::string_view option, const std::string& value,
                             SourceSpec& spec) {
  const std::string name = Normalized(option, '-');
  const std::vector<std::string> known = spec.descriptor->OptionNames();
  if (!Lists(known, name))
    return absl::NotFoundError(absl::StrCat(
        "unknown option ", QuotedName(option), Suggestion(name, known), "; ",
        spec.descriptor->kind, " takes ", absl::StrJoin(known, ", ")));
  if (value.empty()) return UsageError("option ", name, " needs a value");
  if (SecretOptionIn(name).empty() && WithoutSecrets(value) != value)
    return UsageError("option ", name,
                      " runs into a secret; join options with &");
  for (const SourceDescriptor::Secret& secret : spec.descriptor->secrets) {
    if (name.substr(0, name.rfind('-') + 1) == absl::StrCat(secret.name, "-"))
      return SetSecretOption(secret.name, name, value, spec);
  }
  if (!spec.options.emplace(name, value).second)
    return UsageError("option ", name, " is given twice; keep one");
  for (const SourceDescriptor::Option& own : spec.descriptor->options) {
    if (own.name != name) continue;
    if (own.check != nullptr) RETURN_IF_ERROR(own.check(value));
    spec.existing_key |= own.names_existing_key;
  }
  if (spec.descriptor->check_options != nullptr)
    RETURN_IF_ERROR(spec.descriptor->check_options(spec));
  if (const bool workers = name == "workers"; workers || name == "processes") {
    const absl::StatusOr<int64_t> count =
        ParseCount(value, 1, workers ? kMaxWorkers : kMaxProcesses);
    RETURN_IF_ERROR(Annotate(count.status(), name));
    (workers ? spec.workers : spec.processes) = static_cast<int>(*count);
  }
  return absl::OkStatus();
}

absl::StatusOr<SourceSpec> ParseSourceSpec(absl::string_view text) {
  SourceSpec spec;
  std::string chosen_name;
  if (const size_t mark = text.find_first_of("=:?");
      mark != absl::string_view::npos && text[mark] == '=' &&
      !absl::StrContains(text.substr(0, mark), '/')) {
    chosen_name = std::string(text.substr(0, mark));
    if (const std::string secret = SecretOptionIn(chosen_name); !secret.empty())
      return UsageError(secret,
                        " is an option; put it after the source and a ?");
    RETURN_IF_ERROR(CheckName(chosen_name));
    text.remove_prefix(mark + 1);
  }
  auto [head, options] = Pair(absl::StrSplit(text, absl::MaxSplits('?', 1)));
  if (IsModulePath(head))
    options = absl::StrCat(
        "module-path=", PercentEncoded(std::exchange(head, "pkcs11:")), "&",
        options);
  const auto [kind, address] =
      Pair(absl::StrSplit(head, absl::MaxSplits(':', 1)));
  for (const SourceDescriptor* each : AllSources()) {
    if (Normalized(kind, '-') == each->kind &&
        (kind != head) == (each->parse_address != nullptr))
      spec.descriptor = each;
  }
  if (spec.descriptor == nullptr) return UnknownSource(chosen_name, head);
  if (kind == head) {
    spec.name = spec.address = spec.descriptor->kind;
  } else {
    RETURN_IF_ERROR(spec.descriptor->parse_address(address, spec));
  }
  RETURN_IF_ERROR(ForEachAttribute(
      options, '&', [&](const std::string& name, const std::string& value) {
        if (!IsVendorsAttribute(name, spec))
          return SetSourceOption(name, value, spec);
        spec.ignored.push_back(name);
        return absl::OkStatus();
      }));
  spec.named_by_user = !chosen_name.empty();
  if (spec.named_by_user) spec.name = chosen_name;
  return spec;
}

absl::Status CheckRequiredOptions(const SourceSpec& spec) {
  for (const SourceDescriptor::Option& option : spec.descriptor->options) {
    if (option.required_as != nullptr && !spec.options.contains(option.name))
      return UsageError(spec.address, " needs the option ", option.name, ": ",
                        option.required_as);
  }
  return absl::OkStatus();
}

std::vector<SourceSpec> DefaultSources() {
  return {*ParseSourceSpec("openssl"), *ParseSourceSpec("softhsm")};
}

SourceSpec EmptySource() { return *ParseSourceSpec("null"); }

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

std::string SecretOptionIn(absl::string_view text) {
  const std::string lowered = Lowered(text);
  std::string first;
  for (const SourceDescriptor* each : AllSources()) {
    for (const SourceDescriptor::Secret& secret : each->secrets) {
      const std::string option = absl::StrCat(secret.name, "-value");
      if (lowered.find(option) <
          (first.empty() ? lowered.size() : lowered.find(first)))
        first = option;
    }
  }
  return first;
}

std::string WithoutSecrets(absl::string_view argument) {
  const std::string lowered = Lowered(argument);
  std::string result;
  for (size_t from = 0;;) {
    const std::string option = SecretOptionIn(argument.substr(from));
    const size_t key = lowered.find(option, from);
    const size_t equals = lowered.find('=', key);
    if (option.empty() || equals == std::string::npos)
      return absl::StrCat(result, argument.substr(from));
    absl::StrAppend(&result, argument.substr(from, equals + 1 - from),
                    "REDACTED");
    // The secret runs to the separator of the part that it stands in.
    const bool in_query = lowered.find('?') < key;
    from = std::min(lowered.size(),
                    lowered.find_first_of(in_query ? "&" : ";?", equals));
  }
}

std::string ShownArgument(absl::string_view argument) {
  const auto [head, query] =
      Pair(absl::StrSplit(WithoutSecrets(argument), absl::MaxSplits('?', 1)));
  if (query.empty() || head.starts_with('-')) return WithoutSecrets(argument);
  std::vector<std::string> attributes = absl::StrSplit(query, '&');
  for (std::string& attribute : attributes) {
    const std::string name = attribute.substr(0, attribute.find('='));
    const auto has_it = [&](const SourceDescriptor* each) {
      return Lists(each->OptionNames(), Normalized(name, '-'));
    };
    if (name != attribute && std::ranges::none_of(AllSources(), has_it))
      attribute = name + "=REDACTED";
  }
  return absl::StrCat(head, "?", absl::StrJoin(attributes, "&"));
}

std::string QuotedName(absl::string_view typed) {
  const size_t end = typed.find_first_of(":= ");
  return Quoted(end == absl::string_view::npos
                    ? std::string(typed)
                    : absl::StrCat(typed.substr(0, end + 1), "..."));
}

}  // namespace p11bench
