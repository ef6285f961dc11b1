#include "tests/fake_hsm/templates.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

#include "tests/fake_hsm/login.h"
#include "tests/fake_hsm/objects.h"
#include "tests/fake_hsm/settings.h"

namespace fake_hsm {
namespace {

constexpr CK_ATTRIBUTE_TYPE kUsageLimit = 0x80000200;

std::atomic<CK_OBJECT_HANDLE> half_made = CK_INVALID_HANDLE;  // The latest.

ByteView Value(const Template& attributes, CK_ATTRIBUTE_TYPE type) {
  const auto found = std::ranges::find(attributes, type, &CK_ATTRIBUTE::type);
  return found == attributes.end()
             ? ByteView()
             : ByteView(static_cast<CK_BYTE*>(found->pValue),
                        found->ulValueLen);
}

void Put(Template& attributes, CK_ATTRIBUTE attribute) {
  std::erase_if(attributes, [&](const CK_ATTRIBUTE& each) {
    return each.type == attribute.type;
  });
  attributes.push_back(attribute);
}

CK_ATTRIBUTE Text(CK_ATTRIBUTE_TYPE type, ByteView text) {
  return {type, const_cast<CK_BYTE*>(text.data()), text.size()};
}

CK_RV Check(const Session& session, KeyKind kind, const Template& attributes) {
  const Settings& settings = GetSettings();
  const ByteView id = Value(attributes, CKA_ID);
  const bool needs_token =
      (kind == KeyKind::kSecret && settings.secrets_need_token) ||
      (kind == KeyKind::kPrivateHalf && settings.pairs_need_token);
  if ((needs_token && Find<CK_BBOOL>(attributes, CKA_TOKEN) != kTrue) ||
      id.size() > settings.max_id ||
      (kind == KeyKind::kPublicHalf && settings.no_public_derive &&
       Find<CK_BBOOL>(attributes, CKA_DERIVE) == kTrue))
    return CKR_ATTRIBUTE_VALUE_INVALID;
  if (kind == KeyKind::kSecret && settings.hmac_key_types &&
      Find<CK_KEY_TYPE>(attributes, CKA_KEY_TYPE) == CKK_GENERIC_SECRET)
    return CKR_TEMPLATE_INCONSISTENT;
  return settings.unique_ids &&
                 !FindAll(session.handle, {Text(CKA_ID, id)}).empty()
             ? CKR_ATTRIBUTE_VALUE_INVALID
             : CKR_OK;
}

void Overwrite(CK_ATTRIBUTE& attribute, CK_ULONG number) {
  if (attribute.pValue != nullptr && attribute.ulValueLen >= sizeof(number))
    std::memcpy(attribute.pValue, &number, sizeof(number));
  attribute.ulValueLen = sizeof(number);
}

}  // namespace

CK_RV ApplyTemplateRules(const Session& session, KeyKind kind,
                         Template& attributes) {
  FAKE_HSM_RETURN_IF_ERROR(Check(session, kind, attributes));
  const Settings& settings = GetSettings();
  const bool is_half =
      kind == KeyKind::kPublicHalf || kind == KeyKind::kPrivateHalf;
  if (settings.store_all || (settings.store_pairs && is_half))
    Put(attributes, Attribute(CKA_TOKEN, kTrue));
  // SoftHSM would let a key do whatever its template does not forbid.
  if (settings.single_purpose && kind == KeyKind::kPrivateHalf &&
      !Find<CK_BBOOL>(attributes, CKA_UNWRAP))
    Put(attributes, Attribute(CKA_UNWRAP, kFalse));
  if (settings.nameless_public && kind == KeyKind::kPublicHalf) {
    Put(attributes, Text(CKA_ID, {}));
    Put(attributes, Text(CKA_LABEL, {}));
  }
  if (!settings.one_name && !settings.own_names) return CKR_OK;
  // The public half's template comes first, and the private half shares this.
  thread_local Bytes own_name;
  if (kind != KeyKind::kPrivateHalf) {
    own_name = RandomBytes(12);
    for (CK_BYTE& letter : own_name) letter = 'a' + letter % 26;
  }
  ByteView name = Value(attributes, CKA_ID);
  if (name.empty()) name = Value(attributes, CKA_LABEL);
  if (name.empty() || settings.own_names) name = own_name;
  Put(attributes, Text(CKA_ID, name));
  Put(attributes, Text(CKA_LABEL, name));
  return CKR_OK;
}

CK_RV GetAttributeValue(Session& session, CK_OBJECT_HANDLE object,
                        CK_ATTRIBUTE* attributes, CK_ULONG size) {
  const Settings& settings = GetSettings();
  const Key key{session.handle, object};
  if (size == 1 && attributes->type == kUsageLimit &&
      settings.usage_limit != kUnlimited && IsForeign(key)) {
    Overwrite(*attributes, settings.usage_limit);
    return CKR_OK;
  }
  FAKE_HSM_RETURN_IF_ERROR(WithOwnCodeForGone(
      Backend().C_GetAttributeValue(session.handle, object, attributes, size)));
  if (!settings.aes_reads_generic ||
      ReadAttribute<CK_KEY_TYPE>(key, CKA_KEY_TYPE) != CKK_AES)
    return CKR_OK;
  for (CK_ATTRIBUTE& attribute : std::span(attributes, size)) {
    if (attribute.type == CKA_KEY_TYPE)
      Overwrite(attribute, CKK_GENERIC_SECRET);
    if (attribute.type == CKA_VALUE_LEN) Overwrite(attribute, 0);
  }
  return CKR_OK;
}

CK_RV SetAttributeValue(Session& session, CK_OBJECT_HANDLE object,
                        CK_ATTRIBUTE* attributes, CK_ULONG size) {
  FAKE_HSM_RETURN_IF_ERROR(CheckRoleMayWrite());
  CountIfForeign({session.handle, object});
  Template changes(attributes, attributes + size);
  if (GetSettings().one_name) {
    if (size != 1 || attributes->type != CKA_ID) return CKR_ATTRIBUTE_READ_ONLY;
    changes.push_back(Text(CKA_LABEL, Value(changes, CKA_ID)));
  }
  FAKE_HSM_RETURN_IF_ERROR(WithOwnCodeForGone(Backend().C_SetAttributeValue(
      session.handle, object, changes.data(), changes.size())));
  RecordChange({session.handle, object});
  return CKR_OK;
}

CK_RV FindObjectsInit(Session& session, CK_ATTRIBUTE* attributes,
                      CK_ULONG size) {
  static constexpr CK_KEY_TYPE kAes = CKK_AES;
  static constexpr CK_KEY_TYPE kGeneric = CKK_GENERIC_SECRET;
  Template search(attributes, attributes + size);
  if (GetSettings().aes_reads_generic) {
    const auto type = Find<CK_KEY_TYPE>(search, CKA_KEY_TYPE);
    if (type == kAes || type == kGeneric)
      Put(search, Attribute(CKA_KEY_TYPE, type == kAes ? kGeneric : kAes));
  }
  return Backend().C_FindObjectsInit(session.handle, search.data(),
                                     search.size());
}

CK_RV FindObjects(Session& session, CK_OBJECT_HANDLE* found, CK_ULONG room,
                  CK_ULONG* size) {
  for (*size = 0; *size < room;) {
    CK_ULONG one = 0;
    FAKE_HSM_RETURN_IF_ERROR(
        Backend().C_FindObjects(session.handle, found + *size, 1, &one));
    if (one == 0) break;
    if (found[*size] != half_made) ++*size;
  }
  return CKR_OK;
}

void LeaveHalfMade(Key key) {
  half_made = key.handle;
  static constexpr std::array<CK_BYTE, 1> kAny{};
  Template empty = {Text(CKA_LABEL, {kAny.data(), 0}),
                    Text(CKA_ID, {kAny.data(), 0})};
  Backend().C_SetAttributeValue(key.session, key.handle, empty.data(),
                                empty.size());
  RecordChange(key);
}

void ForgetHalfMade() { half_made = CK_INVALID_HANDLE; }

}  // namespace fake_hsm
