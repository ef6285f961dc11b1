// Brings what an older file holds up to date, as it is read. Such a file says
// some facts only in a warning, a name or its command. No other code reads
// those.

#ifndef P11BENCH_SRC_OUTPUT_JSON_MIGRATION_H_
#define P11BENCH_SRC_OUTPUT_JSON_MIGRATION_H_

#include "src/base/json.h"
#include "src/model/results.h"

namespace p11bench {

void MigrateContext(Context& context);
void MigrateRow(Record& record);
void MigrateCapacity(Capacity& capacity);

// These two also need the entry that was read.
void MigrateHash(const Json& entry, Task& task);
void MigrateAbsence(const Json& entry, Absence& absence);

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_JSON_MIGRATION_H_
