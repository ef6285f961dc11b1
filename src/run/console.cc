#include "src/run/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "absl/strings/str_format.h"
#include "src/base/text.h"
#include "src/results/table.h"

namespace p11bench {

Console::Console(bool owns_standard_output)
    : out_(owns_standard_output ? stdout : stderr) {
  const char* terminal = std::getenv("TERM");
  on_terminal_ = isatty(STDERR_FILENO) != 0 &&
                 (terminal == nullptr || std::strcmp(terminal, "dumb") != 0);
}

void Console::Print(const std::string& text) {
  ClearProgress();
  std::fwrite(text.data(), 1, text.size(), out_);
  std::fflush(out_);
}

void Console::SetProgress(const std::string& doing, Nanos done, Nanos left) {
  const Nanos now = MonotonicNow();
  if (started_ == 0) started_ = now;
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
      absl::StrFormat("[%2.0f%%] about %s left: %s", 100 * share_done_,
                      FormatLength(ToSeconds(finish_ - now)), doing_);
  std::fprintf(stderr, "\r%s\033[K", line.substr(0, columns - 1).c_str());
  showing_ = true;
  last_drawn_ = now;
}

void Console::ClearProgress() {
  if (showing_) std::fputs("\r\033[K", stderr);
  showing_ = false;
}

void Complain(const std::string& message) {
  std::fprintf(stderr, "p11bench: %s\n", Printable(message).c_str());
}

}  // namespace p11bench
