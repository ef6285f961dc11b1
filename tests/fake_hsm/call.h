// What happens around every call: counting, timing and faults.

#ifndef P11BENCH_TESTS_FAKE_HSM_CALL_H_
#define P11BENCH_TESTS_FAKE_HSM_CALL_H_

#include <functional>
#include <span>

#include "tests/fake_hsm/cryptoki.h"
#include "tests/fake_hsm/names.h"
#include "tests/fake_hsm/sessions.h"

namespace fake_hsm {

// The parts of a call that the fake watches or tampers with.
struct Call {
  Function function;
  const CK_MECHANISM* mechanism = nullptr;
  // The key that it computes with.
  CK_OBJECT_HANDLE key = CK_INVALID_HANDLE;
  // Whether it finishes the operation that a C_*Init began.
  bool ends_operation = false;
  // The input of a C_*Update, which a fault may point at other bytes.
  std::span<CK_BYTE>* part = nullptr;
  CK_BYTE* output = nullptr;
  CK_ULONG* output_length = nullptr;
  // The template of a secret key whose value the client can predict.
  const Template* secret_template = nullptr;
  // The template of a new pair's public key.
  const Template* public_template = nullptr;
  CK_OBJECT_HANDLE* new_object = nullptr;
  CK_OBJECT_HANDLE* second_new_object = nullptr;
};

CK_RV Serve(const Call& call, const std::function<CK_RV()>& work);
CK_RV Serve(const Call& call, CK_SESSION_HANDLE handle,
            const std::function<CK_RV(Session&)>& work);

}  // namespace fake_hsm

#endif  // P11BENCH_TESTS_FAKE_HSM_CALL_H_
