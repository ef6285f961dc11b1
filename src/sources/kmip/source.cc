// A KMIP server: its keys, and what may be written in it.

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "src/base/errors.h"
#include "src/base/text.h"
#include "src/crypto/variant_search.h"
#include "src/crypto/verification.h"
#include "src/model/catalogue.h"
#include "src/sources/kmip/key_search.h"
#include "src/sources/kmip/key_work.h"
#include "src/sources/kmip/primitives.h"

namespace p11bench::kmip {
namespace {

using service::Explain;
using service::Meaning;
using service::MeaningOf;
using service::RemoteKey;
using service::Retried;

// The best first. GCM's additional data and tag came with 1.4.
constexpr Version kVersions[] = {{2, 0}, {1, 4}};

std::string VersionText(Version version) {
  return absl::StrCat(version.major_number, ".", version.minor_number);
}

class KmipSource final : public service::KeyMakingSource {
 public:
  KmipSource(const SourceSpec& spec, const SourceResources& resources)
      : KeyMakingSource(spec, resources, "KMIP server",
                        {"aes-gcm", "rsa-oaep", "rsa-pkcs1", "rsa-aes-wrap",
                         "rsa-pkcs1-sign", "rsa-pss", "ecdsa", "aes-keygen",
                         "rsa-keygen", "ec-keygen", "key-lifecycle"},
                        /*default_port=*/5696) {}

  absl::StatusOr<PreparedTask> Prepare(const Task& task) override {
    if (task.algorithm != "key-lifecycle")
      return KeyMakingSource::Prepare(task);
    RETURN_IF_ERROR(CheckKeysCanGo());
    return PrepareLifecycle(
        *this, line(), task, RequestFor(task),
        [this](int worker) { return ConnectionOf(worker); });
  }

 protected:
  std::unique_ptr<service::Connection> NewConnection() override {
    return std::make_unique<KmipConnection>(service_, version_);
  }

  absl::Status Introduce(const Secrets& /*secrets*/) override {
    RETURN_IF_ERROR(AgreeOnVersion());
    AddDetail("kmip_version", VersionText(version_));
    RETURN_IF_ERROR(Explain(line().Greet()));
    AddDetail("manufacturer",
              line().payload()[Tag::kVendorIdentification].Text().value_or(""));
    if (!spec_.existing_key) return absl::OkStatus();
    ASSIGN_OR_RETURN(ExistingKey found,
                     FindExistingKey(line(), spec_.Option("key")));
    existing_ = std::move(found.key);
    existing_kind_ = found.kind;
    return absl::OkStatus();
  }

  // A key's usage is fixed when it is made.
  std::string KindOf(const Task& task) const override {
    const bool signs =
        FindAlgorithm(task.algorithm)->Has(Algorithm::kSignature);
    return KeyMakingSource::KindOf(task) + (signs ? " to sign"
                                            : task.NeedsOnlyPublicKey()
                                                ? " to encrypt"
                                                : "");
  }

  absl::StatusOr<Scheme> BuildOnKeys(const Task& task) override {
    if (FindAlgorithm(task.algorithm)->Has(Algorithm::kMakesKeys))
      return BuildGenerator(task);
    ASSIGN_OR_RETURN(const auto keys, KeysFor(task));
    VariantSearch variants(task);
    for (const Form& form : FormsOf(task)) {
      variants.Try(
          form.name, VariantSearch::kStandard, [&]() -> absl::StatusOr<Scheme> {
            Scheme scheme = NewScheme<KmipPrimitive>(
                {.task = task,
                 .iv_bytes =
                     std::max(form.server_iv_bytes, IvCounter::kGcmBytes),
                 .any_salt = form.any_salt},
                keys, std::make_shared<const Form>(form));
            scheme.variant.insert(form.variant.begin(), form.variant.end());
            scheme.caller_chooses_iv =
                task.algorithm == "aes-gcm" && form.server_iv_bytes == 0;
            if (const absl::Status status = form.is_vendors
                                                ? Verify(task, scheme).status()
                                                : absl::OkStatus();
                !status.ok())
              return absl::IsAborted(status) ? status
                     : absl::IsDataLoss(status)
                         ? Unsupported("the server does something else")
                         : Unsupported(status);
            return scheme;
          });
    }
    return std::move(variants).Result();
  }

