#include "src/config/plan_file.h"

#include <toml++/toml.h>

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "re2/re2.h"
#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/config/mix.h"
#include "src/model/units.h"

namespace p11bench {
namespace {

struct Entry {
  std::string key;  // As a setting's name is spelled.
  std::string typed;
  const toml::node* node;
};

// A table's entries in the file's order; toml++ sorts them by key.
std::vector<Entry> Entries(const toml::table& table) {
  std::vector<Entry> entries;
  for (const auto& [key, node] : table) {
    const std::string typed(key.str());
    entries.push_back({Normalized(typed, '_'), typed, &node});
  }
  std::stable_sort(entries.begin(), entries.end(),
                   [](const Entry& a, const Entry& b) {
                     return a.node->source().begin < b.node->source().begin;
                   });
  return entries;
}

class PlanReader {
 public:
  explicit PlanReader(const std::string& name) { plan_.name = name; }

  absl::StatusOr<PlanFile> Read(const toml::table& root) {
    for (const Entry& entry : Entries(root)) {
      if (entry.key == "description") {
        ASSIGN_OR_RETURN(plan_.description, TextOf(entry));
      } else if (entry.key == "source" || entry.key == "sources") {
        RETURN_IF_ERROR(ForEachMember(entry, &PlanReader::ReadSource));
      } else if (entry.key == "workload" ||
                 (entry.key == "workloads" &&
                  (entry.node->is_table() ||
                   entry.node->is_array_of_tables()))) {
        RETURN_IF_ERROR(ForEachMember(entry, &PlanReader::ReadWorkload));
      } else {
        RETURN_IF_ERROR(
            ReadSetting(entry, /*in_workload=*/false, plan_.defaults));
      }
    }
    return std::move(plan_);
  }

 private:
  std::string Where(const toml::node& node) const {
    return absl::StrCat(Printable(plan_.name), ", line ",
                        node.source().begin.line);
  }

  // A value or a list, spelled as its flag would be.
  absl::StatusOr<std::string> TextOf(const Entry& entry) const {
    const toml::node& node = *entry.node;
    if (const auto* text = node.as_string()) return text->get();
    if (const auto* integer = node.as_integer())
      return absl::StrCat(integer->get());
    if (const auto* real = node.as_floating_point())
      return FormatNumber(real->get());
    if (const auto* truth = node.as_boolean())
      return std::string(truth->get() ? "true" : "false");
    if (!node.is_array())
      return UsageError(Where(node), ": ", Quoted(entry.typed),
                        " must be text, a number, true, false or a list");
    std::vector<std::string> items;
    for (const toml::node& item : *node.as_array()) {
      ASSIGN_OR_RETURN(items.emplace_back(),
                       TextOf({entry.key, entry.typed, &item}));
    }
    return absl::StrJoin(items, ",");
  }

  // Its parts may be tables, or text as in the flag.
  absl::StatusOr<std::string> MixText(const Entry& entry) const {
    if (entry.node->is_table())
      return UsageError(
          Where(*entry.node),
          ": each part of a mix is a table in double brackets: "
          "[[workload.mix]], or [[mix]] in a plan with no workloads");
    if (!entry.node->is_array()) return TextOf(entry);
    std::vector<std::string> parts;
    for (const toml::node& part : *entry.node->as_array()) {
      Assignments entries;
      for (const Entry& each :
           part.is_table() ? Entries(*part.as_table()) : std::vector<Entry>()) {
        ASSIGN_OR_RETURN(const std::string value, TextOf(each));
        entries.push_back(
            {each.key, value,
             absl::StrCat(Where(*each.node), ": ", Quoted(each.typed))});
      }
      ASSIGN_OR_RETURN(parts.emplace_back(),
                       part.is_table()
                           ? MixPartText(entries, Where(part))
                           : TextOf({entry.key, entry.typed, &part}));
    }
    return absl::StrJoin(parts, ",");
  }

