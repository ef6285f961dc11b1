// RSA-AES key wrap: CKM_RSA_AES_KEY_WRAP, or the same bytes composed from a
// fresh AES-256 key, OAEP and RFC 5649.

#include "absl/strings/str_format.h"
#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/sources/pkcs11/aes_wrap.h"
#include "src/sources/pkcs11/algorithms.h"
#include "src/sources/pkcs11/key_wrap.h"

namespace p11bench::pkcs11 {
namespace {

constexpr size_t kTransportKeyBytes = 32;

struct ComposedSettings : WrapSettings {
  CK_MECHANISM_TYPE aes_wrap = 0;
  size_t modulus_bytes = 0;
  KeyTemplate fresh_key;
  KeyTemplate unwrapped_key;
};

class ComposedWrap final : public KeyWrap {
 public:
  ComposedWrap(Session& session, const CaseKey& key,
               const ComposedSettings& settings)
      : KeyWrap(session, key, settings),
        aes_wrap_(settings.aes_wrap),
        modulus_bytes_(settings.modulus_bytes),
        fresh_key_(settings.fresh_key),
        unwrapped_key_(settings.unwrapped_key) {}

  Outcome Produce(ByteView /*input*/, Message& output) override {
    CK_OBJECT_HANDLE key = 0;
    RETURN_IF_FAILED(public_key_.Resolve(session_, key));
    CK_MECHANISM generation = Mechanism(CKM_AES_KEY_GEN);
    RETURN_IF_FAILED(MakeObject(fresh_key_, [&](CK_OBJECT_HANDLE& made) {
      Attributes& attributes = fresh_key_.attributes();
      return SESSION_WORK(session_, C_GenerateKey, &generation,
                          attributes.data(), attributes.size(), &made);
    }));
    const std::span<uint8_t> out = output.storage;
    size_t head = 0;
    RETURN_IF_FAILED(session_.Wrap(WrapMechanism(), key, last_made(),
                                   out.first(modulus_bytes_), head));
    RETURN_IF_FAILED(session_.Wrap(Mechanism(aes_wrap_), last_made(),
                                   settings_.target->handle(),
                                   out.subspan(head), output.size));
    output.size += head;
    return {};
  }

  Outcome Consume(ByteView /*input*/, const Message& message) override {
    if (message.size <= modulus_bytes_)
      return Outcome::Wrong("a wrapped key has the wrong length");
    CK_OBJECT_HANDLE key = 0;
    RETURN_IF_FAILED(private_key_.Resolve(session_, key));
    RETURN_IF_FAILED(MakeObject(unwrapped_key_, [&](CK_OBJECT_HANDLE& made) {
      return session_.Unwrap(WrapMechanism(), key,
                             message.bytes().first(modulus_bytes_),
                             unwrapped_key_.attributes(), made);
    }));
    const CK_OBJECT_HANDLE transport = last_made();
    KeyTemplate& from = settings_.result.key_template;
    return MakeObject(from, [&](CK_OBJECT_HANDLE& made) {
      return session_.Unwrap(Mechanism(aes_wrap_), transport,
                             message.bytes().subspan(modulus_bytes_),
                             from.attributes(), made);
    });
  }

 private:
  const CK_MECHANISM_TYPE aes_wrap_;
  const size_t modulus_bytes_;
  KeyTemplate fresh_key_;
  KeyTemplate unwrapped_key_;
};

void TryComposed(const Context& context, const Task& task, const CaseKey& key,
                 const std::shared_ptr<WrapTarget>& target,
                 VariantSearch& variants) {
  ComposedSettings settings;
  settings.mechanism = CKM_RSA_PKCS_OAEP;
  settings.oaep = OaepWith(task.oaep_hash);
  settings.target = target;
  settings.modulus_bytes = task.key_bits / 8;
  settings.fresh_key =
      KeyTemplate(context.token.inventory(), Origin::kGeneratedSecret,
                  context.keys
                      .SecretTemplate(CKK_AES, {CKA_WRAP, CKA_EXTRACTABLE},
                                      /*on_token=*/false)
                      .Number(CKA_VALUE_LEN, kTransportKeyBytes));
  std::optional<absl::StatusOr<CK_MECHANISM_TYPE>> aes_wrap;
  const std::vector<ResultKey> results = UnwrapWays(context, task, key);
  std::vector<ResultKey> transports =
      ResultKey::Ways(context, Origin::kUnwrapped, kTransportKeyBytes,
                      /*may_be_aes=*/true, {CKA_UNWRAP});
  // It is never read, so it need not be readable.
  std::erase_if(transports, [](const ResultKey& way) {
    return way.method == Fingerprint::Method::kValue;
  });
  transports.resize(std::min(transports.size(), results.size()));
  for (const ResultKey& transport : transports) {
    for (const ResultKey& result : results) {
      variants.Try(
          "composed", task.Consumes() ? result.kind : VariantSearch::kStandard,
          [&]() -> absl::StatusOr<Scheme> {
            if (!aes_wrap)
              aes_wrap =
                  FindAesWrap(context, /*padded=*/true, task.payload_bytes);
            RETURN_IF_ERROR(aes_wrap->status());
            settings.aes_wrap = **aes_wrap;
            settings.unwrapped_key = transport.key_template;
            settings.result = result;
            Scheme scheme =
                NewWrapScheme<ComposedWrap>(context, task, key, settings);
            scheme.makes_objects = true;
            scheme.variant["wrap"] = "composed";
            scheme.variant["aes_wrap"] =
                absl::StrFormat("0x%X", settings.aes_wrap);
            return scheme;
          });
    }
  }
}

// Some modules take any hash for the native wrap, and compute SHA-1.
bool IgnoresHash(const Context& context, Task task, const CaseKey& key,
                 const WrapSettings& native) {
  if (std::exchange(task.oaep_hash, "sha1") == "sha1") return false;
  VariantSearch as_sha1(task);
  TryWrap(context, task, key, native, "native", VariantSearch::kStandard,
          as_sha1);
  return std::move(as_sha1).Result().ok();
}

absl::StatusOr<Scheme> BuildRsaAesWrap(const Context& context,
                                       const Task& task) {
  ASSIGN_OR_RETURN(const CaseKey key,
                   context.keys.PairToOpen(task, CKA_UNWRAP));
  ASSIGN_OR_RETURN(const std::shared_ptr<WrapTarget> target,
                   TargetFor(context, task, key));
  const WrapSettings settings{CKM_RSA_AES_KEY_WRAP, OaepWith(task.oaep_hash),
                              target};
  VariantSearch natives(task);
  TryWrap(context, task, key, settings, "native", VariantSearch::kStandard,
          natives);
  absl::StatusOr<Scheme> native = std::move(natives).Result();
  if (native.ok()) return native;
  if (!absl::IsUnimplemented(native.status()) &&
      !absl::IsAborted(native.status()) &&
      IgnoresHash(context, task, key, settings))
    native = Unsupported("it computes SHA-1, whatever hash it is asked for");
  VariantSearch variants(task);
  variants.Try("native", VariantSearch::kStandard, [&] { return native; });
  TryComposed(context, task, key, target, variants);
  ASSIGN_OR_RETURN(Scheme scheme, std::move(variants).Result());
  scheme.fallbacks["a composed RSA-AES wrap"] =
      std::string(native.status().message());
  return scheme;
}

}  // namespace

const Implementation kRsaAesWrap = {.build = &BuildRsaAesWrap};

}  // namespace p11bench::pkcs11
