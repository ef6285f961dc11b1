// Accounting for keys, on a simulated store.

#include <gtest/gtest.h>

#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "src/base/errors.h"
#include "src/keys/account.h"
#include "src/keys/leftovers.h"
#include "src/keys/marks.h"
#include "src/keys/removal.h"

namespace p11bench {
namespace {

class KeyRemoval : public testing::Test {
 protected:
  void MakeKeys(int count) {
    for (int key = 0; key < count; ++key) {
      stored_.insert(absl::StrCat(tag_, account_.Ask(group_)));
      account_.Made(group_, /*stored=*/true);
    }
  }

  Listing List() {
    Listing listing{.keys = {}, .may_be_cut = stored_.size() >= most_listed_};
    for (const std::string& name : stored_) {
      if (listing.keys.size() == most_listed_) break;
      listing.keys.push_back(
          {{name}, name, true, [this, name]() -> absl::StatusOr<bool> {
             if (name == stuck_) return Failure("refused");
             return stored_.erase(name) > 0;
           }});
    }
    return listing;
  }

  std::optional<LeftOnToken> Remove() {
    EXPECT_EQ(RemoveTaggedKeys([this] { return List(); }, tag_, account_),
              absl::OkStatus());
    return WhatIsLeft({account_.Summarize(tag_)}, "");
  }

  const std::string tag_ = NewRunTag(0);
  KeyAccount account_;
  KeyAccount::Group& group_ =
      account_.GroupOf(Origin::kGeneratedSecret, /*stored=*/true);
  std::set<std::string> stored_;
  std::string stuck_;
  size_t most_listed_ = 1000;
};

TEST_F(KeyRemoval, TakesOnlyTheKeysWithItsTag) {
  const std::set<std::string> others = {"theirs", NewRunTag(1) + "1"};
  stored_ = others;
  MakeKeys(5);
  EXPECT_FALSE(Remove());
  EXPECT_EQ(stored_, others);
}

TEST_F(KeyRemoval, RepeatsAListingThatIsCut) {
  most_listed_ = 4;
  MakeKeys(13);
  EXPECT_FALSE(Remove());
  EXPECT_TRUE(stored_.empty());
}

TEST_F(KeyRemoval, CountsKeysThatACutListingNeverShows) {
  most_listed_ = 2;
  stored_ = {"a", "b"};
  MakeKeys(3);
  EXPECT_EQ(Remove().value_or(LeftOnToken()).at_most, 3);
}

TEST_F(KeyRemoval, NamesAKeyThatWillNotGoAndRemovesTheRest) {
  MakeKeys(3);
  stuck_ = tag_ + "2";
  const LeftOnToken left = Remove().value_or(LeftOnToken());
  EXPECT_EQ(left.names, std::vector{stuck_});
  EXPECT_EQ(left.tags, std::vector{tag_});
  EXPECT_EQ(stored_, std::set{stuck_});
}

TEST_F(KeyRemoval, ExpectsAKeyFromACallThatNeverAnswered) {
  const std::string late = absl::StrCat(tag_, account_.Ask(group_));
  EXPECT_EQ(Remove().value_or(LeftOnToken()).at_most, 1);
  stored_.insert(late);
  EXPECT_FALSE(Remove());
}

TEST_F(KeyRemoval, LeavesTheKeysOfARunThatIsGoingOn) {
  MakeKeys(2);
  const Leftovers leftovers =
      RemoveLeftovers([this] { return List(); }, /*all_hosts=*/true, {})
          .value();
  EXPECT_EQ(leftovers.in_use, 2);
  EXPECT_EQ(stored_.size(), 2);
}

}  // namespace
}  // namespace p11bench
