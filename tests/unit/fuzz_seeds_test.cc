// Replays the fuzzers' seeds, which include every input that once failed.

#include <gtest/gtest.h>

#include <fstream>
#include <string>

#include "tests/fuzz/targets.h"

namespace p11bench {
namespace {

TEST(FuzzSeeds, BreakNoProperty) {
  for (const auto& [file_name, target] : {std::pair{"units.txt", &FuzzUnits},
                                          {"source.txt", &FuzzSource},
                                          {"pipe.txt", &FuzzPipe}}) {
    std::ifstream file(std::string(FUZZ_SEEDS "/") + file_name);
    int seeds = 0;
    for (std::string line; std::getline(file, line); ++seeds)
      EXPECT_EQ(target(line), "") << line;
    EXPECT_GT(seeds, 0) << file_name;
  }
}

}  // namespace
}  // namespace p11bench
