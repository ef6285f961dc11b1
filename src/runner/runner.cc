#include "src/runner/runner.h"

#include <fcntl.h>
#include <sys/prctl.h>

#include <csignal>
#include <cstdio>
#include <memory>

#include "src/base/errors.h"
#include "src/base/pacer.h"
#include "src/base/status_macros.h"
#include "src/base/stop.h"
#include "src/runner/shared_state.h"
#include "src/runner/watchdog.h"

namespace p11bench {
namespace {

class Runner {
 public:
  Runner(Watchdog& watchdog, const BenchmarkHost& host)
      : watchdog_(watchdog), host_(host) {}

  Reply Serve(const Request& request) {
    return std::visit([&](const auto& each) { return AsReply(Handle(each)); },
                      request);
  }

 private:
  static Reply AsReply(const absl::Status& status) {
    return status.ok() ? Reply(reply::Done{}) : reply::Error{status};
  }
  template <typename T>
  static Reply AsReply(absl::StatusOr<T> result) {
    return result.ok() ? Reply(*std::move(result)) : AsReply(result.status());
  }

  absl::StatusOr<SourceInfo> Handle(const request::Attach& attach) {
    watchdog_.Configure(attach.timeout, attach.scratch_folder);
    ASSIGN_OR_RETURN(spec_, ParseSourceSpec(attach.spec));
    ASSIGN_OR_RETURN(SharedState* const shared,
                     JoinSharedMemory(attach.shared_memory));
    shared->account.BeginRunner();
    Pacer::Use(shared->pace);
    Pacer::SetCap(attach.cap);
    source_ = spec_.descriptor->create(
        spec_, {attach.tag, attach.scratch_folder, &shared->account});
    source_->on_progress = [this](const std::string& text) {
      watchdog_.Announce(Encode<Reply>(reply::Preparing{text}));
    };
    const Nanos start = Pacer::Now();
    ASSIGN_OR_RETURN(info_, source_->Attach());
    attaching_ = Pacer::Now() - start;
    cases_ = std::make_unique<CaseRunner>(
        *source_, spec_, info_.hardware.value_or(false), attach, host_,
        [this](const Reply& news) { watchdog_.Announce(Encode(news)); });
    return info_;
  }

  absl::StatusOr<reply::LoggedIn> Handle(const request::LogIn& login) {
    RETURN_IF_ERROR(source_->LogIn(login.secrets));
    const StartUp steps = source_->start_up();
    source_->DescribeLogIn(info_);
    return reply::LoggedIn{
        steps.empty() ? StartUp{{"load", ToMicros(attaching_)}} : steps,
        info_.summary, info_.details};
  }

  absl::StatusOr<Method> Handle(const request::Check& check) {
    cases_->Reset();
    ASSIGN_OR_RETURN(const PreparedTask prepared,
                     source_->PrepareCase(check.task));
    return Method{prepared.variant, prepared.verified, prepared.fallbacks};
  }

  absl::Status Handle(const request::Prepare& prepare) {
    return cases_->Prepare(prepare);
  }

  absl::StatusOr<Observation> Handle(const request::Measure& measure) {
    return UnderLoad([&] { return cases_->Measure(measure.handover); });
  }

  absl::StatusOr<Observation> Handle(const request::Turn& turn) {
    return UnderLoad([&] { return cases_->TakeTurn(turn); });
  }

  absl::StatusOr<Reply> Handle(const request::Audit& /*audit*/) {
    ASSIGN_OR_RETURN(Observation total, cases_->EndTurns());
    return total.measurement.window > 0 ? Reply(std::move(total))
                                        : reply::NothingCounted{};
  }

  absl::StatusOr<Observation> UnderLoad(
      const std::function<absl::StatusOr<Observation>()>& run) {
    watchdog_.SetLoading(true);
    absl::StatusOr<Observation> observation = run();
    watchdog_.SetLoading(false);
    if (Stop::Resume() && IsInterrupted(observation.status()))
      return Suspended();
    return observation;
  }

  absl::Status Handle(const request::RemoveOwnKeys& /*remove*/) {
    return source_->RemoveOwnKeys();
  }

  absl::Status Handle(const request::DropKeys& /*drop*/) {
    cases_->Reset();
    source_->Expect({});
    return absl::OkStatus();
  }

  absl::Status Handle(const request::AdoptKeys& adopt) {
    return source_->AdoptKeys(adopt.keys);
  }

  absl::StatusOr<Leftovers> Handle(const request::Clean& clean) {
    return RemoveLeftovers([this] { return source_->ListKeys(); },
                           clean.all_hosts, clean.tags);
  }

  static absl::StatusOr<std::vector<SourceInfo>> Handle(
      const request::Discover& /*discover*/) {
    std::vector<SourceInfo> all;
    for (const SourceDescriptor* descriptor : AllSources()) {
      if (descriptor->discover == nullptr) continue;
      ASSIGN_OR_RETURN(const std::vector<SourceInfo> found,
                       descriptor->discover());
      all.insert(all.end(), found.begin(), found.end());
    }
    return all;
  }

  absl::Status Handle(const request::Close& close) {
    if (cases_ != nullptr) cases_->Reset();
    if (source_ != nullptr && close.keeps_stored_keys)
      source_->KeepStoredKeys();
    if (source_ != nullptr && !close.may_send_secrets) source_->ForgetSecrets();
    return source_ != nullptr ? source_->Close() : absl::OkStatus();
  }

  static absl::Status Handle(const Request& /*other*/) {
    return Failure("that request is for the link to answer");
  }

  Watchdog& watchdog_;
  const BenchmarkHost& host_;
  SourceSpec spec_;
  SourceInfo info_;
  Nanos attaching_ = 0;
  std::unique_ptr<KeySource> source_;
  std::unique_ptr<CaseRunner> cases_;
};

}  // namespace

void RunnerMain(const BenchmarkHost& host) {
  prctl(PR_SET_NAME, "p11bench-runner");
  // A module's children must not keep it open.
  fcntl(kRunnerSocket, F_SETFD, FD_CLOEXEC);
  Watchdog& watchdog = Watchdog::Start();
  Runner runner(watchdog, host);
  for (LineReader reader; reader.ReadFrom(kRunnerSocket);) {
    while (const std::optional<std::string> line = reader.Next()) {
      const absl::StatusOr<Request> request = Decode<Request>(*line);
      watchdog.BeginRequest();
      const Reply reply = request.ok() ? runner.Serve(*request)
                                       : reply::Error{request.status()};
      std::fflush(stdout);
      watchdog.EndRequest(Encode(reply));
      if (request.ok() && std::holds_alternative<request::Close>(*request))
        watchdog.Exit(0);
    }
  }
  // The supervisor was killed: leave the token as it was found.
  runner.Serve(request::Close{});
  watchdog.Exit(1);
}

}  // namespace p11bench
