#include "src/output/results_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "src/base/errors.h"
#include "src/base/files.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/output/json/reader.h"
#include "src/output/json/results.h"
#include "src/output/text/table.h"

namespace p11bench {
namespace {

constexpr size_t kLongestFile = size_t{2} << 30;

std::string JournalBeside(const std::filesystem::path& file) {
  constexpr size_t kLongestName = 240;  // Leaves room for the suffix.
  return file.parent_path() /
         (file.filename().string().substr(0, kLongestName) + ".journal");
}

size_t Entries(const Results& results) {
  return results.records().size() + results.skipped().size() +
         results.failed().size();
}

}  // namespace

absl::StatusOr<Results> ReadResults(const std::string& path) {
  // The journal first: a run that is going empties it only once the file has
  // its rows.
  std::error_code ignored;
  const std::string journal =
      ReadFile(JournalBeside(std::filesystem::weakly_canonical(path, ignored)),
               kLongestFile)
          .value_or("");
  const absl::StatusOr<std::string> text = ReadFile(path, kLongestFile);
  absl::StatusOr<Results> results =
      text.ok() ? ParseResults(*text, journal) : text.status();
  if (!results.ok())
    return UsageError("cannot read ", Printable(path), ": ",
                      results.status().message());
  if (results->runs.front().file.empty()) results->runs.front().file = path;
  return results;
}

ResultsFile::ResultsFile(OutputFile file, Format format, const Style& style)
    : file_(std::move(file)), format_(format), style_(style) {
  journal_path_ = JournalBeside(file_.target());
}

absl::StatusOr<std::unique_ptr<ResultsFile>> ResultsFile::Open(
    const std::string& path, bool may_exist, Format format,
    const Style& style) {
  for (int number = 1;; ++number) {
    const std::string name =
        path.empty() ? OutputFile::FreshName("", number) : path;
    absl::StatusOr<OutputFile> file = OutputFile::Check(name, may_exist);
    // A run that started in the same second may just have taken the name.
    if (std::error_code ignored;
        !file.ok() && path.empty() && std::filesystem::exists(name, ignored))
      continue;
    RETURN_IF_ERROR(file.status());
    std::unique_ptr<ResultsFile> results(
        new ResultsFile(*std::move(file), format, style));
    const absl::Status locked = results->Lock();
    if (locked.ok()) return results;
    if (!path.empty() || !absl::IsAlreadyExists(locked))
      return UsageError(locked.message());
  }
}

absl::Status ResultsFile::Lock() {
  while (journal_ < 0) {
    const int journal =
        open(journal_path_.c_str(),
             O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (journal < 0)
      return Failure("cannot write ", Quoted(journal_path_), ": ",
                     std::strerror(errno), "; choose another --out");
    absl::Status status;
    // A file system with no locks gives another error, and must still work.
    if (flock(journal, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
      status = absl::AlreadyExistsError(
          absl::StrCat("another run is writing ", Quoted(file_.path()),
                       "; wait for it to end, or choose another --out"));
    std::string start(sizeof(kJournalStart) - 1, '\0');
    start.resize(
        std::max<ssize_t>(0, read(journal, start.data(), start.size())));
    if (!std::string(kJournalStart).starts_with(start))
      status.Update(Failure(Quoted(journal_path_),
                            " is not p11bench's, and is in the way; move it, "
                            "or choose another --out"));
    // The last holder may have removed it since it was opened.
    if (struct stat opened{};
        status.ok() && fstat(journal, &opened) == 0 && opened.st_nlink > 0) {
      journal_ = journal;
    } else {
      close(journal);
    }
    RETURN_IF_ERROR(status);
  }
  return absl::OkStatus();
}

ResultsFile::~ResultsFile() {
  if (journal_ < 0) return;
  if (lseek(journal_, 0, SEEK_END) == 0) unlink(journal_path_.c_str());
  close(journal_);
}

absl::StatusOr<Results> ResultsFile::Read() const {
  ASSIGN_OR_RETURN(const std::string text,
                   ReadFile(file_.path(), kLongestFile));
  ASSIGN_OR_RETURN(const std::string journal,
                   ReadFile(journal_path_, kLongestFile));
  ASSIGN_OR_RETURN(const Results stored, ParseResults(text, journal));
  return ToResume(stored);
}

bool ResultsFile::IsDue() const {
  constexpr double kBytesASecond = 100'000;
  return ToSeconds(MonotonicNow() - rewritten_) * kBytesASecond >=
         static_cast<double>(file_bytes_);
}

absl::Status ResultsFile::Append(const Results& results, size_t planned) {
  // An ordinary run is rewritten after every case, and a huge one when it has
  // grown by half, or when that is due.
  constexpr size_t kOrdinaryEntries = 256;
  const bool due = std::max(planned, Entries(results)) <= kOrdinaryEntries ||
                   Entries(results) >= entries_in_file_ / 2 * 3 || IsDue();
  absl::Status status = due ? Rewrite(results) : absl::OkStatus();
  if (due && status.ok()) return status;
  const size_t records =
      results.records().size() - std::min(records_, results.records().size());
  const absl::Status written = WriteToJournal(
      JournalLine(results, records, results.skipped().size() - skipped_,
                  results.failed().size() - failed_, style_));
  if (!written.ok()) return Worse(status, written);
  records_ = results.records().size();
  skipped_ = results.skipped().size();
  failed_ = results.failed().size();
  return status;
}

absl::Status ResultsFile::WriteToJournal(const std::string& line) {
  const off_t end = lseek(journal_, 0, SEEK_END);
  if (WriteAll(journal_, line) && fdatasync(journal_) == 0)
    return absl::OkStatus();
  absl::Status failure = Failure("cannot write ", Quoted(journal_path_), ": ",
                                 std::strerror(errno));
  // Half a line would spoil the next one too.
  std::ignore = ftruncate(journal_, end);
  return failure;
}

absl::Status ResultsFile::SaveWrongBytes(const Results& results) {
  absl::Status status = Rewrite(results);
  if (status.ok()) return status;
  // In place, since a file that cannot grow can still be written over.
  if (const auto mark =
          OutdatedMark(ReadFile(file_.path(), kLongestFile).value_or("")))
    std::fstream(file_.path()).seekp(static_cast<std::streamoff>(mark->first))
        << mark->second;
  // A marked file is resumed only with a journal that has every finding.
  if (!WriteToJournal(WrongBytesLine(results)).ok())
    std::ignore = ftruncate(journal_, 0);
  records_ = results.records().size();
  return status;
}

void ResultsFile::Restore() {
  if (rewritten_ == 0) return;
  if (original_) {
    file_.Replace(*original_).IgnoreError();
  } else {
    unlink(file_.target().c_str());
  }
}

absl::Status ResultsFile::Rewrite(const Results& results) {
  if (rewritten_ == 0 && file_.exists())
    original_ = ReadFile(file_.path(), kLongestFile).value_or("");
  took_journal_ |= lseek(journal_, 0, SEEK_END) > 0;
  const std::string text = Render(results, format_, style_);
  entries_in_file_ = Entries(results);
  file_bytes_ = text.size();
  rewritten_ = MonotonicNow();
  RETURN_IF_ERROR(file_.Replace(text));
  records_ = results.records().size();
  skipped_ = results.skipped().size();
  failed_ = results.failed().size();
  // Lines that repeat the file do no harm.
  std::ignore = ftruncate(journal_, 0);
  return absl::OkStatus();
}

}  // namespace p11bench
