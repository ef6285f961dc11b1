#include "src/output/json/reader.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "src/base/errors.h"
#include "src/model/sweep.h"
#include "src/output/json/entries.h"
#include "src/output/json/findings.h"
#include "src/output/json/migration.h"
#include "src/output/json/record.h"

namespace p11bench {
namespace {

Context ContextFrom(const Json& holder) {
  Context context;
  FieldReader{holder}("context", context);
  MigrateContext(context);
  context.verbatim = Dump(holder["context"]);
  for (const auto& item : holder["context"].items()) {
    const Json& value = item.value();
    if (value.is_primitive() && !value.is_null())
      context.values.emplace_back(
          item.key(), value.is_string()    ? value.get<std::string>()
                      : value.is_boolean() ? (value == true ? "yes" : "no")
                                           : Dump(value));
  }
  return context;
}

// Checks each entry against the context, and gives it the name that its fields
// spell.
class EntryReader {
 public:
  explicit EntryReader(Results& results) : results_(results) {}

  void AddRows(const Json& json, bool may_repeat) {
    std::vector<Record> records;
    FieldReader field{json};
    field.Optional("repetitions", records);
    field("benchmarks", records);
    field.Optional("peak_runs", records);
    for (Record& record : records) Name(record);
    // A kill between saving the file and emptying the journal leaves both.
    const auto last = std::find_if_not(records.rbegin(), records.rend(),
                                       std::mem_fn(&Record::is_aggregate));
    if (may_repeat && last != records.rend() &&
        last->details.repetition !=
            std::ssize(results_.Repetitions(last->name)))
      return;
    for (Record& record : records) results_.Add(std::move(record));
    for (Absence& skip : AbsencesIn(json, "skipped")) {
      Require(!skip.id.task.algorithm.empty(), "skipped: algorithm is missing");
      skip.cause.kind = skip.cause.kind == Cause::Kind::kError
                            ? Cause::Kind::kUnsupported
                            : skip.cause.kind;
      if (!results_.IsSkipped(skip.name)) results_.AddSkipped(std::move(skip));
    }
  }

  void NoteFailures(const Json& json) {
    for (const char* key : {"failed", "failures"}) {
      for (Absence& failure : AbsencesIn(json, key)) {
        if (seen_.emplace(failure.name, failure.reason).second)
          failures_.push_back(std::move(failure));
      }
    }
  }

  // Last, since wrong bytes withdraw whatever has been added.
  void AddTheRest(const Json& file) {
    FieldReader field{file};
    std::vector<Record> withdrawn;
    field.Optional("withdrawn", withdrawn);
    for (Record& record : withdrawn) {
      Name(record);
      results_.AddWithdrawn(std::move(record));
    }
    field.Defaulted("partial", results_.partials);
    for (Partial& partial : results_.partials) {
      Check(partial.id);
      partial.name = Trial{.id = partial.id, .search = partial.search}.Name();
    }
    for (Absence& failure : failures_) results_.AddFailed(std::move(failure));
    results_.capacities = CapacitiesFromJson(file);
    for (const Capacity& capacity : results_.capacities) Check(capacity.id);
    field.Defaulted("left_on_token", results_.left_on_token);
    for (const LeftOnToken& left : results_.left_on_token)
      Check({left.source, "", {}, {}});
  }

 private:
  void Check(const CaseId& id) const {
    const std::vector<SourceEntry>& sources = results_.context.sources;
    Require(std::ranges::count(sources, id.source, &SourceEntry::name) == 1,
            "an entry's source is not one of context.sources, or two have its "
            "name");
    Require(id.run < std::ssize(results_.runs),
            "an entry's run is not one of runs");
  }

  void Name(Record& record) {
    Check(record.id);
    const std::string stored = std::exchange(
        record.name,
        Trial{.id = record.id, .search = record.search, .beside = record.beside}
            .Name());
    Require(
        names_.emplace(record.name, stored).first->second == stored,
        "two cases have the same identity fields, and so cannot be told apart");
  }

  std::vector<Absence> AbsencesIn(const Json& json, const char* key) const {
    std::vector<Absence> absences;
    FieldReader{json}.Defaulted(key, absences);
    for (Absence& absence : absences) {
      Check(absence.id);
      const bool is_case = !absence.id.task.algorithm.empty();
      if (is_case && !absence.name.starts_with(absence.id.SweepName()))
        absence.name = absence.id.Name();
      if (!is_case && absence.has_wrong_bytes())
        absence.cause.kind = Cause::Kind::kError;
    }
    return absences;
  }

