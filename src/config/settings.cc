#include "src/config/settings.h"

#include "absl/cleanup/cleanup.h"
#include "absl/flags/commandlineflag.h"
#include "absl/flags/flag.h"
#include "absl/flags/reflection.h"
#include "src/config/setting_values.h"

// name, parser, value hint, help
#define P11BENCH_WORKLOAD_SETTINGS(X)                                          \
  X(algorithms, List<AlgorithmName>, "LIST",                                   \
    "What to measure; see --list_algorithms. Default: aes-gcm, rsa-oaep, "     \
    "rsa-pkcs1 and rsa-aes-wrap.")                                             \
  X(operations, List<OperationName>, "LIST",                                   \
    "Such as encrypt or unwrap. Each algorithm takes those that it has. "      \
    "Default: all.")                                                           \
  X(key_bits, List<KeyBits>, "LIST",                                           \
    "Each algorithm takes the sizes that fit it. Default: 128,256,2048,4096.") \
  X(parameter_sets, List<ParameterSet>, "LIST",                                \
    "Curves and post-quantum sets, such as P-256 or ML-KEM-768. Default: "     \
    "the curves that --key_bits picks, or else all.")                          \
  X(payload, List<Bytes>, "SIZES",                                             \
    "Bytes a request, up to 64MiB; KB and MB are decimal. Default: 64 for "    \
    "AES, 32 for RSA.")                                                        \
  X(aad, List<Bytes>, "SIZES",                                                 \
    "Bytes of additional data for aes-gcm. Default: 0.")                       \
  X(documents, List<kUpToAThousand>, "LIST",                                   \
    "Documents a request, for envelope encryption. Default: 1.")               \
  X(fields, List<kUpToAThousand>, "LIST",                                      \
    "Fields a document, each of --payload bytes. Default: 1.")                 \
  X(population, List<kPopulation>, "LIST",                                     \
    "Keys that key-lifecycle keeps. Default: 100.")                            \
  X(oaep_hash, List<HashName>, "LIST",                                         \
    "sha1, sha224, sha256, sha384, sha512, or auto (the default): SHA-256 if " \
    "every source takes it, else SHA-1.")                                      \
  X(key_storage, List<Storage>, "LIST",                                        \
    "session (the default) or token objects.")                                 \
  X(key_lookup, List<Lookup>, "LIST",                                          \
    "Find the key once (the default) or per-request.")                         \
  X(added_rtt, List<ParseDuration>, "TIMES",                                   \
    "Simulated network delay on each call that does work; PKCS#11 and null "   \
    "sources only. Default: 0.")                                               \
  X(load, List<LoadKindName>, "LIST",                                          \
    "burst (the default), users (a closed loop) or rate (an open loop).")      \
  X(concurrency, List<kConcurrency>, "LIST",                                   \
    "Burst size or users, up to 1000000 (default: 1,10,50,100,500,1000); for " \
    "rate, the most requests in flight (default: 1000).")                      \
  X(rate, List<ParseRate>, "LIST", "Requests a second, for --load=rate.")      \
  X(arrivals, List<Arrivals>, "LIST", "uniform (the default) or poisson.")     \
  X(think, List<ParseDuration>, "TIMES",                                       \
    "A user's pause between requests. Default: 0.")                            \
  X(ramp, ParseDuration, "TIME",                                               \
    "Untimed ramp up and down, for users and rate. Default: 0.")               \
  X(duration, PositiveDuration, "TIME",                                        \
    "Measured time a case. Default: 100ms for bursts (and at least one "       \
    "burst), 3s otherwise, 10s to confirm a search.")                          \
  X(warmup, ParseDuration, "TIME",                                             \
    "Unmeasured time before it. Default: a fifth of the duration, at most "    \
    "1s.")                                                                     \
  X(repetitions, kUpToAThousand, "N",                                          \
    "Rounds, interleaved across sources. Default: 1.")                         \
  X(slo, List<ParseSlo>, "LIST",                                               \
    "Latency limits to judge each load by, such as p90:250ms.")                \
  X(search, Switch, "",                                                        \
    "Choose the loads, and find the capacity at --slo. A --concurrency or "    \
    "--rate beside it is the ceiling.")                                        \
  X(required_rate, ParseRate, "RATE",                                          \
    "Say whether the capacity reaches this many requests a second.")           \
  X(per_person_rate, ParseRate, "RATE",                                        \
    "Say how many people the capacity supports at this rate each.")

