#include "src/keys/leftovers.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "src/base/text.h"

namespace p11bench {

std::optional<LeftOnToken> WhatIsLeft(const std::vector<Balance>& balances,
                                      const std::string& trouble) {
  LeftOnToken left;
  Balance sum;
  for (const Balance& each : balances) {
    left.made += each.made;
    left.destroyed += each.destroyed;
    if (each.MayRemain() == 0) continue;
    const int64_t late_unmarked = each.drops_marks ? each.late : 0;
    left.unmarked += each.unmarked + each.unexplained + late_unmarked;
    if (each.marked > 0 || each.late > late_unmarked || each.needs_search)
      left.tags.push_back(each.tag);
    for (const absl::string_view name :
         absl::StrSplit(each.names, '\n', absl::SkipEmpty()))
      left.names.emplace_back(name);
    sum.marked += each.marked;
    sum.late += each.late;
    sum.unmarked += each.unmarked;
    sum.unexplained += each.unexplained;
    if (sum.reason.empty()) sum.reason = each.reason;
  }
  if (sum.MayRemain() == 0) return std::nullopt;
  left.at_most = sum.MayRemain();
  std::vector<std::string> causes;
  const auto add = [&](int64_t count, const char* noun, const char* words) {
    if (count > 0) causes.push_back(Counted(count, noun) + words);
  };
  add(sum.marked, "key", " could not be removed");
  add(sum.late, "call",
      " to make a key gave no answer, so the source may still make it");
  add(sum.unmarked, "key", " did not keep p11bench's mark");
  add(sum.unexplained, "object",
      " with no mark may be half-made, since calls to make keys failed");
  const std::string& why = trouble.empty() ? sum.reason : trouble;
  left.reason = absl::StrCat(absl::StrJoin(causes, "; "),
                             why.empty() ? "" : " (" + why + ")");
  return left;
}

LeftOnToken WhatIsInUse(const std::vector<Balance>& balances) {
  LeftOnToken left;
  left.reason =
      "the run may have stored keys on the source, and had not ended when this "
      "was written";
  for (const Balance& each : balances) {
    left.tags.push_back(each.tag);
    left.unmarked += each.unmarked;
  }
  return left;
}

}  // namespace p11bench
