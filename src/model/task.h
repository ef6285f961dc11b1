#ifndef P11BENCH_SRC_MODEL_TASK_H_
#define P11BENCH_SRC_MODEL_TASK_H_

#include <cstdint>
#include <string>
#include <vector>

#include "src/model/load.h"

namespace p11bench {

inline constexpr char kAutoHash[] = "auto";
inline constexpr char kMix[] = "mix";       // As an algorithm.
inline constexpr char kWholeMix[] = "all";  // As an operation.
// The most that is held in one buffer, and the most that is sent in chunks.
inline constexpr int64_t kMaxPayload = int64_t{64} << 20;
inline constexpr int64_t kMaxStream = int64_t{16} << 30;
inline constexpr int64_t kMaxKeys = 100'000;
inline constexpr int64_t kMaxBatch = 10'000;

// kNone is for a source that stores no keys, or an algorithm that uses none.
enum class KeyStorage { kNone, kSession, kToken };
constexpr auto NamesOf(KeyStorage) {
  return std::array{"", "session", "token"};
}
enum class KeyLookup { kNone, kOnce, kPerRequest };
constexpr auto NamesOf(KeyLookup) {
  return std::array{"", "once", "per-request"};
}

enum class KeyChoice { kUniform, kZipf };
constexpr auto NamesOf(KeyChoice) { return std::array{"uniform", "zipf"}; }
enum class Api { kClassic, kMessage };
constexpr auto NamesOf(Api) { return std::array{"classic", "message"}; }

// What one request asks of a source. A field that does not apply is empty or 0.
struct Task {
  bool operator==(const Task&) const = default;

  // True for the second of an algorithm's pair: decrypt, unwrap, verify.
  bool Consumes() const;
  bool NeedsOnlyPublicKey() const;
  bool LogsIn() const;  // Each request sends the PIN.
  bool on_token() const { return key_storage == KeyStorage::kToken; }
  bool finds_key() const { return key_lookup == KeyLookup::kPerRequest; }
  int64_t BytesPerRequest() const;
  bool is_mix() const { return algorithm == kMix; }
  // Its payload is too large to hold, so one short input is sent over and over.
  bool is_streamed() const { return payload_bytes > kMaxPayload; }
  int64_t InputBytes() const;  // Of that input, or else of the payloads.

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
  KeyStorage key_storage = KeyStorage::kNone;
  bool storage_chosen = false;  // So no other storage may be tried.
  KeyStorage stored_as = KeyStorage::kNone;  // In a result, if not as asked.
  KeyLookup key_lookup = KeyLookup::kNone;
  Nanos added_rtt = 0;
  int64_t keys = 1;
  KeyChoice key_choice = KeyChoice::kUniform;
  int64_t chunk_bytes = 0;
  Api api = Api::kClassic;
  int64_t batch = 1;  // Items in a request, each with a payload of its own.

  std::string mix_id{};  // Tells mixes apart. A mix's parts have it too.
  std::vector<Task> parts{};
  // For a part: its weight, and the limits that replace those of the mix.
  double weight = 0;
  std::vector<Slo> slos{};
  // And the mix's setup where its own differs, or two mixes could give a part
  // one name: "storage:token".
  std::string mix_setup{};
};

struct CaseId {
  // Such as "openssl/aes-gcm/encrypt/bits:256/bytes:64/burst:100".
  std::string Name() const;

  // The name without the level, which all the cases of a sweep share.
  std::string SweepName() const;

  std::string source;
  std::string workload;
  Task task;
  Load load;
  int processes = 1;  // Runners on each client.
  int run = 0;  // Which of several merged runs it is from. No part of its name.
};

// The middle of a case's name: "aes-gcm/encrypt/bits:256/bytes:64".
std::string TaskName(const Task& task);

}  // namespace p11bench

#endif  // P11BENCH_SRC_MODEL_TASK_H_
