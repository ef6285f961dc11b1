#ifndef P11BENCH_SRC_BASE_FILES_H_
#define P11BENCH_SRC_BASE_FILES_H_

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace p11bench {

// Reads a file or pipe, and refuses one longer than `max_bytes`.
absl::StatusOr<std::string> ReadFile(const std::string& path, size_t max_bytes);

// For /proc and /sys. Empty if the file cannot be read.
std::string ReadFirstLine(const std::string& path);

// False, with errno set, if not all of `data` was written.
bool WriteAll(int descriptor, absl::string_view data);

std::filesystem::path ExecutablePath();

// Arguments or variables as exec wants them.
std::vector<char*> Pointers(std::vector<std::string>& words);

}  // namespace p11bench

#endif  // P11BENCH_SRC_BASE_FILES_H_
