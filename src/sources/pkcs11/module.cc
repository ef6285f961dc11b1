#include "src/sources/pkcs11/module.h"

#include <dlfcn.h>
#include <p11-kit/p11-kit.h>
#include <p11-kit/uri.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "src/base/errors.h"
#include "src/base/pacer.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/crypto/verification.h"
#include "src/sources/pkcs11/return_codes.h"

namespace p11bench::pkcs11 {
namespace {

// PKCS#11 pads with spaces, and some modules with NULs.
template <size_t kSize>
std::string Trimmed(const unsigned char (&field)[kSize]) {
  const std::string text(reinterpret_cast<const char*>(field), kSize);
  return std::string(absl::StripTrailingAsciiWhitespace(text.c_str()));
}

// p11-kit compares the padding too.
template <typename... Fields>
void PadWithSpaces(Fields&... fields) {
  (std::fill(std::ranges::find(fields, '\0'), std::end(fields), ' '), ...);
}

std::string VersionText(const CK_VERSION& version) {
  return absl::StrCat(int{version.major}, ".", int{version.minor});
}

std::string Adopt(char* text) {
  std::string result = text != nullptr ? text : "";
  std::free(text);
  return result;
}

// The function list of version 3.`minor`, or null. Older p11-kit hides these,
// so the library itself is asked.
const void* FindFunctions(const std::string& path, CK_BYTE minor) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD);
  if (library == nullptr) return nullptr;
  CK_VERSION version{3, minor};
  const Interface* interface = nullptr;
  auto* const get_interface =
      reinterpret_cast<GetInterface*>(dlsym(library, "C_GetInterface"));
  const Outcome got = Invoke("C_GetInterface", false, get_interface, "PKCS 11",
                             &version, &interface, CK_FLAGS{0});
  if (!got.ok() || interface == nullptr) return nullptr;
  version = static_cast<const CK_FUNCTION_LIST*>(interface->functions)->version;
  return version.major == 3 && version.minor >= minor ? interface->functions
                                                      : nullptr;
}

absl::Status Retried(const std::function<Outcome()>& call) {
  return WithRetries([&] { return Explain(call(), Vendor::kUnknown); });
}

absl::Status AddSlots(const Module& module, bool with_blank_tokens,
                      std::vector<Slot>& slots,
                      std::vector<std::string>& passed_over) {
  std::vector<CK_SLOT_ID> ids;
  RETURN_IF_ERROR(Retried([&] {
    CK_ULONG size = 0;
    RETURN_IF_FAILED(
        MODULE_CALL(module, C_GetSlotList, CK_TRUE, nullptr, &size));
    ids.resize(size += 8);  // A slot may appear between the calls.
    const Outcome listed =
        MODULE_CALL(module, C_GetSlotList, CK_TRUE, ids.data(), &size);
    ids.resize(std::min<size_t>(size, ids.size()));
    return listed;
  }));
  for (const CK_SLOT_ID id : ids) {
    Slot slot{.module = &module, .id = id};
    const absl::Status read = Retried([&] {
      RETURN_IF_FAILED(MODULE_CALL(module, C_GetSlotInfo, id, &slot.slot_info));
      return MODULE_CALL(module, C_GetTokenInfo, id, &slot.token_info);
    });
    if (!read.ok())
      passed_over.push_back(absl::StrCat("slot ", id, ": ", read.message()));
    if (read.ok() && (with_blank_tokens ||
                      (slot.token_info.flags & CKF_TOKEN_INITIALIZED) != 0 ||
                      !slot.Label().empty()))
      slots.push_back(slot);
  }
  return absl::OkStatus();
}

std::string ListUris(const std::vector<Slot>& slots) {
  return absl::StrJoin(slots, ", ", [](std::string* out, const Slot& slot) {
    absl::StrAppend(out, slot.Uri(), ";slot-id=", slot.id);
  });
}

}  // namespace

std::string Slot::Label() const { return Trimmed(token_info.label); }

std::string Slot::Uri() const {
  return absl::StrCat("pkcs11:token=", PercentEncoded(Label()), ";serial=",
                      PercentEncoded(Trimmed(token_info.serialNumber)));
}

