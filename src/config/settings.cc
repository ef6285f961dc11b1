#include "src/config/settings.h"

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "src/config/mix.h"
#include "src/config/values.h"
#include "src/model/sweep.h"

namespace p11bench {
namespace {

using namespace values;  // NOLINT(google-build-using-namespace): for the table.

template <auto kField, auto Parse>
absl::Status Set(absl::string_view text, Settings& settings) {
  ASSIGN_OR_RETURN(settings.*kField, Parse(text));
  return absl::OkStatus();
}

// Google Benchmark takes a bare number for seconds.
template <auto Parse>
absl::StatusOr<Nanos> Seconds(absl::string_view text) {
  double number = 0;
  return Parse(absl::StrCat(text, absl::SimpleAtod(text, &number) ? "s" : ""));
}

absl::Status SetDuration(absl::string_view text, Settings& settings) {
  settings.iterations = 0;
  return Set<&Settings::duration, PositiveDuration>(text, settings);
}

absl::Status SetAlgorithms(absl::string_view text, Settings& settings) {
  settings.mix.clear();
  return Set<&Settings::algorithms, List<AlgorithmName>>(text, settings);
}

absl::Status SetHeadroom(absl::string_view text, Settings& settings) {
  ASSIGN_OR_RETURN(settings.headroom, Lists({"0", "0%"}, Normalized(text, '-'))
                                          ? 0
                                          : ParsePercentage(text));
  return settings.headroom < 1
             ? absl::OkStatus()
             : UsageError(Quoted(text),
                          " leaves no capacity to use; give less than 100%");
}

absl::StatusOr<int64_t> Spares(absl::string_view text) {
  return ParseCount(text, 0, 1000);
}

absl::Status SetInterval(absl::string_view text, Settings& settings) {
  ASSIGN_OR_RETURN(settings.interval, ParseDuration(text));
  return settings.interval >= 10 * kMillisecond
             ? absl::OkStatus()
             : UsageError(Quoted(text), " is too short; give 10ms or more");
}

absl::Status SetMinTime(absl::string_view text, Settings& settings) {
  text = absl::StripAsciiWhitespace(text);
  if (absl::ConsumeSuffix(&text, "x"))
    return Set<&Settings::iterations, UpTo<1'000'000'000>>(text, settings);
  settings.iterations = 0;
  return Set<&Settings::duration, Seconds<PositiveDuration>>(text, settings);
}

absl::Status SetColor(absl::string_view text, Settings& settings) {
  settings.color.reset();
  return Normalized(text, '-') == "auto"
             ? absl::OkStatus()
             : Set<&Settings::color, Switch>(text, settings);
}

absl::Status SetBenchmarkOut(absl::string_view text, Settings& settings) {
  settings.overwrite = true;
  return Set<&Settings::out, Text>(text, settings);
}

absl::Status SetStopIf(absl::string_view text, Settings& settings) {
  StopIf& limits = settings.stop_if = {};
  ASSIGN_OR_RETURN(const std::vector<std::string> items, List<Text>(text));
  for (const std::string& item : items) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(item, absl::MaxSplits(':', 1));
    const std::string kind = Normalized(parts.first, '-');
    if (kind == "errors" && !parts.second.empty()) {
      ASSIGN_OR_RETURN(const double share, Normalized(parts.second, '-') == "0%"
                                               ? 0
                                               : ParsePercentage(parts.second));
      if (share == 1)
        return UsageError(Quoted(item),
                          " can never be broken; give less than 100%");
      limits.errors = std::min(limits.errors, share);
    } else if (absl::StartsWith(kind, "p")) {
      ASSIGN_OR_RETURN(limits.latencies.emplace_back(), ParseSlo(item));
    } else {
      return UsageError(
          Quoted(item),
          " is not a limit; give one such as errors:1% or p99:1s");
    }
  }
  return limits.latencies.size() <= StopIf::kMostLatencies
             ? absl::OkStatus()
             : UsageError("give at most ", StopIf::kMostLatencies,
                          " limits on latency");
}

absl::Status SetJson(absl::string_view text, Settings& settings) {
  ASSIGN_OR_RETURN(const bool json, Switch(text));
  settings.format = json ? Format::kJson : Format::kConsole;
  return absl::OkStatus();
}

}  // namespace

