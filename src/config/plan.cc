#include "src/config/plan.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/config/multiply.h"
#include "src/config/profile.h"
#include "src/model/catalogue.h"
#include "src/model/parts.h"
#include "src/model/units.h"

namespace p11bench {
namespace {

// Each case once and briefly, which is too little to judge a limit by.
Settings ForBenchmarkDryRun(Settings settings) {
  if (settings.search) {
    settings.load = Or(settings.load, {LoadKind::kUsers});
    settings.concurrency = {1};
    settings.rate = {100};
  }
  settings.search = false;
  settings.slos.clear();
  settings.repetitions = 1;
  settings.iterations = 1;
  settings.interleave = Interleave::kOff;
  settings.precision = 0;
  settings.duration = 100 * kMillisecond;
  settings.warmup = settings.ramp = 0;
  return settings;
}

// Where only parts have limits, the mix is judged by the loosest, and its other
// parts by none.
void TakeLimitFromParts(Sweep& sweep, Task& task) {
  std::vector<Slo> own;
  for (const Task& part : task.parts)
    own.insert(own.end(), part.slos.begin(), part.slos.end());
  if (own.empty() || !(sweep.slos.empty() || sweep.slos.front() == kNoLimit))
    return;
  sweep.slos = {Loosest(own)};
  for (Task& part : task.parts) part.slos = Or(part.slos, {kNoLimit});
}

absl::StatusOr<Settings> SettingsOf(const PlanFile& file,
                                    const PlanFile::Workload& workload,
                                    const Assignments& flags) {
  ASSIGN_OR_RETURN(Settings result,
                   ReadSettings({file.defaults, workload.assignments, flags}));
  if (file.is_profile) {
    ASSIGN_OR_RETURN(result, ForProfile(result, flags));
  }
  using enum LoadKind;
  const auto loads = [&](LoadKind kind) { return Lists(result.load, kind); };
  const char* level = loads(kRate) ? "rate" : "concurrency";
  // Loads named by a flag replace a plan's search, and a search asked for by a
  // flag replaces a plan's loads.
  if (!Assigns(flags, "search")) {
    if (Assigns(flags, level) || (Assigns(flags, "load") && loads(kBurst)))
      result.search = false;
  } else if (result.search && !Assigns(flags, level)) {
    if (loads(kRate)) {
      result.rate.clear();
    } else {
      result.concurrency.clear();
    }
  }
  // A plan's user counts are not meant as a cap on requests in flight.
  if (Assigns(flags, "load") && result.load == std::vector{kRate} &&
      !Assigns(flags, "concurrency")) {
    ASSIGN_OR_RETURN(const Settings plan_alone,
                     ReadSettings({file.defaults, workload.assignments}));
    if (plan_alone.load != result.load) result.concurrency.clear();
  }
  if (result.search && result.slos.empty()) result.slos = {kNoLimit};
  // A fleet's callers do not wait for each other, and so need spare capacity.
  if (result.search && result.required_rate && result.load.empty() &&
      result.think.empty()) {
    result.load = {kRate};
    result.arrivals = Or(result.arrivals, {Arrivals::kPoisson});
  }
  if (result.search && loads(kBurst))
    return UsageError(
        "--search finds a sustained capacity; give --load=users or "
        "--load=rate");
  if (loads(kRate) && !result.search && result.rate.empty())
    return UsageError(
        "--load=rate needs --rate=REQUESTS_A_SECOND, or --search");
  return result.benchmark_dry_run ? ForBenchmarkDryRun(result) : result;
}

// A pause lets a device's queue drain and its credit refill. So a load that is
// judged by a limit, that is paced by the clock, or that has a timeline has no
// breaks.
bool MayTakeTurns(const Settings& settings, const Sweep& sweep) {
  const Load& load = sweep.base.load;
  return settings.interleave == Interleave::kAuto && sweep.slos.empty() &&
         settings.max_rate == 0 &&
         (load.kind == LoadKind::kBurst ||
          (load.kind == LoadKind::kUsers && load.think == 0 && load.ramp == 0 &&
           load.iterations == 0 && load.Interval() == 0));
}

// A heavier rate or burst than --max_rate allows becomes the heaviest that it
// does, so that each row's name is the load that was sent.
void KeepWithinMaxRate(Sweep& sweep, std::set<std::string>& notes) {
  const Load& load = sweep.base.load;
  if (load.max_rate == 0 || load.kind == LoadKind::kUsers) return;
  const double most = load.kind == LoadKind::kRate
                          ? load.max_rate
                          : std::max(1.0, std::floor(load.max_rate));
  if (load.kind == LoadKind::kBurst)
    notes.insert(
        "--max_rate spaces bursts out; the gaps are not timed, so a row's "
        "throughput is that within a burst");
  std::vector<double> levels;
  for (const double level : sweep.levels) {
    if (level > most && !sweep.search)
      notes.insert(absl::StrCat("--max_rate lowers each ", NameOf(load.kind),
                                " above ", FormatNumber(most), " to that"));
    if (!Lists(levels, std::min(level, most)))
      levels.push_back(std::min(level, most));
  }
  sweep.levels = levels;
}

// A workload's sweeps of one kind of load, still without a task or a source.
absl::StatusOr<std::vector<Sweep>> SweepsOf(const Settings& settings,
                                            LoadKind kind) {
  Sweep sweep;
  sweep.search = settings.search;
  sweep.slos = settings.slos;
  sweep.repetitions = settings.repetitions;
  sweep.patience = {.may_run_on = !settings.duration,
                    .allows_busy_client = settings.allow_busy_client,
                    .may_spend_more = !settings.duration,
                    .skips_long_bursts = settings.concurrency.empty(),
                    .may_skip_warmup = !settings.warmup && !settings.duration,
                    .precision = settings.search || settings.iterations > 0
                                     ? 0
                                     : settings.precision,
                    .max_duration = settings.max_duration};
  sweep.goals = {settings.required_rate, settings.per_person_rate,
                 settings.headroom, settings.spares};

  Load& load = sweep.base.load;
  load.kind = kind;
  const Nanos sustained = settings.search ? 10 * kSecond : 3 * kSecond;
  // A mix needs time for its rare parts.
  const Nanos bursts = settings.mix.empty() ? 100 * kMillisecond : kSecond;
  load.duration = settings.duration.value_or(
      load.kind == LoadKind::kBurst ? bursts : sustained);
  load.max_rate = settings.max_rate;
  load.iterations = settings.iterations;
  load.warmup = settings.warmup.value_or(std::min(load.duration / 5, kSecond));
  if (load.kind != LoadKind::kBurst) {
    load.ramp = settings.ramp.value_or(0);
    load.interval = settings.interval;
    load.reconnects = settings.reconnect;
  }

  if (load.kind == LoadKind::kRate) {
    sweep.levels = Or(settings.rate, {kMaxRate});
  } else {
    const std::vector<int64_t> usual = {1, 10, 50, 100, 500, 1000};
    const std::vector<int64_t> levels =
        Or(settings.concurrency,
           settings.search ? std::vector{kMaxConcurrency} : usual);
    sweep.levels.assign(levels.begin(), levels.end());
  }
  if (settings.search)
    sweep.levels = {
        *std::max_element(sweep.levels.begin(), sweep.levels.end())};

  Product<Sweep> sweeps;
  sweeps.By(std::vector{sweep},
            [](Sweep& item, const Sweep& value) { item = value; });
  if (load.kind == LoadKind::kUsers) {
    sweeps.By(Or(settings.think, {0}),
              [](Sweep& item, Nanos think) { item.base.load.think = think; });
  }
  if (load.kind == LoadKind::kRate) {
    sweeps.By(Or(settings.arrivals, {Arrivals::kUniform}),
              [](Sweep& item, Arrivals arrivals) {
                item.base.load.arrivals = arrivals;
              });
    sweeps.By(Or(settings.concurrency, {1000}), [](Sweep& item, int64_t most) {
      item.base.load.concurrency = most;
    });
  }
  return std::move(sweeps).Result();
}

class PlanBuilder {
 public:
  PlanBuilder(const std::vector<SourceSpec>& sources, bool is_profile)
      : is_profile_(is_profile) {
    plan_.sources = sources;
  }

