#ifndef P11BENCH_SRC_OUTPUT_OUTPUT_FILE_H_
#define P11BENCH_SRC_OUTPUT_OUTPUT_FILE_H_

#include <string>

#include "absl/status/statusor.h"

namespace p11bench {

// A file that is only ever replaced whole, so that a crash or a full disk
// leaves the last good version.
class OutputFile {
 public:
  // Checks that `path` can be written, and changes nothing.
  static absl::StatusOr<OutputFile> Check(const std::string& path,
                                          bool may_exist);

  // p11bench-<UTC time>.json in `folder`, numbered if that is taken or if
  // `number` is above 1.
  static std::string FreshName(const std::string& folder = "", int number = 1);

  absl::Status Replace(const std::string& content);

  const std::string& path() const { return path_; }
  const std::string& target() const { return target_; }
  bool exists() const { return exists_; }

 private:
  std::string path_;
  std::string target_;  // With symbolic links followed.
  bool exists_ = false;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_OUTPUT_FILE_H_
