#include "src/sources/openssl/digest.h"

#include <array>

#include "src/base/status_macros.h"
#include "src/sources/openssl/algorithms.h"

namespace p11bench::openssl {
namespace {

class Hash final : public OpensslPrimitive {
 public:
  absl::Status SetUp(const Recipe& recipe) {
    ASSIGN_OR_RETURN(digester_, Digester::For(recipe.task, recipe.properties));
    return absl::OkStatus();
  }

  Outcome Produce(ByteView input, Message& output) override {
    output.size = digester_.size();
    return digester_.Hash(input, output.storage.data());
  }

  Outcome Consume(ByteView input, const Message& message) override {
    std::array<uint8_t, EVP_MAX_MD_SIZE> expected{};
    RETURN_IF_FAILED(digester_.Hash(input, expected.data()));
    return SameBytes(message.bytes(), {expected.data(), digester_.size()})
               ? Outcome{}
               : Outcome::Wrong("a digest does not match");
  }

 private:
  Digester digester_;
};

}  // namespace

const Implementation kDigests = {.make = &Make<Hash>};

std::string Digester::NameFor(const Task& task) {
  if (task.operation == "digest") return task.algorithm;
  return task.parameter_set == "P-384"   ? "sha384"
         : task.parameter_set == "P-521" ? "sha512"
                                         : "sha256";
}

absl::StatusOr<Digester> Digester::For(const Task& task,
                                       const std::string& properties) {
  Digester digester;
  digester.chunker_ = Chunker(task);
  digester.algorithm_.reset(
      EVP_MD_fetch(nullptr, NameFor(task).c_str(), Query(properties)));
  if (digester.algorithm_ == nullptr) return Lacks(NameFor(task));
  digester.context_.reset(EVP_MD_CTX_new());
  digester.size_ = EVP_MD_get_size(digester.algorithm());
  return digester;
}

Outcome Digester::Hash(ByteView input, uint8_t* out) {
  RETURN_IF_FAILED(
      OPENSSL_CALL(EVP_DigestInit_ex2, context_.get(), algorithm(), nullptr));
  RETURN_IF_FAILED(chunker_.Feed(input, [this](ByteView chunk) {
    return OPENSSL_CALL(EVP_DigestUpdate, context_.get(), chunk.data(),
                        chunk.size());
  }));
  return OPENSSL_CALL(EVP_DigestFinal_ex, context_.get(), out, nullptr);
}

}  // namespace p11bench::openssl
