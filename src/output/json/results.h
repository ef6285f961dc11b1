// The results format of docs/results.md. Only this folder knows its keys.

#ifndef P11BENCH_SRC_OUTPUT_JSON_RESULTS_H_
#define P11BENCH_SRC_OUTPUT_JSON_RESULTS_H_

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "src/model/format.h"
#include "src/model/probe.h"
#include "src/model/results.h"

namespace p11bench {

std::string ResultsJson(const Results& results, const Style& style);

// The same for results that were read, merged and judged again.
std::string JudgedJson(const Results& results);

// One line that holds the last few records, skips and failures.
std::string JournalLine(const Results& results, size_t records, size_t skipped,
                        size_t failed, const Style& style);
inline constexpr char kJournalStart[] = R"({"p11bench_journal":)";

// A journal's line with every case that gave wrong bytes.
std::string WrongBytesLine(const Results& results);

// Where to write what over a file's text to mark it as lacking such a case: its
// `complete` becomes null.
std::optional<std::pair<size_t, std::string>> OutdatedMark(
    const std::string& text);

// Refuses a note that would replace a key of the context.
absl::Status CheckNotes(const Context& context);

// The context of a results file that Google Benchmark wrote, for
// Context::verbatim.
std::string ContextOf(absl::string_view file);

// What `probe --json` prints.
std::string ProbeJson(const std::vector<ProbedSource>& sources);
std::string ProbeJson(const std::vector<SourceInfo>& tokens);

// Keys and values as the JSON has them, for the console and for CSV.
struct TextField {
  std::string key;
  std::string value;
  bool is_text = false;
};
std::vector<TextField> TextFields(const SourceEntry& source);
std::vector<TextField> TextFields(const SourceInfo& token);
std::vector<TextField> CsvFields(const Record& record, const Style& style);

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_JSON_RESULTS_H_
