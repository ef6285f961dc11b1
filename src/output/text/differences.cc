#include "src/output/text/differences.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "src/base/groups.h"
#include "src/base/text.h"
#include "src/judge/merge.h"
#include "src/judge/metrics.h"
#include "src/output/text/numbers.h"

namespace p11bench {
namespace {

struct SetupName {
  bool is_of_source;
  const char* key;
  const char* words;
};
constexpr SetupName kSetupNames[] = {
    {true, "kind", "Kind"},
    {true, "library", "Library"},
    {true, "library_version", "Library version"},
    {true, "module_path", "Module"},
    {true, "cryptoki_version", "PKCS#11 version"},
    {true, "token", "Token"},
    {true, "manufacturer", "Manufacturer"},
    {true, "model", "Model"},
    {true, "firmware", "Firmware"},
    {true, "serial", "Serial"},
    {true, "slot_description", "Slot"},
    {true, "transport", "Transport"},
    {true, "role", "Role"},
    {true, "hardware", "Claims to be hardware"},
    {true, "high_availability", "High availability"},
    {true, "max_sessions", "Most sessions"},
    {true, "protocol", "Protocol"},
    {true, "address", "Address"},
    {true, "server_version", "Server version"},
    {true, "key_manager", "Key manager"},
    {true, "kmip_version", "KMIP version"},
    {true, "http_version", "HTTP version"},
    {true, "tls_version", "TLS version"},
    {true, "tls_cipher", "TLS cipher"},
    {true, "option workers", "Option workers"},
    {true, "option provider", "Option provider"},
    {true, "option properties", "Option properties"},
    {false, "suite", "Suite"},
    {false, "host_name", "Host"},
    {false, "cpu_model", "Processor"},
    {false, "usable_cores", "Usable cores"},
    {false, "kernel", "Kernel"},
    {false, "governor", "Frequency governor"},
    {false, "ranks", "Client processes"},
    {false, "oaep_hash", "Agreed OAEP hash"},
    {false, "p11bench_version", "p11bench version"},
    {false, "window_scale", "Share of each window that the time budget left"}};

std::string Against(const std::string& ours, const std::string& theirs) {
  return ours + " against " + theirs;
}

}  // namespace

std::vector<std::string> SetupDifferences(const CaseId& ours,
                                          const Results& our_results,
                                          const CaseId& theirs,
                                          const Results& their_results) {
  const SourceEntry& our_source = our_results.SourceNamed(ours.source);
  const SourceEntry& their_source = their_results.SourceNamed(theirs.source);
  const Task& our = ours.task;
  const Task& their = theirs.task;
  const auto name = [](auto setting, const char* lacking) -> std::string {
    return *NameOf(setting) != 0 ? NameOf(setting) : lacking;
  };
  const auto delay = [](const Task& task) {
    return task.added_rtt > 0 ? ExactTime(task.added_rtt) : "none";
  };
  // A source that lacks a setting is like the default.
  std::vector<std::string> found = {
      If(MachineOf(our_results.RunAt(ours.run)) !=
             MachineOf(their_results.RunAt(theirs.run)),
         "another machine"),
      If(our.on_token() != their.on_token() && !our_source.is_service &&
             !their_source.is_service,
         Against(name(our.key_storage, "in-memory") + " keys",
                 name(their.key_storage, "in-memory") + " keys")),
      If(our.finds_key() != their.finds_key(),
         "key lookup " + Against(name(our.key_lookup, "none"),
                                 name(their.key_lookup, "none"))),
      If(our.api != their.api,
         Against(
             name(our.api, "") + " API",
             their_source.in_process ? "none" : name(their.api, "") + " API")),
      If(ours.processes != theirs.processes,
         absl::StrCat(ours.processes, " against ", theirs.processes,
                      " processes")),
      If(our.added_rtt != their.added_rtt,
         "simulated round trip " + Against(delay(our), delay(their)))};
  std::erase(found, "");
  return found;
}

std::vector<std::string> Differences(const Point& ours, const Point& theirs,
                                     const Results& results) {
  if (ours.empty() || theirs.empty()) return {};
  const Record& our = *ours.front();
  const Record& their = *theirs.front();
  std::vector<std::string> found =
      SetupDifferences(our.id, results, their.id, results);
  for (const auto& [key, value] : our.method.variant) {
    const auto other = their.method.variant.find(key);
    if (other != their.method.variant.end() && other->second != value)
      found.push_back(VariantName(key) + " " + Against(value, other->second));
  }
  for (const auto& [one, other] : {std::pair{&our, &their}, {&their, &our}}) {
    if (StorageIn(one->method) != KeyStorage::kNone &&
        StorageIn(other->method) == KeyStorage::kNone)
      found.push_back(absl::StrCat(one == &our ? our.id.source : "the baseline",
                                   " has ", NameOf(StorageIn(one->method)),
                                   " keys unasked"));
  }
  if (our.ranks != their.ranks)
    found.push_back(
        Against(Counted(our.ranks, "client"), absl::StrCat(their.ranks)));
  return found;
}

std::vector<std::string> Cautions(const Point& ours, const Point& theirs,
                                  const Results& results) {
  std::vector<std::string> found = Differences(ours, theirs, results);
  for (const Point* point : {&ours, &theirs}) {
    if (AnyRow(*point, &Details::is_disturbed))
      found.push_back(absl::StrCat(
          "measured on a ",
          AnyRow(*point, &Details::client_paused) ? "paused" : "busy",
          " client"));
  }
  return Distinct(found);
}

std::string VariantName(const std::string& key) {
  return key == "oaep_hash" ? "OAEP hash"
         : key == "gcm_iv"  ? "GCM IV"
         : key == "operate" ? "a visit's operation"
                            : absl::StrReplaceAll(key, {{"_", " "}});
}

size_t SetupChangeRank(const SetupChange& change) {
  return std::ranges::find_if(kSetupNames,
                              [&](const SetupName& name) {
                                return name.is_of_source ==
                                           change.is_of_source &&
                                       name.key == change.key;
                              }) -
         std::begin(kSetupNames);
}

std::array<std::string, 3> SetupChangeWords(const SetupChange& change) {
  const size_t rank = SetupChangeRank(change);
  const auto value = [&](const std::string& text) {
    return change.key.starts_with("option ") && text.empty() ? "not set"
           : change.key == "window_scale" && text == "0%" ? "the least allowed"
                                                          : text;
  };
  return {rank < std::size(kSetupNames) ? kSetupNames[rank].words : change.key,
          value(change.before), value(change.after)};
}

std::string OrNotRecorded(const std::string& value) {
  return value.empty() ? "not recorded" : value;
}

}  // namespace p11bench
