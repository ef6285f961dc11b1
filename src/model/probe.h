// What `probe` finds.

#ifndef P11BENCH_SRC_MODEL_PROBE_H_
#define P11BENCH_SRC_MODEL_PROBE_H_

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "src/model/results.h"

namespace p11bench {

struct ProbedTask {
  enum class Status { kWorks, kUnsupported, kFailed };

  CaseId id;  // Its load means nothing.
  Status status = Status::kWorks;
  Method method{};
  std::optional<int64_t> max_payload{};
  std::string reason{};
};
constexpr auto NamesOf(ProbedTask::Status) {
  return std::array{"works", "unsupported", "failed"};
}

struct ProbedSource {
  SourceEntry entry;
  std::vector<ProbedTask> tasks{};
  std::string error{};  // From closing it.
  std::optional<LeftOnToken> left{};
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_MODEL_PROBE_H_
