#include "src/output/text/answers.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "src/base/groups.h"
#include "src/base/text.h"
#include "src/output/text/profile.h"
#include "src/output/text/study.h"

namespace p11bench {

namespace {

void NoteSimulatedDelay(const Study& study, Answer& answer) {
  using enum Answer::Kind;
  const bool is_delayed =
      std::ranges::any_of(study.curves, [&](const Curve& curve) {
        return curve.id.task.added_rtt > 0 &&
               std::ranges::any_of(answer.cases, [&](const std::string& name) {
                 return name.starts_with(curve.name);
               });
      });
  if (!is_delayed ||
      !Lists(std::array{kCapacity, kSpeed, kPeak, kProfile}, answer.kind))
    return;
  answer.text +=
      " With a simulated delay, throughput is an upper bound of what a real "
      "network gives.";
  answer.details.emplace_back(
      "Over a real one, each C_*Init call may cost a round trip too, and the "
      "library may have only a few connections.");
}

}  // namespace

void WriteAnswers(Results& results) {
  const Study study(results);
  const bool is_trend = !results.trends.empty();
  std::vector<Answer> answers = Alerts(study);
  const auto add = [&](const std::vector<Answer>& more) {
    answers.insert(answers.end(), more.begin(), more.end());
  };
  if (is_trend) {
    add(TrendAnswers(study));
  } else if (IsProfile(results)) {
    add(ProfileAnswers(study));
    add(CapacityAnswers(study));
    for (Answer& answer : answers) NoteSimulatedDelay(study, answer);
  } else {
    // The most pointed question comes first.
    for (const auto question :
         {&OutageAnswers, &BottleneckAnswers, &ProcessAnswers, &CapacityAnswers,
          &ClientAnswers, &SpeedAnswers})
      add(question(study));
    add(PeakAnswers(study, answers));
    add(UncheckedLibraryAnswers(study));
    for (Answer& answer : answers) NoteSimulatedDelay(study, answer);
  }
  results.answers = std::move(answers);
  results.is_answered = true;
  results.trust = is_trend ? TrendTrustNotes(study) : TrustNotes(study);
  for (std::vector<Answer>* list : {&results.answers, &results.trust}) {
    for (Answer& answer : *list) {
      answer.text = Printable(answer.text);
      answer.details = Mapped(answer.details, &Printable);
    }
  }
}

std::string AnswersText(const Results& results) {
  std::string text;
  for (const Answer& answer : results.answers) {
    // A profile's several sentences get a line each.
    absl::StrAppend(&text, "\n",
                    answer.kind == Answer::Kind::kProfile
                        ? absl::StrReplaceAll(answer.text, {{". ", ".\n"}})
                        : answer.text,
                    "\n");
    for (const std::string& detail : answer.details)
      absl::StrAppend(&text, "  ", detail, "\n");
  }
  // The summary lists the rows' own warnings further down.
  const std::vector<Answer> notes = Filtered(
      results.trust,
      [](const Answer& each) { return each.kind == Answer::Kind::kNote; });
  if (!notes.empty()) text += "\nHow far to trust it:\n";
  for (const Answer& note : notes)
    absl::StrAppend(&text, "  ", note.text, "\n");
  return text;
}

}  // namespace p11bench
