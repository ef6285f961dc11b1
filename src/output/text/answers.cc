#include "src/output/text/answers.h"

#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "src/base/groups.h"
#include "src/base/text.h"
#include "src/output/text/study.h"

namespace p11bench {

void WriteAnswers(Results& results) {
  const Study study(results);
  const bool is_trend = !results.trends.empty();
  std::vector<Answer> answers = Alerts(study);
  const auto add = [&](const std::vector<Answer>& more) {
    answers.insert(answers.end(), more.begin(), more.end());
  };
  if (is_trend) {
    add(TrendAnswers(study));
  } else {
    // The most pointed question comes first.
    for (const auto question :
         {&OutageAnswers, &BottleneckAnswers, &CapacityAnswers, &ClientAnswers,
          &SpeedAnswers})
      add(question(study));
    add(PeakAnswers(study, answers));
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
    absl::StrAppend(&text, "\n", answer.text, "\n");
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
