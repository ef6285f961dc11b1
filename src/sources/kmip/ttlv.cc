#include "src/sources/kmip/ttlv.h"

#include <algorithm>

#include "boost/endian/buffers.hpp"
#include "boost/endian/conversion.hpp"

namespace p11bench::kmip {
namespace {

enum ItemType : uint8_t {
  kStructure = 1,
  kInteger = 2,
  kEnumeration = 5,
  kBoolean = 6,
  kText = 7,
  kByteString = 8
};

uint32_t ValueLength(ByteView item) {
  return boost::endian::load_big_u32(&item[4]);
}

bool IsWellFormed(ByteView items, int depth_left) {
  while (!items.empty()) {
    if (depth_left == 0 || items.size() < Item::kHeaderBytes ||
        Item::LengthOf(items) > items.size())
      return false;
    const uint8_t type = items[3];
    const ByteView value =
        items.subspan(Item::kHeaderBytes, ValueLength(items));
    if (type == kStructure
            ? !IsWellFormed(value, depth_left - 1)
            : (type == kInteger || type == kEnumeration) && value.size() != 4)
      return false;
    items = items.subspan(Item::LengthOf(items));
  }
  return true;
}

}  // namespace

size_t Item::LengthOf(ByteView header) {
  return kHeaderBytes + (size_t{ValueLength(header)} + 7) / 8 * 8;
}

Item Item::Parse(ByteView bytes) {
  constexpr int kDeepest = 16;
  return bytes.size() >= kHeaderBytes && LengthOf(bytes) == bytes.size() &&
                 IsWellFormed(bytes, kDeepest)
             ? Item(bytes)
             : Item();
}

Tag Item::tag() const {
  return static_cast<Tag>(*this ? boost::endian::load_big_u24(bytes_.data())
                                : 0);
}

std::optional<ByteView> Item::ValueIf(uint8_t type) const {
  if (!*this || bytes_[3] != type) return std::nullopt;
  return bytes_.subspan(kHeaderBytes, ValueLength(bytes_));
}

Item Item::operator[](Tag tag) const {
  for (ByteView rest = ValueIf(kStructure).value_or(ByteView()); !rest.empty();
       rest = rest.subspan(LengthOf(rest))) {
    if (const Item child(rest.first(LengthOf(rest))); child.tag() == tag)
      return child;
  }
  return {};
}

std::vector<Item> Item::Children() const {
  std::vector<Item> children;
  for (ByteView rest = ValueIf(kStructure).value_or(ByteView()); !rest.empty();
       rest = rest.subspan(LengthOf(rest)))
    children.push_back(Item(rest.first(LengthOf(rest))));
  return children;
}

std::vector<Item> Item::All(Tag tag) const {
  std::vector<Item> children = Children();
  std::erase_if(children,
                [tag](const Item& child) { return child.tag() != tag; });
  return children;
}

std::optional<uint32_t> Item::Number() const {
  const std::optional<ByteView> value =
      ValueIf(kInteger) ? ValueIf(kInteger) : ValueIf(kEnumeration);
  return value ? std::optional(boost::endian::load_big_u32(value->data()))
               : std::nullopt;
}

std::optional<absl::string_view> Item::Text() const {
  const std::optional<ByteView> value = ValueIf(kText);
  return value ? std::optional(AsText(*value)) : std::nullopt;
}

std::optional<ByteView> Item::ByteString() const {
  return ValueIf(kByteString);
}

Writer& Writer::Add(Tag tag, uint8_t type, ByteView value) {
  const size_t start = bytes_.size();
  bytes_.resize(start + Item::kHeaderBytes + (value.size() + 7) / 8 * 8);
  boost::endian::store_big_u32(&bytes_[start],
                               static_cast<uint32_t>(tag) << 8 | type);
  boost::endian::store_big_u32(&bytes_[start + 4], value.size());
  std::ranges::copy(value, bytes_.data() + start + Item::kHeaderBytes);
  return *this;
}

Writer& Writer::Integer(Tag tag, uint32_t value) {
  const boost::endian::big_uint32_buf_t number(value);
  return Add(tag, kInteger, {number.data(), sizeof(number)});
}

Writer& Writer::Enumeration(Tag tag, uint32_t value) {
  const boost::endian::big_uint32_buf_t number(value);
  return Add(tag, kEnumeration, {number.data(), sizeof(number)});
}

Writer& Writer::Boolean(Tag tag, bool value) {
  const boost::endian::big_uint64_buf_t number(value ? 1 : 0);
  return Add(tag, kBoolean, {number.data(), sizeof(number)});
}

Writer& Writer::Text(Tag tag, absl::string_view text) {
  return Add(tag, kText, AsBytes(text));
}

Writer& Writer::ByteString(Tag tag, ByteView bytes) {
  return Add(tag, kByteString, bytes);
}

Writer& Writer::Structure(Tag tag, absl::FunctionRef<void()> fill) {
  const size_t children = Add(tag, kStructure, {}).bytes_.size();
  fill();
  boost::endian::store_big_u32(&bytes_[children - 4], bytes_.size() - children);
  return *this;
}

Writer& Writer::Append(const Writer& other) {
  bytes_.insert(bytes_.end(), other.bytes_.begin(), other.bytes_.end());
  return *this;
}

}  // namespace p11bench::kmip
