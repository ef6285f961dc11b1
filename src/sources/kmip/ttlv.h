// KMIP's encoding. An item is a tag of 3 bytes, a type of 1, a length of 4 and
// a value that is padded to 8, all big-endian.

#ifndef P11BENCH_SRC_SOURCES_KMIP_TTLV_H_
#define P11BENCH_SRC_SOURCES_KMIP_TTLV_H_

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "src/crypto/bytes.h"
#include "src/sources/kmip/numbers.h"

namespace p11bench::kmip {

// A view of one item. One that is absent has no children and no value, so
// lookups can be chained.
class Item {
 public:
  Item() = default;

  // Absent unless `bytes` are exactly one well-formed item, nested no deeper
  // than any message needs.
  static Item Parse(ByteView bytes);
  // The length of the whole item that starts with these 8 bytes.
  static size_t LengthOf(ByteView header);

  explicit operator bool() const { return !bytes_.empty(); }
  Tag tag() const;
  ByteView bytes() const { return bytes_; }

  Item operator[](Tag tag) const;  // Its first such child.
  std::vector<Item> All(Tag tag) const;
  std::vector<Item> Children() const;

  // Each is nothing if the item is of another type.
  std::optional<uint32_t> Number() const;  // An integer or an enumeration.
  std::optional<absl::string_view> Text() const;
  std::optional<ByteView> ByteString() const;

  static constexpr size_t kHeaderBytes = 8;

 private:
  explicit Item(ByteView bytes) : bytes_(bytes) {}
  std::optional<ByteView> ValueIf(uint8_t type) const;

  ByteView bytes_;  // With its header and padding.
};

// Appends items.
class Writer {
 public:
  Writer& Integer(Tag tag, uint32_t value);
  Writer& Enumeration(Tag tag, uint32_t value);
  Writer& Boolean(Tag tag, bool value);
  Writer& Text(Tag tag, absl::string_view text);
  Writer& ByteString(Tag tag, ByteView bytes);
  // `fill` writes its children, to this same writer.
  Writer& Structure(Tag tag, absl::FunctionRef<void()> fill);
  Writer& Append(const Writer& other);

  void Clear() { bytes_.clear(); }
  ByteView bytes() const { return bytes_; }

 private:
  Writer& Add(Tag tag, uint8_t type, ByteView value);

  Bytes bytes_;
};

}  // namespace p11bench::kmip

#endif  // P11BENCH_SRC_SOURCES_KMIP_TTLV_H_
