// The one table of what a task varies by, beside its algorithm, operation and
// size. Names, mixes, messages, results and comparisons all follow from it.

#ifndef P11BENCH_SRC_MODEL_DIMENSIONS_H_
#define P11BENCH_SRC_MODEL_DIMENSIONS_H_

#include <optional>
#include <string>
#include <vector>

#include "src/model/catalogue.h"
#include "src/model/source_traits.h"
#include "src/model/task.h"

namespace p11bench {

// The values that a workload gives each dimension. An empty list was not given.
struct DimensionLists {
  std::vector<int64_t> payload, aad, documents, fields, population;
  std::vector<int64_t> chunk, batch, keys;
  std::vector<KeyChoice> key_choice;
  std::vector<Api> api;
  std::vector<std::string> oaep_hash;
  std::vector<KeyStorage> key_storage;
  std::vector<KeyLookup> key_lookup;
  std::vector<Nanos> added_rtt;
};

// Work is what a request asks for. A setup is one way to do the same work, so
// tasks that differ only in it can be compared.
enum class DimensionKind { kWork, kSetup };

template <typename T>
struct Dimension {
  T unset() const { return Task().*member; }  // Where it does not apply.

  const char* setting;   // The flag, and the key in a plan.
  const char* label;     // In a case's name.
  const char* json_key;  // Null if results have it in a form of its own.
  T Task::*member;
  std::vector<T> DimensionLists::*list;
  T usual;
  bool (*applies_to)(const Algorithm&);
  DimensionKind kind = DimensionKind::kWork;
  // What a source needs for it. Any other ignores it.
  std::optional<SourceTraits::Trait> source_trait{};
};

template <Algorithm::Trait kTrait>
bool HasTrait(const Algorithm& algorithm) {
  return algorithm.Has(kTrait);
}

// In the order of a case's name.
void ForEachDimension(auto visit) {
  using enum Algorithm::Trait;
  using enum DimensionKind;
  using enum SourceTraits::Trait;
  using Count = Dimension<int64_t>;
  using Lists = DimensionLists;
  visit(Count{"payload", "bytes", nullptr, &Task::payload_bytes,
              &Lists::payload, 0,
              [](const Algorithm& each) { return each.default_payload > 0; }});
  visit(Count{"aad", "aad", "aad_bytes", &Task::aad_bytes, &Lists::aad, 0,
              &HasTrait<kAad>});
  visit(Count{"documents", "documents", "documents", &Task::documents,
              &Lists::documents, 1, &HasTrait<kDocuments>});
  visit(Count{"fields", "fields", "fields", &Task::fields, &Lists::fields, 1,
              &HasTrait<kDocuments>});
  visit(Count{"population", "population", "population", &Task::population,
              &Lists::population, 100, &HasTrait<kPopulation>});
  visit(Count{"chunk", "chunk", "chunk_bytes", &Task::chunk_bytes,
              &Lists::chunk, 0, &HasTrait<kMultiPart>});
  visit(Count{"batch", "batch", "batch", &Task::batch, &Lists::batch, 1,
              &HasTrait<kBatches>, kWork, kHasBatches});
  visit(Count{"keys", "keys", "keys", &Task::keys, &Lists::keys, 1,
              &HasTrait<kStoredKey>});
  visit(Dimension<KeyChoice>{"key_choice", "choice", "key_choice",
                             &Task::key_choice, &Lists::key_choice,
                             KeyChoice::kUniform, &HasTrait<kStoredKey>});
  visit(Dimension<Api>{"api", "api", "api", &Task::api, &Lists::api,
                       Api::kClassic, &HasTrait<kMessageApi>, kSetup,
                       kHasMessageApi});
  visit(Dimension<std::string>{"oaep_hash", "hash", nullptr, &Task::oaep_hash,
                               &Lists::oaep_hash, kAutoHash,
                               &HasTrait<kOaepHash>, kSetup});
  visit(Dimension<KeyStorage>{
      "key_storage", "storage", nullptr, &Task::key_storage,
      &Lists::key_storage, KeyStorage::kSession,
      [](const Algorithm& each) { return !each.Has(kNoKey); }, kSetup,
      kStoresKeys});
  visit(Dimension<KeyLookup>{"key_lookup", "lookup", "key_lookup",
                             &Task::key_lookup, &Lists::key_lookup,
                             KeyLookup::kOnce, &HasTrait<kStoredKey>, kSetup,
                             kStoresKeys});
  visit(Dimension<Nanos>{
      "added_rtt", "rtt", nullptr, &Task::added_rtt, &Lists::added_rtt, 0,
      [](const Algorithm&) { return true; }, kSetup, kTakesAddedRtt});
}

}  // namespace p11bench

#endif  // P11BENCH_SRC_MODEL_DIMENSIONS_H_
