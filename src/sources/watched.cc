#include "src/sources/watched.h"

#include <memory>
#include <utility>

#include "src/base/status_macros.h"
#include "src/sources/activity.h"

namespace p11bench {
namespace {

class WatchedPrimitive final : public Primitive {
 public:
  WatchedPrimitive(std::unique_ptr<Primitive> inner, const char* name,
                   bool slow, std::function<void()> on_produce)
      : inner_(std::move(inner)),
        name_(name),
        slow_(slow),
        on_produce_(std::move(on_produce)) {}

  Outcome UseKey(size_t key) override { return inner_->UseKey(key); }

  Outcome Produce(ByteView input, Message& output) override {
    const CallScope scope(name_, slow_);
    ++calls_;
    if (on_produce_) on_produce_();
    return inner_->Produce(input, output);
  }
  Outcome Settle(Message& output) override {
    const CallScope scope(name_);
    return inner_->Settle(output);
  }
  Outcome Consume(ByteView input, const Message& message) override {
    const CallScope scope(name_);
    ++calls_;
    return inner_->Consume(input, message);
  }
  Outcome Confirm(ByteView input, const Message& message) override {
    return inner_->Confirm(input, message);
  }
  Outcome Release() override {
    const CallScope scope(name_);
    return inner_->Release();
  }
  void ExpectToOpen(size_t input_bytes) override {
    inner_->ExpectToOpen(input_bytes);
  }
  ByteView opened() const override { return inner_->opened(); }
  int64_t Calls() const override { return calls_; }
  absl::Status Explain(Outcome outcome) const override {
    return inner_->Explain(outcome);
  }

 private:
  const std::unique_ptr<Primitive> inner_;
  const char* const name_;
  const bool slow_;
  const std::function<void()> on_produce_;
  int64_t calls_ = 0;
};

}  // namespace

PrimitiveFactory Watched(PrimitiveFactory make, const char* name, bool slow,
                         const std::function<void()>& on_produce) {
  return [=, make = std::move(make)](
             int worker) -> absl::StatusOr<std::unique_ptr<Primitive>> {
    const CallScope scope(name);
    ASSIGN_OR_RETURN(std::unique_ptr<Primitive> inner, make(worker));
    return std::make_unique<WatchedPrimitive>(std::move(inner), name, slow,
                                              on_produce);
  };
}

}  // namespace p11bench
