// Checks a primitive against the vectors in known_answers.txt.

#include <openssl/x509.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_split.h"
#include "src/base/errors.h"
#include "src/base/hex.h"
#include "src/base/status_macros.h"
#include "src/crypto/verification.h"
#include "src/sources/openssl/implementation.h"

namespace p11bench::openssl {
namespace {

constexpr std::pair<const char*, const char*> kEmbedded[] = {
#include "src/known_answers.inc"
};

using Record = std::map<std::string, Bytes>;

std::optional<Record> FindRecord(const std::string& algorithm,
                                 const std::vector<std::string>& selectors) {
  for (const absl::string_view line :
       absl::StrSplit(kEmbedded[0].second, '\n')) {
    const std::vector<absl::string_view> words = absl::StrSplit(line, ' ');
    if (words.size() < 3 || words[0] != algorithm ||
        std::count(selectors.begin(), selectors.end(), words[1]) == 0)
      continue;
    Record record;
    for (size_t index = 2; index < words.size(); ++index) {
      const std::pair<std::string, absl::string_view> field =
          absl::StrSplit(words[index], '=');
      const std::string bytes = FromHex(field.second);
      record[field.first].assign(bytes.begin(), bytes.end());
    }
    return record;
  }
  return std::nullopt;
}

absl::StatusOr<Key> KeyOf(Record& record, KeyKind kind) {
  if (kind <= KeyKind::kSecret) return Key{.secret = record["key"]};
  const Bytes der = record.contains("key")
                        ? record["key"]
                        : FindRecord("rsa-key", {"2048"}).value()["key"];
  const uint8_t* cursor = der.data();
  Key key{.secret = record["secret"],
          .pair = Share(d2i_AutoPrivateKey(nullptr, &cursor, std::ssize(der)))};
  if (key.pair == nullptr) return Lacks("reading the known answer's key");
  if (kind == KeyKind::kPairAndPeer) {
    cursor = record["peer"].data();
    key.peer = Share(d2i_PUBKEY(nullptr, &cursor, std::ssize(record["peer"])));
  }
  return key;
}

}  // namespace

absl::Status CheckKnownAnswer(const Task& task, const std::string& properties) {
  const Implementation& implementation = *FindImplementation(task.algorithm);
  std::optional<Record> found = FindRecord(
      implementation.answers != nullptr ? implementation.answers
                                        : task.algorithm,
      {absl::StrCat(task.key_bits), task.parameter_set, task.oaep_hash, "any"});
  if (!found)
    return Failure("there is no known answer to check ", task.algorithm,
                   " against");
  Record& record = *found;

  Recipe recipe{.task = task,
                .aad = std::make_shared<const Bytes>(record["aad"]),
                .properties = properties};
  recipe.task.payload_bytes = std::ssize(record["input"]);
  ASSIGN_OR_RETURN(recipe.key, KeyOf(record, implementation.key_kind));
  ASSIGN_OR_RETURN(const std::unique_ptr<Primitive> primitive,
                   implementation.make(recipe));

  Message message(MessageCapacity(recipe.task));
  if (!record.contains("output"))
    return Annotate(ProduceOne(*primitive, {}, message), "known answer");
  // Producing is then proved by a round trip through this checked half.
  message.storage = record["output"];
  message.size = message.storage.size();
  message.iv_size = record["iv"].size();
  std::copy(record["iv"].begin(), record["iv"].end(), message.iv.begin());
  if (record.contains("secret"))
    message.secret =
        Fingerprint::Of(Fingerprint::Method::kValue, record["secret"]);
  return Annotate(ConsumeOne(*primitive, record["input"], message),
                  "known answer");
}

}  // namespace p11bench::openssl
