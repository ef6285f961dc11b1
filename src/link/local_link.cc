#include "src/link/local_link.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <utility>

#include "src/base/errors.h"
#include "src/base/files.h"
#include "src/base/silence.h"
#include "src/base/status_macros.h"
#include "src/base/stop.h"
#include "src/keys/marks.h"
#include "src/runner/shared_state.h"
#include "src/runner/watchdog.h"

namespace p11bench {
namespace {

constexpr char kGone[] = "the source's process is gone";

absl::StatusOr<std::string> MakeScratchFolder() {
  const char* parent = std::getenv("TMPDIR");
  std::error_code ignored;
  std::string folder =
      std::filesystem::absolute(
          parent != nullptr && *parent != '\0' ? parent : "/tmp", ignored) /
      "p11bench-XXXXXX";
  if (mkdtemp(folder.data()) != nullptr) return folder;
  return Failure("cannot make a temporary folder: ", std::strerror(errno),
                 "; set TMPDIR");
}

// Gives the new process's id.
absl::StatusOr<pid_t> SpawnRunner(int socket,
                                  std::vector<std::string> environment) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, socket, kRunnerSocket);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY,
                                   0);
  // What a module prints must not mix with results on standard output.
  posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  // In a group of its own, Ctrl-C reaches the supervisor alone. SIGTERM waits
  // until the runner can take it, or one started to clean up after Ctrl-C would
  // die at birth.
  sigset_t held;
  sigemptyset(&held);
  sigaddset(&held, SIGTERM);
  posix_spawnattr_setsigmask(&attributes, &held);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);

  std::vector<std::string> arguments = {ExecutablePath(), kRunnerCommand};
  pid_t process = 0;
  // Through /proc, so that an upgrade during a run cannot mix two versions.
  const int error =
      posix_spawn(&process, "/proc/self/exe", &files, &attributes,
                  Pointers(arguments).data(), Pointers(environment).data());
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
  if (error != 0)
    return Failure("cannot start the source's process: ", std::strerror(error));
  return process;
}

class LocalLink final : public RunnerLink {
 public:
  LocalLink(size_t source, const SourceSpec& spec, Credentials& credentials,
            Nanos timeout)
      : source_(source),
        spec_(spec),
        attach_{spec.Redacted(), NewRunTag(next_number_++), "", timeout},
        credentials_(credentials) {}

  ~LocalLink() override {
    Kill();
    std::error_code ignored;
    if (!attach_.scratch_folder.empty())
      std::filesystem::remove_all(attach_.scratch_folder, ignored);
  }

  void Send(const Request& request, bool cleans_up) override {
    cleans_up_ = cleans_up;
    closing_ = std::holds_alternative<request::Close>(request);
    silence_ = {};
    stop_by_ = kNever;
    if (std::holds_alternative<request::ReadSecrets>(request)) {
      Answer(credentials_.Read(source_));
    } else if (const auto* need =
                   std::get_if<request::AskForSecrets>(&request)) {
      Answer(credentials_.Ask(source_, *need));
    } else if (const auto* attach = std::get_if<request::Attach>(&request)) {
      if (attach->cap > 0) attach_.cap = attach->cap;
      const absl::Status started = Start();
      started.ok() ? Write(attach_) : Answer(started);
    } else if (std::holds_alternative<request::Account>(request)) {
      answer_ = shared_.get() != nullptr
                    ? shared_.get()->account.Summarize(attach_.tag)
                    : Balance();
    } else if (process_ == 0) {
      answer_ = closing_ ? Reply(reply::NotRunning{})
                         : reply::Error{SourceLost(kGone)};
    } else {
      Write(std::holds_alternative<request::LogIn>(request)
                ? credentials_.LogInFor(source_)
                : request);
    }
  }

