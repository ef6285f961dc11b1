#ifndef P11BENCH_SRC_SOURCES_PKCS11_MARKS_H_
#define P11BENCH_SRC_SOURCES_PKCS11_MARKS_H_

#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "src/sources/pkcs11/session.h"

namespace p11bench::pkcs11 {

// What a token says of an object. Whatever it will not tell is empty.
struct Marks {
  bool operator==(const Marks&) const = default;

  bool StartWith(absl::string_view mark) const;
  bool nameless() const { return label.empty() && id.empty(); }
  std::string Name() const;  // For a person to find it by.

  std::string label;
  std::string id;
  std::optional<bool> on_token;
  std::optional<CK_OBJECT_CLASS> object_class;
};

// The template that finds the object by the name that the token gave it.
Attributes SearchFor(const Marks& marks);

// Tries a few times. If it fails, nothing is known of the object.
Outcome ReadMarks(Session& session, CK_OBJECT_HANDLE object, Marks& marks);

// SoftHSM lists a half-made object, and then fails to read it.
inline bool IsUnreadable(Outcome read) {
  return read.code == CKR_GENERAL_ERROR;
}

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_MARKS_H_
