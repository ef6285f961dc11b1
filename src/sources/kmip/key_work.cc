#include "src/sources/kmip/key_work.h"

#include <algorithm>
#include <array>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "src/base/errors.h"
#include "src/base/stop.h"
#include "src/base/text.h"
#include "src/crypto/verification.h"

namespace p11bench::kmip {
namespace {

using service::Explain;
using service::KeyMakingSource;
using service::RemoteKey;

Outcome CreateCounted(KeyMakingSource& source, KmipConnection& line,
                      const KeyRequest& request, RemoteKey& key) {
  return source.NewKey(kCreate.name, key,
                       [&] { return CreateKey(line, request, key); });
}

// Going on after a key that will not go would fill the server.
absl::Status ExplainAfter(bool key_is_stuck, Outcome outcome) {
  const absl::Status status = Explain(outcome);
  return key_is_stuck && !outcome.is_wrong() ? SourceLost(status) : status;
}

class Generator final : public Primitive {
 public:
  Generator(KeyMakingSource& source, KmipConnection& line, Task task,
            const KeyRequest& request)
      : source_(source),
        line_(line),
        task_(std::move(task)),
        request_(request) {}

  Outcome Produce(ByteView /*input*/, Message& /*output*/) override {
    return CreateCounted(source_, line_, request_, key_);
  }

  // The message stands for the key, so that a repeated one shows.
  Outcome Settle(Message& output) override {
    const std::string& id = key_.public_id.empty() ? key_.id : key_.public_id;
    // Somebody else's key must not be read.
    RETURN_IF_FAILED(GetAttributes(line_, {&id, 1}, /*all=*/true));
    const ObjectFacts facts = FactsIn(line_.payload());
    if (facts.NameFrom(key_.name).empty())
      return Outcome::Wrong("a new key's identifier is that of another object");
    if (facts.bits.value_or(request_.bits) != request_.bits)
      return Outcome::Wrong("a new key has the wrong size");
    std::string essence = key_.name;
    openssl::Key value;
    if (const Outcome got = GetKey(line_, id, request_, value); got.ok()) {
      if (!service::CheckKeySize(task_, value).ok())
        return Outcome::Wrong("a new key has the wrong size");
      essence = std::string(AsText(
          value.pair != nullptr ? openssl::EncodeKey(value) : value.secret));
    } else if (service::MeaningOf(got) != service::Meaning::kUnsupported) {
      return got;
    }
    return service::SetOutput(AsBytes(Digest(essence)), output);
  }

  Outcome Release() override {
    const Outcome gone =
        source_.Discard(line_, key_, /*confirms=*/releases_++ % 32 == 0);
    key_is_stuck_ = !gone.ok();
    return gone;
  }

  int64_t Calls() const override { return line_.calls(); }
  absl::Status Explain(Outcome outcome) const override {
    return ExplainAfter(key_is_stuck_, outcome);
  }

 private:
  KeyMakingSource& source_;
  KmipConnection& line_;
  const Task task_;
  const KeyRequest request_;
  RemoteKey key_;
  int64_t releases_ = 0;
  bool key_is_stuck_ = false;
};

struct Population {
  Population(KeyMakingSource& source, KmipConnection& line,
             const KeyRequest& request)
      : source(source), line(line), request(request) {}
  Population(const Population&) = delete;
  ~Population() {
    for (RemoteKey& key : keys) (void)source.Discard(line, key);
  }

  KeyMakingSource& source;
  KmipConnection& line;
  const KeyRequest request;
  service::RemoteKeys keys;
};

class Lifecycle final : public Operation {
 public:
  enum Step : size_t {
    kCreateStep,
    kListStep,
    kGetStep,
    kRenameStep,
    kDeleteStep,
    kSteps
  };

  Lifecycle(std::shared_ptr<Population> population, KmipConnection& line,
            int worker)
      : population_(std::move(population)),
        source_(population_->source),
        line_(line),
        random_(worker + 1) {}
  ~Lifecycle() override { (void)source_.Discard(line_, own_key_); }

  // Workers start at different steps, so that every moment sees the whole mix.
  absl::Status StartAt(size_t step) {
    if ((step_ = step % kSteps) == kCreateStep) return absl::OkStatus();
    RETURN_IF_ERROR(service::Retried([&] {
      return CreateCounted(source_, line_, population_->request, own_key_);
    }));
    return service::Retried([&] { return ConfirmOwnKey(); });
  }

  Outcome Run() override {
    set_part(step_);
    switch (step_) {
      case kCreateStep:
        return CreateCounted(source_, line_, population_->request, own_key_);
      case kListStep:
        return Locate(line_, {.type = kSymmetricKey}, found_);
      case kGetStep:
        sought_ = &population_->keys[random_() % population_->keys.size()];
        RETURN_IF_FAILED(Locate(line_, {.name = sought_->name}, found_));
        return found_.empty() ? Outcome{}
                              : GetAttributes(line_, {found_.data(), 1});
      case kRenameStep:
        return Rename(line_, own_key_.id, own_key_.name, own_key_.name + "r");
      default:
        return Destroy(line_, own_key_.id);
    }
  }

