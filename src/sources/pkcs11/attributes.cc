#include "src/sources/pkcs11/attributes.h"

#include <algorithm>

namespace p11bench::pkcs11 {

Attributes& Attributes::operator=(const Attributes& other) {
  if (this != &other) values_ = other.values_;
  Point();
  return *this;
}

Attributes& Attributes::Flag(CK_ATTRIBUTE_TYPE type, bool flag) {
  const CK_BBOOL byte = flag ? CK_TRUE : CK_FALSE;
  return Data(type, {&byte, 1});
}

Attributes& Attributes::Flags(const std::vector<CK_ATTRIBUTE_TYPE>& types) {
  for (const CK_ATTRIBUTE_TYPE type : types) Flag(type);
  return *this;
}

Attributes& Attributes::Number(CK_ATTRIBUTE_TYPE type, CK_ULONG number) {
  return Data(type,
              {reinterpret_cast<const uint8_t*>(&number), sizeof(number)});
}

Attributes& Attributes::Text(CK_ATTRIBUTE_TYPE type, absl::string_view text) {
  return Data(type,
              {reinterpret_cast<const uint8_t*>(text.data()), text.size()});
}

Attributes& Attributes::Data(CK_ATTRIBUTE_TYPE type, ByteView bytes) {
  std::erase_if(values_,
                [&](const auto& entry) { return entry.first == type; });
  values_.emplace_back(type, Bytes(bytes.begin(), bytes.end()));
  Point();
  return *this;
}

Bytes& Attributes::operator[](CK_ATTRIBUTE_TYPE type) {
  return std::find_if(values_.begin(), values_.end(),
                      [&](const auto& entry) { return entry.first == type; })
      ->second;
}

bool Attributes::Has(CK_ATTRIBUTE_TYPE type) const {
  return std::ranges::count(raw_, type, &CK_ATTRIBUTE::type) > 0;
}

void Attributes::Point() {
  raw_.clear();
  for (auto& [type, bytes] : values_)
    raw_.push_back({type, bytes.data(), bytes.size()});
}

}  // namespace p11bench::pkcs11
