#include "src/sources/service/remote_key.h"

#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "src/base/errors.h"

namespace p11bench::service {
namespace {

// A key is a line of base64 fields. Its fallbacks follow in pairs.
enum KeyField {
  kKind,
  kName,
  kId,
  kPublicId,
  kSecret,
  kPair,
  kKnowledge,
  kKeyFields
};

}  // namespace

std::string EncodeKeys(const KeysByKind& keys) {
  std::string text;
  for (const auto& [kind, of_kind] : keys) {
    for (const RemoteKey& key : *of_kind) {
      const openssl::Key known = key.known.value_or(openssl::Key());
      std::vector<std::string> fields = {
          kind,
          key.name,
          key.id,
          key.public_id,
          std::string(AsText(known.secret)),
          known.pair != nullptr ? std::string(AsText(openssl::EncodeKey(known)))
                                : "",
          !key.known          ? ""
          : known.has_private ? "all"
                              : "public"};
      for (const auto& [what, why] : key.fallbacks)
        fields.insert(fields.end(), {what, why});
      for (std::string& field : fields) field = absl::Base64Escape(field);
      absl::StrAppend(&text, absl::StrJoin(fields, " "), "\n");
    }
  }
  return text;
}

absl::StatusOr<KeysByKind> DecodeKeys(const std::string& text) {
  KeysByKind keys;
  for (const absl::string_view line :
       absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    std::vector<std::string> fields;
    bool is_whole = true;
    for (const absl::string_view field : absl::StrSplit(line, ' '))
      is_whole &= absl::Base64Unescape(field, &fields.emplace_back());
    if (!is_whole || fields.size() < kKeyFields)
      return Failure("the list of keys to take over is garbled");
    std::shared_ptr<RemoteKeys>& of_kind = keys[fields[kKind]];
    if (of_kind == nullptr) of_kind = std::make_shared<RemoteKeys>();
    RemoteKey& key = of_kind->emplace_back(
        RemoteKey{fields[kName], fields[kId], fields[kPublicId]});
    if (!fields[kKnowledge].empty())
      key.known = {.secret = {fields[kSecret].begin(), fields[kSecret].end()},
                   .pair = fields[kPair].empty()
                               ? nullptr
                               : openssl::DecodeKey(AsBytes(fields[kPair])),
                   .has_private = fields[kKnowledge] == "all"};
    for (size_t index = kKeyFields; index + 1 < fields.size(); index += 2)
      key.fallbacks[fields[index]] = fields[index + 1];
  }
  return keys;
}

}  // namespace p11bench::service
