// `probe` and `clean`.

#include <algorithm>
#include <iostream>
#include <optional>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "bench/commands.h"
#include "src/base/errors.h"
#include "src/base/interruption.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/model/catalogue.h"
#include "src/results/output_file.h"
#include "src/run/console.h"
#include "src/run/source_set.h"

namespace p11bench {
namespace {

// Sources on this machine alone.
struct LocalSources {
  LocalSources(const std::vector<SourceSpec>& specs, Nanos timeout)
      : station(specs, timeout),
        fleet(ranks, station, timeout),
        sources(fleet, specs) {}

  absl::Status Open() {
    RETURN_IF_ERROR(sources.Attach());
    return sources.LogIn();
  }

  Ranks ranks;
  Station station;
  Fleet fleet;
  SourceSet sources;
};

std::string Text(const Json& value) {
  return Printable(value.is_string() ? value.get<std::string>() : Dump(value));
}

void PrintFields(const Json& object, Console& console) {
  for (const auto& field : object.items())
    console.Print(
        absl::StrFormat("  %-18s %s\n", field.key(), Text(field.value())));
}

absl::StatusOr<Json> ListTokens(const Invocation& invocation,
                                Console& console) {
  // Any runner can ask p11-kit; the null source loads nothing of its own.
  LocalSources local({*ParseSourceSpec("null")}, invocation.settings.timeout);
  RETURN_IF_ERROR(local.Open());
  ASSIGN_OR_RETURN(const Json listed, local.sources[0].Ask({{"do", "tokens"}}));
  Json tokens = Json::array();
  for (const Json& item : listed) {
    ASSIGN_OR_RETURN(SourceInfo info, Decode<SourceInfo>(item));
    console.Print(ShellQuoted(info.details["uri"]) + "\n");
    Json& token = tokens.emplace_back(info.details);
    token["needs_pin"] = info.needs_secret;
    Json shown = token;
    shown.erase("uri");
    PrintFields(shown, console);
  }
  if (tokens.empty())
    console.Print(
        "p11-kit knows no token. Name a module: p11bench probe "
        "'pkcs11:?module-path=FILE.so'\n");
  return Json{{"tokens", tokens}};
}

// Every algorithm and size, unless flags, a suite or a plan narrow them.
absl::StatusOr<std::vector<Task>> TasksToProbe(const Invocation& invocation,
                                               const SourceSpec& source) {
  PlanFile file = invocation.plan_file;
  if (invocation.settings.suite.empty() && invocation.settings.plan.empty()) {
    const std::string all = absl::StrJoin(
        Catalogue(), ",", [](std::string* out, const Algorithm& algorithm) {
          out->append(algorithm.name);
        });
    file.defaults = {{"algorithms", all, ""},
                     {"key_bits", "128,192,256,384,521,2048,3072,4096", ""},
                     {"population", "2", ""}};
  }
  ASSIGN_OR_RETURN(const Plan plan,
                   BuildPlan(file, invocation.flags, {source}));
  std::vector<Task> tasks;
  for (const SeriesGroup& group : plan.groups) {
    Task task = group.front().base.task;
    for (const std::string& hash :
         task.oaep_hash == kAutoHash
             ? std::vector<std::string>{"sha256", "sha1"}
             : std::vector{task.oaep_hash}) {
      task.oaep_hash = hash;
      task.hash_chosen = !hash.empty();
      if (std::find(tasks.begin(), tasks.end(), task) == tasks.end())
        tasks.push_back(task);
    }
  }
  return tasks;
}

// The largest payload that works, if there is a cap below 1 MiB.
std::optional<int64_t> FindPayloadCap(SourceControl& source, Task task) {
  int64_t works = task.payload_bytes;
  int64_t refused = int64_t{1} << 20;
  for (task.payload_bytes = refused; refused - works > 1;
       task.payload_bytes = (works + refused) / 2) {
    const absl::Status status = source.Check(task).status();
    if (!status.ok() && !absl::IsUnimplemented(status)) return std::nullopt;
    (status.ok() ? works : refused) = task.payload_bytes;
  }
  return works < refused ? std::optional(works) : std::nullopt;
}

Json ProbeTask(SourceControl& source, const Task& task, Console& console) {
  Json entry = IdentityOf({source.spec().name, "", task, {}}, TaskName(task));
  entry.erase("load");
  entry.erase("concurrency");
  const absl::StatusOr<Json> checked = source.Check(task);
  entry["status"] = checked.ok()                              ? "works"
                    : absl::IsUnimplemented(checked.status()) ? "unsupported"
                                                              : "failed";
  std::vector<std::string> details;
  if (checked.ok()) {
    entry.update(*checked);
    details.push_back("verified: " + Text(entry["verified"]));
    for (const auto& variant : entry["variant"].items())
      details.push_back(
          absl::StrCat(variant.key(), ": ", Text(variant.value())));
    const bool may_be_capped = task.algorithm == "aes-gcm" && !task.Consumes();
    if (const std::optional<int64_t> cap =
            may_be_capped ? FindPayloadCap(source, task) : std::nullopt) {
      entry["max_payload_bytes"] = *cap;
      details.push_back(absl::StrCat("at most ", *cap, " bytes"));
    }
  } else {
    entry["reason"] = std::string(checked.status().message());
    details.push_back(Text(entry["reason"]));
  }
  if (!Interruption::requested())
    console.Print(absl::StrFormat("  %-54s %-11s %s\n", TaskName(task),
                                  Text(entry["status"]),
                                  absl::StrJoin(details, ", ")));
  return entry;
}

absl::StatusOr<Json> ProbeSources(const Invocation& invocation,
                                  Console& console, bool& failed) {
  for (const SourceSpec& source : invocation.sources)
    RETURN_IF_ERROR(TasksToProbe(invocation, source).status());
  LocalSources local(invocation.sources, invocation.settings.timeout);
  RETURN_IF_ERROR(local.Open());
  Json sources = Json::array();
  for (SourceControl& source : local.sources) {
    Json& entry = sources.emplace_back(source.Describe());
    console.Print(source.spec().name + "\n");
    PrintFields(entry, console);
    console.Print("\n");
    ASSIGN_OR_RETURN(const std::vector<Task> tasks,
                     TasksToProbe(invocation, source.spec()));
    for (const Task& task : tasks) {
      entry["algorithms"].push_back(ProbeTask(source, task, console));
      if (Interruption::requested()) return Interrupted();
      failed |= entry["algorithms"].back()["status"] == "failed";
    }
    if (const absl::Status closed = source.Close(); !closed.ok()) {
      entry["error"] = std::string(closed.message());
      Complain(absl::StrCat(source.spec().name, ": ", closed.message()));
      failed = true;
    }
  }
  return Json{{"sources", sources}};
}

}  // namespace

absl::StatusOr<int> ProbeCommand(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  if (settings.format == Format::kCsv)
    return UsageError(
        "--benchmark_format=csv cannot be honoured by probe; use json");
  std::optional<OutputFile> file;
  // A plan's `out` is for its results, never for a probe of it.
  ASSIGN_OR_RETURN(const Settings flags, ReadSettings({invocation.flags}));
  if (!flags.out.empty()) {
    ASSIGN_OR_RETURN(file, OutputFile::Check(flags.out, flags.overwrite));
  }
  Console console(settings.format == Format::kConsole);
  bool failed = false;
  ASSIGN_OR_RETURN(const Json found,
                   invocation.sources.empty()
                       ? ListTokens(invocation, console)
                       : ProbeSources(invocation, console, failed));
  const std::string text =
      found.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
  if (settings.format == Format::kJson) std::cout << text;
  if (file) RETURN_IF_ERROR(file->Replace(text));
  return failed ? kExitFailed : 0;
}

absl::StatusOr<int> CleanCommand(const Invocation& invocation) {
  std::vector<SourceSpec> specs = invocation.sources;
  std::erase_if(specs, [](const SourceSpec& spec) {
    return !spec.Has(SourceDescriptor::kLeavesObjects);
  });
  if (specs.empty())
    return UsageError(
        "clean needs the token's pkcs11: URI; no other source leaves anything "
        "behind");
  LocalSources local(specs, invocation.settings.timeout);
  RETURN_IF_ERROR(local.Open());
  for (SourceControl& source : local.sources) {
    const absl::StatusOr<Json> sweep = source.Ask(
        {{"do", "clean"}, {"all_hosts", invocation.settings.all_hosts}});
    RETURN_IF_ERROR(Annotate(sweep.status(), source.spec().name));
    std::cout << source.spec().name << ": removed " << sweep->at("removed")
              << " object(s) that ended runs had left.\n";
    if (sweep->at("in_use") > 0)
      std::cout << "  Kept " << sweep->at("in_use")
                << " of a run that is still going on this machine.\n";
    if (sweep->at("other_hosts") > 0) {
      std::cout << "  Kept " << sweep->at("other_hosts")
                << " of runs on other machines; add --all_hosts once you know "
                   "that those have ended.\n";
    }
    RETURN_IF_ERROR(Annotate(source.Close(), source.spec().name));
  }
  return 0;
}

}  // namespace p11bench
