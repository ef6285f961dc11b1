#include "src/output/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "src/base/errors.h"
#include "src/base/files.h"
#include "src/base/text.h"

namespace p11bench {
namespace {

namespace fs = std::filesystem;

std::string TemporaryBeside(const std::string& target) {
  return (fs::path(target).parent_path() /
          absl::StrCat(".p11bench-", getpid(), ".tmp"))
      .string();
}

int Create(const std::string& path) {
  unlink(path.c_str());
  return open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

// Another run may have taken the name since it was checked.
int RenameToNewName(const std::string& from, const std::string& to) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(),
                RENAME_NOREPLACE) == 0)
    return 0;
  return errno == EINVAL || errno == ENOSYS
             ? std::rename(from.c_str(), to.c_str())
             : -1;
}

}  // namespace

absl::StatusOr<OutputFile> OutputFile::Check(const std::string& path,
                                             bool may_exist) {
  OutputFile file;
  file.path_ = path;
  std::error_code error;
  fs::path target = path;
  for (int links = 0; links < 40 && fs::is_symlink(target, error); ++links)
    target = target.parent_path() / fs::read_symlink(target, error);
  file.target_ = target;

  const auto unwritable = [&] {
    return UsageError("cannot write ", Quoted(path), ": ", std::strerror(errno),
                      "; choose another --out");
  };
  struct stat status {};
  file.exists_ = stat(path.c_str(), &status) == 0;
  if (!file.exists_ && errno != ENOENT) return unwritable();
  if (file.exists_ && !S_ISREG(status.st_mode))
    return UsageError(Quoted(path),
                      " is not a regular file; give --out a file's name");
  if (file.exists_ && !may_exist)
    return UsageError(Quoted(path),
                      " exists; add --overwrite to replace it or --resume to "
                      "finish it, or choose another --out");
  if (file.exists_ && access(path.c_str(), W_OK) != 0) return unwritable();

  const std::string temporary = TemporaryBeside(file.target_);
  const int descriptor = Create(temporary);
  if (descriptor < 0) return unwritable();
  absl::Status written =
      WriteAll(descriptor, "{}") ? absl::OkStatus() : unwritable();
  close(descriptor);
  unlink(temporary.c_str());
  if (!written.ok()) return written;
  return file;
}

std::string OutputFile::FreshName(const std::string& folder, int number) {
  const std::string stem =
      fs::path(folder) / absl::FormatTime("p11bench-%Y%m%dT%H%M%SZ",
                                          absl::Now(), absl::UTCTimeZone());
  for (std::error_code ignored;; ++number) {
    std::string name = absl::StrCat(
        stem, number > 1 ? absl::StrCat("-", number) : "", ".json");
    if (!fs::exists(name, ignored)) return name;
  }
}

absl::Status OutputFile::Replace(const std::string& content) {
  const std::string temporary = TemporaryBeside(target_);
  const int descriptor = Create(temporary);
  if (struct stat status{};
      descriptor >= 0 && stat(target_.c_str(), &status) == 0)
    fchmod(descriptor, status.st_mode & 0777);
  const bool written =
      descriptor >= 0 && WriteAll(descriptor, content) &&
      fsync(descriptor) == 0 &&
      (exists_ ? std::rename(temporary.c_str(), target_.c_str())
               : RenameToNewName(temporary, target_)) == 0;
  const int error = errno;
  if (descriptor >= 0) close(descriptor);
  if (!written) {
    unlink(temporary.c_str());
    return Failure("cannot write ", Quoted(path_), ": ", std::strerror(error));
  }
  exists_ = true;
  return absl::OkStatus();
}

}  // namespace p11bench
