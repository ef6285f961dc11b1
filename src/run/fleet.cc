#include "src/run/fleet.h"

#include <algorithm>

#include "src/base/errors.h"
#include "src/base/interruption.h"
#include "src/base/machine.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/run/console.h"

namespace p11bench {
namespace {

// MPI's own waits spin. This bounds how far apart the ranks start a case.
constexpr Nanos kRankPoll = 500 * kMicrosecond;

Client ThisClient() { return {HostName(), UsableCores(), AvailableMemory()}; }

// Of several ranks' failures, the one that says most.
int Gravity(const absl::Status& status) {
  if (status.ok()) return 0;
  if (absl::IsUnimplemented(status)) return 1;
  if (absl::IsAborted(status)) return 3;
  return absl::IsDataLoss(status) ? 4 : 2;
}

}  // namespace

Fleet::Fleet(const Ranks& ranks, Station& station, Nanos timeout)
    : ranks_(ranks),
      station_(station),
      timeout_(timeout),
      clients_(ranks.size(), ThisClient()),
      lost_(ranks.size()) {
  for (int rank = 1; rank < size(); ++rank) {
    const absl::StatusOr<Json> greeting = Await(rank, MonotonicNow());
    if (greeting.ok())
      clients_[rank] = {greeting->at("host"), greeting->at("cores"),
                        greeting->at("memory")};
  }
}

void Fleet::Serve(const Ranks& ranks, Station& station) {
  const Client client = ThisClient();
  ranks.Send(0, EncodeReply(Json{{"host", client.host},
                                 {"cores", client.cores},
                                 {"memory", client.memory}}));
  while (true) {
    const std::optional<Json> order = ranks.Poll(0);
    if (!order) {
      SleepFor(kRankPoll);
      continue;
    }
    if (!order->contains("request")) return;
    Nanos next_pulse =
        MonotonicNow() + order->at("quiet_for").get<Nanos>() + kSecond;
    Json reply = EncodeReply(
        station.Handle(order->at("source"), order->at("request"), [&] {
          if (MonotonicNow() < next_pulse) return;
          next_pulse = MonotonicNow() + kSecond;
          ranks.Send(0, {{"pulse", true}});
        }));
    if (Interruption::requested()) reply["signal"] = Interruption::signal();
    ranks.Send(0, reply);
  }
}

absl::StatusOr<Json> Fleet::Await(int rank, Nanos silent_until) {
  const Nanos patience = timeout_ + 10 * kSecond;
  Nanos last_heard = std::max(silent_until, MonotonicNow());
  while (!lost_[rank] && MonotonicNow() - last_heard < patience) {
    if (const std::optional<Json> message = ranks_.Poll(rank)) {
      // A signal to any rank stops the run, instead of failing every case.
      if (message->contains("signal") && !Interruption::requested())
        Interruption::Request(message->at("signal"));
      if (!message->contains("pulse")) return DecodeReply(*message);
      last_heard = MonotonicNow();
    }
    SleepFor(kRankPoll);
    if (on_wait) on_wait();
  }
  lost_[rank] = true;
  health_.Update(Failure("rank ", rank, " on ", Printable(clients_[rank].host),
                         " stopped answering; finish the run with --resume"));
  return Failure("it stopped answering");
}

absl::StatusOr<std::vector<Json>> Fleet::Call(size_t source,
                                              const std::vector<Json>& requests,
                                              Nanos quiet_for) {
  const Nanos silent_until = MonotonicNow() + quiet_for;
  for (int rank = 1; rank < size(); ++rank) {
    if (!requests[rank].is_null() && !lost_[rank])
      ranks_.Send(rank, {{"source", source},
                         {"request", requests[rank]},
                         {"quiet_for", quiet_for}});
  }
  std::vector<Json> replies;
  absl::Status gravest;
  for (int rank = 0; rank < size(); ++rank) {
    if (requests[rank].is_null()) continue;
    absl::StatusOr<Json> reply =
        rank == 0 ? station_.Handle(source, requests[rank], on_wait)
                  : Await(rank, silent_until);
    if (reply.ok()) {
      replies.push_back(*std::move(reply));
    } else if (Gravity(reply.status()) > Gravity(gravest)) {
      gravest = rank == 0 ? reply.status()
                          : Annotate(reply.status(),
                                     absl::StrCat("rank ", rank, " on ",
                                                  clients_[rank].host));
    }
  }
  RETURN_IF_ERROR(gravest);
  return replies;
}

absl::Status Fleet::CallInTurn(size_t source, const Json& request) {
  for (int rank = 0; rank < size(); ++rank) {
    std::vector<Json> requests(size());
    requests[rank] = request;
    RETURN_IF_ERROR(Call(source, requests).status());
  }
  return absl::OkStatus();
}

void DismissRanks(const Ranks& ranks, bool healthy, int exit_status) {
  if (!healthy) {
    Complain("mpirun may go on waiting for the lost host; it is safe to kill");
    ranks.Abort(exit_status);
  }
  for (int rank = 1; rank < ranks.size(); ++rank)
    ranks.Send(rank, Json::object());
  ranks.Leave();
}

}  // namespace p11bench
