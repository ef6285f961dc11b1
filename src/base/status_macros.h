#ifndef P11BENCH_SRC_BASE_STATUS_MACROS_H_
#define P11BENCH_SRC_BASE_STATUS_MACROS_H_

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#define RETURN_IF_ERROR(expression)                                         \
  do {                                                                      \
    if (absl::Status failure = (expression); !failure.ok()) return failure; \
  } while (false)

#define P11BENCH_JOIN_TOKENS(a, b) a##b
#define P11BENCH_JOIN(a, b) P11BENCH_JOIN_TOKENS(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define P11BENCH_ASSIGN_OR_RETURN(holder, target, expression) \
  auto holder = (expression);                                 \
  if (!holder.ok()) return holder.status();                   \
  target = *std::move(holder)
// NOLINTEND(bugprone-macro-parentheses)

#define ASSIGN_OR_RETURN(target, expression)                             \
  P11BENCH_ASSIGN_OR_RETURN(P11BENCH_JOIN(status_or_, __LINE__), target, \
                            expression)

#endif  // P11BENCH_SRC_BASE_STATUS_MACROS_H_
