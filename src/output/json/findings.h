// The JSON of what the judge found, with the words that the report repeats.

#ifndef P11BENCH_SRC_OUTPUT_JSON_FINDINGS_H_
#define P11BENCH_SRC_OUTPUT_JSON_FINDINGS_H_

#include <string>
#include <utility>
#include <vector>

#include "src/base/json.h"
#include "src/model/results.h"

namespace p11bench {

// Each list under its key. One that few runs have is left out while it is
// empty.
std::vector<std::pair<std::string, std::vector<Json>>> FindingsJson(
    const Results& results);

// Of all those, a reader takes only capacities: a search's cannot be worked out
// again from its rows.
std::vector<Capacity> CapacitiesFromJson(const Json& file);

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_JSON_FINDINGS_H_
