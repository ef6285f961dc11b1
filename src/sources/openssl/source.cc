// libcrypto in process.

#include <openssl/crypto.h>
#include <openssl/provider.h>

#include <map>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "src/base/errors.h"
#include "src/base/pacer.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/keys/account.h"
#include "src/model/catalogue.h"
#include "src/sources/activity.h"
#include "src/sources/openssl/implementation.h"
#include "src/sources/watched.h"

namespace p11bench::openssl {
namespace {

constexpr char kProviderCall[] = "an OpenSSL provider";

bool HasForeignProvider() {
  bool found = false;
  OSSL_PROVIDER_do_all(
      nullptr,
      [](OSSL_PROVIDER* provider, void* any) {
        *static_cast<bool*>(any) |= IsForeign(provider);
        return 1;
      },
      &found);
  return found;
}

class OpensslSource final : public SchemeSource {
 public:
  OpensslSource(const SourceSpec& spec, KeyAccount* account)
      : provider_(spec.Option("provider")),
        properties_(spec.Option("properties")),
        may_make_keys_(spec.Option("make-keys") == "yes"),
        account_(account) {}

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
      return Unsupported(FindAlgorithm(task.algorithm)->Has(Algorithm::kSteps)
                             ? "OpenSSL has no sessions and no login"
                             : "OpenSSL has no key store");
    RETURN_IF_ERROR(CheckFits(task));
    Recipe recipe{
        .task = task,
        .aad = std::make_shared<const Bytes>(RandomBytes(task.aad_bytes)),
        .properties = properties_,
        .sums_all = foreign_};
    const bool makes_pairs =
        implementation->key_kind > KeyKind::kSecret || implementation->settles;
    const std::string maker =
        makes_pairs && foreign_ ? ForeignKeyMaker(task, properties_) : "";
    if (!maker.empty() && !may_make_keys_)
      return Unsupported(
          "the provider ", Quoted(maker),
          " would make its keys, and may store them where p11bench cannot "
          "remove them; allow that with the option make-keys=yes, or name the "
          "token with a pkcs11: URI");
    std::function<void()> on_key;
    if (!maker.empty()) on_key = [this] { CountKey(); };
    ASSIGN_OR_RETURN(recipe.key,
                     KeyFor(task, implementation->key_kind, on_key, 0));

    Scheme scheme;
    const auto keys = std::make_shared<std::vector<Key>>(1, recipe.key);
    const auto primitives = [&](bool timed) -> PrimitiveFactory {
      if (task.keys == 1) return Primitives(recipe);
      return [=](int /*worker*/) {
        return ManyKeyPrimitive(
            recipe, [keys](size_t key) { return (*keys)[key]; },
            timed ? keys->size() : 0);
      };
    };
    scheme.make = primitives(/*timed=*/true);
    scheme.add_key = [=, this](size_t key) -> absl::Status {
      ASSIGN_OR_RETURN(keys->emplace_back(),
                       KeyFor(task, implementation->key_kind, on_key, key));
      return absl::OkStatus();
    };
    scheme.input =
        std::make_shared<const Bytes>(RandomBytes(task.InputBytes()));
    scheme.in_process = !foreign_;
    // DER drops a number's leading zeros.
    scheme.length_varies = task.algorithm == "ecdsa" || implementation->settles;
    if (foreign_) {
      scheme.make = Watched(
          scheme.make, kProviderCall, /*slow=*/implementation->settles,
          implementation->key_kind == KeyKind::kNone ? on_key : nullptr);
      recipe.properties = "provider=default";
      if (implementation->key_kind == KeyKind::kSecret &&
          Primitives(recipe)(0).ok())
        scheme.reference = ReferenceFor(task, primitives(/*timed=*/false));
    }
    if (implementation->key_kind == KeyKind::kNone &&
        task.operation != "digest") {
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
  // Before the call, since one that fails or hangs may store a key too.
  void CountKey() {
    account_->SetFirstReason(
        "an OpenSSL provider made them, and freeing a key does not destroy it");
    KeyAccount::Group& group =
        account_->GroupOf(Origin::kGeneratedPair, /*stored=*/true);
    account_->Ask(group);
    account_->MadeWithoutMark(group);
  }

  absl::StatusOr<Key> KeyFor(const Task& task, KeyKind kind,
                             const std::function<void()>& on_key,
                             size_t index) {
    Key key;
    if (kind == KeyKind::kSecret) key.secret = RandomBytes(task.key_bits / 8);
    if (kind == KeyKind::kNone || kind == KeyKind::kSecret) return key;
    std::optional<Pacer::InRequest> unpaced;  // Where it only computes.
    if (!on_key) unpaced.emplace();
    const CallScope scope(kProviderCall, /*slow=*/true);
    SharedKey& pair = pairs_[{task.key_bits, task.parameter_set, index}];
    if (pair == nullptr) {
      if (on_key) on_key();
      ASSIGN_OR_RETURN(pair, GeneratePair(task, properties_));
    }
    key.pair = pair;
    if (kind == KeyKind::kPairAndPeer) {
      if (on_key) on_key();
      ASSIGN_OR_RETURN(key.peer, GeneratePair(task, properties_));
      ASSIGN_OR_RETURN(key.secret, SharedSecret(key.peer, key.pair));
    }
    return key;
  }

  std::string provider_;
  std::string properties_;
  const bool may_make_keys_;
  KeyAccount* const account_;
  bool foreign_ = false;
  std::map<std::tuple<int, std::string, size_t>, SharedKey> pairs_;
};

absl::Status CheckMakeKeys(const std::string& value) {
  return value == "yes" || value == "no"
             ? absl::OkStatus()
             : UsageError("unknown make-keys ", Quoted(value),
                          "; give yes or no");
}

std::unique_ptr<KeySource> NewSource(const SourceSpec& spec,
                                     const SourceResources& resources) {
  return std::make_unique<OpensslSource>(spec, resources.account);
}

}  // namespace

}  // namespace p11bench::openssl

namespace p11bench {

const SourceDescriptor& OpensslDescriptor() {
  static const auto& descriptor =
      *new SourceDescriptor{.kind = "openssl",
                            .help = "libcrypto in process.",
                            .traits = SourceDescriptor::kInProcess,
                            .options = {{"provider"},
                                        {"properties"},
                                        {"make-keys", &openssl::CheckMakeKeys}},
                            .create = &openssl::NewSource};
  return descriptor;
}

}  // namespace p11bench
