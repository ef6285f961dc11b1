#ifndef P11BENCH_SRC_LINK_CREDENTIALS_H_
#define P11BENCH_SRC_LINK_CREDENTIALS_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/base/cause.h"
#include "src/runner/messages.h"
#include "src/sources/spec.h"

namespace p11bench {

// All policy on PINs and other secrets: where they come from, when one may be
// sent, and where none may appear. Each MPI rank has its own; sources are
// given by their position.
class Credentials {
 public:
  explicit Credentials(std::vector<SourceSpec> sources)
      : sources_(std::move(sources)) {}

  // Keeps this process's secrets out of `ps` and out of core files.
  static void Conceal(int argc, char** argv);

  // Reads the secrets that the source's options give.
  absl::Status Read(size_t source);
  bool Lacks(size_t source) const;

  // For a source that lacks one: the variable if no other source does, else a
  // prompt, else nothing, which means the PIN pad.
  absl::Status Ask(size_t source, const request::AskForSecrets& need);

  request::LogIn LogInFor(size_t source) { return {secrets_[source]}; }

  // A secret that may have cost a try is never sent again, to any source.
  absl::Status CheckNotRejected(size_t source);
  // These two say whether that has just happened. This one takes any failure of
  // a runner, since some cases log in.
  bool NoteFailure(size_t source, const absl::Status& failure);
  // A device that is away has not refused the secret, so that many logins in a
  // row may go unheard. A module could also say "removed" for a wrong PIN.
  bool NoteLogIn(size_t source, const absl::Status& outcome,
                 int unheard_allowed = 0);

  // NAME=VALUE for the source's runner. A module gets its own secret when it
  // logs in, and never sees another's.
  std::vector<std::string> RunnerEnvironment(size_t source) const;

  // True if the variable may hold a secret, and so must reach no file.
  bool MayBeSecret(const std::string& variable) const;

 private:
  std::set<std::string> SecretVariables() const;
  std::string LedgerKey(size_t source);
  const char* CountedCall(size_t source) const;
  bool Sends(size_t source, const Cause& cause) const;
  bool Reject(size_t source, bool rejects);

  const std::vector<SourceSpec> sources_;
  std::map<size_t, std::map<std::string, std::string>> secrets_;
  std::set<size_t> asked_;
  std::map<size_t, int> unheard_;  // Logins in a row.
  // By secret rather than by token: an HA group's slots and one partition
  // behind two clients all count the same tries.
  std::set<std::string> rejected_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_LINK_CREDENTIALS_H_
