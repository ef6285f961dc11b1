#include "src/sources/service/endpoint.h"

#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "re2/re2.h"
#include "src/base/errors.h"
#include "src/base/text.h"

namespace p11bench::service {
namespace {

std::optional<Endpoint> SplitEndpoint(const std::string& text) {
  static const auto& pattern = *new RE2(
      R"((?:([\w.-]+)|\[([0-9A-Fa-f:.]+)\])(?::(\d{1,5}))?((?:/[\w~-][\w.~-]*)*)/*)");
  Endpoint endpoint;
  std::string ipv6;
  std::string port;
  if (!RE2::FullMatch(text, pattern, &endpoint.host, &ipv6, &port,
                      &endpoint.path))
    return std::nullopt;
  endpoint.host += ipv6;
  if (port.empty()) return endpoint;
  endpoint.port = std::stoi(port);
  return endpoint.port >= 1 && endpoint.port <= 65535 ? std::optional(endpoint)
                                                      : std::nullopt;
}

// The address is not quoted, since a mistaken one may hold a password.
absl::Status SetAddress(const char* scheme, absl::string_view rest,
                        SourceSpec& spec) {
  const SourceDescriptor& descriptor = *spec.descriptor;
  if (absl::StrContains(rest, '@'))
    return UsageError("a user or password has no place in the address of a ",
                      descriptor.kind,
                      " source; see its options in p11bench --help-all");
  const std::optional<Endpoint> endpoint = SplitEndpoint(std::string(rest));
  if (!endpoint || (*scheme == '\0' && !endpoint->path.empty()))
    return UsageError("write this source as ", descriptor.kind,
                      descriptor.address_hint, ", with a ? before its options");
  spec.name = descriptor.kind;
  spec.address = absl::StrCat(descriptor.kind, ":", scheme,
                              rest.substr(0, rest.find_last_not_of('/') + 1));
  return absl::OkStatus();
}

absl::Status CheckProxy(const std::string& value) {
  absl::string_view rest = value;
  const std::optional<Endpoint> proxy = absl::ConsumePrefix(&rest, "http://")
                                            ? SplitEndpoint(std::string(rest))
                                            : std::nullopt;
  return proxy && proxy->port > 0 && proxy->path.empty()
             ? absl::OkStatus()
             : UsageError(
                   "write proxy as http://HOST:PORT, with no user or password");
}

}  // namespace

std::string Endpoint::Authority() const {
  return absl::StrContains(host, ':') ? absl::StrCat("[", host, "]:", port)
                                      : absl::StrCat(host, ":", port);
}

absl::Status ParseHttpsAddress(absl::string_view text, SourceSpec& spec) {
  constexpr absl::string_view kScheme = "https://";
  if (!absl::StartsWithIgnoreCase(text, kScheme))
    return UsageError("write this source as ", spec.descriptor->kind,
                      spec.descriptor->address_hint,
                      absl::StartsWithIgnoreCase(text, "http://")
                          ? "; plain HTTP would show its secrets to the network"
                          : "");
  return SetAddress("https://", text.substr(kScheme.size()), spec);
}

absl::Status ParseHostAddress(absl::string_view text, SourceSpec& spec) {
  return SetAddress("", absl::StripPrefix(text, "//"), spec);
}

Endpoint EndpointOf(const SourceSpec& spec, int default_port) {
  const std::string address = spec.address.substr(spec.address.find(':') + 1);
  Endpoint endpoint =
      SplitEndpoint(std::string(absl::StripPrefix(address, "https://")))
          .value();
  if (endpoint.port == 0) endpoint.port = default_port;
  return endpoint;
}

std::vector<SourceDescriptor::Option> WithTlsOptions(
    std::vector<SourceDescriptor::Option> own) {
  own.insert(own.end(), {{"ca"}, {"cert"}, {"cert-key"}});
  return own;
}

std::vector<SourceDescriptor::Option> WithHttpOptions(
    std::vector<SourceDescriptor::Option> own) {
  own = WithTlsOptions(std::move(own));
  own.push_back({"proxy", &CheckProxy});
  return own;
}

absl::Status CheckWord(const char* option, const std::string& value) {
  return value.size() <= 128 && CheckName(value).ok() && value.front() != '.'
             ? absl::OkStatus()
             : UsageError(option, " cannot be ", Quoted(value),
                          "; it takes up to 128 letters, digits and _ . -, and "
                          "does not start with a dot");
}

}  // namespace p11bench::service
