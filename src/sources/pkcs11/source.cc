#include "src/sources/pkcs11/source.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "src/base/errors.h"
#include "src/base/pacer.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/model/catalogue.h"
#include "src/sources/pkcs11/implementation.h"
#include "src/sources/pkcs11/listing.h"
#include "src/sources/pkcs11/throwaway_token.h"
#include "src/sources/pkcs11/visitor.h"

namespace p11bench::pkcs11 {
namespace {

class TokenSource final : public SchemeSource {
 public:
  TokenSource(SourceSpec spec, SourceResources resources)
      : spec_(std::move(spec)), resources_(std::move(resources)) {}

  absl::StatusOr<SourceInfo> Attach() override {
    const Nanos start = Pacer::Now();
    if (!throwaway()) RETURN_IF_ERROR(modules_.Load(spec_));
    const Nanos loaded = Pacer::Now();
    ASSIGN_OR_RETURN(
        const Slot slot,
        throwaway() ? AttachThrowawayToken(resources_.scratch_folder, modules_)
                    : modules_.Find(spec_.address));
    const Nanos initializing = modules_.time_initializing();
    start_up_ = {{"initialize", ToMicros(initializing)}};
    // The rest of a throw-away token's time goes on making it.
    if (!throwaway())
      start_up_ = {{"load", ToMicros(loaded - start - initializing)},
                   start_up_.front(),
                   {"find_token", ToMicros(Pacer::Now() - loaded)}};
    token_.emplace(slot, resources_);
    visitor_.emplace(*token_);

    SourceInfo info = slot.Describe();
    for (const char* option : {"transport", "role"}) {
      if (spec_.options.contains(option))
        info.details[option] = spec_.Option(option);
    }
    info.label = slot.Label();
    info.needs_secret &= !throwaway();
    info.identifying = {"token",    "manufacturer", "model",
                        "firmware", "library",      "library_version"};
    // A throw-away token is new each time, and an HA group's serial follows its
    // members.
    if (!throwaway() && !*info.high_availability) {
      info.serial = info.details["serial"];
      info.identifying.emplace_back("serial");
    }
    info.summary = absl::StrCat(
        info.details["library"], " ", info.details["library_version"],
        throwaway() ? ", a throw-away software token" : "");
    for (const char* key : {"token", "model", "firmware", "transport"}) {
      if (!throwaway() && info.details.contains(key))
        absl::StrAppend(&info.summary, ", ", key, " ", info.details[key]);
    }
    return info;
  }

  absl::Status LogIn(const Secrets& secrets) override {
    std::optional<std::string> pin;
    if (secrets.contains("pin")) pin = secrets.at("pin");
    RETURN_IF_ERROR(token_->Open(*UserType(spec_.Option("role")),
                                 throwaway() ? kThrowawayPin : pin));
    start_up_.insert(start_up_.end(), token_->start_up().begin(),
                     token_->start_up().end());
    const Nanos start = Pacer::Now();
    RETURN_IF_ERROR(OpenKeyStore());
    if (spec_.existing_key)
      start_up_.push_back({"find_key", ToMicros(Pacer::Now() - start)});
    return absl::OkStatus();
  }

  StartUp start_up() const override { return start_up_; }

  void Expect(std::span<const Task> tasks) override {
    SchemeSource::Expect(tasks);
    if (!tasks.empty() && std::ranges::all_of(tasks, [this](const Task& task) {
          return HasSchemeFor(task);
        }))
      return;
    for (std::atomic<size_t>& room : token_->connection().room) room = 0;
    if (std::ranges::none_of(tasks,
                             [](const Task& task) { return task.keys > 1; }))
      keys_->DropUnusedRings();
  }

  absl::StatusOr<PreparedTask> Prepare(const Task& task) override {
    RETURN_IF_ERROR(ReturnFromVisits());
    const absl::Cleanup dropper = [this] { keys_->DropUnusedRings(); };
    Inventory& inventory = token_->inventory();
    inventory.unreachable = false;
    // Later on, "not logged in" may be the truth.
    inventory.unproven_role =
        Pacer::Now() - std::exchange(logged_in_at_, 0) < kSecond / 4 ||
        inventory.role_was_refused;
    inventory.forms.Begin(/*may_store=*/task.on_token() ||
                          !task.storage_chosen);
    ASSIGN_OR_RETURN(PreparedTask prepared, PrepareInAnyForm(task));
    Describe(task, prepared);
    return prepared;
  }

  absl::StatusOr<Reservation> ReserveWorkers(int wanted) override {
    return token_->ReserveSessions(wanted);
  }
  void ReleaseWorkers(int kept) override { token_->CloseSessions(kept); }
  void SimulateRoundTrip(Nanos delay) override {
    token_->connection().added_rtt = delay;
  }
  std::optional<int64_t> RoundTrips() const override {
    return token_->RoundTrips();
  }
  absl::Status RemoveOwnKeys() override {
    return RemoveOwnObjects(*token_, /*thorough=*/false);
  }
  absl::StatusOr<Listing> ListKeys() override {
    return ListMarkedObjects(*token_);
  }

  StoredKeys HandOverKeys() override { return keys_->Export(); }
  absl::Status AdoptKeys(const StoredKeys& keys) override {
    keys_->Adopt(keys);
    return absl::OkStatus();
  }
  void KeepStoredKeys() override {
    hands_over_ = true;
    if (keys_) keys_->ReleaseExported();
  }