  absl::Status MakeKey(const Task& task, RemoteKey& key) override {
    KeyRequest request = RequestFor(task);
    // OpenSSL can then check every output.
    if (request.algorithm == kAes ||
        (task.NeedsOnlyPublicKey() && request.public_usage == kToEncrypt)) {
      const absl::Status registered = Register(task, request, key);
      if (!absl::IsUnimplemented(registered) || !key.name.empty())
        return registered.ok() ? ActivateOwn(key) : registered;
      RETURN_IF_ERROR(Create(request, key));
      key.fallbacks["a key that the server made"] =
          std::string(registered.message());
    } else {
      RETURN_IF_ERROR(Create(request, key));
    }
    RETURN_IF_ERROR(ActivateOwn(key));
    openssl::Key known;
    absl::Status got = Retried([&] {
      return GetKey(line(), key.public_id.empty() ? key.id : key.public_id,
                    request, known);
    });
    if (got.ok()) key.known = known;
    if (!absl::IsUnimplemented(got)) return got;
    key.fallbacks["a key that OpenSSL does not know"] =
        std::string(got.message());
    return absl::OkStatus();
  }

  absl::Status MakeTrialKey(RemoteKey& key) override {
    KeyRequest request{.is_grouped = takes_group_.value_or(true)};
    const absl::Status created = Create(request, key);
    // A server may take keys and not make them.
    return absl::IsUnimplemented(created) && Register({}, request, key).ok()
               ? absl::OkStatus()
               : created;
  }

  absl::StatusOr<service::MarkedKeys> ListMarked() override {
    return ListMarkedKeys(line(), longest_page_);
  }

  // An identifier may be another object's by now, so the name is read first.
  Outcome DestroyKey(service::Connection& connection, const RemoteKey& key,
                     Presence& found) override {
    auto& server = static_cast<KmipConnection&>(connection);
    found = Presence::kGone;
    for (const std::string* id : {&key.id, &key.public_id}) {
      if (id->empty()) continue;
      const Outcome read = GetAttributes(server, {id, 1});
      if (MeaningOf(read) == Meaning::kNotFound) continue;
      RETURN_IF_FAILED(read);
      const ObjectFacts facts = FactsIn(server.payload());
      if (facts.is_destroyed()) continue;
      if (facts.NameFrom(key.name).empty()) {
        found = Presence::kRenamed;
        continue;
      }
      if (found == Presence::kGone) found = Presence::kOurs;
      // Destroy says what is wrong, if this fails.
      if (facts.state.value_or(kActive) == kActive) (void)Revoke(server, *id);
      RETURN_IF_FAILED(Destroy(server, *id));
    }
    return {};
  }

 private:
  KmipConnection& line() { return connection<KmipConnection>(); }

  absl::Status AgreeOnVersion() {
    const std::string chosen =
        spec_.Option("version") == "2" ? "2.0" : spec_.Option("version");
    absl::Status refusal;
    // A server need not understand a version that it does not have.
    for (const Version asked_in : {kVersions[1], kVersions[0]}) {
      if (!chosen.empty() && chosen != VersionText(asked_in)) continue;
      version_ = asked_in;
      absl::Status status =
          Explain(line().Send(kDiscoverVersions, [](Writer& /*out*/) {}));
      if (status.ok()) return ChooseVersion(chosen);
      if (line().results().empty() || RefusesCredential(status)) return status;
      if (line().Greet().ok() && line().results().front().outcome.ok())
        return absl::OkStatus();
      refusal.Update(status);
    }
    return Failure("the server does not answer in KMIP ",
                   chosen.empty() ? "1.4 or 2.0" : chosen, " (", refusal, ")");
  }

  absl::Status ChooseVersion(const std::string& chosen) {
    std::vector<std::string> offered;
    for (const Item each : line().payload().All(Tag::kProtocolVersion))
      offered.push_back(
          VersionText({each[Tag::kProtocolVersionMajor].Number().value_or(0),
                       each[Tag::kProtocolVersionMinor].Number().value_or(0)}));
    for (const Version version : kVersions) {
      version_ = version;
      if (Lists(offered, VersionText(version)) &&
          Lists({"", VersionText(version)}, chosen))
        return absl::OkStatus();
    }
    return Failure("it needs KMIP ", chosen.empty() ? "1.4 or 2.0" : chosen,
                   ", and the server offers ",
                   Quoted(absl::StrJoin(offered, ", ")));
  }

  KeyRequest RequestFor(const Task& task) const {
    KeyRequest request = KeyRequest::For(task);
    request.is_grouped = takes_group_.value_or(true);
    return request;
  }

