#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <utility>
#include <vector>

#include "src/base/errors.h"
#include "src/base/machine.h"
#include "src/base/pacer.h"
#include "src/base/status_macros.h"
#include "src/base/stop.h"
#include "src/crypto/checked_operation.h"
#include "src/crypto/kept_outputs.h"
#include "src/crypto/spot_check.h"
#include "src/model/catalogue.h"

namespace p11bench {
namespace {

// How an output is known to be right.
enum class Way {
  kAlone,     // It has no other half, so the primitive examines it.
  kCompared,  // It must equal the known one.
  kOpened,    // Some are kept, and opened after the load.
  kOpenedAtOnce,
};

Way WayOf(const Task& task, const Scheme& scheme) {
  // Comparing more would slow OpenSSL, which is the reference anyway.
  constexpr int64_t kLongestComparedInProcess = 1024;
  if (scheme.opens_every_output) return Way::kOpenedAtOnce;
  const Algorithm& algorithm = *FindAlgorithm(task.algorithm);
  if (algorithm.operations.size() == 1)
    return algorithm.Has(Algorithm::kDeterministic) ? Way::kCompared
                                                    : Way::kAlone;
  return algorithm.Has(Algorithm::kDeterministic) &&
                 (!scheme.in_process || algorithm.Has(Algorithm::kSignature) ||
                  task.payload_bytes <= kLongestComparedInProcess ||
                  task.is_streamed())
             ? Way::kCompared
             : Way::kOpened;
}

// Of 8,192 outputs, eight are bad if a module spoils one in a thousand.
size_t OutputsToKeep(const Task& task, const Scheme& scheme) {
  const size_t bytes = size_t{1} << (scheme.in_process ? 19 : 25);
  return std::clamp<size_t>(bytes / MessageCapacity(task), 1,
                            scheme.in_process ? 256 : 8192);
}

// Readying OpenSSL's copy of an RSA key costs more than opening an output, so a
// thousand workers share a few.
struct SharedOpener {
  std::mutex in_use;
  std::optional<Opener> opener;
};

struct Shared {
  Task task;
  std::shared_ptr<const Scheme> scheme;
  std::vector<Sample> known_good;  // By key.
  std::shared_ptr<Repeats> repeats;
  std::shared_ptr<KeyDeck> keys;
  Way way = Way::kOpened;
  std::optional<KeptOutputs> kept{};
  SpotCheck spot_check{};
  std::vector<SharedOpener> openers{static_cast<size_t>(UsableCores())};
};

// How many outputs an audit may open.
class Allowance {
 public:
  Allowance(Shared& shared, const AuditBudget& budget) {
    const Scheme& scheme = *shared.scheme;
    const Algorithm& algorithm = *FindAlgorithm(shared.task.algorithm);
    if (!scheme.in_process && !scheme.reference.consumes) {
      // Each costs the source a call, or three if it makes a key to examine.
      const bool makes_key = algorithm.operations.front() == "wrap";
      const int64_t stride = scheme.check_calls > 0 ? 200 : makes_key ? 60 : 20;
      least_ = std::max<int64_t>(1, budget.requests / stride);
      among_ = shared.kept->Count();
    } else if (shared.task.key_bits >= 2048 &&
               !algorithm.Has(Algorithm::kSignature)) {
      // A private-key operation costs a hundred times the request.
      least_ = scheme.in_process ? 16 : 1 + 99 / shared.task.batch;
      until_ =
          MonotonicNow() + (scheme.in_process ? budget.time / 10 : budget.time);
    }
  }

  bool Covers(int64_t opening) const {
    // Spread out, since the first to be offered are also the earliest made.
    if (costs_calls()) return opening * least_ % among_ < least_;
    return opening < least_ || MonotonicNow() < until_;
  }
  bool costs_calls() const { return among_ > 0; }

