#include "src/output/output_file.h"

#include <filesystem>
#include <string>

#include "src/base/files.h"
#include "tests/unit/support.h"

namespace p11bench {
namespace {

TEST(OutputFile, CheckingLeavesNothingBehind) {
  const TemporaryFolder folder;
  EXPECT_FALSE(Must(OutputFile::Check(folder.path() + "/a", false)).exists());
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST(OutputFile, RefusesWhatItShouldNotReplace) {
  const TemporaryFolder folder;
  const std::string taken = folder.Write("taken", "old");
  EXPECT_TRUE(Refused(OutputFile::Check(taken, false), "--overwrite"));
  EXPECT_TRUE(Refused(OutputFile::Check(folder.path(), true)));
  EXPECT_TRUE(Refused(OutputFile::Check(taken + "/below", true)));
  EXPECT_EQ(ReadFirstLine(taken), "old");
}

TEST(OutputFile, ReplacesALinksTargetAndKeepsItsMode) {
  namespace fs = std::filesystem;
  const TemporaryFolder folder;
  const std::string target = folder.Write("target", "old");
  const fs::perms mode = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(target, mode);
  fs::create_symlink("target", folder.path() + "/link");
  OutputFile file = Must(OutputFile::Check(folder.path() + "/link", true));
  for (const char* content : {"first", "second"}) {
    ASSERT_TRUE(file.Replace(content).ok());
    EXPECT_EQ(ReadFirstLine(target), content);
  }
  EXPECT_EQ(fs::status(target).permissions(), mode);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 2);
}

TEST(OutputFile, SparesAFileThatAppearedAfterTheCheck) {
  const TemporaryFolder folder;
  OutputFile file = Must(OutputFile::Check(folder.path() + "/a", false));
  const std::string theirs = folder.Write("a", "theirs");
  EXPECT_FALSE(file.Replace("ours").ok());
  EXPECT_EQ(ReadFirstLine(theirs), "theirs");
}

}  // namespace
}  // namespace p11bench
