#include "src/results/summary.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "src/base/text.h"
#include "src/model/units.h"
#include "src/results/table.h"

namespace p11bench {
namespace {

// One source's figures for one sweep, by level; repetitions are averaged.
struct Sweep {
  struct Point {
    double latency_us = 0;
    double items_per_second = 0;
    std::optional<double> latency_ci999_us;
  };
  double Peak() const {
    double peak = 0;
    for (const auto& [level, point] : points)
      peak = std::max(peak, point.items_per_second);
    return peak;
  }
  std::string LightestLatency() const {
    const Point& point = points.begin()->second;
    return FormatMicros(point.latency_us) +
           (point.latency_ci999_us
                ? " +- " + FormatMicros(*point.latency_ci999_us)
                : "");
  }

  std::map<double, Point> points;
  Json variant;
};

// A row's name without its source and level.
std::string SweepName(const std::string& name) {
  const size_t start = name.find('/') + 1;
  return name.substr(start, name.rfind(':') - start);
}

// Without what only some sources have, to find such a source's counterpart.
std::string PlainName(const std::string& sweep) {
  std::vector<std::string> parts = absl::StrSplit(sweep, '/');
  std::erase_if(parts, [](const std::string& part) {
    return absl::StartsWith(part, "storage:") ||
           absl::StartsWith(part, "lookup:") || absl::StartsWith(part, "rtt:");
  });
  return absl::StrJoin(parts, "/");
}

std::string Ratio(double ratio) {
  return ratio >= 99.95 ? absl::StrFormat("%.0fx", ratio)
                        : absl::StrFormat("%.3gx", ratio);
}

bool VariantsDiffer(const Json& a, const Json& b) {
  const std::vector<const char*> keys = {"oaep_hash", "wrap"};
  return std::any_of(keys.begin(), keys.end(), [&](const char* key) {
    return a.value(key, "") != b.value(key, "");
  });
}

class SideBySide {
 public:
  explicit SideBySide(const Results& results) {
    for (const Json& source : results.context.value("sources", Json::array()))
      sources_.push_back(source["name"]);
    for (const Json* row : results.Rows()) {
      if (row->contains("search")) continue;
      const std::string name = SweepName((*row)["run_name"]);
      if (!sweeps_.contains(name)) order_.push_back(name);
      Sweep& sweep = sweeps_[name][(*row)["source"]];
      sweep.variant = (*row)["variant"];
      Sweep::Point& point = sweep.points[row->value(
          "offered_rate", (*row)["concurrency"].get<double>())];
      if (row->value("aggregate_name", "") == "ci999") {
        point.latency_ci999_us = row->value("latency_mean_us", 0.0);
        has_intervals_ = true;
      }
      if ((*row)["run_type"] != "iteration") continue;
      const auto count =
          static_cast<double>(results.Repetitions((*row)["name"]).size());
      point.latency_us += (*row)["latency_mean_us"].get<double>() / count;
      point.items_per_second +=
          (*row)["items_per_second"].get<double>() / count;
    }
  }

  std::string Text() {
    if (order_.empty() || sources_.empty()) return "";
    std::vector<std::vector<std::string>> lines = {{""}, {"case"}};
    for (const std::string& source : sources_) {
      const bool compared = source != sources_.front();
      lines[0].insert(lines[0].end(), {source, ""});
      lines[1].insert(lines[1].end(), {"latency", "peak"});
      if (compared) lines[0].insert(lines[0].end(), {"", ""});
      if (compared) lines[1].insert(lines[1].end(), {"latency x", "peak x"});
    }
    for (const std::string& name : order_) {
      std::vector<std::string>& cells = lines.emplace_back(1, Printable(name));
      for (const std::string& source : sources_) AddCells(name, source, cells);
    }
    return absl::StrCat(
        "\nMean latency at the lightest load",
        has_intervals_ ? " (+- its 99.9% interval)" : "",
        ", and peak throughput",
        sources_.size() > 1 ? "; x is the ratio to " + sources_.front() : "",
        ":\n", Aligned(lines),
        flagged_ ? "* The two sources ran different variants; see `variant` in "
                   "the results file.\n"
                 : "");
  }

 private:
  const Sweep* Find(const std::string& name, const std::string& source) const {
    const auto by_source = sweeps_.find(name);
    return by_source != sweeps_.end() && by_source->second.contains(source)
               ? &by_source->second.at(source)
               : nullptr;
  }

