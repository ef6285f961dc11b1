#ifndef P11BENCH_SRC_SOURCES_TRANSIT_PRIMITIVES_H_
#define P11BENCH_SRC_SOURCES_TRANSIT_PRIMITIVES_H_

#include <optional>
#include <string>
#include <utility>

#include "src/sources/openssl/digest.h"
#include "src/sources/service/http.h"
#include "src/sources/service/primitive.h"

namespace p11bench::transit {

// What the calls of Transit's cipher and signature have in common.
class TransitPrimitive : public service::ServicePrimitive {
 public:
  using Line = service::HttpConnection;

  // `mount` is the path up to the operation: "/v1/transit/".
  TransitPrimitive(Line& line, const service::Job& job, std::string mount)
      : ServicePrimitive(line, job), line_(line), mount_(std::move(mount)) {}

 protected:
  // Sends one item or a batch, and sees that each has succeeded. `fields` gives
  // an item's JSON fields, and `shared` are those of the whole request.
  Outcome Send(const char* operation, size_t items,
               absl::FunctionRef<std::string(size_t)> fields,
               absl::string_view shared = "");

  // From the last reply.
  std::string PointerTo(size_t item, const char* field) const;
  std::optional<ByteView> Plain(size_t item, const char* field);
  std::optional<ByteView> Versioned(size_t item, const char* field);

  // "vault:v1:", which comes before ciphertexts and signatures.
  std::string Prefix() const;

  Line& line_;

 private:
  const std::string mount_;
  std::string body_;
  std::string buffer_;
};

// AES-GCM, RSA-OAEP and PKCS#1 v1.5.
class TransitCipher final : public TransitPrimitive {
 public:
  TransitCipher(Line& line, const service::Job& job, std::string mount,
                bool pins_version);

  Outcome IssueDataKey(std::span<uint8_t> key, Message& wrapped) override;

 private:
  Outcome ProduceItems(Inputs inputs, std::span<Message> outputs) override;
  Outcome ConsumeItems(Inputs inputs,
                       std::span<const Message> messages) override;
  Outcome ReadCiphertext(size_t item, ByteView plaintext, Message& output);

  const bool is_gcm_;
  std::string settings_;  // Fields of every item.
  std::string version_;   // And of every item to encrypt.
};

class TransitSignature final : public TransitPrimitive {
 public:
  TransitSignature(Line& line, const service::Job& job, std::string mount);

 private:
  Outcome ProduceItems(Inputs inputs, std::span<Message> outputs) override;
  Outcome ConsumeItems(Inputs inputs,
                       std::span<const Message> messages) override;
  std::string InputField(ByteView input);

  std::optional<openssl::Digester> digester_;  // Ed25519 signs the message.
  std::string settings_;
};

}  // namespace p11bench::transit

#endif  // P11BENCH_SRC_SOURCES_TRANSIT_PRIMITIVES_H_
