#include "src/sources/pkcs11/marks.h"

#include <algorithm>
#include <array>
#include <span>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "src/base/text.h"

namespace p11bench::pkcs11 {
namespace {

Outcome ReadAttributes(Session& session, CK_OBJECT_HANDLE object,
                       std::span<CK_ATTRIBUTE> wanted) {
  constexpr int kAttempts = 4;
  Outcome read;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    std::vector<CK_ATTRIBUTE> tried(wanted.begin(), wanted.end());
    read = SESSION_WORK(session, C_GetAttributeValue, object, tried.data(),
                        CK_ULONG{tried.size()});
    if (read.ok()) std::ranges::copy(tried, wanted.begin());
    if (read.ok() || session.MeaningOf(read) != absl::StatusCode::kUnavailable)
      break;
  }
  return read;
}

bool WillNotTell(const Session& session, Outcome read) {
  return read.code == CKR_BUFFER_TOO_SMALL ||
         (!read.ok() &&
          session.MeaningOf(read) == absl::StatusCode::kUnimplemented);
}

}  // namespace

bool Marks::StartWith(absl::string_view mark) const {
  return absl::StartsWith(label, mark) || absl::StartsWith(id, mark);
}

std::string Marks::Name() const {
  if (!label.empty()) return Printable(label);
  return id.empty() ? "one with no label or ID"
                    : "ID " + absl::BytesToHexString(id);
}

Attributes SearchFor(const Marks& marks) {
  Attributes search;
  if (marks.object_class) search.Number(CKA_CLASS, *marks.object_class);
  if (marks.on_token) search.Flag(CKA_TOKEN, *marks.on_token);
  return marks.label.empty() ? search.Text(CKA_ID, marks.id)
                             : search.Text(CKA_LABEL, marks.label);
}

Outcome ReadMarks(Session& session, CK_OBJECT_HANDLE object, Marks& marks) {
  std::array<char, 1024> label{};
  std::array<char, 1024> id{};
  CK_BBOOL on_token = CK_FALSE;
  CK_OBJECT_CLASS object_class = 0;
  std::array<CK_ATTRIBUTE, 4> all = {
      {{CKA_LABEL, label.data(), label.size()},
       {CKA_ID, id.data(), id.size()},
       {CKA_TOKEN, &on_token, sizeof(on_token)},
       {CKA_CLASS, &object_class, sizeof(object_class)}}};
  const Outcome together = ReadAttributes(session, object, all);
  if (!WillNotTell(session, together)) {
    RETURN_IF_FAILED(together);
  } else {
    // Some modules stop at the first attribute that they lack.
    for (CK_ATTRIBUTE& one : all) {
      const Outcome read = ReadAttributes(session, object, {&one, 1});
      if (!WillNotTell(session, read)) RETURN_IF_FAILED(read);
      if (!read.ok()) one.ulValueLen = CK_UNAVAILABLE_INFORMATION;
    }
  }
  const auto text = [](const std::array<char, 1024>& buffer, CK_ULONG size) {
    return std::string(buffer.data(), size < buffer.size() ? size : 0);
  };
  marks = {text(label, all[0].ulValueLen), text(id, all[1].ulValueLen), {}, {}};
  if (all[2].ulValueLen == sizeof(on_token)) marks.on_token = on_token != 0;
  if (all[3].ulValueLen == sizeof(object_class))
    marks.object_class = object_class;
  return {};
}

}  // namespace p11bench::pkcs11