SourceInfo Slot::Describe() const {
  SourceInfo info;
  info.details = {
      {"library", Trimmed(module->info.libraryDescription)},
      {"library_version", VersionText(module->info.libraryVersion)},
      {"cryptoki_version", VersionText(module->info.cryptokiVersion)},
      {"module_path", module->path},
      {"token", Label()},
      {"manufacturer", Trimmed(token_info.manufacturerID)},
      {"model", Trimmed(token_info.model)},
      {"firmware",
       VersionText(
           token_info.firmwareVersion)},  // A network slot's own reads 0.0.
      {"serial", Trimmed(token_info.serialNumber)},
      {"slot_description", Trimmed(slot_info.slotDescription)}};
  info.hardware = (slot_info.flags & CKF_HW_SLOT) != 0;
  info.high_availability =
      absl::StrContains(info.details["slot_description"], "HA Virtual") ||
      absl::StrContains(info.details["model"], "LunaVirtual");
  info.needs_secret = (token_info.flags & CKF_LOGIN_REQUIRED) != 0;
  info.has_pin_pad =
      (token_info.flags & CKF_PROTECTED_AUTHENTICATION_PATH) != 0;
  for (const CK_ULONG limit :
       {token_info.ulMaxSessionCount, token_info.ulMaxRwSessionCount}) {
    // 0 means no limit, and all ones that it is unknown.
    const auto stated = static_cast<int64_t>(limit);
    if (limit > 0 && limit < UINT32_MAX &&
        (info.max_sessions == 0 || stated < info.max_sessions))
      info.max_sessions = stated;
  }
  return info;
}

Outcome Module::Initialize() const {
  struct {
    void* mutex_callbacks[4];
    CK_FLAGS options;
    const char* reserved_text;
  } arguments{
      {}, CKF_OS_LOCKING_OK, reserved.empty() ? nullptr : reserved.c_str()};
  return MODULE_CALL(*this, C_Initialize, &arguments);
}

absl::Status Modules::Initialize(CK_FUNCTION_LIST* functions,
                                 const std::string& path,
                                 const std::string& reserved) {
  auto module = std::make_unique<Module>(
      Module{.functions = functions, .path = path, .reserved = reserved});
  const Nanos start = Pacer::Now();
  const Outcome initialized = module->Initialize();
  time_initializing_ += Pacer::Now() - start;
  if (!initialized.ok() &&
      initialized.code != CKR_CRYPTOKI_ALREADY_INITIALIZED) {
    return Failure(Quoted(path), " will not start (",
                   Explain(initialized, Vendor::kUnknown),
                   "); check the module's own configuration, and ",
                   initialized.code == CKR_ARGUMENTS_BAD
                       ? "for NSS give init-reserved"
                       : "that its device or daemon can be reached");
  }
  RETURN_IF_ERROR(
      Retried([&] { return MODULE_CALL(*module, C_GetInfo, &module->info); }));
  module->functions_3_2 =
      static_cast<const FunctionList32*>(FindFunctions(path, 2));
  for (CK_BYTE minor = 0; minor <= 2 && module->functions_3_0 == nullptr;
       ++minor)
    module->functions_3_0 =
        static_cast<const FunctionList30*>(FindFunctions(path, minor));
  modules_.push_back(std::move(module));
  return absl::OkStatus();
}

// Unmanaged, or p11-kit would put a wrapper around every timed call.
absl::Status Modules::LoadFile(std::string path, const std::string& reserved) {
  if (std::error_code error; std::filesystem::exists(path, error))
    path = std::filesystem::absolute(path, error);
  const auto load = [&] {
    const CallScope scope("loading the module");
    return p11_kit_module_load(path.c_str(), P11_KIT_MODULE_UNMANAGED);
  };
  CK_FUNCTION_LIST* functions = load();
  if (functions == nullptr) {
    const char* reason = p11_kit_message();
    return Failure(
        "the module ", Quoted(path), " will not load (",
        Printable(reason != nullptr ? reason : "no reason given"),
        "); module-path must name a PKCS#11 library for this machine");
  }
  const std::string loaded = Adopt(p11_kit_module_get_filename(functions));
  return Initialize(functions, loaded.empty() ? path : loaded, reserved);
}

absl::Status Modules::LoadFolder(const SourceSpec& spec) {
  // Loading a library runs its code, so a system's whole folder is not tried.
  constexpr size_t kMostLibraries = 32;
  const std::string folder = spec.Option("module-path");
  const std::string name = spec.Option("module-name");
  std::set<std::string> paths;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    const std::string file = entry.path().filename();
    if (name.empty() ? entry.path().extension() == ".so"
                     : Lists({name, name + ".so", "lib" + name + ".so"}, file))
      paths.insert(std::filesystem::weakly_canonical(entry, error));
  }
  if (paths.empty() || paths.size() > kMostLibraries)
    return Failure("the folder ", Quoted(folder), " holds ", paths.size(),
                   " libraries", name.empty() ? "" : " named " + Quoted(name),
                   "; give module-path the module's own file");
  for (const std::string& path : paths) {
    absl::Status status = LoadFile(path, spec.Option("init-reserved"));
    if (paths.size() == 1) return status;
    PassOver(status);
  }
  return absl::OkStatus();
}

