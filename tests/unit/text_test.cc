#include "src/base/text.h"

#include <gtest/gtest.h>

#include <random>
#include <string>

#include "src/results/json.h"

namespace p11bench {
namespace {

TEST(Printable, KeepsTextInAnyScript) {
  const std::string text = "Schl\u00fcssel \u0800\u9375\ud7ff \U0001F511";
  EXPECT_EQ(Printable(text), text);
}

TEST(Printable, SpellsOutWhatCouldDriveATerminal) {
  EXPECT_EQ(Printable("\x1b[2J\n\x7f"), "\\x1b[2J\\x0a\\x7f");
  EXPECT_EQ(Printable("\xc2\x9b"), "\\xc2\\x9b");
  EXPECT_EQ(Printable("\xe0\x82\x9b"), "\\xe0\\x82\\x9b");  // The same, padded.
}

TEST(Printable, AlwaysGivesValidUtf8) {
  const std::string edges = "a\x80\x8f\x90\x9f\xa0\xbf\xc0\xc2\xe0\xed\xf0\xf4";
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string text(4, ' ');
    for (char& letter : text) letter = edges[random() % edges.size()];
    // Dump replaces whatever is not UTF-8.
    const std::string printable = Printable(text);
    ASSERT_EQ(Parse(Dump(printable)).get<std::string>(), printable);
  }
}

TEST(Quoted, CutsLongTextShort) {
  EXPECT_EQ(Quoted("a\tb"), "'a\\x09b'");
  EXPECT_EQ(Quoted(std::string(999, 'x')),
            "'" + std::string(200, 'x') + "...'");
}

TEST(ShellQuoted, QuotesOnlyWhatNeedsIt) {
  EXPECT_EQ(ShellQuoted("--slo=p90:250ms"), "--slo=p90:250ms");
  EXPECT_EQ(ShellQuoted(""), "''");
  EXPECT_EQ(ShellQuoted("it's $x"), "'it'\\''s $x'");
}

TEST(Nearest, PrefersFewEditsOrPartOfAName) {
  EXPECT_EQ(Nearest("rmap", {"rate", "think", "rmp"}), "rmp");
  EXPECT_EQ(Nearest("bits", {"list", "key_bits"}), "key_bits");
  EXPECT_EQ(Nearest("x", {}), "");
}

}  // namespace
}  // namespace p11bench
