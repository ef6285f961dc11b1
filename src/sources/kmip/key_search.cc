#include "src/sources/kmip/key_search.h"

#include <algorithm>
#include <optional>
#include <set>
#include <span>
#include <utility>

#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/sources/run_tag.h"

namespace p11bench::kmip {
namespace {

using service::Meaning;
using service::MeaningOf;
using service::Retried;

// Page by page, since a server may cut a listing short without saying so.
absl::StatusOr<std::vector<std::string>> LocateAll(KmipConnection& line,
                                                   const Filter& filter) {
  constexpr size_t kMostObjects = 1'000'000;
  std::set<std::string> all;
  for (std::vector<std::string> page;;) {
    const size_t before = all.size();
    const absl::Status status =
        Retried([&] { return Locate(line, filter, page, before); });
    if (!status.ok() && (before == 0 || !absl::IsUnimplemented(status)))
      return status;
    all.insert(page.begin(), page.end());
    if (all.size() == before) return std::vector(all.begin(), all.end());
    if (all.size() > kMostObjects)
      return Failure("the server has over a million objects to look through");
  }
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

absl::StatusOr<std::vector<service::RemoteKey>> ListMarkedKeys(
    KmipConnection& line) {
  absl::StatusOr<std::vector<std::string>> ids =
      LocateAll(line, {.group = kGroup});
  // The server may not keep groups.
  if (absl::IsUnimplemented(ids.status()) || (ids.ok() && ids->empty()))
    ids = LocateAll(line, {});
  RETURN_IF_ERROR(ids.status());
  std::vector<service::RemoteKey> keys;
  size_t batch = 100;
  for (std::span<const std::string> rest = *ids; !rest.empty();) {
    const std::span<const std::string> some =
        rest.first(std::min(batch, rest.size()));
    const absl::Status status = Retried([&] { return ReadNames(line, some); });
    if (!status.ok() && !absl::IsAborted(status) && std::exchange(batch, 1) > 1)
      continue;
    RETURN_IF_ERROR(status);
    for (size_t item = 0; item < some.size(); ++item) {
      const ObjectFacts facts = FactsIn(line.payload(item));
      const auto name =
          std::ranges::find_if(facts.names, [](const std::string& each) {
            return OwnerOf(each) != LabelOwner::kNotOurs;
          });
      if (name != facts.names.end() && !facts.is_destroyed())
        keys.push_back({*name, some[item]});
    }
    rest = rest.subspan(some.size());
  }
  return keys;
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
