#include "src/run/station.h"

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "absl/strings/escaping.h"
#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/run/pin.h"
#include "src/sources/run_tag.h"

namespace p11bench {
namespace {

// A private folder with a SoftHSM configuration that points into it.
absl::StatusOr<std::string> MakeSofthsmFolder() {
  const char* parent = std::getenv("TMPDIR");
  std::error_code ignored;
  std::string folder =
      std::filesystem::absolute(
          parent != nullptr && *parent != '\0' ? parent : "/tmp", ignored) /
      "p11bench-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr)
    return Failure("cannot make a folder for the throw-away token: ",
                   std::strerror(errno), "; set TMPDIR");
  std::filesystem::create_directory(folder + "/tokens", ignored);
  std::ofstream(folder + "/softhsm2.conf")
      << "directories.tokendir = " << folder << "/tokens\nlog.level = ERROR\n";
  return folder;
}

}  // namespace

Station::Station(const std::vector<SourceSpec>& sources, Nanos timeout)
    : timeout_(timeout), run_tag_(NewRunTag()) {
  for (const SourceSpec& spec : sources) sources_.push_back({spec});
}

Station::~Station() {
  for (Source& source : sources_) {
    source.runner = nullptr;
    std::error_code ignored;
    if (!source.scratch_folder.empty())
      std::filesystem::remove_all(source.scratch_folder, ignored);
  }
}

std::string Station::LedgerKey(const Source& source) {
  return source.pin ? "pin " + *source.pin : "pad " + source.spec.Redacted();
}

absl::StatusOr<Json> Station::Handle(size_t source_index, const Json& request,
                                     const std::function<void()>& on_wait) {
  if (source_index >= sources_.size())
    return UsageError(
        "the hosts were given different sources; give each the same command "
        "and plan");
  Source& source = sources_[source_index];
  const std::string action = request.at("do");
  if (action == "start") return Start(source, request, on_wait);
  if (action == "read_pin") {
    ASSIGN_OR_RETURN(source.pin, GivenPin(source.spec));
  } else if (action == "ask_pin") {
    ASSIGN_OR_RETURN(source.pin,
                     AskForPin(request.at("token"), request.at("only_one"),
                               request.at("has_pin_pad")));
  } else if (action == "reject_pin") {
    rejected_pins_.insert(LedgerKey(source));
  } else if (action == "login") {
    if (rejected_pins_.contains(LedgerKey(source)))
      return absl::PermissionDeniedError(
          "this PIN was rejected earlier in the run, and is not sent again");
    Json login = request;
    if (source.pin) login["pin"] = absl::BytesToHexString(*source.pin);
    return Forward(source, login, on_wait);
  } else if (action == "stop") {
    const bool running = source.runner != nullptr && source.runner->alive();
    const absl::Status closed =
        running
            ? Forward(source, {{"do", "close"}, {"cleans_up", true}}, on_wait)
                  .status()
            : absl::OkStatus();
    source.runner = nullptr;
    RETURN_IF_ERROR(closed);
    return Json{{"closed", running}};
  } else {
    return Forward(source, request, on_wait);
  }
  return Json{{"has_pin", source.pin.has_value()}};
}

absl::StatusOr<Json> Station::Start(Source& source, const Json& request,
                                    const std::function<void()>& on_wait) {
  std::map<std::string, std::string> environment = source.spec.environment;
  if (source.spec.Has(SourceDescriptor::kNeedsScratchFolder)) {
    if (source.scratch_folder.empty()) {
      ASSIGN_OR_RETURN(source.scratch_folder, MakeSofthsmFolder());
    }
    environment["SOFTHSM2_CONF"] = source.scratch_folder + "/softhsm2.conf";
  }
  // A module gets its own PIN through C_Login, and never sees another's.
  std::vector<std::string> secrets = {kPinVariable};
  for (const Source& other : sources_)
    secrets.push_back(other.spec.Option("pin-env"));
  environment.erase(source.spec.Option("pin-env"));
  ASSIGN_OR_RETURN(source.runner, RunnerProcess::Spawn(environment, secrets));
  return Forward(source,
                 {{"do", "attach"},
                  {"spec", source.spec.Redacted()},
                  {"run_tag", run_tag_},
                  {"timeout", timeout_},
                  {"scratch_folder", source.scratch_folder},
                  {"cleans_up", request.value("cleans_up", false)}},
                 on_wait);
}

absl::StatusOr<Json> Station::Forward(
    Source& source, const Json& request,
    const std::function<void()>& on_wait) const {
  if (source.runner == nullptr || !source.runner->alive())
    return SourceLost("the runner is gone");
  return source.runner->Call(request, timeout_,
                             request.value("cleans_up", false), on_wait);
}

}  // namespace p11bench
