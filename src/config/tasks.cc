// Multiplies a workload's lists out into tasks.

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "src/base/errors.h"
#include "src/base/text.h"
#include "src/config/mix.h"
#include "src/config/multiply.h"
#include "src/config/plan.h"
#include "src/model/catalogue.h"
#include "src/model/units.h"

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
  DimensionLists lists = static_cast<const DimensionLists&>(settings);
  lists.payload = Or(lists.payload, {algorithm.default_payload});
  // A visitor's key must outlast C_Finalize.
  if (algorithm.Has(Algorithm::kLogsIn))
    lists.key_storage = Or(lists.key_storage, {KeyStorage::kToken});
  ForEachDimensionInCaseOrder({"api"}, [&](const auto& dimension) {
    if (dimension.applies_to(algorithm))
      tasks.By(Or(lists.*dimension.list, {dimension.usual}), dimension.member);
  });
  ASSIGN_OR_RETURN(std::vector<Task> all, std::move(tasks).Result());
  for (Task& task : all) {
    if (task.keys == 1) task.key_choice = KeyChoice::kUniform;
    task.hash_chosen = !task.oaep_hash.empty() && task.oaep_hash != kAutoHash;
    task.storage_chosen =
        task.key_storage != KeyStorage::kNone && !settings.key_storage.empty();
  }
  return all;
}

absl::Status CheckSizes(const Task& task) {
  if (task.api == Api::kMessage && task.chunk_bytes > 0)
    return UsageError(
        "--api=message sends each request in one call; leave out --chunk, or "
        "give it a workload of its own");
  if (task.batch > 1 && task.BytesPerRequest() > kMaxPayload)
    return UsageError(
        "--batch x --payload comes to ", task.BytesPerRequest(),
        " bytes a request, over the limit of 64 MiB; lower one of them");
  if (task.BytesPerRequest() <= kMaxPayload || task.chunk_bytes > 0)
    return absl::OkStatus();
  if (task.documents > 0)
    return UsageError(
        "--documents x --fields x --payload comes to ", task.BytesPerRequest(),
        " bytes a request, over the limit of 64 MiB; lower one of them");
  return UsageError("--payload: ", FormatSize(task.payload_bytes),
                    " is out of range for ", task.algorithm,
                    "; give a size from 0 to 64 MiB",
                    FindAlgorithm(task.algorithm)->Has(Algorithm::kMultiPart)
                        ? ", or stream it with --chunk=64KiB"
                        : "");
}

std::string SetupBeside(const Task& part, const Task& mix) {
  std::vector<std::string> words;
  if (mix.api != Api::kClassic && part.api != mix.api)
    words.emplace_back("api:message");
  if (mix.hash_chosen && part.oaep_hash != mix.oaep_hash)
    words.push_back("hash:" + mix.oaep_hash);
  if (mix.on_token() && !part.on_token()) words.emplace_back("storage:token");
  if (mix.finds_key() && !part.finds_key())
    words.emplace_back("lookup:per-request");
  return absl::StrJoin(words, ",");
}

Task FitOne(Task task, const SourceSpec& source) {
  ForEachDimension([&](const auto& dimension) {
    if (dimension.source_trait && !source.Has(*dimension.source_trait))
      task.*dimension.member = dimension.unset();
  });
  // A key that was there before this process is a token object.
  if (source.existing_key && task.key_storage != KeyStorage::kNone)
    task.key_storage = KeyStorage::kToken;
  return task;
}

}  // namespace

absl::StatusOr<std::vector<Task>> ExpandTasks(const Settings& settings) {
  if (!settings.mix.empty()) return ExpandMix(settings);
  std::vector<Task> all;
  for (const std::string& name :
       Or(settings.algorithms,
          {"aes-gcm", "rsa-oaep", "rsa-pkcs1", "rsa-aes-wrap"})) {
    ASSIGN_OR_RETURN(const std::vector<Task> tasks,
                     TasksOf(*FindAlgorithm(name), settings));
    all.insert(all.end(), tasks.begin(), tasks.end());
  }
  for (const Task& task : all) RETURN_IF_ERROR(CheckSizes(task));
  return all;
}

bool TakesSetting(const Algorithm& algorithm, const std::string& name) {
  bool takes = true;
  ForEachDimension([&](const auto& dimension) {
    if (dimension.setting == name) takes = dimension.applies_to(algorithm);
  });
  return takes;
}

Task FitToSource(Task task, const SourceSpec& source) {
  // Without its batches a mix is other traffic, and must not be compared.
  if (!source.Has(SourceDescriptor::kHasBatches) &&
      std::ranges::any_of(task.parts,
                          [](const Task& part) { return part.batch > 1; }))
    task.mix_id = Digest(task.mix_id).substr(0, 6);
  // Parts that differ only in what this source ignores are one part.
  for (const Task& given : std::exchange(task.parts, {})) {
    Task part = FitOne(given, source);
    part.mix_id = task.mix_id;
    const auto same = std::ranges::find(task.parts, TaskName(part), &TaskName);
    if (same == task.parts.end()) {
      task.parts.push_back(part);
    } else {
      same->weight += part.weight;
      same->slos.insert(same->slos.end(), part.slos.begin(), part.slos.end());
    }
  }
  task = FitOne(std::move(task), source);
  for (Task& part : task.parts) part.mix_setup = SetupBeside(part, task);
  return task;
}

}  // namespace p11bench
