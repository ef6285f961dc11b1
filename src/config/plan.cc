#include "src/config/plan.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/config/multiply.h"
#include "src/model/catalogue.h"
#include "src/model/units.h"

namespace p11bench {
namespace {

absl::StatusOr<Settings> SettingsOf(const PlanFile& file,
                                    const PlanFile::Workload& workload,
                                    const Assignments& flags) {
  ASSIGN_OR_RETURN(Settings result,
                   ReadSettings({file.defaults, workload.assignments, flags}));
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
  if (result.search && result.slos.empty())
    return UsageError(
        "--search needs a limit to search for, such as --slo=p90:250ms");
  if (result.search && loads(kBurst))
    return UsageError(
        "--search finds a sustained capacity; give --load=users or "
        "--load=rate");
  if (loads(kRate) && !result.search && result.rate.empty())
    return UsageError(
        "--load=rate needs --rate=REQUESTS_A_SECOND, or --search with --slo");
  return result;
}

// A workload's series of one kind of load, still without a task or a source.
absl::StatusOr<std::vector<Series>> SweepsOf(const Settings& settings,
                                             LoadKind kind) {
  Series series;
  series.search = settings.search;
  series.slos = settings.slos;
  series.repetitions = settings.repetitions;
  series.required_rate = settings.required_rate;
  series.per_person_rate = settings.per_person_rate;

  Load& load = series.base.load;
  load.kind = kind;
  const Nanos sustained = settings.search ? 10 * kSecond : 3 * kSecond;
  load.duration = settings.duration.value_or(
      load.kind == LoadKind::kBurst ? 100 * kMillisecond : sustained);
  load.warmup = settings.warmup.value_or(std::min(load.duration / 5, kSecond));
  if (load.kind != LoadKind::kBurst) load.ramp = settings.ramp.value_or(0);

  if (load.kind == LoadKind::kRate) {
    series.levels = Or(settings.rate, {kMaxRate});
  } else {
    const std::vector<int64_t> sweep = {1, 10, 50, 100, 500, 1000};
    const std::vector<int64_t> levels =
        Or(settings.concurrency,
           settings.search ? std::vector{kMaxConcurrency} : sweep);
    series.levels.assign(levels.begin(), levels.end());
  }
  if (settings.search)
    series.levels = {
        *std::max_element(series.levels.begin(), series.levels.end())};

  Product<Series> sweeps;
  sweeps.By(std::vector{series},
            [](Series& item, const Series& value) { item = value; });
  if (load.kind == LoadKind::kUsers) {
    sweeps.By(Or(settings.think, {0}),
              [](Series& item, Nanos think) { item.base.load.think = think; });
  }
  if (load.kind == LoadKind::kRate) {
    sweeps.By(Or(settings.arrivals, {Arrivals::kUniform}),
              [](Series& item, Arrivals arrivals) {
                item.base.load.arrivals = arrivals;
              });
    sweeps.By(Or(settings.concurrency, {1000}), [](Series& item, int64_t most) {
      item.base.load.concurrency = most;
    });
  }
  return std::move(sweeps).Result();
}

class PlanBuilder {
 public:
  explicit PlanBuilder(const std::vector<SourceSpec>& sources) {
    plan_.sources = sources;
  }

  absl::Status AddWorkload(const std::string& name, const Settings& settings) {
    ASSIGN_OR_RETURN(const std::vector<Task> tasks, ExpandTasks(settings));
    for (const LoadKind kind :
         Or(settings.load,
            {settings.search ? LoadKind::kUsers : LoadKind::kBurst})) {
      ASSIGN_OR_RETURN(std::vector<Series> sweeps, SweepsOf(settings, kind));
      for (const Task& task : tasks) {
        for (Series& sweep : sweeps) {
          sweep.base.workload = name;
          RETURN_IF_ERROR(AddGroup(sweep, task));
        }
      }
    }
    return absl::OkStatus();
  }

  Plan& plan() { return plan_; }

 private:
  absl::Status AddGroup(Series series, const Task& task) {
    SeriesGroup group;
    for (series.source_index = 0; series.source_index < plan_.sources.size();
         ++series.source_index) {
      const SourceSpec& source = plan_.sources[series.source_index];
      series.base.source = source.name;
      series.base.task = FitToSource(task, source);
      // Cases that differ only in what this source ignores are one case.
      if (!seen_
               .insert(
                   absl::StrCat(series.source_index, series.base.SeriesName()))
               .second)
        continue;
      group.push_back(series);
      cases_ += series.levels.size();
    }
    if (!group.empty()) plan_.groups.push_back(std::move(group));
    return cases_ > kMaxCases ? TooManyCases() : absl::OkStatus();
  }

