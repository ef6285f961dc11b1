#include "src/sources/kmip/key_search.h"

#include <algorithm>
#include <optional>
#include <set>
#include <span>
#include <utility>

#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/keys/marks.h"

namespace p11bench::kmip {
namespace {

using service::Meaning;
using service::MeaningOf;
using service::Retried;

struct Located {
  std::set<std::string> ids;
  size_t longest_page = 0;
  bool may_be_cut = false;
};

// Page by page, since a server may cut a listing short without saying so.
// Returns the number of pages.
absl::StatusOr<int> LocatePages(KmipConnection& line, const Filter& filter,
                                Located& all) {
  constexpr size_t kMostObjects = 1'000'000;
  std::set<std::string> seen;
  std::vector<std::string> page;
  for (int pages = 0;; ++pages) {
    const size_t before = seen.size();
    const absl::Status status =
        Retried([&] { return Locate(line, filter, page, before); });
    if (!status.ok() && (before == 0 || !absl::IsUnimplemented(status)))
      return status;
    seen.insert(page.begin(), page.end());
    all.ids.insert(page.begin(), page.end());
    all.longest_page = std::max(all.longest_page, page.size());
    if (seen.size() == before) {
      // Some servers refuse or ignore the offset, and have only a first page.
      all.may_be_cut =
          (!status.ok() || !page.empty()) && before >= all.longest_page;
      return pages;
    }
    if (all.ids.size() > kMostObjects)
      return Failure("the server has over a million objects to look through");
  }
}

// An object that another client destroys meanwhile moves the rest up, and one
// of them past the start of a page. So a long listing is read more than once.
absl::Status LocateAll(KmipConnection& line, const Filter& filter,
                       Located& all) {
  constexpr int kMostReadings = 4;
  for (int reading = 0; reading < kMostReadings; ++reading) {
    const size_t before = all.ids.size();
    ASSIGN_OR_RETURN(const int pages, LocatePages(line, filter, all));
    if (pages <= 1 || all.ids.size() == before) break;
  }
  return absl::OkStatus();
}

// An object that has gone meanwhile, or is not this user's to read, is no
// failure.
Outcome ReadNames(KmipConnection& line, std::span<const std::string> ids) {
  const Outcome read = GetAttributes(line, ids);
  for (const Result& result : line.results()) {
    const std::optional<Meaning> meaning = MeaningOf(result.outcome);
    if (meaning != Meaning::kNotFound && meaning != Meaning::kUnsupported)
      RETURN_IF_FAILED(result.outcome);
  }
  return line.results().empty() ? read : Outcome{};
}

std::string KindIn(const ObjectFacts& facts) {
  const uint32_t algorithm = facts.algorithm.value_or(0);
  const char* family = algorithm == kAes                         ? "AES-"
                       : algorithm == kRsa                       ? "RSA-"
                       : algorithm == kEc || algorithm == kEcdsa ? "P-"
                                                                 : nullptr;
  return family != nullptr ? absl::StrCat(family, facts.bits.value_or(0))
                           : "of another type";
}

}  // namespace

absl::StatusOr<service::MarkedKeys> ListMarkedKeys(KmipConnection& line,
                                                   size_t& longest_page) {
  Located located{.ids = {}, .longest_page = longest_page};
  absl::Status listed = LocateAll(line, {.group = kGroup}, located);
  // The server may not keep groups.
  if (absl::IsUnimplemented(listed) || (listed.ok() && located.ids.empty()))
    listed = LocateAll(line, {}, located);
  RETURN_IF_ERROR(listed);
  longest_page = located.longest_page;
  const std::vector ids(located.ids.begin(), located.ids.end());
  service::MarkedKeys listing{.keys = {}, .may_be_cut = located.may_be_cut};
  size_t batch = 100;
  for (std::span<const std::string> rest = ids; !rest.empty();) {
    const std::span<const std::string> some =
        rest.first(std::min(batch, rest.size()));
    const absl::Status status = Retried([&] { return ReadNames(line, some); });
    if (!status.ok() && !absl::IsAborted(status) && std::exchange(batch, 1) > 1)
      continue;
    RETURN_IF_ERROR(status);
    for (size_t item = 0; item < some.size(); ++item) {
      const ObjectFacts facts = FactsIn(line.payload(item));
      const auto name = std::ranges::find_if(facts.names, &IsMark);
      if (name != facts.names.end() && !facts.is_destroyed())
        listing.keys.push_back({*name, some[item]});
      if (MeaningOf(line.results()[item].outcome) == Meaning::kUnsupported)
        ++listing.unreadable;
    }
    rest = rest.subspan(some.size());
  }
  return listing;
}

absl::StatusOr<ExistingKey> FindExistingKey(KmipConnection& line,
                                            const std::string& name) {
  std::vector<std::string> ids;
  if (const absl::Status located =
          Retried([&] { return Locate(line, {.name = name}, ids); });
      absl::IsAborted(located))
    return located;
  if (ids.empty()) ids = {name};
  ExistingKey found{{name}, ""};
  KeyRequest type;
  for (size_t index = 0; index < ids.size(); ++index) {
    RETURN_IF_ERROR(Annotate(
        Retried([&] {
          return GetAttributes(line, {&ids[index], 1}, /*all=*/true);
        }),
        absl::StrCat(
            "no key that this client may use has the name or identifier ",
            Quoted(name))));
    const ObjectFacts facts = FactsIn(line.payload());
    std::string& id =
        facts.type == kPublicKey ? found.key.public_id : found.key.id;
    if (!std::exchange(id, ids[index]).empty())
      return Failure("several keys have the name ", Quoted(name),
                     "; give the identifier of one");
    if (facts.state.value_or(kActive) != kActive)
      return Failure("the key ", Quoted(name),
                     " is not active, and p11bench does not change a key that "
                     "it did not make");
    found.kind = KindIn(facts);
    type.algorithm = facts.algorithm.value_or(0);
    if (!facts.other_half.empty() && !Lists(ids, facts.other_half))
      ids.push_back(facts.other_half);
  }
  if (openssl::Key known; type.algorithm != kAes &&
                          !found.key.public_id.empty() &&
                          GetKey(line, found.key.public_id, type, known).ok() &&
                          known.pair != nullptr)
    found.key.known = known;
  return found;
}

}  // namespace p11bench::kmip
