// The requests that make and manage keys.

#ifndef P11BENCH_SRC_SOURCES_KMIP_KEY_WORK_H_
#define P11BENCH_SRC_SOURCES_KMIP_KEY_WORK_H_

#include <functional>
#include <memory>

#include "src/sources/kmip/objects.h"
#include "src/sources/service/key_maker.h"

namespace p11bench::kmip {

// Generates a key or a pair, and afterwards destroys it.
std::unique_ptr<Primitive> NewGenerator(service::KeyMakingSource& source,
                                        KmipConnection& line, const Task& task,
                                        const KeyRequest& request);

// An equal mix of create, list, get, rename and delete. The population is only
// read; each worker renames and deletes the one key that it created. `line` is
// worker 0's.
absl::StatusOr<PreparedTask> PrepareLifecycle(
    service::KeyMakingSource& source, KmipConnection& line, const Task& task,
    const KeyRequest& request,
    std::function<absl::StatusOr<service::Connection*>(int worker)>
        connection_of);

}  // namespace p11bench::kmip

#endif  // P11BENCH_SRC_SOURCES_KMIP_KEY_WORK_H_
