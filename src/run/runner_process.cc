#include "src/run/runner_process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "absl/strings/match.h"
#include "src/base/errors.h"
#include "src/base/files.h"
#include "src/base/interruption.h"
#include "src/run/runner.h"
#include "src/run/watchdog.h"

namespace p11bench {
namespace {

std::vector<std::string> Environment(
    const std::map<std::string, std::string>& set,
    const std::vector<std::string>& unset) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(*entry, std::strcspn(*entry, "="));
    // Google Benchmark would take flags from its variables.
    if (!set.contains(name) &&
        std::count(unset.begin(), unset.end(), name) == 0 &&
        !absl::StartsWith(name, "BENCHMARK_"))
      entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : set)
    entries.push_back(absl::StrCat(name, "=", value));
  return entries;
}

}  // namespace

absl::StatusOr<std::unique_ptr<RunnerProcess>> RunnerProcess::Spawn(
    const std::map<std::string, std::string>& set,
    const std::vector<std::string>& unset) {
  std::array<int, 2> sockets{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0)
    return Failure("cannot start a runner: ", std::strerror(errno));

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, sockets[1], kRunnerSocket);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY,
                                   0);
  // What a module prints must not mix with results on standard output.
  posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  // In a group of its own, Ctrl-C reaches the supervisor alone.
  // SIGTERM waits until the runner can take it, or one started to clean up
  // after Ctrl-C would die at birth.
  sigset_t held;
  sigemptyset(&held);
  sigaddset(&held, SIGTERM);
  posix_spawnattr_setsigmask(&attributes, &held);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);

  std::vector<std::string> entries = Environment(set, unset);
  std::vector<char*> environment;
  environment.reserve(entries.size() + 1);
  for (std::string& entry : entries) environment.push_back(entry.data());
  environment.push_back(nullptr);
  std::string program = ExecutablePath();
  std::string command = kRunnerCommand;
  const std::array<char*, 3> arguments = {program.data(), command.data(),
                                          nullptr};

  pid_t process = 0;
  // Through /proc, so that an upgrade during a run cannot mix two versions.
  const int error = posix_spawn(&process, "/proc/self/exe", &files, &attributes,
                                arguments.data(), environment.data());
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
  close(sockets[1]);
  if (error != 0) {
    close(sockets[0]);
    return Failure("cannot start a runner: ", std::strerror(error));
  }
  return std::unique_ptr<RunnerProcess>(new RunnerProcess(process, sockets[0]));
}

std::string RunnerProcess::Kill() {
  if (!alive()) return "";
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
    return absl::StrCat("the runner exited with status ", WEXITSTATUS(status));
  return absl::StrCat("the runner was ended by ", SignalName(WTERMSIG(status)),
                      WTERMSIG(status) == SIGKILL ? " (out of memory?)" : "");
}

absl::StatusOr<Json> RunnerProcess::Call(const Json& request, Nanos timeout,
                                         bool cleans_up,
                                         const std::function<void()>& on_wait) {
  // The runner detects hangs itself; this is for one that is frozen whole.
  const Nanos longest_silence = timeout + 10 * kSecond;
  constexpr Nanos kTimeToStop = 2500 * kMillisecond;
  constexpr int kPollMillis = 100;
  const auto lost = [&](const std::string& cause) {
    const std::string ending = Kill();
    return SourceLost(cause.empty() ? ending : cause);
  };

  WriteAll(socket_, Dump(request) + "\n");
  Nanos last_heard = MonotonicNow();
  Nanos stop_by = kNever;
  std::array<char, 65536> block{};
  while (true) {
    while (const std::optional<absl::StatusOr<Json>> next = reader_.Next()) {
      if (!next->ok()) return lost(std::string(next->status().message()));
      const Json& message = **next;
      if (message.contains("died"))
        return lost(message["died"].is_string()
                        ? message["died"].get<std::string>()
                        : "");
      if (!message.contains("pulse")) return DecodeReply(message);
    }
    if (Interruption::requested() && stop_by == kNever) {
      kill(process_, SIGTERM);
      stop_by = MonotonicNow() + (cleans_up ? longest_silence : kTimeToStop);
    }
    pollfd readable{socket_, POLLIN, 0};
    if (poll(&readable, 1, kPollMillis) > 0) {
      const ssize_t size = read(socket_, block.data(), block.size());
      if (size <= 0) return lost("");
      reader_.Feed({block.data(), static_cast<size_t>(size)});
      last_heard = MonotonicNow();
    }
    if (!cleans_up && MonotonicNow() > stop_by) return lost("interrupted");
    if (MonotonicNow() - last_heard >
        (stop_by == kNever ? longest_silence : kTimeToStop))
      return lost("the runner hung: it stopped answering (--timeout)");
    if (on_wait) on_wait();
  }
}

}  // namespace p11bench