const std::vector<Setting>& AllSettings() {
  using S = Settings;
  using enum Setting::Scope;
  // clang-format off
  static const auto& table = *new std::vector<Setting>{
    {"algorithms", kWorkload, SetAlgorithms, "LIST",
     "What to measure; see --list_algorithms. Default: aes-gcm, rsa-oaep, "
     "rsa-pkcs1 and rsa-aes-wrap."},
    {"mix", kWorkload, Set<&S::mix, ParseMix>, "PARTS",
     "In place of --algorithms: one load of up to 20 weighted parts, each "
     "WEIGHT:ALGORITHM/OPERATION[/BITS[/PAYLOAD]], as in "
     "70:aes-gcm/decrypt/256/32,2:rsa-pss/sign/4096. A part may end in settings "
     "of its own, such as /keys:1 or /slo:p99:200ms."},
    {"operations", kWorkload, Set<&S::operations, List<OperationName>>, "LIST",
     "The operations to measure, such as encrypt or unwrap. Each algorithm "
     "takes those that it has. Default: all."},
    {"key_bits", kWorkload, Set<&S::key_bits, List<KeyBits>>, "LIST",
     "Key sizes. Each algorithm takes those that fit it. Default: "
     "128,256,2048,4096."},
    {"parameter_sets", kWorkload, Set<&S::parameter_sets, List<ParameterSet>>,
     "LIST", "Curves and post-quantum sets, such as P-256 or ML-KEM-768. "
     "Default: the curves that --key_bits picks, or else all."},
    {"payload", kWorkload, Set<&S::payload, List<Payload>>, "SIZES",
     "Bytes in each request, up to 64MiB, or up to 16GiB with --chunk. KB, MB "
     "and GB are decimal. Default: 64 for AES, 32 for RSA."},
    {"chunk", kWorkload, Set<&S::chunk, List<Bytes>>, "SIZES",
     "Send the payload in multi-part calls of this size. Default: 0, which is "
     "one call."},
    {"batch", kWorkload, Set<&S::batch, List<UpTo<kMaxBatch>>>, "LIST",
     "Items in one request, up to 10000, for services that have batches: kmip "
     "and transit. Default: 1."},
    {"api", kWorkload, Set<&S::api, List<Choice<Api>>>, "LIST",
     "Which PKCS#11 calls aes-gcm uses: classic (the default), or message for "
     "the message calls of PKCS#11 3.0."},
    {"aad", kWorkload, Set<&S::aad, List<Bytes>>, "SIZES",
     "Bytes of additional data for aes-gcm. Default: 0."},
    {"documents", kWorkload, Set<&S::documents, List<UpTo<1000>>>, "LIST",
     "Documents in each request, for envelope encryption. Default: 1."},
    {"fields", kWorkload, Set<&S::fields, List<UpTo<1000>>>, "LIST",
     "Fields in each document, each of --payload bytes. Default: 1."},
    {"population", kWorkload, Set<&S::population, List<UpTo<100'000>>>, "LIST",
     "How many keys key-lifecycle keeps in the source while it works. Default: "
     "100."},
    {"oaep_hash", kWorkload, Set<&S::oaep_hash, List<HashName>>, "LIST",
     "The hash for RSA-OAEP: sha1, sha224, sha256, sha384, sha512 or auto. The "
     "default, auto, is SHA-256 if every source takes it, and otherwise SHA-1."},
    {"keys", kWorkload, Set<&S::keys, List<UpTo<kMaxKeys>>>, "LIST",
     "Spread the requests over this many keys, up to 100000. Default: 1."},
    {"key_choice", kWorkload, Set<&S::key_choice, List<Choice<KeyChoice>>>,
     "LIST",
     "How requests are spread over the keys: uniform (the default), or zipf, "
     "where the Nth key gets 1/N as many requests as the first."},
    {"key_storage", kWorkload, Set<&S::key_storage, List<Choice<KeyStorage>>>,
     "LIST",
     "Keep a token's keys as session or token objects. Default: session, or "
     "token if the token has no session keys."},
    {"key_lookup", kWorkload, Set<&S::key_lookup, List<Choice<KeyLookup>>>,
     "LIST",
     "When to look the key up on a token: once (the default) or per-request."},
    {"added_rtt", kWorkload, Set<&S::added_rtt, List<ParseDuration>>, "TIMES",
     "Add this simulated network delay to each call that does work. It does "
     "not apply to openssl. Default: 0."},
    {"load", kWorkload, Set<&S::load, List<Choice<LoadKind>>>, "LIST",
     "How requests are sent. burst (the default) sends many at once and waits "
     "for them all. users has each user wait for an answer before sending "
     "again (a closed loop). rate offers a fixed rate, however slow the "
     "answers are (an open loop)."},
    {"concurrency", kWorkload,
     Set<&S::concurrency, List<UpTo<kMaxConcurrency>>>, "LIST",
     "The requests in a burst, or the number of users, up to 1000000. Default: "
     "1,10,50,100,500,1000. With --load=rate it is the most requests in "
     "flight, 1000 by default."},
    {"rate", kWorkload, Set<&S::rate, List<ParseRate>>, "LIST",
     "Requests to offer each second. It implies --load=rate, unless a load or "
     "a suite is named."},
    {"max_rate", kWorkload, Set<&S::max_rate, ParseRate>, "RATE",
     "Never send a source more requests a second than this, under any load or "
     "search."},
    {"arrivals", kWorkload, Set<&S::arrivals, List<Choice<Arrivals>>>, "LIST",
     "How the requests of a rate are spaced: uniform (evenly, the default) or "
     "poisson (at random, like independent callers)."},
    {"think", kWorkload, Set<&S::think, List<ParseDuration>>, "TIMES",
     "A user's pause between requests. Default: 0."},
    {"ramp", kWorkload, Set<&S::ramp, ParseDuration>, "TIME",
     "Raise the users or the rate over this time before measuring, and lower "
     "them again afterwards. Default: 0."},
    {"duration", kWorkload, SetDuration, "TIME",
     "How long to measure each case. Default: 3s for users or a rate, 10s to "
     "confirm a search, and 100ms for bursts (1s for a mix, and always at "
     "least one burst). If you give no duration, a case that is not steady is "
     "measured again for longer, up to 2 minutes."},
    {"warmup", kWorkload, Set<&S::warmup, ParseDuration>, "TIME",
     "How long to run each case before measuring it. Default: a fifth of the "
     "duration, up to 1s."},
    {"interval", kWorkload, SetInterval, "TIME",
     "Record throughput and latency over time, in steps of this length, for "
     "users or a rate. Default: 1s if the duration is 5s or more."},
    {"reconnect", kWorkload, Set<&S::reconnect, Switch>, "",
     "When the source is lost, count an outage instead of failing the case: "
     "keep offering the load, connect again, and report how long it took to "
     "recover."},
    {"repetitions", kWorkload, Set<&S::repetitions, UpTo<kMaxRepetitions>>, "N",
     "Measure each case this many times, alternating between the sources. "
     "Default: 1."},
    {"interleave", kWorkload, Set<&S::interleave, Choice<Interleave>>, "MODE",
     "With auto (the default), the sources take short turns within each case, "
     "unless that would distort the figures. This gives each ratio a 95% "
     "interval. With off, each source is measured in one stretch."},
    {"precision", kWorkload, Set<&S::precision, ParsePercentage>, "PERCENT",
     "Keep measuring each case until the 95% interval of its ratios is within "
     "this much either way, such as 1%. With one source, it applies to the "
     "throughput."},
    {"max_duration", kWorkload, Set<&S::max_duration, PositiveDuration>, "TIME",
     "The longest that --precision may measure one source in one case. "
     "Default: 30s."},
    {"slo", kWorkload, Set<&S::slos, List<ParseSlo>>, "LIST",
     "Latency limits to judge each load by. p90:250ms is met if 90% of the "
     "requests succeed within 250 ms."},
    {"search", kWorkload, Set<&S::search, Switch>, "",
     "Raise the load to find the capacity: the most throughput that meets "
     "--slo. With no --slo, find the peak. It varies the users, or with "
     "--required_rate a Poisson rate, unless you name a --load. It stays "
     "within any --concurrency or --rate that you give."},
    {"required_rate", kWorkload, Set<&S::required_rate, ParseRate>, "RATE",
     "Say whether the capacity reaches this many requests a second, and how "
     "many units (such as HSMs) that rate needs. Use it with --slo or "
     "--search."},
    {"headroom", kWorkload, SetHeadroom, "PERCENT",
     "The share of each unit's capacity to keep free at --required_rate. "
     "Default: 0."},
    {"spares", kWorkload, Set<&S::spares, Spares>, "N",
     "Units to add to those that --required_rate needs. Default: 0."},
    {"per_person_rate", kWorkload, Set<&S::per_person_rate, ParseRate>, "RATE",
     "Say how many people the capacity supports, if each makes this many "
     "requests a second."},

    {"allow_busy_client", kWorkload, Set<&S::allow_busy_client, Switch>, "",
     "Give a verdict even while other processes keep this machine busy. Use it "
     "when the source itself runs on this machine."},
    {"fail_on", kPlan, Set<&S::fail_on, List<Choice<FailOn>>>, "LIST",
     "With required-rate, exit with status 3 unless --required_rate is shown "
     "to be met."},
    {"stop_if", kPlan, SetStopIf, "LIST",
     "Protect the source: end the run with status 1 as soon as one second of "
     "it breaks any of these limits, such as errors:1%,p99:1s."},
    {"suite", kFlagOnly, Set<&S::suite, Text>, "NAME",
     "Run a built-in plan; see --list_suites. Default: matrix."},
    {"plan", kFlagOnly, Set<&S::plan, Text>, "FILE",
     "Run the plan in this TOML file. Flags override its settings."},
    {"workloads", kPlan, Set<&S::workloads, List<Text>>, "LIST",
     "Run only these of the plan's workloads."},
    {"timeout", kPlan, Set<&S::timeout, PositiveDuration>, "TIME",
     "Fail a case when no call has returned for this long. Making keys gets "
     "ten times as long, and at least a minute. Default: 30s."},
    {"time_budget", kPlan, Set<&S::time_budget, PositiveDuration>, "TIME",
     "Measure each case for less time, so that the run fits into this time. If "
     "it cannot fit, say so before measuring."},
    {"dry_run", kPlan, Set<&S::dry_run, Switch>, "",
     "Print each source's cases, length, peak load, sessions and keys, and "
     "stop. No module is loaded and no request is sent."},
    {"out", kPlan, Set<&S::out, Text>, "FILE",
     "The results file. Default: p11bench-<UTC time>.json."},
    {"live", kPlan, Set<&S::live, Text>, "FILE",
     "Append a line of JSON to this file after each --interval, so that "
     "another program can follow the run."},
    {"overwrite", kPlan, Set<&S::overwrite, Switch>, "",
     "Replace an existing results file."},
    {"resume", kPlan, Set<&S::resume, Switch>, "",
     "Finish an interrupted run: measure only the cases that the --out file "
     "lacks."},
    {"json", kFlagOnly, SetJson, "", "The same as --benchmark_format=json."},
    {"all_hosts", kFlagOnly, Set<&S::all_hosts, Switch>, "",
     "With clean, also remove the keys of runs on other machines. Make sure "
     "first that those runs have ended."},
    {"list_suites", kFlagOnly, Set<&S::list_suites, Switch>, "",
     "List the built-in plans."},
    {"print_suite", kFlagOnly, Set<&S::print_suite, Text>, "NAME",
     "Print a built-in plan, as a start for your own."},
    {"list_algorithms", kFlagOnly, Set<&S::list_algorithms, Switch>, "",
     "List the algorithms, with their operations and sizes."},

    {"benchmark_filter", kPlan, Set<&S::filter, Text>, "REGEX",
     "Run only the cases whose names match; a leading - inverts it."},
    {"benchmark_list_tests", kPlan, Set<&S::list, Switch>, "",
     "Print the cases' names and stop."},
    {"benchmark_min_time", kWorkload, SetMinTime, "SECONDS|Nx",
     "The same as --duration; or, as in 5x, exactly that many bursts, or at "
     "least that many requests of a sustained load."},
    {"benchmark_min_warmup_time", kWorkload,
     Set<&S::warmup, Seconds<ParseDuration>>, "SECONDS",
     "The same as --warmup."},
    {"benchmark_repetitions", kWorkload, Set<&S::repetitions, UpTo<kMaxRepetitions>>, "N",
     "The same as --repetitions."},
    {"benchmark_format", kPlan, Set<&S::format, Choice<Format>>, "FORMAT",
     "What goes to standard output: console (the default), json or csv."},
    {"benchmark_out", kPlan, SetBenchmarkOut, "FILE",
     "The same as --out with --overwrite."},
    {"benchmark_out_format", kPlan, Set<&S::out_format, Choice<Format>>,
     "FORMAT",
     "What goes to the results file: json (the default), csv or console."},
    {"benchmark_context", kPlan, Set<&S::context, List<KeyValue>>,
     "KEY=VALUE,...", "Notes to store in the results file's context."},
    {"benchmark_time_unit", kPlan, Set<&S::time_unit, Choice<TimeUnit>>, "UNIT",
     "ns, us, ms or s, for real_time, cpu_time and the table's times."},
    {"benchmark_report_aggregates_only", kPlan,
     Set<&S::report_aggregates_only, Switch>, "",
     "Show and list only the aggregates of repetitions. A JSON file keeps the "
     "repetitions under a key of their own."},
    {"benchmark_display_aggregates_only", kPlan,
     Set<&S::display_aggregates_only, Switch>, "",
     "Show only the aggregates of repetitions, but write the results file as "
     "usual."},
    {"benchmark_enable_random_interleaving", kPlan,
     Set<&S::random_interleaving, Switch>, "",
     "Measure cases and repetitions in random order."},
    {"benchmark_color", kPlan, SetColor, "",
     "Color the table: true, false, or auto (the default) for a terminal."},
    {"benchmark_counters_tabular", kPlan, Set<&S::counters_tabular, Switch>, "",
     "Set it to false for name=value pairs in place of columns."},
    {"benchmark_dry_run", kPlan, Set<&S::benchmark_dry_run, Switch>, "",
     "See that every case works: one burst or 100ms of each, with no warm-up, "
     "repetition, limit or search."},
  };
  // clang-format on
  return table;
}

const Setting* FindSetting(absl::string_view name) {
  for (const Setting& setting : AllSettings()) {
    if (setting.name == name) return &setting;
  }
  return nullptr;
}

bool Assigns(const Assignments& assignments, absl::string_view name) {
  return std::ranges::count(assignments, name, &Assignment::name) > 0;
}

absl::StatusOr<Settings> ReadSettings(const std::vector<Assignments>& layers) {
  Settings settings;
  for (const Assignments& layer : layers) {
    if (Assigns(layer, "mix") && Assigns(layer, "algorithms"))
      return UsageError(
          std::ranges::find(layer, "mix", &Assignment::name)->origin,
          " names its own algorithms; give mix or algorithms, not both");
    for (const auto& [name, value, origin] : layer) {
      if (absl::StripAsciiWhitespace(value).empty())
        return UsageError(origin, " needs a value");
      RETURN_IF_ERROR(
          Annotate(FindSetting(name)->assign(value, settings), origin));
    }
  }
  return settings;
}

}  // namespace p11bench