  Results& results_;
  std::map<std::string, std::string>
      names_;  // As stored, by what their fields spell.
  std::vector<Absence> failures_;
  std::set<std::pair<std::string, std::string>> seen_;
};

absl::StatusOr<Results> ResultsFrom(Json& file, absl::string_view journal) {
  bool lacks_wrong_bytes =
      file["context"].value("complete", Json(false)).is_null();
  if (lacks_wrong_bytes) file["context"]["complete"] = false;
  Results results;
  results.context = ContextFrom(file);
  for (const Json& run : file.value("runs", Json::array())) {
    Require(run.is_object(), "runs: it should hold objects");
    FieldReader{run}("file", results.runs.emplace_back(ContextFrom(run)).file);
  }
  if (results.runs.empty()) results.runs = {results.context};
  for (const SourceEntry& source : results.context.sources)
    Require(source.run < std::ssize(results.runs));

  EntryReader entries(results);
  entries.AddRows(file, /*may_repeat=*/false);
  entries.NoteFailures(file);
  const std::string run = RunId(results.context);
  for (const absl::string_view line : absl::StrSplit(journal, '\n')) {
    // A kill or a full disk can tear a line; its case is measured again.
    const Json added = Parse(line);
    if (!added.is_object() || added.value("p11bench_journal", "") != run)
      continue;
    entries.AddRows(added, /*may_repeat=*/true);
    entries.NoteFailures(added);
    // Only a line that has every case of wrong bytes has this key.
    lacks_wrong_bytes &= !added.contains("failed");
  }
  if (lacks_wrong_bytes)
    return UsageError(
        "its run found wrong bytes and could not save that, so some of its "
        "rows are void; measure again, with another --out");
  entries.AddTheRest(file);
  for (const auto& item : file.items()) {
    if (!Lists({"context",   "runs",          "benchmarks", "repetitions",
                "withdrawn", "peak_runs",     "partial",    "skipped",
                "failed",    "left_on_token", "capacity",   "comparisons",
                "peaks",     "bottlenecks",   "diagnoses",  "limits",
                "trends",    "setup_changes", "cases",      "answers",
                "trust"},
               item.key()))
      results.unknown[item.key()] = Dump(item.value());
  }
  return results;
}

}  // namespace

absl::StatusOr<Results> ParseResults(absl::string_view text,
                                     absl::string_view journal) {
  const std::string decoded = DecodeTextFile(text);
  const absl::string_view start = absl::StripLeadingAsciiWhitespace(decoded);
  if (start.empty()) return UsageError("it is empty");
  Json file = Parse(decoded);
  if (file.is_discarded())
    return UsageError("it is not valid JSON",
                      start.front() == '{' || start.front() == '['
                          ? ", and may be truncated or damaged"
                          : "; a table goes to report's --reference");
  if (!file.contains("context") || !file["context"].contains("p11bench_schema"))
    return UsageError("it is not a p11bench results file");
  if (const Json& schema = file["context"]["p11bench_schema"];
      schema != kSchemaVersion)
    return UsageError(schema.is_number() && schema > kSchemaVersion
                          ? "a newer p11bench wrote it; use a newer p11bench"
                          : "it is damaged (p11bench_schema should be 1)");
  try {
    return ResultsFrom(file, journal);
  } catch (const std::exception& error) {
    return UsageError("it is damaged (", Printable(error.what()), ")");
  }
}

Results ToResume(const Results& stored) {
  Results results;
  results.context = stored.context;
  results.partials = stored.partials;
  results.left_on_token = stored.left_on_token;
  results.unknown = stored.unknown;
  for (const Record& record : stored.records()) results.Add(record);
  for (const Record& record : stored.withdrawn()) results.AddWithdrawn(record);
  for (const Absence& skip : stored.skipped()) results.AddSkipped(skip);
  for (const Absence& failure : stored.failed()) {
    if (failure.has_wrong_bytes() && !results.IsFailed(failure.name))
      results.AddFailed(failure);
  }
  // What failed is tried again.
  if (results.failed().size() < stored.failed().size())
    results.context.complete = false;
  return results;
}

}  // namespace p11bench
