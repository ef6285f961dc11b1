#ifndef P11BENCH_SRC_SOURCES_PKCS11_SESSION_H_
#define P11BENCH_SRC_SOURCES_PKCS11_SESSION_H_

#include <array>
#include <atomic>
#include <functional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "src/sources/pkcs11/attributes.h"
#include "src/sources/pkcs11/module.h"
#include "src/sources/pkcs11/return_codes.h"

namespace p11bench::pkcs11 {

// A call that a network HSM's client answers by itself.
#define SESSION_CALL(session, name, ...) \
  (session).Call(#name, false,           \
                 (session).functions().name __VA_OPT__(, ) __VA_ARGS__)

// A call that does work: a round trip.
#define SESSION_WORK(session, name, ...) \
  (session).Work(#name, false, (session).functions().name, __VA_ARGS__)

// One that makes a key, and may take long.
#define SESSION_GENERATE(session, name, ...) \
  (session).Work(#name, true, (session).functions().name, __VA_ARGS__)

// What all the sessions with one token share.
struct alignas(kCacheLine) Connection {
  enum Output { kEncrypted, kDecrypted, kSigned, kWrapped, kOutputs };

  const Module& module;
  const Vendor vendor;
  Nanos added_rtt = 0;
  // Failures after which a handle may have come to mean another object.
  std::atomic<int64_t> upsets = 0;
  // A key was not accepted for what it was made to do.
  std::atomic<bool> key_refused = false;
  std::atomic<bool> lacks_ecb = false;
  // The buffers that the module has asked for, where ours were too small.
  std::array<std::atomic<size_t>, kOutputs> room{};
};

// An open session, for one thread at a time. What returns an Outcome is fit for
// the timed path.
class alignas(kCacheLine) Session {
 public:
  Session(Connection& connection, CK_SESSION_HANDLE handle)
      : module_(connection.module), connection_(connection), handle_(handle) {}

  template <typename Function, typename... Arguments>
  Outcome Call(const char* name, bool slow, Function function,
               Arguments... arguments) {
    if (messages_ != nullptr) [[unlikely]]
      EndMessages();
    const Outcome outcome = Invoke(name, slow, function, handle_, arguments...);
    if (!outcome.ok()) [[unlikely]]
      NoteFailure(outcome.code);
    return outcome;
  }

  template <typename Function, typename... Arguments>
  Outcome Work(const char* name, bool slow, Function function,
               Arguments... arguments) {
    CountTrip();
    return Call(name, slow, function, arguments...);
  }

  void CountTrip() {
    ++round_trips_;
    if (connection_.added_rtt > 0) [[unlikely]]
      SleepFor(connection_.added_rtt);
  }

  // Encrypts or decrypts one GCM message. The operation stays open for the
  // next, until any other call or key needs the session.
  Outcome CipherMessage(bool encrypt, CK_OBJECT_HANDLE key,
                        GcmMessageParameters& parameters, ByteView aad,
                        ByteView in, std::span<uint8_t> out, size_t& size);
  void EndMessages();

  // Runs a read that asks whether an object is still there. If it is not, that
  // casts no doubt on other handles.
  template <typename Read>
  Outcome Ask(Read read) {
    expects_gone_ = true;
    const Outcome outcome = read();
    expects_gone_ = false;
    return outcome;
  }

  // Calls `run` with a buffer and its length, and leaves the result in `out`.
  // A module that wants more room than it fills gets a buffer of the session's.
  template <typename Run>
  Outcome WithBuffer(Connection::Output kind, std::span<uint8_t> out,
                     size_t& size, Run run) {
    const std::span<uint8_t> buffer =
        connection_.room[kind].load(std::memory_order_relaxed) > out.size()
            ? Roomy(kind, out.size())
            : out;
    CK_ULONG length = buffer.size();
    const Outcome ran = run(buffer.data(), &length);
    if (ran.code != CKR_BUFFER_TOO_SMALL || !Widen(kind, buffer, length))
        [[likely]]
      return Deliver(ran, {buffer.data(), length}, out, size);
    const Outcome again = run(Roomy(kind, out.size()).data(), &length);
    return Deliver(again, {roomy_.data(), length}, out, size);
  }

  // These write `out` and set `size`.
  Outcome Encrypt(CK_MECHANISM mechanism, CK_OBJECT_HANDLE key, ByteView in,
                  std::span<uint8_t> out, size_t& size);
  Outcome Decrypt(CK_MECHANISM mechanism, CK_OBJECT_HANDLE key, ByteView in,
                  std::span<uint8_t> out, size_t& size);
  Outcome Sign(CK_MECHANISM mechanism, CK_OBJECT_HANDLE key, ByteView in,
               std::span<uint8_t> out, size_t& size);
  Outcome Digest(CK_MECHANISM mechanism, ByteView in, std::span<uint8_t> out,
                 size_t& size);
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

  // For set-up: these retry sporadic errors.
  absl::Status Retried(const std::function<Outcome()>& call) const;
  absl::StatusOr<std::vector<CK_OBJECT_HANDLE>> FindAll(Attributes attributes);
  absl::StatusOr<Bytes> Attribute(CK_OBJECT_HANDLE object,
                                  CK_ATTRIBUTE_TYPE type);
  absl::StatusOr<CK_ULONG> NumberAttribute(CK_OBJECT_HANDLE object,
                                           CK_ATTRIBUTE_TYPE type);

  absl::Status Explain(Outcome outcome) const {
    return pkcs11::Explain(outcome, connection_.vendor);
  }
  absl::StatusCode MeaningOf(Outcome failed) const {
    return pkcs11::MeaningOf(failed.code, connection_.vendor);
  }

  const CK_FUNCTION_LIST& functions() const { return *module_.functions; }
  const FunctionList32* functions_3_2() const { return module_.functions_3_2; }
  Connection& connection() const { return connection_; }
  CK_SESSION_HANDLE handle() const { return handle_; }
  int64_t round_trips() const { return round_trips_; }
  // After the runner has closed it and opened another.
  void Rebind(CK_SESSION_HANDLE handle) { handle_ = handle; }

  Nanos found_key_at = 0;  // When a request last looked its key up.
  bool skips_lookups = false;

 private:
  Outcome StartSearch(Attributes& attributes);
  Outcome Search(std::span<CK_OBJECT_HANDLE> out, size_t& found);
  Outcome EndSearch(Outcome searched);

  template <typename Init, typename Run, typename Final>
  Outcome Transform(Connection::Output kind, Init init, Run run, Final abandon,
                    std::span<uint8_t> out, size_t& size);

  void NoteFailure(CK_RV code);
  bool Widen(Connection::Output kind, ByteView tried, CK_ULONG wanted);
  std::span<uint8_t> Roomy(Connection::Output kind, size_t expected);
  static Outcome Deliver(Outcome outcome, std::span<uint8_t> result,
                         std::span<uint8_t> out, size_t& size);

  const Module& module_;
  Connection& connection_;
  CK_SESSION_HANDLE handle_;
  int64_t round_trips_ = 0;
  bool expects_gone_ = false;
  const MessageCalls* messages_ = nullptr;  // While such an operation is open.
  CK_OBJECT_HANDLE message_key_ = CK_INVALID_HANDLE;
  Bytes roomy_;
};

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_SESSION_H_