  absl::Status AddWorkload(const std::string& name, const Settings& settings,
                           bool keeps_duration) {
    const std::string prefix = name.empty() ? "" : name + ".";
    if (settings.interleave == Interleave::kOff)
      plan_.switches[prefix + "interleave"] = "off";
    if (settings.allow_busy_client)
      plan_.switches[prefix + "allow_busy_client"] = "true";
    ASSIGN_OR_RETURN(const std::vector<Task> tasks, ExpandTasks(settings));
    for (const LoadKind kind :
         Or(settings.load,
            {settings.search ? LoadKind::kUsers : LoadKind::kBurst})) {
      ASSIGN_OR_RETURN(std::vector<Sweep> sweeps, SweepsOf(settings, kind));
      std::set<std::string> notes;
      for (Sweep& each : sweeps) KeepWithinMaxRate(each, notes);
      for (const std::string& note : notes) Note(note);
      for (const Task& task : tasks) {
        for (Sweep each : sweeps) {
          each.base.workload = name;
          each.patience.keeps_duration = keeps_duration;
          RETURN_IF_ERROR(AddGroup(settings, std::move(each), task));
        }
      }
    }
    return absl::OkStatus();
  }

  Plan& plan() { return plan_; }

 private:
  void Note(const std::string& note) {
    if (!Lists(plan_.notes, note)) plan_.notes.push_back(note);
  }

