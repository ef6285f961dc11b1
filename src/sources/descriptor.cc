#include "src/sources/descriptor.h"

#include "absl/strings/str_cat.h"
#include "src/sources/openssl/implementation.h"

namespace p11bench {

// Each is defined in its source's folder.
const SourceDescriptor& NullDescriptor();
const SourceDescriptor& OpensslDescriptor();
const SourceDescriptor& Pkcs11Descriptor();
const SourceDescriptor& SofthsmDescriptor();
const SourceDescriptor& KmipDescriptor();
const SourceDescriptor& TransitDescriptor();
const SourceDescriptor& XksDescriptor();
const SourceDescriptor& KaclsDescriptor();

const std::vector<const SourceDescriptor*>& AllSources() {
  static const auto& sources = *new std::vector{
      &OpensslDescriptor(), &SofthsmDescriptor(), &Pkcs11Descriptor(),
      &KmipDescriptor(),    &TransitDescriptor(), &XksDescriptor(),
      &KaclsDescriptor(),   &NullDescriptor()};
  return sources;
}

absl::Status CheckPayloadFits(Task task) {
  if (task.oaep_hash == kAutoHash)
    task.oaep_hash = "sha1";  // It leaves most room.
  return openssl::CheckFits(task);
}

std::vector<std::string> SourceDescriptor::OptionNames() const {
  std::vector<std::string> names = {"workers", "processes"};
  for (const Option& option : options) names.emplace_back(option.name);
  for (const Secret& secret : secrets) {
    for (const char* way : {"-source", "-env", "-value"})
      names.push_back(absl::StrCat(secret.name, way));
  }
  return names;
}

}  // namespace p11bench