 private:
  int64_t least_ = INT64_MAX;
  Nanos until_ = 0;
  int64_t among_ = 0;  // All the outputs, if opening one costs a call.
};

class Producer final : public CheckedOperation {
 public:
  Producer(std::unique_ptr<Primitive> primitive,
           std::unique_ptr<Primitive> reference, std::shared_ptr<Shared> shared,
           int worker)
      : CheckedOperation(std::move(primitive), worker, shared->keys.get(),
                         shared->scheme->in_process),
        reference_(std::move(reference)),
        shared_(std::move(shared)),
        scheme_(*shared_->scheme),
        input_(*shared_->known_good[0].input),
        size_(shared_->known_good[0].message->size),
        worker_(worker),
        offerer_{std::minstd_rand(MonotonicNow() + worker)},
        buffers_{Message(MessageCapacity(shared_->task)),
                 Message(MessageCapacity(shared_->task))} {
    for (Message& buffer : buffers_)
      buffer.iv = shared_->known_good[0].message->iv;
    // OpenSSL's first few show a broken generator; all of them would slow it.
    if (OutputsMustDiffer(shared_->task) && !scheme_.caller_chooses_iv)
      prints_wanted_ = scheme_.in_process ? 1024 : Repeats::kMost;
  }

  Outcome Run() override {
    if (keys_ != nullptr) [[unlikely]]
      RETURN_IF_FAILED(primitive_->UseKey(current_->key = hand_.Draw()));
    // A call that claims success and writes nothing must not pass on old bytes.
    std::memcpy(current_->storage.data(), &kPoison, sizeof(kPoison));
    return primitive_->Produce(input_, *current_);
  }

  Outcome Finish(bool succeeded) override {
    if (succeeded && SkipsFinish()) return {};
    if (!succeeded || to_pass_ == 0 || current_->size != size_ || IsUnwritten())
        [[unlikely]]
      return ExamineAndWipe(succeeded);
    if (--to_pass_ == 0) Wipe();
    return {};
  }

  absl::Status SetChecking(Checking checking) override {
    const bool by_source = !scheme_.reference.consumes;
    // Under a cap, the source's own checks must wait for their turns.
    if (shared_->way != Way::kOpened || scheme_.in_process ||
        (checking == Checking::kAsItGoes && by_source && Pacer::is_capped()))
      return absl::OkStatus();
    checking_ = checking;
    most_to_pass_ = 0;
    if (checking == Checking::kAsItGoes && !by_source)
      return shared_->spot_check.GetReady(scheme_, *primitive_,
                                          shared_->known_good[0]);
    ASSIGN_OR_RETURN(own_opener_, Opener::For(scheme_, *primitive_, worker_));
    return absl::OkStatus();
  }

  absl::Status Audit(const AuditBudget& budget) override {
    shared_->repeats->Add(
        std::span(prints_).first(std::exchange(print_count_, 0)));
    if (!holds_one_) return absl::OkStatus();
    const Allowance allowance(*shared_, budget);
    const auto is_over = [&] {
      return !budget.may_call_source() &&
             (allowance.costs_calls() || MonotonicNow() > budget.deadline);
    };
    if (is_over()) return absl::OkStatus();
    SharedOpener own;
    SharedOpener& place =
        scheme_.reference.consumes
            ? shared_->openers[worker_ % shared_->openers.size()]
            : own;
    const std::lock_guard lock(place.in_use);
    if (!place.opener) {
      ASSIGN_OR_RETURN(place.opener,
                       Opener::For(scheme_, *primitive_, worker_));
    }
    Opener& opener = *place.opener;
    KeptOutputs& kept = *shared_->kept;
    const int64_t calls = primitive_->Calls();
    const auto open = [&](const Message& message, bool measured) {
      if (Stop::requested() && budget.may_call_source()) return Interrupted();
      const absl::Status opened =
          opener.OpenLike(shared_->known_good[message.key], message);
      checks_.outputs += measured && opened.ok() ? 1 : 0;
      // A passing fault of the source only leaves this one unchecked.
      return absl::IsUnavailable(opened)
                 ? absl::OkStatus()
                 : Annotate(opened, "checking a timed output");
    };
    while (const KeptOutputs::Kept* output = kept.Next()) {
      if (is_over()) return absl::OkStatus();
      if (allowance.Covers(kept.CountOpening())) {
        RETURN_IF_ERROR(open(output->message, output->measured));
      } else if (!allowance.costs_calls()) {
        break;
      }
    }
    // So that no worker goes unchecked, where that costs the source nothing.
    if (!allowance.costs_calls() || allowance.Covers(kept.CountOpening()))
      RETURN_IF_ERROR(open(*held_, held_was_measured_));
    checks_.upkeep_calls += primitive_->Calls() - calls;
    return absl::OkStatus();
  }

