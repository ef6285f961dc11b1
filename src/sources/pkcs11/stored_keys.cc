#include "src/sources/pkcs11/stored_keys.h"

#include <openssl/x509.h>

#include <algorithm>
#include <span>
#include <utility>

#include "src/base/errors.h"
#include "src/base/json.h"
#include "src/base/status_macros.h"
#include "src/sources/pkcs11/marks.h"

namespace p11bench::pkcs11 {
namespace {

SearchBytes BytesOfSearch(Attributes search) {
  SearchBytes values;
  for (const CK_ATTRIBUTE& each : std::span(search.data(), search.size()))
    values.emplace_back(each.type, search[each.type]);
  return values;
}

KeyRef RefOf(const Json& json) {
  KeyRef half;
  for (const auto& [type, value] : json.get<SearchBytes>())
    half.search.Data(type, value);
  return half;
}

Json KnownJson(const openssl::Key& key) {
  const auto encode = key.has_private ? i2d_PrivateKey : i2d_PUBKEY;
  Bytes der(key.pair ? std::max(0, encode(key.pair.get(), nullptr)) : 0);
  if (uint8_t* end = der.data(); !der.empty()) encode(key.pair.get(), &end);
  return {key.secret, der, key.has_private};
}

openssl::Key KnownOf(const Json& json) {
  openssl::Key key{.secret = json.at(0).get<Bytes>(),
                   .has_private = json.at(2).get<bool>()};
  const auto der = json.at(1).get<Bytes>();
  if (const uint8_t* start = der.data(); !der.empty()) {
    const auto decode = key.has_private ? d2i_AutoPrivateKey : d2i_PUBKEY;
    key.pair = openssl::Share(decode(nullptr, &start, std::ssize(der)));
    Require(key.pair != nullptr);
  }
  return key;
}

}  // namespace

absl::StatusOr<bool> KeyFinder::Find(Session& session, CaseKey& key,
                                     bool one_of_many) {
  if (one_of_many && !listed_) {
    listed_.emplace();
    for (const CK_OBJECT_HANDLE object :
         session.FindAll({}).value_or(std::vector<CK_OBJECT_HANDLE>())) {
      Marks marks;
      const absl::Status read =
          session.Explain(ReadMarks(session, object, marks));
      if (absl::IsAborted(read)) return read;
      if (read.ok()) listed_->emplace(BytesOfSearch(SearchFor(marks)), object);
    }
  }
  for (KeyRef* half : {&key.public_half, &key.private_half}) {
    if (half->search.size() == 0) continue;
    if (const SearchBytes search = BytesOfSearch(half->search);
        listed_ && listed_->contains(search)) {
      half->handle = listed_->at(search);
      continue;
    }
    ASSIGN_OR_RETURN(const std::vector<CK_OBJECT_HANDLE> found,
                     session.FindAll(half->search));
    if (found.size() != 1) return false;
    half->handle = found.front();
  }
  return true;
}

std::string EncodeKeys(const std::map<KeyName, CaseKey>& keys) {
  Json list = Json::array();
  for (const auto& [name, key] : keys)
    list.push_back(Json::array({name, BytesOfSearch(key.public_half.search),
                                BytesOfSearch(key.private_half.search),
                                key.known ? KnownJson(*key.known) : Json(),
                                key.method.variant, key.method.fallbacks,
                                key.was_unwrapped}));
  return Dump(list);
}

absl::StatusOr<std::map<KeyName, CaseKey>> DecodeKeys(const std::string& text) {
  std::map<KeyName, CaseKey> keys;
  try {
    for (const Json& entry : Parse(text)) {
      CaseKey& key = keys[entry.at(0).get<KeyName>()];
      key.public_half = RefOf(entry.at(1));
      key.private_half = RefOf(entry.at(2));
      if (!entry.at(3).is_null()) key.known = KnownOf(entry.at(3));
      entry.at(4).get_to(key.method.variant);
      entry.at(5).get_to(key.method.fallbacks);
      entry.at(6).get_to(key.was_unwrapped);
      key.is_stored = true;
    }
  } catch (const std::exception& error) {
    return Failure("cannot read the last process's keys: ", error.what());
  }
  return keys;
}

}  // namespace p11bench::pkcs11
