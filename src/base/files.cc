#include "src/base/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "absl/cleanup/cleanup.h"
#include "src/base/errors.h"

namespace p11bench {

absl::StatusOr<std::string> ReadFile(const std::string& path,
                                     size_t max_bytes) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return UsageError(std::strerror(errno));
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  std::string content;
  std::array<char, 16384> block{};
  while (true) {
    const ssize_t size = read(descriptor, block.data(), block.size());
    if (size == 0) return content;
    if (size < 0) return UsageError(std::strerror(errno));
    content.append(block.data(), size);
    if (content.size() > max_bytes)
      return UsageError("it is longer than the limit of ", max_bytes, " bytes");
  }
}

std::string ReadFirstLine(const std::string& path) {
  std::ifstream file(path);
  std::string line;
  std::getline(file, line);
  return line;
}

bool WriteAll(int descriptor, absl::string_view data) {
  while (!data.empty()) {
    const ssize_t written = write(descriptor, data.data(), data.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) data.remove_prefix(written);
  }
  return true;
}

std::vector<char*> Pointers(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::filesystem::path ExecutablePath() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored);
}

}  // namespace p11bench
