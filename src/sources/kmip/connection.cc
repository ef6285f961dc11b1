#include "src/sources/kmip/connection.h"

namespace p11bench::kmip {

Outcome KmipConnection::Greet() {
  constexpr uint32_t kServerInformation = 3;
  is_greeting_ = true;
  const Outcome queried = Send(kQuery, [](Writer& out) {
    out.Enumeration(Tag::kQueryFunction, kServerInformation);
  });
  is_greeting_ = false;
  return results_.empty() ? queried : service_.refusal();
}

Outcome KmipConnection::Send(const Verb& verb, size_t items,
                             PayloadWriter payload, size_t longest_reply) {
  RETURN_IF_FAILED(OpenIfDemanded());
  results_.clear();
  WriteRequest(version_, verb, items, payload, request_);
  if (longest_reply == 0)
    longest_reply = service::LongestReply(request_.bytes().size(), items);
  return Call(verb.name, verb.is_slow,
              [&] { return Exchange(verb, items, longest_reply); });
}

Outcome KmipConnection::Exchange(const Verb& verb, size_t items,
                                 size_t longest_reply) {
  if (!stream_.IsIdle()) {
    RETURN_IF_FAILED(stream_.Open(verb.name));
    if (!is_greeting_) ++service_.reconnections;
    if (details_.empty()) details_ = service::DescribeTls(stream_.tls());
  }
  RETURN_IF_FAILED(stream_.Write(verb.name, request_.bytes()));
  RETURN_IF_FAILED(stream_.ReadItem(verb.name, longest_reply, reply_));
  results_.resize(items);
  if (const Outcome read = ReadResponse(reply_, verb, results_); !read.ok()) {
    results_.clear();
    stream_.Close();  // It may be out of step.
    return read;
  }
  for (const Result& result : results_) RETURN_IF_FAILED(result.outcome);
  return {};
}

}  // namespace p11bench::kmip
