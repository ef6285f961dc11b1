#ifndef P11BENCH_SRC_RUN_CONSOLE_H_
#define P11BENCH_SRC_RUN_CONSOLE_H_

#include <cstdio>
#include <string>

#include "src/base/clock.h"

namespace p11bench {

// A run's lines, with a progress line under them on a terminal.
class Console {
 public:
  // If standard output is to hold JSON or CSV, the lines go to standard error.
  explicit Console(bool owns_standard_output);

  void Print(const std::string& text);

  // `left` is the planned time still to come, which is scaled by how the plan
  // has held so far.
  void SetProgress(const std::string& doing, Nanos done, Nanos left);
  void Refresh();
  void ClearProgress();

 private:
  std::FILE* out_;
  bool on_terminal_;
  bool showing_ = false;
  std::string doing_;
  double share_done_ = 0;
  Nanos started_ = 0;
  Nanos finish_ = 0;
  Nanos last_drawn_ = 0;
};

// "p11bench: ..." on standard error.
void Complain(const std::string& message);

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_CONSOLE_H_
