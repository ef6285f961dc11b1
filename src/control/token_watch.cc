#include "src/control/token_watch.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "src/base/cause.h"
#include "src/base/text.h"
#include "src/model/parts.h"

namespace p11bench {

void TokenWatch::Begin(const Plan& plan) {
  std::erase_if(results_.left_on_token, [&](const LeftOnToken& left) {
    for (SupervisedSource& source : sources_) {
      if (source.spec().name != left.source || left.command.empty() ||
          left.tags.empty() || Lists(left.tags, "p11bench-"))
        continue;
      const absl::StatusOr<Leftovers> cleaned =
          source.Clean(/*all_hosts=*/true, left.tags);
      return cleaned.ok() && cleaned->in_use == 0 && left.unmarked == 0;
    }
    return false;
  });
  for (const SweepGroup& group : plan.groups) {
    for (const Sweep& sweep : group) {
      SupervisedSource& source = sources_[sweep.source_index];
      if ((std::ranges::any_of(Ingredients(sweep.base.task), &Task::on_token) ||
           source.spec().Has(SourceDescriptor::kIsService)) &&
          !source.spec().existing_key &&
          source.spec().Has(SourceDescriptor::kLeavesObjects) &&
          !listed_.contains(source.spec().name))
        List(source.InUse());
    }
  }
}

bool TokenWatch::Note(SupervisedSource& source) {
  if (!source.spec().Has(SourceDescriptor::kLeavesObjects)) return false;
  LeftOnToken in_use = source.InUse();
  return std::exchange(in_use.made, 0) > 0 && List(in_use);
}

bool TokenWatch::List(const LeftOnToken& in_use) {
  std::vector<LeftOnToken>& entries = results_.left_on_token;
  const auto [place, is_new] = listed_.emplace(in_use.source, entries.size());
  if (is_new) entries.push_back(in_use);
  return std::exchange(entries[place->second], in_use).unmarked !=
             in_use.unmarked ||
         is_new;
}

std::string TokenWatch::CloseSources() {
  std::vector<LeftOnToken>& entries = results_.left_on_token;
  entries.resize(entries.size() - std::exchange(listed_, {}).size());
  std::string text;
  for (SupervisedSource& source : sources_) {
    const std::string& name = source.spec().name;
    const absl::Status closed = source.Close();
    std::string failure(closed.message());
    if (std::optional<LeftOnToken> left = source.TakeLeft()) {
      // Otherwise the user has allowed a provider to keep them.
      if (source.spec().Has(SourceDescriptor::kLeavesObjects))
        absl::StrAppend(
            &failure, failure.empty() ? "" : "; ",
            source.spec().Has(SourceDescriptor::kIsService) ? "keys"
                                                            : "token objects",
            " may be left",
            left->command.empty() ? "" : "; remove them with p11bench clean");
      entries.push_back(*std::move(left));
    } else if (source.keys_stored() > 0) {
      absl::StrAppend(
          &text, name, ": the run stored ",
          Counted(source.keys_stored(), "key"), " on the ",
          source.spec().Has(SourceDescriptor::kIsService) ? "service" : "token",
          ", and none is left.\n");
    }
    if (!failure.empty())
      results_.AddFailed(
          {name + "/finalize",
           {name, "", {}, {}},
           failure,
           closed.ok() ? Cause{Cause::Kind::kLeftOnToken} : CauseOf(closed)});
  }
  return text;
}

}  // namespace p11bench
