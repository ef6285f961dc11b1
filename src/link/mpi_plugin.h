// The boundary to MPI. It is a plug-in, loaded only under mpirun, so that
// runners never touch MPI and a machine without it runs everything else.

#ifndef P11BENCH_SRC_LINK_MPI_PLUGIN_H_
#define P11BENCH_SRC_LINK_MPI_PLUGIN_H_

#include <cstddef>

extern "C" {

struct P11benchMpi {
  // False if MPI would not start.
  bool (*start)(int* rank, int* size);
  // Does not wait for the receiver.
  void (*send)(int to, int tag, const char* bytes, size_t size);
  // The size of the next message from `from`, or -1. Does not wait.
  long (*peek)(int from, int tag);
  void (*receive)(int from, int tag, char* bytes, size_t size);
  void (*finish)();
  // Ends every rank.
  void (*abort)(int status);
};

const P11benchMpi* P11benchMpiFunctions();

}  // extern "C"

#endif  // P11BENCH_SRC_LINK_MPI_PLUGIN_H_
