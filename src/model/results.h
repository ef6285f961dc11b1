#ifndef P11BENCH_SRC_MODEL_RESULTS_H_
#define P11BENCH_SRC_MODEL_RESULTS_H_

#include <list>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "src/model/answer.h"
#include "src/model/balance.h"
#include "src/model/findings.h"
#include "src/model/record.h"
#include "src/model/source_info.h"
#include "src/model/trend.h"

namespace p11bench {

struct SourceEntry {
  const std::string& name_in_run() const {
    return given_name.empty() ? name : given_name;
  }

  std::string name;
  std::string kind;
  std::string spec;  // Without secrets.
  bool in_process = false;
  SourceInfo info{};
  bool is_service = false;
  bool is_throwaway = false;  // Its token is made afresh for each run.
  bool is_profiled = false;
  // Merging renames sources that share a name. This is the name in its file.
  std::string given_name{};
  int run = 0;  // The first of the merged runs that has it.
};

// Where, how and on what a run was made.
struct Context {
  std::optional<int64_t> Date() const;  // In UTC microseconds.
  // Empty if it has none.
  std::string Value(const std::string& key) const;

  // JSON that is kept as it is: Google Benchmark's account of the machine, or
  // the context of the file that is being resumed.
  std::string verbatim;
  std::string version, command, suite, description, cpu_model, kernel, governor;
  bool complete = false;
  bool dry_run = false;
  bool allows_busy_client = false;  // In any workload.
  double window_scale = 1;  // The least to which a time budget cut the windows.
  int usable_cores = 0;
  int ranks = 0;
  std::vector<std::string> hosts;
  std::vector<std::pair<std::string, std::string>> notes;  // The user's.
  std::string plan_digest;
  // Switches that change how cases are measured, where they are not as usual.
  std::map<std::string, std::string> switches;
  std::vector<SourceEntry> sources;
  std::string oaep_hash;  // The one that the sources agreed on.

  // Of results that were read: their file, and the context's plain values.
  std::string file;
  std::vector<std::pair<std::string, std::string>> values;
};

// All that a run has found.
class Results {
 public:
  Results() = default;
  Results(Results&&) = default;
  Results& operator=(Results&&) = default;

  const Record& Add(Record record);
  void AddSkipped(Absence absence);
  // Wrong bytes withdraw every record of that source and algorithm, and of
  // every mix that holds it.
  void AddFailed(Absence absence);

  void AddWithdrawn(Record record) {
    NoteMix(record.id.task);
    withdrawn_.push_back(std::move(record));
  }

  // The first case in which this source gave wrong bytes for this algorithm, or
  // for one that is mixed with it.
  const Absence* WrongBytesOf(const CaseId& id) const;

  const std::vector<const Record*>& Repetitions(const std::string& name) const;
  // Those of each case of a sweep, whatever its role.
  std::vector<Point> CasesOf(const std::string& sweep_name) const;
  bool IsSkipped(const std::string& name) const {
    return skipped_names_.contains(name);
  }
  bool IsFailed(const std::string& name) const {
    return failed_names_.contains(name);
  }

  // True for a repetition whose case has its aggregates.
  bool IsAggregated(const Record& record) const;

  const SourceEntry& SourceNamed(const std::string& name) const;
  const Context& RunAt(int index) const {
    return runs.empty() ? context : runs.at(index);
  }

  // Repetitions and aggregates, in the order that they were added.
  const std::list<Record>& records() const { return records_; }
  const std::list<Record>& withdrawn() const { return withdrawn_; }
  const std::vector<Absence>& skipped() const { return skipped_; }
  const std::vector<Absence>& failed() const { return failed_; }
  // The first witness, by source and algorithm.
  const auto& wrong_bytes() const { return wrong_bytes_; }

  Context context;
  // Of results that were read: the context of each run that is merged in them.
  std::vector<Context> runs;
  std::vector<Slo> limits;  // That they were judged by afresh.
  std::map<std::string, std::string> unknown;  // The JSON under other keys.
  std::vector<Partial> partials;
  std::vector<Capacity> capacities;
  std::vector<Comparison> comparisons;
  std::vector<Peak> peaks;
  std::vector<Bottleneck> bottlenecks;
  std::vector<Diagnosis> diagnoses;
  std::vector<CaseSummary> cases;
  std::vector<Track> trends;
  std::vector<DatedChange> setup_changes;
  std::vector<Answer> answers, trust;
  bool is_answered = false;  // Not while its run is going.
  std::vector<LeftOnToken> left_on_token;

 private:
  void Withdraw(const Absence& witness);
  void NoteMix(const Task& task);

  std::list<Record> records_, withdrawn_;
  std::map<std::pair<std::string, std::string>, Absence> wrong_bytes_;
  std::map<std::string, std::set<std::string>>
      mixed_;                                      // Algorithms, by mix_id.
  std::map<std::string, std::string> visits_use_;  // An algorithm, by source.
  std::vector<Absence> skipped_, failed_;
  std::map<std::string, std::vector<const Record*>> repetitions_;
  std::map<std::string, int> families_;
  int next_family_ = 0;
  std::set<std::string> skipped_names_, failed_names_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_MODEL_RESULTS_H_
