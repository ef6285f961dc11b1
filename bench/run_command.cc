#include <algorithm>
#include <iostream>
#include <optional>

#include "absl/strings/str_join.h"
#include "bench/commands.h"
#include "bench/google_benchmark.h"
#include "src/base/errors.h"
#include "src/base/files.h"
#include "src/base/interruption.h"
#include "src/base/machine.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/config/filter.h"
#include "src/results/summary.h"
#include "src/results/table.h"
#include "src/run/resume.h"
#include "src/run/staffing.h"
#include "src/run/supervisor.h"

namespace p11bench {
namespace {

// A source without a name takes its token's label, which only its module knows.
bool AllNamed(const std::vector<SourceSpec>& sources) {
  return std::none_of(
      sources.begin(), sources.end(),
      [](const SourceSpec& source) { return source.name.empty(); });
}

absl::StatusOr<Plan> MakePlan(const Invocation& invocation, const Fleet& fleet,
                              const std::vector<SourceSpec>& sources) {
  ASSIGN_OR_RETURN(Plan plan,
                   BuildPlan(invocation.plan_file, invocation.flags, sources));
  if (AllNamed(sources))
    RETURN_IF_ERROR(FilterPlan(invocation.settings.filter, plan));
  if (!invocation.settings.list)
    RETURN_IF_ERROR(CheckMemory(plan, fleet.clients()));
  return plan;
}

absl::StatusOr<Json> NewContext(const Invocation& invocation,
                                const Fleet& fleet) {
  Json context = MachineContext();
  context["p11bench_version"] = P11BENCH_VERSION;
  context["p11bench_schema"] = kSchemaVersion;
  context["complete"] = false;
  context["command"] = invocation.command_line;
  context["suite"] = invocation.plan_file.name;
  context["cpu_model"] = CpuModel();
  context["kernel"] = KernelRelease();
  if (const std::string governor = ReadFirstLine(
          "/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor");
      !governor.empty())
    context["governor"] = governor;
  context["usable_cores"] = UsableCores();
  context["ranks"] = fleet.size();
  for (const Client& client : fleet.clients())
    context["hosts"].push_back(client.host);
  for (const auto& [key, value] : invocation.settings.context) {
    if (context.contains(key) || key == "sources" || key == "plan_digest" ||
        key == "oaep_hash" || key == "governor") {
      return UsageError("--benchmark_context: the key ", Quoted(key),
                        " is taken; choose another");
    }
    context[key] = value;
  }
  return context;
}

std::string SourceLine(const Json& source) {
  std::vector<std::string> facts;
  if (source.contains("library"))
    facts.push_back(absl::StrCat(source.value("library", ""), " ",
                                 source.value("library_version", "")));
  if (source["kind"] == "softhsm")
    facts.emplace_back("a throw-away software token");
  if (source["kind"] == "null")
    facts.emplace_back("does nothing: the harness's own floor");
  for (const char* key : {"token", "model", "firmware", "transport"}) {
    if (source["kind"] == "pkcs11" && source.contains(key))
      facts.push_back(absl::StrCat(key, " ", source.value(key, "")));
  }
  return absl::StrCat("  ", source.value("name", ""), ": ",
                      Printable(absl::StrJoin(facts, ", ")), "\n");
}

int ExitStatus(const Results& results) {
  const std::vector<const Json*> rows = results.Rows();
  if (rows.empty() || !results.failed().empty() ||
      std::any_of(rows.begin(), rows.end(), [](const Json* row) {
        return row->value("errors", int64_t{0}) > 0;
      })) {
    return kExitFailed;
  }
  const std::vector<Json>& capacity = results.capacity();
  return std::all_of(capacity.begin(), capacity.end(),
                     [](const Json& entry) { return entry["met"] == true; })
             ? 0
             : kExitLimitMissed;
}

// A run, as rank 0 sees it.
class LeadRun {
 public:
  LeadRun(const Invocation& invocation, Fleet& fleet)
      : invocation_(invocation),
        settings_(invocation.settings),
        fleet_(fleet),
        sources_(fleet, invocation.sources),
        console_(settings_.format == Format::kConsole) {}

  absl::StatusOr<int> Run() {
    // All that can be wrong with the input is found before a module is loaded.
    ASSIGN_OR_RETURN(plan_, MakePlan(invocation_, fleet_, invocation_.sources));
    if (settings_.list) return List();
    ASSIGN_OR_RETURN(context_, NewContext(invocation_, fleet_));
    RETURN_IF_ERROR(OpenResults());
    if (AllNamed(invocation_.sources))
      context_["plan_digest"] = plan_.Fingerprint();
    RETURN_IF_ERROR(CheckResumed());
    for (const std::string& note : plan_.notes) Complain("note: " + note);

    RETURN_IF_ERROR(sources_.Attach());
    ASSIGN_OR_RETURN(plan_, MakePlan(invocation_, fleet_, sources_.Specs()));
    context_["plan_digest"] = plan_.Fingerprint();
    for (const SourceControl& source : sources_)
      context_["sources"].push_back(source.Describe());
    RETURN_IF_ERROR(CheckResumed());
    RETURN_IF_ERROR(sources_.LogIn());
    if (!resumed_) results_.context = context_;
    results_.context["complete"] = false;

    Introduce();
    SettleHash();
    const absl::Status saved = Supervisor(sources_, fleet_, results_, *file_,
                                          settings_.out_format, console_)
                                   .Run(plan_);
    Summarize(saved.ok());
    RETURN_IF_ERROR(saved);
    RETURN_IF_ERROR(fleet_.health());
    return ExitStatus(results_);
  }

