#include "src/config/mix.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/config/multiply.h"
#include "src/config/plan.h"
#include "src/config/values.h"
#include "src/model/catalogue.h"
#include "src/model/parts.h"
#include "src/model/units.h"
#include "src/sources/descriptor.h"

namespace p11bench {
namespace {

// What a part may set for itself, beside its algorithm, operation and size.
std::vector<std::string> PartSettings() {
  std::vector<std::string> names;
  ForEachDimension(
      [&](const auto& dimension) { names.emplace_back(dimension.setting); });
  std::erase(names, "added_rtt");  // The network is the same for all.
  names.emplace_back("slo");
  return names;
}

absl::StatusOr<double> ParseWeight(absl::string_view text) {
  double weight = 0;
  if (!absl::SimpleAtod(
          absl::StripSuffix(absl::StripAsciiWhitespace(text), "%"), &weight))
    return UsageError(
        "it has no weight; start it with a number and a colon, as in "
        "70:aes-gcm/decrypt");
  if (weight > 0 && weight <= 1e12) return weight;
  return UsageError(
      "its weight, ", Quoted(text),
      ", is out of range; give a number above 0, or leave the part out");
}

// Its size in bits, or its parameter set.
absl::Status AddSize(const Algorithm& algorithm, const std::string& text,
                     MixPart& part) {
  const bool has_sizes =
      algorithm.sizes.front().bits > 0 || algorithm.sizes.size() > 1;
  if (text.empty() ||
      (!has_sizes && (text == "0" || (text.size() == 3 &&
                                      absl::EndsWith(algorithm.name, text)))))
    return absl::OkStatus();
  if (!has_sizes)
    return UsageError(
        algorithm.name, " has no key size; to give a payload, write ",
        algorithm.name, "/", algorithm.operations.front(), "/0/PAYLOAD");
  std::vector<std::string> choices;
  for (const KeySize& size : algorithm.sizes) {
    const std::string bits = size.bits > 0 ? absl::StrCat(size.bits) : "";
    choices.push_back(size.parameter_set.empty() ? bits : size.parameter_set);
    if (!values::OneOf(text, {bits, size.parameter_set}).ok()) continue;
    part.own.push_back(
        {size.parameter_set.empty() ? "key_bits" : "parameter_sets",
         choices.back(), "its size"});
    return absl::OkStatus();
  }
  return UsageError(algorithm.name, " has no size ", Quoted(text), "; it has ",
                    absl::StrJoin(choices, ", "));
}

absl::Status AddSetting(const std::string& typed, const std::string& value,
                        MixPart& part) {
  const std::string name = Normalized(typed, '_');
  if (!Lists(PartSettings(), name))
    return UsageError("a part has no setting ", Quoted(typed),
                      Suggestion(name, PartSettings()), "; it takes ",
                      absl::StrJoin(PartSettings(), ", "));
  const auto earlier = std::ranges::find(part.own, name, &Assignment::name);
  if (earlier == part.own.end()) {
    part.own.push_back({name, value, name});
  } else if (name == "slo") {
    absl::StrAppend(&earlier->value, ",", value);
  } else {
    return UsageError(name, " is given twice; keep one");
  }
  return absl::OkStatus();
}

// Such as rsa-oaep-wrap, for one who asks rsa-oaep to unwrap.
std::string SiblingWith(const std::string& name, const std::string& operation) {
  for (const Algorithm& other : Catalogue()) {
    if (other.name.starts_with(name) && Lists(other.operations, operation))
      return absl::StrCat(", or write ", other.name, "/", operation);
  }
  return "";
}

absl::StatusOr<MixPart> ParsePart(absl::string_view text) {
  const std::pair<std::string, std::string> halves =
      absl::StrSplit(text, absl::MaxSplits(':', 1));
  MixPart part;
  if (absl::StartsWith(text, "000"))
    return UsageError("a comma starts a new part, so write 5000 and not 5,000");
  ASSIGN_OR_RETURN(part.weight, ParseWeight(halves.first));
  std::vector<std::string> places;
  for (const absl::string_view piece : absl::StrSplit(halves.second, '/')) {
    const std::pair<std::string, std::string> named =
        absl::StrSplit(piece, absl::MaxSplits(absl::ByAnyChar(":="), 1));
    if (named.first.size() < piece.size()) {
      if (places.empty() && values::AlgorithmName(named.first).ok())
        return UsageError("put a slash after the algorithm, as in ",
                          named.first, "/", named.second);
      RETURN_IF_ERROR(AddSetting(named.first, named.second, part));
    } else {
      places.emplace_back(absl::StripAsciiWhitespace(piece));
    }
  }
  if (places.empty() || places.size() > 4 || places.front().empty())
    return UsageError(
        "write it as WEIGHT:ALGORITHM/OPERATION[/BITS[/PAYLOAD]]");
  places.resize(4);

  ASSIGN_OR_RETURN(const std::string name, values::AlgorithmName(places[0]));
  const Algorithm& algorithm = *FindAlgorithm(name);
  if (algorithm.Has(Algorithm::kLogsIn))
    return UsageError(name, " would log the other parts out; measure it alone");
  const absl::StatusOr<std::string> operation =
      places[1].empty() && algorithm.operations.size() == 1
          ? algorithm.operations.front()
          : values::OneOf(places[1], algorithm.operations);
  if (!operation.ok())
    return UsageError(
        places[1].empty()
            ? "it names no operation"
            : absl::StrCat(name, " has no operation ", Quoted(places[1])),
        "; give ", absl::StrJoin(algorithm.operations, " or "),
        SiblingWith(name, places[1]));
  RETURN_IF_ERROR(AddSize(algorithm, places[2], part));
  if (!places[3].empty())
    RETURN_IF_ERROR(AddSetting("payload", places[3], part));
  part.own.push_back({"algorithms", name, "its algorithm"});
  part.own.push_back({"operations", *operation, "its operation"});
  RETURN_IF_ERROR(ReadSettings({part.own}).status());
  for (const Assignment& own : part.own) {
    if (!TakesSetting(algorithm, own.name))
      return UsageError(own.name, " does not apply to ", name);
  }
  return part;
}

// Where a part names no size: the workload's if it has just one that fits, and
// else the usual one.
void ChooseSize(const MixPart& part, Settings& settings) {
  const Algorithm& algorithm = *FindAlgorithm(settings.algorithms.front());
  if (Assigns(part.own, "key_bits") || Assigns(part.own, "parameter_sets"))
    return;
  std::vector<KeySize> fitting;
  for (const KeySize& size : algorithm.sizes) {
    if (Lists(settings.key_bits, size.bits) ||
        Lists(settings.parameter_sets, size.parameter_set))
      fitting.push_back(size);
  }
  const KeySize size = fitting.size() == 1 ? fitting.front()
                       : algorithm.sizes.back().bits == 256
                           ? algorithm.sizes.back()
                           : algorithm.sizes.front();
  settings.key_bits = {size.bits};
  settings.parameter_sets = {size.parameter_set};
}

// `shared` has at most one value in each list, apart from the sizes.
absl::StatusOr<Task> TaskOfPart(const MixPart& part, Settings shared) {
  for (const Assignment& own : part.own)
    RETURN_IF_ERROR(FindSetting(own.name)->assign(own.value, shared));
  ChooseSize(part, shared);
  ASSIGN_OR_RETURN(const std::vector<Task> tasks, ExpandTasks(shared));
  Task task = tasks.front();
  task.weight = part.weight;
  task.slos = shared.slos;
  RETURN_IF_ERROR(CheckPayloadFits(task));
  return task;
}

// The same for the same traffic, in any order and however its weights are
// scaled. The setup that a part takes from its workload is left out, since the
// name has it.
std::string IdOf(const Task& whole, const std::vector<MixPart>& written) {
  std::vector<std::string> lines;
  for (auto [key, task, share] : PartsOf(whole)) {
    const Assignments& own = written[lines.size()].own;
    if (!Assigns(own, "key_storage")) task.key_storage = KeyStorage::kNone;
    if (!Assigns(own, "key_lookup")) task.key_lookup = KeyLookup::kNone;
    if (!Assigns(own, "api")) task.api = Api::kClassic;
    task.hash_chosen &= Assigns(own, "oaep_hash");
    task.added_rtt = 0;
    lines.push_back(absl::StrCat(share, " ", TaskName(task),
                                 NameOf(task.key_storage),
                                 NameOf(task.key_lookup), Assigns(own, "api")));
  }
  std::ranges::sort(lines);
  return Digest(absl::StrJoin(lines, "\n")).substr(0, 6);
}

absl::StatusOr<Task> MixOf(const std::vector<MixPart>& written,
                           const Settings& shared) {
  Task whole;
  whole.algorithm = kMix;
  whole.operation = kWholeMix;
  std::set<std::string> names;
  for (const MixPart& part : written) {
    const absl::StatusOr<Task> task = TaskOfPart(part, shared);
    if (!task.ok())
      return UsageError("the mix's ", part.origin, ": ",
                        task.status().message());
    if (!names.insert(TaskName(*task)).second)
      return UsageError("the mix has ", TaskName(*task),
                        " twice; give it once, with the sum of the weights");
    whole.parts.push_back(*task);
  }
  whole.mix_id = IdOf(whole, written);
  // A part that has its own setup must not hide the workload's from the name.
  for (size_t index = written.size(); index-- > 0;) {
    Task& part = whole.parts[index];
    part.mix_id = whole.mix_id;
    const auto take = [&](const char* name, auto Task::*field) {
      if (!Assigns(written[index].own, name) && part.*field != Task().*field)
        whole.*field = part.*field;
    };
    take("key_storage", &Task::key_storage);
    take("key_lookup", &Task::key_lookup);
    take("api", &Task::api);
    take("oaep_hash", &Task::oaep_hash);
    take("oaep_hash", &Task::hash_chosen);
    whole.keys = std::max(whole.keys, part.keys);
    whole.key_choice = std::max(whole.key_choice, part.key_choice);
    whole.added_rtt = part.added_rtt;
  }
  return whole;
}

}  // namespace

absl::StatusOr<std::vector<MixPart>> ParseMix(absl::string_view text) {
  constexpr double kLeastShare = 1e-4;
  std::vector<MixPart> parts;
  double total = 0;
  bool all_percentages = true;
  for (const absl::string_view item :
       absl::StrSplit(text, ',', absl::SkipWhitespace())) {
    if (parts.size() == kMaxParts)
      return UsageError("a mix holds at most ", kMaxParts, " parts");
    const std::string origin =
        "part " + Quoted(absl::StripAsciiWhitespace(item));
    absl::StatusOr<MixPart> part = ParsePart(item);
    RETURN_IF_ERROR(Annotate(part.status(), origin));
    parts.emplace_back(*std::move(part)).origin = origin;
    total += parts.back().weight;
    all_percentages &= absl::StrContains(item.substr(0, item.find(':')), '%');
  }
  if (parts.empty()) return UsageError("needs a value");
  if (all_percentages && std::abs(total - 100) > 1)
    return UsageError("its percentages add up to ", FormatNumber(total),
                      "; add what is missing, or leave the % signs out");
  for (const MixPart& part : parts) {
    if (part.weight < kLeastShare * total * (1 - 1e-9))
      return UsageError(
          part.origin,
          ": its weight is under 0.01% of the sum, so few windows would hold "
          "one of its requests; raise it, or leave the part out");
  }
  return parts;
}

absl::StatusOr<std::string> MixPartText(const Assignments& entries,
                                        const std::string& where) {
  std::map<std::string, std::string> places;
  std::string settings;
  for (const auto& [key, value, origin] : entries) {
    const std::string place =
        key == "algorithms" || key == "operations"
            ? key.substr(0, key.size() - 1)
        : Lists({"key_bits", "parameter_set", "parameter_sets"}, key) ? "size"
                                                                      : key;
    const std::vector<std::string> items = absl::StrSplit(value, ',');
    if ((items.size() > 1 && key != "slo") || absl::StrContains(value, '/'))
      return UsageError(origin, " takes one value in a part of a mix, and ",
                        Quoted(value), " is not one");
    if (Lists({"weight", "algorithm", "operation", "size"}, place)) {
      if (!places.emplace(place, value).second)
        return UsageError(origin, ": the part's ", place,
                          " is given twice; keep one");
      continue;
    }
    if (!Lists(PartSettings(), key) && FindSetting(key) != nullptr)
      return UsageError(
          origin,
          " is no key of a part of a mix; move it above the first part");
    if (!Lists(PartSettings(), key)) {
      std::vector<std::string> known = PartSettings();
      known.insert(known.begin(), {"weight", "algorithm", "operation",
                                   "key_bits", "parameter_set"});
      return UsageError(origin, " is no key of a part of a mix",
                        Suggestion(key, known), "; a part takes ",
                        absl::StrJoin(known, ", "));
    }
    for (const std::string& item : items)
      absl::StrAppend(&settings, "/", key, ":", item);
  }
  for (const char* needed : {"algorithm", "weight"}) {
    if (!places.contains(needed))
      return UsageError(
          where, ": the mix's part ",
          places.contains("algorithm") ? Quoted(places["algorithm"]) + " " : "",
          "has no ", needed);
  }
  const std::string text = absl::StrCat(
      places["weight"], ":", places["algorithm"], "/", places["operation"],
      places.contains("size") ? "/" + places["size"] : "", settings);
  RETURN_IF_ERROR(Annotate(ParsePart(text).status(),
                           absl::StrCat(where, ": part ", Quoted(text))));
  return text;
}

absl::StatusOr<std::vector<Task>> ExpandMix(const Settings& settings) {
  Settings sizes;
  sizes.key_bits = settings.key_bits;
  sizes.parameter_sets = settings.parameter_sets;
  Product<Settings> product;
  product.By(std::vector{sizes},
             [](Settings& item, const Settings& value) { item = value; });
  ForEachDimensionInCaseOrder({"api", "oaep_hash"}, [&](const auto& dimension) {
    if (!(settings.*dimension.list).empty())
      product.By(settings.*dimension.list,
                 [&](Settings& item, const auto& value) {
                   item.*dimension.list = {value};
                 });
  });
  ASSIGN_OR_RETURN(const std::vector<Settings> combinations,
                   std::move(product).Result());
  std::vector<Task> mixes;
  for (const Settings& shared : combinations) {
    ASSIGN_OR_RETURN(mixes.emplace_back(), MixOf(settings.mix, shared));
  }
  return mixes;
}

}  // namespace p11bench