  absl::Status FitToTask(const Settings& settings, const Task& task,
                         Sweep& sweep) {
    // A fresh runner is told of them all in one message.
    constexpr int64_t kMostKeysToReconnect = 20'000;
    constexpr int64_t kManyRsaKeys = 100;
    Load& load = sweep.base.load;
    const bool logs_in = task.LogsIn();
    // So that a PIN which stops being right costs one try.
    load.needs_one_runner = logs_in;
    if ((logs_in || task.is_streamed()) && settings.concurrency.empty() &&
        load.kind != LoadKind::kRate && !sweep.search)
      sweep.levels = {1};
    if (logs_in && std::exchange(load.reconnects, false))
      Note(
          "--reconnect is ignored for login and visit, since a login that "
          "fails is never repeated");
    if (load.reconnects && ManyKeysOf(task) > kMostKeysToReconnect)
      return UsageError("--reconnect takes at most ", kMostKeysToReconnect,
                        " keys, counted over all parts, and ", TaskName(task),
                        " has ", ManyKeysOf(task), "; lower --keys");
    for (const Task& part : task.parts) {
      if (part.keys >= kManyRsaKeys && part.key_bits >= 2048)
        Note(
            "--keys applies to the mix's RSA parts too, and an RSA key can "
            "take seconds to make; end a part in /keys:1 to spare it");
    }
    return absl::OkStatus();
  }

  absl::Status AddGroup(const Settings& settings, Sweep sweep, Task task) {
    TakeLimitFromParts(sweep, task);
    RETURN_IF_ERROR(FitToTask(settings, task, sweep));
    if (is_profile_) MakeProfile(settings, sweep);
    sweep.patience.takes_turns = MayTakeTurns(settings, sweep);
    sweep.patience.is_only_load = sweep.levels.size() == 1;
    sweep.patience.lightest_burst = std::ranges::min(sweep.levels);
    for (const Slo& each : settings.stop_if.latencies)
      sweep.patience.longest_latency =
          std::min(sweep.patience.longest_latency, each.limit);
    SweepGroup group;
    for (sweep.source_index = 0; sweep.source_index < plan_.sources.size();
         ++sweep.source_index) {
      const SourceSpec& source = plan_.sources[sweep.source_index];
      sweep.base.source = source.name;
      sweep.base.processes = source.processes;
      sweep.base.task = FitToSource(task, source);
      // Cases that differ only in what this source ignores are one case.
      if (!seen_
               .insert(absl::StrCat(sweep.source_index, sweep.base.SweepName()))
               .second)
        continue;
      group.push_back(sweep);
      cases_ += sweep.levels.size();
    }
    if (!group.empty()) plan_.groups.push_back(std::move(group));
    return cases_ > kMaxCases ? TooManyCases() : absl::OkStatus();
  }