  void AddCells(const std::string& name, const std::string& source,
                std::vector<std::string>& cells) {
    const Sweep* sweep = Find(name, source);
    cells.push_back(sweep != nullptr ? sweep->LightestLatency() : "-");
    cells.push_back(sweep != nullptr ? FormatRate(sweep->Peak()) : "-");
    if (source == sources_.front()) return;
    const Sweep* baseline = Find(name, sources_.front());
    if (baseline == nullptr) baseline = Find(PlainName(name), sources_.front());
    // A ratio is only true between the same loads.
    const bool comparable =
        sweep != nullptr && baseline != nullptr &&
        std::equal(
            sweep->points.begin(), sweep->points.end(),
            baseline->points.begin(), baseline->points.end(),
            [](const auto& a, const auto& b) { return a.first == b.first; });
    if (!comparable) {
      cells.insert(cells.end(), {"-", "-"});
      return;
    }
    const bool differs = VariantsDiffer(sweep->variant, baseline->variant);
    flagged_ |= differs;
    cells.push_back(Ratio(sweep->points.begin()->second.latency_us /
                          baseline->points.begin()->second.latency_us));
    cells.push_back((differs ? "* " : "") +
                    Ratio(sweep->Peak() / baseline->Peak()));
  }

  std::vector<std::string> sources_;
  std::vector<std::string> order_;
  std::map<std::string, std::map<std::string, Sweep>> sweeps_;
  bool flagged_ = false;
  bool has_intervals_ = false;
};

std::string CapacityLine(const Json& entry) {
  const std::map<std::string, const char*> limits = {
      {"latency", "latency"},
      {"errors", "errors"},
      {"cpu", "this machine's cores, on which the source computes"},
      {"client", "this client, not the source, so it is a lower bound"},
      {"load-limit", "the loads or workers allowed, so it is a lower bound"}};
  const std::string limit = entry["limited_by"];
  std::string line =
      absl::StrCat("  ", entry["name"].get<std::string>(), " at ",
                   entry["slo"].get<std::string>(), ":\n    ");
  if (entry["met"] == true) {
    absl::StrAppend(
        &line, FormatRate(entry["items_per_second"]), ", up to ",
        entry.contains("max_rate")
            ? FormatNumber(entry["max_rate"]) + "/s offered"
            : Dump(entry["max_concurrency"]) +
                  (entry["load"] == "users" ? " users" : " at once"),
        "; limited by ", limits.at(limit));
  } else {
    absl::StrAppend(&line, "no load met the limit",
                    limit == "load-limit" ? "" : " (" + limit + ")");
  }
  if (entry.contains("required_rate_met")) {
    absl::StrAppend(&line, "; the required ",
                    FormatNumber(entry["required_rate"]), "/s is ",
                    entry["required_rate_met"] == true ? "met" : "not met");
  }
  if (entry.contains("people_supported")) {
    absl::StrAppend(&line, "; supports ", Dump(entry["people_supported"]),
                    " people at ", FormatNumber(entry["per_person_rate"]),
                    "/s each");
  }
  if (entry.contains("note"))
    absl::StrAppend(&line, "; ", entry["note"].get<std::string>());
  return line + "\n";
}

std::string WarningsText(const Results& results) {
  std::map<std::string, std::pair<int, std::string>> by_code;
  for (const Json* row : results.Rows()) {
    if (row->value("search", "") == "step") continue;
    for (const Json& warning : row->value("warnings", Json::array())) {
      auto& [count, message] = by_code[warning["code"]];
      if (count++ == 0) message = warning["message"];
    }
  }
  std::string text =
      by_code.empty() ? "" : "\nWarnings, with the first of each:\n";
  for (const auto& [code, seen] : by_code) {
    absl::StrAppend(
        &text, "  !", Printable(code), " (", seen.first,
        seen.first == 1 ? " row): " : " rows): ", Printable(seen.second), "\n");
  }
  return text;
}

std::string ReasonsText(const char* heading, const std::vector<Json>& entries) {
  std::map<std::string, int> counts;
  for (const Json& entry : entries) {
    ++counts[absl::StrCat(
        entry.value("source", ""), entry.contains("algorithm") ? "/" : "",
        entry.value("algorithm", ""), ": ", entry.value("reason", ""))];
  }
  std::string text = counts.empty() ? "" : absl::StrCat("\n", heading, ":\n");
  for (const auto& [reason, count] : counts)
    absl::StrAppend(&text, "  ", Printable(reason),
                    count > 1 ? absl::StrCat(" (", count, " cases)") : "",
                    "\n");
  return text;
}

}  // namespace

std::string SummaryText(const Results& results) {
  std::string text = SideBySide(results).Text();
  if (!results.capacity().empty()) text += "\nCapacity:\n";
  for (const Json& entry : results.capacity()) text += CapacityLine(entry);
  return absl::StrCat(text, WarningsText(results),
                      ReasonsText("Skipped", results.skipped()),
                      ReasonsText("Failed", results.failed()));
}

}  // namespace p11bench
