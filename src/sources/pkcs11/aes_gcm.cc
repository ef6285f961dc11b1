// AES-GCM, with each of the ways in which modules treat the IV.

#include <algorithm>
#include <memory>
#include <utility>

#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/crypto/verification.h"
#include "src/sources/pkcs11/algorithms.h"
#include "src/sources/pkcs11/implementation.h"

namespace p11bench::pkcs11 {
namespace {

constexpr size_t kGcmTagBytes = 16;

enum class IvStyle { kCaller, kAppended, kPrepended, kInPlace };

struct GcmDialect {
  const char* name;
  IvStyle style;
  CK_MECHANISM_TYPE mechanism;
  size_t iv_bytes;
};

constexpr GcmDialect kGcmDialects[] = {
    {"caller", IvStyle::kCaller, CKM_AES_GCM, 12},
    {"caller", IvStyle::kCaller, kLunaOldAesGcm, 12},
    {"appended", IvStyle::kAppended, CKM_AES_GCM, 16},
    {"appended", IvStyle::kAppended, CKM_AES_GCM, 12},
    {"in-place", IvStyle::kInPlace, CKM_AES_GCM, 12},
    {"in-place", IvStyle::kInPlace, kGoogleAesGcm, 12},
    {"prepended", IvStyle::kPrepended, kCloudHsmAesGcm, 12},
    {"prepended", IvStyle::kPrepended, CKM_AES_GCM, 12},
    {"prepended", IvStyle::kPrepended, CKM_AES_GCM, 16},
};

struct GcmSettings {
  GcmDialect dialect;
  bool short_layout;
  std::shared_ptr<const Bytes> aad;
  size_t payload_bytes;
  bool on_trial;  // A module that plainly has another dialect is not at fault.
};

class TokenGcm : public Cipher<TokenPrimitive> {
 public:
  TokenGcm(Session& session, const CaseKey& key, const GcmSettings& settings)
      : Cipher(session, key),
        dialect_(settings.dialect),
        short_layout_(settings.short_layout),
        on_trial_(settings.on_trial),
        aad_(settings.aad) {
    if (dialect_.style == IvStyle::kPrepended)
      joined_.resize(dialect_.iv_bytes + settings.payload_bytes + kGcmTagBytes);
  }

  Outcome Produce(ByteView input, Message& output) override {
    CK_OBJECT_HANDLE key = 0;
    RETURN_IF_FAILED(public_key_.Resolve(session_, key));
    const IvStyle style = dialect_.style;
    const size_t iv_bytes = output.iv_size = dialect_.iv_bytes;
    const bool in_output =
        style == IvStyle::kAppended || style == IvStyle::kPrepended;
    output.iv = {};
    if (style == IvStyle::kCaller) ivs_.Next(output.iv);
    // The module gets a copy, so that one which overwrites it is found out.
    iv_ = output.iv;
    RETURN_IF_FAILED(Encrypt(GcmMechanism(in_output ? 0 : iv_bytes), key, input,
                             output.storage, output.size));

    const size_t sealed = input.size() + kGcmTagBytes;
    if (on_trial_ && style == IvStyle::kCaller &&
        (iv_ != output.iv || output.size == sealed + 12 ||
         output.size == sealed + 16))
      return {"C_Encrypt chose its own IV", CKR_MECHANISM_PARAM_INVALID};
    if (output.size != sealed + (in_output ? iv_bytes : 0))
      return Outcome::Wrong("a ciphertext has the wrong length");
    output.size = sealed;
    output.offset = style == IvStyle::kPrepended ? iv_bytes : 0;
    if (in_output)
      std::copy_n(
          output.storage.begin() + (style == IvStyle::kAppended ? sealed : 0),
          iv_bytes, output.iv.begin());
    if (style == IvStyle::kInPlace) output.iv = iv_;
    return style != IvStyle::kCaller && output.iv == IvCounter::Iv{}
               ? Outcome::Wrong("the module did not choose an IV")
               : Outcome{};
  }

  Outcome Consume(ByteView /*input*/, const Message& message) override {
    CK_OBJECT_HANDLE key = 0;
    RETURN_IF_FAILED(private_key_.Resolve(session_, key));
    iv_ = message.iv;
    if (!joined_.empty())
      std::copy_n(message.bytes().begin(), message.size,
                  std::copy_n(iv_.begin(), message.iv_size, joined_.begin()));
    return Decrypt(GcmMechanism(joined_.empty() ? message.iv_size : 0), key,
                   joined_.empty() ? message.bytes() : joined_, opened_,
                   opened_size_);
  }

 private:
  CK_MECHANISM GcmMechanism(size_t iv_bytes) {
    CK_BYTE* const iv = iv_bytes > 0 ? iv_.data() : nullptr;
    CK_BYTE* const aad = aad_->empty() ? nullptr : Input(aad_->data());
    if (short_layout_) {
      short_parameters_ = {iv, iv_bytes, aad, aad_->size(), 8 * kGcmTagBytes};
      return Mechanism(dialect_.mechanism, short_parameters_);
    }
    // The specification says to ignore ulIvBits, but Luna reads it.
    parameters_ = {iv,  iv_bytes,     8 * iv_bytes,
                   aad, aad_->size(), 8 * kGcmTagBytes};
    return Mechanism(dialect_.mechanism, parameters_);
  }

  const GcmDialect dialect_;
  const bool short_layout_;
  const bool on_trial_;
  const std::shared_ptr<const Bytes> aad_;
  GcmParameters parameters_{};
  ShortGcmParameters short_parameters_{};
  IvCounter ivs_;
  IvCounter::Iv iv_{};
  Bytes
      joined_;  // The IV and ciphertext together, where the module wants that.
};

// The message calls of PKCS#11 3.0, with the caller's IV.
class MessageGcm final : public Cipher<TokenPrimitive> {
 public:
  MessageGcm(Session& session, const CaseKey& key,
             std::shared_ptr<const Bytes> aad)
      : Cipher(session, key), aad_(std::move(aad)) {}
  ~MessageGcm() override { session_.EndMessages(); }