  Outcome Finish(bool succeeded) override {
    const int64_t calls = line_.calls();
    const size_t ran = std::exchange(step_, (step_ + 1) % kSteps);
    const Outcome checked = succeeded ? Check(ran) : Outcome{};
    // The later steps need a key that is known to be this worker's.
    const bool is_in_doubt = (ran == kCreateStep || ran == kRenameStep) &&
                             (!succeeded || !checked.ok());
    Outcome gone;
    if (ran == kDeleteStep || is_in_doubt) {
      step_ = kCreateStep;
      key_is_stuck_ = !(gone = source_.Discard(line_, own_key_)).ok();
    }
    if (measuring()) {
      checks_[ran].upkeep_calls += line_.calls() - calls;
      checks_[ran].outputs += succeeded && checked.ok() ? 1 : 0;
    }
    return Outcome::Of(checked, gone);
  }

  std::vector<Checks> checks() const override {
    return {checks_.begin(), checks_.end()};
  }
  absl::Status Explain(Outcome outcome) const override {
    return ExplainAfter(key_is_stuck_, outcome);
  }
  bool FinishCallsSource() const override { return true; }
  std::vector<std::string> Parts() const override {
    return {"create", "list", "get", "rename", "delete"};
  }

 private:
  Outcome Check(size_t step) {
    // A server may cut a listing short at this length.
    constexpr size_t kPage = 1000;
    if (step == kCreateStep) return ConfirmOwnKey();
    if (step == kRenameStep) return ConfirmOwnKey("r");
    if (step == kListStep)
      return found_.size() >= std::min(kPage, population_->keys.size())
                 ? Outcome{}
                 : Outcome::Wrong("a listing lacks keys");
    if (step == kGetStep)
      return found_.size() == 1 &&
                     FactsIn(line_.payload()).NameFrom(sought_->name) ==
                         sought_->name
                 ? Outcome{}
                 : Outcome::Wrong("a search by name gave another key or none");
    const Outcome read = GetAttributes(line_, {&own_key_.id, 1});
    if (!read.ok() && service::MeaningOf(read) != service::Meaning::kNotFound &&
        service::MeaningOf(read) != service::Meaning::kUnsupported)
      return {};
    const ObjectFacts facts = FactsIn(line_.payload());
    if (!facts.is_destroyed() && !facts.NameFrom(own_key_.name).empty())
      return Outcome::Wrong("a deleted key is still there");
    source_.NoteDestroyed(own_key_);
    return {};
  }

  Outcome ConfirmOwnKey(const char* suffix = "") {
    RETURN_IF_FAILED(GetAttributes(line_, {&own_key_.id, 1}));
    own_key_.is_new = false;
    return Lists(FactsIn(line_.payload()).names, own_key_.name + suffix)
               ? Outcome{}
               : Outcome::Wrong("a key lacks the name that it was given");
  }

  const std::shared_ptr<Population> population_;
  KeyMakingSource& source_;
  KmipConnection& line_;
  std::minstd_rand random_;
  RemoteKey own_key_;
  const RemoteKey* sought_ = nullptr;
  std::vector<std::string> found_;
  size_t step_ = kCreateStep;
  std::array<Checks, kSteps> checks_{};
  bool key_is_stuck_ = false;
};

absl::Status CheckOneCycle(const std::shared_ptr<Population>& population) {
  Lifecycle lifecycle(population, population->line, 0);
  for (size_t step = 0; step < Lifecycle::kSteps; ++step) {
    const Outcome ran = lifecycle.Run();
    const Outcome finished = lifecycle.Finish(ran.ok());
    RETURN_IF_ERROR(lifecycle.Explain(Outcome::Of(ran, finished)));
  }
  return absl::OkStatus();
}

}  // namespace

std::unique_ptr<Primitive> NewGenerator(KeyMakingSource& source,
                                        KmipConnection& line, const Task& task,
                                        const KeyRequest& request) {
  return std::make_unique<Generator>(source, line, task, request);
}

absl::StatusOr<PreparedTask> PrepareLifecycle(
    KeyMakingSource& source, KmipConnection& line, const Task& task,
    const KeyRequest& request,
    std::function<absl::StatusOr<service::Connection*>(int worker)>
        connection_of) {
  const auto population = std::make_shared<Population>(source, line, request);
  while (std::ssize(population->keys) < task.population) {
    if (Stop::requested()) return Interrupted();
    RemoteKey& key = population->keys.emplace_back();
    RETURN_IF_ERROR(service::Retried(
        [&] { return CreateCounted(source, line, request, key); }));
  }
  RETURN_IF_ERROR(WithRetries([&] { return CheckOneCycle(population); }));
  return PreparedTask{
      .new_operation =
          [population, connection_of = std::move(connection_of)](
              int worker) -> absl::StatusOr<std::unique_ptr<Operation>> {
        ASSIGN_OR_RETURN(service::Connection* const own, connection_of(worker));
        auto lifecycle = std::make_unique<Lifecycle>(
            population, static_cast<KmipConnection&>(*own), worker);
        RETURN_IF_ERROR(lifecycle->StartAt(worker));
        return lifecycle;
      },
      .variant = {},
      .verified = Verified::kChecked};
}

}  // namespace p11bench::kmip
