#include "src/output/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "absl/strings/str_format.h"
#include "src/base/files.h"
#include "src/base/text.h"
#include "src/output/table.h"

namespace p11bench {
namespace {

bool TakesEscapes(int descriptor) {
  const char* terminal = std::getenv("TERM");
  return isatty(descriptor) != 0 &&
         (terminal == nullptr || std::strcmp(terminal, "dumb") != 0);
}

}  // namespace

Console::Console(bool owns_standard_output, const Style& style)
    : out_(owns_standard_output ? STDOUT_FILENO : STDERR_FILENO),
      style_(style),
      on_terminal_(TakesEscapes(STDERR_FILENO)) {}

// Lines that cannot be shown are no reason to stop: the file has the results.
void Console::Print(const std::string& text) {
  ClearProgress();
  WriteAll(out_, text);
}

void Console::SetProgress(const std::string& doing, Nanos done, Nanos left) {
  const Nanos now = MonotonicNow();
  if (done == 0) started_ = now;
  // The constant steadies the estimate while little has been done.
  constexpr Nanos kSteadying = 5 * kSecond;
  const double pace =
      ToSeconds(now - started_ + kSteadying) / ToSeconds(done + kSteadying);
  doing_ = doing;
  share_done_ = ToSeconds(done) / ToSeconds(std::max<Nanos>(1, done + left));
  finish_ = now + static_cast<Nanos>(pace * static_cast<double>(left));
  ClearProgress();
  Refresh();
}

void Console::Refresh() {
  const Nanos now = MonotonicNow();
  if (!on_terminal_ || doing_.empty() ||
      (showing_ && now - last_drawn_ < kSecond))
    return;
  winsize size{};
  const size_t columns =
      ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0
          ? size.ws_col
          : 80;
  const std::string line =
      share_done_ == 0 && finish_ <= now
          ? doing_
          : absl::StrFormat("[%2.0f%%] about %s left: %s", 100 * share_done_,
                            FormatLength(ToSeconds(finish_ - now)), doing_);
  std::fprintf(stderr, "\r%s\033[K", line.substr(0, columns - 1).c_str());
  showing_ = true;
  last_drawn_ = now;
}

void Console::ClearProgress() {
  if (showing_) std::fputs("\r\033[K", stderr);
  showing_ = false;
}

bool ShowsColor(int descriptor) {
  return TakesEscapes(descriptor) && std::getenv("NO_COLOR") == nullptr;
}

void ComplainInLines(const std::string& lines) {
  std::fprintf(stderr, "p11bench: %s\n", lines.c_str());
}

void Complain(const std::string& message) {
  std::fprintf(stderr, "p11bench: %s\n", Printable(message).c_str());
}

}  // namespace p11bench
