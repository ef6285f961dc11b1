// `probe` and `clean`.

#include <algorithm>
#include <iostream>
#include <optional>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "bench/commands.h"
#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/base/stop.h"
#include "src/base/text.h"
#include "src/link/local_link.h"
#include "src/model/catalogue.h"
#include "src/model/parts.h"
#include "src/output/console.h"
#include "src/output/json/results.h"
#include "src/output/output_file.h"
#include "src/output/text/summary.h"
#include "src/run/sources.h"

namespace p11bench {
namespace {

// Sources on this machine alone, with one runner each.
struct LocalSources {
  absl::Status Open(std::vector<SourceSpec> specs, Nanos timeout) {
    for (SourceSpec& spec : specs) spec.processes = 1;
    credentials.emplace(specs);
    sources = Supervise(specs, LocalLinks(specs, *credentials, timeout),
                        *credentials);
    RETURN_IF_ERROR(AttachAll(sources));
    return LogInAll(sources);
  }

  std::optional<Credentials> credentials;
  Sources sources;
};

void PrintFields(const std::vector<TextField>& fields, Console& console) {
  for (const TextField& field : fields) {
    if (field.key != "uri")
      console.Print(
          absl::StrFormat("  %-18s %s\n", field.key, Printable(field.value)));
  }
}

// This and ProbeSources print what they find, and give it as JSON.
absl::StatusOr<std::string> ListTokens(const Invocation& invocation,
                                       Console& console) {
  LocalSources local;
  RETURN_IF_ERROR(local.Open({EmptySource()}, invocation.settings.timeout));
  ASSIGN_OR_RETURN(std::vector<SourceInfo> tokens,
                   local.sources[0].runners().CallAll<std::vector<SourceInfo>>(
                       request::Discover{}));
  for (SourceInfo& token : tokens) {
    console.Print(ShellQuoted(token.details["uri"]) + "\n");
    PrintFields(TextFields(token), console);
  }
  if (tokens.empty())
    console.Print(
        "p11-kit knows no token. Name a module: p11bench probe "
        "'pkcs11:?module-path=FILE.so'\n");
  return ProbeJson(tokens);
}

// Every algorithm and size, unless flags, a suite or a plan narrow them.
absl::StatusOr<std::vector<Task>> TasksToProbe(const Invocation& invocation,
                                               const SourceSpec& source) {
  PlanFile file = invocation.plan_file;
  if (invocation.settings.suite.empty() && invocation.settings.plan.empty()) {
    const std::string all = absl::StrJoin(
        Catalogue(), ",", [](std::string* out, const Algorithm& algorithm) {
          // These send the PIN again, and so only when they are asked for.
          if (!algorithm.Has(Algorithm::kLogsIn)) out->append(algorithm.name);
        });
    file.defaults = {{"algorithms", all, ""},
                     {"key_bits", "128,192,256,384,521,2048,3072,4096", ""},
                     {"population", "2", ""}};
  }
  ASSIGN_OR_RETURN(const Plan plan,
                   BuildPlan(file, invocation.flags, {source}));
  std::vector<Task> tasks;
  for (const SweepGroup& group : plan.groups) {
    for (Task task : Ingredients(group.front().base.task)) {
      task = WithFewKeys(task, 1);
      task.key_choice = KeyChoice::kUniform;
      task.mix_id.clear();
      task.mix_setup.clear();
      task.weight = 0;
      task.slos.clear();
      for (const std::string& hash :
           task.oaep_hash == kAutoHash
               ? std::vector<std::string>{"sha256", "sha1"}
               : std::vector{task.oaep_hash}) {
        task.oaep_hash = hash;
        task.hash_chosen = !hash.empty();
        if (!Lists(tasks, task)) tasks.push_back(task);
      }
    }
  }
  return tasks;
}

// The largest payload that works, if there is a cap below 1 MiB.
absl::StatusOr<std::optional<int64_t>> FindPayloadCap(SupervisedSource& source,
                                                      Task task) {
  int64_t works = task.payload_bytes;
  int64_t refused = int64_t{1} << 20;
  for (task.payload_bytes = refused; refused - works > 1;
       task.payload_bytes = (works + refused) / 2) {
    const absl::Status status = source.Check(task).status();
    if (HasWrongBytes(status))
      return Annotate(status,
                      absl::StrCat("at ", task.payload_bytes, " bytes"));
    if (!status.ok() && !absl::IsUnimplemented(status)) return std::nullopt;
    (status.ok() ? works : refused) = task.payload_bytes;
  }
  return works < refused ? std::optional(works) : std::nullopt;
}

// A service lacks most algorithms, so each reason for that is printed once.
bool RepeatsReason(const SupervisedSource& source, const ProbedTask& probed,
                   const std::vector<ProbedTask>& earlier) {
  return source.spec().Has(SourceDescriptor::kIsService) &&
         probed.status == ProbedTask::Status::kUnsupported &&
         std::ranges::count(earlier, probed.reason, &ProbedTask::reason) > 0;
}

ProbedTask ProbeTask(SupervisedSource& source, const Task& task,
                     const std::vector<ProbedTask>& earlier, Console& console) {
  using enum ProbedTask::Status;
  ProbedTask probed{{source.spec().name, "", task, {}}};
  std::string details;
  absl::StatusOr<Method> method = source.Check(task);
  if (method.ok() && task.algorithm == "aes-gcm" && !task.Consumes() &&
      !task.is_streamed()) {
    const absl::StatusOr<std::optional<int64_t>> cap =
        FindPayloadCap(source, task);
    probed.max_payload = cap.value_or(std::nullopt);
    if (!cap.ok()) method = cap.status();
  }
  if (method.ok()) {
    probed.method = *method;
    probed.id.task.stored_as = StorageIn(*method);
    details = absl::StrCat("verified: ", NameOf(method->verified));
    for (const auto& [key, value] : method->variant)
      absl::StrAppend(&details, ", ", key, ": ", value);
    for (const auto& [what, why] : method->fallbacks)
      absl::StrAppend(&details, ", ", what, " (", why, ")");
    if (probed.max_payload)
      absl::StrAppend(&details, ", at most ", *probed.max_payload, " bytes");
  } else {
    probed.status =
        absl::IsUnimplemented(method.status()) ? kUnsupported : kFailed;
    details = probed.reason = std::string(method.status().message());
  }
  if (!Stop::requested() && !RepeatsReason(source, probed, earlier))
    console.Print(absl::StrFormat("  %-54s %-11s %s\n", TaskName(task),
                                  NameOf(probed.status), Printable(details)));
  return probed;
}

absl::StatusOr<std::string> ProbeSources(const Invocation& invocation,
                                         Console& console, bool& failed) {
  for (const SourceSpec& source : invocation.sources)
    RETURN_IF_ERROR(TasksToProbe(invocation, source).status());
  LocalSources local;
  RETURN_IF_ERROR(local.Open(invocation.sources, invocation.settings.timeout));
  std::vector<ProbedSource> found;
  for (SupervisedSource& source : local.sources) {
    ProbedSource& probed = found.emplace_back(ProbedSource{source.Describe()});
    console.Print(absl::StrCat(source.spec().name, ": ",
                               Printable(probed.entry.info.summary), "\n"));
    PrintFields(TextFields(probed.entry), console);
    console.Print("\n");
    ASSIGN_OR_RETURN(const std::vector<Task> tasks,
                     TasksToProbe(invocation, source.spec()));
    for (const Task& task : tasks) {
      probed.tasks.push_back(ProbeTask(source, task, probed.tasks, console));
      if (Stop::requested()) return Interrupted();
      failed |= probed.tasks.back().status == ProbedTask::Status::kFailed;
    }
    if (source.spec().Has(SourceDescriptor::kIsService))
      console.Print(
          "  Whatever is not listed is unsupported, for one of these "
          "reasons.\n");
    const Closing closing = source.Close();
    probed.error = std::string(closing.status.message());
    if (!probed.error.empty())
      Complain(absl::StrCat(source.spec().name, ": ", probed.error));
    probed.left = closing.left;
    if (probed.left) ComplainInLines(LeftText(*probed.left));
    failed |=
        !probed.error.empty() ||
        (probed.left && source.spec().Has(SourceDescriptor::kLeavesObjects));
  }
  return ProbeJson(found);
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
  ASSIGN_OR_RETURN(const std::string text,
                   invocation.sources.empty()
                       ? ListTokens(invocation, console)
                       : ProbeSources(invocation, console, failed));
  if (settings.format == Format::kJson) std::cout << text;
  if (file) RETURN_IF_ERROR(file->Replace(text));
  return failed ? kExitFailed : 0;
}

absl::StatusOr<int> CleanCommand(const Invocation& invocation) {
  std::vector<SourceSpec> specs = invocation.sources;
  bool has_service = false;
  std::erase_if(specs, [&](const SourceSpec& spec) {
    if (spec.Has(SourceDescriptor::kLeavesObjects)) return false;
    if (!spec.Has(SourceDescriptor::kIsService)) return true;
    std::cout
        << spec.name
        << ": there is nothing to remove, since no run can make a key there.\n";
    return has_service = true;
  });
  if (specs.empty() && !has_service)
    return UsageError(
        "clean needs the source to remove keys from, as in p11bench clean "
        "'pkcs11:token=LABEL?module-path=FILE.so'; only tokens and key "
        "services keep keys after a run");
  LocalSources local;
  RETURN_IF_ERROR(local.Open(specs, invocation.settings.timeout));
  for (SupervisedSource& source : local.sources) {
    const absl::StatusOr<Leftovers> leftovers =
        source.Clean(invocation.settings.all_hosts);
    RETURN_IF_ERROR(Annotate(leftovers.status(), source.spec().name));
    std::cout << source.spec().name << ": removed "
              << Counted(leftovers->removed, "object")
              << " that earlier runs had left.\n";
    if (leftovers->in_use > 0)
      std::cout << "  Kept " << Counted(leftovers->in_use, "object")
                << " of a run that is still going on this machine.\n";
    if (leftovers->other_hosts > 0) {
      std::cout << "  Kept " << Counted(leftovers->other_hosts, "object")
                << " of runs on other machines; add --all_hosts once you know "
                   "that those have ended.\n";
    }
    if (leftovers->may_be_cut)
      std::cout
          << "  The service cannot list its keys page by page. If it cuts "
             "long lists short, more may be left.\n";
    RETURN_IF_ERROR(Annotate(source.Close().status, source.spec().name));
  }
  return 0;
}

}  // namespace p11bench
