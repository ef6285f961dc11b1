// The source that does nothing, and so shows the harness's own floor.

#include "src/base/errors.h"
#include "src/sources/key_source.h"

namespace p11bench {
namespace {

class NullOperation final : public Operation {
 public:
  explicit NullOperation(const Nanos& delay) : delay_(delay) {}

  Outcome Run() override {
    if (delay_ > 0) SleepFor(delay_);
    return {};
  }

  absl::Status Explain(Outcome outcome) const override {
    return Failure(outcome.call);
  }

 private:
  const Nanos& delay_;
};

class NullSource final : public KeySource {
 public:
  explicit NullSource(const SourceSpec& /*spec*/) {}

  absl::StatusOr<SourceInfo> Attach() override {
    SourceInfo info;
    info.summary =
        "does nothing, so its figures are the cost of p11bench itself";
    return info;
  }

  absl::StatusOr<PreparedTask> Prepare(const Task& task) override {
    return PreparedTask{
        .new_operation =
            [this](int) { return std::make_unique<NullOperation>(delay_); },
        .variant = {},
        .verified = Verified::kNone,
        .in_process = task.added_rtt == 0};
  }

  void SimulateRoundTrip(Nanos delay) override { delay_ = delay; }

 private:
  alignas(kCacheLine) Nanos delay_ = 0;
};

}  // namespace

const SourceDescriptor& NullDescriptor() {
  using enum SourceTraits::Trait;
  static const auto& descriptor = *new SourceDescriptor{
      .kind = "null",
      .help = "Does nothing, to show the cost of p11bench itself.",
      .traits = kTakesAddedRtt | kHasNoBuffers,
      .create = &Create<NullSource>};
  return descriptor;
}

}  // namespace p11bench
