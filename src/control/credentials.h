#ifndef P11BENCH_SRC_CONTROL_CREDENTIALS_H_
#define P11BENCH_SRC_CONTROL_CREDENTIALS_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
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
  // NoteLogIn says whether that has just happened.
  absl::Status CheckNotRejected(size_t source);
  bool NoteLogIn(size_t source, const absl::Status& outcome);
  // The same for a secret that the source has accepted before. A device that
  // went away has not refused it.
  bool NoteLogInAgain(size_t source, const absl::Status& outcome);
  // The same for any failure of a runner, since some cases log in.
  bool NoteFailure(size_t source, const absl::Status& failure);

  // NAME=VALUE for the source's runner. A module gets its own secret when it
  // logs in, and never sees another's.
  std::vector<std::string> RunnerEnvironment(size_t source) const;

  // True if the variable may hold a secret, and so must reach no file.
  bool MayBeSecret(const std::string& variable) const;

 private:
  std::set<std::string> SecretVariables() const;
  std::string LedgerKey(size_t source);

  const std::vector<SourceSpec> sources_;
  std::map<size_t, std::map<std::string, std::string>> secrets_;
  std::set<size_t> asked_;
  // By secret rather than by token: an HA group's slots and one partition
  // behind two clients all count the same tries.
  std::set<std::string> rejected_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_CONTROL_CREDENTIALS_H_
