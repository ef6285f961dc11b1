#include "src/output/json/gate.h"

#include <utility>
#include <vector>

#include "src/base/groups.h"
#include "src/base/text.h"
#include "src/output/json/case.h"
#include "src/output/text/gate.h"

namespace p11bench {
namespace {

constexpr int kCompareSchema = 1;

Json SubjectJson(const Subject& subject) {
  Json json;
  FieldWriter field{json};
  field.Optional("name", subject.name);
  field("source", subject.id.source);
  CaseId id = subject.id;
  id.run = 0;
  if (!id.task.algorithm.empty())
    IdentityFields(field, id,
                   /*with_level=*/!subject.slo && id.load.level() > 0);
  for (const char* key : {"parts", "weight", "part_slo"}) json.erase(key);
  field("kind", subject.slo ? "capacity" : "case");
  if (subject.slo && subject.slo != kNoLimit)
    field("slo", FormatSlo(*subject.slo));
  return json;
}

Json FigureJson(const GatedFigure& figure) {
  Json json = SubjectJson(figure.now.subject);
  FieldWriter field{json};
  field.Optional("base_name", figure.base.subject.name);
  field("base_source", figure.base.subject.id.source);
  field("metric", figure.metric->name);
  field("base", figure.base.value);
  field("new", figure.now.value);
  EstimateFields(field, "ratio", figure.change.At());
  EstimateFields(field, "added_time", figure.added_time, "_us");
  field("paired", figure.change.is_paired);
  field("verdict", figure.finding);
  field.Optional("doubt", figure.doubt);
  using OnSide = GatedFigure::OnSide;
  for (const auto& [key, fact] :
       {std::pair{"lower_bound_in", &OnSide::is_lower_bound},
        {"client_disturbed_in", &OnSide::is_disturbed},
        {"outage_in", &OnSide::had_outage}}) {
    json[key] = Json::array();
    if (figure.base.*fact) json[key].push_back("base");
    if (figure.now.*fact) json[key].push_back("new");
  }
  return json;
}

Json NotesJson(const std::vector<GateNote>& notes, const char* usual = "") {
  return Mapped(notes, [&](const GateNote& note) {
    Json json = SubjectJson(note.subject);
    if (note.metric != nullptr) json["metric"] = note.metric->name;
    FieldWriter{json}.Optional("reason", ReasonOf(note, usual));
    return json;
  });
}

Json SetupsJson(const GateFindings& findings) {
  Json list = Json::array();
  for (const SourcePair& pair : findings.pairs) {
    for (const SetupRow& row : SetupRows(findings, pair)) {
      FieldWriter field{list.emplace_back()};
      field("source", pair[1]->name);
      field("base_source", pair[0]->name);
      field("what", row.words[0]);
      field.Optional("variant", row.variant);
      field.Optional("algorithms", row.algorithms);
      field.Optional("base", row.words[1]);
      field.Optional("new", row.words[2]);
    }
  }
  return list;
}

// Spells out what could steer a terminal, as the other formats do.
void MakePrintable(Json& json) {  // NOLINT(misc-no-recursion)
  if (json.is_string()) json = Printable(json.get<std::string>());
  if (!json.is_structured()) return;
  for (Json& item : json) MakePrintable(item);
}

}  // namespace

std::string GateJson(const GateFindings& findings) {
  const GateRules& rules = findings.rules;
  const std::vector<GateNote> missing = findings.Unjudged(/*missing=*/true);
  Json json = {{"p11bench_compare_schema", kCompareSchema},
               {"verdict", findings.NeedsMoreData()      ? "undecided"
                           : findings.FailedOn().empty() ? "pass"
                                                         : "fail"},
               {"decided", !findings.IsUndecided()},
               {"failed_on", findings.FailedOn()},
               {"summary", WhyText(findings)},
               {"threshold", rules.threshold},
               {"metrics", Mapped(rules.metrics, &Metric::name)},
               {"fail_on", Json::array()}};
  if (rules.fails_on_missing) json["fail_on"].push_back("missing");
  if (rules.fails_on_inconclusive) json["fail_on"].push_back("inconclusive");
  for (const auto& [side, key] : {std::pair{0, "base"}, {1, "new"}}) {
    FieldWriter field{json[key]};
    field("file", findings.files.at(side));
    field.Optional("date", findings.run(side).Value("date"));
    field("complete", findings.run(side).complete);
  }
  json["counts"] = {
      {"figures", findings.figures.size()},
      {"regression", findings.Count(Finding::kRegression)},
      {"inconclusive", findings.Count(Finding::kInconclusive)},
      {"improved", findings.Count(Finding::kImproved)},
      {"within_threshold", findings.Count(Finding::kWithinThreshold)},
      {"now_failing", findings.now_failing.size()},
      {"missing", missing.size()}};
  json["figures"] = Mapped(findings.figures, &FigureJson);
  json["now_failing"] = NotesJson(findings.now_failing);
  json["missing"] = NotesJson(missing, kNotInNew);
  json["not_compared"] =
      NotesJson(findings.Unjudged(/*missing=*/false), kNotInNew);
  json["only_in_new"] = NotesJson(findings.only_in_new);
  json["capacity_changes"] = NotesJson(findings.capacity_changes);
  json["setup_differences"] = SetupsJson(findings);
  json["warnings"] =
      Mapped(SideWarnings(findings), [](const SideWarning& each) {
        return Json{{"side", each.side == 0 ? "base" : "new"},
                    {"sources", each.sources},
                    {"code", each.code},
                    {"cases", each.cases},
                    {"message", each.message}};
      });
  json["cautions"] = GateCautions(findings);
  json["mixes"] = MixDefinitions(findings);
  MakePrintable(json);
  return Indented(json);
}

}  // namespace p11bench
