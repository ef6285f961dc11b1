#include "src/link/shares.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>

namespace p11bench {

namespace {

void KeepWithinCaps(const Load& total, std::vector<RunnerShare>& shares) {
  double caps = 0;
  double bursts = kMaxRate;  // A second. Runners send theirs together.
  bool fits = true;
  for (const RunnerShare& share : shares) {
    caps += share.cap;
    bursts = std::min(bursts,
                      share.cap / static_cast<double>(share.load.concurrency));
    fits &= share.load.rate <= share.cap;
  }
  if (bursts >= 1) bursts = std::floor(bursts);
  for (RunnerShare& share : shares) {
    share.load.max_rate =
        total.kind == LoadKind::kBurst
            ? bursts * static_cast<double>(share.load.concurrency)
            : share.cap;
    if (!fits) share.load.rate = total.rate * share.cap / caps;
  }
}

}  // namespace

double ShareOfCap(double cap, size_t runners, size_t index) {
  return runners == 1 ? cap
                      : static_cast<double>(Share(static_cast<int64_t>(cap),
                                                  static_cast<int64_t>(runners),
                                                  static_cast<int64_t>(index)));
}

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
    // In whole numbers, unless some share would be 0, which means no cap.
    shares.back().cap =
        total.max_rate < static_cast<double>(active)
            ? total.max_rate / static_cast<double>(active)
            : ShareOfCap(links.size() > 1 ? std::floor(total.max_rate)
                                          : total.max_rate,
                         active, link);
    load.phase = static_cast<double>(link) / static_cast<double>(active);
  }
  if (total.max_rate > 0) KeepWithinCaps(total, shares);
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
