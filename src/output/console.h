#ifndef P11BENCH_SRC_OUTPUT_CONSOLE_H_
#define P11BENCH_SRC_OUTPUT_CONSOLE_H_

#include <string>

#include "src/base/clock.h"
#include "src/model/format.h"

namespace p11bench {

// A run's lines, with a progress line under them on a terminal.
class Console {
 public:
  // If standard output is to hold JSON or CSV, the lines go to standard error.
  explicit Console(bool owns_standard_output, const Style& style = {});

  const Style& style() const { return style_; }

  void Print(const std::string& text);

  // `left` is the planned time still to come, which is scaled by how the plan
  // has held so far.
  void SetProgress(const std::string& doing, Nanos done, Nanos left);
  void Refresh();
  void ClearProgress();

 private:
  int out_;
  Style style_;
  bool on_terminal_;
  bool showing_ = false;
  std::string doing_;
  double share_done_ = 0;
  Nanos started_ = 0;
  Nanos finish_ = 0;
  Nanos last_drawn_ = 0;
};

// True for a terminal that takes color, unless NO_COLOR is set.
bool ShowsColor(int descriptor);

// "p11bench: ..." on standard error.
void Complain(const std::string& message);
// For text of several lines, whose parts are printable already.
void ComplainInLines(const std::string& lines);

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_CONSOLE_H_
