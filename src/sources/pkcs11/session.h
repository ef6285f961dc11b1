#ifndef P11BENCH_SRC_SOURCES_PKCS11_SESSION_H_
#define P11BENCH_SRC_SOURCES_PKCS11_SESSION_H_

#include <functional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "src/sources/pkcs11/attributes.h"
#include "src/sources/pkcs11/module.h"
#include "src/sources/pkcs11/return_codes.h"

namespace p11bench::pkcs11 {

// A call that a network HSM's client answers by itself.
#define SESSION_CALL(session, name, ...)                               \
  ::p11bench::pkcs11::Invoke(#name, false, (session).functions().name, \
                             (session).handle() __VA_OPT__(, ) __VA_ARGS__)

// A call that does work: a round trip.
#define SESSION_WORK(session, name, ...) \
  (session).Work(#name, false, (session).functions().name, __VA_ARGS__)

// One that makes a key, and may take long.
#define SESSION_GENERATE(session, name, ...) \
  (session).Work(#name, true, (session).functions().name, __VA_ARGS__)

// An open session, for one thread at a time. What returns an Outcome is fit for
// the timed path.
class alignas(kCacheLine) Session {
 public:
  Session(const Module& module, CK_SESSION_HANDLE handle, Vendor vendor,
          const Nanos& added_rtt)
      : module_(module),
        handle_(handle),
        vendor_(vendor),
        added_rtt_(added_rtt) {}

  template <typename Function, typename... Arguments>
  Outcome Work(const char* name, bool slow, Function function,
               Arguments... arguments) {
    ++round_trips_;
    if (added_rtt_ > 0) [[unlikely]]
      SleepFor(added_rtt_);
    return Invoke(name, slow, function, handle_, arguments...);
  }

  // These write `out` and set `size`.
  Outcome Encrypt(CK_MECHANISM mechanism, CK_OBJECT_HANDLE key, ByteView in,
                  std::span<uint8_t> out, size_t& size);
  Outcome Decrypt(CK_MECHANISM mechanism, CK_OBJECT_HANDLE key, ByteView in,
                  std::span<uint8_t> out, size_t& size);
  Outcome Sign(CK_MECHANISM mechanism, CK_OBJECT_HANDLE key, ByteView in,
               std::span<uint8_t> out, size_t& size);
  Outcome Wrap(CK_MECHANISM mechanism, CK_OBJECT_HANDLE wrapping_key,
               CK_OBJECT_HANDLE key, std::span<uint8_t> out, size_t& size);
  Outcome Read(CK_OBJECT_HANDLE object, CK_ATTRIBUTE_TYPE type,
               std::span<uint8_t> out, size_t& size);

  Outcome Verify(CK_MECHANISM mechanism, CK_OBJECT_HANDLE key, ByteView in,
                 ByteView signature);
  Outcome Unwrap(CK_MECHANISM mechanism, CK_OBJECT_HANDLE unwrapping_key,
                 ByteView wrapped, Attributes& attributes,
                 CK_OBJECT_HANDLE& key);

  // Fills `out`, once; `found` counts them.
  Outcome FindSome(Attributes& attributes, std::span<CK_OBJECT_HANDLE> out,
                   size_t& found);

  // Hands every match to `visit`, a `batch` at a time, and adds them to
  // `found`.
  template <typename Visit>
  Outcome FindEach(Attributes& attributes, std::span<CK_OBJECT_HANDLE> batch,
                   size_t& found, Visit visit) {
    RETURN_IF_FAILED(StartSearch(attributes));
    // A module may hand over fewer than asked and still have more.
    size_t size = 0;
    Outcome searched;
    do {
      searched = Search(batch, size);
      visit(batch.first(size));
      found += size;
    } while (size > 0);
    return EndSearch(searched);
  }

  // Tries a few times, since an object left behind harms the token.
  Outcome Destroy(CK_OBJECT_HANDLE object);

  // For set-up: these retry sporadic errors.
  absl::Status Retried(const std::function<Outcome()>& call) const;
  absl::StatusOr<std::vector<CK_OBJECT_HANDLE>> FindAll(Attributes attributes);
  absl::StatusOr<Bytes> Attribute(CK_OBJECT_HANDLE object,
                                  CK_ATTRIBUTE_TYPE type);
  absl::StatusOr<CK_ULONG> NumberAttribute(CK_OBJECT_HANDLE object,
                                           CK_ATTRIBUTE_TYPE type);

  absl::Status Explain(Outcome outcome) const {
    return pkcs11::Explain(outcome, vendor_);
  }

  const CK_FUNCTION_LIST& functions() const { return *module_.functions; }
  const FunctionList32* functions_3_2() const { return module_.functions_3_2; }
  CK_SESSION_HANDLE handle() const { return handle_; }
  int64_t round_trips() const { return round_trips_; }

 private:
  Outcome StartSearch(Attributes& attributes);
  Outcome Search(std::span<CK_OBJECT_HANDLE> out, size_t& found);
  Outcome EndSearch(Outcome searched);

  template <typename Init, typename Run, typename Final>
  Outcome Transform(Init init, Run run, Final abandon, std::span<uint8_t> out,
                    size_t& size);

  const Module& module_;
  CK_SESSION_HANDLE handle_;
  Vendor vendor_;
  const Nanos& added_rtt_;
  int64_t round_trips_ = 0;
};

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_SESSION_H_
