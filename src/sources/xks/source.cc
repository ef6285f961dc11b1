// An external key store proxy, called as AWS KMS calls it. Each proxy frames
// the additional data in its own way, so only a round trip can check it.

#include "src/sources/service/source.h"

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/strip.h"
#include "src/base/errors.h"
#include "src/base/text.h"

namespace p11bench {
namespace {

using service::Base64;
using service::FromBase64;
using service::HttpConnection;
using service::HttpRequest;
using service::JsonReply;
using service::Meaning;

constexpr char kApiPath[] = "/kms/xks/v1";

// What a proxy is told of who is asking. The account is the one that AWS uses
// in examples, so that a proxy's log shows the requests for what they are.
struct Caller {
  std::string Metadata(const char* operation, IvCounter& ids) const {
    IvCounter::Iv id;
    ids.Next(id);
    const std::string hex = absl::BytesToHexString(AsText(id));
    return absl::StrCat(
        R"({"requestMetadata":{"awsPrincipalArn":"arn:aws:iam::123456789012:user/p11bench","kmsKeyArn":"arn:aws:kms:)",
        region,
        R"(:123456789012:key/00000000-0000-4000-8000-000000000000","kmsOperation":")",
        operation, R"(","kmsRequestId":")", hex.substr(0, 8), "-",
        hex.substr(8, 4), "-", hex.substr(12, 4), "-", hex.substr(16, 4), "-",
        hex.substr(20), R"("})");
  }

  std::string region;
  std::string key_path;  // Up to the operation.
  bool wants_cdiv = false;
};

// A message starts with the length of the proxy's metadata, and that metadata.
class XksCipher final : public service::ServicePrimitive {
 public:
  using Line = HttpConnection;

  XksCipher(Line& line, const service::Job& job, Caller caller)
      : ServicePrimitive(line, job),
        line_(line),
        caller_(std::move(caller)),
        common_(absl::StrCat(
            R"(,"encryptionAlgorithm":"AES_GCM")",
            aad().empty() ? ""
                          : absl::StrCat(R"(,"additionalAuthenticatedData":")",
                                         Base64(aad()), R"(")"))) {}

 private:
  static constexpr size_t kLongestMetadata = 20;

  Outcome ProduceItems(Inputs inputs, std::span<Message> outputs) override {
    const std::string body = absl::StrCat(
        caller_.Metadata("Encrypt", ids_), common_, R"(,"plaintext":")",
        Base64(inputs[0]),
        caller_.wants_cdiv
            ? R"(","ciphertextDataIntegrityValueAlgorithm":"SHA_256"})"
            : R"("})");
    RETURN_IF_FAILED(
        line_.Send({"encrypt", caller_.key_path + "encrypt", body}));
    Message& output = outputs[0];
    const std::optional<ByteView> metadata =
        line_.reply().Text("/ciphertextMetadata")
            ? Field("/ciphertextMetadata", 0)
            : ByteView();
    if (!metadata || metadata->size() > kLongestMetadata)
      return Outcome::Wrong(
          "ciphertextMetadata is not base64 of at most 20 bytes");
    output.storage[0] = static_cast<uint8_t>(metadata->size());
    std::ranges::copy(*metadata, &output.storage[1]);
    output.offset = 1 + kLongestMetadata;
    RETURN_IF_FAILED(service::SetSealed(
        inputs[0], Field("/initializationVector", 0), Field("/ciphertext", 1),
        Field("/authenticationTag", 2), output));
    return caller_.wants_cdiv ? CheckCdiv(output) : Outcome{};
  }

  Outcome ConsumeItems(Inputs /*inputs*/,
                       std::span<const Message> messages) override {
    const Message& message = messages[0];
    const ByteView metadata = MetadataOf(message);
    const std::string body = absl::StrCat(
        caller_.Metadata("Decrypt", ids_), common_,
        metadata.empty() ? ""
                         : absl::StrCat(R"(,"ciphertextMetadata":")",
                                        Base64(metadata), R"(")"),
        R"(,"ciphertext":")", Base64(service::CiphertextOf(message)),
        R"(","initializationVector":")", Base64(service::IvOf(message)),
        R"(","authenticationTag":")", Base64(service::TagOf(message)), R"("})");
    RETURN_IF_FAILED(
        line_.Send({"decrypt", caller_.key_path + "decrypt", body}));
    return AddOpened(Field("/plaintext", 0));
  }

  Outcome CheckCdiv(const Message& output) {
    const std::optional<ByteView> cdiv =
        Field("/ciphertextDataIntegrityValue", 0);
    const std::string covered =
        absl::StrCat(AsText(aad()), AsText(MetadataOf(output)),
                     AsText(service::IvOf(output)), AsText(output.bytes()));
    return cdiv && absl::BytesToHexString(AsText(*cdiv)) == Digest(covered)
               ? Outcome{}
               : Outcome::Wrong(
                     "a ciphertext's integrity value is missing or wrong");
  }

  static ByteView MetadataOf(const Message& message) {
    return {&message.storage[1], message.storage[0]};
  }

  std::optional<ByteView> Field(const char* pointer, size_t buffer) {
    return FromBase64(line_.reply().Text(pointer), buffers_[buffer]);
  }

  Line& line_;
  const Caller caller_;
  const std::string common_;
  IvCounter ids_;
  std::array<std::string, 3> buffers_;
};

