// Cases whose requests are of several kinds: mixes, key-lifecycle and visits.

#ifndef P11BENCH_SRC_MODEL_PARTS_H_
#define P11BENCH_SRC_MODEL_PARTS_H_

#include <span>
#include <string>
#include <vector>

#include "src/model/sweep.h"
#include "src/model/task.h"

namespace p11bench {

inline constexpr size_t kMaxParts = 20;

// Some of a case's requests, or a step of each, with a row of its own.
struct Part {
  std::string key;  // In a Measurement.
  Task task;
  double share = 0;  // Of the requests. 0 for a step.
};

// In the order of their rows. Empty for most tasks.
std::vector<Part> PartsOf(const Task& whole);

// `trial` with the task of the part that has `key`; "" is the whole.
Trial TrialOfPart(Trial trial, const std::string& key);

// What a source must be able to do: a mix's parts, or else the task itself.
std::span<const Task> Ingredients(const Task& task);

// True for the row of one step of a session, a login or a visit.
bool IsStep(const Task& task);

// True for a step, or for some of a case's requests. The throughput of either
// follows from the whole's, and is not its own speed.
bool IsPart(const Task& task);

// Its algorithm, or "mix" and the id of the mix that it is or is part of.
std::string KindOf(const Task& task);

// What a whole has in common with its parts, so that they count as one case.
std::string FamilyOf(const CaseId& id);

// A part's name without its mix.
std::string PartName(Task part);

// The one limit that holds wherever any of these does.
Slo Loosest(const std::vector<Slo>& slos);

// Over all its ingredients, apart from single ones.
int64_t ManyKeysOf(const Task& task);

// With at most `most` keys for each ingredient.
Task WithFewKeys(Task task, int64_t most);

}  // namespace p11bench

#endif  // P11BENCH_SRC_MODEL_PARTS_H_