  bool FinishCallsSource() const override {
    return scheme_.makes_objects || own_opener_;
  }

 private:
  static constexpr uint64_t kPoison = 0x9E3779B97F4A7C15;

  bool IsUnwritten() const {
    return std::memcmp(current_->storage.data(), &kPoison, sizeof(kPoison)) ==
               0 &&
           current_->size >= sizeof(kPoison);
  }

  // So that a call which writes only part of its output cannot pass on what the
  // last one wrote. Under a new IV no old bytes would pass.
  [[gnu::noinline]] void Wipe() {
    if (scheme_.in_process ||
        (scheme_.caller_chooses_iv && shared_->way == Way::kOpened))
      return;
    std::ranges::fill(current_->storage, filler_ = ~filler_);
    current_->secret = {};
  }

  // Apart from Finish, whose usual path then saves no registers.
  [[gnu::noinline]] Outcome ExamineAndWipe(bool succeeded) {
    const Outcome examined = Examine(succeeded);
    Wipe();
    return examined;
  }

  Outcome Examine(bool succeeded) {
    if (keys_ != nullptr && succeeded && measuring())
      keys_->NoteUsed(current_->key);
    const bool examined = succeeded && IsSampled(scheme_.check_calls);
    if (scheme_.makes_objects)
      RETURN_IF_FAILED(Counted([&] {
        return ReleaseAfter(examined ? primitive_->Settle(*current_)
                                     : Outcome{});
      }));
    if (!examined) return {};
    if (IsUnwritten())
      return Outcome::Wrong("a call reported success and wrote no output");
    if (current_->size != size_ && !scheme_.length_varies)
      return Outcome::Wrong("an output has the wrong length");
    if (prints_wanted_ > 0) NoteNovelty();
    if (shared_->way == Way::kOpened) return OpenOrKeep();
    if (shared_->way == Way::kAlone) {
      RETURN_IF_FAILED(primitive_->Consume(input_, *current_));
    } else if (shared_->way == Way::kOpenedAtOnce) {
      if (!ConsumeOne(*reference_, input_, *current_).ok())
        return Outcome::Wrong(kNotOpened);
    } else if (const Message& known =
                   *shared_->known_good[current_->key].message;
               !SameBytes(current_->bytes(), known.bytes()) ||
               current_->secret != known.secret) {
      return Outcome::Wrong(
          "an output differs from the one that this input must give");
    }
    checks_.outputs += measuring() ? 1 : 0;
    return {};
  }

  void NoteNovelty() {
    prints_[print_count_++] = Repeats::PrintOf(primitive_->Novelty(*current_));
    --prints_wanted_;
    if (print_count_ < prints_.size()) return;
    print_count_ = 0;
    if (!shared_->repeats->Add(prints_)) prints_wanted_ = 0;
  }

  Outcome OpenOrKeep() {
    // This one is examined only for its length, in a buffer that was not wiped.
    if (to_pass_ > 0) {
      --to_pass_;
      return {};
    }
    const std::optional<absl::Status> opened = OpenIfDue();
    if (opened && HasWrongBytes(*opened)) return Outcome::Wrong(kNotOpened);
    if (opened && opened->ok()) {
      checks_.outputs += measuring() ? 1 : 0;
    } else if (to_next_offer_ > 0) {
      --to_next_offer_;
    } else {
      Keep();
    }
    if (prints_wanted_ > 0 || scheme_.makes_objects || keys_ != nullptr)
      return {};
    if (scheme_.in_process) {
      SkipFinishes(std::exchange(to_next_offer_, 0));
    } else {
      to_pass_ = std::min(to_next_offer_, most_to_pass_);
      to_next_offer_ -= to_pass_;
    }
    return {};
  }