void Modules::PassOver(const absl::Status& status) {
  const absl::string_view cause = status.message();
  if (!status.ok())
    passed_over_.emplace_back(cause.substr(0, cause.rfind(';')));
}

absl::Status Modules::Load(const SourceSpec& spec) {
  p11_kit_be_quiet();
  if (const std::string path = spec.Option("module-path"); !path.empty()) {
    std::error_code ignored;
    return std::filesystem::is_directory(path, ignored)
               ? LoadFolder(spec)
               : LoadFile(path, spec.Option("init-reserved"));
  }

  const std::string wanted = spec.Option("module-name");
  std::vector<std::string> names;
  CK_FUNCTION_LIST** registered = [] {
    const CallScope scope("loading p11-kit's modules");
    return p11_kit_modules_load(nullptr, P11_KIT_MODULE_UNMANAGED);
  }();
  for (; registered != nullptr && *registered != nullptr; ++registered) {
    names.push_back(Adopt(p11_kit_module_get_name(*registered)));
    if (!wanted.empty() && names.back() != wanted) continue;
    std::string reserved = spec.Option("init-reserved");
    if (reserved.empty())
      reserved = Adopt(p11_kit_config_option(*registered, "x-init-reserved"));
    absl::Status status = Initialize(
        *registered, Adopt(p11_kit_module_get_filename(*registered)), reserved);
    if (!wanted.empty()) return status;
    PassOver(status);
  }
  if (wanted.empty()) return absl::OkStatus();
  return Failure("p11-kit has no module named ", Quoted(wanted), "; it has ",
                 names.empty() ? "none" : Printable(absl::StrJoin(names, ", ")),
                 ". Or give module-path");
}

absl::StatusOr<std::vector<Slot>> Modules::Slots(bool with_blank_tokens) {
  std::vector<Slot> slots;
  for (const auto& module : modules_) {
    const absl::Status status =
        AddSlots(*module, with_blank_tokens, slots, passed_over_);
    if (modules_.size() == 1 && !status.ok())
      return Failure(
          status, "; check that the module's device or daemon can be reached");
    PassOver(Annotate(status, module->path));
  }
  return slots;
}

absl::StatusOr<Slot> Modules::Find(const std::string& selector) {
  const std::unique_ptr<P11KitUri, void (*)(P11KitUri*)> uri(p11_kit_uri_new(),
                                                             &p11_kit_uri_free);
  p11_kit_uri_parse(selector.c_str(), P11_KIT_URI_FOR_ANY, uri.get());
  const CK_SLOT_ID slot_id = p11_kit_uri_get_slot_id(uri.get());
  ASSIGN_OR_RETURN(const std::vector<Slot> all, Slots());
  std::vector<Slot> matches;
  for (Slot slot : all) {
    CK_INFO module_info = slot.module->info;
    PadWithSpaces(slot.token_info.label, slot.token_info.manufacturerID,
                  slot.token_info.model, slot.token_info.serialNumber,
                  slot.slot_info.slotDescription, slot.slot_info.manufacturerID,
                  module_info.manufacturerID, module_info.libraryDescription);
    if (p11_kit_uri_match_module_info(uri.get(), &module_info) != 0 &&
        p11_kit_uri_match_slot_info(uri.get(), &slot.slot_info) != 0 &&
        p11_kit_uri_match_token_info(uri.get(), &slot.token_info) != 0 &&
        (slot_id == ~CK_SLOT_ID{0} || slot_id == slot.id)) {
      matches.push_back(slot);
    }
  }
  if (matches.size() == 1) return matches.front();
  if (matches.size() > 1)
    return Failure(selector, " matches ", matches.size(),
                   " tokens; pick one of ", ListUris(matches));
  const std::string unstarted =
      passed_over_.empty()
          ? ""
          : absl::StrCat(" (not searched: ",
                         Printable(absl::StrJoin(passed_over_, "; ")), ")");
  return Failure(
      "no token matches ", selector, unstarted, "; ",
      all.empty()
          ? "none was found, so check module-path, the module's "
            "configuration, and that its device or daemon can be reached"
          : "pick one of " + ListUris(all));
}

absl::Status Modules::Finalize() {
  absl::Status status;
  for (const auto& module : modules_)
    status.Update(
        Explain(MODULE_CALL(*module, C_Finalize, nullptr), Vendor::kUnknown));
  modules_.clear();
  return status;
}

}  // namespace p11bench::pkcs11
