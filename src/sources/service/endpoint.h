// Where a service is, and the options that say how to reach it.

#ifndef P11BENCH_SRC_SOURCES_SERVICE_ENDPOINT_H_
#define P11BENCH_SRC_SOURCES_SERVICE_ENDPOINT_H_

#include <string>
#include <vector>

#include "src/sources/spec.h"

namespace p11bench::service {

struct Endpoint {
  // "host:port", with brackets around an IPv6 address.
  std::string Authority() const;

  std::string host;
  int port = 0;
  std::string path;  // Empty, or from a slash up to the last segment's end.
};

// For SourceDescriptor::parse_address: https://HOST[:PORT][/PATH], and
// HOST[:PORT].
absl::Status ParseHttpsAddress(absl::string_view text, SourceSpec& spec);
absl::Status ParseHostAddress(absl::string_view text, SourceSpec& spec);

// Of a spec that one of those has checked.
Endpoint EndpointOf(const SourceSpec& spec, int default_port = 443);

// A source's own options, and after them those of every service, or of every
// service that speaks HTTP.
std::vector<SourceDescriptor::Option> WithTlsOptions(
    std::vector<SourceDescriptor::Option> own);
std::vector<SourceDescriptor::Option> WithHttpOptions(
    std::vector<SourceDescriptor::Option> own);

// For a value that goes into a URL or a header as it is.
absl::Status CheckWord(const char* option, const std::string& value);

}  // namespace p11bench::service

#endif  // P11BENCH_SRC_SOURCES_SERVICE_ENDPOINT_H_
