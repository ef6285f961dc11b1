// An equal mix of create, list, get, rename and delete over a steady population
// of keys. The population is only read; each worker renames and deletes the one
// key that it created, so workers never race, and no other object is touched.

#include <random>
#include <utility>

#include "src/base/errors.h"
#include "src/base/interruption.h"
#include "src/base/status_macros.h"
#include "src/crypto/verification.h"
#include "src/sources/pkcs11/algorithms.h"
#include "src/sources/pkcs11/implementation.h"

namespace p11bench::pkcs11 {
namespace {

constexpr size_t kLabelDigits = 7;

// Ends `label` with a letter and a number, in place.
void NumberLabel(Bytes& label, char letter, int64_t number) {
  const auto digits = label.end() - kLabelDigits;
  for (auto digit = label.end(); digit != digits; number /= 10)
    *--digit = '0' + number % 10;
  *(digits - 1) = letter;
}

// The ID ends as the label does. Some tokens keep one key for each ID.
void NumberKey(Attributes& attributes, char letter, int64_t number) {
  NumberLabel(attributes[CKA_LABEL], letter, number);
  NumberLabel(attributes[CKA_ID], letter, number);
}

Outcome GenerateAes(Session& session, Attributes& attributes,
                    CK_OBJECT_HANDLE& key) {
  CK_MECHANISM mechanism = Mechanism(CKM_AES_KEY_GEN);
  key = CK_INVALID_HANDLE;
  RETURN_IF_FAILED(SESSION_GENERATE(session, C_GenerateKey, &mechanism,
                                    attributes.data(), attributes.size(),
                                    &key));
  return key == CK_INVALID_HANDLE
             ? Outcome::Wrong("a call reported success and made no key")
             : Outcome{};
}

struct Population {
  explicit Population(Token& owner) : token(owner) {}
  ~Population() {
    for (const CK_OBJECT_HANDLE key : keys) (void)token.session().Destroy(key);
  }

  Token& token;
  Attributes key_template;
  std::vector<CK_OBJECT_HANDLE> keys;
};

class Lifecycle final : public Operation {
 public:
  enum Step : size_t { kCreate, kList, kGet, kRename, kDelete, kSteps };

  Lifecycle(const Population& population, int worker)
      : session_(population.token.session(worker)),
        population_(population.keys.size()),
        worker_(worker),
        create_(population.key_template),
        random_(worker + 1),
        listed_(std::min<size_t>(population_ + 256, 1024)) {
    NumberKey(create_, 'c', worker);
    for (const CK_ATTRIBUTE_TYPE type : {CKA_CLASS, CKA_KEY_TYPE, CKA_TOKEN})
      list_.Data(type, create_[type]);
    get_.Data(CKA_CLASS, create_[CKA_CLASS])
        .Data(CKA_LABEL, create_[CKA_LABEL]);
    rename_.Data(CKA_LABEL, create_[CKA_LABEL]);
    NumberLabel(rename_[CKA_LABEL], 'r', worker);
    label_.resize(create_[CKA_LABEL].size() + 1);
  }

  ~Lifecycle() override {
    if (own_key_ != CK_INVALID_HANDLE) (void)session_.Destroy(own_key_);
  }

  // Workers start at different steps, so that every moment sees the whole mix.
  absl::Status Stagger() {
    step_ = worker_ % kSteps;
    return step_ == kCreate ? absl::OkStatus() : session_.Retried([&] {
      return GenerateAes(session_, create_, own_key_);
    });
  }

  Outcome Run() override {
    ran_ = step_;
    switch (step_) {
      case kCreate:
        return GenerateAes(session_, create_, own_key_);
      case kList:
        return session_.FindEach(list_, listed_, found_ = 0, [](auto) {});
      case kGet:
        return Get();
      case kRename:
        return SESSION_WORK(session_, C_SetAttributeValue, own_key_,
                            rename_.data(), rename_.size());
      default:
        return SESSION_WORK(session_, C_DestroyObject, own_key_);
    }
  }

  Outcome Finish(bool succeeded) override {
    const int64_t calls = session_.round_trips();
    const Outcome checked = Check(succeeded);
    if (!measuring()) return checked;
    checks_[ran_].upkeep_calls += session_.round_trips() - calls;
    const bool examined =
        ran_ == kList || ran_ == kGet || (ran_ != kCreate && sampled_);
    checks_[ran_].outputs += succeeded && checked.ok() && examined ? 1 : 0;
    return checked;
  }

  std::vector<Checks> checks() const override {
    return {checks_.begin(), checks_.end()};
  }

  absl::Status Explain(Outcome outcome) const override {
    const absl::Status status = session_.Explain(outcome);
    return undeletable_ ? SourceLost(status.message()) : status;
  }

  bool FinishCallsSource() const override { return true; }
  std::vector<std::string> Parts() const override {
    return {"create", "list", "get", "rename", "delete"};
  }
  size_t LastPart() const override { return ran_; }

