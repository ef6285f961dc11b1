// What a short-lived client pays: a session, a login, or a whole visit.

#include <algorithm>
#include <climits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/model/catalogue.h"
#include "src/model/parts.h"
#include "src/sources/pkcs11/algorithms.h"
#include "src/sources/pkcs11/implementation.h"
#include "src/sources/pkcs11/visitor.h"

namespace p11bench::pkcs11 {
namespace {

absl::Status TryOne(Operation& operation) {
  RETURN_IF_ERROR(operation.SetChecking(Checking::kAtOnce));
  return WithRetries([&] {
    const Outcome ran = operation.Run();
    const Outcome finished = operation.Finish(ran.ok());
    return ran.ok() && finished.ok()
               ? absl::OkStatus()
               : operation.Explain(Outcome::Of(ran, finished));
  });
}

// A device that merely fails after a load has had its errors counted.
absl::Status OnlyIfWrong(const absl::Status& status) {
  return absl::IsDataLoss(status) ? status : absl::OkStatus();
}

// A request that is a row of steps, each of which is timed.
class Stepped : public Operation {
 public:
  std::vector<std::string> Parts() const override { return names_; }
  std::span<const Nanos> StepTimes() const override { return times_; }
  bool FinishCallsSource() const override { return true; }

 protected:
  explicit Stepped(std::vector<std::string> names)
      : names_(std::move(names)), times_(names_.size()) {}

  void Begin() {
    set_part(step_ = 0);
    since_ = MonotonicNow();
  }
  // Ends a step, if it succeeded.
  Outcome Lap(Outcome outcome, Nanos now = 0) {
    if (!outcome.ok()) return outcome;
    if (now == 0) now = MonotonicNow();
    times_[step_] = now - std::exchange(since_, now);
    set_part(std::min(++step_, times_.size() - 1));
    return {};
  }

 private:
  const std::vector<std::string> names_;
  std::vector<Nanos> times_;
  size_t step_ = 0;
  Nanos since_ = 0;
};

class SessionCycle final : public Stepped {
 public:
  SessionCycle(Token& token, int worker)
      : Stepped({"open", "close"}),
        token_(token),
        opened_(token.connection(), CK_INVALID_HANDLE),
        counter_(worker == 0 ? token.session() : opened_) {}

  Outcome Run() override {
    Begin();
    // Not CK_INVALID_HANDLE, which a YubiHSM gives for a good session.
    constexpr CK_SESSION_HANDLE kUnwritten = 0x9E3779B97F4A7C15;
    CK_SESSION_HANDLE handle = kUnwritten;
    counter_.CountTrip();
    RETURN_IF_FAILED(token_.OpenOnce(handle));
    if (handle == kUnwritten)
      return Outcome::Wrong("a call reported success and opened no session");
    (void)Lap({});
    opened_.Rebind(handle);
    counter_.CountTrip();
    return closed_ = Lap(SESSION_CALL(opened_, C_CloseSession));
  }

  // Going on without closing would use the token's sessions up.
  Outcome Finish(bool /*succeeded*/) override {
    for (int tries = 0; tries < 8 && !closed_.ok() &&
                        closed_.code != CKR_SESSION_HANDLE_INVALID;
         ++tries)
      closed_ = SESSION_CALL(opened_, C_CloseSession);
    leaks_ = !closed_.ok() && closed_.code != CKR_SESSION_HANDLE_INVALID;
    const Outcome closed = std::exchange(closed_, {});
    return leaks_ ? closed : Outcome{};
  }

  absl::Status Explain(Outcome outcome) const override {
    const absl::Status status = opened_.Explain(outcome);
    return leaks_ ? SourceLost(status) : status;
  }

  // Only while no other worker can be given the same handle.
  absl::Status Check() {
    RETURN_IF_ERROR(TryOne(*this));
    CK_SESSION_INFO info{};
    return SESSION_CALL(opened_, C_GetSessionInfo, &info).ok()
               ? WrongBytes("a closed session is still open")
               : absl::OkStatus();
  }

  absl::Status Audit(const AuditBudget& budget) override {
    return &counter_ == &opened_ || !budget.may_call_source()
               ? absl::OkStatus()
               : OnlyIfWrong(Check());
  }

 private:
  Token& token_;
  Session opened_;
  Session& counter_;
  Outcome closed_;
  bool leaks_ = false;
};

absl::Status CheckLogin(Visitor& visitor) {
  const auto log_out = [&] { return visitor.Explain(visitor.LogOut()); };
  RETURN_IF_ERROR(WithRetries(log_out));
  RETURN_IF_ERROR(
      WithRetries([&] { return visitor.Explain(visitor.ReadPinFlags()); }));
  RETURN_IF_ERROR(visitor.Explain(visitor.LogIn()));
  if (!visitor.SeemsLoggedIn(true))
    return WrongBytes(
        "a login reported success and left the session logged out");
  return WithRetries(log_out);
}

class LoginCycle final : public Stepped {
 public:
  explicit LoginCycle(Visitor& visitor)
      : Stepped({"login", "logout"}), visitor_(visitor) {}