  // Members may be written [[kind]] with a name inside, or [kind.NAME].
  absl::Status ForEachMember(
      const Entry& entry,
      absl::Status (PlanReader::*read)(const std::string&, const toml::node&)) {
    if (const toml::array* array = entry.node->as_array()) {
      for (const toml::node& member : *array)
        RETURN_IF_ERROR((this->*read)("", member));
      return absl::OkStatus();
    }
    const toml::table* table = entry.node->as_table();
    if (table == nullptr) return (this->*read)("", *entry.node);
    const std::vector<Entry> members = Entries(*table);
    if (!std::all_of(members.begin(), members.end(), [](const Entry& member) {
          return member.node->is_table();
        })) {
      return (this->*read)("", *table);
    }
    for (const Entry& member : members)
      RETURN_IF_ERROR((this->*read)(member.typed, *member.node));
    return absl::OkStatus();
  }

  absl::Status ReadSetting(const Entry& entry, bool in_workload,
                           Assignments& assignments) const {
    std::vector<std::string> keys =
        in_workload
            ? std::vector<std::string>{"name"}
            : std::vector<std::string>{"description", "source", "workload"};
    for (const Setting& setting : AllSettings()) {
      if (setting.scope != Setting::kFlagOnly) keys.emplace_back(setting.name);
    }
    const std::string where = Where(*entry.node);
    if (!Lists(keys, entry.key)) {
      return UsageError(where, ": unknown key ", Quoted(entry.typed),
                        Suggestion(entry.key, keys));
    }
    if (in_workload && FindSetting(entry.key)->scope != Setting::kWorkload) {
      return UsageError(
          where, ": ", entry.key,
          " applies to the whole run; move it above the first table");
    }
    if (Assigns(assignments, entry.key))
      return UsageError(where, ": ", entry.key, " is given twice; keep one");
    ASSIGN_OR_RETURN(const std::string value,
                     entry.key == "mix" ? MixText(entry) : TextOf(entry));
    assignments.push_back(
        {entry.key, value, absl::StrCat(where, ": ", entry.key)});
    // Checked now, so that a mistake shows even where a flag overrides it.
    return ReadSettings({Assignments{assignments.back()}}).status();
  }

  absl::Status ReadWorkload(const std::string& name, const toml::node& node) {
    if (!node.is_table())
      return UsageError(Where(node),
                        ": a workload is a table; start it with [[workload]]");
    PlanFile::Workload workload{name, {}};
    for (const Entry& entry : Entries(*node.as_table())) {
      if (entry.key == "name") {
        ASSIGN_OR_RETURN(workload.name, TextOf(entry));
      } else {
        RETURN_IF_ERROR(
            ReadSetting(entry, /*in_workload=*/true, workload.assignments));
      }
    }
    if (!workload.name.empty())
      RETURN_IF_ERROR(Annotate(CheckName(workload.name), Where(node)));
    for (const PlanFile::Workload& earlier : plan_.workloads) {
      if (earlier.name == workload.name)
        return UsageError(Where(node),
                          ": give each workload a name of its own");
    }
    plan_.workloads.push_back(std::move(workload));
    return absl::OkStatus();
  }

  absl::Status ReadEnvironment(const Entry& entry, SourceSpec& source) const {
    if (!entry.node->is_table())
      return UsageError(Where(*entry.node),
                        ": write env = { NAME = \"value\" }");
    source.plan = plan_.name;
    for (const Entry& variable : Entries(*entry.node->as_table())) {
      if (variable.typed.empty() || absl::StrContains(variable.typed, '=')) {
        return UsageError(Where(*variable.node), ": ", Quoted(variable.typed),
                          " cannot name an environment variable");
      }
      ASSIGN_OR_RETURN(source.environment[variable.typed], TextOf(variable));
    }
    return absl::OkStatus();
  }

