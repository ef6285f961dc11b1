#ifndef P11BENCH_SRC_MODEL_SOURCE_INFO_H_
#define P11BENCH_SRC_MODEL_SOURCE_INFO_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace p11bench {

// How long a step of a runner's start took.
struct StartUpStep {
  std::string name;
  double micros = 0;
};
using StartUp = std::vector<StartUpStep>;

// What a source says of itself once it is attached.
struct SourceInfo {
  std::string summary;  // One line for the console.
  std::string label;    // Names a source that was given no name.
  std::string serial;   // Empty if it may change while the device is the same.
  // For the results file. --resume compares those that `identifying` names.
  std::map<std::string, std::string> details;
  std::vector<std::string> identifying;
  std::optional<bool> hardware;  // Its own claim.
  std::optional<bool> high_availability;
  int64_t max_sessions = 0;  // 0 if not stated.
  bool needs_secret = false;
  bool has_pin_pad = false;
  StartUp start_up;  // Once it has logged in.
};

// What `clean` found.
struct Leftovers {
  int removed = 0;
  int in_use = 0;  // Of runs still going on this machine.
  int other_hosts = 0;
  int64_t nameless = 0;  // Objects with no label or ID, which are left alone.
  bool may_be_cut = false;  // The source may not have listed all its keys.
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_MODEL_SOURCE_INFO_H_
