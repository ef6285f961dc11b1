#include "src/base/text.h"

#include <gtest/gtest.h>

#include <random>
#include <string>

#include "src/base/json.h"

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

TEST(Counted, AgreesWithItsNumber) {
  EXPECT_EQ(Counted(0, "key"), "0 keys");
  EXPECT_EQ(Counted(1, "key"), "1 key");
  EXPECT_EQ(Counted(2, "key was", "keys were"), "2 keys were");
}

TEST(Suggestion, IsOnlyForANearMiss) {
  const std::vector<std::string> names = {"aad", "ramp", "rate", "key_bits",
                                          "concurrency"};
  for (const auto& [word, name] : {std::pair{"rmap", "ramp"},
                                   {"bits", "key_bits"},
                                   {"concurenyc", "concurrency"}})
    EXPECT_EQ(Suggestion(word, names),
              std::string(" (did you mean '") + name + "'?)");
  for (const char* word : {"mix", "x", "api", "max_rate", "keys", ""})
    EXPECT_EQ(Suggestion(word, names), "") << word;
}

}  // namespace
}  // namespace p11bench
