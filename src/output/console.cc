#include "src/output/console.h"

#include <langinfo.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "absl/strings/str_format.h"
#include "src/base/files.h"
#include "src/base/text.h"
#include "src/model/units.h"
#include "src/output/text/live.h"
#include "src/output/text/table.h"

namespace p11bench {
namespace {

bool TakesEscapes(int descriptor) {
  const char* terminal = std::getenv("TERM");
  return isatty(descriptor) != 0 &&
         (terminal == nullptr || std::strcmp(terminal, "dumb") != 0);
}

bool TakesUnicode() {
  locale_t locale = newlocale(LC_CTYPE_MASK, "", nullptr);
  if (locale == nullptr) return false;
  const bool is_utf8 =
      std::strcmp(nl_langinfo_l(CODESET, locale), "UTF-8") == 0;
  freelocale(locale);
  return is_utf8;
}

}  // namespace

Console::Console(bool owns_standard_output, const Style& style)
    : out_(owns_standard_output ? STDOUT_FILENO : STDERR_FILENO),
      style_(style),
      on_terminal_(TakesEscapes(STDERR_FILENO)) {}

// Lines that cannot be shown are no reason to stop: the file has the results.
void Console::Print(const std::string& text) {
  activity_.clear();
  ClearProgress();
  WriteAll(out_, text);
}

void Console::SetProgress(const std::string& doing, Nanos done, Nanos left,
                          Nanos current) {
  current_since_ = MonotonicNow();
  doing_ = doing;
  done_ = done;
  left_ = left;
  current_ = current;
  ClearProgress();
  Refresh();
}

void Console::ShowSecond(const std::string& source, Nanos duration,
                         const Step& second, int64_t started_at,
                         Nanos silence) {
  constexpr size_t kMinute = 60;
  seconds_.push_back(second);
  if (seconds_.size() > kMinute) seconds_.pop_front();
  errors_ += second.errors;
  const bool is_news = std::exchange(silence_, silence) == 0 && silence > 0;
  last_drawn_ = 0;
  const Nanos end = second.at + second.length;
  const Nanos period = std::max(10 * kSecond, duration / 100);
  if (on_terminal_ || end - last_line_at_ < (is_news ? 0 : period)) return;
  last_line_at_ = end;
  Note(absl::StrFormat("%s UTC: %s, %s of %s: %s",
                       FormatTimeOfDay(started_at + end / kMicrosecond), source,
                       FormatLength(ToSeconds(end)),
                       FormatLength(ToSeconds(duration)),
                       SecondText(second, silence, style_)));
}

void Console::ShowActivity(const std::string& text) {
  const Nanos now = MonotonicNow();
  if (std::exchange(activity_, text).empty())
    next_activity_note_ = now + 2 * kSecond;
  if (on_terminal_) return Refresh();
  if (text.empty() || now < next_activity_note_) return;
  next_activity_note_ = now + 10 * kSecond;
  Note(text);
}

void Console::Note(const std::string& line) {
  ClearProgress();
  std::fprintf(stderr, "%s\n", Printable(line).c_str());
}

void Console::EndSeconds() {
  seconds_.clear();
  silence_ = errors_ = last_line_at_ = 0;
}

std::string Console::ProgressText(Nanos now, size_t columns) const {
  if (done_ + left_ == 0) return doing_;
  const Nanos spent = std::min(now - current_since_, current_);
  const double seconds = ToSeconds(left_ - spent);
  const std::string lead = absl::StrFormat(
      "[%2d%%] about %s left: ",
      std::min(99, static_cast<int>(100 * ToSeconds(done_ + spent) /
                                    ToSeconds(done_ + left_))),
      FormatLength(seconds));
  // A name's two ends say most: its source and its load.
  const size_t room = columns - std::min(columns, lead.size() + 3);
  return doing_.size() <= room + 3
             ? lead + doing_
             : absl::StrCat(lead, doing_.substr(0, room - room / 2), "...",
                            doing_.substr(doing_.size() - room / 2));
}

std::string Console::LoadText(size_t columns) const {
  std::string text = "  " + SecondText(seconds_.back(), silence_, style_);
  if (errors_ > seconds_.back().errors)
    absl::StrAppend(&text, " (", errors_, " in all)");
  static const bool kUnicode = TakesUnicode();
  return absl::StrCat(text.substr(0, columns), "\033[K\n  ",
                      Sparkline(seconds_, columns - 2, kUnicode));
}

void Console::Refresh() {
  const Nanos now = MonotonicNow();
  const bool is_active = !activity_.empty();
  if (!on_terminal_ || (doing_.empty() && !is_active) ||
      (lines_shown_ > 0 && now - last_drawn_ < kSecond))
    return;
  winsize size{};
  // A line that wrapped could not be taken back.
  const size_t columns =
      ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 2
          ? size.ws_col - 1
          : 79;
  std::string text =
      (is_active ? Printable(activity_) : ProgressText(now, columns))
          .substr(0, columns);
  if (!seconds_.empty()) absl::StrAppend(&text, "\033[K\n", LoadText(columns));
  std::fprintf(stderr, "%s%s\033[J", lines_shown_ > 1 ? "\033[2A\r" : "\r",
               text.c_str());
  lines_shown_ = seconds_.empty() ? 1 : 3;
  last_drawn_ = now;
}

void Console::ClearProgress() {
  if (lines_shown_ > 0)
    std::fputs(lines_shown_ > 1 ? "\033[2A\r\033[J" : "\r\033[K", stderr);
  lines_shown_ = 0;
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
