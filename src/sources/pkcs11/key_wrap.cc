#include "src/sources/pkcs11/key_wrap.h"

#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/sources/pkcs11/algorithms.h"

namespace p11bench::pkcs11 {
namespace {

absl::StatusOr<Scheme> BuildOaepWrap(const Context& context, const Task& task) {
  ASSIGN_OR_RETURN(const CaseKey key,
                   context.keys.PairToOpen(task, CKA_UNWRAP));
  ASSIGN_OR_RETURN(const std::shared_ptr<WrapTarget> target,
                   TargetFor(context, task, key));
  VariantSearch variants(task);
  TryWrap(context, task, key,
          {CKM_RSA_PKCS_OAEP, OaepWith(task.oaep_hash), target}, "OAEP",
          VariantSearch::kStandard, variants);
  return std::move(variants).Result();
}

}  // namespace

const Implementation kOaepWrap = {.build = &BuildOaepWrap};

absl::StatusOr<std::shared_ptr<WrapTarget>> WrapTarget::Create(
    const Context& context, size_t bytes, bool on_token_too) {
  auto target = std::make_shared<WrapTarget>();
  target->secret = std::make_shared<const Bytes>(RandomBytes(bytes));
  if (!on_token_too) return target;
  const Attributes attributes = context.keys.SecretTemplate(
      IsAesSize(bytes) ? CKK_AES : CKK_GENERIC_SECRET, {CKA_EXTRACTABLE},
      /*on_token=*/false);
  absl::StatusOr<KeyStore::NewKey> key =
      context.keys.Import(attributes, *target->secret);
  RETURN_IF_ERROR(Annotate(key.status(),
                           "the key to be wrapped cannot be put on the token"));
  target->key = *std::move(key);
  return target;
}

absl::StatusOr<std::shared_ptr<WrapTarget>> TargetFor(const Context& context,
                                                      const Task& task,
                                                      const CaseKey& key) {
  return WrapTarget::Create(context, task.payload_bytes,
                            !task.Consumes() || !key.known);
}

KeyWrap::KeyWrap(Session& session, const CaseKey& key,
                 const WrapSettings& settings)
    : TokenPrimitive(session, key), settings_(settings) {}

CK_MECHANISM KeyWrap::WrapMechanism() {
  if (settings_.mechanism == CKM_RSA_PKCS_OAEP)
    return Mechanism(settings_.mechanism, settings_.oaep);
  if (settings_.mechanism != CKM_RSA_AES_KEY_WRAP)
    return Mechanism(settings_.mechanism);
  rsa_aes_ = {256, &settings_.oaep};
  return Mechanism(settings_.mechanism, rsa_aes_);
}

Outcome KeyWrap::Produce(ByteView /*input*/, Message& output) {
  CK_OBJECT_HANDLE key = 0;
  RETURN_IF_FAILED(public_key_.Resolve(session_, key));
  return session_.Wrap(WrapMechanism(), key, settings_.target->handle(),
                       output.storage, output.size);
}

Outcome KeyWrap::Consume(ByteView /*input*/, const Message& message) {
  CK_OBJECT_HANDLE key = 0;
  RETURN_IF_FAILED(private_key_.Resolve(session_, key));
  KeyTemplate& from = settings_.result.key_template;
  return MakeObject(from, [&](CK_OBJECT_HANDLE& made) {
    return session_.Unwrap(WrapMechanism(), key, message.bytes(),
                           from.attributes(), made);
  });
}

Outcome KeyWrap::Confirm(ByteView input, const Message& /*message*/) {
  Fingerprint print;
  RETURN_IF_FAILED(
      settings_.result.TakeFingerprint(session_, last_made(), print));
  return print == Fingerprint::Of(print.method, input)
             ? Outcome{}
             : Outcome::Wrong(
                   "an unwrapped key differs from the one that was wrapped");
}

std::vector<ResultKey> UnwrapWays(const Context& context, const Task& task,
                                  const CaseKey& key) {
  std::vector<ResultKey> ways = ResultKey::Ways(
      context, Origin::kUnwrapped, task.payload_bytes, /*may_be_aes=*/true);
  if (!task.Consumes() && key.known && key.known->has_private) ways.resize(1);
  return ways;
}

void TryWrap(const Context& context, const Task& task, const CaseKey& key,
             WrapSettings settings, const std::string& name,
             VariantSearch::Kind kind, VariantSearch& variants) {
  for (const ResultKey& way : UnwrapWays(context, task, key)) {
    settings.result = way;
    variants.Try(name, std::max(kind, task.Consumes() ? way.kind : kind), [&] {
      Scheme scheme = NewWrapScheme<KeyWrap>(context, task, key, settings);
      if (settings.mechanism == CKM_RSA_AES_KEY_WRAP)
        scheme.variant["wrap"] = "native";
      return scheme;
    });
  }
}

}  // namespace p11bench::pkcs11
