#ifndef P11BENCH_SRC_SOURCES_KMIP_CONNECTION_H_
#define P11BENCH_SRC_SOURCES_KMIP_CONNECTION_H_

#include <vector>

#include "src/sources/kmip/message.h"
#include "src/sources/kmip/stream.h"

namespace p11bench::kmip {

class KmipConnection final : public service::Connection {
 public:
  // `version` may change until the first connection has agreed on one.
  KmipConnection(service::Service& service, const Version& version)
      : Connection(service), version_(version), stream_(service) {}

  bool IsOpen() override { return stream_.IsIdle(); }
  Outcome Greet() override;

  // Succeeds if every item does.
  Outcome Send(const Verb& verb, size_t items, PayloadWriter payload,
               size_t longest_reply = 0);
  Outcome Send(const Verb& verb, absl::FunctionRef<void(Writer&)> payload) {
    return Send(verb, 1, [&](Writer& out, size_t /*item*/) { payload(out); });
  }

  // Of the last request, until the next. Empty unless each item was answered.
  const std::vector<Result>& results() const { return results_; }
  Item payload(size_t item = 0) const { return results_[item].payload; }

  Version version() const { return version_; }

 private:
  Outcome Exchange(const Verb& verb, size_t items, size_t longest_reply);

  const Version& version_;
  Stream stream_;
  Writer request_;
  Bytes reply_;
  std::vector<Result> results_;
  bool is_greeting_ = false;
};

}  // namespace p11bench::kmip

#endif  // P11BENCH_SRC_SOURCES_KMIP_CONNECTION_H_
