// All that the rest of the program knows of a kind of source.

#ifndef P11BENCH_SRC_SOURCES_DESCRIPTOR_H_
#define P11BENCH_SRC_SOURCES_DESCRIPTOR_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/model/source_info.h"
#include "src/model/source_traits.h"
#include "src/model/task.h"

namespace p11bench {

class KeySource;
class KeyAccount;
struct SourceSpec;

// What a runner lends to its source.
struct SourceResources {
  std::string tag;  // Starts the label of every object that it makes.
  std::string scratch_folder;
  KeyAccount* account = nullptr;
};

struct SourceDescriptor {
  using enum SourceTraits::Trait;

  struct Option {
    const char* name;
    // Values are text, and never empty. An error must name the option.
    absl::Status (*check)(const std::string& value) = nullptr;
    const char* required_as = nullptr;  // If it must be given: what it is.
    bool names_existing_key = false;
  };

  // Brings the options NAME-value, NAME-source and NAME-env. Its value reaches
  // the source through KeySource::LogIn and goes nowhere else.
  struct Secret {
    const char* name;      // "pin"
    const char* noun;      // For messages: "PIN".
    const char* variable;  // Read if it is needed and no option gives it.
    // Where wrong tries are counted, the call that sends it. One that never
    // returns may have cost a try.
    const char* counted_call = nullptr;
  };

  bool Has(SourceTraits::Trait trait) const { return (traits & trait) != 0; }

  // With those of its secrets, and those that every source takes.
  std::vector<std::string> OptionNames() const;

  const char* kind;
  const char* address_hint = "";  // For --help: what follows the kind.
  const char* help;
  unsigned traits = 0;
  std::vector<Option> options{};
  std::vector<Secret> secrets{};
  // Checks what follows "KIND:", and sets spec.address. Null if nothing does.
  absl::Status (*parse_address)(absl::string_view, SourceSpec&) = nullptr;
  // Checks the options against each other, after each is set. May be null.
  absl::Status (*check_options)(const SourceSpec&) = nullptr;
  // Runs in the runner, and must not fail: that is for KeySource::Attach.
  std::unique_ptr<KeySource> (*create)(const SourceSpec&,
                                       const SourceResources&);
  // What `probe` lists when given no source, each with a "uri" in its details.
  absl::StatusOr<std::vector<SourceInfo>> (*discover)() = nullptr;
};

const std::vector<const SourceDescriptor*>& AllSources();

// Refuses a payload that the task's algorithm cannot take, on any source.
absl::Status CheckPayloadFits(Task task);

}  // namespace p11bench

#endif  // P11BENCH_SRC_SOURCES_DESCRIPTOR_H_
