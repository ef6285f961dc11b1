// Takes the place of curl_transfer.cc in a build without libcurl.

#include "src/base/errors.h"
#include "src/sources/service/transfer.h"

namespace p11bench::service {

absl::Status Transfer::StartLibrary() {
  return UsageError(
      "this p11bench was built without libcurl, which the source needs; "
      "install libcurl4-openssl-dev, and build with -Dhttp=enabled");
}

std::unique_ptr<Transfer> Transfer::Create(Service& /*service*/,
                                           const HttpSettings& /*settings*/) {
  return nullptr;
}

}  // namespace p11bench::service
