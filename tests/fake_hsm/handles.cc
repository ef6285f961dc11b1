#include "tests/fake_hsm/handles.h"

#include <mutex>
#include <tuple>
#include <unordered_map>
#include <vector>

namespace fake_hsm {
namespace {

using Handle = CK_OBJECT_HANDLE;
using List = CK_FUNCTION_LIST;

struct Handles {
  const List* backend = nullptr;
  std::mutex mutex;
  std::vector<Handle> real = {
      CK_INVALID_HANDLE};  // By the handle that is shown.
  std::unordered_map<Handle, Handle> shown;
  std::vector<Handle> freed;
};

Handles& Table() {
  static Handles& table = *new Handles;
  return table;
}

Handle Real(Handle shown) {
  const std::lock_guard lock(Table().mutex);
  return shown < Table().real.size() ? Table().real[shown] : CK_INVALID_HANDLE;
}

Handle Shown(Handle real) {
  Handles& table = Table();
  const std::lock_guard lock(table.mutex);
  const auto [entry, is_new] = table.shown.try_emplace(real, table.real.size());
  if (is_new && table.freed.empty()) {
    table.real.push_back(real);
  } else if (is_new) {
    entry->second = table.freed.back();
    table.freed.pop_back();
    table.real[entry->second] = real;
  }
  return entry->second;
}

// The arguments at kIn are handles, and the last kOut receive new ones.
template <auto kFunction, size_t kOut, size_t... kIn>
struct Translated {
  template <typename... Arguments>
  static CK_RV Call(Arguments... arguments) {
    std::tuple all(arguments...);
    ((std::get<kIn>(all) = Real(std::get<kIn>(all))), ...);
    FAKE_HSM_RETURN_IF_ERROR(std::apply(Table().backend->*kFunction, all));
    constexpr size_t kLast = sizeof...(Arguments) - 1;
    if constexpr (kOut > 1)
      *std::get<kLast - 1>(all) = Shown(*std::get<kLast - 1>(all));
    if constexpr (kOut > 0)
      *std::get<kLast>(all) = Shown(*std::get<kLast>(all));
    return CKR_OK;
  }
};

CK_RV Destroy(CK_SESSION_HANDLE session, Handle shown) {
  Handles& table = Table();
  const Handle real = Real(shown);
  FAKE_HSM_RETURN_IF_ERROR(table.backend->C_DestroyObject(session, real));
  const std::lock_guard lock(table.mutex);
  table.shown.erase(real);
  table.real[shown] = CK_INVALID_HANDLE;
  table.freed.push_back(shown);
  return CKR_OK;
}

CK_RV FindSome(CK_SESSION_HANDLE session, Handle* found, CK_ULONG room,
               CK_ULONG* size) {
  FAKE_HSM_RETURN_IF_ERROR(
      Table().backend->C_FindObjects(session, found, room, size));
  for (Handle& handle : std::span(found, *size)) handle = Shown(handle);
  return CKR_OK;
}

}  // namespace

const CK_FUNCTION_LIST* WithReusedHandles(const CK_FUNCTION_LIST* backend) {
  Table().backend = backend;
  static List list = *backend;
  list.C_CreateObject = Translated<&List::C_CreateObject, 1>::Call;
  list.C_CopyObject = Translated<&List::C_CopyObject, 1, 1>::Call;
  list.C_DestroyObject = Destroy;
  list.C_GetAttributeValue = Translated<&List::C_GetAttributeValue, 0, 1>::Call;
  list.C_SetAttributeValue = Translated<&List::C_SetAttributeValue, 0, 1>::Call;
  list.C_FindObjects = FindSome;
  list.C_EncryptInit = Translated<&List::C_EncryptInit, 0, 2>::Call;
  list.C_DecryptInit = Translated<&List::C_DecryptInit, 0, 2>::Call;
  list.C_SignInit = Translated<&List::C_SignInit, 0, 2>::Call;
  list.C_VerifyInit = Translated<&List::C_VerifyInit, 0, 2>::Call;
  list.C_GenerateKey = Translated<&List::C_GenerateKey, 1>::Call;
  list.C_GenerateKeyPair = Translated<&List::C_GenerateKeyPair, 2>::Call;
  list.C_WrapKey = Translated<&List::C_WrapKey, 0, 2, 3>::Call;
  list.C_UnwrapKey = Translated<&List::C_UnwrapKey, 1, 2>::Call;
  list.C_DeriveKey = Translated<&List::C_DeriveKey, 1, 2>::Call;
  return &list;
}

}  // namespace fake_hsm
