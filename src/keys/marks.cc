#include "src/keys/marks.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "src/base/files.h"
#include "src/base/machine.h"
#include "src/base/text.h"

namespace p11bench {
namespace {

constexpr size_t kMachineDigits = 6;
constexpr size_t kStartDigits = 4;

// A container counts as a machine of its own, since its process ids are.
std::string MachineTag() {
  std::error_code ignored;
  return Digest(absl::StrCat(
                    HostName(), ReadFirstLine("/etc/machine-id"),
                    std::filesystem::read_symlink("/proc/self/ns/pid", ignored)
                        .string()))
      .substr(0, kMachineDigits);
}

// Tells a live process from a later one with its id. Empty if it has ended.
std::string StartTag(absl::string_view process) {
  const std::vector<std::string> fields = ProcessStatus(process);
  constexpr size_t kStartTime = 19;
  if (fields.size() <= kStartTime || fields[0] == "Z") return "";
  return Digest(fields[kStartTime] + BootId()).substr(0, kStartDigits);
}

bool AllOf(absl::string_view text, bool (*accepts)(unsigned char)) {
  return !text.empty() && std::all_of(text.begin(), text.end(), accepts);
}

}  // namespace

std::string NewRunTag(size_t runner) {
  const std::string process = absl::StrCat(getpid());
  return absl::StrCat("p11bench-", MachineTag(), "-", process, "-",
                      StartTag(process), "-", runner, "x");
}

bool IsMark(absl::string_view label) {
  const std::vector<absl::string_view> parts = absl::StrSplit(label, '-');
  return parts.size() == 5 && parts[0] == "p11bench" &&
         parts[1].size() == kMachineDigits && parts[3].size() == kStartDigits &&
         AllOf(parts[1], absl::ascii_isxdigit) &&
         AllOf(parts[2], absl::ascii_isdigit) &&
         AllOf(parts[3], absl::ascii_isxdigit) &&
         AllOf(parts[4], absl::ascii_isalnum);
}

LabelOwner OwnerOf(absl::string_view label) {
  if (!IsMark(label)) return LabelOwner::kNotOurs;
  const std::vector<absl::string_view> parts = absl::StrSplit(label, '-');
  if (parts[1] != MachineTag()) return LabelOwner::kOtherMachine;
  const std::string start = StartTag(parts[2]);
  // /proc may hide another user's processes; a null signal still finds them.
  const bool hidden = start.empty() &&
                      kill(std::atoi(std::string(parts[2]).c_str()), 0) != 0 &&
                      errno == EPERM;
  return start == parts[3] || hidden ? LabelOwner::kRunning
                                     : LabelOwner::kEnded;
}

}  // namespace p11bench
