#include "src/sources/pkcs11/census.h"

#include <algorithm>

#include "src/sources/pkcs11/marks.h"

namespace p11bench::pkcs11 {

std::optional<int64_t> CountStored(Session& session) {
  const auto stored = session.FindAll(Attributes().Flag(CKA_TOKEN));
  return stored.ok() ? std::optional(std::ssize(*stored)) : std::nullopt;
}

void TakeCensus(Session& session, ObjectAccount& account, int64_t own) {
  if (account.has_census) return;
  const std::optional<int64_t> stored = CountStored(session);
  if (!stored) return;
  account.census_stored = *stored - own;
  account.census_nameless = std::ranges::count_if(
      session.FindAll(Attributes().Text(CKA_LABEL, ""))
          .value_or(std::vector<CK_OBJECT_HANDLE>()),
      [&](CK_OBJECT_HANDLE object) {
        Marks marks;
        return ReadMarks(session, object, marks).ok() && marks.nameless();
      });
  account.has_census = true;
}

}  // namespace p11bench::pkcs11