  Outcome Run() override {
    Begin();
    RETURN_IF_FAILED(Lap(visitor_.LogIn()));
    return Lap(visitor_.LogOut());
  }

  Outcome Finish(bool /*succeeded*/) override {
    const absl::Status ready = WithRetries([&] {
      const Outcome left = visitor_.LogOut();
      return visitor_.Explain(last_ =
                                  left.ok() ? visitor_.ReadPinFlags() : left);
    });
    // A failed login says more, and ends the case anyway.
    return ready.ok() || !visitor_.login_failure().ok() ? last_ = {} : last_;
  }

  absl::Status Audit(const AuditBudget& budget) override {
    if (!budget.may_call_source()) return absl::OkStatus();
    const absl::Status status = CheckLogin(visitor_);
    return visitor_.login_failure().ok() ? OnlyIfWrong(status) : status;
  }

  absl::Status Explain(Outcome outcome) const override {
    const absl::Status status = visitor_.Explain(outcome);
    // The next request would not be a whole login.
    return last_.ok() ? status : SourceLost(status);
  }

 private:
  Visitor& visitor_;
  Outcome last_;
};

// Wrong bytes in a visit count against the algorithm that gave them.
absl::Status Blaming(const std::string& request, const absl::Status& status) {
  return absl::IsDataLoss(status) ? InPart(status, request) : status;
}

class Visit final : public Stepped {
 public:
  Visit(Visitor& visitor, Session& session, std::unique_ptr<Operation> request,
        std::string name)
      : Stepped(StepsOf(visitor)),
        visitor_(visitor),
        session_(session),
        request_(std::move(request)),
        name_(std::move(name)) {}

  Outcome Run() override {
    ran_.reset();
    Begin();
    RETURN_IF_FAILED(Lap(visitor_.Initialize()));
    RETURN_IF_FAILED(Lap(visitor_.Open()));
    RETURN_IF_FAILED(visitor_.LogIn());
    if (visitor_.has_login()) (void)Lap({});
    session_.found_key_at = 0;
    ran_ = request_->Run();
    if (session_.found_key_at > 0) (void)Lap({}, session_.found_key_at);
    RETURN_IF_FAILED(Lap(*ran_));
    RETURN_IF_FAILED(visitor_.LogOut());
    RETURN_IF_FAILED(Lap(visitor_.Close()));
    return Lap(visitor_.Finalize());
  }

  Outcome Finish(bool succeeded) override {
    if (!succeeded) (void)visitor_.LogOut();
    request_->set_measuring(measuring() && succeeded);
    if (ran_) RETURN_IF_FAILED(request_->Finish(ran_->ok()));
    for (int tries = 0; tries < 8 && !(unfinalized_ = visitor_.Finalize()).ok();
         ++tries) {
    }
    return visitor_.login_failure().ok() ? unfinalized_ : Outcome{};
  }

  absl::Status SetChecking(Checking checking) override {
    return request_->SetChecking(checking);
  }

  absl::Status Audit(const AuditBudget& budget) override {
    return Blaming(name_, request_->Audit(budget));
  }

  absl::Status Explain(Outcome outcome) const override {
    const absl::Status status = Blaming(name_, visitor_.Explain(outcome));
    // The next request would not be a whole visit.
    return unfinalized_.ok() ? status : SourceLost(status);
  }

  std::vector<Checks> checks() const override {
    std::vector<Checks> checks(Parts().size());
    checks[checks.size() - 3] = request_->checks().front();
    return checks;
  }

 private:
  static std::vector<std::string> StepsOf(const Visitor& visitor) {
    std::vector<std::string> steps = FindAlgorithm("visit")->parts;
    if (!visitor.has_login()) std::erase(steps, "login");
    return steps;
  }

