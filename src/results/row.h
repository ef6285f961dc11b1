// The entries of a results file, as docs/results.md describes them.

#ifndef P11BENCH_SRC_RESULTS_ROW_H_
#define P11BENCH_SRC_RESULTS_ROW_H_

#include <string>
#include <vector>

#include "src/model/task.h"
#include "src/results/json.h"
#include "src/results/observation.h"

namespace p11bench {

// One measurement of one case.
struct Trial {
  // Of its row: a search step's ends in "/step".
  std::string Name() const {
    return subject.Name() + (search == "step" ? "/step" : "");
  }

  Case subject;
  size_t source_index = 0;
  int repetition = 0;
  int repetitions = 1;
  std::string search{};  // "step", "confirm", or empty.
  std::vector<Slo> slos{};
};

// `name` and the identity fields.
Json IdentityOf(const Case& subject, const std::string& name);

// The trial's row; for a mix of requests, a row for each part and then the
// whole's. `window` is the duration that was really used.
std::vector<Json> RowsOf(const Trial& trial, Nanos window,
                         const CombinedObservation& observation);

// The mean, median, deviation and intervals of two or more repetitions.
std::vector<Json> AggregatesOf(const std::vector<const Json*>& repetitions);

// The histogram in a row's `field`, which is empty if the field is absent.
Histogram HistogramOf(const Json& row, const char* field);

bool HasWarning(const Json& row, const std::string& code);

}  // namespace p11bench

#endif  // P11BENCH_SRC_RESULTS_ROW_H_
