// What a run found, in sentences.

#ifndef P11BENCH_SRC_MODEL_ANSWER_H_
#define P11BENCH_SRC_MODEL_ANSWER_H_

#include <array>
#include <string>
#include <vector>

namespace p11bench {

struct Answer {
  enum class Kind {
    kAlert,
    kOutage,
    kBottleneck,
    kProfile,
    kProcess,
    kCapacity,
    kClients,
    kSpeed,
    kPeak,
    kTrend,
    kWarning,
    kNote
  };
  enum class Tone { kPlain, kGood, kWarn, kBad };

  Kind kind = Kind::kNote;
  std::string text;  // It can stand alone.
  Tone tone = Tone::kPlain;
  std::string source{};  // If it is about one.
  std::vector<std::string> details{};
  std::vector<std::string>
      cases{};  // The names of the entries that it rests on.
};
constexpr auto NamesOf(Answer::Kind) {
  return std::array{"alert",   "outage",   "bottleneck", "profile",
                    "process", "capacity", "clients",    "speed",
                    "peak",    "trend",    "warning",    "note"};
}
constexpr auto NamesOf(Answer::Tone) {
  return std::array{"", "good", "warn", "bad"};
}

}  // namespace p11bench

#endif  // P11BENCH_SRC_MODEL_ANSWER_H_
