#include "src/crypto/checked_operation.h"

#include <algorithm>
#include <random>
#include <utility>
#include <vector>

#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/model/catalogue.h"

namespace p11bench {
namespace {

class PrimitiveOperation : public Operation {
 public:
  PrimitiveOperation(std::unique_ptr<Primitive> primitive, const Scheme& scheme)
      : primitive_(std::move(primitive)),
        input_(*scheme.input),
        makes_objects_(scheme.makes_objects) {}

  absl::Status Explain(Outcome outcome) const override {
    return primitive_->Explain(outcome);
  }
  bool FinishCallsSource() const override { return makes_objects_; }

 protected:
  Outcome ReleaseAfter(Outcome checked) {
    const Outcome released = primitive_->Release();
    return checked.code == Outcome::kWrongBytes || released.ok() ? checked
                                                                 : released;
  }

  const std::unique_ptr<Primitive> primitive_;
  const ByteView input_;
  const bool makes_objects_;
};

class Consumer final : public PrimitiveOperation {
 public:
  Consumer(std::unique_ptr<Primitive> primitive, const Scheme& scheme,
           const Message& message)
      : PrimitiveOperation(std::move(primitive), scheme), message_(message) {
    primitive_->ExpectToOpen(input_.size());
  }

  Outcome Run() override { return primitive_->Consume(input_, message_); }

  Outcome Finish(bool succeeded) override {
    const Outcome checked =
        succeeded ? primitive_->Confirm(input_, message_) : Outcome{};
    return makes_objects_ ? ReleaseAfter(checked) : checked;
  }

 private:
  const Message& message_;
};

class Producer final : public PrimitiveOperation {
 public:
  Producer(std::unique_ptr<Primitive> primitive, const Task& task,
           const Scheme& scheme, const Message& known_good, int worker)
      : PrimitiveOperation(std::move(primitive), scheme),
        scheme_(scheme),
        known_good_(known_good),
        worker_(worker),
        must_differ_(OutputsMustDiffer(task)),
        random_(worker + 1) {
    // Two to write in turn, so that a failed request leaves the last good one.
    pool_.assign(2 + SampleCount(task, worker), Message(MessageCapacity(task)));
    for (Message& message : pool_) samples_.push_back(&message);
    current_ = samples_.back();
    samples_.pop_back();
    last_ = samples_.back();
    samples_.pop_back();
    if (samples_.empty()) next_sample_ = INT64_MAX;
  }

  Outcome Run() override {
    // A call that claims success and writes nothing must not pass on old bytes.
    std::memcpy(current_->storage.data(), &kPoison, sizeof(kPoison));
    return primitive_->Produce(input_, *current_);
  }

  Outcome Finish(bool succeeded) override {
    Outcome checked;
    if (makes_objects_)
      checked =
          ReleaseAfter(succeeded ? primitive_->Settle(*current_) : Outcome{});
    if (!succeeded || !checked.ok()) [[unlikely]]
      return checked;
    if (current_->size >= sizeof(kPoison) &&
        std::memcmp(current_->storage.data(), &kPoison, sizeof(kPoison)) == 0)
        [[unlikely]] {
      return Outcome::Wrong("a call reported success and wrote no output");
    }
    std::swap(current_, last_);
    if (++produced_ >= next_sample_) [[unlikely]]
      KeepSample();
    return {};
  }

  absl::Status Audit() override {
    if (produced_ == 0) return absl::OkStatus();
    samples_.resize(kept_);
    samples_.push_back(last_);
    ASSIGN_OR_RETURN(Opener opener, Opener::For(scheme_, *primitive_, worker_));
    const Message* previous = &known_good_;
    for (const Message* message : samples_) {
      RETURN_IF_ERROR(
          Annotate(opener.Open(*message), "checking a timed output"));
      if (must_differ_ && message->iv == previous->iv && message->size > 0 &&
          SameBytes(message->bytes(), previous->bytes())) {
        return WrongBytes(
            "two requests gave the same output, so an IV or a random value "
            "repeats");
      }
      previous = message;
    }
    return absl::OkStatus();
  }

 private:
  static constexpr uint64_t kPoison = 0x9E3779B97F4A7C15;

  // Opening can cost a private-key operation, and samples cost memory.
  static size_t SampleCount(const Task& task, int worker) {
    constexpr int kSamplingWorkers = 8;
    constexpr size_t kSampleBytes = size_t{256} * 1024;
    if (worker >= kSamplingWorkers) return 0;
    const size_t most = task.key_bits >= 2048 ? 8 : 128;
    return std::clamp<size_t>(kSampleBytes / MessageCapacity(task), 1, most);
  }

  // Keeps the request before the last. Random gaps that widen as the run goes
  // spread the samples over it, and keep step with no periodic fault.
  void KeepSample() {
    const size_t slot = kept_ < samples_.size() ? kept_++ : random_() % kept_;
    std::swap(samples_[slot], current_);
    next_sample_ =
        produced_ + 1 +
        static_cast<int64_t>(random_() % (1 + 2 * produced_ / samples_.size()));
  }

  Message* current_;
  Message* last_;
  int64_t produced_ = 0;
  int64_t next_sample_ = 2;
  const Scheme& scheme_;
  const Message& known_good_;
  const int worker_;
  const bool must_differ_;
  std::minstd_rand random_;
  std::vector<Message> pool_;
  std::vector<Message*> samples_;
  size_t kept_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Operation>> NewCheckedOperation(
    const Task& task, const Scheme& scheme, const Proof& proof, int worker) {
  ASSIGN_OR_RETURN(std::unique_ptr<Primitive> primitive, scheme.make(worker));
  if (task.Consumes())
    return std::make_unique<Consumer>(std::move(primitive), scheme,
                                      *proof.sample);
  return std::make_unique<Producer>(std::move(primitive), task, scheme,
                                    *proof.sample, worker);
}

}  // namespace p11bench
