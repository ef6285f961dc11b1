#include "src/sources/pkcs11/multi_part.h"

#include "src/sources/pkcs11/return_codes.h"

namespace p11bench::pkcs11 {
namespace {

// For a signature or a digest.
template <typename Update, typename Final>
Outcome FeedAndEnd(Session& session, const Chunker& chunker, ByteView in,
                   Update update, Final final, std::span<uint8_t> out,
                   size_t& size) {
  const Outcome fed = chunker.Feed(in, update);
  // Even after a failure, or the operation might stay open.
  const Outcome ended =
      session.WithBuffer(Connection::kSigned, out, size, final);
  return fed.ok() ? ended : fed;
}

}  // namespace

Outcome CipherInParts(Session& session, Chunker& chunker, bool encrypt,
                      CK_MECHANISM mechanism, CK_OBJECT_HANDLE key, ByteView in,
                      std::span<uint8_t> out, size_t& size) {
  RETURN_IF_FAILED(encrypt
                       ? SESSION_CALL(session, C_EncryptInit, &mechanism, key)
                       : SESSION_CALL(session, C_DecryptInit, &mechanism, key));
  const Connection::Output kind =
      encrypt ? Connection::kEncrypted : Connection::kDecrypted;
  const auto update = [&](ByteView chunk, std::span<uint8_t> room,
                          size_t& count) -> Outcome {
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
  const auto end = [&](std::span<uint8_t> room, size_t& count) {
    ended = true;
    return session.WithBuffer(
        kind, room, count, [&](CK_BYTE* buffer, CK_ULONG* length) {
          return encrypt
                     ? SESSION_WORK(session, C_EncryptFinal, buffer, length)
                     : SESSION_WORK(session, C_DecryptFinal, buffer, length);
        });
  };
  const Outcome outcome = chunker.Pump(in, out, size, update, end);
  // An operation that was left open would refuse the session's next.
  if (size_t ignored = 0; !ended)
    (void)end(chunker.is_streamed() ? chunker.scratch() : out, ignored);
  return outcome;
}

Outcome SignInParts(Session& session, const Chunker& chunker,
                    CK_MECHANISM mechanism, CK_OBJECT_HANDLE key, ByteView in,
                    std::span<uint8_t> out, size_t& size) {
  RETURN_IF_FAILED(SESSION_CALL(session, C_SignInit, &mechanism, key));
  return FeedAndEnd(
      session, chunker, in,
      [&](ByteView chunk) {
        return SESSION_WORK(session, C_SignUpdate, Input(chunk.data()),
                            chunk.size());
      },
      [&](CK_BYTE* buffer, CK_ULONG* length) {
        return SESSION_WORK(session, C_SignFinal, buffer, length);
      },
      out, size);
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
  return fed.ok() ? ended : fed;
}

Outcome DigestInParts(Session& session, const Chunker& chunker,
                      CK_MECHANISM mechanism, ByteView in,
                      std::span<uint8_t> out, size_t& size) {
  RETURN_IF_FAILED(SESSION_CALL(session, C_DigestInit, &mechanism));
  return FeedAndEnd(
      session, chunker, in,
      [&](ByteView chunk) {
        return SESSION_WORK(session, C_DigestUpdate, Input(chunk.data()),
                            chunk.size());
      },
      [&](CK_BYTE* buffer, CK_ULONG* length) {
        return SESSION_WORK(session, C_DigestFinal, buffer, length);
      },
      out, size);
}

}  // namespace p11bench::pkcs11
