#ifndef P11BENCH_SRC_OUTPUT_JSON_RECORD_H_
#define P11BENCH_SRC_OUTPUT_JSON_RECORD_H_

#include <string>

#include "src/base/json.h"
#include "src/model/format.h"
#include "src/model/record.h"

namespace p11bench {

// The JSON of what was measured: rows, partial rows and live lines.

// A record's line in the results file, which the record then keeps.
const std::string& LineOf(const Record& record, const Style& style);

// Brings the line of a record that was read up to date with what has been
// migrated or renamed. Fields that this release does not know stay in it.
void RenewLine(const Record& record);

template <>
struct JsonForm<Record> {
  static Json To(const Record& record, TimeUnit unit = TimeUnit::kMicro);
  static void From(const Json& json, Record& record);
};

template <>
struct JsonForm<Partial> {
  static Json To(const Partial& partial);
  static void From(const Json& json, Partial& partial);
};

// For --live. `started_at` is its window's.
std::string LiveLine(const std::string& name, int repetition,
                     int64_t started_at, Step step);

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_JSON_RECORD_H_
