#include "src/link/credentials.h"

#include <sys/resource.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "src/base/errors.h"
#include "src/base/files.h"
#include "src/base/status_macros.h"
#include "src/base/stop.h"
#include "src/base/text.h"

namespace p11bench {
namespace {

using Secret = SourceDescriptor::Secret;

// A wrong value would cost a try, so what editors and shells add is dropped,
// and what cannot be right is refused.
absl::StatusOr<std::string> OneLine(const Secret& secret, std::string value,
                                    const std::string& what) {
  value.erase(value.find_last_not_of("\r\n") + 1);
  if (absl::StartsWith(value, "\xEF\xBB\xBF")) value.erase(0, 3);
  if (value.empty())
    return UsageError(what, " is empty; put the ", secret.noun,
                      " on its first line");
  if (value.find_first_of("\r\n") != std::string::npos)
    return UsageError(what, " has several lines; it must hold the ",
                      secret.noun, " alone");
  return value;
}

absl::StatusOr<std::string> ReadSecretFile(const Secret& secret,
                                           absl::string_view location) {
  if (absl::ConsumePrefix(&location, "file:") &&
      absl::ConsumePrefix(&location, "//") &&
      absl::StartsWithIgnoreCase(location, "localhost/"))
    location.remove_prefix(location.find('/'));
  const std::string what =
      absl::StrCat(secret.name, "-source ", Quoted(location));
  const absl::StatusOr<std::string> content =
      ReadFile(std::string(location), 16'384);
  // What is not in any folder may be the secret itself.
  if (std::error_code ignored;
      !content.ok() &&
      !std::filesystem::exists(
          std::filesystem::path(std::string(location)).parent_path(), ignored))
    return UsageError(
        "cannot read ", secret.name, "-source: ", content.status().message(),
        "; it takes the path of a file, and not the ", secret.noun, " itself");
  RETURN_IF_ERROR(Annotate(content.status(), "cannot read " + what));
  return OneLine(secret, DecodeTextFile(*content), what);
}

std::string Variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

// Empty if the options do not give it.
absl::StatusOr<std::string> GivenSecret(const Secret& secret,
                                        const SourceSpec& spec) {
  const std::string name = secret.name;
  if (spec.secret_values.contains(name + "-value"))
    return OneLine(secret, spec.secret_values.at(name + "-value"),
                   name + "-value");
  if (spec.options.contains(name + "-source"))
    return ReadSecretFile(secret, spec.Option(name + "-source"));
  std::string variable = spec.Option(name + "-env");
  if (variable.empty() && spec.Has(SourceDescriptor::kIsService) &&
      spec.environment.contains(secret.variable))
    variable = secret.variable;
  if (variable.empty()) return "";
  std::string value = spec.environment.contains(variable)
                          ? spec.environment.at(variable)
                          : Variable(variable);
  // Not shown, since one $ too many puts the secret itself here.
  if (value.empty())
    return UsageError(name,
                      "-env names a variable that is not set; it takes the "
                      "name of a variable, with no $, and not the ",
                      secret.noun, " itself");
  return OneLine(secret, value, "the variable " + Quoted(variable));
}

std::string Owner(const std::string& label) {
  return label.empty() ? "the source" : "token " + Quoted(label);
}

std::string Prompt(const Secret& secret, const std::string& label) {
  termios saved{};
  tcgetattr(STDIN_FILENO, &saved);
  termios silent = saved;
  silent.c_lflag &= ~static_cast<tcflag_t>(ECHO);
  tcsetattr(STDIN_FILENO, TCSAFLUSH, &silent);
  std::fprintf(stderr, "%s for %s: ", secret.noun, Owner(label).c_str());
  std::string typed;
  char letter = 0;
  while (read(STDIN_FILENO, &letter, 1) == 1 && letter != '\n') typed += letter;
  tcsetattr(STDIN_FILENO, TCSANOW, &saved);
  std::fputs("\n", stderr);
  return letter == '\n' ? typed : "";
}

}  // namespace

void Credentials::Conceal(int argc, char** argv) {
  const rlimit no_core{};  // Runners inherit it.
  setrlimit(RLIMIT_CORE, &no_core);
  std::for_each(argv + 1, argv + argc, [](char* argument) {
    const std::string shown = ShownArgument(argument);
    if (shown == argument) return;
    const size_t size = std::strlen(argument);
    std::memset(argument, ' ', size);
    shown.copy(argument, size);
  });
}

absl::Status Credentials::Read(size_t source) {
  for (const Secret& secret : sources_[source].descriptor->secrets) {
    if (secrets_[source].contains(secret.name)) continue;  // A pipe reads once.
    ASSIGN_OR_RETURN(const std::string value,
                     GivenSecret(secret, sources_[source]));
    if (!value.empty()) secrets_[source][secret.name] = value;
  }
  return absl::OkStatus();
}

bool Credentials::Lacks(size_t source) const {
  return (secrets_.contains(source) ? secrets_.at(source).size() : 0) <
         sources_[source].descriptor->secrets.size();
}

absl::Status Credentials::Ask(size_t source,
                              const request::AskForSecrets& need) {
  if (!asked_.insert(source).second) return absl::OkStatus();
  for (const Secret& secret : sources_[source].descriptor->secrets) {
    if (secrets_[source].contains(secret.name)) continue;
    // With two tokens, the variable would be a wrong guess at one of them.
    const std::string variable = Variable(secret.variable);
    std::string value = need.only_one ? variable : "";
    if (value.empty() && isatty(STDIN_FILENO) != 0)
      value = Prompt(secret, need.label);
    if (Stop::requested()) return Interrupted();
    if (!value.empty()) {
      ASSIGN_OR_RETURN(
          secrets_[source][secret.name],
          OneLine(secret, value,
                  need.only_one && !variable.empty() ? secret.variable
                                                     : "what was typed"));
    } else if (!need.has_pin_pad) {
      return Failure(Owner(need.label), " needs a ", secret.noun, "; ",
                     variable.empty() ? "set " : "", secret.variable,
                     variable.empty()
                         ? ", or "
                         : " serves only a run with one such source, so ",
                     "give the source a ", secret.name, "-source, ",
                     secret.name, "-env or ", secret.name,
                     "-value option, as in &", secret.name, "-env=VARIABLE");
    }
  }
  return absl::OkStatus();
}

std::string Credentials::LedgerKey(size_t source) {
  return secrets_[source].empty()
             ? "pad " + sources_[source].Redacted()
             : absl::StrJoin(secrets_[source], "\n", absl::PairFormatter("="));
}

absl::Status Credentials::CheckNotRejected(size_t source) {
  if (!rejected_.contains(LedgerKey(source))) return absl::OkStatus();
  const std::vector<Secret>& secrets = sources_[source].descriptor->secrets;
  return absl::PermissionDeniedError(absl::StrCat(
      "this ", secrets.size() == 1 ? secrets.front().noun : "credential",
      " was rejected earlier in the run, and is not sent again"));
}

bool Credentials::NoteFailure(size_t source, const absl::Status& failure) {
  const Cause cause = CauseOf(failure);
  // With no code the call never returned, and may have cost a try.
  return Reject(source, RefusesCredential(failure) ||
                            (Sends(source, cause) && cause.code.empty()));
}

bool Credentials::NoteLogIn(size_t source, const absl::Status& outcome,
                            int unheard_allowed) {
  if (outcome.ok()) {
    unheard_[source] = 0;
    return false;
  }
  const Cause cause = CauseOf(outcome);
  // A runner that vanished may have been in any call.
  const bool vanished = absl::IsAborted(outcome) && cause.call.empty() &&
                        CountedCall(source) != nullptr;
  return NoteFailure(source, outcome) ||
         Reject(source, vanished || (Sends(source, cause) &&
                                     ++unheard_[source] > unheard_allowed));
}

const char* Credentials::CountedCall(size_t source) const {
  const std::vector<Secret>& secrets = sources_[source].descriptor->secrets;
  return secrets.empty() ? nullptr : secrets.front().counted_call;
}

bool Credentials::Sends(size_t source, const Cause& cause) const {
  return CountedCall(source) != nullptr && cause.call == CountedCall(source);
}

bool Credentials::Reject(size_t source, bool rejects) {
  if (rejects) rejected_.insert(LedgerKey(source));
  return rejects;
}

std::set<std::string> Credentials::SecretVariables() const {
  std::set<std::string> variables;
  for (const SourceDescriptor* descriptor : AllSources()) {
    for (const Secret& secret : descriptor->secrets) {
      variables.insert(secret.variable);
      for (const SourceSpec& spec : sources_)
        variables.insert(spec.Option(absl::StrCat(secret.name, "-env")));
    }
  }
  return variables;
}

std::vector<std::string> Credentials::RunnerEnvironment(size_t source) const {
  std::map<std::string, std::string> variables = sources_[source].environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(*entry, std::strcspn(*entry, "="));
    variables.emplace(name, Variable(name));
  }
  for (const std::string& name : SecretVariables()) variables.erase(name);
  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (const auto& [name, value] : variables)
    entries.push_back(absl::StrCat(name, "=", value));
  return entries;
}

bool Credentials::MayBeSecret(const std::string& variable) const {
  const std::string name = absl::AsciiStrToUpper(variable);
  return SecretVariables().contains(variable) ||
         absl::StrContains(name, "PIN") || absl::StrContains(name, "PASS") ||
         absl::StrContains(name, "SECRET");
}

}  // namespace p11bench
