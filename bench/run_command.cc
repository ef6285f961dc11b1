#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <random>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "bench/commands.h"
#include "bench/dry_run.h"
#include "bench/google_benchmark.h"
#include "src/base/errors.h"
#include "src/base/files.h"
#include "src/base/machine.h"
#include "src/base/status_macros.h"
#include "src/base/stop.h"
#include "src/base/text.h"
#include "src/config/filter.h"
#include "src/link/local_link.h"
#include "src/link/mpi_link.h"
#include "src/output/json/results.h"
#include "src/output/text/summary.h"
#include "src/output/text/table.h"
#include "src/run/resume.h"
#include "src/run/sizing.h"
#include "src/run/supervisor.h"

namespace p11bench {
namespace {

int ExitStatus(const Results& results) {
  if (results.records().empty() || !results.failed().empty() ||
      std::ranges::any_of(results.records(), [](const Record& record) {
        return record.details.errors > 0;
      }))
    return kExitFailed;
  return std::ranges::all_of(results.capacities, &Capacity::met)
             ? 0
             : kExitLimitMissed;
}

// How many verdicts on a required rate the plan asks for.
size_t RequiredRates(const Plan& plan) {
  size_t count = 0;
  for (const SweepGroup& group : plan.groups) {
    for (const Sweep& sweep : group)
      count += sweep.goals.required_rate ? sweep.slos.size() : 0;
  }
  return count;
}

Style FileStyle(const Settings& settings) {
  return {settings.time_unit, settings.report_aggregates_only,
          settings.counters_tabular};
}

Style DisplayStyle(const Settings& settings) {
  Style style = FileStyle(settings);
  style.aggregates_only |= settings.display_aggregates_only;
  // mpirun gives a rank a terminal, wherever its own output goes.
  style.color = settings.color.value_or(
      Ranks::LaunchedSize() == 0 &&
      ShowsColor(settings.format == Format::kConsole ? STDOUT_FILENO
                                                     : STDERR_FILENO));
  return style;
}

// A single step says nothing of what a client would pay.
std::string StartUpLine(const StartUp& steps) {
  if (steps.size() < 2) return "";
  return absl::StrCat(
      "    start-up: ",
      absl::StrJoin(steps, ", ",
                    [](std::string* out, const StartUpStep& step) {
                      absl::StrAppend(
                          out, absl::StrReplaceAll(step.name, {{"_", " "}}),
                          " ", FormatMicros(step.micros));
                    }),
      "\n");
}

std::string ReportAdvice(std::string results_path) {
  // It must not be taken for a flag.
  if (results_path.starts_with('-')) results_path.insert(0, "./");
  const std::string folder =
      absl::StrCat(absl::StripSuffix(results_path, ".json"), "-report");
  return absl::StrCat("To draw the report: p11bench report ",
                      Printable(ShellQuoted(results_path)),
                      " --out=", Printable(ShellQuoted(folder)), "\n");
}

// A run, as rank 0 sees it.
class Run {
 public:
  Run(const Invocation& invocation, std::vector<Links> links,
      Credentials& credentials, int ranks)
      : invocation_(invocation),
        settings_(invocation.settings),
        credentials_(credentials),
        console_(settings_.format == Format::kConsole,
                 DisplayStyle(settings_)) {
    for (int rank = 0; rank < ranks; ++rank)
      context_.hosts.push_back(links.front()[rank]->client().host);
    sources_ = Supervise(invocation.sources, std::move(links), credentials);
    for (SupervisedSource& source : sources_)
      source.stop_if = settings_.stop_if;
  }

