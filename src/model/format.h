#ifndef P11BENCH_SRC_MODEL_FORMAT_H_
#define P11BENCH_SRC_MODEL_FORMAT_H_

#include <array>

namespace p11bench {

enum class Format { kConsole, kJson, kCsv };
constexpr auto NamesOf(Format) { return std::array{"console", "json", "csv"}; }

}  // namespace p11bench

#endif  // P11BENCH_SRC_MODEL_FORMAT_H_
