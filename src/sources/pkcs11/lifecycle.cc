// An equal mix of create, list, get, rename and delete over a steady population
// of keys. The population is only read; each worker renames and deletes the one
// key that it created, so workers never race, and no other object is touched.

#include <deque>
#include <random>
#include <utility>

#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/base/stop.h"
#include "src/crypto/verification.h"
#include "src/sources/pkcs11/algorithms.h"
#include "src/sources/pkcs11/implementation.h"

namespace p11bench::pkcs11 {
namespace {

struct Population {
  Token& token;
  KeyTemplate key_template;
  std::deque<OwnedObject> keys{};
  // These go by what the token stored, which may not be what it was asked.
  Attributes list{};
  std::vector<std::string> labels{};
  CK_ATTRIBUTE_TYPE renamed = CKA_LABEL;
};

// Untimed, with retries.
absl::Status GenerateAes(Session& session, KeyTemplate& from,
                         OwnedObject& key) {
  return session.Retried([&] {
    const Outcome made =
        GenerateSecret(session, Mechanism(CKM_AES_KEY_GEN), from, key);
    const Outcome settled = key.Settle();
    if (!settled.ok()) (void)key.Destroy();
    return made.ok() ? settled : made;
  });
}

class Lifecycle final : public Operation {
 public:
  enum Step : size_t { kCreate, kList, kGet, kRename, kDelete, kSteps };

  Lifecycle(const Population& population, int worker)
      : session_(population.token.session(worker)),
        population_(population),
        worker_(worker),
        create_(population.key_template),
        list_(population.list),
        random_(worker + 1),
        listed_(std::min<size_t>(population.labels.size() + 256, 1024)) {
    get_.Number(CKA_CLASS, CKO_SECRET_KEY)
        .Text(CKA_LABEL, population.labels.front());
  }

  // Workers start at different steps, so that every moment sees the whole mix.
  absl::Status Stagger() {
    step_ = worker_ % kSteps;
    return step_ == kCreate ? absl::OkStatus()
                            : GenerateAes(session_, create_, own_key_);
  }

