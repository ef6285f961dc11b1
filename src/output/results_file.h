#ifndef P11BENCH_SRC_OUTPUT_RESULTS_FILE_H_
#define P11BENCH_SRC_OUTPUT_RESULTS_FILE_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "src/model/format.h"
#include "src/model/results.h"
#include "src/output/output_file.h"

namespace p11bench {

// All that a results file holds, with the rows that a killed run left in its
// journal.
absl::StatusOr<Results> ReadResults(const std::string& path);

// Keeps a run's results on disk. The file is valid at every moment, but
// rewriting a huge one after each case would take quadratic time, so the cases
// that it lacks are appended to NAME.journal. Holding the journal's lock keeps
// a second run out.
class ResultsFile {
 public:
  // Checks and locks, and changes no results. An empty `path` gets a fresh
  // name.
  static absl::StatusOr<std::unique_ptr<ResultsFile>> Open(
      const std::string& path, bool may_exist, Format format,
      const Style& style);
  ~ResultsFile();

  // What an earlier run left, in the file and in its journal.
  absl::StatusOr<Results> Read() const;

  // Saves what has been added to `results` since the last call. `planned` is
  // how many trials the whole run has, as far as that is known.
  absl::Status Append(const Results& results, size_t planned);

  // Writes the whole file, and empties the journal.
  absl::Status Rewrite(const Results& results);

  // The same after wrong bytes have withdrawn records. If it fails, the file's
  // last good version is marked, so that nobody takes those for true.
  absl::Status SaveWrongBytes(const Results& results);

  // Puts back what was there before the first Rewrite, or nothing.
  void Restore();
  // False if that Rewrite took in a journal, whose rows would be lost.
  bool can_restore() const { return !took_journal_; }
  // Frees the copy that Restore needs.
  void ForgetOriginal() { original_.reset(); }

  // True if a Rewrite now would keep writing to a modest rate.
  bool IsDue() const;

  const OutputFile& file() const { return file_; }

 private:
  ResultsFile(OutputFile file, Format format, const Style& style);
  absl::Status Lock();
  absl::Status WriteToJournal(const std::string& line);

  OutputFile file_;
  const Format format_;
  const Style style_;
  std::string journal_path_;
  int journal_ = -1;
  size_t records_ = 0;  // How many are in the file or the journal.
  size_t skipped_ = 0;
  size_t failed_ = 0;
  size_t entries_in_file_ = 0;
  size_t file_bytes_ = 0;
  Nanos rewritten_ = 0;
  bool took_journal_ = false;
  std::optional<std::string> original_;  // If there was a file.
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_RESULTS_FILE_H_