  std::optional<Reply> Poll(Nanos patience) override {
    if (answer_) return std::exchange(answer_, std::nullopt);
    // A signal to process 0 would go to every process of our group.
    if (process_ == 0) return reply::Error{SourceLost(kGone)};
    // The runner detects hangs itself; this is for one that is frozen whole.
    const Nanos longest_silence = attach_.timeout + 10 * kSecond;
    constexpr Nanos kTimeToStop = 2500 * kMillisecond;
    if (Stop::requested() && stop_by_ == kNever) {
      kill(process_, SIGTERM);
      stop_by_ = MonotonicNow() + kTimeToStop;
    }
    // Its news must not keep a runner alive that will not stop.
    if (!cleans_up_ && stop_by_ != kNever &&
        MonotonicNow() > stop_by_ + kSecond)
      return Lost("interrupted", {Cause::Kind::kInterrupted});
    pollfd readable{socket_, POLLIN, 0};
    const timespec wait{patience / kSecond, patience % kSecond};
    if (!reader_.has_line() && ppoll(&readable, 1, &wait, nullptr) > 0) {
      if (!reader_.ReadFrom(socket_)) return Lost("");
      silence_ = {};
    }
    while (const std::optional<std::string> line = reader_.Next()) {
      absl::StatusOr<Reply> reply = Decode<Reply>(*line);
      if (!reply.ok()) return Lost(reply.status().message());
      if (const auto* died = std::get_if<reply::Died>(&*reply))
        return Lost(died->text, {died->was_stopping && !cleans_up_
                                     ? Cause::Kind::kInterrupted
                                     : Cause::Kind::kLost,
                                 died->call});
      if (std::holds_alternative<reply::Pulse>(*reply)) continue;
      if (std::holds_alternative<reply::Breach>(*reply)) {
        Stop::Request(StopReason::kStopIf);
        return *std::move(reply);
      }
      if (IsNews(*reply)) return *std::move(reply);
      const auto* error = std::get_if<reply::Error>(&*reply);
      if (error != nullptr && absl::IsCancelled(error->status) &&
          !Stop::requested())
        return reply::Error{SourceLost(
            "something else told the source's process to stop, with a signal")};
      if (closing_) Kill();
      return *std::move(reply);
    }
    if (!cleans_up_ && MonotonicNow() > stop_by_)
      return Lost("interrupted", {Cause::Kind::kInterrupted});
    if (silence_.Tick() > (stop_by_ == kNever ? longest_silence : kTimeToStop))
      return Lost(
          "the source's process hung: it stopped answering (--timeout)");
    return std::nullopt;
  }

  std::unique_ptr<RunnerLink> NewSibling() const override {
    return std::make_unique<LocalLink>(source_, spec_, credentials_,
                                       attach_.timeout);
  }

  int rank() const override { return 0; }
  const Client& client() const override { return ThisClient(); }

 private:
  void Answer(const absl::Status& status) {
    answer_ = status.ok() ? Reply(reply::Done{}) : reply::Error{status};
  }
  void Write(const Request& request) const {
    WriteAll(socket_, Encode(request));
  }

  absl::Status Start() {
    Kill();
    RETURN_IF_ERROR(shared_.Create());
    attach_.shared_memory = shared_.id();
    if (spec_.Has(SourceDescriptor::kNeedsScratchFolder) &&
        attach_.scratch_folder.empty()) {
      ASSIGN_OR_RETURN(attach_.scratch_folder, MakeScratchFolder());
    }
    std::array<int, 2> sockets{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0)
      return Failure("cannot start the source's process: ",
                     std::strerror(errno));
    const absl::StatusOr<pid_t> process =
        SpawnRunner(sockets[1], credentials_.RunnerEnvironment(source_));
    close(sockets[1]);
    if (!process.ok()) close(sockets[0]);
    process_ = process.value_or(0);
    socket_ = sockets[0];
    reader_ = {};
    return process.status();
  }

  // Ends the process and any that it started, and says how it had ended.
  std::string Kill() {
    if (process_ == 0) return "";
    kill(-process_, SIGKILL);
    int status = 0;
    // A process stuck in a device driver cannot die, and must not hold up the
    // run.
    const Nanos give_up = MonotonicNow() + 3 * kSecond;
    while (waitpid(process_, &status, WNOHANG) == 0 && MonotonicNow() < give_up)
      SleepFor(kMillisecond);
    close(socket_);
    process_ = 0;
    if (!WIFSIGNALED(status))
      return absl::StrCat("the source's process exited with status ",
                          WEXITSTATUS(status));
    return absl::StrCat("the source's process was ended by ",
                        SignalName(WTERMSIG(status)),
                        WTERMSIG(status) == SIGKILL ? " (out of memory?)" : "");
  }

  Reply Lost(absl::string_view words,
             const Cause& cause = {Cause::Kind::kLost}) {
    const std::string ending = Kill();
    return reply::Error{
        WithCause(SourceLost(words.empty() ? ending : words), cause)};
  }

  static inline size_t next_number_ = 0;

  const size_t source_;
  const SourceSpec spec_;
  request::Attach attach_;
  Credentials& credentials_;
  SharedMemory shared_;
  pid_t process_ = 0;
  int socket_ = -1;
  LineReader reader_;

  // Of the request in hand.
  std::optional<Reply> answer_;
  bool cleans_up_ = false;
  bool closing_ = false;
  Silence silence_;
  Nanos stop_by_ = kNever;
};

}  // namespace

std::vector<Links> LocalLinks(const std::vector<SourceSpec>& sources,
                              Credentials& credentials, Nanos timeout) {
  std::vector<Links> links(sources.size());
  for (size_t source = 0; source < sources.size(); ++source) {
    while (std::ssize(links[source]) < sources[source].processes)
      links[source].push_back(std::make_unique<LocalLink>(
          source, sources[source], credentials, timeout));
  }
  return links;
}

}  // namespace p11bench
