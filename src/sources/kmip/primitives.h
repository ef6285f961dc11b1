#ifndef P11BENCH_SRC_SOURCES_KMIP_PRIMITIVES_H_
#define P11BENCH_SRC_SOURCES_KMIP_PRIMITIVES_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "src/sources/kmip/connection.h"
#include "src/sources/service/primitive.h"

namespace p11bench::kmip {

// One way to ask for a task. Servers differ in the fields that they know.
struct Form {
  std::string name;
  Writer parameters;  // The whole of its Cryptographic Parameters.
  std::map<std::string, std::string> variant{};
  size_t server_iv_bytes = 0;  // 0 if the caller gives the IV.
  bool any_salt = false;
  // The standard does not say what its output is, so wrong bytes only show
  // that the server means something else by it.
  bool is_vendors = false;
};

// The best first.
std::vector<Form> FormsOf(const Task& task);

// Encrypt and Decrypt, or Sign and SignatureVerify.
class KmipPrimitive final : public service::ServicePrimitive {
 public:
  using Line = KmipConnection;

  KmipPrimitive(Line& line, const service::Job& job,
                std::shared_ptr<const Form> form);

 private:
  Outcome ProduceItems(Inputs inputs, std::span<Message> outputs) override;
  Outcome ConsumeItems(Inputs inputs,
                       std::span<const Message> messages) override;
  Outcome ReadSealed(Item payload, ByteView plaintext, Message& output) const;
  Writer& Begin(Writer& out, bool with_public_half) const;

  Line& line_;
  const std::shared_ptr<const Form> form_;
  const bool is_gcm_;
  const bool signs_;
  IvCounter ivs_;
};

}  // namespace p11bench::kmip

#endif  // P11BENCH_SRC_SOURCES_KMIP_PRIMITIVES_H_
