#ifndef P11BENCH_SRC_RUN_TRIAL_LINES_H_
#define P11BENCH_SRC_RUN_TRIAL_LINES_H_

#include <map>
#include <string>
#include <vector>

#include "src/model/results.h"
#include "src/model/sweep.h"
#include "src/output/text/table.h"

namespace p11bench {

// What the console says of each trial as it ends.
class TrialLines {
 public:
  TrialLines(const Results& results, const Style& style)
      : results_(results), style_(style) {}

  void MakeRoomFor(const Sweep& sweep);
  std::string Header() const {
    return has_table_ ? TableHeader(name_width_, style_) : "";
  }

  // A profile has one screen, at its end.
  bool ShowsRows() const { return !is_profile_; }

  // `record` and its parts are among the results.
  std::string Of(const Trial& trial, const Record& record);
  // Empty for a skip that its sweep has already given that reason for.
  std::string OfAbsence(const Trial& trial, bool skipped,
                        const std::string& reason);
  std::string OfName(const std::string& name, bool skipped,
                     const std::string& reason) const;
  // Once trials that were measured together have all their repetitions.
  std::string Ratios(const std::vector<Trial>& trials) const;

 private:
  std::string OfSearch(const Trial& trial, const Record& record);

  const Results& results_;
  const Style& style_;
  size_t name_width_ = 0;
  bool has_table_ = false;
  bool is_profile_ = false;
  std::string last_search_heading_;
  std::map<std::string, std::string> last_skip_;  // By sweep.
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_TRIAL_LINES_H_
