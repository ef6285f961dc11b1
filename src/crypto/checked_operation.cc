#include "src/crypto/checked_operation.h"

namespace p11bench {

bool CheckedOperation::IsSampled(int calls) {
  if (calls == 0) return true;
  // Each stretch has its check at another place, so no periodic fault hides.
  const uint64_t stretch = uint64_t{32} * calls;
  const uint64_t request = requests_++;
  const uint64_t scrambled = request / stretch * 0x9E3779B97F4A7C15 >> 32;
  return request % stretch == stretch - 1 - scrambled % (stretch * 3 / 4);
}

Outcome CheckedOperation::ReleaseAfter(Outcome checked) {
  return Outcome::Of(checked, primitive_->Release());
}

}  // namespace p11bench
