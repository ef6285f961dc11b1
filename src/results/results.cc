#include "src/results/results.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "src/base/errors.h"
#include "src/base/text.h"
#include "src/results/row.h"

namespace p11bench {
namespace {

template <typename Range, typename Text>
std::string Section(const char* key, const Range& entries, Text text) {
  if (entries.empty()) return absl::StrCat("  \"", key, "\": []");
  return absl::StrCat("  \"", key, "\": [\n    ",
                      absl::StrJoin(entries, ",\n    ",
                                    [&](std::string* out, const auto& entry) {
                                      out->append(text(entry));
                                    }),
                      "\n  ]");
}

// Throws if a later reader of the row would.
void CheckRow(const Json& row) {
  for (const char* field : {"name", "run_name", "run_type", "source",
                            "algorithm", "operation", "load", "verified"})
    row.at(field).get<std::string>();
  for (const char* field : {"real_time", "cpu_time", "items_per_second",
                            "concurrency", "repetitions", "iterations"})
    row.at(field).get<double>();
  row.at("variant").get<std::map<std::string, std::string>>();
  if (row["run_type"] != "iteration") return;
  for (const char* field :
       {"latency_mean_us", "latency_max_us", "service_mean_us", "window_errors",
        "errors", "workers", "peak_in_flight", "cpu_utilization"}) {
    row.at(field).get<double>();
  }
  row.at("computes_on_client").get<bool>();
  for (const char* field : {"latency_histogram", "unfinished_histogram"})
    HistogramOf(row, field);
  for (const Json& warning : row.at("warnings"))
    warning.at("code").get<std::string>().append(
        warning.at("message").get<std::string>());
}

}  // namespace

absl::StatusOr<Results> Results::Resume(const std::string& text) {
  const Json file = Parse(DecodeTextFile(text));
  if (file.is_discarded()) return UsageError("it is not valid JSON");
  try {
    if (!file.contains("context") ||
        !file["context"].contains("p11bench_schema"))
      return UsageError("it is not a p11bench results file");
    if (file["context"]["p11bench_schema"] != kSchemaVersion)
      return UsageError("a newer p11bench wrote it");
    Results results;
    results.context = file["context"];
    for (const Json& row : file.at("benchmarks")) {
      CheckRow(row);
      results.Append(row);
    }
    for (const Json& entry : file.at("skipped")) {
      entry.at("reason").get<std::string>();
      results.AddSkipped(entry);
    }
    return results;
  } catch (const Json::exception& error) {
    return UsageError("it is damaged (", Printable(error.what()), ")");
  }
}

void Results::Append(Json row) {
  const std::string name = row.at("run_name");
  row["family_index"] = families_.emplace(name, families_.size()).first->second;
  row["per_family_instance_index"] = 0;
  std::string text = Dump(row);
  text.shrink_to_fit();
  for (const char* field : {"latency_histogram", "unfinished_histogram"})
    row.erase(field);
  const Row& stored = rows_.emplace_back(Row{std::move(row), std::move(text)});
  texts_[&stored.json] = &stored.text;
  if (stored.json["run_type"] == "iteration")
    repetitions_[name].push_back(&stored.json);
}

std::vector<Json> Results::AddRow(Json row) {
  const std::string name = row.at("run_name");
  const size_t planned = row.at("repetitions");
  Append(std::move(row));
  if (planned < 2 || Repetitions(name).size() != planned) return {};
  std::vector<Json> aggregates = AggregatesOf(Repetitions(name));
  for (const Json& aggregate : aggregates) Append(aggregate);
  return aggregates;
}

void Results::RemoveRows(const std::string& name) {
  repetitions_.erase(name);
  rows_.remove_if([&](const Row& row) { return row.json["run_name"] == name; });
}

void Results::AddSkipped(Json entry) {
  ended_[entry.at("name")] = false;
  skipped_.push_back(std::move(entry));
}

void Results::AddFailed(Json entry) {
  ended_[entry.at("name")] = true;
  failed_.push_back(std::move(entry));
}

const std::vector<const Json*>& Results::Repetitions(
    const std::string& name) const {
  static const auto& none = *new std::vector<const Json*>;
  const auto found = repetitions_.find(name);
  return found == repetitions_.end() ? none : found->second;
}

std::vector<Json> Results::WholeRepetitions(const std::string& name) const {
  std::vector<Json> rows;
  for (const Json* row : Repetitions(name))
    rows.push_back(Parse(*texts_.at(row)));
  return rows;
}

std::vector<const Json*> Results::Rows() const {
  std::vector<const Json*> rows;
  for (const Row& row : rows_) rows.push_back(&row.json);
  return rows;
}

std::string Results::ToJson() const {
  std::vector<std::string> fields;
  for (const auto& field : context.items())
    fields.push_back(
        absl::StrCat(Dump(field.key()), ": ", Dump(field.value())));
  return absl::StrCat(
      "{\n  \"context\": {\n    ", absl::StrJoin(fields, ",\n    "), "\n  },\n",
      Section("benchmarks", rows_,
              [](const Row& row) -> const std::string& { return row.text; }),
      ",\n", Section("skipped", skipped_, Dump), ",\n",
      Section("failed", failed_, Dump), ",\n",
      Section("capacity", capacity_, Dump), "\n}\n");
}

}  // namespace p11bench
