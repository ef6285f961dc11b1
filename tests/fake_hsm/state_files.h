// The files in the state folder, which all of a device's processes share.

#ifndef P11BENCH_TESTS_FAKE_HSM_STATE_FILES_H_
#define P11BENCH_TESTS_FAKE_HSM_STATE_FILES_H_

#include <cstddef>
#include <string_view>

namespace fake_hsm {

// These abort if they fail: a test that went on without its state could pass
// for the wrong reason.
int OpenStateFile(const char* name, int flags);
void WriteToStateFile(int file, std::string_view text);

// Maps the file, or private memory if there is no state folder. New memory is
// all zeros. One process at a time runs `prepare` on it.
void* MapStateFile(const char* name, size_t size, void (*prepare)(void*));

}  // namespace fake_hsm

#endif  // P11BENCH_TESTS_FAKE_HSM_STATE_FILES_H_
