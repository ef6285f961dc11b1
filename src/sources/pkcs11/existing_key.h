// The user's own key, named by `object` or `id`. It is only ever read and used.

#ifndef P11BENCH_SRC_SOURCES_PKCS11_EXISTING_KEY_H_
#define P11BENCH_SRC_SOURCES_PKCS11_EXISTING_KEY_H_

#include <string>

#include "absl/status/statusor.h"
#include "src/model/task.h"
#include "src/sources/pkcs11/key_ref.h"

namespace p11bench::pkcs11 {

class ExistingKey {
 public:
  // Fails unless `selector` names exactly one key or one pair.
  static absl::StatusOr<ExistingKey> Find(Session& session,
                                          const std::string& selector);

  // kUnimplemented if the key does not fit the task.
  absl::StatusOr<CaseKey> AsSecret(Session& session, const Task& task,
                                   CK_KEY_TYPE type) const;
  absl::StatusOr<CaseKey> AsPair(Session& session, const Task& task) const;

 private:
  absl::Status PairById(Session& session);

  KeyRef secret_;
  KeyRef private_;
  KeyRef public_;
  bool paired_by_id_ = false;  // The URI names only one half.
};

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_EXISTING_KEY_H_
