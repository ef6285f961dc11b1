#include "src/run/runner.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "src/base/errors.h"
#include "src/base/hex.h"
#include "src/base/machine.h"
#include "src/base/status_macros.h"
#include "src/run/protocol.h"
#include "src/run/watchdog.h"
#include "src/sources/openssl/implementation.h"
#include "src/sources/pkcs11/source.h"

namespace p11bench {
namespace {

class Runner {
 public:
  Runner(Watchdog& watchdog, const BenchmarkHost& host)
      : watchdog_(watchdog), host_(host) {}

  absl::StatusOr<Json> Handle(const Json& request) {
    const std::string action = request.at("do");
    if (action == "attach") return Attach(request);
    if (action == "tokens") return ListTokens();
    if (action == "check") return Check(request);
    if (action == "measure") {
      ASSIGN_OR_RETURN(const Observation observation, cases_->Measure());
      return Encode(observation);
    }
    if (action == "clean") {
      ASSIGN_OR_RETURN(const Leftovers sweep,
                       source_->RemoveLeftovers(request.at("all_hosts")));
      return Json{{"removed", sweep.removed},
                  {"in_use", sweep.in_use},
                  {"other_hosts", sweep.other_hosts}};
    }
    RETURN_IF_ERROR(Perform(action, request));
    return Json::object();
  }

  absl::Status Close() {
    if (cases_ != nullptr) cases_->Reset();
    return source_ != nullptr ? source_->Close() : absl::OkStatus();
  }

 private:
  absl::Status Perform(const std::string& action, const Json& request) {
    if (action == "login") {
      return source_->LogIn(
          request.contains("pin")
              ? Secrets{{"pin", FromHex(request["pin"].get<std::string>())}}
              : Secrets());
    }
    if (action == "prepare") {
      ASSIGN_OR_RETURN(const Task task, Decode<Task>(request.at("task")));
      ASSIGN_OR_RETURN(const Load load, Decode<Load>(request.at("load")));
      return cases_->Prepare({request.at("name"), task, load,
                              request.at("judged"),
                              request.at("clients_on_host")});
    }
    if (action == "sweep") return source_->RemoveOwnObjects();
    if (action == "close") return Close();
    return Failure("the runner cannot ", action);
  }

  absl::StatusOr<Json> Attach(const Json& request) {
    const Nanos timeout = request.at("timeout");
    watchdog_.Configure(timeout, request.at("scratch_folder"));
    ASSIGN_OR_RETURN(spec_,
                     ParseSourceSpec(request.at("spec").get<std::string>()));
    source_ = spec_.descriptor->create(
        spec_, {request.at("run_tag"), request.at("scratch_folder")});
    ASSIGN_OR_RETURN(SourceInfo info, source_->Attach());
    cases_ = std::make_unique<CaseRunner>(
        *source_, spec_, info.hardware.value_or(false), timeout, host_);
    return Encode(info);
  }

  static absl::StatusOr<Json> ListTokens() {
    ASSIGN_OR_RETURN(const std::vector<SourceInfo> tokens,
                     pkcs11::ListTokens());
    Json list = Json::array();
    for (const SourceInfo& token : tokens) list.push_back(Encode(token));
    return list;
  }

  absl::StatusOr<Json> Check(const Json& request) {
    ASSIGN_OR_RETURN(const Task task, Decode<Task>(request.at("task")));
    cases_->Reset();
    ASSIGN_OR_RETURN(const PreparedTask prepared, source_->Prepare(task));
    return Json{{"variant", prepared.variant}, {"verified", prepared.verified}};
  }

  Watchdog& watchdog_;
  const BenchmarkHost& host_;
  SourceSpec spec_;
  std::unique_ptr<KeySource> source_;
  std::unique_ptr<CaseRunner> cases_;
};

std::optional<Json> ReadRequest(MessageReader& reader) {
  std::array<char, 4096> block{};
  while (true) {
    if (std::optional<absl::StatusOr<Json>> message = reader.Next())
      return message->ok() ? std::optional<Json>(std::in_place, **message)
                           : std::nullopt;
    const ssize_t size = read(kRunnerSocket, block.data(), block.size());
    if (size > 0) reader.Feed({block.data(), static_cast<size_t>(size)});
    if (size == 0 || (size < 0 && errno != EINTR)) return std::nullopt;
  }
}

}  // namespace

void RunnerMain(const BenchmarkHost& host) {
  prctl(PR_SET_NAME, "p11bench-runner");
  fcntl(kRunnerSocket, F_SETFD,
        FD_CLOEXEC);  // A module's children must not keep it open.
  Watchdog& watchdog = Watchdog::Start();
  Runner runner(watchdog, host);
  MessageReader reader;
  while (const std::optional<Json> request = ReadRequest(reader)) {
    const Json reply = EncodeReply(runner.Handle(*request));
    std::fflush(stdout);
    watchdog.Send(Dump(reply));
    if (request->at("do") == "close") watchdog.Exit(0);
  }
  // The supervisor was killed: leave the token as it was found.
  runner.Close().IgnoreError();
  watchdog.Exit(1);
}

}  // namespace p11bench