#define P11BENCH_RUN_SETTINGS(X)                                               \
  X(suite, Text, "NAME", "A built-in plan. Default: matrix.")                  \
  X(plan, Text, "FILE", "A TOML plan. Flags override it.")                     \
  X(workloads, List<Text>, "LIST", "Run only these of the plan's workloads.")  \
  X(timeout, PositiveDuration, "TIME",                                         \
    "Fail a case when no call has returned for this long. Making keys gets "   \
    "ten times as long, and at least a minute. Default: 30s.")                 \
  X(out, Text, "FILE", "The results file. Default: p11bench-<UTC time>.json.") \
  X(overwrite, Switch, "", "Replace an existing results file.")                \
  X(resume, Switch, "", "Measure only what the results file lacks.")           \
  X(benchmark_filter, Text, "REGEX",                                           \
    "Run only the cases whose names match; a leading - inverts it.")           \
  X(benchmark_list_tests, Switch, "", "Print the cases' names and stop.")      \
  X(benchmark_format, Format, "FORMAT",                                        \
    "What goes to standard output: console (the default), json or csv. "       \
    "--json is short for json.")                                               \
  X(benchmark_out_format, Format, "FORMAT",                                    \
    "What goes to the results file: json (the default), csv or console.")      \
  X(benchmark_context, List<KeyValue>, "KEY=VALUE,...",                        \
    "Notes to store in the results file's context.")                           \
  X(all_hosts, Switch, "",                                                     \
    "For clean: also remove what runs on other machines made, though they "    \
    "may still be going.")                                                     \
  X(list_suites, Switch, "", "List the built-in plans.")                       \
  X(print_suite, Text, "NAME",                                                 \
    "Print a built-in plan, as a start for your own.")                         \
  X(list_algorithms, Switch, "",                                               \
    "List the algorithms, with their operations and sizes.")

namespace p11bench::setting {

constexpr auto kUpToAThousand = Count<1, 1000>;
constexpr auto kPopulation = Count<1, 100'000>;
constexpr auto kConcurrency = Count<1, kMaxConcurrency>;

#define P11BENCH_FLAG_TYPE(name, parser, hint, help) \
  using name##_type = Value<parser>;
P11BENCH_WORKLOAD_SETTINGS(P11BENCH_FLAG_TYPE)
P11BENCH_RUN_SETTINGS(P11BENCH_FLAG_TYPE)

}  // namespace p11bench::setting

