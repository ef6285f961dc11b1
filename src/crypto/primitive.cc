#include "src/crypto/primitive.h"

#include "src/crypto/batch.h"

namespace p11bench {

size_t MessageCapacity(const Task& task) {
  if (task.batch > 1)
    return task.batch * (sizeof(BatchEntry) + MessageCapacity(ItemOf(task)));
  constexpr size_t kLongestPostQuantum = 4627;  // An ML-DSA-87 signature.
  constexpr size_t kFraming = 128;              // IVs, tags, padding and DER.
  const bool post_quantum = task.key_bits == 0 && !task.parameter_set.empty();
  return (task.is_streamed() ? 0 : task.BytesPerRequest()) +
         (post_quantum ? kLongestPostQuantum : task.key_bits / 4) +
         kFraming * (1 + task.documents * (1 + task.fields));
}

}  // namespace p11bench
