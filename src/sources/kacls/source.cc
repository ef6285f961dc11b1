// The key service behind Google Workspace's client-side encryption. What it
// returns is opaque, so only a round trip can check it.

#include "src/sources/service/source.h"

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "src/base/errors.h"
#include "src/crypto/verification.h"

namespace p11bench {
namespace {

struct KaclsCalls {
  std::string base_path;
  std::string tokens;  // The start of every request's body.
};

class KaclsWrap final : public service::ServicePrimitive {
 public:
  using Line = service::HttpConnection;

  KaclsWrap(Line& line, const service::Job& job,
            std::shared_ptr<const KaclsCalls> calls)
      : ServicePrimitive(line, job), line_(line), calls_(std::move(calls)) {}

  // Any part of it may be constant.
  ByteView Novelty(const Message& output) const override {
    return output.bytes();
  }

 private:
  Outcome ProduceItems(Inputs inputs, std::span<Message> outputs) override {
    constexpr size_t kLongestWrappedKey = 1024;
    const std::string body = absl::StrCat(calls_->tokens, R"(,"key":")",
                                          service::Base64(inputs[0]), R"("})");
    RETURN_IF_FAILED(line_.Send({"wrap", calls_->base_path + "/wrap", body}));
    const std::optional<ByteView> wrapped =
        service::FromBase64(line_.reply().Text("/wrapped_key"), buffer_);
    if (wrapped && service::Reveals(*wrapped, inputs[0]))
      return Outcome::Wrong(service::kNotEncrypted);
    outputs[0].storage.resize(kLongestWrappedKey);
    return service::SetOutput(wrapped, outputs[0]);
  }

  Outcome ConsumeItems(Inputs /*inputs*/,
                       std::span<const Message> messages) override {
    const std::string body =
        absl::StrCat(calls_->tokens, R"(,"wrapped_key":")",
                     service::Base64(messages[0].bytes()), R"("})");
    RETURN_IF_FAILED(
        line_.Send({"unwrap", calls_->base_path + "/unwrap", body}));
    return AddOpened(service::FromBase64(line_.reply().Text("/key"), buffer_));
  }

  Line& line_;
  const std::shared_ptr<const KaclsCalls> calls_;
  std::string buffer_;
};

class KaclsSource final : public service::OverHttp<service::ServiceSource> {
 public:
  explicit KaclsSource(const SourceSpec& spec)
      : OverHttp(spec, "Google Workspace KACLS", {"aes-gcm"}) {}

 protected:
  absl::Status Introduce(const Secrets& secrets) override {
    calls_ = std::make_shared<const KaclsCalls>(KaclsCalls{
        service_.endpoint.path,
        absl::StrCat(R"({"authentication":)",
                     service::JsonString(secrets.at("authentication")),
                     R"(,"authorization":)",
                     service::JsonString(secrets.at("authorization")),
                     R"(,"reason":"{\"client\":\"p11bench\"}")")});
    dialect_.greeting = [this] {
      return service::HttpRequest{.call = "status",
                                  .path = calls_->base_path + "/status",
                                  .anonymous = true};
    };
    dialect_.words_of = [](const service::JsonReply& reply) {
      return reply.TextOrEmpty("/message");
    };

    RETURN_IF_ERROR(service::Explain(http().Greet()));
    AddDetail("manufacturer", http().reply().TextOrEmpty("/vendor_id"));
    AddDetail("server_version", http().reply().TextOrEmpty("/version"));
    // Only a wrap shows whether the tokens are good.
    const std::string body =
        absl::StrCat(calls_->tokens, R"(,"key":")",
                     service::Base64(RandomBytes(32)), R"("})");
    absl::Status wrapped = service::Explain(Patiently([&] {
      return http().Send({"wrap", calls_->base_path + "/wrap", body});
    }));
    if (http().status() == 404)
      return Failure(wrapped, "; check the path in the address");
    if (!RefusesCredential(wrapped) || http().status() == 0) return wrapped;
    return SourceLost(wrapped,
                      "; both tokens must be unexpired, and the "
                      "authorization's role must be writer");
  }

  absl::StatusOr<Scheme> BuildScheme(const Task& task) override {
    constexpr int64_t kLongestKey = 128;
    if (task.key_bits != 256 || task.keys > 1)
      return Unsupported(
          "a KACLS chooses its own key, which stands in for one 256-bit key");
    if (task.aad_bytes > 0 || task.payload_bytes < 1 ||
        task.payload_bytes > kLongestKey)
      return Unsupported(
          "a KACLS wraps a key of 1 to 128 bytes, with no additional data");
    Scheme scheme = NewScheme<KaclsWrap>(
        {task}, std::make_shared<service::RemoteKeys>(1), calls_);
    scheme.length_varies = true;
    scheme.variant["cipher"] = "undisclosed";
    // A service may use AES key wrap, which gives the same output every time.
    ASSIGN_OR_RETURN(const Proof first, Verify(task, scheme));
    ASSIGN_OR_RETURN(const Proof second, Verify(task, scheme));
    if (SameBytes(first.sample.message->bytes(),
                  second.sample.message->bytes())) {
      scheme.caller_chooses_iv = true;
      scheme.variant["cipher"] = "deterministic";
    }
    RETURN_IF_ERROR(CheckAuthenticates(task, scheme));
    return scheme;
  }

 private:
  std::shared_ptr<const KaclsCalls> calls_;
};

}  // namespace

const SourceDescriptor& KaclsDescriptor() {
  using enum SourceTraits::Trait;
  static const auto& descriptor = *new SourceDescriptor{
      .kind = "kacls",
      .address_hint = ":https://HOST[:PORT]/BASE",
      .help =
          "A key service for Google Workspace. Its wrap and unwrap are "
          "measured as aes-gcm's encrypt and decrypt, with two tokens that you "
          "supply.",
      .traits = kIsService | kTakesAddedRtt,
      .options = service::WithHttpOptions({}),
      .secrets = {{"authentication", "token for authentication",
                   "P11BENCH_KACLS_AUTHENTICATION"},
                  {"authorization", "token for authorization",
                   "P11BENCH_KACLS_AUTHORIZATION"}},
      .parse_address = &service::ParseHttpsAddress,
      .create = &Create<KaclsSource>};
  return descriptor;
}

}  // namespace p11bench
