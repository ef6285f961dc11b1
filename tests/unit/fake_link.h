#ifndef P11BENCH_TESTS_UNIT_FAKE_LINK_H_
#define P11BENCH_TESTS_UNIT_FAKE_LINK_H_

#include <algorithm>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "src/base/errors.h"
#include "src/link/runner_link.h"
#include "tests/unit/observations.h"

namespace p11bench {

// A simulated device, as all the fake links to it see it. It serves 100
// requests a second, however many users it has.
struct FakeDevice {
  template <typename Kind>
  int64_t Count() const {
    return std::ranges::count_if(requests, [](const Request& request) {
      return std::holds_alternative<Kind>(request);
    });
  }

  // Makes requests of one kind fail, once `after` of them have passed.
  template <typename Kind>
  void Fail(const absl::Status& status, int64_t after = 0, int64_t times = 1) {
    faults.emplace_back([=, this](const Request& request) {
      const int64_t number = Count<Kind>();
      return std::holds_alternative<Kind>(request) && number > after &&
                     number <= after + times
                 ? status
                 : absl::OkStatus();
    });
  }

  SourceInfo info;
  std::vector<std::function<absl::Status(const Request&)>> faults;
  std::vector<Request> requests;
  int busy = 0;  // Links with a request in hand.
  int most_busy = 0;
  absl::Status health;
  Balance balance;
  Contention contention;  // During its turns.
};

// Answers after being asked more than once, and takes no time.
class FakeLink final : public RunnerLink {
 public:
  FakeLink(FakeDevice& device, int rank, Client client)
      : device_(device), rank_(rank), client_(std::move(client)) {}

  void Send(const Request& request, bool /*cleans_up*/) override {
    device_.requests.push_back(request);
    device_.most_busy = std::max(device_.most_busy, ++device_.busy);
    reply_ = Answer(request);
    polls_ = 0;
  }

  std::optional<Reply> Poll(Nanos /*patience*/) override {
    if (polls_++ < lag) return std::nullopt;
    --device_.busy;
    return reply_;
  }

  int rank() const override { return rank_; }
  const Client& client() const override { return client_; }
  absl::Status health() const override { return device_.health; }

  int lag = 1;  // Polls that find no answer yet.

 private:
  Reply Answer(const Request& request) {
    if (std::holds_alternative<request::Account>(request))
      return device_.balance;
    const bool closes = std::holds_alternative<request::Close>(request);
    if (std::holds_alternative<request::Attach>(request)) alive_ = true;
    if (closes && !std::exchange(alive_, false)) return reply::NotRunning{};
    for (const auto& fault : device_.faults) {
      const absl::Status status = fault(request);
      alive_ &= !absl::IsAborted(status);
      if (!status.ok()) return reply::Error{status};
    }
    if (std::holds_alternative<request::Attach>(request)) return device_.info;
    if (std::holds_alternative<request::Check>(request)) return Method{};
    if (const auto* prepare = std::get_if<request::Prepare>(&request))
      users_ = prepare->load.concurrency;
    if (const auto* turn = std::get_if<request::Turn>(&request)) {
      Observation burst = Steady(100, 10 * kMillisecond);
      burst.measurement.bursts = 1;
      burst.measurement.window = 10 * kMillisecond;
      if (turn->counts) turns_.measurement.Append(burst.measurement);
      return burst;
    }
    if (std::holds_alternative<request::Audit>(request) &&
        turns_.measurement.window > 0) {
      turns_.contention = device_.contention;
      return std::exchange(turns_, {});
    }
    if (std::holds_alternative<request::Audit>(request))
      return reply::NothingCounted{};
    if (!std::holds_alternative<request::Measure>(request))
      return reply::Done{};
    Observation steady = Steady(100, users_ * 10 * kMillisecond);
    steady.measurement.served.fill(100 / kSlices);
    return steady;
  }

  FakeDevice& device_;
  const int rank_;
  const Client client_;
  Reply reply_;
  int polls_ = 0;
  bool alive_ = false;
  int64_t users_ = 0;
  Observation turns_;
};

}  // namespace p11bench

#endif  // P11BENCH_TESTS_UNIT_FAKE_LINK_H_
