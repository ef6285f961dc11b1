#include "src/link/runner_group.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "src/base/errors.h"
#include "src/link/shares.h"
#include "src/model/parts.h"

namespace p11bench {
namespace {

constexpr Nanos kPollPeriod = 100 * kMillisecond;

}  // namespace

absl::Status RunnerGroup::Attach(double cap) {
  if (cap > 0 && size() > 1 && cap < static_cast<double>(size()))
    return UsageError("its ", size(),
                      " processes share --max_rate, and each needs at least 1 "
                      "a second; raise it, or use fewer processes");
  is_running_ = true;
  std::vector<Request> requests;
  while (requests.size() < size()) {
    request::Attach attach;
    attach.cap = ShareOfCap(cap, size(), requests.size());
    requests.emplace_back(attach);
  }
  ASSIGN_OR_RETURN(const std::vector<Reply> replies, Call(requests));
  ASSIGN_OR_RETURN(access_.info, ReplyAs<SourceInfo>(replies.front()));
  return absl::OkStatus();
}

absl::Status RunnerGroup::AskForSecrets(bool only_one) {
  const request::AskForSecrets ask{info().label, only_one, info().has_pin_pad};
  return CallInTurn(std::vector<Request>(size(), ask)).status();
}

absl::Status RunnerGroup::AddRunner() {
  std::unique_ptr<RunnerLink> link = links_.front()->NewSibling();
  if (link == nullptr) return Unsupported("this host cannot start one");
  links_.push_back(std::move(link));
  sharing_cap_ = size();
  absl::Status connected =
      is_running_ ? Connect({}, size() - 1) : absl::OkStatus();
  if (connected.ok()) return connected;
  Call({request::Close{}}, size() - 1).IgnoreError();
  links_.pop_back();
  sharing_cap_ = size();
  return connected;
}

absl::Status RunnerGroup::Connect(const RunnerConnection::Goal& goal,
                                  size_t first) {
  is_running_ = true;
  ShareCapAmong(size());
  std::map<size_t, RunnerConnection> pending;
  for (size_t link = first; link < size(); ++link)
    pending.try_emplace(link, access_, *links_[link], goal);
  absl::Status worst;
  while (!pending.empty()) {
    Nanos patience = kPollPeriod;
    // SoftHSM rewrites its token's file at a login, and a process that looks
    // for the token meanwhile does not find it.
    const bool may_log_in = std::ranges::none_of(
        pending, [](const auto& one) { return one.second.is_attaching(); });
    for (auto next = pending.begin(); next != pending.end();) {
      auto& [link, connection] = *next;
      std::optional<absl::Status> ended;
      // After a failure, the others would only fail in the same way.
      if (connection.is_waiting() && !worst.ok())
        ended = absl::OkStatus();
      else if (!connection.is_waiting() || may_log_in)
        ended = connection.Poll(std::exchange(patience, 0));
      if (ended) worst = Worse(worst, FromLink(link, *ended));
      next = ended ? pending.erase(next) : std::next(next);
    }
    listener.on_wait();
  }
  idle_since_ = MonotonicNow();
  return worst;
}

absl::StatusOr<bool> RunnerGroup::End() {
  if (!std::exchange(is_running_, false)) return false;
  const request::Close close{
      .may_send_secrets =
          access_.credentials.CheckNotRejected(access_.source).ok()};
  ASSIGN_OR_RETURN(const std::vector<Reply> replies,
                   Call(std::vector<Request>(size(), close)));
  return std::ranges::all_of(replies, [](const Reply& reply) {
    return std::holds_alternative<reply::Done>(reply);
  });
}

void RunnerGroup::ShareCapAmong(size_t active) {
  if (std::exchange(sharing_cap_, active) != active)
    SleepFor(std::max<Nanos>(0, kSecond - IdleTime()));
}

bool RunnerGroup::BeginClosing() {
  return !std::exchange(is_closing_, true) && idle_since_ > 0;
}

absl::StatusOr<std::vector<Reply>> RunnerGroup::Call(
    const std::vector<Request>& requests, size_t first) {
  Send(requests, first);
  return Await(requests.size(), first);
}

void RunnerGroup::Send(const std::vector<Request>& requests, size_t first) {
  // A link gives its account without calling the source.
  if (first + requests.size() > sharing_cap_ &&
      !std::holds_alternative<request::Account>(requests.front()))
    ShareCapAmong(size());
  for (size_t link = first; link < first + requests.size(); ++link) {
    const Request& request = requests[link - first];
    links_[link]->Send(
        request,
        is_closing_ || std::holds_alternative<request::Close>(request));
  }
}

absl::StatusOr<std::vector<Reply>> RunnerGroup::Await(size_t count,
                                                      size_t first) {
  std::vector<size_t> waiting(count);
  std::iota(waiting.begin(), waiting.end(), first);
  std::vector<Reply> replies(count);
  while (!waiting.empty()) {
    Nanos patience = kPollPeriod;
    std::erase_if(waiting, [&](size_t link) {
      std::optional<Reply> reply =
          links_[link]->Poll(std::exchange(patience, 0));
      if (!reply) return false;
      if (const auto* breach = std::get_if<reply::Breach>(&*reply))
        listener.on_breach(*breach);
      if (const auto* news = std::get_if<reply::Preparing>(&*reply);
          news != nullptr && link == first)
        listener.on_preparing(news->text);
      if (IsNews(*reply)) return false;
      replies[link - first] = *std::move(reply);
      return true;
    });
    listener.on_wait();
  }
  return Collect(std::move(replies), first);
}

absl::StatusOr<std::vector<Reply>> RunnerGroup::CallToSetUp(
    const Task& task, const std::vector<Request>& requests) {
  // SoftHSM can lose a key that it stores while another process is at work.
  const bool in_turn = info().hardware == false &&
                       std::ranges::any_of(Ingredients(task), &Task::on_token);
  return in_turn ? CallInTurn(requests) : Call(requests);
}

absl::StatusOr<std::vector<Reply>> RunnerGroup::CallInTurn(
    const std::vector<Request>& requests) {
  std::vector<Reply> replies;
  for (size_t link = 0; link < requests.size(); ++link) {
    ASSIGN_OR_RETURN(std::vector<Reply> one, Call({requests[link]}, link));
    replies.push_back(std::move(one.front()));
  }
  return replies;
}

absl::StatusOr<std::vector<Reply>> RunnerGroup::Collect(
    std::vector<Reply> replies, size_t first) {
  idle_since_ = MonotonicNow();
  absl::Status worst;
  for (size_t index = 0; index < replies.size(); ++index) {
    const absl::Status status = StatusOf(replies[index]);
    if (access_.credentials.NoteFailure(access_.source, status))
      access_.refusal.Update(status);
    worst = Worse(worst, FromLink(first + index, status));
  }
  RETURN_IF_ERROR(worst);
  return replies;
}

absl::Status RunnerGroup::FromLink(size_t link,
                                   const absl::Status& status) const {
  const RunnerLink& from = *links_[link];
  return from.rank() == 0
             ? status
             : Annotate(status, absl::StrCat("rank ", from.rank(), " on ",
                                             from.client().host));
}

absl::Status RunnerGroup::health() const {
  for (const auto& link : links_) RETURN_IF_ERROR(link->health());
  return absl::OkStatus();
}

}  // namespace p11bench
