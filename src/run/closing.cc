#include "src/run/closing.h"

#include <algorithm>
#include <vector>

#include "src/base/errors.h"
#include "src/base/text.h"
#include "src/keys/leftovers.h"
#include "src/keys/marks.h"

namespace p11bench {
namespace {

std::vector<Balance> BalancesOf(RunnerGroup& runners) {
  std::vector<Balance> balances;
  for (size_t link = 0; link < runners.size(); ++link) {
    const absl::StatusOr<std::vector<Reply>> reply =
        runners.Call({request::Account{}}, link);
    if (reply.ok()) {
      balances.push_back(ReplyAs<Balance>(reply->front()).value_or(Balance()));
    } else if (runners.access().keeps_keys) {
      // Its host is gone, with whatever it had made.
      Balance& unknown = balances.emplace_back();
      unknown.tag = kAnyTag;
      unknown.marked = 1;
      unknown.reason = std::string(reply.status().message());
    }
  }
  return balances;
}

LeftOnToken WithRemedy(LeftOnToken left, const RunnerGroup& runners,
                       const SourceSpec& spec) {
  left.source = spec.name;
  if (left.tags.empty()) return left;  // There is no mark to find them by.
  // Any variable's value may be a secret, so the command leaves them in the
  // plan.
  left.command = "p11bench clean " + ShellQuoted(spec.environment.empty()
                                                     ? spec.Redacted()
                                                     : "--plan=" + spec.plan);
  const Links& links = runners.links();
  if (std::ranges::any_of(links, [&](const auto& link) {
        return link->client().host != links.front()->client().host;
      }))
    left.command += " --all_hosts";
  return left;
}

}  // namespace

Closing CloseRunners(RunnerGroup& runners, const SourceSpec& spec) {
  if (!runners.BeginClosing()) return {};
  Closing closing{Annotate(runners.End().status(), "while finalising")};
  if (spec.Has(SourceDescriptor::kNeedsScratchFolder)) return closing;
  std::vector<Balance> balances = BalancesOf(runners);
  absl::Status trouble;
  if (std::ranges::any_of(balances, [](const Balance& balance) {
        return balance.needs_search || balance.may_have_kept_session_keys;
      })) {
    trouble = runners.Restart();
    runners.End().IgnoreError();
    balances = BalancesOf(runners);
  }
  for (const Balance& balance : balances) closing.keys_stored += balance.made;
  if (const auto left = WhatIsLeft(balances, std::string(trouble.message())))
    closing.left = WithRemedy(*left, runners, spec);
  return closing;
}

LeftOnToken KeysInUse(RunnerGroup& runners, const SourceSpec& spec) {
  return WithRemedy(WhatIsInUse(BalancesOf(runners)), runners, spec);
}

}  // namespace p11bench