  Outcome Produce(ByteView input, Message& output) override {
    CK_OBJECT_HANDLE key = 0;
    RETURN_IF_FAILED(public_key_.Resolve(session_, key));
    ivs_.Next(output.iv);
    output.iv_size = IvCounter::kGcmBytes;
    GcmMessageParameters parameters = ParametersFor(output, input.size());
    RETURN_IF_FAILED(session_.CipherMessage(
        /*encrypt=*/true, key, parameters, *aad_, input,
        {output.storage.data(), input.size()}, output.size));
    if (output.size != input.size())
      return Outcome::Wrong("a ciphertext has the wrong length");
    output.size += kGcmTagBytes;
    return {};
  }

  Outcome Consume(ByteView /*input*/, const Message& message) override {
    CK_OBJECT_HANDLE key = 0;
    RETURN_IF_FAILED(private_key_.Resolve(session_, key));
    const ByteView ciphertext =
        message.bytes().first(message.size - kGcmTagBytes);
    GcmMessageParameters parameters = ParametersFor(message, ciphertext.size());
    return session_.CipherMessage(/*encrypt=*/false, key, parameters, *aad_,
                                  ciphertext, opened_, opened_size_);
  }

 private:
  GcmMessageParameters ParametersFor(const Message& message, size_t tag_at) {
    iv_ = message.iv;
    return {iv_.data(),
            message.iv_size,
            0,
            0,
            Input(message.storage.data() + tag_at),
            8 * kGcmTagBytes};
  }

  const std::shared_ptr<const Bytes> aad_;
  IvCounter ivs_;
  IvCounter::Iv iv_{};
};

absl::StatusOr<Scheme> BuildMessageGcm(const Context& context,
                                       const Task& task) {
  if (context.token.slot().module->functions_3_0 == nullptr)
    return Unsupported(
        "the module has no PKCS#11 3.0 interface, and so no message calls");
  ASSIGN_OR_RETURN(
      const CaseKey key,
      context.keys.Secret(task, CKK_AES, {CKA_ENCRYPT, CKA_DECRYPT}));
  const auto aad = std::make_shared<const Bytes>(RandomBytes(task.aad_bytes));
  Scheme scheme =
      NewScheme<MessageGcm>(context, {.task = task, .aad = aad}, key, aad);
  scheme.caller_chooses_iv = true;
  scheme.variant["gcm_iv"] = "caller";
  return scheme;
}

absl::StatusOr<Scheme> BuildGcm(const Context& context, const Task& task) {
  if (task.api == Api::kMessage) return BuildMessageGcm(context, task);
  ASSIGN_OR_RETURN(
      const CaseKey key,
      context.keys.Secret(task, CKK_AES, {CKA_ENCRYPT, CKA_DECRYPT}));
  const std::string chosen = context.spec.Option("gcm-iv");
  const bool automatic = chosen.empty() || chosen == "auto";
  const auto aad = std::make_shared<const Bytes>(RandomBytes(task.aad_bytes));
  bool short_layout = false;
  const auto scheme_for = [&](const Task& sized, const GcmDialect& dialect,
                              bool on_trial) -> absl::StatusOr<Scheme> {
    if (sized.is_streamed() && dialect.style == IvStyle::kPrepended)
      return Unsupported(
          "a payload over 64MiB cannot be streamed to a module that puts the "
          "IV in front");
    ASSIGN_OR_RETURN(
        Scheme scheme,
        NewCipherScheme<TokenGcm>(
            context, {.task = sized, .aad = aad, .iv_bytes = dialect.iv_bytes},
            key,
            GcmSettings{dialect, short_layout, aad,
                        static_cast<size_t>(sized.payload_bytes), on_trial}));
    scheme.caller_chooses_iv = dialect.style == IvStyle::kCaller;
    scheme.variant["gcm_iv"] = dialect.name;
    if (short_layout) scheme.variant["gcm_params"] = "40-byte";
    return scheme;
  };

  // The dialect is found with a small encryption, so that a cap on the payload
  // or a fault in decryption is reported as what it is. Where the caller's IV
  // works no other is tried, which spares a real key the all-zero one.
  Task small = task;
  small.operation = "encrypt";
  small.payload_bytes = 16;
  small.chunk_bytes = 0;
  const GcmDialect* found = nullptr;
  const auto search = [&] {
    VariantSearch variants(small);
    for (const GcmDialect& dialect : kGcmDialects) {
      if (!context.token.MayTry(dialect.mechanism) ||
          (!automatic && chosen != dialect.name))
        continue;
      variants.Try(dialect.name,
                   &dialect == kGcmDialects ? VariantSearch::kStandard
                                            : VariantSearch::kConvention,
                   [&] {
                     found = &dialect;
                     return scheme_for(small, dialect, automatic);
                   });
    }
    return std::move(variants).Result().status();
  };
  absl::Status status = search();
  // The other layout comes last, since a module that does not check the size
  // would take its numbers for pointers.
  if (absl::IsUnimplemented(status) &&
      CauseOf(status).code != "CKR_MECHANISM_INVALID") {
    short_layout = true;
    const absl::Status again = search();
    if (!absl::IsUnimplemented(again)) status = again;
  }
  RETURN_IF_ERROR(status);
  return scheme_for(task, *found, /*on_trial=*/false);
}

}  // namespace

const Implementation kGcm = {.build = &BuildGcm};

}  // namespace p11bench::pkcs11
