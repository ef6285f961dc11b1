#include "src/sources/key_source.h"

#include <algorithm>
#include <random>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/base/stop.h"
#include "src/base/text.h"
#include "src/crypto/checked_operation.h"
#include "src/crypto/mix.h"
#include "src/crypto/verification.h"
#include "src/model/catalogue.h"
#include "src/model/parts.h"
#include "src/sources/envelope.h"

namespace p11bench {

absl::StatusOr<PreparedTask> KeySource::PrepareCase(const Task& task) {
  Expect(Ingredients(task));
  if (!task.is_mix()) return Prepare(task);

  PreparedTask whole{.new_operation = {},
                     .variant = {},
                     .verified = Verified::kOpenssl,
                     .in_process = true};
  std::vector<MixedPart> mixed;
  for (const Part& part : PartsOf(task)) {
    absl::StatusOr<PreparedTask> prepared = Prepare(part.task);
    RETURN_IF_ERROR(InPart(part.task, prepared.status()));
    mixed.push_back({part, prepared->new_operation});
    whole.variant.insert(prepared->variant.begin(), prepared->variant.end());
    whole.fallbacks.insert(prepared->fallbacks.begin(),
                           prepared->fallbacks.end());
    whole.verified = std::min(whole.verified, prepared->verified);
    whole.in_process &= prepared->in_process;
    // Each worker holds one session for the other parts, and opens one more.
    if (prepared->most_workers > 0)
      whole.most_workers = (prepared->most_workers + 1) / 2;
    whole.parts.push_back(*std::move(prepared));
  }
  whole.new_operation = Mixed(std::move(mixed), whole.in_process);
  return whole;
}

void SchemeSource::Expect(std::span<const Task> tasks) {
  cache_.remove_if(
      [&](const Cached& each) { return !Lists(tasks, each.task); });
}

void SchemeSource::ForgetScheme(const Task& task) {
  cache_.remove_if([&](const Cached& each) { return each.task == task; });
}

bool SchemeSource::HasSchemeFor(const Task& task) const {
  return std::ranges::count(cache_, task, &Cached::task) > 0;
}

absl::StatusOr<SchemeSource::Cached*> SchemeSource::CachedFor(
    const Task& task) {
  if (const auto found = std::ranges::find(cache_, task, &Cached::task);
      found != cache_.end())
    return &*found;
  const bool envelope =
      FindAlgorithm(task.algorithm)->Has(Algorithm::kDocuments);
  ASSIGN_OR_RETURN(Scheme built,
                   envelope ? EnvelopeScheme(task,
                                             [this](const Task& part) {
                                               return BuildScheme(part);
                                             })
                            : BuildScheme(task));
  if (!task.oaep_hash.empty()) built.variant["oaep_hash"] = task.oaep_hash;
  return &cache_.emplace_back(
      Cached{task, std::make_shared<const Scheme>(std::move(built))});
}

absl::Status SchemeSource::AddKeys(const std::vector<Sample>& like,
                                   Cached& cached) {
  const Task& task = cached.task;
  if (!cached.scheme->add_key)
    return Unsupported("it needs ", task.keys,
                       " keys, and the source names an existing one");
  Nanos told_at = MonotonicNow();
  const KeyProgress progress = [&](const char* doing, int64_t done) {
    if (MonotonicNow() - told_at > kSecond / 4) {
      told_at = MonotonicNow();
      on_progress(absl::StrCat(doing, " keys, ", done, " of ", task.keys,
                               ", for ", task.algorithm, "/", task.operation));
    }
    return Stop::requested() ? Interrupted() : absl::OkStatus();
  };
  for (int64_t key = 1; key < task.keys; ++key) {
    RETURN_IF_ERROR(progress("making", key));
    RETURN_IF_ERROR(cached.scheme->add_key(key));
  }
  // A lookup may read every key, so one for each could take hours.
  const absl::Cleanup restorer = [this] { SkipLookups(false); };
  ASSIGN_OR_RETURN(cached.by_key,
                   ProveKeys(task, *cached.scheme, like,
                             [&](const char* doing, int64_t key) {
                               SkipLookups(key > 1 && key + 1 < task.keys);
                               return progress(doing, key);
                             }));
  return absl::OkStatus();
}

absl::StatusOr<PreparedTask> SchemeSource::Prepare(const Task& task) {
  ASSIGN_OR_RETURN(Cached* const cached, CachedFor(task));
  const std::shared_ptr<const Scheme> scheme = cached->scheme;
  ASSIGN_OR_RETURN(const Proof proof, Verify(task, *scheme));
  PreparedTask prepared{.new_operation = {},
                        .variant = scheme->variant,
                        .verified = proof.verified,
                        .in_process = scheme->in_process,
                        .fallbacks = scheme->fallbacks,
                        .makes_objects = scheme->makes_objects};
  if (task.Consumes() && cached->more_samples.empty()) {
    ASSIGN_OR_RETURN(cached->more_samples, MoreSamples(task, *scheme));
  }
  std::vector<Sample> samples = cached->more_samples;
  samples.push_back(proof.sample);
  if (task.keys > 1) {
    if (absl::Status added = cached->by_key.empty() ? AddKeys(samples, *cached)
                                                    : absl::OkStatus();
        !added.ok()) {
      ForgetScheme(task);
      return added;
    }
    samples = cached->by_key;
    prepared.keys = std::make_shared<KeyDeck>(task, std::random_device()());
  }
  if (!task.Consumes()) prepared.repeats = cached->repeats;
  prepared.new_operation =
      task.Consumes()
          ? Consumers(task, scheme, std::move(samples), prepared.keys)
          : Producers(task, scheme, std::move(samples), prepared.repeats,
                      prepared.keys);
  return prepared;
}

}  // namespace p11bench