  // Tries the forms that servers take, and leaves `request` in the one that
  // works.
  absl::Status Create(KeyRequest& request, RemoteKey& key) {
    const auto create = [&](const KeyRequest& form) {
      return Retried([&] {
        return NewKey(kCreate.name, key,
                      [&] { return CreateKey(line(), form, key); });
      });
    };
    absl::Status first = create(request);
    KeyRequest other = request;
    if (request.algorithm == kEcdsa) other.algorithm = kEc;
    if (first.ok()) takes_group_ = request.is_grouped;
    if (!takes_group_) other.is_grouped = false;
    if (!absl::IsUnimplemented(first) || other == request ||
        !create(other).ok())
      return first;
    takes_group_ = (request = other).is_grouped;
    return absl::OkStatus();
  }

  absl::Status Register(const Task& task, const KeyRequest& request,
                        RemoteKey& key) {
    openssl::Key known;
    if (request.algorithm == kAes) {
      known.secret = RandomBytes(request.bits / 8);
    } else {
      ASSIGN_OR_RETURN(known.pair, openssl::GenerateOpeningPair(task));
    }
    const Bytes material = known.pair != nullptr
                               ? openssl::Pkcs1PublicKey(known.pair)
                               : known.secret;
    RETURN_IF_ERROR(Retried([&] {
      return NewKey(kRegister.name, key, [&] {
        return RegisterKey(line(), request, material, key);
      });
    }));
    key.known = known;
    return absl::OkStatus();
  }

  absl::Status ActivateOwn(const RemoteKey& key) {
    for (const std::string* id : {&key.id, &key.public_id}) {
      if (id->empty()) continue;
      RETURN_IF_ERROR(OnceVisible([&] {
        return GetAttributes(line(), {id, 1});
      }));
      const ObjectFacts facts = FactsIn(line().payload());
      if (facts.NameFrom(key.name).empty())
        return Failure(
            "the server does not show the name that a new key was given, so "
            "the key is not used");
      if (facts.state != kActive)
        RETURN_IF_ERROR(Retried([&] { return Activate(line(), *id); }));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Scheme> BuildGenerator(const Task& task) {
    RETURN_IF_ERROR(CheckKeysCanGo());
    KeyRequest request = RequestFor(task);
    if (request.algorithm == kEcdsa) {
      RemoteKey first;
      RETURN_IF_ERROR(Create(request, first));
      RETURN_IF_ERROR(Explain(Discard(line(), first)));
    }
    Scheme scheme;
    scheme.make =
        [this, task,
         request](int worker) -> absl::StatusOr<std::unique_ptr<Primitive>> {
      ASSIGN_OR_RETURN(service::Connection* const own, ConnectionOf(worker));
      return NewGenerator(*this, static_cast<KmipConnection&>(*own), task,
                          request);
    };
    scheme.input = std::make_shared<const Bytes>();
    scheme.self_verified = Verified::kChecked;
    scheme.makes_objects = true;
    scheme.check_calls = 2;
    return scheme;
  }

  Version version_;
  size_t longest_page_ = 0;
  std::optional<bool> takes_group_;  // Known once it has made a key.
};

absl::Status CheckVersion(const std::string& value) {
  // A plan's 2.0 is a number.
  return Lists({"1.4", "2.0", "2"}, value)
             ? absl::OkStatus()
             : UsageError("unknown version ", Quoted(value),
                          "; give 1.4 or 2.0");
}

}  // namespace
}  // namespace p11bench::kmip

namespace p11bench {

const SourceDescriptor& KmipDescriptor() {
  using enum SourceTraits::Trait;
  static const auto& descriptor = *new SourceDescriptor{
      .kind = "kmip",
      .address_hint = ":HOST[:PORT]",
      .help =
          "A KMIP 1.4 or 2.0 server, over TLS with a client's certificate. The "
          "option key names an existing key to use, by its name or identifier.",
      .traits = kIsService | kTakesAddedRtt | kLeavesObjects | kHasBatches,
      .options = service::WithTlsOptions(
          {{"key", nullptr, nullptr, true}, {"version", &kmip::CheckVersion}}),
      .parse_address = &service::ParseHostAddress,
      .create = [](const SourceSpec& spec, const SourceResources& resources)
          -> std::unique_ptr<KeySource> {
        return std::make_unique<kmip::KmipSource>(spec, resources);
      }};
  return descriptor;
}

}  // namespace p11bench
