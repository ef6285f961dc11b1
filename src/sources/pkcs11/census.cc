#include "src/sources/pkcs11/census.h"

#include <algorithm>
#include <set>
#include <vector>

#include "src/sources/pkcs11/marks.h"

namespace p11bench::pkcs11 {
namespace {

using Handles = std::vector<CK_OBJECT_HANDLE>;

// Reads only the likely ones, since a token may hold very many objects.
int64_t CountNameless(Session& session, const Handles& stored) {
  // A half-made object may lack a label, and CKA_TOKEN too.
  const Handles all = session.FindAll({}).value_or(Handles());
  std::set<CK_OBJECT_HANDLE> likely(all.begin(), all.end());
  for (const CK_OBJECT_HANDLE object : stored) likely.erase(object);
  for (const CK_OBJECT_HANDLE object :
       session.FindAll(Attributes().Text(CKA_LABEL, "")).value_or(Handles()))
    likely.insert(object);
  return std::ranges::count_if(likely, [&](CK_OBJECT_HANDLE object) {
    Marks marks;
    const Outcome read = ReadMarks(session, object, marks);
    return read.ok() ? marks.nameless() : IsUnreadable(read);
  });
}

}  // namespace

std::optional<int64_t> CountStored(Session& session) {
  const auto stored = session.FindAll(Attributes().Flag(CKA_TOKEN));
  return stored.ok() ? std::optional(std::ssize(*stored)) : std::nullopt;
}

void TakeCensus(Session& session, KeyAccount& account, int64_t own) {
  if (account.census()) return;
  const auto stored = session.FindAll(Attributes().Flag(CKA_TOKEN));
  if (!stored.ok()) return;
  account.SetCensus(
      {std::ssize(*stored) - own, CountNameless(session, *stored)});
}

}  // namespace p11bench::pkcs11
