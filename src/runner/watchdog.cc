#include "src/runner/watchdog.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <new>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "src/base/files.h"
#include "src/base/machine.h"
#include "src/base/silence.h"
#include "src/base/stop.h"
#include "src/model/units.h"
#include "src/runner/messages.h"
#include "src/sources/activity.h"

namespace p11bench {
namespace {

constexpr Nanos kWatchPeriod = 100 * kMillisecond;
constexpr Nanos kPulsePeriod = kSecond;
constexpr Nanos kLimitOnceStopping = 2 * kSecond;

void SayLastWords(const char* call, std::initializer_list<const char*> words,
                  bool was_stopping = false) {
  std::array<char, 512> line{};
  WriteAll(kRunnerSocket, EncodeDied(was_stopping, call, words, line));
}

void OnCrash(int signal) {
  const char* call = CallScope::CurrentCall();
  SayLastWords(call,
               {"the source's process crashed with ", SignalName(signal),
                call != nullptr ? " in " : "", call != nullptr ? call : ""});
  // Only now, or a second thread's crash would end the runner unheard.
  std::signal(signal, SIG_DFL);
  raise(signal);
}

void OnExit() {
  if (const char* call = CallScope::CurrentCall())
    SayLastWords(call, {"the module ended the source's process in ", call});
}

sigset_t StopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP})
    sigaddset(&signals, signal);
  return signals;
}

bool SupervisorIsGone() {
  pollfd socket{kRunnerSocket, POLLRDHUP, 0};
  return poll(&socket, 1, 0) > 0;
}

bool SupervisorIsSuspended() {
  const std::vector<std::string> status =
      ProcessStatus(absl::StrCat(getppid()));
  return !status.empty() && status.front() == "T";
}

}  // namespace

const char* SignalName(int signal) {
  constexpr std::pair<int, const char*> kNames[] = {
      {SIGSEGV, "SIGSEGV"}, {SIGABRT, "SIGABRT"}, {SIGBUS, "SIGBUS"},
      {SIGFPE, "SIGFPE"},   {SIGILL, "SIGILL"},   {SIGKILL, "SIGKILL"},
      {SIGTERM, "SIGTERM"}, {SIGTRAP, "SIGTRAP"}, {SIGSYS, "SIGSYS"},
      {SIGALRM, "SIGALRM"}};
  for (const auto& [number, name] : kNames) {
    if (number == signal) return name;
  }
  return "a signal";
}

Watchdog& Watchdog::Start() {
  // Blocked everywhere, so that they interrupt none of a module's system calls.
  const sigset_t stop_signals = StopSignals();
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGTTOU, SIG_IGN);
  struct sigaction action {};
  action.sa_handler = &OnCrash;
  for (const int signal : {SIGSEGV, SIGABRT, SIGBUS, SIGFPE, SIGILL})
    sigaction(signal, &action, nullptr);
  std::atexit(&OnExit);
  std::set_new_handler([] {
    SayLastWords(
        nullptr,
        {"the source's process ran out of memory; lower --payload or the "
         "load"});
    _exit(1);
  });

  auto* watchdog = new Watchdog;
  std::thread(&Watchdog::Watch, watchdog).detach();
  return *watchdog;
}

void Watchdog::Configure(Nanos timeout, const std::string& scratch_folder) {
  const std::lock_guard lock(mutex_);
  timeout_ = timeout;
  scratch_folder_ = scratch_folder;
}

void Watchdog::BeginRequest() {
  const std::lock_guard lock(mutex_);
  busy_ = true;
}

void Watchdog::EndRequest(const std::string& reply) {
  const std::lock_guard lock(mutex_);
  busy_ = false;
  WriteAll(kRunnerSocket, std::exchange(unsent_, {}) + reply);
}

void Watchdog::Announce(const std::string& line) {
  const std::lock_guard lock(mutex_);
  Offer(line);
}

void Watchdog::Offer(const std::string& line) {
  unsent_ += line;
  // A socket that is ready has room for this much.
  constexpr size_t kPiece = 32'768;
  for (pollfd socket{kRunnerSocket, POLLOUT, 0};
       !unsent_.empty() && poll(&socket, 1, 0) > 0; unsent_.erase(0, kPiece))
    WriteAll(kRunnerSocket, absl::string_view(unsent_).substr(0, kPiece));
}

void Watchdog::SetLoading(bool loading) {
  const std::lock_guard lock(mutex_);
  loading_ = loading;
}

void Watchdog::Exit(int status) {
  if (SupervisorIsGone()) {
    const std::lock_guard lock(mutex_);
    std::error_code ignored;
    if (!scratch_folder_.empty())
      std::filesystem::remove_all(scratch_folder_, ignored);
  }
  _exit(status);
}

void Watchdog::Watch() {
  const sigset_t stop_signals = StopSignals();
  const timespec period{0, kWatchPeriod};
  const std::string pulse = Encode<Reply>(reply::Pulse{});
  uint64_t returns = 0;
  Silence since_progress;
  Nanos last_pulse = MonotonicNow();
  for (bool orphaned = false;;) {
    if (const int signal = sigtimedwait(&stop_signals, nullptr, &period);
        signal > 0)
      Stop::RequestBySignal(signal);
    orphaned = orphaned || SupervisorIsGone();
    if (orphaned) Stop::RequestBySignal(SIGHUP);

    const Nanos now = MonotonicNow();
    const Activity activity = CurrentActivity();
    // An orphan goes once it has nothing more to clean up, in a call or not.
    if (activity.returns != returns ||
        (activity.outstanding == nullptr && !orphaned))
      since_progress = {};
    returns = activity.returns;
    const Nanos usual_limit =
        activity.slow ? std::max(10 * timeout_, 60 * kSecond) : timeout_.load();
    const Nanos limit = Stop::reason() > StopReason::kSuspended
                            ? std::min(usual_limit, kLimitOnceStopping)
                            : usual_limit;
    if (since_progress.Tick() >= limit) {
      SayLastWords(activity.outstanding,
                   {"hung in ",
                    activity.outstanding != nullptr ? activity.outstanding
                                                    : "the source's process",
                    ": no call returned for ", FormatDuration(limit).c_str(),
                    limit < usual_limit ? " after the run was told to stop"
                                        : " (--timeout)"},
                   /*was_stopping=*/limit < usual_limit);
      Exit(1);
    }
    const std::lock_guard lock(mutex_);
    if (loading_ && !Stop::requested() && SupervisorIsSuspended())
      Stop::Request(StopReason::kSuspended);
    if (!busy_) last_pulse = now;
    if (now - last_pulse >= kPulsePeriod) {
      last_pulse = now;
      Offer(pulse);
    }
  }
}

}  // namespace p11bench
