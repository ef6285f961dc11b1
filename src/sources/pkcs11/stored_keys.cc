#include "src/sources/pkcs11/stored_keys.h"

#include <span>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "src/base/hex.h"
#include "src/base/status_macros.h"
#include "src/sources/pkcs11/marks.h"

namespace p11bench::pkcs11 {
namespace {

// "TYPE:HEX" for each attribute.
std::string TextOfSearch(Attributes search) {
  std::string text;
  for (const CK_ATTRIBUTE& each : std::span(search.data(), search.size()))
    absl::StrAppend(&text, each.type, ":",
                    absl::BytesToHexString(AsText(search[each.type])), " ");
  return text;
}

KeyRef RefOfSearch(const std::string& text) {
  KeyRef half;
  for (const absl::string_view each :
       absl::StrSplit(text, ' ', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> attribute =
        absl::StrSplit(each, ':');
    half.search.Text(std::stoul(attribute.first), FromHex(attribute.second));
  }
  return half;
}

}  // namespace

StoredKey ToStoredKey(const std::string& purpose, const CaseKey& key) {
  return openssl::WithKnownKey(
      {purpose,
       {{"public", TextOfSearch(key.public_half.search)},
        {"private", TextOfSearch(key.private_half.search)},
        {"unwrapped", key.was_unwrapped ? "yes" : ""}},
       key.method},
      key.known);
}

CaseKey FromStoredKey(const StoredKey& stored) {
  return {RefOfSearch(stored.address.at("public")),
          RefOfSearch(stored.address.at("private")),
          openssl::KnownKeyOf(stored),
          stored.method,
          /*is_stored=*/true,
          !stored.address.at("unwrapped").empty()};
}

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
      if (read.ok()) listed_->emplace(TextOfSearch(SearchFor(marks)), object);
    }
  }
  for (KeyRef* half : {&key.public_half, &key.private_half}) {
    if (half->search.size() == 0) continue;
    if (const std::string search = TextOfSearch(half->search);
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

}  // namespace p11bench::pkcs11
