// Is the service the bottleneck, or the HSM behind it?

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "src/base/groups.h"
#include "src/judge/curves.h"
#include "src/output/text/bottlenecks.h"
#include "src/output/text/labels.h"
#include "src/output/text/numbers.h"
#include "src/output/text/study.h"

namespace p11bench {
namespace {

using Bottlenecks = std::vector<Bottleneck>;

std::string BottleneckHeadline(const Bottlenecks& own) {
  const std::string service = SeriesLabel(own.front().id);
  const std::string& hsm = own.front().hsm.source;
  const auto by_work = Mapped(
      GroupBy(own, [](const Bottleneck& each) { return WorkOf(each.id); }),
      [](const Bottlenecks& alike) {
        return Distinct(Mapped(alike, &Bottleneck::gives_out));
      });
  std::vector<GivesOut> verdicts =
      Distinct(Mapped(own, &Bottleneck::gives_out));
  std::erase(verdicts, GivesOut::kUnclear);
  if (verdicts.empty())
    return "It is not known whether " + service + " or " + hsm +
           " gives out first.";
  if (verdicts.size() > 1)
    return "Whether " + service + " or " + hsm +
           " gives out first depends on the kind of request.";
  const std::string kinds =
      ForKinds(std::ranges::count(by_work, verdicts), by_work.size());
  return verdicts.front() == GivesOut::kService
             ? "The service is the bottleneck" + kinds + ": " + service +
                   " gives out before " + hsm + " does."
         : verdicts.front() == GivesOut::kHsm
             ? "The HSM is the bottleneck" + kinds + ": " + service +
                   " keeps " + hsm + " full."
             : service + " outruns " + hsm + kinds +
                   ", so it does not ask that HSM for every request.";
}

Answer BottleneckAnswer(const Bottlenecks& own, const Study& study) {
  constexpr size_t kMostNamed = 2;
  // One of each verdict comes before a second of any.
  Bottlenecks named =
      Mapped(GroupBy(own, &Bottleneck::gives_out),
             [](const Bottlenecks& alike) { return alike.front(); });
  std::ranges::copy_if(
      own, std::back_inserter(named), [&](const Bottleneck& each) {
        return SetupLabel(each.hsm) == SetupLabel(own.front().hsm) &&
               BottleneckText(each) != BottleneckText(own.front());
      });
  std::vector<std::string> details =
      Distinct(Mapped(named, [&](const Bottleneck& each) {
        const std::string setup = SetupLabel(each.hsm);
        return "For " + study.What(each.id) +
               If(!setup.empty(), ", with " + setup + " on the HSM") + ": " +
               BottleneckText(each);
      }));
  details.resize(std::min(details.size(), kMostNamed));
  return {Answer::Kind::kBottleneck,
          BottleneckHeadline(own),
          Answer::Tone::kPlain,
          own.front().id.source,
          details,
          Distinct(Mapped(
              own, [](const Bottleneck& each) { return each.id.Name(); }))};
}

}  // namespace

std::vector<Answer> BottleneckAnswers(const Study& study) {
  return Mapped(
      GroupBy(study.results.bottlenecks,
              [](const Bottleneck& each) {
                return std::pair(SeriesLabel(each.id), each.hsm.source);
              }),
      [&](const Bottlenecks& own) { return BottleneckAnswer(own, study); });
}

}  // namespace p11bench
