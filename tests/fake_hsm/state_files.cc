#include "tests/fake_hsm/state_files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "tests/fake_hsm/settings.h"

namespace fake_hsm {
namespace {

void Require(bool succeeded) {
  if (succeeded) return;
  std::perror("fake HSM: cannot write in the state folder");
  std::abort();
}

void* Map(size_t size, int flags, int file) {
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, file, 0);
  Require(memory != MAP_FAILED);
  return memory;
}

}  // namespace

int OpenStateFile(const char* name, int flags) {
  const std::string path = GetSettings().state_folder + "/" + name;
  const int file = open(path.c_str(), flags | O_CREAT | O_CLOEXEC, 0666);
  Require(file >= 0);
  return file;
}

void WriteToStateFile(int file, std::string_view text) {
  Require(write(file, text.data(), text.size()) > 0);
}

void* MapStateFile(const char* name, size_t size, void (*prepare)(void*)) {
  if (GetSettings().state_folder.empty()) {
    void* memory = Map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    prepare(memory);
    return memory;
  }
  const int file = OpenStateFile(name, O_RDWR);
  while (flock(file, LOCK_EX) != 0) Require(errno == EINTR);
  Require(ftruncate(file, static_cast<off_t>(size)) == 0);
  void* memory = Map(size, MAP_SHARED, file);
  prepare(memory);
  // The mapping would keep the lock beyond the close.
  flock(file, LOCK_UN);
  close(file);
  return memory;
}

}  // namespace fake_hsm
