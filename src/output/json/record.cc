#include "src/output/json/record.h"

#include <cmath>

#include "absl/strings/match.h"
#include "src/model/parts.h"
#include "src/model/units.h"
#include "src/output/json/case.h"

// Fields functions are static, since the search by argument that finds them
// does not look into an unnamed namespace.

namespace p11bench {

template <>
struct JsonForm<Histogram::Bucket> {
  static Json To(const Histogram::Bucket& bucket) {
    return {ToMicros(bucket.low), ToMicros(bucket.high), bucket.count};
  }
  static void From(const Json& json, Histogram::Bucket& bucket) {
    std::vector<double> numbers;
    FromJson(json, numbers);
    Require(numbers.size() == 3 &&
                numbers[1] <= ToMicros(2 * Histogram::kLongest) &&
                numbers[2] < 1e14,
            "it should be [low_us, high_us, count]");
    bucket = {NanosOf(numbers[0]), NanosOf(numbers[1]),
              std::llround(numbers[2])};
    Require(numbers[0] < numbers[1]);
    bucket.high = std::max(bucket.high, bucket.low + 1);
  }
};

static void TimesFields(auto& field, const std::string& prefix, Times& times) {
  field(prefix + "_min_us", times.min);
  field(prefix + "_mean_us", times.mean);
  field(prefix + "_p50_us", times.p50);
  field(prefix + "_p90_us", times.p90);
  field(prefix + "_p95_us", times.p95);
  field(prefix + "_p99_us", times.p99);
  field(prefix + "_p999_us", times.p999);
  field(prefix + "_max_us", times.max);
}

template <typename Visitor>
static void Fields(Visitor& field, Warning& warning) {
  std::string code = warning.Name();
  field("code", code);
  field("message", warning.message);
  if constexpr (Visitor::kReads) {
    warning.code =
        FromName<Warning::Code>(code).value_or(Warning::Code::kOther);
    if (warning.code == Warning::Code::kOther) warning.other_code = code;
  }
}

static void Fields(auto& field, Conditions& conditions) {
  field.Optional("client_busy", conditions.client_busy);
  field.Optional("core_wait_share", conditions.core_wait);
  field.Optional("client_saturated", conditions.client_saturated);
  field.Optional("held_to_rate", conditions.held_to_rate);
  field.Optional("throttled", conditions.throttled);
  field.Optional("queued_for_workers", conditions.queued_for_workers);
  field.Optional("waited_for_sessions", conditions.waited_for_sessions);
  field.Optional("unbroken", conditions.unbroken);
}

template <>
struct JsonForm<Batch> {
  static Json To(const Batch& batch) {
    Json json = {WholeIfItIs(batch.requests), batch.window,
                 std::round(batch.latency * 1e5) / 1e5};
    for (const double count : batch.slower) json.push_back(WholeIfItIs(count));
    return json;
  }
  static void From(const Json& json, Batch& batch) {
    std::vector<double> numbers;
    FromJson(json, numbers);
    Require(numbers.size() >= 3 + batch.slower.size() && numbers[1] > 0);
    batch = {numbers[0], numbers[1], numbers[2]};
    std::copy_n(numbers.begin() + 3, batch.slower.size(), batch.slower.begin());
  }
};

template <typename Visitor>
static void AlwaysMicros(Visitor& field, const char* key, Nanos& time) {
  double micros = ToMicros(time);
  field(key, micros);
  if constexpr (Visitor::kReads) {
    time = NanosOf(micros);
  } else {
    field.Derived(key, WholeIfItIs(micros));
  }
}

// Rows of earlier releases have none.
template <typename Visitor>
static void StartField(Visitor& field, int64_t& started_at) {
  std::string text = started_at > 0 ? FormatUtc(started_at) : "";
  field.Optional("started_at", text);
  if constexpr (Visitor::kReads) {
    Require(
        text.empty() || ParseUtc(text) > 0,
        "started_at should be a UTC time such as 2026-12-29T09:43:25.123456Z");
    started_at = ParseUtc(text).value_or(0);
  }
}

static void Fields(auto& field, Step& step) {
  AlwaysMicros(field, "at_us", step.at);
  AlwaysMicros(field, "length_us", step.length);
  field("requests", step.requests);
  field("errors", step.errors);
  field("latency_p50_us", step.p50);
  field("latency_p99_us", step.p99);
  field("latency_max_us", step.max);
}

static void Fields(auto& field, Outage& outage) {
  StartField(field, outage.started_at);
  AlwaysMicros(field, "at_us", outage.at);
  AlwaysMicros(field, "length_us", outage.length);
  field.Defaulted("affected_share", outage.affected_share);
  Require(outage.affected_share >= 0 && outage.affected_share <= 1,
          "'affected_share' should be from 0 to 1");
  Micros(field, "blocked_us", outage.blocked);
  field.Optional("began_earlier", outage.began_earlier);
  field.Optional("ongoing", outage.ongoing);
  Micros(field, "recovery_us", outage.recovery);
  field("delayed_requests", outage.delayed);
  field("failed_requests", outage.failed);
  field.Optional("missed_requests", outage.missed);
  field.Optional("reconnects", outage.reconnects);
  Micros(field, "setup_us", outage.setup);
  field.Optional("cause", outage.cause);
  field.Optional("runners", outage.runners);
}

static void Fields(auto& field, LevelChange& change) {
  StartField(field, change.started_at);
  AlwaysMicros(field, "at_us", change.at);
  field("figure", change.figure);
  field("before", change.before);
  field("after", change.after);
}

template <typename Visitor>
static void Fields(Visitor& field, Timeline& timeline) {
  const auto unless_empty = [&](const char* key, auto& list) {
    if (Visitor::kReads ? field.json.contains(key) : !list.empty())
      field(key, list);
  };
  field("reconnects", timeline.reconnects);
  field("lost_requests", timeline.lost_requests);
  if (const Nanos recovery = timeline.Recovery();
      timeline.reconnects && recovery > 0)
    field.Derived("recovery_us", ToMicros(recovery));
  field("outages", timeline.outages);
  field.Optional("outages_omitted", timeline.outages_omitted);
  unless_empty("level_changes", timeline.level_changes);
  unless_empty("timeline", timeline.steps);
}

template <typename Visitor>
static void Fields(Visitor& field, Details& details) {
  field.Defaulted("repetition_index", details.repetition);
  field("round_trips", details.round_trips);
  if (details.round_trips)
    field.Derived("round_trips", WholeIfItIs(*details.round_trips));
  field("keys_used", details.keys_used);
  field.Optional("rank_items_per_second", details.rank_items_per_second);
  StartField(field, details.started_at);
  field("requests", details.requests);
  field("window_us", details.window);
  field("warmup_us", details.warmup);
  field.Optional("steadiness", details.steadiness);
  field.Optional("backlog_wanders", details.backlog_wanders);
  field.Optional("client_paused_us", details.client_paused);
  Fields(field, details.conditions);
  field("checked_outputs", details.checked_outputs);
  field("upkeep_calls", details.upkeep_calls);
  field("upkeep_mean_us", details.upkeep_time);
  field.Defaulted("errors", details.errors);
  field.Defaulted("errors_by_code", details.errors_by_code);
  field.Defaulted("window_errors", details.window_errors);
  field.Defaulted("unfinished", details.unfinished);
  field.Defaulted("workers", details.workers);
  field.Optional("workers_limited_by", details.worker_limit);
  field.Defaulted("peak_in_flight", details.peak_in_flight);
  field.Optional("sessions", details.sessions);
  field.Optional("session_wait_us", details.session_wait);
  field("reconnections", details.reconnections);
  field.Defaulted("computes_on_client", details.computes_on_client);
  field.Defaulted("cpu_utilization", details.cpu_utilization);
  TimesFields(field, "start_lag", details.start_lag);
  field.Optional("resumes", details.resumes);
  field.Optional("turns", details.turns);
  field.Optional("turn_set", details.turn_set);
  std::optional<double> low;
  std::optional<double> high;
  if (details.throughput_interval) {
    low = details.throughput_interval->low;
    high = details.throughput_interval->high;
  }
  field("items_per_second_low", low);
  field("items_per_second_high", high);
  if constexpr (Visitor::kReads) {
    if (low > 0 && high >= low) details.throughput_interval = {*low, *high};
  }
  field.Defaulted("warnings", details.warnings);
  Fields(field, details.timeline);
  field.Optional("turn_batches", details.batches);
  field.Defaulted("latency_histogram", details.latencies);
  field.Defaulted("unfinished_histogram", details.unfinished_ages);
}

template <typename Visitor>
static void Fields(Visitor& field, Record& record,
                   TimeUnit unit = TimeUnit::kMicro) {
  field.Derived("name", record.RowName());
  IdentityFields(field, record.id);
  field.Defaulted("run_name", record.name);
  field.Optional("mix", record.mix);
  field.Optional("aggregate_name", record.aggregate);
  field.Derived("run_type", record.is_aggregate() ? "aggregate" : "iteration");
  if (record.is_aggregate()) field.Derived("aggregate_unit", "time");
  field.Optional("family_index", record.family, -1);
  field.Derived("per_family_instance_index", 0);
  field.Derived("threads", 1);
  field.Defaulted("repetitions", record.repetitions);
  field.Defaulted("iterations", record.iterations);
  field("time_unit", unit);
  for (const auto& [key, micros] : {std::pair{"real_time", &record.real_time},
                                    {"cpu_time", &record.cpu_time}}) {
    double time = *micros / MicrosIn(unit);
    field(key, time);
    if constexpr (Visitor::kReads) *micros = time * MicrosIn(unit);
  }
  field.Optional("search", record.search);
  field.Optional("beside", record.beside);
  field.Optional("rate_limit", record.id.load.max_rate);
  Fields(field, record.method);
  field.Defaulted("ranks", record.ranks);
  field("items_per_second", record.items_per_second);
  field.Defaulted("bytes_per_second", record.bytes_per_second);
  if (record.id.task.batch > 1)
    field.Derived(
        "batch_items_per_second",
        record.items_per_second * static_cast<double>(record.id.task.batch));
  TimesFields(field, "latency", record.latency);
  TimesFields(field, "service", record.service);
  field.Optional("latency_lower_bounds", record.details.lower_bounds);
  if (!record.is_aggregate()) Fields(field, record.details);
  if constexpr (Visitor::kReads) {
    constexpr double kLeastRate = 1e-9;
    Require(record.items_per_second > kLeastRate || record.is_aggregate(),
            "items_per_second should be above zero");
    Require(record.id.load.level() > 0, "its load should be above zero");
    if (!record.id.task.hash_chosen &&
        record.method.variant.contains("oaep_hash"))
      record.id.task.oaep_hash = record.method.variant["oaep_hash"];
    record.line = Dump(field.json);
    MigrateRow(record);
  }
}

static void Fields(auto& field, Partial& partial) {
  field("name", partial.name);
  IdentityFields(field, partial.id);
  field("reason", partial.reason);
  field.Defaulted("repetition_index", partial.repetition);
  field.Optional("search", partial.search);
  Fields(field, partial.method);
  StartField(field, partial.started_at);
  field("window_us", partial.window);
  Require(partial.window > 0);
  field("requests", partial.requests);
  field.Defaulted("window_errors", partial.window_errors);
  field.Defaulted("errors_by_code", partial.errors_by_code);
  field.Derived("items_per_second",
                static_cast<double>(partial.requests) * 1e6 / partial.window);
  Fields(field, partial.timeline);
}

Json PartsJson(const std::vector<Task>& parts) {
  Json list = Json::array();
  for (Task part : parts) {
    FieldWriter field{list.emplace_back()};
    field("name", PartName(part));
    WorkFields(field, part);
    OptionFields(field, part);
  }
  return list;
}

std::vector<Task> PartsFromJson(const Json& json) {
  Require(json.is_array() && !json.empty() && json.size() <= kMaxParts);
  std::vector<Task> parts;
  for (const Json& entry : json) {
    FieldReader field{entry};
    Task& part = parts.emplace_back();
    WorkFields(field, part);
    OptionFields(field, part);
    part.hash_chosen = !part.oaep_hash.empty();
    Require(part.weight > 0 && !part.is_mix(),
            "a part should have a weight above zero, and be no mix");
  }
  return parts;
}

Json JsonForm<Record>::To(const Record& record, TimeUnit unit) {
  Json json;
  FieldWriter writer{json};
  Fields(writer, const_cast<Record&>(record), unit);
  return json;
}

void JsonForm<Record>::From(const Json& json, Record& record) {
  Require(json.is_object());
  FieldReader reader{json};
  Fields(reader, record);
}

Json JsonForm<Partial>::To(const Partial& partial) {
  Json json;
  FieldWriter writer{json};
  Fields(writer, const_cast<Partial&>(partial));
  return json;
}

void JsonForm<Partial>::From(const Json& json, Partial& partial) {
  Require(json.is_object());
  FieldReader reader{json};
  Fields(reader, partial);
}

const std::string& LineOf(const Record& record, const Style& style) {
  if (record.line.empty()) {
    record.line = Dump(JsonForm<Record>::To(
        record, style.time_unit.value_or(TimeUnit::kMicro)));
    record.line.shrink_to_fit();
  }
  return record.line;
}

void RenewLine(const Record& record) {
  Json row = record.line.empty() ? Json::object() : Parse(record.line);
  row.update(JsonForm<Record>::To(record));
  record.line = Dump(row);
}

std::string LiveLine(const std::string& name, int repetition,
                     int64_t started_at, Step step) {
  Json json = {{"name", name},
               {"repetition_index", repetition},
               {"time", FormatUtc(started_at + step.at / kMicrosecond)}};
  FieldWriter writer{json};
  Fields(writer, step);
  return Dump(json) + "\n";
}

}  // namespace p11bench
