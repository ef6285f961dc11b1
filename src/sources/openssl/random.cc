// Random bytes, and AES keys, which are no more than that.

#include "src/sources/openssl/random.h"

#include <openssl/rand.h>

#include <algorithm>

#include "src/base/errors.h"
#include "src/sources/openssl/algorithms.h"
#include "src/sources/openssl/implementation.h"

namespace p11bench::openssl {
namespace {

class Random final : public OpensslPrimitive {
 public:
  absl::Status SetUp(const Recipe& recipe) {
    // The generator is the library's, whichever provider a query would pick.
    if (!recipe.properties.empty())
      return Unsupported("random bytes cannot be drawn from a chosen provider");
    key_bytes_ =
        recipe.task.algorithm == "aes-keygen" ? recipe.task.key_bits / 8 : 0;
    return absl::OkStatus();
  }

  Outcome Produce(ByteView input, Message& output) override {
    output.size = key_bytes_ > 0 ? key_bytes_ : input.size();
    const int size = static_cast<int>(output.size);
    return key_bytes_ > 0
               ? OPENSSL_CALL(RAND_priv_bytes, output.storage.data(), size)
               : OPENSSL_CALL(RAND_bytes, output.storage.data(), size);
  }

  Outcome Consume(ByteView /*input*/, const Message& message) override {
    return CheckLooksRandom(message.bytes());
  }

 private:
  size_t key_bytes_ = 0;
};

absl::Status FitsRandom(const Task& task) {
  return task.algorithm == "random" && task.payload_bytes == 0
             ? Unsupported("random takes at least 1 byte")
             : absl::OkStatus();
}

}  // namespace

const Implementation kRandom = {.make = &Make<Random>, .fits = &FitsRandom};

Outcome CheckLooksRandom(ByteView bytes) {
  constexpr size_t kRun = 12;  // This many equal bytes have a chance of 2^-88.
  if (bytes.size() < kRun) return {};
  for (const ByteView end : {bytes.first(kRun), bytes.last(kRun)}) {
    if (std::count(end.begin(), end.end(), end[0]) == kRun)
      return Outcome::Wrong("random bytes are constant");
  }
  return {};
}

}  // namespace p11bench::openssl
