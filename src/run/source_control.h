#ifndef P11BENCH_SRC_RUN_SOURCE_CONTROL_H_
#define P11BENCH_SRC_RUN_SOURCE_CONTROL_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/results/row.h"
#include "src/run/fleet.h"

namespace p11bench {

// One source, on every rank: starts its runners, replaces those that die, and
// knows when to give up.
class SourceControl {
 public:
  SourceControl(Fleet& fleet, size_t index, SourceSpec spec)
      : fleet_(fleet), index_(index), spec_(std::move(spec)) {}

  // The steps of opening, in order. They are apart so that every source's
  // mistakes are found before any login.
  absl::Status ReadPin();
  absl::Status Attach();
  bool lacks_pin() const { return info_.needs_secret && !has_pin_; }
  absl::Status AskForPin(bool only_one);
  absl::Status LogIn();

  // {"variant", "verified"} if the task works.
  absl::StatusOr<Json> Check(const Task& task);

  // Makes the task's next case fail with a death that no case has reported.
  void Blame(const Task& task, const absl::Status& death);

  absl::StatusOr<CombinedObservation> Measure(const Trial& trial);

  // Any other request, on rank 0.
  absl::StatusOr<Json> Ask(const Json& request);

  // Ends the runners, and removes the token objects of any that died.
  absl::Status Close();

  // The source's entry in a results file's context.
  Json Describe() const;

  const SourceSpec& spec() const { return spec_; }
  const SourceInfo& info() const { return info_; }
  void Rename(const std::string& name) { spec_.name = name; }

 private:
  // Runs `attempt` on live runners, and keeps count of deaths.
  absl::Status Guarded(const Task& task,
                       const std::function<absl::Status()>& attempt);
  absl::Status LogIn(bool cleans_up);
  absl::Status Restart(bool cleans_up);
  absl::Status Stop();
  std::vector<Json> Shares(const Trial& trial) const;

  Fleet& fleet_;
  const size_t index_;
  SourceSpec spec_;
  SourceInfo info_;
  bool has_pin_ = false;
  bool running_ = false;
  bool uses_token_objects_ = false;
  bool needs_sweep_ = false;
  std::optional<Task> last_good_task_;  // Of the present runners.
  absl::Status given_up_;
  int deaths_in_a_row_ = 0;
  std::map<std::string, std::vector<absl::Status>> deaths_by_task_;
  std::map<std::string, absl::Status> blamed_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_SOURCE_CONTROL_H_
