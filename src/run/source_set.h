#ifndef P11BENCH_SRC_RUN_SOURCE_SET_H_
#define P11BENCH_SRC_RUN_SOURCE_SET_H_

#include <deque>
#include <vector>

#include "src/config/plan.h"
#include "src/run/source_control.h"

namespace p11bench {

// All the sources of a command.
class SourceSet {
 public:
  SourceSet(Fleet& fleet, const std::vector<SourceSpec>& specs);
  ~SourceSet();

  // Reads PINs, loads modules, finds tokens and settles names; no login yet.
  absl::Status Attach();

  // Gets the missing PINs, then logs in to each, stopping at the first failure.
  absl::Status LogIn();

  // Tries the plan's OAEP tasks: SHA-256 if every source that has OAEP takes
  // it, and else SHA-1. `lacking` names those that do not.
  std::string AgreeOnHash(const Plan& plan, std::vector<std::string>& lacking);

  std::vector<SourceSpec> Specs() const;
  SourceControl& operator[](size_t index) { return sources_[index]; }
  auto begin() { return sources_.begin(); }
  auto end() { return sources_.end(); }

 private:
  absl::Status ForEach(const std::function<absl::Status(SourceControl&)>& step);

  std::deque<SourceControl> sources_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_SOURCE_SET_H_
