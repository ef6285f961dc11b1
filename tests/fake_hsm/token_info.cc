#include "tests/fake_hsm/token_info.h"

#include <algorithm>
#include <string>

#include "tests/fake_hsm/backend.h"
#include "tests/fake_hsm/login.h"
#include "tests/fake_hsm/objects.h"
#include "tests/fake_hsm/settings.h"

namespace fake_hsm {
namespace {

void SetPadded(std::span<CK_BYTE> field, std::string text) {
  text.resize(field.size(), GetSettings().nul_padding ? '\0' : ' ');
  std::copy(text.begin(), text.end(), field.begin());
}

// No setting removes the word, so results from the fake never pass for real.
std::string MarkedFake(const std::string& text) { return "Fake " + text; }

}  // namespace

CK_RV GetInfo(CK_INFO* info) {
  FAKE_HSM_RETURN_IF_ERROR(Backend().C_GetInfo(info));
  SetPadded(info->manufacturerID, MarkedFake(GetSettings().manufacturer));
  SetPadded(info->libraryDescription, MarkedFake("HSM for tests"));
  if (GetSettings().post_quantum) info->cryptokiVersion = {3, 2};
  return CKR_OK;
}

CK_RV GetSlotInfo(CK_SLOT_ID slot, CK_SLOT_INFO* info) {
  FAKE_HSM_RETURN_IF_ERROR(Backend().C_GetSlotInfo(slot, info));
  const Settings& settings = GetSettings();
  SetPadded(info->manufacturerID, MarkedFake(settings.manufacturer));
  SetPadded(info->slotDescription, settings.slot_description);
  if (settings.hardware_slot) info->flags |= CKF_HW_SLOT;
  return CKR_OK;
}

CK_RV GetTokenInfo(CK_SLOT_ID slot, CK_TOKEN_INFO* info) {
  FAKE_HSM_RETURN_IF_ERROR(Backend().C_GetTokenInfo(slot, info));
  const Settings& settings = GetSettings();
  SetPadded(info->manufacturerID, MarkedFake(settings.manufacturer));
  SetPadded(info->model, MarkedFake(settings.model));
  std::string label(std::begin(info->label), std::end(info->label));
  SetPadded(info->label, label.erase(label.find_last_not_of(' ') + 1));
  if (!settings.serial.empty()) SetPadded(info->serialNumber, settings.serial);
  if (settings.max_sessions != kUnlimited && !settings.hide_max_sessions) {
    info->ulMaxSessionCount = settings.max_sessions;
    info->ulMaxRwSessionCount = settings.max_sessions;
  }
  if (settings.max_objects != kUnlimited && !settings.hide_memory) {
    constexpr CK_ULONG kObjectSize = 256;
    info->ulTotalPublicMemory = settings.max_objects * kObjectSize;
    info->ulTotalPrivateMemory = info->ulTotalPublicMemory;
    info->ulFreePublicMemory = RoomLeft() * kObjectSize;
    info->ulFreePrivateMemory = info->ulFreePublicMemory;
  }
  info->flags |= PinFlags();
  if (settings.hide_pin_flags)
    info->flags &= ~(CKF_USER_PIN_COUNT_LOW | CKF_USER_PIN_FINAL_TRY |
                     CKF_USER_PIN_LOCKED);
  return CKR_OK;
}

}  // namespace fake_hsm
