#include "src/runner/request_facts.h"

#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

#include "src/base/pacer.h"
#include "src/base/status_macros.h"
#include "src/base/stop.h"
#include "src/crypto/mix.h"
#include "src/model/parts.h"

namespace p11bench {
namespace {

int64_t TimesBlocked() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

absl::StatusOr<RequestFacts> FactsOfOne(const KeySource& source,
                                        const PreparedTask& prepared) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Operation> operation,
                   prepared.new_operation(0));
  RETURN_IF_ERROR(operation->SetChecking(Checking::kAtOnce));
  // Such parts come in a fixed order, and each is tried once.
  const std::vector<std::string> parts = operation->StepTimes().empty()
                                             ? operation->Parts()
                                             : std::vector<std::string>();
  const int wanted = parts.empty() ? 3 : static_cast<int>(parts.size());
  RequestFacts facts;
  int succeeded = 0;
  int blocked = 0;
  const Nanos start = Pacer::Now();
  for (int attempt = 0;
       attempt < 20 * wanted && succeeded < wanted && !Stop::requested();
       ++attempt) {
    Pacer::AwaitCall();
    const Pacer::InRequest counted;
    const int64_t trips_before = source.RoundTrips().value_or(0);
    const int64_t blocked_before = TimesBlocked();
    const Nanos began = MonotonicNow();
    const Outcome ran = operation->Run();
    const Nanos took = MonotonicNow() - began;
    const bool did_block = TimesBlocked() > blocked_before;
    const auto trips = static_cast<double>(
        source.RoundTrips().value_or(did_block ? 1 : 0) - trips_before);
    const absl::Status status = WholeRequest(*operation, ran);
    if (EndsCase(status)) return status;
    if (!status.ok()) continue;
    ++succeeded;
    facts.quickest = std::min(facts.quickest, took);
    blocked += did_block ? 1 : 0;
    facts.round_trips[parts.empty() ? "" : parts[operation->part()]] = trips;
    if (parts.empty() && Pacer::Now() - start > 200 * kMillisecond) break;
  }
  if (!parts.empty()) {
    double sum = 0;
    for (const auto& [part, trips] : facts.round_trips) sum += trips;
    facts.round_trips[""] = sum / wanted;
  }
  facts.blocks = 2 * blocked >= succeeded;
  return facts;
}

}  // namespace

absl::StatusOr<RequestFacts> RequestFactsOf(const KeySource& source,
                                            const Task& task,
                                            const PreparedTask& prepared) {
  if (!task.is_mix()) return FactsOfOne(source, prepared);
  RequestFacts whole{.round_trips = {}, .quickest = 0};
  size_t index = 0;
  for (const auto& [key, part, share] : PartsOf(task)) {
    absl::StatusOr<RequestFacts> own =
        FactsOfOne(source, prepared.parts[index++]);
    RETURN_IF_ERROR(InPart(part, own.status()));
    whole.parts[key] = *own;
    whole.blocks |= own->blocks;
    whole.round_trips[""] +=
        share * (whole.round_trips[key] = own->round_trips[""]);
    whole.quickest =
        whole.quickest == kNever || own->quickest == kNever
            ? kNever
            : whole.quickest +
                  std::llround(share * static_cast<double>(own->quickest));
  }
  return whole;
}

absl::Status WholeRequest(Operation& operation, Outcome ran) {
  const Outcome finished = operation.Finish(ran.ok());
  return ran.ok() && finished.ok()
             ? absl::OkStatus()
             : operation.Explain(Outcome::Of(ran, finished));
}

}  // namespace p11bench
