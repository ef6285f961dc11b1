#include "src/sources/pkcs11/source.h"

#include <optional>
#include <utility>

#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/sources/pkcs11/implementation.h"
#include "src/sources/pkcs11/throwaway_token.h"
#include "src/sources/run_tag.h"

namespace p11bench::pkcs11 {
namespace {

class TokenSource final : public SchemeSource {
 public:
  TokenSource(SourceSpec spec, std::string run_tag)
      : spec_(std::move(spec)), run_tag_(std::move(run_tag)) {}

  absl::StatusOr<SourceInfo> Attach() override {
    const bool throwaway = spec_.kind == SourceKind::kSofthsm;
    if (!throwaway) RETURN_IF_ERROR(modules_.Load(spec_));
    ASSIGN_OR_RETURN(const Slot slot, throwaway
                                          ? AttachThrowawayToken(modules_)
                                          : modules_.Find(spec_.selector));
    token_.emplace(slot, run_tag_);
    SourceInfo info = slot.Describe();
    info.needs_pin &= !throwaway;
    return info;
  }

  absl::Status LogIn(const std::optional<std::string>& pin) override {
    RETURN_IF_ERROR(
        token_->Open(spec_.user_type,
                     spec_.kind == SourceKind::kSofthsm ? kThrowawayPin : pin));
    std::optional<ExistingKey> existing;
    if (spec_.existing_key) {
      ASSIGN_OR_RETURN(existing,
                       ExistingKey::Find(token_->session(), spec_.selector));
    }
    keys_.emplace(*token_, std::move(existing));
    return absl::OkStatus();
  }

  absl::StatusOr<PreparedTask> Prepare(const Task& task) override {
    const Implementation* implementation = FindImplementation(task.algorithm);
    absl::StatusOr<PreparedTask> prepared =
        implementation != nullptr && implementation->prepare != nullptr
            ? implementation->prepare(context(), task)
            : SchemeSource::Prepare(task);
    if (prepared.ok() && spec_.existing_key &&
        task.key_storage != KeyStorage::kNone)
      prepared->variant["key"] = "existing";
    return prepared;
  }

  absl::StatusOr<int> ReserveWorkers(int wanted) override {
    return token_->ReserveSessions(wanted);
  }
  void ReleaseWorkers() override { token_->ReleaseSessions(); }
  void SimulateRoundTrip(Nanos delay) override { token_->set_added_rtt(delay); }
  int64_t RoundTrips() const override { return token_->RoundTrips(); }
  absl::Status RemoveOwnObjects() override {
    return token_->DestroyOwnObjects();
  }

  absl::StatusOr<Leftovers> RemoveLeftovers(bool all_hosts) override {
    Leftovers leftovers;
    ASSIGN_OR_RETURN(leftovers.removed,
                     token_->DestroyByLabel([&](const std::string& label) {
                       const LabelOwner owner = OwnerOf(label);
                       if (owner == LabelOwner::kRunning) ++leftovers.in_use;
                       if (owner == LabelOwner::kOtherMachine && !all_hosts)
                         ++leftovers.other_hosts;
                       return owner == LabelOwner::kEnded ||
                              (owner == LabelOwner::kOtherMachine && all_hosts);
                     }));
    return leftovers;
  }

  absl::Status Close() override {
    ForgetScheme();
    absl::Status status = token_ ? token_->Close() : absl::OkStatus();
    status.Update(modules_.Finalize());
    return status;
  }

 protected:
  absl::StatusOr<Scheme> BuildScheme(const Task& task) override {
    const Implementation* implementation = FindImplementation(task.algorithm);
    if (implementation == nullptr)
      return Unsupported(task.algorithm, " has no PKCS#11 form");
    RETURN_IF_ERROR(openssl::CheckFits(task));
    return implementation->build(context(), task);
  }

 private:
  Context context() { return {spec_, *token_, *keys_}; }

  const SourceSpec spec_;
  const std::string run_tag_;
  Modules modules_;
  std::optional<Token> token_;
  std::optional<KeyStore> keys_;
};

}  // namespace

std::unique_ptr<KeySource> NewSource(const SourceSpec& spec,
                                     const std::string& run_tag) {
  return std::make_unique<TokenSource>(spec, run_tag);
}

absl::StatusOr<std::vector<SourceInfo>> ListTokens() {
  Modules modules;
  RETURN_IF_ERROR(modules.Load({}));
  ASSIGN_OR_RETURN(const std::vector<Slot> slots, modules.Slots());
  std::vector<SourceInfo> tokens;
  for (const Slot& slot : slots) {
    tokens.push_back(slot.Describe());
    tokens.back().details["uri"] =
        slot.Uri() +
        (slot.module->path.empty()
             ? ""
             : "?module-path=" + PercentEncoded(slot.module->path));
  }
  modules.Finalize().IgnoreError();
  return tokens;
}

}  // namespace p11bench::pkcs11
