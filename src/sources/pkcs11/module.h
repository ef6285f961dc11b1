#ifndef P11BENCH_SRC_SOURCES_PKCS11_MODULE_H_
#define P11BENCH_SRC_SOURCES_PKCS11_MODULE_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/sources/activity.h"
#include "src/sources/key_source.h"
#include "src/sources/pkcs11/function_lists.h"
#include "src/sources/spec.h"

namespace p11bench::pkcs11 {

template <typename Function, typename... Arguments>
Outcome Invoke(const char* name, bool slow, Function function,
               Arguments... arguments) {
  if (function == nullptr) [[unlikely]]
    return {name, CKR_FUNCTION_NOT_SUPPORTED};
  const CallScope scope(name, slow);
  return {name, function(arguments...)};
}

// A call that needs no session.
#define MODULE_CALL(module, name, ...)                               \
  ::p11bench::pkcs11::Invoke(#name, false, (module).functions->name, \
                             __VA_ARGS__)

// An initialised library. It is never unloaded: many leave threads running.
struct Module {
  Outcome Initialize() const;

  CK_FUNCTION_LIST* functions = nullptr;
  const FunctionList30* functions_3_0 = nullptr;  // Null in an older module.
  const FunctionList32* functions_3_2 = nullptr;
  std::string path;
  std::string reserved;  // For C_Initialize.
  CK_INFO info{};
};

// A slot that holds an initialised token.
struct Slot {
  std::string Label() const;
  std::string Uri() const;
  SourceInfo Describe() const;

  const Module* module = nullptr;
  CK_SLOT_ID id = 0;
  CK_SLOT_INFO slot_info{};
  CK_TOKEN_INFO token_info{};
};

// The libraries that a source names, or all that p11-kit knows.
class Modules {
 public:
  absl::Status Load(const SourceSpec& spec);
  absl::StatusOr<std::vector<Slot>> Slots(bool with_blank_tokens = false);

  // The one token that `selector` picks.
  absl::StatusOr<Slot> Find(const std::string& selector);

  absl::Status Finalize();
  Nanos time_initializing() const { return time_initializing_; }

 private:
  absl::Status Initialize(CK_FUNCTION_LIST* functions, const std::string& path,
                          const std::string& reserved);

  absl::Status LoadFile(std::string path, const std::string& reserved);
  absl::Status LoadFolder(const SourceSpec& spec);
  void PassOver(const absl::Status& status);

  std::vector<std::unique_ptr<Module>> modules_;
  // Why modules and slots were passed over, in case one held the token.
  std::vector<std::string> passed_over_;
  Nanos time_initializing_ = 0;
};

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_MODULE_H_
