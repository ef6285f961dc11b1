// What the answers share, so that each thing is put the same way in all of
// them.

#ifndef P11BENCH_SRC_OUTPUT_TEXT_STUDY_H_
#define P11BENCH_SRC_OUTPUT_TEXT_STUDY_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "src/judge/curves.h"
#include "src/model/results.h"

namespace p11bench {

// Judged results, with names that are no longer than it takes to tell each work
// and set-up from the others.
class Study {
 public:
  explicit Study(const Results& judged);

  // Its source, with its set-up only if that ran in several.
  std::string Who(const CaseId& id) const;
  // For a sentence, which a label's commas would break up.
  std::string What(const CaseId& id) const;
  // Several runs' sources of one name go by that name.
  std::string Sources(const std::vector<std::string>& sources) const;

  const Results& results;
  const std::vector<Curve> curves;

 private:
  std::map<std::string, std::set<std::string>> setups_;  // By source.
  std::map<std::string, std::string> works_;
};

// Ends a sentence, as in " for 3 of 4 kinds of request". Empty if there is one.
std::string ForKinds(int64_t count, size_t total,
                     const char* noun = "kinds of request");

// What a time under that load is the time of.
std::string RequestAt(const Load& load);

std::string Served(const Point& point);  // "174,000 requests a second"

// Each question has an answer for each source that it concerns.
std::vector<Answer> Alerts(const Study& study);
std::vector<Answer> OutageAnswers(const Study& study);
std::vector<Answer> BottleneckAnswers(const Study& study);
std::vector<Answer> ProcessAnswers(const Study& study);
std::vector<Answer> UncheckedLibraryAnswers(const Study& study);
std::vector<Answer> CapacityAnswers(const Study& study);
std::vector<Answer> ClientAnswers(const Study& study);
std::vector<Answer> SpeedAnswers(const Study& study);
// For the sources that none of the `earlier` answers gives a throughput for.
std::vector<Answer> PeakAnswers(const Study& study,
                                const std::vector<Answer>& earlier);
std::vector<Answer> TrendAnswers(const Study& study);

// How far to trust the answers: each cause once, however many cases it touched.
std::vector<Answer> TrustNotes(const Study& study);
std::vector<Answer> TrendTrustNotes(const Study& study);
std::vector<Answer> SetupNotes(const Study& study);

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_TEXT_STUDY_H_
