// libcrypto in process.

#include <openssl/crypto.h>
#include <openssl/provider.h>

#include <map>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/sources/activity.h"
#include "src/sources/openssl/implementation.h"
#include "src/sources/watched.h"

namespace p11bench::openssl {
namespace {

constexpr char kProviderCall[] = "an OpenSSL provider";

// OpenSSL's own only compute. Any other may wait for a device.
bool HasForeignProvider() {
  bool found = false;
  OSSL_PROVIDER_do_all(
      nullptr,
      [](OSSL_PROVIDER* provider, void* any) {
        const std::set<std::string> own = {"base", "default", "fips", "legacy",
                                           "null"};
        *static_cast<bool*>(any) |=
            !own.contains(OSSL_PROVIDER_get0_name(provider));
        return 1;
      },
      &found);
  return found;
}

class OpensslSource final : public SchemeSource {
 public:
  explicit OpensslSource(const SourceSpec& spec)
      : provider_(spec.Option("provider")),
        properties_(spec.Option("properties")) {}

  absl::StatusOr<SourceInfo> Attach() override {
    const CallScope scope(kProviderCall);
    if (!provider_.empty()) {
      // The default provider stays, for the harness's own random bytes.
      if (OSSL_PROVIDER_try_load(nullptr, provider_.c_str(),
                                 /*retain_fallbacks=*/1) == nullptr) {
        return Failure(
            "OpenSSL's provider ", Quoted(provider_),
            " will not load; check its name, OPENSSL_MODULES and OPENSSL_CONF");
      }
      // Without this the default provider would quietly do the work.
      if (!absl::StrContains(properties_, "provider="))
        absl::StrAppend(&properties_, properties_.empty() ? "" : ",",
                        "provider=", provider_);
    }
    foreign_ = HasForeignProvider();
    SourceInfo info;
    info.details = {
        {"library", "OpenSSL"},
        {"library_version", OpenSSL_version(OPENSSL_VERSION_STRING)}};
    info.identifying = {"library", "library_version"};
    info.summary = "OpenSSL " + info.details["library_version"];
    return info;
  }

 protected:
  absl::StatusOr<Scheme> BuildScheme(const Task& task) override {
    const Implementation* implementation = FindImplementation(task.algorithm);
    if (implementation == nullptr)
      return Unsupported("OpenSSL has no key store");
    RETURN_IF_ERROR(CheckFits(task));
    Recipe recipe{
        .task = task,
        .aad = std::make_shared<const Bytes>(RandomBytes(task.aad_bytes)),
        .properties = properties_};
    ASSIGN_OR_RETURN(recipe.key, KeyFor(task, implementation->key_kind));

    Scheme scheme;
    scheme.make = Primitives(recipe);
    scheme.input =
        std::make_shared<const Bytes>(RandomBytes(task.payload_bytes));
    scheme.in_process = !foreign_;
    // DER drops a number's leading zeros.
    scheme.length_varies = task.algorithm == "ecdsa" || implementation->settles;
    if (foreign_) {
      scheme.make =
          Watched(scheme.make, kProviderCall, /*slow=*/implementation->settles);
      recipe.properties = "provider=default";
      if (implementation->key_kind == KeyKind::kSecret &&
          Primitives(recipe)(0).ok())
        scheme.reference = {Primitives(recipe), true, true};
    }
    if (implementation->key_kind == KeyKind::kNone) {
      scheme.self_verified = Verified::kChecked;
    } else {
      const CallScope scope(kProviderCall);
      RETURN_IF_ERROR(CheckKnownAnswer(task, properties_));
      scheme.self_verified = Verified::kKnownAnswer;
    }
    scheme.makes_objects = implementation->settles;
    if (implementation->variant_wrap != nullptr)
      scheme.variant["wrap"] = implementation->variant_wrap;
    return scheme;
  }

 private:
  absl::StatusOr<Key> KeyFor(const Task& task, KeyKind kind) {
    Key key;
    if (kind == KeyKind::kSecret) key.secret = RandomBytes(task.key_bits / 8);
    if (kind == KeyKind::kNone || kind == KeyKind::kSecret) return key;
    const CallScope scope(kProviderCall, /*slow=*/true);
    SharedKey& pair = pairs_[{task.key_bits, task.parameter_set}];
    if (pair == nullptr) {
      ASSIGN_OR_RETURN(pair, GeneratePair(task, properties_));
    }
    key.pair = pair;
    if (kind == KeyKind::kPairAndPeer) {
      ASSIGN_OR_RETURN(key.peer, GeneratePair(task, properties_));
      ASSIGN_OR_RETURN(key.secret, SharedSecret(key.peer, key.pair));
    }
    return key;
  }

  std::string provider_;
  std::string properties_;
  bool foreign_ = false;
  std::map<std::pair<int, std::string>, SharedKey> pairs_;
};

}  // namespace

}  // namespace p11bench::openssl

namespace p11bench {

const SourceDescriptor& OpensslDescriptor() {
  static const auto& descriptor =
      *new SourceDescriptor{.kind = "openssl",
                            .help = "libcrypto in process.",
                            .traits = SourceDescriptor::kInProcess,
                            .options = {{"provider"}, {"properties"}},
                            .create = &Create<openssl::OpensslSource>};
  return descriptor;
}

}  // namespace p11bench
