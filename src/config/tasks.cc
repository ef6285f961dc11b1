// Multiplies a workload's lists out into tasks.

#include <algorithm>
#include <utility>

#include "src/base/errors.h"
#include "src/base/text.h"
#include "src/config/multiply.h"
#include "src/config/plan.h"
#include "src/model/catalogue.h"

namespace p11bench {
namespace {

std::vector<KeySize> SizesOf(const Algorithm& algorithm,
                             const Settings& settings) {
  const auto sizes_that = [&](auto fit) {
    std::vector<KeySize> sizes;
    std::copy_if(algorithm.sizes.begin(), algorithm.sizes.end(),
                 std::back_inserter(sizes), fit);
    return sizes;
  };
  const bool has_sets = !algorithm.sizes.front().parameter_set.empty();
  if (has_sets && !settings.parameter_sets.empty()) {
    return sizes_that([&](const KeySize& size) {
      return Lists(settings.parameter_sets, size.parameter_set);
    });
  }
  if (algorithm.sizes.size() == 1) return algorithm.sizes;
  if (!has_sets) {
    const std::vector<int64_t> bits =
        Or(settings.key_bits, {128, 256, 2048, 4096});
    return sizes_that(
        [&](const KeySize& size) { return Lists(bits, size.bits); });
  }
  // --key_bits=384 picks a curve; --key_bits=2048 is not about curves at all.
  const std::vector<KeySize> picked = sizes_that(
      [&](const KeySize& size) { return Lists(settings.key_bits, size.bits); });
  return picked.empty() ? algorithm.sizes : picked;
}

absl::StatusOr<std::vector<Task>> TasksOf(const Algorithm& algorithm,
                                          const Settings& settings) {
  std::vector<std::string> operations;
  std::copy_if(algorithm.operations.begin(), algorithm.operations.end(),
               std::back_inserter(operations),
               [&](const std::string& operation) {
                 return settings.operations.empty() ||
                        Lists(settings.operations, operation);
               });

  Product<Task> tasks;
  tasks.By(std::vector{algorithm.name}, &Task::algorithm);
  tasks.By(SizesOf(algorithm, settings), [](Task& task, const KeySize& size) {
    task.key_bits = size.bits;
    task.parameter_set = size.parameter_set;
  });
  tasks.By(operations, &Task::operation);
  if (algorithm.default_payload > 0)
    tasks.By(Or(settings.payload, {algorithm.default_payload}),
             &Task::payload_bytes);
  if (algorithm.Has(Algorithm::kAad))
    tasks.By(Or(settings.aad, {0}), &Task::aad_bytes);
  if (algorithm.Has(Algorithm::kDocuments)) {
    tasks.By(Or(settings.documents, {1}), &Task::documents);
    tasks.By(Or(settings.fields, {1}), &Task::fields);
  }
  if (algorithm.Has(Algorithm::kPopulation))
    tasks.By(Or(settings.population, {100}), &Task::population);
  if (algorithm.Has(Algorithm::kOaepHash)) {
    tasks.By(Or(settings.oaep_hash, {kAutoHash}),
             [](Task& task, const std::string& hash) {
               task.oaep_hash = hash;
               task.hash_chosen = hash != kAutoHash;
             });
  }
  if (!algorithm.Has(Algorithm::kNoKey))
    tasks.By(Or(settings.key_storage, {KeyStorage::kSession}),
             [&](Task& task, KeyStorage storage) {
               task.key_storage = storage;
               task.storage_chosen = !settings.key_storage.empty();
             });
  if (algorithm.Has(Algorithm::kStoredKey))
    tasks.By(Or(settings.key_lookup, {KeyLookup::kOnce}), &Task::key_lookup);
  tasks.By(Or(settings.added_rtt, {0}), &Task::added_rtt);
  return std::move(tasks).Result();
}

}  // namespace

absl::StatusOr<std::vector<Task>> ExpandTasks(const Settings& settings) {
  std::vector<Task> all;
  for (const std::string& name :
       Or(settings.algorithms,
          {"aes-gcm", "rsa-oaep", "rsa-pkcs1", "rsa-aes-wrap"})) {
    ASSIGN_OR_RETURN(const std::vector<Task> tasks,
                     TasksOf(*FindAlgorithm(name), settings));
    all.insert(all.end(), tasks.begin(), tasks.end());
  }
  for (const Task& task : all) {
    if (task.BytesPerRequest() > kMaxPayload) {
      return UsageError(
          "--documents x --fields x --payload comes to ",
          task.BytesPerRequest(),
          " bytes a request, over the limit of 64 MiB; lower one of them");
    }
  }
  return all;
}

Task FitToSource(Task task, const SourceSpec& source) {
  if (!source.Has(SourceDescriptor::kStoresKeys)) {
    task.key_storage = KeyStorage::kNone;
    task.key_lookup = KeyLookup::kNone;
  }
  if (!source.Has(SourceDescriptor::kTakesAddedRtt)) task.added_rtt = 0;
  // A key that was there before this process is a token object.
  if (source.existing_key && task.key_storage != KeyStorage::kNone)
    task.key_storage = KeyStorage::kToken;
  return task;
}

}  // namespace p11bench
