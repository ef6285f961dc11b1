#include "src/runner/operation_pool.h"

#include <gtest/gtest.h>

#include <atomic>
#include <barrier>
#include <thread>
#include <vector>

namespace p11bench {
namespace {

// Fails if two threads are in it at once.
class Exclusive final : public Operation {
 public:
  Outcome Run() override {
    const bool shared = ++inside_ > 1;
    std::this_thread::yield();
    --inside_;
    return shared ? Outcome{"shared", 1} : Outcome{};
  }
  absl::Status Explain(Outcome outcome) const override {
    return absl::InternalError(outcome.call);
  }

 private:
  std::atomic<int> inside_ = 0;
};

class OperationPoolTest : public testing::Test {
 protected:
  static constexpr int kWorkers = 8;

  static OperationPool::Operations One() {
    OperationPool::Operations one;
    one.push_back(std::make_unique<Exclusive>());
    return one;
  }

  // Each worker calls `while_lent` in each of its requests.
  void Serve(int workers, const std::function<void()>& while_lent) {
    std::vector<std::jthread> threads(workers);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        const std::unique_ptr<Operation> borrower = pool_.NewBorrower();
        for (int request = 0; request < 200; ++request) {
          borrower->Lease();
          EXPECT_TRUE(borrower->Run().ok());
          while_lent();
          borrower->Return();
        }
      });
    }
  }

  int sessions_ = kWorkers;
  int refusals_ = 0;
  OperationPool::Operations operations_ = One();
  OperationPool pool_{
      operations_, kWorkers,
      [this](int index) -> absl::StatusOr<std::unique_ptr<Operation>> {
        if (index < sessions_) return std::make_unique<Exclusive>();
        ++refusals_;
        return absl::ResourceExhaustedError("no more");
      }};
};

TEST_F(OperationPoolTest, GrowsOnlyAsFarAsRequestsOverlap) {
  for (const int workers : {1, 3, kWorkers}) {
    std::barrier together(workers);
    Serve(workers, [&] { together.arrive_and_wait(); });
    EXPECT_EQ(std::ssize(operations_), workers);
  }
}

TEST_F(OperationPoolTest, SharesWhatItHasAfterARefusal) {
  sessions_ = 2;
  Serve(kWorkers, [] { std::this_thread::yield(); });
  EXPECT_LE(operations_.size(), 2);
  EXPECT_EQ(refusals_, pool_.refusal().ok() ? 0 : 1);
}

}  // namespace
}  // namespace p11bench
