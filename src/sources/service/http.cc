#include "src/sources/service/http.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace p11bench::service {

Outcome HttpConnection::Greet() {
  const Outcome greeted = Send(dialect_.greeting());
  // That was the first connection, and no reconnection.
  service_.reconnections -= reply_.new_connections;
  return status() > 0 ? service_.refusal() : greeted;
}

Outcome HttpConnection::Send(const HttpRequest& request) {
  RETURN_IF_FAILED(OpenIfDemanded());
  reply_.status = reply_.new_connections = 0;
  return Call(request.call, request.slow, [&] { return Exchange(request); });
}

Outcome HttpConnection::Exchange(const HttpRequest& request) {
  // After a hang-up libcurl connects again, and reports only how that went.
  const bool may_make_key = request.slow && IsOpen();
  const Outcome sent = transfer_->Exchange(request, reply_);
  if (reply_.new_connections > 0)
    service_.reconnections += reply_.new_connections;
  if (!sent.ok()) {
    reply_.status = 0;
    return may_make_key && MeaningOf(sent) == Meaning::kLost
               ? NoReply(request.call)
               : sent;
  }
  if (details_.empty()) details_ = reply_.details;
  const bool is_json = json_.Parse(reply_.body);
  if (status() / 100 == 2 && (is_json || reply_.body.empty())) return {};
  const std::string what = absl::StrCat("HTTP ", status());
  if (status() / 100 == 2)
    return Fault(request.call, Meaning::kUnreadable, what,
                 "the reply is not JSON, or is nested too deeply");
  if (status() / 100 == 3)
    return Fault(request.call, Meaning::kError, what,
                 "a redirect is not followed; give the address of the server "
                 "that does the work");
  const std::string words = dialect_.words_of(json_);
  return Fault(request.call, MeaningOfStatus(request, words), what, words);
}

Meaning HttpConnection::MeaningOfStatus(const HttpRequest& request,
                                        const std::string& words) {
  if (request.anonymous && status() < 429) return Meaning::kUnsupported;
  if (dialect_.meaning_of != nullptr) {
    if (const std::optional<Meaning> own = dialect_.meaning_of(status(), words))
      return *own;
  }
  if (sends_forgery_ && status() < 429) return Meaning::kError;
  switch (status()) {
    case 401:
      return Meaning::kRefused;
    case 403:
      return service_.MeaningOfForbidden(request.call);
    case 404:
      return Meaning::kNotFound;
    case 408:
      return Meaning::kPassing;
    case 429:
      return Meaning::kThrottled;
    case 502:
    case 504:  // A gateway had no answer.
      return Meaning::kUnanswered;
    default:
      return status() < 500 || status() == 501 ? Meaning::kUnsupported
                                               : Meaning::kPassing;
  }
}

std::string Base64(ByteView bytes) { return absl::Base64Escape(AsText(bytes)); }

std::optional<ByteView> FromBase64(std::optional<absl::string_view> text,
                                   std::string& buffer) {
  return text && absl::Base64Unescape(*text, &buffer)
             ? std::optional(AsBytes(buffer))
             : std::nullopt;
}

}  // namespace p11bench::service