 private:
  Outcome Check(bool succeeded) {
    if (ran_ == kCreate && !succeeded) {
      own_key_ = CK_INVALID_HANDLE;
      return {};  // The later steps need the key, so this one comes again.
    }
    step_ = (step_ + 1) % kSteps;
    if (ran_ == kDelete) {
      const CK_OBJECT_HANDLE deleted =
          std::exchange(own_key_, CK_INVALID_HANDLE);
      if (!succeeded) return Kept(session_.Destroy(deleted));
      return Samples() && HasLabel(deleted, rename_[CKA_LABEL])
                 ? Outcome::Wrong("a deleted key is still there")
                 : Outcome{};
    }
    if (!succeeded) return {};
    if (ran_ == kList && found_ < population_)
      return Outcome::Wrong("a listing lacks keys");
    if (ran_ == kGet &&
        !SameBytes({label_.data(), label_size_}, get_[CKA_LABEL]))
      return Outcome::Wrong("a search by label gave another key or none");
    if (ran_ == kRename && Samples() && HasLabel(own_key_, create_[CKA_LABEL]))
      return Outcome::Wrong("a renamed key kept its label");
    return {};
  }

  Outcome Get() {
    NumberLabel(get_[CKA_LABEL], 'p',
                static_cast<int64_t>(random_() % population_));
    CK_OBJECT_HANDLE key = CK_INVALID_HANDLE;
    label_size_ = 0;
    RETURN_IF_FAILED(session_.FindSome(get_, {&key, 1}, found_));
    return found_ == 0 ? Outcome{}
                       : session_.Read(key, CKA_LABEL, label_, label_size_);
  }

  // Reading back costs the token a call, so one cycle in 16 is checked.
  bool Samples() {
    if (ran_ == kRename) sampled_ = (worker_ + cycles_++) % 16 == 0;
    return sampled_;
  }

  bool HasLabel(CK_OBJECT_HANDLE key, ByteView label) {
    return session_.Read(key, CKA_LABEL, label_, label_size_).ok() &&
           SameBytes({label_.data(), label_size_}, label);
  }

  // Going on after a key that will not go would fill the token.
  Outcome Kept(Outcome destroyed) {
    undeletable_ = !destroyed.ok();
    return destroyed;
  }

  Session& session_;
  const size_t population_;
  const int worker_;
  Attributes create_;
  Attributes list_;
  Attributes get_;
  Attributes rename_;
  std::minstd_rand random_;
  std::vector<CK_OBJECT_HANDLE> listed_;
  size_t found_ = 0;
  Bytes label_;
  size_t label_size_ = 0;
  CK_OBJECT_HANDLE own_key_ = CK_INVALID_HANDLE;
  size_t step_ = kCreate;
  size_t ran_ = kCreate;
  int64_t cycles_ = 0;
  std::array<Checks, kSteps> checks_{};
  bool sampled_ = false;
  bool undeletable_ = false;
};

absl::Status CheckOneCycle(const Population& population) {
  Lifecycle lifecycle(population, 0);
  for (size_t step = 0; step < Lifecycle::kSteps; ++step) {
    const Outcome ran = lifecycle.Run();
    const Outcome finished = lifecycle.Finish(ran.ok());
    if (!ran.ok() || !finished.ok())
      return lifecycle.Explain(finished.ok() ? ran : finished);
  }
  return absl::OkStatus();
}

absl::StatusOr<PreparedTask> PrepareLifecycle(const Context& context,
                                              const Task& task) {
  if (context.keys.uses_existing_key())
    return Unsupported("it makes keys, and the source names an existing one");
  if (task.on_token()) context.token.ExpectStrays();
  const auto population = std::make_shared<Population>(context.token);
  Attributes& attributes = population->key_template;
  attributes = context.keys.SecretTemplate(CKK_AES, {CKA_ENCRYPT, CKA_DECRYPT},
                                           task.on_token());
  attributes.Number(CKA_VALUE_LEN, task.key_bits / 8)
      .Data(CKA_ID, RandomBytes(16))
      .Text(CKA_LABEL,
            context.token.run_tag() + std::string(1 + kLabelDigits, '0'));
  Session& session = context.token.session();
  for (int64_t number = 0; number < task.population; ++number) {
    if (Interruption::requested()) return Interrupted();
    NumberKey(attributes, 'p', number);
    CK_OBJECT_HANDLE key = CK_INVALID_HANDLE;
    RETURN_IF_ERROR(
        session.Retried([&] { return GenerateAes(session, attributes, key); }));
    population->keys.push_back(key);
  }
  RETURN_IF_ERROR(WithRetries([&] { return CheckOneCycle(*population); }));
  return PreparedTask{.new_operation = [population](int worker)
                          -> absl::StatusOr<std::unique_ptr<Operation>> {
                        auto lifecycle =
                            std::make_unique<Lifecycle>(*population, worker);
                        RETURN_IF_ERROR(lifecycle->Stagger());
                        return lifecycle;
                      },
                      .variant = {},
                      .verified = Verified::kChecked};
}

}  // namespace

const Implementation kLifecycle = {.prepare = &PrepareLifecycle};

}  // namespace p11bench::pkcs11