// Abseil's flags live in the global namespace.
#define P11BENCH_FLAG(name, parser, hint, help) \
  ABSL_FLAG(p11bench::setting::name##_type, name, {}, help);
P11BENCH_WORKLOAD_SETTINGS(P11BENCH_FLAG)
P11BENCH_RUN_SETTINGS(P11BENCH_FLAG)

namespace p11bench::setting {
namespace {

// Copies a flag's value if it was given.
template <typename Flag, typename Target>
void Read(const Flag& flag, Target& target) {
  const auto given = absl::GetFlag(flag);
  if (!given.text.empty()) target = given.parsed;
}

WorkloadSettings ReadWorkload() {
  WorkloadSettings settings;
  Read(FLAGS_algorithms, settings.algorithms);
  Read(FLAGS_operations, settings.operations);
  Read(FLAGS_key_bits, settings.key_bits);
  Read(FLAGS_parameter_sets, settings.parameter_sets);
  Read(FLAGS_payload, settings.payload);
  Read(FLAGS_aad, settings.aad);
  Read(FLAGS_documents, settings.documents);
  Read(FLAGS_fields, settings.fields);
  Read(FLAGS_population, settings.population);
  Read(FLAGS_oaep_hash, settings.oaep_hash);
  Read(FLAGS_key_storage, settings.key_storage);
  Read(FLAGS_key_lookup, settings.key_lookup);
  Read(FLAGS_added_rtt, settings.added_rtt);
  Read(FLAGS_load, settings.load);
  Read(FLAGS_concurrency, settings.concurrency);
  Read(FLAGS_rate, settings.rate);
  Read(FLAGS_arrivals, settings.arrivals);
  Read(FLAGS_think, settings.think);
  Read(FLAGS_ramp, settings.ramp);
  Read(FLAGS_duration, settings.duration);
  Read(FLAGS_warmup, settings.warmup);
  Read(FLAGS_repetitions, settings.repetitions);
  Read(FLAGS_slo, settings.slos);
  Read(FLAGS_search, settings.search);
  Read(FLAGS_required_rate, settings.required_rate);
  Read(FLAGS_per_person_rate, settings.per_person_rate);
  return settings;
}

RunSettings ReadRun() {
  RunSettings settings;
  settings.timeout = 30 * kSecond;
  settings.format = "console";
  settings.out_format = "json";
  Read(FLAGS_suite, settings.suite);
  Read(FLAGS_plan, settings.plan);
  Read(FLAGS_workloads, settings.workloads);
  Read(FLAGS_timeout, settings.timeout);
  Read(FLAGS_out, settings.out);
  Read(FLAGS_overwrite, settings.overwrite);
  Read(FLAGS_resume, settings.resume);
  Read(FLAGS_benchmark_filter, settings.filter);
  Read(FLAGS_benchmark_list_tests, settings.list);
  Read(FLAGS_benchmark_format, settings.format);
  Read(FLAGS_benchmark_out_format, settings.out_format);
  Read(FLAGS_benchmark_context, settings.context);
  Read(FLAGS_all_hosts, settings.all_hosts);
  Read(FLAGS_list_suites, settings.list_suites);
  Read(FLAGS_print_suite, settings.print_suite);
  Read(FLAGS_list_algorithms, settings.list_algorithms);
  return settings;
}

}  // namespace
}  // namespace p11bench::setting

namespace p11bench {

absl::StatusOr<Settings> ReadSettings(
    const std::vector<Assignment>& assignments) {
  // Not absl::FlagSaver, which logs each value that it restores.
  const absl::Cleanup restore_defaults = [&] {
    std::string ignored;
    for (const Assignment& assignment : assignments)
      absl::FindCommandLineFlag(assignment.name)->ParseFrom("", &ignored);
  };
  for (const Assignment& assignment : assignments) {
    if (absl::StripAsciiWhitespace(assignment.value).empty())
      return UsageError(assignment.origin, " needs a value");
    std::string error;
    if (!absl::FindCommandLineFlag(assignment.name)
             ->ParseFrom(assignment.value, &error)) {
      // Abseil puts the raw value and the flag's name in front of our message.
      const std::string lead =
          absl::StrCat("for flag '", assignment.name, "'; ");
      const size_t start = error.rfind(lead);
      return UsageError(assignment.origin, ": ",
                        start == std::string::npos
                            ? error
                            : error.substr(start + lead.size()));
    }
  }
  return Settings{setting::ReadWorkload(), setting::ReadRun()};
}

const std::vector<SettingInfo>& AllSettings() {
#define P11BENCH_WORKLOAD_INFO(name, parser, hint, help) \
  {#name, hint, help, true},
#define P11BENCH_RUN_INFO(name, parser, hint, help) {#name, hint, help, false},
  static const auto& settings = *new std::vector<SettingInfo>{
      P11BENCH_WORKLOAD_SETTINGS(P11BENCH_WORKLOAD_INFO)
          P11BENCH_RUN_SETTINGS(P11BENCH_RUN_INFO)};
  return settings;
}

const SettingInfo* FindSetting(absl::string_view name) {
  for (const SettingInfo& setting : AllSettings()) {
    if (setting.name == name) return &setting;
  }
  return nullptr;
}

}  // namespace p11bench
