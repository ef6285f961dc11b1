// Reads a results file, with whatever its journal adds.

#ifndef P11BENCH_SRC_OUTPUT_JSON_READER_H_
#define P11BENCH_SRC_OUTPUT_JSON_READER_H_

#include "absl/status/statusor.h"
#include "src/model/results.h"

namespace p11bench {

// All of it, apart from what the judge works out again. `runs` is never empty.
absl::StatusOr<Results> ParseResults(absl::string_view text,
                                     absl::string_view journal = "");

// What a resumed run starts from. Failed cases are dropped, to be tried again,
// and so is all that the rows give again.
Results ToResume(const Results& stored);

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_JSON_READER_H_
