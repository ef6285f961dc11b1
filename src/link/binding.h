#ifndef P11BENCH_SRC_LINK_BINDING_H_
#define P11BENCH_SRC_LINK_BINDING_H_

#include <string>

namespace p11bench {

// Unless told otherwise, Open MPI binds each rank to one core or socket, and
// runners would inherit that. This undoes a binding that is certainly that
// default, and keeps any other. Gives a warning if the rank is left with fewer
// cores than its launcher has.
std::string UndoDefaultBinding();

}  // namespace p11bench

#endif  // P11BENCH_SRC_LINK_BINDING_H_
