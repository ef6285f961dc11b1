// Proves a scheme right before it is timed, and opens its outputs afterwards.

#ifndef P11BENCH_SRC_CRYPTO_VERIFICATION_H_
#define P11BENCH_SRC_CRYPTO_VERIFICATION_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/crypto/primitive.h"

namespace p11bench {

// Runs `attempt` again while it fails with kUnavailable, a few times, so that a
// sporadic device error is never mistaken for a missing feature. A code that
// nobody knows is a refusal if it comes twice in a row. A source that throttles
// gets pauses, of about 7 s in all.
inline constexpr Nanos kThrottledPause = 100 * kMillisecond;
absl::Status WithRetries(const std::function<absl::Status()>& attempt);

// Whole untimed steps, with their clean-up and retries.
absl::Status ProduceOne(Primitive& primitive, ByteView input, Message& output);
absl::Status ConsumeOne(Primitive& primitive, ByteView input,
                        const Message& message);

// A message that is known to be good, and what it was made from.
struct Sample {
  std::shared_ptr<const Bytes> input;
  std::shared_ptr<const Message> message;
};

// Opens a message that the source produced: with the reference if that knows
// the key, and else with `own`.
class Opener {
 public:
  static absl::StatusOr<Opener> For(const Scheme& scheme, Primitive& own,
                                    int worker);

  absl::Status Open(ByteView input, const Message& message);

  // The same for a message made from `known_good`'s input. If the source can
  // open that one and not this, this one is wrong.
  absl::Status OpenLike(const Sample& known_good, const Message& message);

 private:
  Opener(const Scheme& scheme, Primitive& own) : scheme_(&scheme), own_(&own) {}

  const Scheme* scheme_;
  Primitive* own_;
  std::unique_ptr<Primitive> reference_;
};

// True if `task` must never give the same message twice.
bool OutputsMustDiffer(const Task& task);

inline constexpr char kForgeryAccepted[] = "a forged message was accepted";
inline constexpr char kNotOpened[] =
    "the source's output does not check out in OpenSSL";

// With one bit flipped.
Message Forged(Message message);

struct Proof {
  Verified verified = Verified::kNone;
  Sample sample;
};

absl::StatusOr<Proof> Verify(const Task& task, const Scheme& scheme);

// Other messages of other inputs for a verified scheme to open, so that a
// source cannot pass by remembering one answer.
absl::StatusOr<std::vector<Sample>> MoreSamples(const Task& task,
                                                const Scheme& scheme);

// Told what is being done to the keys, and to how many so far. An error ends
// that.
using KeyProgress =
    std::function<absl::Status(const char* doing, int64_t done)>;

// Uses each of a verified scheme's many keys once, and gives a sample for each.
// Their inputs and IVs are those of `like`, in turn.
absl::StatusOr<std::vector<Sample>> ProveKeys(const Task& task,
                                              const Scheme& scheme,
                                              const std::vector<Sample>& like,
                                              const KeyProgress& progress);

}  // namespace p11bench

#endif  // P11BENCH_SRC_CRYPTO_VERIFICATION_H_
