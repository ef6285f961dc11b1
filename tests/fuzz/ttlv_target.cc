#include <array>
#include <string>

#include "src/sources/kmip/message.h"
#include "src/sources/kmip/objects.h"
#include "tests/fuzz/targets.h"

namespace p11bench {
namespace {

bool IsWithin(ByteView part, ByteView whole) {
  return part.empty() ||
         (part.data() >= whole.data() &&
          part.data() + part.size() <= whole.data() + whole.size());
}

// Reads all of it, for the sanitizers to watch.
bool StaysWithin(kmip::Item item, ByteView whole, int depth) {
  bool within =
      depth <= 16 && IsWithin(item.bytes(), whole) &&
      IsWithin(item.ByteString().value_or(ByteView()), item.bytes()) &&
      IsWithin(AsBytes(item.Text().value_or("")), item.bytes()) &&
      (!item.Number() || item.bytes().size() == 16);
  for (const kmip::Item child : item.Children())
    within &= item[child.tag()] && StaysWithin(child, item.bytes(), depth + 1);
  return within;
}

}  // namespace

std::string FuzzTtlv(const std::string& input) {
  // A copy of exactly this size, so that reading past its end is seen.
  const Bytes bytes(input.begin(), input.end());
  const kmip::Item message = kmip::Item::Parse(bytes);
  if (message && message.bytes().size() != bytes.size())
    return "Bytes after the message were accepted.";
  if (!StaysWithin(message, bytes, 1))
    return "An item reaches outside its parent.";
  for (const size_t items : {1, 2}) {
    std::array<kmip::Result, 2> results;
    if (!kmip::ReadResponse(bytes, kmip::kGetAttributes,
                            {results.data(), items})
             .ok())
      continue;
    if (message.All(kmip::Tag::kBatchItem).size() < items)
      return "A response with too few items was accepted.";
    for (const std::string& name : kmip::FactsIn(results[0].payload).names) {
      if (input.find(name) == std::string::npos) return "A name was made up.";
    }
  }
  return "";
}

}  // namespace p11bench
