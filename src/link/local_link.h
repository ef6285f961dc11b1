#ifndef P11BENCH_SRC_LINK_LOCAL_LINK_H_
#define P11BENCH_SRC_LINK_LOCAL_LINK_H_

#include <vector>

#include "src/link/credentials.h"
#include "src/link/runner_link.h"

namespace p11bench {

// Links to child processes: for each source, as many as its option `processes`
// asks for. None is started yet.
std::vector<Links> LocalLinks(const std::vector<SourceSpec>& sources,
                              Credentials& credentials, Nanos timeout);

}  // namespace p11bench

#endif  // P11BENCH_SRC_LINK_LOCAL_LINK_H_