  const bool is_profile_;
  Plan plan_;
  std::set<std::string> seen_;
  size_t cases_ = 0;
};

// The settings that mean something to `sweep`, of those that may not.
std::map<std::string, bool> Relevance(const Sweep& sweep, const Task& task,
                                      const SourceSpec& source) {
  const Algorithm& algorithm = *FindAlgorithm(task.algorithm);
  const LoadKind kind = sweep.base.load.kind;
  std::map<std::string, bool> relevance = {
      {"key_bits", algorithm.sizes.size() > 1 && task.key_bits > 0},
      {"parameter_sets", !task.parameter_set.empty()},
      {"operations", task.mix_id.empty()},
      {"rate", kind == LoadKind::kRate},
      {"arrivals", kind == LoadKind::kRate},
      {"think", kind == LoadKind::kUsers},
      {"ramp", kind != LoadKind::kBurst},
      {"interval", kind != LoadKind::kBurst},
      {"reconnect", kind != LoadKind::kBurst},
      {"required_rate", !sweep.slos.empty()},
      {"headroom", !sweep.slos.empty() && sweep.goals.required_rate},
      {"spares", !sweep.slos.empty() && sweep.goals.required_rate},
      {"per_person_rate", !sweep.slos.empty()},
      {"precision", sweep.patience.precision > 0},
      {"max_duration", sweep.patience.precision > 0},
      {"all_hosts", false}};
  ForEachDimension([&](const auto& dimension) {
    relevance[dimension.setting] =
        dimension.applies_to(algorithm) &&
        (!dimension.source_trait || source.Has(*dimension.source_trait));
  });
  relevance["key_choice"] &= task.keys > 1;
  relevance["key_storage"] &= !source.existing_key;
  return relevance;
}

void NoteIgnoredFlags(const Assignments& flags, Plan& plan) {
  std::map<std::string, bool> relevant;
  std::set<std::string> measured;
  for (const SweepGroup& group : plan.groups) {
    for (const Sweep& sweep : group) {
      for (const Task& task : Ingredients(sweep.base.task)) {
        measured.insert(task.algorithm);
        for (const auto& [name, applies] :
             Relevance(sweep, task, plan.sources[sweep.source_index]))
          relevant[name] |= applies;
      }
    }
  }
  for (const auto& [name, applies] : relevant) {
    if (!applies && Assigns(flags, name))
      plan.notes.push_back(absl::StrCat(
          "--", name, " is ignored: it applies to none of the chosen cases",
          name == std::string("required_rate") ||
                  name == std::string("per_person_rate")
              ? "; add --slo or --search"
              : ""));
  }
  const absl::StatusOr<Settings> settings = ReadSettings({flags});
  for (const std::string& algorithm : settings->algorithms) {
    if (!measured.contains(algorithm))
      plan.notes.push_back(absl::StrCat(
          algorithm,
          " is left out: it has none of the chosen sizes or operations"));
  }
}

absl::StatusOr<std::vector<PlanFile::Workload>> ChosenWorkloads(
    const PlanFile& file, const Assignments& flags) {
  ASSIGN_OR_RETURN(const Settings settings,
                   ReadSettings({file.defaults, flags}));
  if (settings.workloads.empty())
    return Or(file.workloads, {PlanFile::Workload{}});
  std::vector<std::string> names;
  for (const PlanFile::Workload& workload : file.workloads)
    names.push_back(workload.name);
  std::vector<PlanFile::Workload> chosen;
  for (const std::string& name : settings.workloads) {
    const auto found = std::find(names.begin(), names.end(), name);
    if (found == names.end()) {
      return UsageError(
          "--workloads: ", Printable(file.name), " has no workload ",
          Quoted(name), "; it has ",
          names.empty() ? "none with a name" : absl::StrJoin(names, ", "));
    }
    chosen.push_back(file.workloads[found - names.begin()]);
  }
  return chosen;
}

}  // namespace

std::vector<std::string> Plan::Names() const {
  std::vector<std::string> names;
  for (const SweepGroup& group : groups) {
    for (const Sweep& sweep : group) {
      for (std::string& name : sweep.Names()) names.push_back(std::move(name));
    }
  }
  return names;
}

std::string Plan::Digest(const HashesVariable& hashes) const {
  std::string text;
  for (SourceSpec source : sources) {
    // How a secret is supplied, or the device picked, changes no figure; the
    // device itself is compared once it is found.
    for (const SourceDescriptor::Secret& secret : source.descriptor->secrets) {
      for (const char* way : {"-source", "-env"})
        source.options.erase(absl::StrCat(secret.name, way));
    }
    if (source.descriptor->parse_address != nullptr && !source.existing_key)
      source.address.clear();
    absl::StrAppend(&text, source.name, "=", source.Redacted(), "\n");
    for (const auto& [variable, value] : source.environment) {
      if (hashes(variable, value))
        absl::StrAppend(&text, variable, "=", value, "\n");
    }
  }
  for (const SweepGroup& group : groups) {
    for (const Sweep& sweep : group) {
      const Load& load = sweep.base.load;
      absl::StrAppend(&text, absl::StrJoin(sweep.Names(), " "), " ",
                      sweep.levels.back(), " ", load.ramp, " ", load.warmup,
                      " ", load.duration, " ", sweep.repetitions);
      for (const Slo& slo : sweep.slos)
        absl::StrAppend(&text, " ", FormatSlo(slo));
      for (const Task& part : sweep.base.task.parts) {
        for (const Slo& slo : part.slos)
          absl::StrAppend(&text, " ", TaskName(part), " ", FormatSlo(slo));
      }
      if (load.iterations > 0)
        absl::StrAppend(&text, " ", load.iterations, "x");
      if (load.max_rate > 0) absl::StrAppend(&text, " ", load.max_rate, "/s");
      if (load.reconnects) text += " reconnect";
      if (sweep.is_profile())
        absl::StrAppend(&text, " up to ", sweep.most_users);
      if (sweep.patience.precision > 0)
        absl::StrAppend(&text, " ", sweep.patience.precision, " ",
                        sweep.patience.max_duration);
      text += "\n";
    }
  }
  return p11bench::Digest(text);
}

absl::StatusOr<Plan> BuildPlan(const PlanFile& file, const Assignments& flags,
                               const std::vector<SourceSpec>& sources) {
  PlanBuilder builder(sources, file.is_profile);
  ASSIGN_OR_RETURN(const std::vector<PlanFile::Workload> workloads,
                   ChosenWorkloads(file, flags));
  for (const PlanFile::Workload& workload : workloads) {
    ASSIGN_OR_RETURN(const Settings settings,
                     SettingsOf(file, workload, flags));
    RETURN_IF_ERROR(builder.AddWorkload(
        workload.name, settings,
        Assigns(flags, "duration") || Assigns(flags, "benchmark_min_time")));
  }
  Plan& plan = builder.plan();
  if (plan.groups.empty()) {
    return UsageError(
        "no case is left: the chosen algorithms have none of the chosen "
        "--key_bits, --parameter_sets or --operations; see p11bench "
        "--list_algorithms");
  }
  NoteIgnoredFlags(flags, plan);
  return std::move(plan);
}

}  // namespace p11bench
