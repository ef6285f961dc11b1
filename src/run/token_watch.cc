#include "src/run/token_watch.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "src/base/text.h"
#include "src/keys/marks.h"

namespace p11bench {

std::optional<LeftOnToken> TokenWatch::Remove(const LeftOnToken& left) {
  const auto source = std::ranges::find(
      sources_, left.source,
      [](const SupervisedSource& each) { return each.spec().name; });
  if (source == sources_.end() || left.tags.empty() ||
      Lists(left.tags, kAnyTag))
    return left;
  const absl::StatusOr<Leftovers> cleaned =
      source->Clean(/*all_hosts=*/true, left.tags);
  if (!cleaned.ok() || cleaned->in_use > 0 || cleaned->may_be_cut ||
      left.unmarked > 0)
    return left;
  // A run that ended has counted its half-made objects, and one that was killed
  // has not.
  if (left.at_most > 0 || cleaned->nameless == 0) return std::nullopt;
  return LeftOnToken{.source = left.source,
                     .reason = Counted(cleaned->nameless, "object") +
                               " with no label or ID may be half-made, since "
                               "an earlier run was killed",
                     .tags = {},
                     .at_most = cleaned->nameless,
                     .unmarked = cleaned->nameless};
}

void TokenWatch::RemoveEarlierKeys() {
  std::vector<LeftOnToken> remaining;
  for (const LeftOnToken& left : results_.left_on_token) {
    if (std::optional<LeftOnToken> rest = Remove(left))
      remaining.push_back(*std::move(rest));
  }
  results_.left_on_token = std::move(remaining);
}

bool TokenWatch::ListTags() {
  for (SupervisedSource& source : sources_) {
    const SourceSpec& spec = source.spec();
    if (!spec.Has(SourceDescriptor::kLeavesObjects) ||
        (spec.Has(SourceDescriptor::kIsService) && spec.existing_key))
      continue;
    listed_[spec.name] = results_.left_on_token.size();
    results_.left_on_token.push_back(KeysInUse(source.runners(), spec));
  }
  return !listed_.empty();
}

bool TokenWatch::Update(SupervisedSource& source) {
  if (!listed_.contains(source.spec().name)) return false;
  LeftOnToken& listed = results_.left_on_token[listed_[source.spec().name]];
  const LeftOnToken now = KeysInUse(source.runners(), source.spec());
  // The tags find all the others.
  const bool is_news =
      now.unmarked != listed.unmarked || now.tags != listed.tags;
  listed = now;
  return is_news;
}

std::string TokenWatch::CloseSources() {
  std::vector<LeftOnToken>& entries = results_.left_on_token;
  entries.resize(entries.size() - std::exchange(listed_, {}).size());
  std::string text;
  for (SupervisedSource& source : sources_) {
    const std::string& name = source.spec().name;
    const bool is_service = source.spec().Has(SourceDescriptor::kIsService);
    const Closing closing = source.Close();
    std::string failure(closing.status.message());
    if (closing.left) entries.push_back(*closing.left);
    // Otherwise the user has allowed a provider to keep them.
    if (closing.left && source.spec().Has(SourceDescriptor::kLeavesObjects))
      absl::StrAppend(&failure, failure.empty() ? "" : "; ",
                      is_service ? "keys" : "token objects", " may be left",
                      closing.left->command.empty()
                          ? ""
                          : "; remove them with p11bench clean");
    if (closing.keys_stored > 0 &&
        std::ranges::count(entries, name, &LeftOnToken::source) == 0)
      absl::StrAppend(&text, name, ": the run stored ",
                      Counted(closing.keys_stored, "key"), " on the ",
                      is_service ? "service" : "token",
                      ", and none is left.\n");
    if (!failure.empty())
      results_.AddFailed({name + "/finalize",
                          {name, "", {}, {}},
                          failure,
                          closing.status.ok() ? Cause{Cause::Kind::kLeftOnToken}
                                              : CauseOf(closing.status)});
  }
  return text;
}

}  // namespace p11bench
