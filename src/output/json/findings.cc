#include "src/output/json/findings.h"

#include <algorithm>
#include <optional>

#include "src/base/groups.h"
#include "src/judge/metrics.h"
#include "src/judge/ratios.h"
#include "src/output/json/case.h"
#include "src/output/json/migration.h"
#include "src/output/text/bottlenecks.h"
#include "src/output/text/capacity.h"
#include "src/output/text/differences.h"
#include "src/output/text/saturation.h"
#include "src/output/text/trends.h"
#include "src/output/text/warnings.h"
#include "src/output/text/words.h"

namespace p11bench {

// Fields functions are static, since the search by argument that finds them
// does not look into an unnamed namespace.
template <typename Visitor>
static void SloField(Visitor& field, Slo& slo) {
  std::string text = slo == kNoLimit ? "" : FormatSlo(slo);
  field.Optional("slo", text);
  if constexpr (Visitor::kReads) {
    Require(text.empty() || ParseSlo(text).ok(),
            "slo should be a limit such as p90:250ms");
    slo = ParseSlo(text).value_or(kNoLimit);
  }
}

static void Fields(auto& field, Capacity::LoadVerdict& load) {
  field("level", load.level);
  field.Derived("level", WholeIfItIs(load.level));
  field("verdict", load.verdict);
}

// What a capacity's file says, and the judge does not work out again.
template <typename Visitor>
static void Fields(Visitor& field, Capacity& capacity) {
  if constexpr (Visitor::kReads) capacity.slo = kNoLimit;
  field.Derived("name", Visitor::kReads ? "" : capacity.id.SweepName());
  IdentityFields(field, capacity.id, /*with_level=*/false);
  SloField(field, capacity.slo);
  field("met", capacity.met);
  field.Defaulted("searched", capacity.searched);
  field.Optional("unconfirmed", capacity.unconfirmed);
  const char* level_key =
      capacity.id.load.kind == LoadKind::kRate ? "max_rate" : "max_concurrency";
  if (capacity.met) field("items_per_second", capacity.items_per_second);
  Require(!capacity.met || capacity.items_per_second > 0,
          "items_per_second should be above zero");
  if (capacity.met && !capacity.users_were_held) {
    field.Defaulted(level_key, capacity.max_level);
    field.Derived(level_key, WholeIfItIs(capacity.max_level));
  }
  field("items_per_second_high", capacity.items_per_second_high);
  field("failed_level", capacity.failed_level);
  if (capacity.failed_level)
    field.Derived("failed_level", WholeIfItIs(*capacity.failed_level));
  field.Optional("failed_part", capacity.failed_part);
  field("certainty", capacity.certainty);
  field.Defaulted("limited_by", capacity.limited_by);
  field.Optional("note", capacity.note);
  field.Optional("outages", capacity.outages);
  field.Defaulted("loads", capacity.loads);
  Goals& goals = capacity.goals;
  field("required_rate", goals.required_rate);
  if (goals.required_rate) {
    field.Defaulted("headroom", goals.headroom);
    field.Defaulted("spares", goals.spares);
  }
  field("per_person_rate", goals.per_person_rate);
  Require(goals.headroom < 1, "headroom should be below 1");
  Require(goals.per_person_rate.value_or(1) >= 1e-6,
          "per_person_rate is too small");
  if constexpr (Visitor::kReads) {
    capacity.users_were_held = capacity.met && !field.json.contains(level_key);
    for (const auto& [level, verdict] : capacity.loads) {
      if (capacity.users_were_held && verdict == Verdict::kMet)
        capacity.max_level = std::max(capacity.max_level, level);
    }
    MigrateCapacity(capacity);
  }
}

static void Fields(FieldWriter& field, Bottleneck& bottleneck) {
  field("name", bottleneck.id.Name());
  IdentityFields(field, bottleneck.id);
  field("hsm", bottleneck.hsm.source);
  field("hsm_name", bottleneck.hsm.Name());
  if (bottleneck.slo != kNoLimit) field("slo", FormatSlo(bottleneck.slo));
  EstimateFields(field, "added_latency", bottleneck.added_latency, "_us");
  field("items_per_second", bottleneck.service_ceiling.items_per_second);
  field("items_per_second_high", bottleneck.service_ceiling.high);
  field("hsm_items_per_second", bottleneck.hsm_ceiling.items_per_second);
  field("hsm_items_per_second_high", bottleneck.hsm_ceiling.high);
  field("gives_out_first", bottleneck.gives_out);
  field("caller_alone_us", bottleneck.caller_alone);
  field("caller_beside_us", bottleneck.caller_beside);
  field("summary", BottleneckText(bottleneck));
}

static void Fields(FieldWriter& field, Diagnosis& diagnosis) {
  field("source", diagnosis.peak.id.source);
  field("limited_by", diagnosis.limited_by);
  field("round_trip_us", diagnosis.round_trip);
  field("engines", diagnosis.engines);
  field("two_process_ratio", diagnosis.two_process_ratio);
}

static void Fields(FieldWriter& field, CaseSummary::PartVerdict& part) {
  field("name", part.name);
  SloField(field, part.slo);
  field("verdict", part.verdict);
}

static void Fields(FieldWriter& field, CaseSummary::LimitVerdict& limit) {
  SloField(field, limit.slo);
  field("verdict", limit.verdict);
  if (!limit.parts.empty()) field("parts", limit.parts);
}

static void Fields(FieldWriter& field, CaseSummary& summary) {
  field("name", summary.rows.front()->name);
  field.Optional("left_out", summary.left_out);
  field.Optional("paced", summary.paced);
  field("digits", summary.digits);
  IntervalFields(field, "items_per_second", summary.throughput);
  field.Optional("ci95", summary.ci95);
  std::vector<std::string> notes;
  for (const Record* row : summary.rows) {
    for (const Warning& warning : row->details.warnings) {
      if (IsOfSetUp(warning, row->details)) notes.push_back(warning.Name());
    }
  }
  field.Optional("notes", Distinct(notes));
  if (!summary.verdicts.empty()) field("verdicts", summary.verdicts);
}

static void Fields(FieldWriter& field, Answer& answer) {
  field("kind", answer.kind);
  field.Optional("source", answer.source);
  field("text", answer.text);
  field.Optional("tone", answer.tone);
  field.Optional("details", answer.details);
  field.Optional("cases", answer.cases);
}

static void Fields(FieldWriter& field, Track& track) {
  field("name", track.Name());
  field("source", track.id.source);
  if (!track.is_overall())
    IdentityFields(field, track.id, /*with_level=*/!track.slo);
  if (track.slo) {
    field("searched", true);
    SloField(field, *track.slo);
  }
  field("figure", (track.is_throughput ? Throughput() : P90Latency()).name);
  field("figure_text", FigureLabel(track));
  field("threshold", track.threshold);
  field("verdict", track.trend.course);
  EstimateFields(field, "ratio", track.trend.ratio);
  const auto [change, interval] = PercentChange(track.trend.ratio);
  field("text", change);
  if (track.trend.ratio.interval) field("interval_text", interval);
  field.Optional("step_at", track.trend.step_at);
  field.Optional("since", track.trend.since);
  field.Optional("scatter", track.trend.scatter);
  field.json["readings"] =
      Mapped(track.readings, [&](const Track::Reading& each) {
        return Json{{"run", each.run},
                    {"value", each.value},
                    {"text", ReadingText(track, each)}};
      });
}

static void Fields(FieldWriter& field, DatedChange& dated) {
  const auto [what, before, after] = SetupChangeWords(dated.change);
  field("run", dated.run);
  field("source", dated.source);
  field("what", what);
  field("before", OrNotRecorded(before));
  field("after", OrNotRecorded(after));
}

namespace {

Json CapacityJson(const Capacity& capacity, const Results& results) {
  Json json = ToJson(capacity);
  FieldWriter field{json};
  field.Optional("note", NoteText(capacity));
  if (capacity.goals.required_rate)
    field("required_rate_met",
          capacity.required_rate_verdict == RateVerdict::kMet);
  field("required_rate_verdict", capacity.required_rate_verdict);
  field("units_needed", capacity.units_needed);
  field.Optional("fewer_units_may_do", capacity.fewer_units_may_do);
  field.Optional("sizing", SizingText(capacity));
  field("people_supported", capacity.people_supported);
  if (!capacity.rows.empty()) field("case", capacity.rows.front()->name);
  field.Optional<std::string>("held_back", HeldBackText(capacity.held_back));
  if (capacity.baseline) field("baseline", capacity.baseline->source);
  field.Optional("ratio_text", CapacityRatioText(capacity));
  field.Optional("cautions",
                 Cautions(capacity.rows, capacity.baseline_rows, results));
  return json;
}

// A case, and its ratio if it has one.
Json RatioJson(CaseId id, const std::optional<Ratio>& ratio,
               const Results& results) {
  Json json = {{"name", id.Name()}};
  FieldWriter field{json};
  IdentityFields(field, id);
  if (!ratio) return json;
  field("baseline", ratio->baseline.source);
  field("baseline_name", ratio->baseline.Name());
  field("ratio", ratio->value);
  IntervalFields(field, "ratio", ratio->interval);
  field("verdict", ratio->verdict());
  EstimateFields(field, "added_time", ratio->added_time, "_us");
  field.Optional("no_interval", ratio->no_interval);
  field.Optional("withheld", ratio->withheld);
  field.Optional("variants_differ", ratio->variants_differ);
  field.Optional("client_busy", ratio->client_busy);
  if (ratio->value) field("ratio_text", BoundedSpeedText(*ratio));
  if (ratio->added_time)
    field("added_text",
          AddedTimeText(*ratio->added_time, /*with_margin=*/true));
  field.Optional("cautions", Cautions(ratio->ours, ratio->theirs, results));
  return json;
}

Json PeakJson(const Peak& peak, const Results& results) {
  Json json = RatioJson(peak.id, peak.ratio, results);
  FieldWriter field{json};
  const Saturation& saturation = peak.saturation;
  const Record& row = *saturation.rows.front();
  field("items_per_second", saturation.items_per_second);
  IntervalFields(field, "items_per_second", saturation.interval);
  field("saturated", !saturation.is_lower_bound());
  field.Optional("transient", saturation.held_back == HeldBack::kTransient);
  field.Optional("threads_needed", saturation.threads_needed);
  field("limited_by", saturation.limited_by);
  if (!saturation.two_processes.empty())
    field("two_process_ratio",
          ThroughputOf(saturation.two_processes) / saturation.items_per_second);
  field.Optional("may_be_library", saturation.may_be_library);
  field("case", row.name);
  field.Optional("measured_again", IsPeakRun(row.search));
  if (peak.ratio && !peak.ratio->theirs.empty())
    field("baseline_case", peak.ratio->theirs.front()->name);
  field.Optional<std::string>("held_back", HeldBackText(saturation.held_back));
  field("lightest_latency_us", peak.lightest_latency);
  field.Optional("latency_is_lower_bound", peak.latency_is_lower_bound);
  field.Optional("over_shared_loads",
                 peak.ratio && peak.ratio->is_of_one_load());
  if (!peak.latency || peak.id.load.kind == LoadKind::kRate) return json;
  EstimateFields(field, "latency_ratio", peak.latency->ratio);
  if (peak.latency->added.interval)
    EstimateFields(field, "added_latency", peak.latency->added, "_us");
  field("latency_text", RatioText(*peak.latency));
  return json;
}

}  // namespace

std::vector<std::pair<std::string, std::vector<Json>>> FindingsJson(
    const Results& results) {
  const auto plain = [](const auto& each) { return ToJson(each); };
  std::vector<std::pair<std::string, std::vector<Json>>> lists = {
      {"capacity", Mapped(results.capacities,
                          [&](const Capacity& each) {
                            return CapacityJson(each, results);
                          })},
      {"comparisons", Mapped(results.comparisons,
                             [&](const Comparison& each) {
                               return RatioJson(each.id, each.ratio, results);
                             })},
      {"peaks", Mapped(results.peaks, [&](const Peak& each) {
         return PeakJson(each, results);
       })}};
  const auto add = [&](const char* key, std::vector<Json> entries) {
    if (!entries.empty()) lists.emplace_back(key, std::move(entries));
  };
  add("bottlenecks", Mapped(results.bottlenecks, plain));
  add("diagnoses", Mapped(results.diagnoses, plain));
  add("limits", Mapped(results.limits,
                       [](const Slo& each) { return Json(FormatSlo(each)); }));
  add("trends", Mapped(results.trends, plain));
  add("setup_changes", Mapped(results.setup_changes, plain));
  if (!results.is_answered) return lists;
  lists.insert(lists.end(), {{"cases", Mapped(results.cases, plain)},
                             {"answers", Mapped(results.answers, plain)},
                             {"trust", Mapped(results.trust, plain)}});
  return lists;
}

std::vector<Capacity> CapacitiesFromJson(const Json& file) {
  std::vector<Capacity> capacities;
  FieldReader{file}.Optional("capacity", capacities);
  return capacities;
}

}  // namespace p11bench
