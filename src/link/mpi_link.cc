#include "src/link/mpi_link.h"

#include <algorithm>
#include <map>
#include <utility>

#include "src/base/errors.h"
#include "src/base/silence.h"
#include "src/base/status_macros.h"
#include "src/base/stop.h"
#include "src/base/text.h"
#include "src/output/console.h"

namespace p11bench {
namespace {

// MPI's own waits spin. This bounds how far apart the ranks start a case.
constexpr Nanos kRankPoll = 500 * kMicrosecond;

// Requests and greetings have tag 0, and each link's replies a tag of their
// own.
int ReplyTag(int link) { return link + 1; }

// Only what decides the links: a module's path may differ between hosts.
std::string Layout(const std::vector<SourceSpec>& sources) {
  std::string layout;
  for (const SourceSpec& source : sources)
    absl::StrAppend(&layout, source.processes, " ");
  return layout;
}

Nanos QuietTime(const Request& request) {
  if (const auto* turn = std::get_if<request::Turn>(&request))
    return turn->load.Length();
  const auto* measure = std::get_if<request::Measure>(&request);
  return measure != nullptr ? measure->length : 0;
}

}  // namespace

class RemoteRanks::Link final : public RunnerLink {
 public:
  Link(RemoteRanks& remote, int rank, int number)
      : remote_(remote), rank_(rank), number_(number) {}

  void Send(const Request& request, bool cleans_up) override {
    silence_ = {};
    quiet_ = QuietTime(request);
    if (health().ok())
      remote_.ranks_.Send(rank_, 0,
                          Encode(RelayedRequest{number_, request, cleans_up}));
  }

  std::optional<Reply> Poll(Nanos patience) override {
    // A launcher passes real signals on, but knows no other reason to stop.
    if (Stop::requested() && Stop::reason() != StopReason::kSignal &&
        health().ok() && !std::exchange(told_to_stop_, true))
      remote_.ranks_.Send(rank_, 0,
                          Encode(RelayedRequest{.stop = Stop::reason()}));
    const std::optional<std::string> text = remote_.Await(
        rank_, ReplyTag(number_), patience, silence_.Tick() - quiet_);
    if (!health().ok()) return reply::Error{Failure("it stopped answering")};
    if (!text) return std::nullopt;
    absl::StatusOr<RelayedReply> relayed = Decode<RelayedReply>(*text);
    if (!relayed.ok()) return reply::Error{relayed.status()};
    // A signal to any rank stops the run, instead of failing every case.
    if (relayed->signal != 0) Stop::RequestBySignal(relayed->signal);
    Stop::Request(relayed->stop);
    silence_ = {};
    quiet_ = 0;
    if (std::holds_alternative<reply::Pulse>(relayed->reply))
      return std::nullopt;
    return std::move(relayed->reply);
  }

  int rank() const override { return rank_; }
  const Client& client() const override { return remote_.hosts_[rank_].client; }
  absl::Status health() const override { return remote_.hosts_[rank_].health; }

 private:
  RemoteRanks& remote_;
  const int rank_;
  const int number_;
  Silence silence_;
  Nanos quiet_ = 0;
  bool told_to_stop_ = false;
};

std::optional<std::string> RemoteRanks::Await(int rank, int tag, Nanos patience,
                                              Nanos silence) {
  Host& host = hosts_[rank];
  for (const Nanos until = MonotonicNow() + patience; host.health.ok();
       SleepFor(kRankPoll)) {
    if (std::optional<std::string> text = ranks_.Poll(rank, tag)) return text;
    if (silence > timeout_ + 10 * kSecond)
      host.health = Failure("rank ", rank, " on ", Printable(host.client.host),
                            " stopped answering; finish the run with --resume");
    if (MonotonicNow() >= until) break;
  }
  return std::nullopt;
}

absl::Status RemoteRanks::Join(const std::vector<SourceSpec>& sources,
                               std::vector<Links>& links) {
  for (int rank = 1; rank < ranks_.size(); ++rank) {
    std::optional<std::string> text;
    for (Silence silence; !text;
         text = Await(rank, 0, 100 * kMillisecond, silence.Tick()))
      RETURN_IF_ERROR(hosts_[rank].health);
    const absl::StatusOr<Greeting> greeting = Decode<Greeting>(*text);
    if (!greeting.ok() || greeting->sources != Layout(sources))
      return UsageError(
          "the hosts were given different sources, or run different versions; "
          "give each the same program, command and plan");
    hosts_[rank].client = greeting->client;
  }
  int number = 0;
  for (Links& of_source : links) {
    for (std::unique_ptr<RunnerLink>& local : std::exchange(of_source, {})) {
      of_source.push_back(std::move(local));
      for (int rank = 1; rank < ranks_.size(); ++rank)
        of_source.push_back(std::make_unique<Link>(*this, rank, number));
      ++number;
    }
  }
  return absl::OkStatus();
}

void RemoteRanks::Dismiss(int exit_status) const {
  if (!std::ranges::all_of(hosts_, &absl::Status::ok, &Host::health)) {
    Complain("mpirun may go on waiting for the lost host; it is safe to kill");
    ranks_.Abort(exit_status);
  }
  for (int rank = 1; rank < ranks_.size(); ++rank)
    ranks_.Send(rank, 0, Encode(RelayedRequest{}));
}

void Relay(const Ranks& ranks, const std::vector<SourceSpec>& sources,
           std::vector<Links> links) {
  Links all;
  for (Links& of_source : links)
    std::ranges::move(of_source, std::back_inserter(all));
  ranks.Send(0, 0, Encode(Greeting{ThisClient(), Layout(sources)}));
  std::map<int, Nanos>
      next_pulse;  // By link, for those with a request in hand.
  for (Nanos last_message = 0;;) {
    while (const std::optional<std::string> text = ranks.Poll(0, 0)) {
      const absl::StatusOr<RelayedRequest> relayed =
          Decode<RelayedRequest>(*text);
      if (relayed.ok() && relayed->stop != StopReason::kNone) {
        Stop::Request(relayed->stop);
        continue;
      }
      if (!relayed.ok() || !relayed->request) return;
      all.at(relayed->link)->Send(*relayed->request, relayed->cleans_up);
      last_message = MonotonicNow();
      next_pulse[relayed->link] =
          last_message + QuietTime(*relayed->request) + kSecond;
    }
    if (next_pulse.empty()) SleepFor(kRankPoll);
    // Messages come together, so after them it can sleep through the load.
    Nanos patience = MonotonicNow() - last_message < 20 * kMillisecond
                         ? kRankPoll
                         : 100 * kMillisecond;
    for (auto busy = next_pulse.begin(); busy != next_pulse.end();) {
      const std::optional<Reply> reply =
          all[busy->first]->Poll(std::exchange(patience, 0));
      if (reply || MonotonicNow() >= busy->second) {
        ranks.Send(0, ReplyTag(busy->first),
                   Encode(RelayedReply{reply.value_or(reply::Pulse{}),
                                       Stop::reason(), Stop::signal()}));
        busy->second = MonotonicNow() + kSecond;
      }
      if (reply) last_message = MonotonicNow();
      busy =
          reply && !IsNews(*reply) ? next_pulse.erase(busy) : std::next(busy);
    }
  }
}

}  // namespace p11bench
