// Several items in one request, as one input and one message.

#ifndef P11BENCH_SRC_CRYPTO_BATCH_H_
#define P11BENCH_SRC_CRYPTO_BATCH_H_

#include <cstdint>
#include <span>
#include <vector>

#include "src/crypto/primitive.h"

namespace p11bench {

// A batch's message starts with one of these for each item. Its bytes are the
// items' own, end to end, so that a forgery always changes one of them.
struct BatchEntry {
  uint32_t size = 0;
  uint32_t iv_size = 0;
  IvCounter::Iv iv{};
};

// The task of one item.
Task ItemOf(Task task);

// Room for the items of one request.
class BatchItems {
 public:
  explicit BatchItems(const Task& task);

  // Cuts a request's input into equal parts.
  std::span<const ByteView> Split(ByteView input);
  Outcome Pack(Message& batch) const;
  void Unpack(const Message& batch);

  std::span<Message> messages() { return messages_; }

 private:
  std::vector<ByteView> inputs_;
  std::vector<Message> messages_;
};

// Does a batch with primitives that know only single items. For checking.
PrimitiveFactory ItemByItem(const Task& task, PrimitiveFactory make);

}  // namespace p11bench

#endif  // P11BENCH_SRC_CRYPTO_BATCH_H_