  absl::StatusOr<int> Execute() {
    // All that can be wrong with the input is found before a module is loaded.
    RETURN_IF_ERROR(MakePlan());
    if (settings_.list) return List();
    if (!settings_.fail_on.empty() && !settings_.benchmark_dry_run &&
        RequiredRates(plan_) == 0)
      return UsageError(
          "--fail_on=required-rate needs --required_rate, with --slo or "
          "--search");
    if (settings_.dry_run) return DryRun();
    RETURN_IF_ERROR(DescribeClient());
    RETURN_IF_ERROR(OpenResults());
    RETURN_IF_ERROR(CheckResumed());
    // However fast the sources may be. A filter waits for their names.
    if (AllNamed())
      RETURN_IF_ERROR(budget_.Fit(TypicalForecast(sources_, /*cores=*/0),
                                  plan_.groups, results_, MonotonicNow()));
    RETURN_IF_ERROR(OpenLiveFile());
    SetLowestCaps(plan_, sources_);
    for (const std::string& note : plan_.notes) Complain("note: " + note);
    RETURN_IF_ERROR(AttachAll(sources_));
    RETURN_IF_ERROR(MakePlan());
    DescribeSources();
    RETURN_IF_ERROR(CheckResumed());
    RETURN_IF_ERROR(LogInAll(sources_));
    DescribeSources();
    if (!resumed_) results_.context = context_;

    Introduce();
    Supervisor supervisor(sources_, results_, *file_, console_, budget_,
                          live_.get());
    const absl::Status saved =
        supervisor.Run(plan_, settings_.random_interleaving
                                  ? std::optional(std::random_device()())
                                  : std::nullopt);
    if (absl::IsInvalidArgument(saved)) return saved;
    Summarize(saved.ok());
    RETURN_IF_ERROR(saved);
    if (const Absence* breach = FindBreach())
      return Failure("stopped: ", Printable(breach->reason));
    if (Stop::reason() == StopReason::kTimeBudget && !results_.context.complete)
      return Failure(
          "the time budget ran out, since the cases took longer than their "
          "estimate");
    RETURN_IF_ERROR(sources_.front().runners().health());
    const int status = ExitStatus(results_);
    return status == 0 && MissesRequiredRate() ? kExitLimitMissed : status;
  }

 private:
  // A source without a name takes its token's label, which only its module
  // knows.
  bool AllNamed() const {
    return std::ranges::none_of(sources_, [](const SupervisedSource& source) {
      return source.spec().name.empty();
    });
  }

  const Absence* FindBreach() const {
    for (const Absence& failure : results_.failed()) {
      if (failure.cause.kind == Cause::Kind::kStopIf) return &failure;
    }
    return nullptr;
  }

  // What to do next with the results file at `path`.
  std::string Advice(const std::string& path) const {
    if (FindBreach() != nullptr)
      return absl::StrCat(
          "\nResults: ", path,
          "\nStopped by --stop_if. The same load would break it again, unless "
          "the cause lay elsewhere, so lower the load for the next run.\n");
    if (results_.context.complete)
      return absl::StrCat("\nResults: ", path, "\n");
    return absl::StrCat(
        "\nStopped early. To finish, repeat the command with --resume --out=",
        path,
        Assigns(invocation_.flags, "overwrite") ? ", and without --overwrite"
                                                : "",
        "\n");
  }

  // A sweep that was skipped has no verdict, and so has not met it.
  bool MissesRequiredRate() const {
    const size_t met =
        std::ranges::count(results_.capacities, RateVerdict::kMet,
                           &Capacity::required_rate_verdict);
    const size_t asked = RequiredRates(plan_);
    if (settings_.fail_on.empty() || met == asked) return false;
    Complain(absl::StrCat("--fail_on: the required rate is shown to be met in ",
                          met, " of ", asked, " answers"));
    return true;
  }

  absl::Status MakePlan() {
    ASSIGN_OR_RETURN(plan_, BuildPlan(invocation_.plan_file, invocation_.flags,
                                      SpecsOf(sources_)));
    context_.switches = plan_.switches;
    context_.allows_busy_client =
        std::ranges::any_of(plan_.groups, [](const SweepGroup& group) {
          return group.front().patience.allows_busy_client;
        });
    if (AllNamed()) {
      RETURN_IF_ERROR(FilterPlan(settings_.filter, plan_));
      // A path can choose another device. Any other value may be a secret, and
      // a short one can be found from its hash.
      context_.plan_digest = plan_.Digest(
          [](const std::string& /*name*/, const std::string& value) {
            return value.starts_with("/") || value.starts_with("./") ||
                   value.starts_with("../");
          });
    }
    return settings_.list ? absl::OkStatus() : CheckMemory(plan_, sources_);
  }

