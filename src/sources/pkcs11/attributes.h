#ifndef P11BENCH_SRC_SOURCES_PKCS11_ATTRIBUTES_H_
#define P11BENCH_SRC_SOURCES_PKCS11_ATTRIBUTES_H_

#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "src/crypto/bytes.h"
#include "src/sources/pkcs11/cryptoki.h"

namespace p11bench::pkcs11 {

// A template that owns its values. Setting a type again replaces it.
class Attributes {
 public:
  Attributes() = default;
  Attributes(const Attributes& other) : values_(other.values_) { Point(); }
  Attributes& operator=(const Attributes& other);

  Attributes& Flag(CK_ATTRIBUTE_TYPE type, bool flag = true);
  Attributes& Flags(const std::vector<CK_ATTRIBUTE_TYPE>& types);
  Attributes& Number(CK_ATTRIBUTE_TYPE type, CK_ULONG number);
  Attributes& Text(CK_ATTRIBUTE_TYPE type, absl::string_view text);
  Attributes& Data(CK_ATTRIBUTE_TYPE type, ByteView bytes);

  // The value, to change in place; the type must have been set.
  Bytes& operator[](CK_ATTRIBUTE_TYPE type);

  bool Has(CK_ATTRIBUTE_TYPE type) const;

  CK_ATTRIBUTE* data() { return raw_.data(); }
  CK_ULONG size() const { return raw_.size(); }

 private:
  void Point();

  std::vector<std::pair<CK_ATTRIBUTE_TYPE, Bytes>> values_;
  std::vector<CK_ATTRIBUTE> raw_;
};

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_ATTRIBUTES_H_
