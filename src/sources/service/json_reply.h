#ifndef P11BENCH_SRC_SOURCES_SERVICE_JSON_REPLY_H_
#define P11BENCH_SRC_SOURCES_SERVICE_JSON_REPLY_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace p11bench::service {

// A reply's JSON, read by JSON pointers such as "/data/ciphertext". What is
// missing or of another type is nothing.
class JsonReply {
 public:
  JsonReply();
  ~JsonReply();

  // False, and then empty, if it is not JSON or is nested absurdly.
  bool Parse(absl::string_view text);

  std::optional<absl::string_view> Text(const std::string& pointer) const;
  std::string TextOrEmpty(const std::string& pointer) const {
    return std::string(Text(pointer).value_or(""));
  }
  std::optional<bool> Flag(const std::string& pointer) const;
  std::optional<int64_t> Number(const std::string& pointer) const;
  size_t Length(const std::string& pointer) const;  // Of a list, or 0.
  bool IsList(const std::string& pointer) const;
  std::vector<std::string> Texts(const std::string& pointer) const;

 private:
  struct Document;
  const std::unique_ptr<Document> document_;
};

// With its quotes.
std::string JsonString(const std::string& text);

}  // namespace p11bench::service

#endif  // P11BENCH_SRC_SOURCES_SERVICE_JSON_REPLY_H_
