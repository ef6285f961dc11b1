#include "tests/engine/allocation_count.h"

#include <cstddef>
#include <cstdlib>
#include <new>

namespace p11bench {
namespace {

thread_local int64_t thread_allocations = 0;

}  // namespace

int64_t ThreadAllocations() { return thread_allocations; }

}  // namespace p11bench

#ifdef SANITIZER_OWNS_HEAP

// Not every compiler ships the header that declares it.
extern "C" int __sanitizer_install_malloc_and_free_hooks(
    void (*on_malloc)(const volatile void*, size_t),
    void (*on_free)(const volatile void*));

[[maybe_unused]] const int kHooks = __sanitizer_install_malloc_and_free_hooks(
    [](const volatile void*, size_t) { ++p11bench::thread_allocations; },
    [](const volatile void*) {});

#else

// The other forms of new and delete call these.
void* operator new(size_t size, std::align_val_t alignment) {
  ++p11bench::thread_allocations;
  void* memory = nullptr;
  if (posix_memalign(&memory, static_cast<size_t>(alignment), size) != 0)
    throw std::bad_alloc();
  return memory;
}
void* operator new(size_t size) {
  return operator new (size, std::align_val_t{alignof(std::max_align_t)});
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept {
  std::free(memory);
}
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}

#endif
