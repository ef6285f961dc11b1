#include "src/sources/pkcs11/multi_part.h"

#include "src/sources/pkcs11/return_codes.h"

namespace p11bench::pkcs11 {
namespace {

using Room = std::span<uint8_t>;

// A module that has a mechanism only for single calls may take the Init, and
// say at the Update that nothing was started. The operation is then still open,
// and only a `single` call ends it.
template <typename Single>
Outcome Conclude(Outcome fed, Outcome ended, Single single) {
  if (fed.ok()) [[likely]]
    return ended;
  if (fed.code != CKR_OPERATION_NOT_INITIALIZED ||
      single().code == CKR_OPERATION_NOT_INITIALIZED)
    return fed;
  return {fed.call, kHasNoMultiPart};
}

}  // namespace

// Final follows even a failed Update, or the operation might stay open and
// refuse the session's next.

Outcome CipherInParts(Session& session, Chunker& chunker, bool encrypt,
                      CK_MECHANISM mechanism, CK_OBJECT_HANDLE key, ByteView in,
                      Room out, size_t& size) {
  RETURN_IF_FAILED(encrypt
                       ? SESSION_CALL(session, C_EncryptInit, &mechanism, key)
                       : SESSION_CALL(session, C_DecryptInit, &mechanism, key));
  const Connection::Output kind =
      encrypt ? Connection::kEncrypted : Connection::kDecrypted;
  const auto update = [&](ByteView chunk, Room room, size_t& count) -> Outcome {
    if (chunker.holds_back())
      return {encrypt ? "C_EncryptUpdate" : "C_DecryptUpdate",
              kHoldsOutputBack};
    return session.WithBuffer(
        kind, room, count, [&](CK_BYTE* buffer, CK_ULONG* length) {
          return encrypt ? SESSION_WORK(session, C_EncryptUpdate,
                                        Input(chunk.data()), chunk.size(),
                                        buffer, length)
                         : SESSION_WORK(session, C_DecryptUpdate,
                                        Input(chunk.data()), chunk.size(),
                                        buffer, length);
        });
  };
  bool ended = false;
  const auto end = [&](Room room, size_t& count) {
    ended = true;
    return session.WithBuffer(
        kind, room, count, [&](CK_BYTE* buffer, CK_ULONG* length) {
          return encrypt
                     ? SESSION_WORK(session, C_EncryptFinal, buffer, length)
                     : SESSION_WORK(session, C_DecryptFinal, buffer, length);
        });
  };
  const Outcome pumped = chunker.Pump(in, out, size, update, end);
  if (ended) [[likely]]
    return pumped;
  size_t ignored = 0;
  return Conclude(
      pumped, end(chunker.is_streamed() ? chunker.scratch() : out, ignored),
      [&] {
        CK_ULONG length = out.size();
        return encrypt ? SESSION_CALL(session, C_Encrypt, out.data(),
                                      CK_ULONG{0}, out.data(), &length)
                       : SESSION_CALL(session, C_Decrypt, out.data(),
                                      CK_ULONG{0}, out.data(), &length);
      });
}

Outcome SignInParts(Session& session, const Chunker& chunker,
                    CK_MECHANISM mechanism, CK_OBJECT_HANDLE key, ByteView in,
                    Room out, size_t& size) {
  RETURN_IF_FAILED(SESSION_CALL(session, C_SignInit, &mechanism, key));
  const Outcome fed = chunker.Feed(in, [&](ByteView chunk) {
    return SESSION_WORK(session, C_SignUpdate, Input(chunk.data()),
                        chunk.size());
  });
  const Outcome ended = session.WithBuffer(
      Connection::kSigned, out, size, [&](CK_BYTE* buffer, CK_ULONG* length) {
        return SESSION_WORK(session, C_SignFinal, buffer, length);
      });
  return Conclude(fed, ended, [&] {
    CK_ULONG length = out.size();
    return SESSION_CALL(session, C_Sign, Input(in.data()), in.size(),
                        out.data(), &length);
  });
}

Outcome VerifyInParts(Session& session, const Chunker& chunker,
                      CK_MECHANISM mechanism, CK_OBJECT_HANDLE key, ByteView in,
                      ByteView signature) {
  RETURN_IF_FAILED(SESSION_CALL(session, C_VerifyInit, &mechanism, key));
  const Outcome fed = chunker.Feed(in, [&](ByteView chunk) {
    return SESSION_WORK(session, C_VerifyUpdate, Input(chunk.data()),
                        chunk.size());
  });
  const Outcome ended = SESSION_WORK(session, C_VerifyFinal,
                                     Input(signature.data()), signature.size());
  return Conclude(fed, ended, [&] {
    return SESSION_CALL(session, C_Verify, Input(in.data()), in.size(),
                        Input(signature.data()), signature.size());
  });
}

Outcome DigestInParts(Session& session, const Chunker& chunker,
                      CK_MECHANISM mechanism, ByteView in, Room out,
                      size_t& size) {
  RETURN_IF_FAILED(SESSION_CALL(session, C_DigestInit, &mechanism));
  const Outcome fed = chunker.Feed(in, [&](ByteView chunk) {
    return SESSION_WORK(session, C_DigestUpdate, Input(chunk.data()),
                        chunk.size());
  });
  const Outcome ended = session.WithBuffer(
      Connection::kSigned, out, size, [&](CK_BYTE* buffer, CK_ULONG* length) {
        return SESSION_WORK(session, C_DigestFinal, buffer, length);
      });
  return fed.ok() ? ended : fed;
}

}  // namespace p11bench::pkcs11
