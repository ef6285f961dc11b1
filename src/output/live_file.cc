#include "src/output/live_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "src/base/errors.h"
#include "src/base/files.h"
#include "src/base/text.h"
#include "src/output/json/record.h"

namespace p11bench {

absl::StatusOr<std::unique_ptr<LiveFile>> LiveFile::Open(
    const std::string& path, const std::string& results) {
  std::error_code ignored;
  const auto resolved = [&](const std::string& name) {
    return std::filesystem::weakly_canonical(
               std::filesystem::absolute(name, ignored), ignored)
        .string();
  };
  if (resolved(path) == resolved(results) ||
      resolved(path) == resolved(results) + ".journal")
    return UsageError("--live: ", Quoted(path),
                      " is where the results go; choose another file");
  if (path == "-")
    return UsageError(
        "--live needs a file; for standard output give /dev/stdout");
  // Standard output may be a file too, and has other lines.
  if (std::filesystem::is_regular_file(path, ignored) &&
      !std::filesystem::equivalent(path, "/dev/stdout", ignored) &&
      !std::filesystem::equivalent(path, "/dev/stderr", ignored)) {
    constexpr absl::string_view kStart = R"({"name":)";
    std::string start(kStart.size(), ' ');
    if (std::ifstream(path).read(start.data(), std::ssize(start)).gcount() >
            0 &&
        start != kStart)
      return UsageError("--live: ", Quoted(path),
                        " exists and is no live file, so adding lines would "
                        "ruin it; choose another file");
  }
  // A named pipe that is opened only for writing needs a reader already.
  const int access =
      std::filesystem::is_fifo(path, ignored) ? O_RDWR : O_WRONLY;
  const int descriptor = open(
      path.c_str(),
      access | O_CREAT | O_APPEND | O_NONBLOCK | O_CLOEXEC | O_NOCTTY, 0666);
  if (descriptor < 0)
    return UsageError("--live: cannot write ", Quoted(path), ": ",
                      std::strerror(errno));
  return std::unique_ptr<LiveFile>(new LiveFile(path, descriptor));
}

LiveFile::~LiveFile() { close(descriptor_); }

absl::Status LiveFile::Append(const std::string& name, int repetition,
                              int64_t started_at, const Step& step) {
  if (WriteAll(descriptor_, LiveLine(name, repetition, started_at, step)) ||
      std::exchange(has_failed_, true))
    return absl::OkStatus();
  return Failure(
      "--live: cannot write ", Quoted(path_), ": ",
      errno == EAGAIN ? "nothing is reading it" : std::strerror(errno),
      "; the run goes on, and its results have every step");
}

}  // namespace p11bench