  void ForgetSecrets() override { may_log_in_ = false; }

  // What cannot be removed is in the account, and no failure of this call.
  absl::Status Close() override {
    SchemeSource::Expect({});
    if (keys_ && visitor_->has_left() &&
        !(may_log_in_ && ReturnFromVisits().ok())) {
      // A fresh runner can remove the keys, unless the PIN has been refused.
      (void)visitor_->Finalize();
      return visitor_->login_failure();
    }
    if (keys_) {
      token_->inventory().unreachable = false;
      keys_.reset();
      if (!throwaway() && !hands_over_)
        RemoveOwnObjects(*token_, /*thorough=*/true).IgnoreError();
    }
    // C_Finalize closes them too, and each call to a lost device can be slow.
    if (token_ && !hands_over_) {
      token_->CloseSessions(/*kept=*/1);  // The login ends with the last.
      token_->CloseSessions();
    }
    return modules_.Finalize();
  }

 protected:
  void SkipLookups(bool on) override { token_->session().skips_lookups = on; }

  absl::StatusOr<Scheme> BuildScheme(const Task& task) override {
    const Implementation* implementation = FindImplementation(task.algorithm);
    if (implementation == nullptr)
      return Unsupported(task.algorithm, " has no PKCS#11 form");
    RETURN_IF_ERROR(openssl::CheckFits(task));
    return implementation->build(context(), task);
  }

 private:
  bool throwaway() const { return !resources_.scratch_folder.empty(); }
  Context context() { return {spec_, *token_, *keys_, *visitor_, *this}; }

  absl::Status OpenKeyStore() {
    std::optional<ExistingKey> existing;
    if (spec_.existing_key) {
      ASSIGN_OR_RETURN(existing,
                       ExistingKey::Find(token_->session(), spec_.address));
    }
    keys_.emplace(*token_, std::move(existing), on_progress);
    logged_in_at_ = Pacer::Now();
    return absl::OkStatus();
  }

  absl::Status ReturnFromVisits() {
    if (!visitor_->has_left()) return absl::OkStatus();
    SchemeSource::Expect({});
    absl::Status status = visitor_->Return();
    if (status.ok()) status = OpenKeyStore();
    if (status.ok()) status = RemoveOwnKeys();
    return status.ok() ? status : SourceLost(status);
  }

  // A refusal may be of our templates, and not of the task.
  absl::StatusOr<PreparedTask> PrepareInAnyForm(const Task& task) {
    const Implementation* implementation = FindImplementation(task.algorithm);
    Connection& connection = token_->connection();
    for (;; ForgetScheme(task)) {
      connection.key_refused = false;
      absl::StatusOr<PreparedTask> prepared =
          implementation != nullptr && implementation->prepare != nullptr
              ? implementation->prepare(context(), task)
              : SchemeSource::Prepare(task);
      if (!absl::IsUnimplemented(prepared.status())) return prepared;
      if (task.LogsIn()) {
        SchemeSource::Expect({});
        if (visitor_->has_left()) return prepared;
      }
      if (!token_->inventory().forms.Advance() &&
          !(connection.key_refused && keys_->KeepPurposesApart())) {
        ForgetScheme(task);
        return token_->listing().ok()
                   ? prepared
                   : Unsupported(prepared.status(),
                                 "; no vendor's mechanism was tried, since ",
                                 token_->listing());
      }
    }
  }

  // Adds what the task's requests have shown of the token.
  void Describe(const Task& task, PreparedTask& prepared) {
    if (spec_.existing_key && task.key_storage != KeyStorage::kNone)
      prepared.variant["key"] = "existing";
    const bool stored = token_->inventory().last_was_stored;
    if (FindAlgorithm(task.algorithm)->Has(Algorithm::kMakesKeys)) {
      Method method;
      NoteStorage(task, stored, method);
      prepared.variant.merge(method.variant);
    } else if (prepared.makes_objects && stored) {
      prepared.variant["new_keys"] = NameOf(KeyStorage::kToken);
    }
    if (std::ranges::any_of(token_->connection().room,
                            [](size_t room) { return room > 0; }))
      prepared.variant["buffer"] = "as-asked";
  }

  const SourceSpec spec_;
  const SourceResources resources_;
  Modules modules_;
  std::optional<Token> token_;
  std::optional<KeyStore> keys_;
  std::optional<Visitor> visitor_;
  StartUp start_up_;
  Nanos logged_in_at_ = 0;
  bool hands_over_ = false;
  bool may_log_in_ = true;
};

}  // namespace

std::unique_ptr<KeySource> NewSource(const SourceSpec& spec,
                                     const SourceResources& resources) {
  return std::make_unique<TokenSource>(spec, resources);
}

absl::StatusOr<uint64_t> UserType(const std::string& role) {
  constexpr uint64_t kLunaCryptoUser = 0x80000001;
  if (role.empty() || role == "user") return CKU_USER;
  if (role == "crypto-user") return kLunaCryptoUser;
  uint64_t type = 0;
  if (!(absl::StartsWithIgnoreCase(role, "0x")
            ? absl::SimpleHexAtoi(role, &type)
            : absl::SimpleAtoi(role, &type)))
    return UsageError("unknown role ", Quoted(role),
                      "; give user, crypto-user or a number");
  // Wrong guesses at the security officer's PIN erase some devices.
  if (type == CKU_SO)
    return UsageError(
        "role 0 is the security officer, who cannot use keys; give user or "
        "crypto-user");
  return type;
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