  absl::Status ReadSource(const std::string& table_name,
                          const toml::node& node) {
    std::vector<Entry> entries =
        node.is_table() ? Entries(*node.as_table())
                        : std::vector<Entry>{{"spec", "source", &node}};
    const auto spec =
        std::find_if(entries.begin(), entries.end(),
                     [](const Entry& entry) { return entry.key == "spec"; });
    if (spec == entries.end())
      return UsageError(Where(node),
                        ": a source needs a spec, such as spec = \"openssl\" "
                        "or spec = \"pkcs11:token=lab\"");
    ASSIGN_OR_RETURN(const std::string text, TextOf(*spec));
    absl::StatusOr<SourceSpec> source = ParseSourceSpec(text);
    if (!source.ok()) return Annotate(source.status(), Where(*spec->node));
    entries.erase(spec);

    std::string name = table_name;
    for (const Entry& entry : entries) {
      if (entry.key == "env" || entry.key == "environment") {
        RETURN_IF_ERROR(ReadEnvironment(entry, *source));
        continue;
      }
      // As a number a PIN could lose its form, and a wrong PIN costs a try.
      if (!SecretOptionIn(entry.key).empty() && !entry.node->is_string())
        return UsageError(Where(*entry.node), ": put the secret in quotes");
      ASSIGN_OR_RETURN(const std::string value, TextOf(entry));
      if (entry.key == "name") {
        name = value;
      } else {
        const absl::Status set = SetSourceOption(entry.typed, value, *source);
        if (!set.ok())
          return UsageError(Where(*entry.node), ": ", set.message());
      }
    }
    if (!name.empty()) {
      RETURN_IF_ERROR(Annotate(CheckName(name), Where(node)));
      source->name = name;
      source->named_by_user = true;
    }
    plan_.sources.push_back(*std::move(source));
    return absl::OkStatus();
  }

  PlanFile plan_;
};

// Text pasted from a web page has no-break spaces, which TOML refuses. Quoted
// text is left alone: it may be a PIN.
std::string WithPlainSpaces(absl::string_view text) {
  std::string plain;
  char quote = 0;
  while (!text.empty()) {
    if (quote == 0 && absl::ConsumePrefix(&text, "\u00a0")) {
      plain += ' ';
      continue;
    }
    const char letter = text.front();
    const size_t size = quote == '"' && letter == '\\' ? 2 : 1;
    if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    } else if (letter == quote || letter == '\n') {
      quote = 0;
    }
    absl::StrAppend(&plain, text.substr(0, size));
    text.remove_prefix(std::min(size, text.size()));
  }
  return plain;
}

}  // namespace

absl::StatusOr<PlanFile> ParsePlanFile(absl::string_view content,
                                       const std::string& name) {
  const std::string text = absl::StrReplaceAll(DecodeTextFile(content),
                                               {{"\r\n", "\n"}, {"\r", "\n"}});
  // Each dot in a key is a level of recursion in the parser.
  constexpr int kMostDots = 10'000;
  if (std::count(text.begin(), text.end(), '.') > kMostDots)
    return UsageError(Printable(name), " has more than ", kMostDots,
                      " dots; no plan needs keys that are nested so deeply");
  try {
    const toml::table root = toml::parse(WithPlainSpaces(text));
    // It would otherwise run the default matrix under the plan's name.
    if (root.empty())
      return UsageError(Printable(name),
                        " has no settings; --print_suite=matrix prints a plan "
                        "to start from");
    return PlanReader(name).Read(root);
  } catch (const toml::parse_error& error) {
    // The parser quotes what it saw, which could be part of a secret.
    std::string description(error.description());
    RE2::Replace(&description, "(?s)(, saw|sequence|:) '.*'", "\\1 something");
    return UsageError(Printable(name), ", line ", error.source().begin.line,
                      ": not valid TOML: ", Printable(description),
                      " (text, such as \"250ms\", needs straight quotes)");
  }
}

}  // namespace p11bench
