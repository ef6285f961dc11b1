#include "src/link/shares.h"

#include <algorithm>
#include <map>
#include <string>

namespace p11bench {

std::vector<RunnerShare> SplitLoad(const Load& total, const Links& links) {
  const int64_t active =
      total.needs_one_runner
          ? 1
          : std::min<int64_t>(std::ssize(links), total.concurrency);
  std::map<std::string, int> on_host;
  for (int64_t link = 0; link < active; ++link)
    ++on_host[links[link]->client().host];
  std::vector<RunnerShare> shares;
  for (int64_t link = 0; link < active; ++link) {
    const Client& client = links[link]->client();
    Load& load =
        shares.emplace_back(RunnerShare{total, on_host[client.host], &client})
            .load;
    load.concurrency = Share(total.concurrency, active, link);
    // Equal rates interleave evenly. But where few may be in flight, a runner
    // with fewer would queue requests that the source had room for.
    constexpr int kFewInFlight = 20;
    load.rate = total.concurrency < kFewInFlight * active
                    ? total.rate * static_cast<double>(load.concurrency) /
                          static_cast<double>(total.concurrency)
                    : total.rate / static_cast<double>(active);
    load.max_rate =
        total.max_rate * (total.kind == LoadKind::kRate
                              ? load.rate / total.rate
                              : static_cast<double>(load.concurrency) /
                                    static_cast<double>(total.concurrency));
    load.phase = static_cast<double>(link) / static_cast<double>(active);
  }
  return shares;
}

Task ShareOfKeys(Task task, size_t runners, size_t index) {
  const auto share = [&](int64_t keys) {
    return std::max<int64_t>(1, Share(keys, static_cast<int64_t>(runners),
                                      static_cast<int64_t>(index)));
  };
  task.keys = share(task.keys);
  for (Task& part : task.parts) part.keys = share(part.keys);
  return task;
}

}  // namespace p11bench
