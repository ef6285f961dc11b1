#include "src/crypto/primitive_ring.h"

#include <optional>
#include <utility>
#include <vector>

#include "src/base/status_macros.h"

namespace p11bench {
namespace {

class PrimitiveRing final : public Primitive {
 public:
  PrimitiveRing(KeyedFactory make, std::vector<std::unique_ptr<Primitive>> made)
      : make_(std::move(make)),
        made_(std::move(made)),
        current_(made_.front().get()) {}

  Outcome UseKey(size_t key) override {
    if (key < made_.size()) {
      current_ = made_[key].get();
      return {};
    }
    absl::StatusOr<std::unique_ptr<Primitive>> made = make_(key);
    if (!made.ok()) return {"readying a key", 1};
    current_ = (passing_ = *std::move(made)).get();
    return {};
  }

  Outcome Produce(ByteView input, Message& output) override {
    return current_->Produce(input, output);
  }
  Outcome Settle(Message& output) override { return current_->Settle(output); }
  Outcome Consume(ByteView input, const Message& message) override {
    if (current_ == passing_.get())
      current_->ExpectToOpen(input_bytes_.value_or(0));
    return current_->Consume(input, message);
  }
  Outcome Confirm(ByteView input, const Message& message) override {
    return current_->Confirm(input, message);
  }
  Outcome Release() override { return current_->Release(); }
  void ExpectToOpen(size_t input_bytes) override {
    if (std::exchange(input_bytes_, input_bytes) == input_bytes) return;
    for (const auto& primitive : made_) primitive->ExpectToOpen(input_bytes);
  }
  ByteView opened() const override { return current_->opened(); }
  ByteView Novelty(const Message& output) const override {
    return current_->Novelty(output);
  }
  absl::Status Explain(Outcome outcome) const override {
    return current_->Explain(outcome);
  }

 private:
  const KeyedFactory make_;
  const std::vector<std::unique_ptr<Primitive>> made_;
  std::unique_ptr<Primitive> passing_;
  Primitive* current_;
  std::optional<size_t> input_bytes_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Primitive>> NewPrimitiveRing(KeyedFactory make,
                                                            size_t ready) {
  std::vector<std::unique_ptr<Primitive>> made;
  while (made.size() < std::max<size_t>(1, ready)) {
    ASSIGN_OR_RETURN(std::unique_ptr<Primitive> primitive, make(made.size()));
    made.push_back(std::move(primitive));
  }
  return std::make_unique<PrimitiveRing>(std::move(make), std::move(made));
}

}  // namespace p11bench