  absl::StatusOr<int> List() {
    if (!AllNamed()) {
      RETURN_IF_ERROR(AttachAll(sources_));
      RETURN_IF_ERROR(MakePlan());
    }
    for (const std::string& note : plan_.notes) Complain("note: " + note);
    for (const std::string& name : plan_.Names()) std::cout << name << "\n";
    return 0;
  }

  absl::StatusOr<int> DryRun() {
    // An address that has no label leaves only the token to tell it.
    std::vector<SourceSpec> specs = SpecsOf(sources_);
    for (SourceSpec& spec : specs) {
      if (spec.name.empty()) spec.name = NameFromLabel("");
    }
    RETURN_IF_ERROR(MakeNamesUnique(specs));
    for (size_t index = 0; index < specs.size(); ++index)
      sources_[index].Rename(specs[index].name);
    RETURN_IF_ERROR(MakePlan());
    if (settings_.resume) {
      RETURN_IF_ERROR(DescribeClient());
      RETURN_IF_ERROR(OpenResults());
      RETURN_IF_ERROR(CheckResumed());
    }
    for (const std::string& note : plan_.notes) Complain("note: " + note);
    DescribeSources();
    results_.context.sources = context_.sources;
    results_.context.usable_cores = UsableCores();
    const Forecast forecast = TypicalForecast(sources_, UsableCores());
    const absl::Status fits =
        budget_.Fit(forecast, plan_.groups, results_, MonotonicNow());
    std::cout << DryRunText(plan_, sources_, forecast, results_,
                            fits.ok() ? budget_.scale() : 1);
    RETURN_IF_ERROR(fits);
    return 0;
  }

  void DescribeSources() {
    context_.sources.clear();
    for (const SupervisedSource& source : sources_)
      context_.sources.emplace_back(source.Describe()).is_profiled =
          invocation_.plan_file.is_profile;
  }

  absl::Status DescribeClient() {
    context_.verbatim = MachineContext();
    context_.version = P11BENCH_VERSION;
    context_.command = invocation_.command_line;
    context_.suite = invocation_.plan_file.name;
    // The default suite's would not describe what flags have made of it.
    if (!settings_.suite.empty() || !settings_.plan.empty())
      context_.description = invocation_.plan_file.description;
    context_.cpu_model = CpuModel();
    context_.kernel = KernelRelease();
    context_.governor =
        ReadFirstLine("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor");
    context_.usable_cores = UsableCores();
    context_.ranks = static_cast<int>(context_.hosts.size());
    context_.dry_run = settings_.benchmark_dry_run;
    context_.notes = settings_.context;
    return Annotate(CheckNotes(context_), "--benchmark_context");
  }

  absl::Status OpenResults() {
    if (settings_.resume && settings_.out.empty())
      return UsageError("--resume needs --out=FILE, the results to finish");
    if (settings_.resume && Assigns(invocation_.flags, "overwrite"))
      return UsageError("give --overwrite or --resume, not both");
    if (settings_.resume && settings_.out_format != Format::kJson)
      return UsageError(
          "--resume needs a JSON results file; drop --benchmark_out_format");
    ASSIGN_OR_RETURN(
        file_, ResultsFile::Open(settings_.out,
                                 settings_.overwrite || settings_.resume,
                                 settings_.out_format, FileStyle(settings_)));
    resumed_ = settings_.resume && file_->file().exists();
    if (settings_.resume && !resumed_)
      Complain(absl::StrCat("note: ", Quoted(settings_.out),
                            " does not exist yet, so every case is measured"));
    if (!resumed_) return absl::OkStatus();
    absl::StatusOr<Results> stored = file_->Read();
    RETURN_IF_ERROR(
        Annotate(stored.status(), "cannot resume " + Quoted(settings_.out)));
    results_ = *std::move(stored);
    return absl::OkStatus();
  }

