#ifndef P11BENCH_SRC_MODEL_CASE_H_
#define P11BENCH_SRC_MODEL_CASE_H_

#include <cstdint>
#include <string>

#include "src/model/load.h"

namespace p11bench {

inline constexpr char kAutoHash[] = "auto";

// What one request asks of a source. A field that does not apply is empty or 0.
struct Task {
  bool operator==(const Task&) const = default;

  // True for the second of an algorithm's pair: decrypt, unwrap, verify.
  bool Consumes() const;
  bool on_token() const { return key_storage == "token"; }
  bool finds_key() const { return key_lookup == "per-request"; }
  int64_t BytesPerRequest() const;

  std::string algorithm;
  std::string operation;
  int key_bits = 0;
  std::string parameter_set;
  int64_t payload_bytes = 0;
  int64_t aad_bytes = 0;
  int64_t documents = 0;
  int64_t fields = 0;
  int64_t population = 0;
  std::string oaep_hash;  // kAutoHash until the sources have agreed.
  bool hash_chosen = false;
  std::string key_storage;
  std::string key_lookup;
  Nanos added_rtt = 0;
};

struct Case {
  // Such as "openssl/aes-gcm/encrypt/bits:256/bytes:64/burst:100".
  std::string Name() const;

  // The name without the level, which all the cases of a sweep share.
  std::string SeriesName() const;

  std::string source;
  std::string workload;
  Task task;
  Load load;
};

// The middle of a case's name: "aes-gcm/encrypt/bits:256/bytes:64".
std::string TaskName(const Task& task);

}  // namespace p11bench

#endif  // P11BENCH_SRC_MODEL_CASE_H_
