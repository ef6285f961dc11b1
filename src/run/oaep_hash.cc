#include "src/run/oaep_hash.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "absl/strings/str_join.h"
#include "src/base/errors.h"
#include "src/base/stop.h"
#include "src/crypto/mix.h"
#include "src/model/parts.h"

namespace p11bench {
namespace {

struct OaepTask {
  Task task;
  const Sweep* sweep;  // Whose task is the same, or its mix.
};

// True only if the source shows that it has OAEP, but not with SHA-256.
bool NeedsSha1(SupervisedSource& source, const std::vector<OaepTask>& tasks,
               ResultsKeeper& keeper) {
  // Too few for the source to be given up before its first case.
  int deaths_left = 3;
  // A death says nothing of the hash, so it earns one more try.
  const auto check = [&](const OaepTask& each, const char* hash) {
    Task task = WithFewKeys(each.task, 1);
    task.oaep_hash = hash;
    absl::Status status;
    for (int tries = 0; tries < 2; ++tries) {
      status = source.Check(task).status();
      if (each.sweep->base.task.is_mix()) status = InPart(each.task, status);
      // These fail a case now. If the other hash works, nothing else would show
      // them.
      if (HasWrongBytes(status) || absl::IsAborted(status))
        keeper.AddEarlyFailure(*each.sweep, status);
      if (!absl::IsAborted(status)) break;
      --deaths_left;
    }
    return status;
  };
  std::set<std::string> broken;
  for (const OaepTask& each : tasks) {
    const Task& task = each.task;
    if (deaths_left <= 0 || Stop::requested()) break;
    if (broken.contains(task.operation)) continue;
    const absl::Status sha256 = check(each, "sha256");
    if (sha256.ok()) return false;
    const absl::Status sha1 = check(each, "sha1");
    // A module that refuses SHA-256 and fails with SHA-1 has at least taken it.
    if (sha1.ok() ||
        (absl::IsUnimplemented(sha256) && !absl::IsUnimplemented(sha1)))
      return true;
    // Its own case will report the failure.
    if (!absl::IsUnimplemented(sha256)) broken.insert(task.operation);
  }
  return false;
}

// Empty if the plan has no need of one. `lacking` names the sources that have
// no SHA-256.
std::string AgreeOnHash(const Plan& plan, Sources& sources,
                        ResultsKeeper& keeper,
                        std::vector<std::string>& lacking) {
  std::map<size_t, std::vector<OaepTask>> tasks;
  for (const SweepGroup& group : plan.groups) {
    for (const Sweep& sweep : group) {
      for (const Task& task : Ingredients(sweep.base.task)) {
        if (task.oaep_hash == kAutoHash)
          tasks[sweep.source_index].push_back({task, &sweep});
      }
    }
  }
  for (const auto& [index, own] : tasks) {
    if (NeedsSha1(sources[index], own, keeper))
      lacking.push_back(sources[index].spec().name);
  }
  return tasks.empty() || Stop::requested() ? ""
         : lacking.empty()                  ? "sha256"
                                            : "sha1";
}

}  // namespace

std::string SettleOaepHash(Plan& plan, Sources& sources, ResultsKeeper& keeper,
                           std::string& hash) {
  std::vector<std::string> lacking;
  if (hash != "sha1" && hash != "sha256")
    hash = AgreeOnHash(plan, sources, keeper, lacking);
  if (hash.empty()) return "";
  const auto settle = [&](Task& task) {
    if (task.oaep_hash == kAutoHash) task.oaep_hash = hash;
  };
  for (SweepGroup& group : plan.groups) {
    for (Sweep& sweep : group) {
      settle(sweep.base.task);
      std::ranges::for_each(sweep.base.task.parts, settle);
    }
  }
  return absl::StrCat(
      "OAEP hash: ", hash == "sha1" ? "SHA-1 (sha1)" : "SHA-256 (sha256)",
      " on every source",
      lacking.empty() ? ""
                      : ", because SHA-256 does not work on " +
                            absl::StrJoin(lacking, " or "),
      ".\n");
}

}  // namespace p11bench
