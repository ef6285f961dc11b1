#include "src/crypto/batch.h"

#include <cstring>
#include <memory>
#include <utility>

#include "src/base/status_macros.h"

namespace p11bench {
namespace {

class ItemLoop final : public Primitive {
 public:
  ItemLoop(const Task& task, std::unique_ptr<Primitive> single)
      : items_(task), single_(std::move(single)) {
    single_->ExpectToOpen(task.payload_bytes);
  }

  Outcome UseKey(size_t key) override { return single_->UseKey(key); }

  Outcome Produce(ByteView input, Message& output) override {
    Message* item = items_.messages().data();
    for (const ByteView part : items_.Split(input))
      RETURN_IF_FAILED(single_->Produce(part, *item++));
    return items_.Pack(output);
  }

  Outcome Consume(ByteView input, const Message& message) override {
    items_.Unpack(message);
    const Message* item = items_.messages().data();
    for (const ByteView part : items_.Split(input)) {
      RETURN_IF_FAILED(single_->Consume(part, *item));
      RETURN_IF_FAILED(single_->Confirm(part, *item++));
    }
    return {};
  }

  absl::Status Explain(Outcome outcome) const override {
    return single_->Explain(outcome);
  }

 private:
  BatchItems items_;
  const std::unique_ptr<Primitive> single_;
};

}  // namespace

Task ItemOf(Task task) {
  task.batch = 1;
  return task;
}

BatchItems::BatchItems(const Task& task)
    : inputs_(task.batch),
      messages_(task.batch, Message(MessageCapacity(ItemOf(task)))) {}

std::span<const ByteView> BatchItems::Split(ByteView input) {
  const size_t size = input.size() / inputs_.size();
  for (size_t item = 0; item < inputs_.size(); ++item)
    inputs_[item] = input.subspan(item * size, size);
  return inputs_;
}

Outcome BatchItems::Pack(Message& batch) const {
  batch.offset = messages_.size() * sizeof(BatchEntry);
  batch.size = 0;
  uint8_t* entries = batch.storage.data();
  for (const Message& item : messages_) {
    // The items' inputs differ, so their ciphertexts would hide this.
    if (item.iv_size > 0 && &item != messages_.data() &&
        item.iv == (&item - 1)->iv)
      return Outcome::Wrong("two items of a batch have the same IV");
    const BatchEntry entry{static_cast<uint32_t>(item.size),
                           static_cast<uint32_t>(item.iv_size), item.iv};
    std::memcpy(entries, &entry, sizeof(entry));
    entries += sizeof(entry);
    std::memcpy(&batch.storage[batch.offset + batch.size], item.bytes().data(),
                item.size);
    batch.size += item.size;
  }
  return {};
}

void BatchItems::Unpack(const Message& batch) {
  const uint8_t* entries = batch.storage.data();
  const uint8_t* bytes = batch.bytes().data();
  for (Message& item : messages_) {
    BatchEntry entry;
    std::memcpy(&entry, entries, sizeof(entry));
    entries += sizeof(entry);
    item.iv = entry.iv;
    item.iv_size = entry.iv_size;
    item.size = entry.size;
    std::memcpy(item.storage.data(), bytes, item.size);
    bytes += item.size;
  }
}

PrimitiveFactory ItemByItem(const Task& task, PrimitiveFactory make) {
  if (task.batch == 1) return make;
  return [task, make = std::move(make)](
             int worker) -> absl::StatusOr<std::unique_ptr<Primitive>> {
    ASSIGN_OR_RETURN(std::unique_ptr<Primitive> single, make(worker));
    return std::make_unique<ItemLoop>(task, std::move(single));
  };
}

}  // namespace p11bench
