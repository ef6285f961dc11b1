#ifndef P11BENCH_SRC_RESULTS_JSON_H_
#define P11BENCH_SRC_RESULTS_JSON_H_

#include <string>

#include "absl/strings/string_view.h"
#include "nlohmann/json.hpp"

namespace p11bench {

using Json = nlohmann::ordered_json;

// One line of strict JSON. Bytes that are not UTF-8 become U+FFFD.
std::string Dump(const Json& json);

// Discarded (see is_discarded) if `text` is not JSON, or is nested absurdly.
Json Parse(absl::string_view text);

}  // namespace p11bench

#endif  // P11BENCH_SRC_RESULTS_JSON_H_
