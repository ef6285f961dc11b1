#include "src/run/sources.h"

#include <algorithm>

#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/base/stop.h"
#include "src/base/text.h"
#include "src/crypto/chunker.h"
#include "src/crypto/primitive.h"
#include "src/model/parts.h"
#include "src/output/console.h"
#include "src/runner/workers.h"

namespace p11bench {
namespace {

absl::Status ForEach(
    Sources& sources,
    const std::function<absl::Status(SupervisedSource&)>& step) {
  for (SupervisedSource& source : sources) {
    absl::Status status = Stop::requested() ? Interrupted() : step(source);
    if (IsInterrupted(status)) return Interrupted();
    const SourceSpec& spec = source.spec();
    if (!spec.name.empty() || sources.size() > 1)
      status = Annotate(status, spec.name.empty() ? spec.address : spec.name);
    RETURN_IF_ERROR(status);
  }
  return absl::OkStatus();
}

int64_t BufferBytes(const Task& whole, int64_t workers, bool in_process) {
  int64_t bytes = 0;
  for (const Task& task : Ingredients(whole)) {
    const auto capacity = static_cast<int64_t>(MessageCapacity(task));
    // A worker has two outputs and a buffer to check them in, or one buffer to
    // decrypt into; the rest is the payloads, kept outputs and references.
    bytes += (task.Consumes() ? workers + 6 : 3 * workers + 5) * capacity +
             task.aad_bytes;
    if (task.is_streamed())
      bytes +=
          (workers + 3) * (3 * task.InputBytes() + int64_t{Chunker::kMostHeld});
    // Each key has a sample. A library also needs a context for each key and
    // worker.
    constexpr int64_t kContext = 4096;
    if (task.keys > 1)
      bytes += task.keys *
               (capacity +
                (in_process ? workers * (kContext + task.InputBytes()) : 0));
  }
  return bytes;
}

struct Demand {
  int64_t workers = 0;
  int64_t bytes = 0;
  int64_t available = 0;
};
using DemandByHost = std::map<std::string, Demand>;

void AddDemand(const CaseId& id, const SupervisedSource& source,
               DemandByHost& by_host) {
  const std::vector<RunnerShare> shares = source.Shares(id.load);
  for (const auto& [load, runners_on_host, client, cap] : shares) {
    const int workers =
        WorkersFor(source.spec(), load.concurrency,
                   source.spec().Has(SourceDescriptor::kInProcess),
                   std::max(1, client->cores / runners_on_host))
            .workers;
    Demand& demand = by_host[client->host];
    demand = {demand.workers + workers,
              demand.bytes +
                  BufferBytes(ShareOfKeys(id.task, shares.size(), 0), workers,
                              source.spec().Has(SourceDescriptor::kInProcess)),
              client->memory};
  }
}

absl::Status CheckBuffers(const CaseId& id, const DemandByHost& by_host) {
  for (const auto& [host, demand] : by_host) {
    if (demand.bytes <= demand.available) continue;
    return UsageError(id.Name(), " needs ", demand.bytes >> 20,
                      " MiB of buffers for its ", demand.workers, " workers",
                      by_host.size() > 1 ? " on " + Printable(host) : "",
                      ", and ", demand.available >> 20,
                      " MiB of memory is available; lower --payload, ",
                      id.task.keys > 1 ? "--keys, " : "",
                      "--concurrency or the source's workers option");
  }
  return absl::OkStatus();
}

}  // namespace

Sources Supervise(const std::vector<SourceSpec>& specs,
                  std::vector<Links> links, Credentials& credentials) {
  Sources sources;
  for (size_t index = 0; index < specs.size(); ++index)
    sources
        .emplace_back(index, specs[index], std::move(links[index]), credentials)
        .is_only_source = specs.size() == 1;
  return sources;
}

std::vector<SourceSpec> SpecsOf(const Sources& sources) {
  std::vector<SourceSpec> specs;
  for (const SupervisedSource& source : sources) specs.push_back(source.spec());
  return specs;
}

absl::Status CheckMemory(Plan& plan, const Sources& sources) {
  for (SweepGroup& group : plan.groups) {
    DemandByHost together;
    for (const Sweep& sweep : group) {
      const SupervisedSource& source = sources[sweep.source_index];
      if (source.spec().Has(SourceDescriptor::kHasNoBuffers)) continue;
      const CaseId heaviest = sweep.Heaviest();
      DemandByHost alone;
      AddDemand(heaviest, source, alone);
      AddDemand(heaviest, source, together);
      RETURN_IF_ERROR(CheckBuffers(heaviest, alone));
    }
    if (CheckBuffers(group.front().base, together).ok()) continue;
    for (Sweep& sweep : group) sweep.patience.takes_turns = false;
  }
  return absl::OkStatus();
}

void SetLowestCaps(const Plan& plan, Sources& sources) {
  for (const SweepGroup& group : plan.groups) {
    for (const Sweep& sweep : group) {
      const double cap = sweep.base.load.max_rate;
      double& lowest = sources[sweep.source_index].lowest_cap;
      if (cap > 0 && (lowest == 0 || cap < lowest)) lowest = cap;
    }
  }
}

void KeepSessionsFor(std::span<const SweepGroup> left, Sources& sources) {
  for (SupervisedSource& source : sources) source.later_sessions = 0;
  for (const SweepGroup& group : left) {
    for (const Sweep& sweep : group) {
      int64_t& most = sources[sweep.source_index].later_sessions;
      most = std::max(most, sweep.Heaviest().load.concurrency);
    }
  }
  for (SupervisedSource& source : sources) {
    const auto shares_token = [&](const SupervisedSource& other) {
      return &other != &source && source.SharesTokenWith(other);
    };
    if (source.lowest_cap > 0 || std::ranges::any_of(sources, shares_token))
      source.later_sessions = 0;
  }
}

absl::Status AttachAll(Sources& sources) {
  for (const SupervisedSource& source : sources) {
    for (const std::string& name : source.spec().ignored)
      Complain(absl::StrCat("note: the attribute ", Quoted(name),
                            " is taken for a vendor's, and ignored"));
  }
  RETURN_IF_ERROR(ForEach(sources, [](SupervisedSource& source) {
    return source.runners().ReadSecrets();
  }));
  RETURN_IF_ERROR(ForEach(sources, [](SupervisedSource& source) {
    return source.runners().Attach(source.lowest_cap);
  }));
  std::vector<SourceSpec> specs = SpecsOf(sources);
  for (size_t index = 0; index < specs.size(); ++index) {
    if (specs[index].name.empty())
      specs[index].name = NameFromLabel(sources[index].Describe().info.label);
  }
  RETURN_IF_ERROR(MakeNamesUnique(specs));
  for (size_t index = 0; index < specs.size(); ++index)
    sources[index].Rename(specs[index].name);
  return absl::OkStatus();
}

absl::Status LogInAll(Sources& sources) {
  // Each kind of source has variables of its own.
  std::map<const SourceDescriptor*, int> lacking;
  for (const SupervisedSource& source : sources)
    lacking[source.spec().descriptor] +=
        source.runners().lacks_secret() ? 1 : 0;
  RETURN_IF_ERROR(ForEach(sources, [&](SupervisedSource& source) {
    return source.runners().lacks_secret()
               ? source.runners().AskForSecrets(
                     lacking[source.spec().descriptor] == 1)
               : absl::OkStatus();
  }));
  return ForEach(sources, [](SupervisedSource& source) {
    return source.runners().LogIn();
  });
}

}  // namespace p11bench