  Plan plan_;
  std::set<std::string> seen_;
  size_t cases_ = 0;
};

// The settings that mean something to `series`, of those that may not.
std::map<std::string, bool> Relevance(const Series& series,
                                      const SourceSpec& source) {
  const Algorithm& algorithm = *FindAlgorithm(series.base.task.algorithm);
  const Task& task = series.base.task;
  const LoadKind kind = series.base.load.kind;
  return {{"key_bits", algorithm.sizes.size() > 1 && task.key_bits > 0},
          {"parameter_sets", !task.parameter_set.empty()},
          {"payload", algorithm.default_payload > 0},
          {"aad", algorithm.Has(Algorithm::kAad)},
          {"documents", task.documents > 0},
          {"fields", task.fields > 0},
          {"population", task.population > 0},
          {"oaep_hash", !task.oaep_hash.empty()},
          {"key_storage",
           task.key_storage != KeyStorage::kNone && !source.existing_key},
          {"key_lookup", task.key_lookup != KeyLookup::kNone},
          {"added_rtt", source.Has(SourceDescriptor::kTakesAddedRtt)},
          {"rate", kind == LoadKind::kRate},
          {"arrivals", kind == LoadKind::kRate},
          {"think", kind == LoadKind::kUsers},
          {"ramp", kind != LoadKind::kBurst},
          {"required_rate", !series.slos.empty()},
          {"per_person_rate", !series.slos.empty()},
          {"all_hosts", false}};
}

void NoteIgnoredFlags(const Assignments& flags, Plan& plan) {
  std::map<std::string, bool> relevant;
  std::set<std::string> measured;
  for (const SeriesGroup& group : plan.groups) {
    for (const Series& series : group) {
      measured.insert(series.base.task.algorithm);
      for (const auto& [name, applies] :
           Relevance(series, plan.sources[series.source_index]))
        relevant[name] |= applies;
    }
  }
  for (const auto& [name, applies] : relevant) {
    if (!applies && Assigns(flags, name))
      plan.notes.push_back(absl::StrCat(
          "--", name, " is ignored: it applies to none of the chosen cases"));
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

Case Series::At(double level) const {
  return {base.source, base.workload, base.task, base.load.AtLevel(level)};
}

std::vector<std::string> Series::Names() const {
  if (search) return {base.SeriesName() + ":search"};
  std::vector<std::string> names;
  names.reserve(levels.size());
  for (const double level : levels) names.push_back(At(level).Name());
  return names;
}

std::vector<std::string> Plan::Names() const {
  std::vector<std::string> names;
  for (const SeriesGroup& group : groups) {
    for (const Series& series : group) {
      for (std::string& name : series.Names()) names.push_back(std::move(name));
    }
  }
  return names;
}

std::string Plan::Fingerprint() const {
  std::string text;
  for (SourceSpec source : sources) {
    // How the PIN is supplied, or the token picked, changes no figure; the
    // token itself is compared once it is found.
    std::erase_if(source.options, [](const auto& option) {
      return option.first.starts_with("pin-");
    });
    if (source.descriptor->parse_address != nullptr && !source.existing_key)
      source.address.clear();
    absl::StrAppend(&text, source.name, "=", source.Redacted(), "\n");
    for (const auto& [variable, value] : source.environment) {
      if (!absl::StrContains(absl::AsciiStrToUpper(variable), "PIN"))
        absl::StrAppend(&text, variable, "=", value, "\n");
    }
  }
  for (const SeriesGroup& group : groups) {
    for (const Series& series : group) {
      const Load& load = series.base.load;
      absl::StrAppend(&text, absl::StrJoin(series.Names(), " "), " ",
                      series.levels.back(), " ", load.ramp, " ", load.warmup,
                      " ", load.duration, " ", series.repetitions);
      for (const Slo& slo : series.slos)
        absl::StrAppend(&text, " ", FormatSlo(slo));
      text += "\n";
    }
  }
  return Digest(text);
}

absl::StatusOr<Plan> BuildPlan(const PlanFile& file, const Assignments& flags,
                               const std::vector<SourceSpec>& sources) {
  PlanBuilder builder(sources);
  ASSIGN_OR_RETURN(const std::vector<PlanFile::Workload> workloads,
                   ChosenWorkloads(file, flags));
  for (const PlanFile::Workload& workload : workloads) {
    ASSIGN_OR_RETURN(const Settings settings,
                     SettingsOf(file, workload, flags));
    RETURN_IF_ERROR(builder.AddWorkload(workload.name, settings));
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
