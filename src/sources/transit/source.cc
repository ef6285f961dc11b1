// HashiCorp Vault's Transit engine: its keys, and what may be written in it.

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "re2/re2.h"
#include "src/base/errors.h"
#include "src/base/text.h"
#include "src/keys/marks.h"
#include "src/model/catalogue.h"
#include "src/sources/service/key_maker.h"
#include "src/sources/transit/primitives.h"

namespace p11bench::transit {
namespace {

using service::Explain;
using service::HttpConnection;
using service::HttpRequest;
using service::JsonReply;
using service::Meaning;
using service::RemoteKey;

// Our names for the types of key, and Vault's.
constexpr std::pair<const char*, const char*> kKeyTypes[] = {
    {"AES-128", "aes128-gcm96"}, {"AES-256", "aes256-gcm96"},
    {"RSA-2048", "rsa-2048"},    {"RSA-3072", "rsa-3072"},
    {"RSA-4096", "rsa-4096"},    {"P-256", "ecdsa-p256"},
    {"P-384", "ecdsa-p384"},     {"P-521", "ecdsa-p521"},
    {"Ed25519", "ed25519"}};

std::string ErrorWords(const JsonReply& reply) {
  const size_t items = reply.Length("/data/batch_results");
  for (size_t item = 0; item < items; ++item) {
    std::string error =
        reply.TextOrEmpty(absl::StrCat("/data/batch_results/", item, "/error"));
    if (!error.empty()) return error;
  }
  // Vault lays several causes out as a list, and names the key in a quota's.
  std::string words = reply.TextOrEmpty("/errors/0");
  if (absl::StrContains(words, "never-create")) return "the key was not found";
  static const auto& noise =
      *new RE2(R"(^\d+ errors? occurred:\s*\* |^request path "[^"]*": )");
  RE2::Replace(&words, noise, "");
  return absl::StrReplaceAll(words, {{"\n\t*", ","}});
}

std::optional<Meaning> MeaningOfWords(int status, const std::string& words) {
  const auto says = [&](const char* text) {
    return absl::StrContains(words, text);
  };
  if (status == 403 && says("invalid token")) return Meaning::kRefused;
  if (status == 500 && says("exceeds allowed")) return Meaning::kUnsupported;
  if (status == 400 && (says("not found") || says("no existing key")))
    return Meaning::kNotFound;
  if (status == 400 &&
      (says("authentication failed") || says("decryption error")))
    return Meaning::kError;
  return std::nullopt;
}

// The public half in a reply that describes a key, if it has one.
std::optional<openssl::Key> PublicHalfIn(const JsonReply& reply,
                                         int64_t version) {
  const std::optional<absl::string_view> text =
      reply.Text(absl::StrCat("/data/keys/", version, "/public_key"));
  if (!text || text->empty()) return std::nullopt;
  std::string raw;
  return openssl::Key{
      .pair = reply.Text("/data/type") == "ed25519"
                  ? openssl::PublicKeyOfSet(
                        "Ed25519",
                        service::FromBase64(text, raw).value_or(ByteView()))
                  : openssl::DecodeKey(AsBytes(*text)),
      .has_private = false};
}

class TransitSource final : public service::OverHttp<service::KeyMakingSource> {
 public:
  TransitSource(const SourceSpec& spec, const SourceResources& resources)
      : OverHttp(
            spec, resources, "Vault Transit",
            {"aes-gcm", "rsa-oaep", "rsa-pkcs1", "rsa-pkcs1-sign", "rsa-pss",
             "ecdsa", "ed25519", "envelope", "envelope-leased"}) {
    // The address may have been copied from a request.
    const std::string& path = service_.endpoint.path;
    mount_ = absl::StrCat(path.starts_with("/v1/") ? "" : "/v1", path, "/");
  }

 protected:
  absl::Status Introduce(const Secrets& secrets) override {
    dialect_.settings.secret_header = "X-Vault-Token: " + secrets.at("token");
    dialect_.greeting = [] {
      return HttpRequest{
          .call = "health", .path = "/v1/sys/health", .anonymous = true};
    };
    dialect_.words_of = &ErrorWords;
    dialect_.meaning_of = &MeaningOfWords;
    RETURN_IF_ERROR(Explain(http().Greet()));
    AddDetail("server_version", http().reply().TextOrEmpty("/version"));

    const std::string name = spec_.Option("key");
    const absl::Status status = Explain(
        Patiently([&] { return name.empty() ? List() : Read(http(), name); }));
    if (http().status() == 404 && !status.ok())
      return http().reply().Length("/errors") > 0 || name.empty()
                 ? Failure("no Transit engine is mounted at ", mount_, " (",
                           status, ")")
                 : Failure("there is no key ", Quoted(name), " at ", mount_,
                           ", and none was made");
    if (http().status() == 403)
      return SourceLost(status, "; the token must be valid, and allowed to ",
                        name.empty() ? "list" : "read", " ", mount_.substr(4),
                        "keys/", name);
    RETURN_IF_ERROR(status);
    return name.empty() ? CheckMount() : TakeExisting(name);
  }

  absl::StatusOr<Scheme> BuildOnKeys(const Task& task) override {
    if (!task.oaep_hash.empty() && task.oaep_hash != "sha256")
      return Unsupported(
          "Transit has OAEP only with SHA-256; to measure each source with a "
          "hash that it has, give --oaep_hash=sha1,sha256");
    ASSIGN_OR_RETURN(const auto keys, KeysFor(task));
    if (FindAlgorithm(task.algorithm)->Has(Algorithm::kSignature))
      return NewScheme<TransitSignature>({task}, keys, mount_);
    Scheme scheme =
        NewScheme<TransitCipher>({task}, keys, mount_, existing_.has_value());
    scheme.issues_data_keys = true;
    return scheme;
  }

  absl::Status MakeKey(const Task& task, RemoteKey& key) override {
    const std::string kind = KindOf(task);
    const auto* type = std::ranges::find(kKeyTypes, kind, [](const auto& each) {
      return std::string(each.first);
    });
    if (type == std::end(kKeyTypes))
      return Unsupported("Transit has no ", kind, " keys");
    // OpenSSL can check a signature with the public half, but not a ciphertext.
    const bool exports = task.parameter_set.empty();
    RETURN_IF_ERROR(
        Create(absl::StrCat(R"({"type":")", type->second,
                            exports ? R"(","exportable":true})" : R"("})"),
               key));
    RETURN_IF_ERROR(OnceVisible([&] { return Read(http(), key.name); }));
    key.known = PublicHalfIn(http().reply(), 1);
    if (!exports) return absl::OkStatus();
    const absl::Status exported = OnceVisible([&] {
      return http().Send(
          {"export", absl::StrCat(mount_, "export/encryption-key/", key.name)});
    });
    if (absl::IsUnimplemented(exported)) {
      key.fallbacks["a key that OpenSSL does not know"] =
          std::string(exported.message());
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(exported);
    const std::string text = http().reply().TextOrEmpty("/data/keys/1");
    std::string secret;
    if (kind.starts_with("RSA")) {
      key.known = {.pair = openssl::DecodeKey(AsBytes(text))};
    } else if (service::FromBase64(text, secret)) {
      key.known = {.secret = {secret.begin(), secret.end()}};
    }
    return absl::OkStatus();
  }

  absl::Status MakeTrialKey(RemoteKey& key) override {
    const std::string path = absl::StrCat(mount_.substr(4), "keys/", tag_, "1");
    const auto may = [&](const std::string& where,
                         const char* right) -> std::optional<bool> {
      const std::string body = absl::StrCat(R"({"paths":[")", where, R"("]})");
      if (!http()
               .Send({"capabilities", "/v1/sys/capabilities-self", body})
               .ok())
        return std::nullopt;
      const std::vector<std::string> rights =
          http().reply().Texts("/data/capabilities");
      return Lists(rights, right) || Lists(rights, "root");
    };
    const std::optional<bool> deletes = may(path, "delete");
    if (!deletes) return Create(R"({"type":"aes256-gcm96"})", key);
    return *deletes && may(path + "/config", "update") != false
               ? absl::OkStatus()
               : Unsupported("the token may not configure and delete ",
                             mount_.substr(4),
                             "keys/p11bench-*, so no key is made; allow that, "
                             "or name an existing key with the option key");
  }

  absl::StatusOr<service::MarkedKeys> ListMarked() override {
    RETURN_IF_ERROR(service::Retried([&] { return List(); }));
    service::MarkedKeys listing;
    for (std::string& name : http().reply().Texts("/data/keys")) {
      if (IsMark(name)) listing.keys.push_back({std::move(name)});
    }
    return listing;
  }

  // A key's name is its address, so no other key can be hit. Only a write is
  // asked whether it exists, since a standby may answer a read from the past.
  Outcome DestroyKey(service::Connection& line, const RemoteKey& key,
                     Presence& found) override {
    auto& vault = static_cast<HttpConnection&>(line);
    const std::string path = absl::StrCat(mount_, "keys/", key.name);
    const Outcome allowed = vault.Send(
        {"allow deletion", path + "/config", R"({"deletion_allowed":true})"});
    found = service::MeaningOf(allowed) == Meaning::kNotFound ? Presence::kGone
                                                              : Presence::kOurs;
    // A mount that is gone gives 404 as well, with an error.
    if (found == Presence::kGone &&
        (vault.status() != 404 || IsEmptyAnswer(vault)))
      return {};
    RETURN_IF_FAILED(allowed);
    return vault.Send({.call = "delete key", .path = path, .method = "DELETE"});
  }

 private:
  // Vault says "there is none" with a 404 and an empty list of errors.
  static bool IsEmptyAnswer(const HttpConnection& vault) {
    return vault.status() == 404 && vault.reply().IsList("/errors") &&
           vault.reply().Length("/errors") == 0;
  }

  Outcome Read(HttpConnection& vault, const std::string& name) const {
    // An old key's description holds every version of it.
    return vault.Send({.call = "read key",
                       .path = absl::StrCat(mount_, "keys/", name),
                       .longest_reply = size_t{4} << 20});
  }

  Outcome List() {
    const Outcome listed =
        http().Send({.call = "list keys",
                     .path = mount_ + "keys?list=true",
                     .longest_reply = service::kLongestListing});
    if (listed.ok() && !http().reply().IsList("/data/keys"))
      return service::Fault("list keys", Meaning::kError,
                            "the reply holds no list of keys");
    return IsEmptyAnswer(http()) ? Outcome{} : listed;
  }

  // Another engine may store whatever it is sent, or make real keys of its own.
  absl::Status CheckMount() {
    service_.is_logging_in =
        false;  // The token is good, even if it may not ask.
    if (!http()
             .Send({"read mount",
                    "/v1/sys/internal/ui/mounts/" + mount_.substr(4)})
             .ok())
      return Explain(service_.refusal());
    const std::string type =
        service::Scrubbed(http().reply().TextOrEmpty("/data/type"));
    return Lists({"", "transit"}, type)
               ? absl::OkStatus()
               : Failure("no Transit engine is mounted at ", mount_,
                         " (it is of type ", type, ")");
  }

  absl::Status Create(const std::string& body, RemoteKey& key) {
    return service::Retried([&] {
      return NewKey("create key", key, [&] {
        return http().Send({.call = "create key",
                            .path = absl::StrCat(mount_, "keys/", key.name),
                            .body = body,
                            .slow = true});
      });
    });
  }

  // Somebody's real key is never exported.
  absl::Status TakeExisting(const std::string& name) {
    const JsonReply& reply = http().reply();
    const std::optional<int64_t> version = reply.Number("/data/latest_version");
    if (!version)
      return Failure(
          "the reply does not describe a Transit key, so check the mount ",
          mount_);
    existing_ = {.name = name,
                 .version = *version,
                 .known = PublicHalfIn(reply, *version)};
    if (existing_->known && existing_->known->pair == nullptr)
      existing_->known.reset();
    existing_kind_ = service::Scrubbed(reply.TextOrEmpty("/data/type"));
    for (const auto& [kind, type] : kKeyTypes) {
      if (existing_kind_ == type) existing_kind_ = kind;
    }
    return absl::OkStatus();
  }

  std::string mount_;  // "/v1/transit/"
};

absl::Status ParseMount(absl::string_view text, SourceSpec& spec) {
  RETURN_IF_ERROR(service::ParseHttpsAddress(text, spec));
  return Lists({"", "/v1"}, service::EndpointOf(spec).path)
             ? UsageError(
                   "the address lacks the engine's mount, as in "
                   "transit:https://HOST:8200/transit")
             : absl::OkStatus();
}

}  // namespace
}  // namespace p11bench::transit

namespace p11bench {

const SourceDescriptor& TransitDescriptor() {
  using enum SourceTraits::Trait;
  static const auto& descriptor = *new SourceDescriptor{
      .kind = "transit",
      .address_hint = ":https://HOST[:PORT]/MOUNT",
      .help =
          "Vault's Transit engine. The option key names an existing key to "
          "use. With no token option, Vault's token comes from VAULT_TOKEN or "
          "a prompt.",
      .traits = kIsService | kTakesAddedRtt | kLeavesObjects | kHasBatches,
      .options = service::WithHttpOptions({{"key",
                                            [](const std::string& value) {
                                              return service::CheckWord("key",
                                                                        value);
                                            },
                                            nullptr, true}}),
      .secrets = {{"token", "Vault token", "VAULT_TOKEN"}},
      .parse_address = &transit::ParseMount,
      .create = [](const SourceSpec& spec, const SourceResources& resources)
          -> std::unique_ptr<KeySource> {
        return std::make_unique<transit::TransitSource>(spec, resources);
      }};
  return descriptor;
}

}  // namespace p11bench
