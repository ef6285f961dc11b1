#include "src/config/plan.h"

#include <string>
#include <vector>

#include "src/base/status_macros.h"
#include "src/config/command_line.h"
#include "tests/unit/support.h"

namespace p11bench {
namespace {

using Words = std::vector<std::string>;

constexpr char kOneTask[] =
    "algorithms = 'aes-gcm'\noperations = 'encrypt'\nkey_bits = 256\n";

absl::StatusOr<Plan> PlanOf(const std::string& text, const Words& arguments) {
  ASSIGN_OR_RETURN(const PlanFile file, ParsePlanFile(text, "plan.toml"));
  ASSIGN_OR_RETURN(const CommandLine line, ParseCommandLine(arguments));
  return BuildPlan(file, line.flags, line.sources);
}

TEST(PlanFile, ReadsWhatWindowsEditorsSave) {
  const std::string text = "description = 'x'\r\nSLO = 'P90: 250 ms'\r\n";
  std::string utf16 = "\xFF\xFE";
  for (const char letter : text) utf16 += {letter, '\0'};
  for (const std::string& saved : {text, "\xEF\xBB\xBF" + text, utf16}) {
    const PlanFile file = Must(ParsePlanFile(saved, "plan.toml"));
    EXPECT_EQ(file.description, "x");
    EXPECT_EQ(Must(ReadSettings({file.defaults})).slos,
              (std::vector<Slo>{{90, 250 * kMillisecond}}));
  }
}

TEST(PlanFile, ErrorsGiveTheLineAndARemedy) {
  for (const auto& [text, words] : {
           std::pair{"\n\nconcurency = 1", "line 3"},
           {"concurency = 1", "'concurrency'"},
           {"\nduration = 5", "line 2"},
           {"duration = 250ms", "quotes"},
           {"key-bits = 128\nkey_bits = 256", "twice"},
           {"[[workload]]\nout = 'x'", "whole run"},
           {"[[workload]]\nname = 'a'\n[[workload]]\nname = 'a'", "its own"},
           {"[source.a]\nworkers = 1", "needs a spec"},
       }) {
    EXPECT_TRUE(Refused(ParsePlanFile(text, "plan.toml"), words)) << text;
  }
}

TEST(PlanFile, NoErrorRepeatsAPin) {
  for (const std::string line :
       {"pin_value = 4711", "pin-value = x4711", "pin_value = '4711",
        "pin_value = 4711x", "pin_value = '4711'\npin_env = 'A'"}) {
    const absl::Status status =
        ParsePlanFile("[source.a]\nspec = 'pkcs11:'\n" + line, "p").status();
    EXPECT_TRUE(Refused(status)) << line;
    EXPECT_FALSE(absl::StrContains(status.message(), "4711")) << status;
  }
}

TEST(PlanFile, EachSourceHasItsOwnOptionsAndEnvironment) {
  const PlanFile file = Must(ParsePlanFile(
      "[source.z]\nspec = 'softhsm'\nworkers = 3\nenv = { CONF = '/z' }\n"
      "[source.a]\nspec = 'openssl'\n",
      "plan.toml"));
  ASSERT_EQ(file.sources.size(), 2U);
  EXPECT_EQ(file.sources[0].name, "z");
  EXPECT_EQ(file.sources[0].workers, 3);
  EXPECT_EQ(file.sources[0].environment.at("CONF"), "/z");
  EXPECT_TRUE(file.sources[1].environment.empty());
}

TEST(Plan, MultipliesListsOutWithSourcesInTurn) {
  const Plan plan =
      Must(PlanOf(std::string(kOneTask) + "payload = [16, '1KiB']\n",
                  {"--concurrency=7", "a=openssl", "b=null"}));
  EXPECT_EQ(plan.Names(),
            (Words{"a/aes-gcm/encrypt/bits:256/bytes:16/burst:7",
                   "b/aes-gcm/encrypt/bits:256/bytes:16/burst:7",
                   "a/aes-gcm/encrypt/bits:256/bytes:1024/burst:7",
                   "b/aes-gcm/encrypt/bits:256/bytes:1024/burst:7"}));
}

TEST(Plan, WhatASourceIgnoresMakesNoSecondCase) {
  const auto cases = [](const char* source) {
    return Must(PlanOf(kOneTask,
                       {"--key_storage=session,token", "--added_rtt=0,5ms",
                        "--concurrency=1", source}))
        .Names()
        .size();
  };
  EXPECT_EQ(cases("openssl"), 1U);
  EXPECT_EQ(cases("null"), 2U);
  EXPECT_EQ(cases("softhsm"), 4U);
}

TEST(Plan, FlagsOverrideWorkloadsWhichOverrideDefaults) {
  const std::string text = std::string(kOneTask) +
                           "duration = '1s'\n[[workload]]\nname = 'a'\n"
                           "[[workload]]\nname = 'b'\nduration = '2s'\n";
  const auto seconds = [&](const Words& arguments) {
    std::vector<Nanos> durations;
    const Plan plan = Must(PlanOf(text, arguments));
    for (const SweepGroup& group : plan.groups)
      durations.push_back(group.front().base.load.duration / kSecond);
    return durations;
  };
  EXPECT_EQ(seconds({"null"}), (std::vector<Nanos>{1, 2}));
  EXPECT_EQ(seconds({"null", "--duration=3s"}), (std::vector<Nanos>{3, 3}));
  EXPECT_EQ(seconds({"null", "--workloads=b"}), (std::vector<Nanos>{2}));
}

TEST(Plan, ListedLoadsReplaceAPlansSearch) {
  const std::string text =
      std::string(kOneTask) + "load = 'users'\nsearch = true\nslo = 'p90:1s'";
  EXPECT_TRUE(Must(PlanOf(text, {"null"})).groups.at(0).at(0).search);
  const Sweep sweep =
      Must(PlanOf(text, {"null", "--concurrency=5,10"})).groups.at(0).at(0);
  EXPECT_FALSE(sweep.search);
  EXPECT_EQ(sweep.levels, (std::vector<double>{5, 10}));
}

TEST(Plan, RefusesWhatCannotBeRun) {
  for (const auto& [flag, words] : {std::pair{"--load=rate", "--rate"},
                                    {"--fail_on=everything", "required-rate"},
                                    {"--concurrency=1,000", "1000"},
                                    {"--algorithms=aes-gmc", "aes-gcm"},
                                    {"--key_bits=2048", "no case"},
                                    {"--durration=1s", "--duration"}}) {
    EXPECT_TRUE(Refused(PlanOf(kOneTask, {"null", flag}), words)) << flag;
  }
}

TEST(Plan, NotesAFlagThatChangesNothing) {
  EXPECT_EQ(Must(PlanOf(kOneTask, {"null"})).notes, Words());
  const Plan plan = Must(PlanOf(kOneTask, {"null", "--think=1s"}));
  EXPECT_TRUE(absl::StrContains(plan.notes.at(0), "--think"));
}

TEST(Plan, TheFingerprintFollowsTheTimingAndNotThePin) {
  const auto fingerprint = [](const char* source, const char* flag) {
    return Must(PlanOf(kOneTask, {source, flag}))
        .Digest([](const std::string&, const std::string&) { return true; });
  };
  const std::string first =
      fingerprint("pkcs11:token=a?pin-value=1", "--duration=1s");
  EXPECT_EQ(first, fingerprint("pkcs11:token=a?pin-env=P", "--duration=1s"));
  EXPECT_NE(first, fingerprint("pkcs11:token=a?pin-value=1", "--duration=2s"));
}

}  // namespace
}  // namespace p11bench
