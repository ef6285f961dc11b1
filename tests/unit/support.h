#ifndef P11BENCH_TESTS_UNIT_SUPPORT_H_
#define P11BENCH_TESTS_UNIT_SUPPORT_H_

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"

namespace p11bench {

// The value; an error fails the test by throwing.
template <typename T>
T Must(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

// Passes for a usage error that mentions `words`.
inline testing::AssertionResult Refused(const absl::Status& status,
                                        absl::string_view words = "") {
  if (absl::IsInvalidArgument(status) &&
      absl::StrContains(status.message(), words)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << status.ToString();
}

template <typename T>
testing::AssertionResult Refused(const absl::StatusOr<T>& result,
                                 absl::string_view words = "") {
  return Refused(result.status(), words);
}

class TemporaryFolder {
 public:
  TemporaryFolder() : path_(testing::TempDir() + "p11bench-test-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("mkdtemp");
  }
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::string& path() const { return path_; }

  // Returns the file's path.
  std::string Write(const std::string& name, const std::string& text) const {
    const std::filesystem::path file = path_ + "/" + name;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file) << text;
    return file;
  }

 private:
  std::string path_;
};

}  // namespace p11bench

#endif  // P11BENCH_TESTS_UNIT_SUPPORT_H_
