// What a source sustains, in words.

#ifndef P11BENCH_SRC_OUTPUT_TEXT_SATURATION_H_
#define P11BENCH_SRC_OUTPUT_TEXT_SATURATION_H_

#include <set>
#include <string>

#include "src/model/results.h"

namespace p11bench {

// "2,000", "at least 690", or "41 to 47" where one figure would say more than
// is known. With `items`, each request counts as so many.
std::string PeakNumber(const Saturation& saturation, int64_t items = 1);

// "sustains 2,000 requests a second", or what it served if it had only bursts.
std::string Sustains(const Saturation& saturation);

// Why it is a lower bound, and the threads that it would need: to do more, or
// to match `rival`, which sustains `goal`. Empty if it is none.
std::string BoundSentences(const std::string& name,
                           const Saturation& saturation,
                           const std::string& rival = "", double goal = 0);

// As a clause. Empty if nothing held it back.
const char* HeldBackText(HeldBack why);

// Nobody should then be told to raise the load.
bool BrokeStopIf(const Results& results);

// For a table. A figure that is no peak has a mark, whose footnote is added to
// `notes`.
std::string MarkedPeak(const Saturation& saturation,
                       std::set<std::string>& notes);

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_TEXT_SATURATION_H_
