#include "src/run/protocol.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "src/base/errors.h"
#include "src/model/catalogue.h"

namespace p11bench {
namespace {

// One list of fields serves both directions.
#define P11BENCH_FIELD(name) visit(#name, object.name)

void Fields(Task& object, auto visit) {
  P11BENCH_FIELD(algorithm), P11BENCH_FIELD(operation),
      P11BENCH_FIELD(key_bits), P11BENCH_FIELD(parameter_set),
      P11BENCH_FIELD(payload_bytes);
  P11BENCH_FIELD(aad_bytes), P11BENCH_FIELD(documents), P11BENCH_FIELD(fields),
      P11BENCH_FIELD(population), P11BENCH_FIELD(oaep_hash);
  P11BENCH_FIELD(hash_chosen), P11BENCH_FIELD(key_storage),
      P11BENCH_FIELD(key_lookup), P11BENCH_FIELD(added_rtt);
}

void Fields(Load& object, auto visit) {
  P11BENCH_FIELD(kind), P11BENCH_FIELD(concurrency), P11BENCH_FIELD(rate),
      P11BENCH_FIELD(arrivals), P11BENCH_FIELD(think);
  P11BENCH_FIELD(ramp), P11BENCH_FIELD(warmup), P11BENCH_FIELD(duration),
      P11BENCH_FIELD(phase);
}

void Fields(SourceInfo& object, auto visit) {
  P11BENCH_FIELD(details), P11BENCH_FIELD(summary), P11BENCH_FIELD(label),
      P11BENCH_FIELD(hardware), P11BENCH_FIELD(high_availability),
      P11BENCH_FIELD(needs_secret);
  P11BENCH_FIELD(has_pin_pad), P11BENCH_FIELD(max_sessions);
}

void Fields(Tally& object, auto visit) {
  P11BENCH_FIELD(latency), P11BENCH_FIELD(service),
      P11BENCH_FIELD(errors_by_code), P11BENCH_FIELD(window_errors);
}

void Fields(Measurement& object, auto visit) {
  P11BENCH_FIELD(whole), P11BENCH_FIELD(parts), P11BENCH_FIELD(start_lag),
      P11BENCH_FIELD(unfinished), P11BENCH_FIELD(window);
  P11BENCH_FIELD(bursts), P11BENCH_FIELD(first_half),
      P11BENCH_FIELD(first_half_requests), P11BENCH_FIELD(wake_lag);
  P11BENCH_FIELD(workers), P11BENCH_FIELD(peak_in_flight);
}

void Fields(Observation& object, auto visit) {
  P11BENCH_FIELD(measurement), P11BENCH_FIELD(variant),
      P11BENCH_FIELD(verified), P11BENCH_FIELD(round_trips),
      P11BENCH_FIELD(computes_on_client);
  P11BENCH_FIELD(workers_limited_by), P11BENCH_FIELD(host),
      P11BENCH_FIELD(cpu_budget), P11BENCH_FIELD(cores_used);
  P11BENCH_FIELD(cpu_seconds), P11BENCH_FIELD(loop_cost);
}

template <typename T>
constexpr bool kIsMap = requires {
  typename T::mapped_type;
};

template <typename T>
constexpr bool kIsPlain = std::is_scalar_v<T> || std::is_same_v<T, std::string>;

template <typename T>
constexpr bool kIsNumber = std::is_scalar_v<T> && !std::is_same_v<T, bool>;

// Every number in a message is a size, a count or a time. This bound leaves
// room to add up a thousand ranks.
template <typename T>
constexpr int64_t kLargest = (int64_t{1} << (sizeof(T) < 8 ? 21 : 53)) - 1;

template <typename T>
Json Write(T& value) {
  Json json = Json::object();
  if constexpr (std::is_same_v<T, int64_t>) {
    // Two cores' clocks can make a lag negative, and a token can state any
    // limit on sessions.
    json = std::clamp<int64_t>(value, 0, kLargest<T>);
  } else if constexpr (std::is_same_v<T, std::optional<bool>>) {
    json = value ? Json(*value) : Json();
  } else if constexpr (kIsPlain<T>) {
    json = value;
  } else if constexpr (kIsMap<T>) {
    for (auto& [key, item] : value) json[key] = Write(item);
  } else if constexpr (std::is_same_v<T, Histogram>) {
    json = {{"min", value.min()},
            {"max", value.max()},
            {"sum", value.sum()},
            {"buckets", Json::array()}};
    for (const Histogram::Bucket& bucket : value.Buckets())
      json["buckets"].push_back({bucket.low, bucket.count});
  } else {
    Fields(value,
           [&](const char* name, auto& field) { json[name] = Write(field); });
  }
  return json;
}

void Require(bool condition) {
  if (!condition) throw std::range_error("a value is out of range");
}

// Far below overflow, even summed over every bucket and rank.
int64_t ReadCount(const Json& json) {
  Require(json.is_number_integer() && json.get<int64_t>() >= 0 &&
          json.get<int64_t>() < int64_t{1} << 48);
  return json.get<int64_t>();
}

template <typename T>
void CheckNumber(const Json& json) {
  Require(std::is_floating_point_v<T> ? json.is_number()
                                      : json.is_number_integer());
  Require(json.get<double>() >= 0 &&
          json.get<double>() <= static_cast<double>(kLargest<T>));
}

void ReadHistogram(const Json& json, Histogram& histogram) {
  Require(json.at("buckets").is_array() && json.at("sum").get<double>() >= 0);
  for (const Json& bucket : json.at("buckets")) {
    histogram.Add(ReadCount(bucket.at(0)), ReadCount(bucket.at(1)));
    Require(histogram.count() < int64_t{1} << 50);
  }
  if (histogram.count() == 0) return;
  const Nanos min = ReadCount(json.at("min"));
  const Nanos max = ReadCount(json.at("max"));
  Require(min <= max && Histogram::BucketOf(min).low == histogram.min() &&
          Histogram::BucketOf(max).low == histogram.max());
  histogram.SetExactFigures(min, max, json.at("sum").get<double>());
}

template <typename T>
void Read(const Json& json, T& value) {
  if constexpr (kIsPlain<T>) {
    if constexpr (kIsNumber<T>) CheckNumber<T>(json);
    json.get_to(value);
  } else if constexpr (std::is_same_v<T, std::optional<bool>>) {
    if (!json.is_null()) value = json.get<bool>();
  } else if constexpr (kIsMap<T>) {
    Require(json.is_object());
    for (const auto& item : json.items()) Read(item.value(), value[item.key()]);
  } else if constexpr (std::is_same_v<T, Histogram>) {
    ReadHistogram(json, value);
  } else {
    Fields(value,
           [&](const char* name, auto& field) { Read(json.at(name), field); });
  }
}

// What the receiver relies on, beyond each field's own range.
bool MakesSense(const Task& task) {
  return FindAlgorithm(task.algorithm) != nullptr;
}
bool MakesSense(const Load& load) {
  return load.kind <= LoadKind::kRate && load.concurrency <= kMaxConcurrency;
}
bool MakesSense(const SourceInfo& /*info*/) { return true; }
bool MakesSense(const Tally& tally) {
  int64_t errors = 0;
  for (const auto& [code, count] : tally.errors_by_code) {
    if ((errors += count) > kLargest<int64_t>) return false;
  }
  return true;
}
bool MakesSense(const Observation& observation) {
  const Measurement& measurement = observation.measurement;
  for (const auto& [name, part] : measurement.parts) {
    if (!MakesSense(part)) return false;
  }
  return MakesSense(measurement.whole) && measurement.window > 0 &&
         observation.cpu_budget > 0;
}

template <typename T>
Json WriteCopy(T value) {
  return Write(value);
}

absl::Status Garbled() {
  return SourceLost("the runner sent a garbled message");
}

}  // namespace

Json EncodeReply(const absl::StatusOr<Json>& reply) {
  if (reply.ok()) return {{"ok", *reply}};
  return {{"code", static_cast<int>(reply.status().code())},
          {"error", std::string(reply.status().message())}};
}

absl::StatusOr<Json> DecodeReply(const Json& message) {
  if (message.contains("ok")) return message["ok"];
  if (!message.contains("code") || !message.contains("error") ||
      !message["error"].is_string() || !message["code"].is_number_integer())
    return Garbled();
  const uint64_t code = message["code"];
  if (code == 0 ||
      code > static_cast<uint64_t>(absl::StatusCode::kUnauthenticated))
    return Garbled();
  return absl::Status(static_cast<absl::StatusCode>(code),
                      message["error"].get<std::string>());
}

Json Encode(const Task& task) { return WriteCopy(task); }
Json Encode(const Load& load) { return WriteCopy(load); }
Json Encode(const SourceInfo& info) { return WriteCopy(info); }
Json Encode(const Observation& observation) { return WriteCopy(observation); }

template <typename T>
absl::StatusOr<T> Decode(const Json& json) {
  try {
    T value;
    Read(json, value);
    Require(MakesSense(value));
    return value;
  } catch (const std::exception&) {
    return Garbled();
  }
}

template absl::StatusOr<Task> Decode(const Json&);
template absl::StatusOr<Load> Decode(const Json&);
template absl::StatusOr<SourceInfo> Decode(const Json&);
template absl::StatusOr<Observation> Decode(const Json&);

std::optional<absl::StatusOr<Json>> MessageReader::Next() {
  constexpr size_t kLongestLine = size_t{64} << 20;
  const size_t end = buffer_.find('\n', searched_);
  searched_ = end == std::string::npos ? buffer_.size() : 0;
  if (end == std::string::npos)
    return buffer_.size() > kLongestLine
               ? std::optional<absl::StatusOr<Json>>(Garbled())
               : std::nullopt;
  Json message = Parse({buffer_.data(), end});
  buffer_.erase(0, end + 1);
  if (!message.is_object()) return absl::StatusOr<Json>(Garbled());
  return absl::StatusOr<Json>(std::move(message));
}

}  // namespace p11bench
