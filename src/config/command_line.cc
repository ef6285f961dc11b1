#include "src/config/command_line.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "CLI/App.hpp"
#include "CLI/Config.hpp"
#include "CLI/Formatter.hpp"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"

namespace p11bench {
namespace {

// "--Key-Bits=256" and "-key_bits" both give "key_bits".
std::string FlagName(absl::string_view argument) {
  argument = argument.substr(0, argument.find('='));
  return Normalized(absl::StripPrefix(absl::StripPrefix(argument, "-"), "-"),
                    '_');
}

// Gives each flag the one spelling that CLI11 knows, and leaves values alone.
absl::StatusOr<std::vector<std::string>> Respelled(
    std::vector<std::string> arguments) {
  for (auto word = arguments.begin(); word != arguments.end() && *word != "--";
       ++word) {
    if (!absl::StartsWith(*word, "-")) continue;
    const std::string name = FlagName(*word);
    const size_t equals = std::min(word->find('='), word->size());
    const bool value_apart = equals == word->size();
    word->replace(0, equals, "--" + name);
    const Setting* setting = FindSetting(name);
    if (setting == nullptr || setting->is_switch()) continue;
    if (*word == "--benchmark_filter=") *word += "all";
    // CLI11 would take the next argument for the value, whatever it is.
    if (value_apart ? ++word == arguments.end() || absl::StartsWith(*word, "--")
                    : *word == "--" + name + "=")
      return UsageError("--", name, " needs a value: --", name, "=",
                        setting->value_hint);
  }
  return arguments;
}

// What other benchmarks call things, and what to give here.
constexpr std::pair<const char*, const char*> kOtherToolsFlags[] = {
    {"threads", "--concurrency"},
    {"users", "--load=users with --concurrency"},
    {"connections", "--concurrency"},
    {"time", "--duration"},
    {"seconds", "--duration"},
    {"output", "--out"},
    {"size", "--payload or --key_bits"},
    {"keysize", "--key_bits"},
    {"key_size", "--key_bits"},
    {"mechanism", "--algorithms"},
    {"module", "a source such as 'pkcs11:token=LABEL?module-path=FILE.so'"},
    {"slot", "a source such as 'pkcs11:slot-id=N?module-path=FILE.so'"},
};

absl::Status UnknownFlag(const std::string& name) {
  for (const SourceDescriptor* source : AllSources()) {
    for (const auto& [secret, noun, variable, call] : source->secrets) {
      if (absl::StartsWith(name, secret))
        return UsageError("unknown flag ", Quoted("--" + name), "; a ", noun,
                          " goes in ", variable, ", or in the source's ",
                          secret, "-source, ", secret, "-env or ", secret,
                          "-value option");
    }
  }
  for (const auto& [theirs, ours] : kOtherToolsFlags) {
    if (name == theirs)
      return UsageError("unknown flag ", Quoted("--" + name), "; give ", ours,
                        " instead");
  }
  std::vector<std::string> names;
  for (const Setting& setting : AllSettings()) names.emplace_back(setting.name);
  return UsageError("unknown flag ", Quoted("--" + name),
                    Suggestion(name, names, "--"),
                    "; p11bench --help-all lists the flags");
}

void AddFlag(const std::string& name, const std::string& value,
             Assignments& flags) {
  // Google Benchmark's users repeat this flag, and expect every note to stay.
  // So must every part of a mix.
  const auto earlier = std::ranges::find(flags, name, &Assignment::name);
  if ((name == "benchmark_context" || name == "mix") &&
      earlier != flags.end()) {
    absl::StrAppend(&earlier->value, ",", value);
  } else {
    flags.push_back({name, value, "--" + name});
  }
}

}  // namespace

absl::StatusOr<CommandLine> ParseCommandLine(
    const std::vector<std::string>& arguments) {
  CommandLine line;
  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  for (const Setting& setting : AllSettings()) {
    const std::string name = setting.name;
    CLI::Option* option =
        setting.is_switch() ? app.add_flag(absl::StrCat("--", name, ",!--no",
                                                        name, ",!--no_", name))
                            : app.add_option("--" + name);
    option->trigger_on_parse()->each([&line, name](const std::string& value) {
      AddFlag(name, value, line.flags);
    });
  }
  std::vector<std::string> sources;
  app.add_option("SOURCE", sources);
  ASSIGN_OR_RETURN(std::vector<std::string> words, Respelled(arguments));
  std::reverse(words.begin(), words.end());  // As CLI11 wants them.
  try {
    app.parse(words);
  } catch (const CLI::Error& error) {
    return UsageError(Printable(WithoutSecrets(error.what())));
  }

  for (const std::string& word : app.remaining()) {
    if (word != "--") return UnknownFlag(FlagName(word));
  }
  for (const Assignment& flag : line.flags) {
    // A source that was taken for a value must not be quoted in an error.
    if (WithoutSecrets(flag.value) != flag.value)
      return UsageError(flag.origin, " needs a value, and was given a source");
  }
  for (const std::string& text : sources) {
    absl::StatusOr<SourceSpec> source = ParseSourceSpec(text);
    RETURN_IF_ERROR(Annotate(source.status(),
                             absl::StrCat("source ", line.sources.size() + 1)));
    line.sources.push_back(*std::move(source));
  }
  return line;
}

absl::StatusOr<FileArguments> ParseFileArguments(
    const std::string& command, const std::vector<std::string>& arguments,
    const std::vector<std::string>& options,
    const std::vector<std::string>& switches) {
  FileArguments parsed;
  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  std::vector<std::string> names = options;
  names.insert(names.end(), switches.begin(), switches.end());
  for (const std::string& name : names) {
    CLI::Option* option = Lists(switches, name) ? app.add_flag("--" + name)
                                                : app.add_option("--" + name);
    option->trigger_on_parse()->each([&parsed, name](const std::string& value) {
      parsed.flags[name].push_back(value);
    });
  }
  app.add_option("FILE", parsed.files);
  const std::string see_help = "; see p11bench " + command + " --help";
  std::vector<std::string> words = arguments;
  for (auto word = words.begin(); word != words.end() && *word != "--";
       ++word) {
    if (!word->starts_with("--")) continue;
    const std::string name = FlagName(*word);
    if (!Lists(names, name))
      return UsageError("unknown flag ", Quoted("--" + name),
                        Suggestion(name, names, "--"), see_help);
    word->replace(0, word->find('='), "--" + name);
    if (Lists(switches, name) && *word != "--" + name)
      return UsageError("--", name, " takes no value", see_help);
    // CLI11 would take the next argument for the value, whatever it is.
    if (*word == "--" + name + "=" ||
        (Lists(options, name) && *word == "--" + name &&
         (word + 1 == words.end() || word[1].starts_with("--"))))
      return UsageError("--", name, " needs a value", see_help);
  }
  std::reverse(words.begin(), words.end());  // As CLI11 wants them.
  try {
    app.parse(words);
  } catch (const CLI::Error& error) {
    return UsageError(Printable(error.what()), see_help);
  }
  for (const std::string& word : app.remaining()) {
    if (word != "--")
      return UsageError("unknown flag ", Quoted(word), see_help);
  }
  return parsed;
}

Assignments FlagsFromEnvironment() {
  Assignments flags;
  for (const Setting& setting : AllSettings()) {
    const std::string variable = absl::AsciiStrToUpper(setting.name);
    const char* value = std::getenv(variable.c_str());
    if (variable.starts_with("BENCHMARK_") && value != nullptr &&
        *value != '\0')
      flags.push_back({setting.name, value, variable});
  }
  return flags;
}

}  // namespace p11bench