class XksSource final : public service::OverHttp<service::ServiceSource> {
 public:
  explicit XksSource(const SourceSpec& spec)
      : OverHttp(spec, "AWS XKS proxy", {"aes-gcm"}) {
    api_path_ = absl::StrCat(
        absl::StripSuffix(service_.endpoint.path, kApiPath), kApiPath);
    caller_ = {
        spec.options.contains("region") ? spec.Option("region") : "us-east-1",
        absl::StrCat(api_path_, "/keys/", spec.Option("key"), "/"),
        Lists({"yes", "true"}, spec.Option("cdiv"))};
  }

 protected:
  absl::Status Introduce(const Secrets& secrets) override {
    dialect_.settings.signing_scope = caller_.region + ":kms-xks-proxy";
    dialect_.settings.access_key_id = spec_.Option("access-key-id");
    dialect_.settings.secret_key = secrets.at("secret");
    dialect_.greeting = [this] {
      return HttpRequest{"health", api_path_ + "/health", kHealthBody};
    };
    dialect_.words_of = [](const JsonReply& reply) {
      return reply.TextOrEmpty("/errorName");
    };
    dialect_.meaning_of =
        [](int status, const std::string& name) -> std::optional<Meaning> {
      if (name == "ThrottlingException") return Meaning::kThrottled;
      if (status == 400 && (name == "InvalidCiphertextException" ||
                            name == "InvalidStateException"))
        return Meaning::kError;
      return std::nullopt;
    };

    const absl::Status healthy = service::Explain(
        Patiently([&] { return http().Send(dialect_.greeting()); }));
    if (http().status() == 401)
      return SourceLost(healthy,
                        "; check access-key-id, the secret, "
                        "region and this machine's clock");
    if (http().status() == 404)
      return Failure(healthy, "; no proxy answers at ", api_path_,
                     ", so check the address's prefix");
    RETURN_IF_ERROR(healthy);
    const JsonReply& reply = http().reply();
    AddDetail("manufacturer", reply.TextOrEmpty("/xksProxyVendor"));
    AddDetail("model", reply.TextOrEmpty("/xksProxyModel"));
    AddDetail("key_manager",
              absl::StrCat(reply.TextOrEmpty("/ekmVendor"), " ",
                           reply.TextOrEmpty("/ekmFleetDetails/0/model")));
    return Annotate(CheckKey(), "key " + Quoted(spec_.Option("key")));
  }

  absl::StatusOr<Scheme> BuildScheme(const Task& task) override {
    if (task.key_bits != 256) return Unsupported("XKS has only 256-bit keys");
    Scheme scheme = NewScheme<XksCipher>(
        {task}, std::make_shared<service::RemoteKeys>(1), caller_);
    if (caller_.wants_cdiv && !task.Consumes()) scheme.variant["cdiv"] = "yes";
    RETURN_IF_ERROR(CheckAuthenticates(task, scheme));
    return scheme;
  }

 private:
  static constexpr char kHealthBody[] =
      R"({"requestMetadata":{"kmsRequestId":"00000000-0000-4000-8000-000000000000","kmsOperation":"KmsHealthCheck"}})";

  absl::Status CheckKey() {
    IvCounter ids;
    const std::string body = caller_.Metadata("DescribeKey", ids) + "}";
    RETURN_IF_ERROR(service::Explain(Patiently([&] {
      return http().Send({"metadata", caller_.key_path + "metadata", body});
    })));
    const std::string kind = http().reply().TextOrEmpty("/keySpec");
    const std::string state = http().reply().TextOrEmpty("/keyStatus");
    return kind == "AES_256" && state == "ENABLED"
               ? absl::OkStatus()
               : Failure("it must be an AES_256 key that is ENABLED, and is ",
                         Quoted(service::Scrubbed(kind)), " and ",
                         Quoted(service::Scrubbed(state)));
  }

  std::string api_path_;
  Caller caller_;
};

absl::Status CheckCdivOption(const std::string& value) {
  return Lists({"yes", "no", "true", "false"}, value)
             ? absl::OkStatus()
             : UsageError("unknown cdiv ", Quoted(value), "; give yes or no");
}

// A secret in its place would be recorded, so the value is not quoted.
absl::Status CheckAccessKeyId(const std::string& value) {
  return value.size() <= 40 && CheckName(value).ok()
             ? absl::OkStatus()
             : UsageError(
                   "access-key-id takes the ID, of 20 to 30 letters and "
                   "digits; the secret comes from secret-env or secret-source");
}

}  // namespace

const SourceDescriptor& XksDescriptor() {
  using enum SourceTraits::Trait;
  static const auto& descriptor = *new SourceDescriptor{
      .kind = "xks",
      .address_hint = ":https://HOST[:PORT][/PREFIX]",
      .help =
          "An AWS KMS external key store proxy, with an existing key. With no "
          "secret option, the secret comes from P11BENCH_XKS_SECRET or a "
          "prompt.",
      .traits = kIsService | kTakesAddedRtt,
      .options = service::WithHttpOptions(
          {{"key",
            [](const std::string& value) {
              return service::CheckWord("key", value);
            },
            "the ID of an AES-256 key, since XKS cannot make one", true},
           {"region",
            [](const std::string& value) {
              return service::CheckWord("region", value);
            }},
           {"access-key-id", &CheckAccessKeyId,
            "the ID that goes with the proxy's secret"},
           {"cdiv", &CheckCdivOption}}),
      .secrets = {{"secret", "secret key", "P11BENCH_XKS_SECRET"}},
      .parse_address = &service::ParseHttpsAddress,
      .create = &Create<XksSource>};
  return descriptor;
}

}  // namespace p11bench
