#include "src/sources/kmip/message.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"
#include "boost/endian/buffers.hpp"
#include "boost/endian/conversion.hpp"
#include "src/sources/service/fault.h"

namespace p11bench::kmip {
namespace {

using service::Fault;
using service::Meaning;

struct Reason {
  uint32_t number;
  const char* name;
  Meaning meaning;
};

constexpr auto kUnsupported = Meaning::kUnsupported;
constexpr auto kNotFound = Meaning::kNotFound;
constexpr auto kError = Meaning::kError;
constexpr auto kPassing = Meaning::kPassing;
constexpr auto kRefused = Meaning::kRefused;
constexpr Reason kReasons[] = {
    {0x01, "Item Not Found", kNotFound},
    {0x02, "Response Too Large", kUnsupported},
    {0x03, "Authentication Not Successful", kRefused},
    {0x04, "Invalid Message", kUnsupported},
    {0x05, "Operation Not Supported", kUnsupported},
    {0x06, "Missing Data", kUnsupported},
    {0x07, "Invalid Field", kUnsupported},
    {0x08, "Feature Not Supported", kUnsupported},
    {0x09, "Operation Canceled By Requester", kPassing},
    {0x0A, "Cryptographic Failure", kError},
    {0x0B, "Illegal Operation", kUnsupported},
    {0x0C, "Permission Denied", kUnsupported},
    {0x0D, "Object Archived", kError},
    {0x10, "Key Format Type Not Supported", kUnsupported},
    {0x13, "Key Value Not Present", kUnsupported},
    {0x14, "Attestation Required", kUnsupported},
    {0x16, "Sensitive", kUnsupported},
    {0x17, "Not Extractable", kUnsupported},
    {0x18, "Object Already Exists", kError},
    {0x1A, "Usage Limit Exceeded", kError},
    {0x1F, "Unsupported Attribute", kUnsupported},
    {0x21, "Attribute Not Found", kError},
    {0x22, "Attribute Read Only", kUnsupported},
    {0x24, "Bad Cryptographic Parameters", kUnsupported},
    {0x25, "Bad Password", kRefused},
    {0x26, "Codec Error", kUnsupported},
    {0x28, "Illegal Object Type", kUnsupported},
    {0x29, "Incompatible Cryptographic Usage Mask", kUnsupported},
    {0x2A, "Internal Server Error", kPassing},
    {0x2C, "Invalid Attribute", kUnsupported},
    {0x2D, "Invalid Attribute Value", kUnsupported},
    {0x30, "Invalid Object Type", kUnsupported},
    {0x34, "Missing Initialization Vector", kUnsupported},
    {0x36, "Object Destroyed", kNotFound},
    {0x37, "Object Not Found", kNotFound},
    {0x39, "Not Authorised", kUnsupported},
    {0x3A, "Server Limit Exceeded", kError},
    {0x3B, "Unknown Enumeration", kUnsupported},
    {0x3D, "Unknown Tag", kUnsupported},
    {0x3E, "Unsupported Cryptographic Parameters", kUnsupported},
    {0x3F, "Unsupported Protocol Version", kUnsupported},
    {0x43, "Wrong Key Lifecycle State", kError},
    {0x44, "Protection Storage Unavailable", kPassing},
    {0x100, "General Failure", kPassing},
};

Outcome OutcomeOf(const Verb& verb, Item item) {
  const std::optional<uint32_t> status = item[Tag::kResultStatus].Number();
  if (status == 0U) return {};
  const absl::string_view words = item[Tag::kResultMessage].Text().value_or("");
  if (status != 1U)
    return Fault(verb.name, Meaning::kUnanswered,
                 "an item neither succeeded nor failed", words);
  const uint32_t number = item[Tag::kResultReason].Number().value_or(0);
  const Reason* reason = std::ranges::find(kReasons, number, &Reason::number);
  return reason != std::end(kReasons)
             ? Fault(verb.name, reason->meaning, reason->name, words)
             : Fault(verb.name, kError, "Operation Failed",
                     absl::StrCat("reason 0x", absl::Hex(number), " ", words));
}

}  // namespace

void WriteRequest(Version version, const Verb& verb, size_t items,
                  PayloadWriter payload, Writer& request) {
  constexpr uint32_t kContinue = 1;
  request.Clear();
  request.Structure(Tag::kRequestMessage, [&] {
    request.Structure(Tag::kRequestHeader, [&] {
      request.Structure(Tag::kProtocolVersion, [&] {
        request.Integer(Tag::kProtocolVersionMajor, version.major_number)
            .Integer(Tag::kProtocolVersionMinor, version.minor_number);
      });
      // By default a server leaves out every item after one that fails.
      if (items > 1)
        request.Enumeration(Tag::kBatchErrorContinuationOption, kContinue);
      request.Integer(Tag::kBatchCount, items);
    });
    for (size_t item = 0; item < items; ++item) {
      request.Structure(Tag::kBatchItem, [&] {
        request.Enumeration(Tag::kOperation, verb.number);
        const boost::endian::big_uint32_buf_t id(item);
        if (items > 1)
          request.ByteString(Tag::kUniqueBatchItemId, {id.data(), sizeof(id)});
        request.Structure(Tag::kRequestPayload,
                          [&] { payload(request, item); });
      });
    }
  });
}

Outcome ReadResponse(ByteView reply, const Verb& verb,
                     std::span<Result> results) {
  const Item message = Item::Parse(reply);
  if (message.tag() != Tag::kResponseMessage)
    return Fault(verb.name, Meaning::kUnreadable,
                 "the reply is not a KMIP response, or is nested too deeply");
  const Outcome missing =
      Outcome::Wrong("a response lacks an item of its request");
  std::ranges::fill(results, Result{missing});
  Outcome failure;
  for (const Item item : message.All(Tag::kBatchItem)) {
    const Outcome outcome = OutcomeOf(verb, item);
    // A server that cannot read a request answers with a single failure.
    if (failure.ok()) failure = outcome;
    const ByteView id =
        item[Tag::kUniqueBatchItemId].ByteString().value_or(ByteView());
    const size_t index = results.size() == 1 ? 0
                         : id.size() == 4
                             ? boost::endian::load_big_u32(id.data())
                             : SIZE_MAX;
    if (index < results.size() && results[index].outcome.call == missing.call &&
        (!outcome.ok() || item[Tag::kOperation].Number() == verb.number)) {
      results[index] = {outcome, item[Tag::kResponsePayload]};
    } else if (outcome.ok()) {
      return Outcome::Wrong("a response has an item that was not asked for");
    }
  }
  for (const Result& result : results) {
    if (result.outcome.call == missing.call)
      return failure.ok() ? missing : failure;
  }
  return {};
}

}  // namespace p11bench::kmip
