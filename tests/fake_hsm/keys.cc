#include "tests/fake_hsm/keys.h"

#include "tests/fake_hsm/backend.h"
#include "tests/fake_hsm/login.h"
#include "tests/fake_hsm/mechanisms.h"
#include "tests/fake_hsm/post_quantum.h"
#include "tests/fake_hsm/settings.h"
#include "tests/fake_hsm/templates.h"

namespace fake_hsm {
namespace {

// Checks and completes the template of a new secret or private key.
CK_RV ApplyKeyRules(const Session& session, KeyKind kind,
                    Template& attributes) {
  FAKE_HSM_RETURN_IF_ERROR(CheckRoleMayWrite());
  FAKE_HSM_RETURN_IF_ERROR(ApplyTemplateRules(session, kind, attributes));
  if (!GetSettings().sensitive_keys_only) return CKR_OK;
  const auto sensitive = Find<CK_BBOOL>(attributes, CKA_SENSITIVE);
  if (sensitive == kFalse) return CKR_ATTRIBUTE_VALUE_INVALID;
  if (!sensitive) attributes.push_back(Attribute(CKA_SENSITIVE, kTrue));
  return CKR_OK;
}

CK_RV CheckMlKem(const CK_MECHANISM* mechanism) {
  FAKE_HSM_RETURN_IF_ERROR(CheckMechanism(mechanism));
  return mechanism->mechanism == kMlKem && OffersPostQuantum()
             ? CKR_OK
             : CKR_MECHANISM_INVALID;
}

}  // namespace

CK_RV CreateObject(Session& session, Template attributes,
                   CK_OBJECT_HANDLE* object) {
  FAKE_HSM_RETURN_IF_ERROR(CheckRoleMayWrite());
  const auto object_class = Find<CK_OBJECT_CLASS>(attributes, CKA_CLASS);
  if (object_class == CKO_SECRET_KEY || object_class == CKO_PRIVATE_KEY) {
    if (GetSettings().no_plaintext_import) return CKR_TEMPLATE_INCONSISTENT;
    FAKE_HSM_RETURN_IF_ERROR(
        ApplyKeyRules(session, KeyKind::kSecret, attributes));
  } else {
    if (GetSettings().no_public_import) return CKR_DATA_INVALID;
    FAKE_HSM_RETURN_IF_ERROR(
        ApplyTemplateRules(session, KeyKind::kPublic, attributes));
  }
  return Backend().C_CreateObject(session.handle, attributes.data(),
                                  attributes.size(), object);
}

CK_RV GenerateKey(Session& session, CK_MECHANISM* mechanism,
                  Template attributes, CK_OBJECT_HANDLE* key) {
  FAKE_HSM_RETURN_IF_ERROR(CheckMechanism(mechanism));
  FAKE_HSM_RETURN_IF_ERROR(
      ApplyKeyRules(session, KeyKind::kSecret, attributes));
  return Backend().C_GenerateKey(session.handle, mechanism, attributes.data(),
                                 attributes.size(), key);
}

CK_RV GenerateKeyPair(Session& session, CK_MECHANISM* mechanism,
                      Template public_template, Template private_template,
                      CK_OBJECT_HANDLE* public_key,
                      CK_OBJECT_HANDLE* private_key) {
  FAKE_HSM_RETURN_IF_ERROR(CheckMechanism(mechanism));
  FAKE_HSM_RETURN_IF_ERROR(
      ApplyTemplateRules(session, KeyKind::kPublicHalf, public_template));
  FAKE_HSM_RETURN_IF_ERROR(
      ApplyKeyRules(session, KeyKind::kPrivateHalf, private_template));
  const CK_MECHANISM_TYPE type = mechanism->mechanism;
  if ((type == kMlDsaKeyPairGen || type == kMlKemKeyPairGen) &&
      OffersPostQuantum()) {
    return GeneratePostQuantumPair(session.handle, type, public_template,
                                   private_template, public_key, private_key);
  }
  CK_MECHANISM standard = *mechanism;
  if (IsFipsRsaKeyGeneration(type))
    standard.mechanism = CKM_RSA_PKCS_KEY_PAIR_GEN;
  return Backend().C_GenerateKeyPair(
      session.handle, &standard, public_template.data(), public_template.size(),
      private_template.data(), private_template.size(), public_key,
      private_key);
}

CK_RV WrapKey(Session& session, CK_MECHANISM* mechanism,
              CK_OBJECT_HANDLE wrapping_key, CK_OBJECT_HANDLE key,
              CK_BYTE* output, CK_ULONG* output_length) {
  if (output_length == nullptr) return CKR_ARGUMENTS_BAD;
  Transform wrap;
  FAKE_HSM_RETURN_IF_ERROR(ChooseTransform(
      mechanism, Use::kWrap, {session.handle, wrapping_key}, wrap));
  if (!wrap)
    return Backend().C_WrapKey(session.handle, mechanism, wrapping_key, key,
                               output, output_length);
  Bytes secret;
  Bytes wrapped;
  FAKE_HSM_RETURN_IF_ERROR(ExportSecret({session.handle, key}, secret));
  const CK_RV code = wrap(secret, wrapped);
  if (code != CKR_OK)
    return code == CKR_DATA_LEN_RANGE ? CKR_KEY_SIZE_RANGE : code;
  return Deliver(wrapped, output, output_length);
}

CK_RV UnwrapKey(Session& session, CK_MECHANISM* mechanism,
                CK_OBJECT_HANDLE unwrapping_key, std::span<CK_BYTE> wrapped,
                Template attributes, CK_OBJECT_HANDLE* key) {
  Transform unwrap;
  FAKE_HSM_RETURN_IF_ERROR(ChooseTransform(
      mechanism, Use::kUnwrap, {session.handle, unwrapping_key}, unwrap));
  FAKE_HSM_RETURN_IF_ERROR(
      ApplyKeyRules(session, KeyKind::kSecret, attributes));
  if (!unwrap) {
    return Backend().C_UnwrapKey(session.handle, mechanism, unwrapping_key,
                                 wrapped.data(), wrapped.size(),
                                 attributes.data(), attributes.size(), key);
  }
  const Settings& settings = GetSettings();
  if (settings.kw_needs_value_len && settings.kw &&
      settings.kw->contains(mechanism->mechanism) &&
      !Find<CK_ULONG>(attributes, CKA_VALUE_LEN)) {
    return CKR_TEMPLATE_INCOMPLETE;
  }
  Bytes secret;
  const CK_RV code = unwrap(wrapped, secret);
  if (code == CKR_ENCRYPTED_DATA_INVALID) return CKR_WRAPPED_KEY_INVALID;
  if (code == CKR_ENCRYPTED_DATA_LEN_RANGE) return CKR_WRAPPED_KEY_LEN_RANGE;
  if (code != CKR_OK) return code;
  return ImportSecret(session.handle, attributes, secret, key);
}

CK_RV DeriveKey(Session& session, CK_MECHANISM* mechanism,
                CK_OBJECT_HANDLE base_key, Template attributes,
                CK_OBJECT_HANDLE* key) {
  FAKE_HSM_RETURN_IF_ERROR(CheckMechanism(mechanism));
  FAKE_HSM_RETURN_IF_ERROR(
      ApplyKeyRules(session, KeyKind::kDerived, attributes));
  return Backend().C_DeriveKey(session.handle, mechanism, base_key,
                               attributes.data(), attributes.size(), key);
}

CK_RV EncapsulateKey(Session& session, CK_MECHANISM* mechanism,
                     CK_OBJECT_HANDLE public_key, Template attributes,
                     CK_BYTE* output, CK_ULONG* output_length,
                     CK_OBJECT_HANDLE* key) {
  if (output_length == nullptr) return CKR_ARGUMENTS_BAD;
  FAKE_HSM_RETURN_IF_ERROR(CheckMlKem(mechanism));
  FAKE_HSM_RETURN_IF_ERROR(
      ApplyKeyRules(session, KeyKind::kDerived, attributes));
  Bytes ciphertext;
  Bytes secret;
  FAKE_HSM_RETURN_IF_ERROR(MlKemEncapsulate(public_key, ciphertext, secret));
  FAKE_HSM_RETURN_IF_ERROR(Deliver(ciphertext, output, output_length));
  return output == nullptr
             ? CKR_OK
             : ImportSecret(session.handle, attributes, secret, key);
}

CK_RV DecapsulateKey(Session& session, CK_MECHANISM* mechanism,
                     CK_OBJECT_HANDLE private_key, Template attributes,
                     ByteView ciphertext, CK_OBJECT_HANDLE* key) {
  FAKE_HSM_RETURN_IF_ERROR(CheckMlKem(mechanism));
  FAKE_HSM_RETURN_IF_ERROR(
      ApplyKeyRules(session, KeyKind::kDerived, attributes));
  Bytes secret;
  FAKE_HSM_RETURN_IF_ERROR(MlKemDecapsulate(private_key, ciphertext, secret));
  return ImportSecret(session.handle, attributes, secret, key);
}

CK_RV ReplaceWithWrongKey(Session& session, Template attributes,
                          CK_OBJECT_HANDLE* key) {
  FAKE_HSM_RETURN_IF_ERROR(
      ApplyKeyRules(session, KeyKind::kDerived, attributes));
  CK_ULONG size = ReadAttribute<CK_ULONG>({session.handle, *key}, CKA_VALUE_LEN)
                      .value_or(0);
  // SoftHSM does not record the length of a key that it unwrapped.
  if (size == 0) size = 32;
  FAKE_HSM_RETURN_IF_ERROR(Backend().C_DestroyObject(session.handle, *key));
  return ImportSecret(session.handle, attributes, RandomBytes(size), key);
}

}  // namespace fake_hsm
