#include "src/runner/messages.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "src/base/errors.h"
#include "src/base/hex.h"
#include "src/base/json.h"
#include "src/model/catalogue.h"
#include "src/model/dimensions.h"

namespace p11bench {

// Both ends are one program, so a field's key is simply its name. The functions
// are static for the reason that record_json.cc gives.
#define FIELD(name) field(#name, object.name)
#define UNLESS_USUAL(name, ...) \
  field.Optional(#name, object.name __VA_OPT__(, ) __VA_ARGS__)

static void Fields(auto& field, Slo& object) {
  FIELD(percentile), FIELD(limit);
}
static void Fields(auto& field, StartUpStep& object) {
  FIELD(name), FIELD(micros);
}

static void Fields(auto& field, Cause& object) {
  FIELD(kind), FIELD(call), FIELD(code), FIELD(part), FIELD(code_is_unknown);
  FIELD(under_load);
}

static void Fields(auto& field, StoredKey& object) {
  FIELD(purpose), FIELD(address), FIELD(method.variant),
      FIELD(method.fallbacks);
  FIELD(secret), FIELD(pair), FIELD(has_private);
}

static void Fields(auto& field, Handover& object) {
  FIELD(begin), FIELD(started_at), FIELD(sent_until);
}
static void Fields(auto& field, StopIf& object) {
  FIELD(errors), FIELD(latencies);
  Require(object.latencies.size() <= StopIf::kMostLatencies);
}

namespace request {
static void Fields(auto& /*field*/, auto& empty) {
  static_assert(std::is_empty_v<std::decay_t<decltype(empty)>>);
}
static void Fields(auto& field, AskForSecrets& object) {
  FIELD(label), FIELD(only_one), FIELD(has_pin_pad);
}
static void Fields(auto& field, Attach& object) {
  FIELD(spec), FIELD(tag), FIELD(scratch_folder), FIELD(timeout),
      FIELD(shared_memory), FIELD(cap);
}
static void Fields(auto& field, Check& object) { FIELD(task); }
static void Fields(auto& field, Prepare& object) {
  FIELD(name), FIELD(task), FIELD(load), FIELD(judged), FIELD(runners_on_host);
  FIELD(keeps_sessions), UNLESS_USUAL(later_sessions),
      UNLESS_USUAL(sought_limit), FIELD(stop_if), FIELD(cap),
      UNLESS_USUAL(goes_on);
}
static void Fields(auto& field, Measure& object) {
  FIELD(length), FIELD(handover);
}
static void Fields(auto& field, AdoptKeys& object) { FIELD(keys); }
static void Fields(auto& field, Close& object) {
  UNLESS_USUAL(keeps_stored_keys), FIELD(may_send_secrets);
}
static void Fields(auto& field, Turn& object) { FIELD(load), FIELD(counts); }
static void Fields(auto& field, Clean& object) {
  FIELD(all_hosts), FIELD(tags);
}
}  // namespace request

namespace reply {
using request::Fields;
static void Fields(auto& field, Died& object) {
  FIELD(was_stopping), FIELD(call), FIELD(text);
}
static void Fields(auto& field, Breach& object) { FIELD(text), FIELD(trial); }
static void Fields(auto& field, LoggedIn& object) {
  FIELD(start_up), UNLESS_USUAL(summary), UNLESS_USUAL(details);
}
static void Fields(auto& field, Preparing& object) { FIELD(text); }
static void Fields(auto& field, Started& object) {
  FIELD(observation), FIELD(stored_keys);
}
}  // namespace reply

static void Fields(auto& field, Task& object) {
  FIELD(algorithm), FIELD(operation), FIELD(key_bits), FIELD(parameter_set);
  ForEachDimension([&](const auto& dimension) {
    field.Optional(dimension.setting, object.*dimension.member,
                   dimension.unset());
  });
  FIELD(hash_chosen), FIELD(storage_chosen);
  UNLESS_USUAL(mix_id), UNLESS_USUAL(weight), UNLESS_USUAL(parts);
  Require(FindAlgorithm(object.algorithm) != nullptr);
}

static void Fields(auto& field, Load& object) {
  FIELD(kind), FIELD(concurrency), FIELD(rate), FIELD(arrivals), FIELD(think);
  FIELD(ramp), FIELD(warmup), FIELD(duration), FIELD(iterations), FIELD(phase);
  FIELD(max_rate), UNLESS_USUAL(interval), UNLESS_USUAL(reconnects);
  UNLESS_USUAL(saturates);
  Require(object.concurrency <= kMaxConcurrency);
}

static void Fields(auto& field, SourceInfo& object) {
  FIELD(summary), FIELD(label), FIELD(serial), FIELD(details);
  FIELD(identifying), FIELD(hardware), FIELD(high_availability);
  FIELD(max_sessions), FIELD(needs_secret), FIELD(has_pin_pad);
}

template <typename Visitor>
static void Fields(Visitor& field, Tally& object) {
  FIELD(latency), FIELD(service), FIELD(errors_by_code), FIELD(window_errors);
  FIELD(checked_outputs), FIELD(upkeep_calls), UNLESS_USUAL(throttled);
  int64_t errors = 0;
  for (const auto& [code, count] : object.errors_by_code)
    Require((errors += count) <= kLargest<int64_t>);
}

template <>
struct JsonForm<std::array<int64_t, kSlices>> {
  static Json To(const std::array<int64_t, kSlices>& counts) {
    return ToJson(std::vector(counts.begin(), counts.end()));
  }
  static void From(const Json& json, std::array<int64_t, kSlices>& counts) {
    for (int slice = 0; slice < kSlices; ++slice)
      FromJson(json.at(slice), counts[slice]);
  }
};

static void Fields(auto& field, Measurement& object) {
  FIELD(whole), FIELD(parts), FIELD(start_lag), FIELD(unfinished);
  FIELD(window), FIELD(bursts);
  FIELD(wake_lag), FIELD(cpu), FIELD(busy_cores), FIELD(workers);
  FIELD(peak_in_flight), FIELD(opened), FIELD(closed), FIELD(served);
  FIELD(waiting), FIELD(upkeep), FIELD(paused), FIELD(overrun), FIELD(held);
  FIELD(session_wait), FIELD(longest_session_wait), FIELD(sessions);
  UNLESS_USUAL(started_at), FIELD(unfinished_parts), FIELD(reconnections);
  FIELD(last_error);
}

static void Fields(auto& field, SlowCall& object) {
  FIELD(start), FIELD(end), FIELD(failed), FIELD(is_inside);
  FIELD(served_before);
}

static void Fields(auto& field, Tick& object) {
  FIELD(index), FIELD(counts), FIELD(last_success), FIELD(last_failure);
  FIELD(longest_upkeep), FIELD(slow);
  UNLESS_USUAL(first_success, kNever), UNLESS_USUAL(first_due, kNever);
}

static void Fields(auto& field, Progress& object) {
  FIELD(begin), FIELD(started_at), FIELD(now), FIELD(through), FIELD(ticks);
  FIELD(unanswered), FIELD(oldest_due), FIELD(last_due), FIELD(peak_in_flight);
  FIELD(inside);
}

static void Fields(auto& field, Contention& object) {
  FIELD(length), FIELD(busy), FIELD(idle), FIELD(stolen), FIELD(own);
  FIELD(queued), FIELD(runnable);
}

template <>
struct JsonForm<Method> {
  static Json To(const Method& method) {
    return {ToJson(method.variant), ToJson(method.verified),
            ToJson(method.fallbacks)};
  }
  static void From(const Json& json, Method& method) {
    FromJson(json.at(0), method.variant);
    FromJson(json.at(1), method.verified);
    FromJson(json.at(2), method.fallbacks);
  }
};

static void Fields(auto& field, PartFacts& object) {
  FIELD(method), FIELD(computes_on_client), UNLESS_USUAL(quickest);
}

template <typename Visitor>
static void Fields(Visitor& field, Observation& object) {
  FIELD(measurement), FIELD(method), FIELD(round_trips);
  FIELD(computes_on_client), FIELD(worker_limit), FIELD(host);
  FIELD(boot), FIELD(cpu_budget), FIELD(cores_used), FIELD(loop_cost);
  FIELD(contention), FIELD(output_sketch), FIELD(keys_used), FIELD(parts);
  Require(!Visitor::kReads ||
          (object.measurement.window > 0 && object.cpu_budget > 0));
}

static void Fields(auto& field, Leftovers& object) {
  FIELD(removed), FIELD(in_use), FIELD(other_hosts), FIELD(nameless),
      FIELD(may_be_cut);
}
static void Fields(auto& field, Balance& object) {
  FIELD(tag), FIELD(made), FIELD(destroyed), FIELD(marked), FIELD(late);
  FIELD(unmarked), FIELD(unexplained), FIELD(drops_marks), FIELD(needs_search);
  FIELD(may_have_kept_session_keys), FIELD(reason), FIELD(names);
}
static void Fields(auto& field, RelayedRequest& object) {
  FIELD(link), FIELD(request), FIELD(cleans_up), FIELD(stop);
}
static void Fields(auto& field, RelayedReply& object) {
  FIELD(reply), FIELD(stop), FIELD(signal);
}
static void Fields(auto& field, Greeting& object) {
  FIELD(client.host), FIELD(client.cores), FIELD(client.memory), FIELD(sources);
}

// A secret need not be UTF-8.
template <>
struct JsonForm<request::LogIn> {
  static Json To(const request::LogIn& login) {
    Json json = Json::object();
    for (const auto& [name, value] : login.secrets)
      json[name] = absl::BytesToHexString(value);
    return json;
  }
  static void From(const Json& json, request::LogIn& login) {
    FromJson(json, login.secrets);
    for (auto& [name, value] : login.secrets) value = FromHex(value);
  }
};

template <>
struct JsonForm<reply::Error> {
  static Json To(const reply::Error& error) {
    return {error.status.raw_code(), std::string(error.status.message()),
            ToJson(CauseOf(error.status))};
  }
  static void From(const Json& json, reply::Error& error) {
    int code = 0;
    FromJson(json.at(0), code);
    Require(code > 0 &&
            code <= static_cast<int>(absl::StatusCode::kUnauthenticated));
    Cause cause;
    FromJson(json.at(2), cause);
    error.status = WithCause(
        {static_cast<absl::StatusCode>(code), json.at(1).get<std::string>()},
        cause);
  }
};

// The minimum, the maximum, the sum, and each bucket's "start:count". As JSON
// arrays, the buckets would take longer to send than a turn takes to measure.
template <>
struct JsonForm<Histogram> {
  static Json To(const Histogram& histogram) {
    std::string buckets;
    for (const auto& [low, high, count] : histogram.Buckets())
      absl::StrAppend(&buckets, low, ":", count, " ");
    return {ToJson(histogram.min()), histogram.max(), histogram.sum(), buckets};
  }
  static void From(const Json& json, Histogram& histogram) {
    constexpr int64_t kMostSamples = int64_t{1} << 50;
    for (const absl::string_view bucket :
         absl::StrSplit(json.at(3).get_ref<const std::string&>(), ' ',
                        absl::SkipEmpty())) {
      const std::pair<absl::string_view, absl::string_view> fields =
          absl::StrSplit(bucket, absl::MaxSplits(':', 1));
      Nanos low = 0;
      int64_t count = 0;
      Require(absl::SimpleAtoi(fields.first, &low) && low >= 0 &&
              low <= Histogram::kLongest &&
              absl::SimpleAtoi(fields.second, &count) && count >= 0 &&
              count < kMostSamples - histogram.count());
      histogram.Add(low, count);
    }
    if (histogram.count() == 0) return;
    Nanos min = 0;
    Nanos max = 0;
    double sum = 0;
    FromJson(json.at(0), min), FromJson(json.at(1), max),
        FromJson(json.at(2), sum);
    Require(min <= max && max <= Histogram::kLongest &&
            Histogram::BucketOf(min).low == histogram.min() &&
            Histogram::BucketOf(max).low == histogram.max());
    histogram.SetExactFigures(min, max, sum);
  }
};

// Its position among the alternatives, and its value.
template <typename... Types>
struct JsonForm<std::variant<Types...>> {
  static Json To(const std::variant<Types...>& message) {
    return Json::array(
        {message.index(),
         std::visit([](const auto& value) { return ToJson(value); }, message)});
  }
  static void From(const Json& json, std::variant<Types...>& message) {
    int index = 0;
    FromJson(json.at(0), index);
    message = std::array{std::variant<Types...>(Types{})...}.at(index);
    std::visit([&](auto& value) { FromJson(json.at(1), value); }, message);
  }
};

template <typename Message>
std::string Encode(const Message& message) {
  return Dump(ToJson(message)) + "\n";
}

template <typename Message>
absl::StatusOr<Message> Decode(absl::string_view line) {
  try {
    Message message;
    FromJson(Parse(line), message);
    return message;
  } catch (const std::exception&) {
    return SourceLost("the source's process sent a garbled message");
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define INSTANTIATE(Message)                   \
  template std::string Encode(const Message&); \
  template absl::StatusOr<Message> Decode(absl::string_view)
// NOLINTEND(bugprone-macro-parentheses)
INSTANTIATE(Request);
INSTANTIATE(Reply);
INSTANTIATE(RelayedRequest);
INSTANTIATE(RelayedReply);
INSTANTIATE(Greeting);

absl::string_view EncodeDied(bool was_stopping, const char* call,
                             std::initializer_list<const char*> words,
                             std::span<char> line) {
  static_assert(
      std::is_same_v<std::variant_alternative_t<3, Reply>, reply::Died>);
  size_t size = 0;
  const auto append = [&](std::initializer_list<const char*> pieces) {
    for (const char* piece : pieces)
      size +=
          absl::string_view(piece).copy(line.data() + size, line.size() - size);
  };
  append({R"([3,{"was_stopping":)", was_stopping ? "true" : "false",
          R"(,"call":")", call != nullptr ? call : "", R"(","text":")"});
  append(words);
  append({"\"}]\n"});
  return {line.data(), size};
}

bool LineReader::ReadFrom(int descriptor) {
  std::array<char, 16384> block{};
  const ssize_t size = read(descriptor, block.data(), block.size());
  if (size > 0) Feed({block.data(), static_cast<size_t>(size)});
  return size > 0 || (size < 0 && errno == EINTR);
}

std::optional<std::string> LineReader::Next() {
  constexpr size_t kLongestLine = size_t{64} << 20;
  const size_t end = buffer_.find('\n', searched_);
  searched_ = end == std::string::npos ? buffer_.size() : 0;
  if (end == std::string::npos)
    return buffer_.size() > kLongestLine ? std::optional("") : std::nullopt;
  std::string line = buffer_.substr(0, end);
  buffer_.erase(0, end + 1);
  return line;
}

}  // namespace p11bench
