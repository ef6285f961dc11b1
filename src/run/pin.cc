#include "src/run/pin.h"

#include <termios.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "src/base/errors.h"
#include "src/base/files.h"
#include "src/base/interruption.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"

namespace p11bench {
namespace {

absl::StatusOr<std::string> ReadPinFile(absl::string_view location) {
  if (!absl::ConsumePrefix(&location, "file://"))
    absl::ConsumePrefix(&location, "file:");
  const std::string what = "pin-source " + Quoted(location);
  const absl::StatusOr<std::string> content =
      ReadFile(std::string(location), 4096);
  RETURN_IF_ERROR(Annotate(content.status(), "cannot read " + what));
  std::string pin = DecodeTextFile(*content);
  pin.erase(pin.find_last_not_of("\r\n") + 1);
  // Either would be a wrong PIN, and cost a try.
  if (pin.empty())
    return UsageError(what, " is empty; put the PIN on its first line");
  if (pin.find_first_of("\r\n") != std::string::npos)
    return UsageError(what, " has several lines; it must hold the PIN alone");
  return pin;
}

std::string Prompt(const std::string& token) {
  termios saved{};
  tcgetattr(STDIN_FILENO, &saved);
  termios silent = saved;
  silent.c_lflag &= ~static_cast<tcflag_t>(ECHO);
  tcsetattr(STDIN_FILENO, TCSAFLUSH, &silent);
  std::fprintf(stderr, "PIN for token %s: ", Quoted(token).c_str());
  std::string pin;
  char letter = 0;
  while (read(STDIN_FILENO, &letter, 1) == 1 && letter != '\n') pin += letter;
  tcsetattr(STDIN_FILENO, TCSANOW, &saved);
  std::fputs("\n", stderr);
  return letter == '\n' ? pin : "";
}

}  // namespace

absl::StatusOr<std::optional<std::string>> GivenPin(const SourceSpec& spec) {
  if (const std::string location = spec.Option("pin-source"); !location.empty())
    return ReadPinFile(location);
  const std::string variable = spec.Option("pin-env");
  if (variable.empty())
    return spec.secret_values.empty()
               ? std::nullopt
               : std::optional(spec.secret_values.at("pin-value"));
  const char* pin = spec.environment.contains(variable)
                        ? spec.environment.at(variable).c_str()
                        : std::getenv(variable.c_str());
  if (pin == nullptr || *pin == '\0')
    return UsageError("pin-env names ", Quoted(variable),
                      ", which is not set; export the PIN in it");
  return pin;
}

absl::StatusOr<std::optional<std::string>> AskForPin(const std::string& token,
                                                     bool only_one,
                                                     bool has_pin_pad) {
  const char* variable = std::getenv(kPinVariable);
  const bool is_set = variable != nullptr && *variable != '\0';
  if (is_set && only_one) return variable;
  if (isatty(STDIN_FILENO) != 0) {
    const std::string typed = Prompt(token);
    if (Interruption::requested()) return Interrupted();
    if (!typed.empty()) return typed;
  }
  if (has_pin_pad) return std::nullopt;
  return Failure(
      "token ", Quoted(token), " needs a PIN; ",
      is_set ? "P11BENCH_PIN serves only a run with one such source, so "
             : "set P11BENCH_PIN, or ",
      "give the source a pin-source, pin-env or pin-value option");
}

}  // namespace p11bench
