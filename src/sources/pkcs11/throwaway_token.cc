#include "src/sources/pkcs11/throwaway_token.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/sources/pkcs11/session.h"

namespace p11bench::pkcs11 {
namespace {

constexpr char kLabel[] = "p11bench                        ";
constexpr char kSelector[] = "pkcs11:token=p11bench";

absl::StatusOr<std::string> FindLibrary() {
  if (const char* chosen = std::getenv("P11BENCH_SOFTHSM")) return chosen;
  for (const char* folder :
       {"/usr/lib/softhsm", "/usr/lib64/pkcs11", "/usr/lib/pkcs11",
        "/usr/lib64/softhsm", "/usr/local/lib/softhsm"}) {
    const std::string path = std::string(folder) + "/libsofthsm2.so";
    if (std::error_code ignored; std::filesystem::exists(path, ignored))
      return path;
  }
  return Failure(
      "SoftHSM is not installed; install softhsm2, or set P11BENCH_SOFTHSM to "
      "its libsofthsm2.so");
}

absl::Status Initialize(const Slot& blank) {
  const Module& module = *blank.module;
  std::string pin = kThrowawayPin;
  std::string label = kLabel;
  auto* const pin_bytes = reinterpret_cast<CK_BYTE*>(pin.data());
  CK_SESSION_HANDLE session = 0;
  const auto steps = [&] {
    RETURN_IF_FAILED(MODULE_CALL(module, C_InitToken, blank.id, pin_bytes,
                                 pin.size(),
                                 reinterpret_cast<CK_BYTE*>(label.data())));
    RETURN_IF_FAILED(MODULE_CALL(module, C_OpenSession, blank.id,
                                 CKF_SERIAL_SESSION | CKF_RW_SESSION, nullptr,
                                 nullptr, &session));
    RETURN_IF_FAILED(
        MODULE_CALL(module, C_Login, session, CKU_SO, pin_bytes, pin.size()));
    RETURN_IF_FAILED(
        MODULE_CALL(module, C_InitPIN, session, pin_bytes, pin.size()));
    return MODULE_CALL(module, C_CloseSession, session);
  };
  return Annotate(Explain(steps(), Vendor::kUnknown),
                  "making the throw-away token");
}

}  // namespace

absl::StatusOr<Slot> AttachThrowawayToken(const std::string& folder,
                                          Modules& modules) {
  std::error_code ignored;
  std::filesystem::create_directory(folder + "/tokens", ignored);
  const std::string configuration = folder + "/softhsm2.conf";
  std::ofstream(configuration)
      << "directories.tokendir = " << folder << "/tokens\nlog.level = ERROR\n";
  setenv("SOFTHSM2_CONF", configuration.c_str(), 1);
  SourceSpec spec;
  ASSIGN_OR_RETURN(spec.options["module-path"], FindLibrary());
  RETURN_IF_ERROR(modules.Load(spec));
  ASSIGN_OR_RETURN(const std::vector<Slot> slots,
                   modules.Slots(/*with_blank_tokens=*/true));
  // Any other library would ignore the private folder, and its tokens are real.
  if (slots.empty() ||
      !absl::StartsWith(slots.front().Describe().details["manufacturer"],
                        "SoftHSM")) {
    return Failure(spec.Option("module-path"),
                   " is not SoftHSM; name other modules with a pkcs11: URI");
  }
  if (slots.size() == 1 &&
      (slots.front().token_info.flags & CKF_TOKEN_INITIALIZED) == 0)
    RETURN_IF_ERROR(Initialize(slots.front()));
  return modules.Find(kSelector);
}

}  // namespace p11bench::pkcs11
