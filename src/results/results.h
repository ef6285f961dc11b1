#ifndef P11BENCH_SRC_RESULTS_RESULTS_H_
#define P11BENCH_SRC_RESULTS_RESULTS_H_

#include <list>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/results/json.h"

namespace p11bench {

inline constexpr int kSchemaVersion = 1;

// The content of a results file.
class Results {
 public:
  // Reads a file to resume. Failed cases are dropped, to be tried again, and so
  // are capacities, which the rows give again.
  static absl::StatusOr<Results> Resume(const std::string& text);

  // Adds a repetition, and after a case's last one its aggregates, which it
  // returns.
  std::vector<Json> AddRow(Json row);

  // Withdraws a case's earlier repetitions.
  void RemoveRows(const std::string& name);

  void AddSkipped(Json entry);
  void AddFailed(Json entry);
  void AddCapacity(Json entry) { capacity_.push_back(std::move(entry)); }

  // The measured repetitions of a case. Like Rows, they lack their histograms,
  // which as JSON values would take most of a long run's memory.
  const std::vector<const Json*>& Repetitions(const std::string& name) const;
  std::vector<Json> WholeRepetitions(const std::string& name) const;

  bool IsSkipped(const std::string& name) const {
    return ended_.contains(name) && !ended_.at(name);
  }
  bool IsFailed(const std::string& name) const {
    return ended_.contains(name) && ended_.at(name);
  }

  // Measured and aggregate rows, in the file's order.
  std::vector<const Json*> Rows() const;
  const std::vector<Json>& skipped() const { return skipped_; }
  const std::vector<Json>& failed() const { return failed_; }
  const std::vector<Json>& capacity() const { return capacity_; }

  std::string ToJson() const;

  Json context = Json::object();

 private:
  struct Row {
    Json json;
    std::string text;  // Kept, because the file is rewritten after each case.
  };
  void Append(Json row);

  std::list<Row> rows_;
  std::map<std::string, std::vector<const Json*>> repetitions_;
  std::map<const Json*, const std::string*> texts_;
  std::map<std::string, size_t> families_;
  std::map<std::string, bool> ended_;  // True if failed, false if skipped.
  std::vector<Json> skipped_;
  std::vector<Json> failed_;
  std::vector<Json> capacity_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_RESULTS_RESULTS_H_