  absl::Status OpenLiveFile() {
    if (settings_.live.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(live_,
                     LiveFile::Open(settings_.live, file_->file().path()));
    if (std::ranges::none_of(plan_.groups, [](const SweepGroup& group) {
          return group.front().base.load.Interval() > 0;
        }))
      plan_.notes.emplace_back(
          "--live gets no lines, since no case has a timeline; give "
          "--load=users or --load=rate, and either --interval or a --duration "
          "of 5s or more");
    return absl::OkStatus();
  }

  // The two releases of 0.1.0 hashed every variable whose name looked harmless.
  std::vector<std::string> ReleasedDigests() const {
    return {
        plan_.Digest([](const std::string& name, const std::string& /*value*/) {
          return !absl::StrContains(absl::AsciiStrToUpper(name), "PIN");
        }),
        plan_.Digest(
            [&](const std::string& name, const std::string& /*value*/) {
              return !credentials_.MayBeSecret(name);
            })};
  }

  absl::Status CheckResumed() {
    if (!resumed_) return absl::OkStatus();
    if (AllNamed() && Lists(ReleasedDigests(), results_.context.plan_digest))
      results_.context.plan_digest = context_.plan_digest;
    if (invocation_.rate_chose_load && !results_.records().empty() &&
        results_.records().front().id.load.kind == LoadKind::kBurst)
      return UsageError("cannot resume ", Quoted(settings_.out),
                        ": it holds bursts, and a rate with no load now means "
                        "the rate load; add --load=burst");
    return Annotate(CheckResumable(results_.context, context_),
                    "cannot resume " + Quoted(settings_.out));
  }

  void Introduce() {
    const size_t cases = plan_.Names().size();
    std::string text = absl::StrCat(
        "p11bench ", P11BENCH_VERSION, ", ",
        Printable(invocation_.plan_file.name), ": ", cases,
        cases == 1 ? " case on " : " cases on ", Counted(UsableCores(), "core"),
        context_.ranks > 1 ? absl::StrCat(", from ", context_.ranks, " clients")
                           : "",
        resumed_ ? ", resumed" : "",
        settings_.benchmark_dry_run
            ? ", as a dry run whose figures are too brief to quote"
            : "",
        "\n");
    for (const SourceEntry& source : context_.sources)
      absl::StrAppend(&text, "  ", source.name, ": ",
                      Printable(source.info.summary), "\n",
                      StartUpLine(source.info.start_up));
    console_.Print(text);
  }

  void Summarize(bool saved) {
    console_.Print(SummaryText(results_, console_.style()));

    if (saved)
      console_.Print(Advice(Printable(ShellQuoted(file_->file().path()))));
    if (saved && !results_.records().empty() &&
        settings_.out_format == Format::kJson && !settings_.benchmark_dry_run)
      console_.Print(ReportAdvice(file_->file().path()));
    if (settings_.format != Format::kConsole)
      std::cout << Render(results_, settings_.format, console_.style());
  }

  const Invocation& invocation_;
  const Settings& settings_;
  const Credentials& credentials_;
  Console console_;
  TimeBudget budget_{settings_.time_budget, MonotonicNow()};
  Sources sources_;
  Plan plan_;
  Context context_;
  Results results_;
  std::unique_ptr<ResultsFile> file_;
  std::unique_ptr<LiveFile> live_;
  bool resumed_ = false;
};

}  // namespace

absl::StatusOr<int> RunCommand(Invocation invocation) {
  std::vector<SourceSpec>& sources = invocation.sources;
  if (sources.empty()) sources = DefaultSources();
  ASSIGN_OR_RETURN(const Ranks ranks, Ranks::Join());
  Credentials credentials(sources);
  std::vector<Links> links =
      LocalLinks(sources, credentials, invocation.settings.timeout);
  int status = 0;
  if (ranks.rank() > 0) {
    Relay(ranks, sources, std::move(links));
  } else {
    RemoteRanks remote(ranks, invocation.settings.timeout);
    const absl::Status joined = remote.Join(sources, links);
    status = Conclude(joined.ok() ? Run(invocation, std::move(links),
                                        credentials, ranks.size())
                                        .Execute()
                                  : joined);
    remote.Dismiss(status);
  }
  ranks.Leave();
  return status;
}

}  // namespace p11bench
