#ifndef P11BENCH_SRC_OUTPUT_CONSOLE_H_
#define P11BENCH_SRC_OUTPUT_CONSOLE_H_

#include <deque>
#include <string>

#include "src/base/clock.h"
#include "src/model/format.h"
#include "src/model/timeline.h"

namespace p11bench {

// A run's lines. On a terminal, its progress and its running load are shown
// under them.
class Console {
 public:
  // If standard output is to hold JSON or CSV, the lines go to standard error.
  explicit Console(bool owns_standard_output, const Style& style = {});

  const Style& style() const { return style_; }

  void Print(const std::string& text);

  // Of the time that is `left`, `current` is for what it is now doing.
  void SetProgress(const std::string& doing, Nanos done, Nanos left,
                   Nanos current = 0);

  // The latest second of a load that lasts `duration` from `started_at`. Off a
  // terminal, a few of them get a line.
  void ShowSecond(const std::string& source, Nanos duration, const Step& second,
                  int64_t started_at, Nanos silence);
  void EndSeconds();

  // What a source is busy with, in place of the progress; empty once it is
  // done. Off a terminal it gets a line every few seconds.
  void ShowActivity(const std::string& text);

  // A line about the running load, on standard error.
  void Note(const std::string& line);

  void Refresh();
  void ClearProgress();

 private:
  std::string ProgressText(Nanos now, size_t columns) const;
  std::string LoadText(size_t columns) const;

  int out_;
  Style style_;
  bool on_terminal_;
  int lines_shown_ = 0;
  std::string doing_;
  std::string activity_;
  Nanos next_activity_note_ = 0;
  Nanos done_ = 0;
  Nanos left_ = 0;
  Nanos current_ = 0;
  Nanos current_since_ = 0;
  Nanos last_drawn_ = 0;

  std::deque<Step> seconds_;  // The last minute's.
  Nanos silence_ = 0;
  int64_t errors_ = 0;
  Nanos last_line_at_ = 0;
};

// True for a terminal that takes color, unless NO_COLOR is set.
bool ShowsColor(int descriptor);

// "p11bench: ..." on standard error.
void Complain(const std::string& message);
// For text of several lines, whose parts are printable already.
void ComplainInLines(const std::string& lines);

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_CONSOLE_H_