  std::optional<absl::Status> OpenIfDue() {
    if (checking_ == Checking::kAfterLoad) return std::nullopt;
    const Sample& known_good = shared_->known_good[current_->key];
    if (!own_opener_) {
      // Reading the clock after each would slow a very fast module.
      const Nanos now = MonotonicNow();
      most_to_pass_ = now - std::exchange(looked_at_, now) <
                              10 * kMicrosecond * (1 + most_to_pass_)
                          ? 63
                          : 0;
      return shared_->spot_check.OpenIfDue(now, known_good, *current_);
    }
    if (checking_ == Checking::kAsItGoes && !IsSampled(3)) return std::nullopt;
    absl::Status opened;
    (void)Counted([&] {
      opened = own_opener_->OpenLike(known_good, *current_);
      return Outcome{};
    });
    return opened;
  }

  // Holds on to this output and offers the one that it held. So every worker
  // has one for the audit, however few are kept.
  void Keep() {
    std::swap(current_, held_);
    const bool was_measured = std::exchange(held_was_measured_, measuring());
    if (!std::exchange(holds_one_, true)) return shared_->kept->CountHolder();
    to_next_offer_ = shared_->kept->Offer(*current_, was_measured, offerer_);
    current_->iv = shared_->known_good[0].message->iv;
  }

  const std::unique_ptr<Primitive> reference_;  // Only to open each at once.
  const std::shared_ptr<Shared> shared_;
  const Scheme& scheme_;
  const ByteView input_;
  const size_t size_;
  int64_t to_pass_ = 0;        // Outputs that need no examining.
  int64_t to_next_offer_ = 0;  // Further ones, which are not to be kept.
  int64_t most_to_pass_ = INT32_MAX;
  Checking checking_ = Checking::kAfterLoad;
  std::optional<Opener> own_opener_;  // Unless the spot check serves.
  Nanos looked_at_ = 0;
  uint8_t filler_ = 0;
  bool held_was_measured_ = false;
  bool holds_one_ = false;
  const int worker_;
  KeptOutputs::Offerer offerer_;
  std::array<Message, 2> buffers_;
  Message* current_ = buffers_.data();
  Message* held_ = &buffers_[1];
  size_t prints_wanted_ = 0;
  size_t print_count_ = 0;
  std::array<uint64_t, 64> prints_{};
};

}  // namespace

OperationFactory Producers(const Task& task,
                           std::shared_ptr<const Scheme> scheme,
                           std::vector<Sample> known_good,
                           std::shared_ptr<Repeats> repeats,
                           std::shared_ptr<KeyDeck> keys) {
  const auto shared = std::make_shared<Shared>();
  shared->task = task;
  shared->way = WayOf(task, *scheme);
  if (shared->way == Way::kOpened)
    shared->kept.emplace(OutputsToKeep(task, *scheme), MessageCapacity(task));
  shared->scheme = std::move(scheme);
  shared->known_good = std::move(known_good);
  shared->repeats = std::move(repeats);
  shared->keys = std::move(keys);
  return [shared](int worker) -> absl::StatusOr<std::unique_ptr<Operation>> {
    ASSIGN_OR_RETURN(std::unique_ptr<Primitive> primitive,
                     shared->scheme->make(worker));
    std::unique_ptr<Primitive> reference;
    if (shared->way == Way::kOpenedAtOnce) {
      ASSIGN_OR_RETURN(reference, shared->scheme->reference.make(worker));
    }
    return std::make_unique<Producer>(std::move(primitive),
                                      std::move(reference), shared, worker);
  };
}

}  // namespace p11bench