  Outcome Run() override {
    set_part(ran_ = step_);
    switch (step_) {
      case kCreate:
        return GenerateSecret(session_, Mechanism(CKM_AES_KEY_GEN), create_,
                              own_key_);
      case kList:
        return session_.FindEach(list_, listed_, found_ = 0, [](auto) {});
      case kGet:
        return Get();
      case kRename:
        return own_key_.Rename(population_.renamed);
      default:
        deleted_ = own_key_.handle();
        return own_key_.DestroyOnce();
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
    return undeletable_ ? SourceLost(status) : status;
  }

  bool FinishCallsSource() const override { return true; }
  std::vector<std::string> Parts() const override {
    return {"create", "list", "get", "rename", "delete"};
  }

 private:
  Outcome Check(bool succeeded) {
    step_ = (step_ + 1) % kSteps;
    const Outcome checked = succeeded ? CheckSuccess() : Outcome{};
    if (ran_ == kDelete || (ran_ == kCreate && (!succeeded || !checked.ok()))) {
      RETURN_IF_FAILED(Kept(own_key_.Destroy()));
    } else if (step_ >= kRename) {
      // Here, so that the next step is not timed with it.
      (void)own_key_.Confirm();
    }
    // The later steps need the key.
    if (!own_key_.exists()) step_ = kCreate;
    return checked;
  }

  Outcome CheckSuccess() {
    if (ran_ == kCreate) return own_key_.Settle();
    if (ran_ == kList && found_ < population_.labels.size())
      return Outcome::Wrong("a listing lacks keys");
    if (ran_ == kGet &&
        !SameBytes({label_.data(), label_size_}, get_[CKA_LABEL]))
      return Outcome::Wrong("a search by label gave another key or none");
    const Bytes& mark = create_.attributes()[CKA_LABEL];
    if (ran_ == kRename && Samples() && ReadLabel(own_key_.handle()).ok() &&
        SameBytes({label_.data(), label_size_}, mark))
      return Outcome::Wrong("a renamed key kept its label");
    if (ran_ == kDelete && Samples() &&
        session_.Ask([&] { return ReadLabel(deleted_); }).ok() &&
        label_size_ >= mark.size() &&
        SameBytes({label_.data(), mark.size()}, mark))
      return Outcome::Wrong("a deleted key is still there");
    return {};
  }

  Outcome Get() {
    const std::string& label =
        population_.labels[random_() % population_.labels.size()];
    std::ranges::copy(label, get_[CKA_LABEL].begin());
    CK_OBJECT_HANDLE key = CK_INVALID_HANDLE;
    label_size_ = 0;
    RETURN_IF_FAILED(session_.FindSome(get_, {&key, 1}, found_));
    return found_ == 0 ? Outcome{} : ReadLabel(key);
  }

  // Reading back costs the token a call, so one cycle in 16 is checked.
  bool Samples() {
    if (ran_ == kRename) sampled_ = (worker_ + cycles_++) % 16 == 0;
    return sampled_;
  }

  Outcome ReadLabel(CK_OBJECT_HANDLE key) {
    label_ = {};
    return session_.Read(key, CKA_LABEL, label_, label_size_);
  }

  // Going on after a key that will not go would fill the token.
  Outcome Kept(Outcome destroyed) {
    undeletable_ = !destroyed.ok();
    return destroyed;
  }

  Session& session_;
  const Population& population_;
  const int worker_;
  KeyTemplate create_;
  Attributes list_;
  Attributes get_;
  std::minstd_rand random_;
  std::vector<CK_OBJECT_HANDLE> listed_;
  size_t found_ = 0;
  std::array<uint8_t, 256> label_{};
  size_t label_size_ = 0;
  OwnedObject own_key_{session_};
  CK_OBJECT_HANDLE deleted_ = CK_INVALID_HANDLE;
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
      return lifecycle.Explain(Outcome::Of(ran, finished));
  }
  return absl::OkStatus();
}

absl::Status Populate(int64_t size, Population& population) {
  Session& session = population.token.session();
  while (std::ssize(population.keys) < size) {
    if (Stop::requested()) return Interrupted();
    OwnedObject& key = population.keys.emplace_back(session);
    RETURN_IF_ERROR(GenerateAes(session, population.key_template, key));
    if (population.keys.size() == 1 && key.marks().label != key.mark())
      return Unsupported("the token does not keep a key's label");
    population.labels.push_back(key.mark());
  }
  const OwnedObject& first = population.keys.front();
  ASSIGN_OR_RETURN(const CK_ULONG type,
                   session.NumberAttribute(first.handle(), CKA_KEY_TYPE));
  population.list.Number(CKA_CLASS, CKO_SECRET_KEY)
      .Number(CKA_KEY_TYPE, type)
      .Flag(CKA_TOKEN, first.is_stored());
  return absl::OkStatus();
}

// Where a key has one name, it is changed through the ID and the label follows.
absl::Status FindHowToRename(Population& population, Method& method) {
  const auto cycle = [&] { return CheckOneCycle(population); };
  absl::Status by_label = WithRetries(cycle);
  if (!absl::IsUnimplemented(by_label) && !absl::IsDataLoss(by_label))
    return by_label;
  population.renamed = CKA_ID;
  const absl::Status by_id = WithRetries(cycle);
  method.variant["rename"] = "id";
  return by_id.ok() || absl::IsAborted(by_id) ? by_id : by_label;
}

absl::StatusOr<PreparedTask> PrepareLifecycle(const Context& context,
                                              const Task& task) {
  if (context.keys.uses_existing_key())
    return Unsupported("it makes keys, and the source names an existing one");
  const auto population = std::make_shared<Population>(Population{
      context.token,
      KeyTemplate(context.token.inventory(), Origin::kGeneratedSecret,
                  context.keys
                      .SecretTemplate(CKK_AES, {CKA_ENCRYPT, CKA_DECRYPT},
                                      task.on_token())
                      .Number(CKA_VALUE_LEN, task.key_bits / 8))});
  RETURN_IF_ERROR(Populate(task.population, *population));
  Method method;
  RETURN_IF_ERROR(FindHowToRename(*population, method));
  population->key_template.Describe(method);
  return PreparedTask{.new_operation = [population](int worker)
                          -> absl::StatusOr<std::unique_ptr<Operation>> {
                        auto lifecycle =
                            std::make_unique<Lifecycle>(*population, worker);
                        RETURN_IF_ERROR(lifecycle->Stagger());
                        return lifecycle;
                      },
                      .variant = method.variant,
                      .verified = Verified::kChecked,
                      .fallbacks = method.fallbacks};
}

}  // namespace

const Implementation kLifecycle = {.prepare = &PrepareLifecycle};

}  // namespace p11bench::pkcs11
