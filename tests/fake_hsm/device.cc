#include "tests/fake_hsm/device.h"

#include <cerrno>

#include "tests/fake_hsm/state_files.h"

namespace fake_hsm {
namespace {

struct DeviceFile {
  bool prepared;
  pthread_mutex_t mutex;
  Device device;
};

void Prepare(void* memory) {
  auto& file = *static_cast<DeviceFile*>(memory);
  if (file.prepared) return;
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&file.mutex, &attributes);
  pthread_mutexattr_destroy(&attributes);
  file.device.random.seed(std::random_device()());
  file.prepared = true;
}

DeviceFile& File() {
  static auto& file = *static_cast<DeviceFile*>(
      MapStateFile("device", sizeof(DeviceFile), Prepare));
  return file;
}

}  // namespace

LockedDevice::LockedDevice() : mutex_(&File().mutex), device_(&File().device) {
  if (pthread_mutex_lock(mutex_) == EOWNERDEAD)
    pthread_mutex_consistent(mutex_);
}

LockedDevice::~LockedDevice() { pthread_mutex_unlock(mutex_); }

}  // namespace fake_hsm