  Visitor& visitor_;
  Session& session_;
  const std::unique_ptr<Operation> request_;
  const std::string name_;  // Of the request.
  std::optional<Outcome> ran_;
  Outcome unfinalized_;
};

absl::StatusOr<PreparedTask> PrepareSession(const Context& context,
                                            const Task& /*task*/) {
  Token& token = context.token;
  const int64_t stated = token.slot().Describe().max_sessions;
  if (stated == 1)
    return Unsupported("the token has only one session, which holds the login");
  token.CloseSessions(/*kept=*/1);
  RETURN_IF_ERROR(SessionCycle(token, 0).Check());
  return PreparedTask{
      .new_operation =
          [&token](int worker) {
            return std::make_unique<SessionCycle>(token, worker);
          },
      .variant = {},
      .verified = Verified::kChecked,
      .opens_sessions = true,
      .most_workers =
          static_cast<int>(std::clamp<int64_t>(stated - 1, 0, INT_MAX))};
}

absl::StatusOr<PreparedTask> PrepareLogin(const Context& context,
                                          const Task& /*task*/) {
  Visitor& visitor = context.visitor;
  if (!visitor.has_login()) return Unsupported("the token has no login");
  RETURN_IF_ERROR(visitor.CheckMayLeave());
  context.keys.Clear();
  context.token.CloseSessions(/*kept=*/1);
  RETURN_IF_ERROR(CheckLogin(visitor));
  return PreparedTask{.new_operation =
                          [&visitor](int /*worker*/) {
                            return std::make_unique<LoginCycle>(visitor);
                          },
                      .variant = {},
                      .verified = Verified::kChecked};
}

// The first that the token, or the user's key, can do. OpenSSL checks each
// without the token.
absl::StatusOr<PreparedTask> PrepareRequest(const Context& context,
                                            const Task& visit) {
  absl::Status refusal;
  for (const auto& [algorithm, bits] : {std::pair{"aes-gcm", 256},
                                        {"aes-gcm", 128},
                                        {"aes-cbc", 256},
                                        {"aes-cbc", 128},
                                        {"ecdsa", 256},
                                        {"ecdsa", 384},
                                        {"rsa-pkcs1-sign", 2048},
                                        {"rsa-pkcs1-sign", 3072},
                                        {"rsa-pkcs1-sign", 4096}}) {
    Task task = visit;
    task.algorithm = algorithm;
    task.operation = FindAlgorithm(algorithm)->Has(Algorithm::kSignature)
                         ? "sign"
                         : "decrypt";
    task.key_bits = bits;
    if (task.algorithm == "ecdsa")
      task.parameter_set = absl::StrCat("P-", bits);
    task.payload_bytes = 32;
    const std::string name =
        absl::StrCat(algorithm, "/", task.operation, "/", bits);
    task.key_lookup = KeyLookup::kPerRequest;
    task.mix_id = "visit";  // So that no case takes its scheme for its own.
    absl::StatusOr<PreparedTask> prepared =
        context.source.SchemeSource::Prepare(task);
    if (prepared.ok()) {
      prepared->variant["operate"] = name;
      return prepared;
    }
    if (!absl::IsUnimplemented(prepared.status()))
      return Blaming(name, prepared.status());
    refusal.Update(Annotate(
        prepared.status(),
        "no AES, ECDSA or RSA operation works, and " + name + " gives"));
  }
  return refusal;
}

absl::StatusOr<PreparedTask> PrepareVisit(const Context& context,
                                          const Task& task) {
  Visitor& visitor = context.visitor;
  RETURN_IF_ERROR(visitor.CheckMayLeave());
  if (!task.on_token())
    return Unsupported(
        "a session key would not outlast a visit; give --key_storage=token");
  context.keys.Clear();
  ASSIGN_OR_RETURN(PreparedTask prepared, PrepareRequest(context, task));
  if (!context.keys.uses_existing_key() && context.keys.Export().empty())
    return Unsupported(
        "the token does not store a key under its name, so a visitor could not "
        "find it; name an existing key");
  // On its return it removes the key by its mark.
  context.keys.ReleaseExported();
  context.keys.Clear();
  context.token.CloseSessions(/*kept=*/1);
  (void)visitor.LogOut();
  RETURN_IF_ERROR(
      WithRetries([&] { return visitor.Explain(visitor.Finalize()); }));

  prepared.new_operation =
      [&visitor, &session = context.token.session(),
       requests = prepared.new_operation, name = prepared.variant["operate"]](
          int worker) -> absl::StatusOr<std::unique_ptr<Operation>> {
    ASSIGN_OR_RETURN(std::unique_ptr<Operation> request, requests(worker));
    return std::make_unique<Visit>(visitor, session, std::move(request), name);
  };
  ASSIGN_OR_RETURN(const std::unique_ptr<Operation> first,
                   prepared.new_operation(0));
  RETURN_IF_ERROR(TryOne(*first));
  return prepared;
}

}  // namespace

const Implementation kSession = {.prepare = &PrepareSession};
const Implementation kLogin = {.prepare = &PrepareLogin};
const Implementation kVisit = {.prepare = &PrepareVisit};

}  // namespace p11bench::pkcs11
