#ifndef P11BENCH_SRC_BASE_SEMAPHORE_H_
#define P11BENCH_SRC_BASE_SEMAPHORE_H_

#include <semaphore.h>

namespace p11bench {

// POSIX's, because std::counting_semaphore spins and yields before it sleeps,
// which 1000 waiting threads cannot afford.
class Semaphore {
 public:
  Semaphore() { sem_init(&semaphore_, 0, 0); }
  ~Semaphore() { sem_destroy(&semaphore_); }
  Semaphore(const Semaphore&) = delete;
  Semaphore& operator=(const Semaphore&) = delete;

  void Post() { sem_post(&semaphore_); }
  void Wait() {
    while (sem_wait(&semaphore_) != 0) {
    }
  }

 private:
  sem_t semaphore_{};
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_BASE_SEMAPHORE_H_
