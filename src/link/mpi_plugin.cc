#include "src/link/mpi_plugin.h"

#define OMPI_SKIP_MPICXX 1

#include <mpi.h>

#include <list>
#include <string>

namespace {

struct Outgoing {
  std::string bytes;
  MPI_Request request;
};

// A blocking send would spin, and would hang on a lost host.
std::list<Outgoing>& Outbox() {
  static auto& outbox = *new std::list<Outgoing>;
  return outbox;
}

void ForgetDelivered() {
  Outbox().remove_if([](Outgoing& message) {
    int done = 0;
    MPI_Test(&message.request, &done, MPI_STATUS_IGNORE);
    return done != 0;
  });
}

bool Start(int* rank, int* size) {
  return MPI_Init(nullptr, nullptr) == MPI_SUCCESS &&
         MPI_Comm_rank(MPI_COMM_WORLD, rank) == MPI_SUCCESS &&
         MPI_Comm_size(MPI_COMM_WORLD, size) == MPI_SUCCESS;
}

void Send(int to, int tag, const char* bytes, size_t size) {
  Outgoing& message = Outbox().emplace_back(Outgoing{{bytes, size}, {}});
  MPI_Isend(message.bytes.data(), static_cast<int>(size), MPI_CHAR, to, tag,
            MPI_COMM_WORLD, &message.request);
  ForgetDelivered();
}

long Peek(int from, int tag) {
  ForgetDelivered();
  int waiting = 0;
  int size = -1;
  MPI_Status status;
  MPI_Iprobe(from, tag, MPI_COMM_WORLD, &waiting, &status);
  if (waiting != 0) MPI_Get_count(&status, MPI_CHAR, &size);
  return size;
}

void Receive(int from, int tag, char* bytes, size_t size) {
  MPI_Recv(bytes, static_cast<int>(size), MPI_CHAR, from, tag, MPI_COMM_WORLD,
           MPI_STATUS_IGNORE);
}

void Finish() {
  for (Outgoing& message : Outbox())
    MPI_Wait(&message.request, MPI_STATUS_IGNORE);
  MPI_Finalize();
}

void Abort(int status) { MPI_Abort(MPI_COMM_WORLD, status); }

}  // namespace

const P11benchMpi* P11benchMpiFunctions() {
  static constexpr P11benchMpi kFunctions = {&Start,   &Send,   &Peek,
                                             &Receive, &Finish, &Abort};
  return &kFunctions;
}