 private:
  absl::StatusOr<int> List() {
    if (!AllNamed(invocation_.sources)) {
      RETURN_IF_ERROR(sources_.Attach());
      ASSIGN_OR_RETURN(plan_, MakePlan(invocation_, fleet_, sources_.Specs()));
    }
    for (const std::string& note : plan_.notes) Complain("note: " + note);
    for (const std::string& name : plan_.Names()) std::cout << name << "\n";
    return 0;
  }

  absl::Status OpenResults() {
    if (settings_.resume && settings_.out.empty())
      return UsageError("--resume needs --out=FILE, the results to finish");
    const auto given = [&](const char* origin) {
      return std::any_of(
          invocation_.flags.begin(), invocation_.flags.end(),
          [&](const Assignment& flag) { return flag.origin == origin; });
    };
    if (settings_.resume && given("--overwrite"))
      return UsageError("give --overwrite or --resume, not both");
    if (settings_.resume && settings_.out_format != Format::kJson)
      return UsageError(
          "--resume needs a JSON results file; drop --benchmark_out_format");
    ASSIGN_OR_RETURN(
        file_, OutputFile::Check(settings_.out.empty() ? OutputFile::FreshName()
                                                       : settings_.out,
                                 settings_.overwrite || settings_.resume));
    resumed_ = settings_.resume && file_->exists();
    if (settings_.resume && !resumed_)
      Complain(absl::StrCat("note: ", Quoted(settings_.out),
                            " does not exist yet, so every case is measured"));
    if (!resumed_) return absl::OkStatus();
    const absl::StatusOr<std::string> text =
        ReadFile(settings_.out, size_t{2} << 30);
    absl::StatusOr<Results> stored =
        text.ok() ? Results::Resume(*text) : text.status();
    RETURN_IF_ERROR(
        Annotate(stored.status(), "cannot resume " + Quoted(settings_.out)));
    results_ = *std::move(stored);
    return absl::OkStatus();
  }

  absl::Status CheckResumed() const {
    return resumed_ ? Annotate(CheckResumable(results_.context, context_),
                               "cannot resume " + Quoted(settings_.out))
                    : absl::OkStatus();
  }

  void Introduce() {
    std::string text = absl::StrCat(
        "p11bench ", P11BENCH_VERSION, ", ",
        Printable(invocation_.plan_file.name), ": ", plan_.Names().size(),
        " cases on ", UsableCores(), " cores",
        fleet_.size() > 1 ? absl::StrCat(", from ", fleet_.size(), " clients")
                          : "",
        resumed_ ? ", resumed" : "", "\n");
    for (const Json& source : context_["sources"]) text += SourceLine(source);
    console_.Print(text);
  }

  void SettleHash() {
    std::vector<std::string> lacking;
    const bool agreed_before = results_.context.contains("oaep_hash") &&
                               (results_.context["oaep_hash"] == "sha1" ||
                                results_.context["oaep_hash"] == "sha256");
    const std::string hash =
        agreed_before ? results_.context["oaep_hash"].get<std::string>()
                      : sources_.AgreeOnHash(plan_, lacking);
    if (hash.empty() || Interruption::requested()) return;
    results_.context["oaep_hash"] = hash;
    console_.Print(absl::StrCat(
        "OAEP hash: ", hash == "sha1" ? "SHA-1 (sha1)" : "SHA-256 (sha256)",
        " on every source",
        lacking.empty() ? ""
                        : ", because SHA-256 does not work on " +
                              absl::StrJoin(lacking, " or "),
        ".\n"));
    for (SeriesGroup& group : plan_.groups) {
      for (Series& series : group) {
        if (series.base.task.oaep_hash == kAutoHash)
          series.base.task.oaep_hash = hash;
      }
    }
  }

  void Summarize(bool saved) {
    console_.Print(SummaryText(results_));
    if (results_.Rows().empty()) console_.Print("\nNothing was measured.\n");
    if (saved) {
      const std::string path = Printable(ShellQuoted(file_->path()));
      console_.Print(results_.context["complete"] == true
                         ? absl::StrCat("\nResults: ", path, "\n")
                         : absl::StrCat("\nStopped early. To finish, repeat "
                                        "the command with --resume --out=",
                                        path, "\n"));
    }
    if (settings_.format != Format::kConsole)
      std::cout << Render(results_, settings_.format) << std::flush;
  }

  const Invocation& invocation_;
  const Settings& settings_;
  Fleet& fleet_;
  SourceSet sources_;
  Console console_;
  Plan plan_;
  Json context_;
  Results results_;
  std::optional<OutputFile> file_;
  bool resumed_ = false;
};

}  // namespace

absl::StatusOr<int> RunCommand(Invocation invocation) {
  if (invocation.sources.empty())
    invocation.sources = {*ParseSourceSpec("openssl"),
                          *ParseSourceSpec("softhsm")};
  ASSIGN_OR_RETURN(const Ranks ranks, Ranks::Join());
  if (!ranks.binding_warning().empty() && ranks.rank() == 0)
    Complain("warning: " + ranks.binding_warning());
  int status = 0;
  bool healthy = true;
  {
    Station station(invocation.sources, invocation.settings.timeout);
    if (ranks.rank() == 0) {
      Fleet fleet(ranks, station, invocation.settings.timeout);
      status = Conclude(LeadRun(invocation, fleet).Run());
      healthy = fleet.health().ok();
    } else {
      Fleet::Serve(ranks, station);
    }
  }
  if (ranks.rank() == 0) {
    DismissRanks(ranks, healthy, status);
  } else {
    ranks.Leave();
  }
  return status;
}

}  // namespace p11bench
