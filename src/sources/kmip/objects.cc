#include "src/sources/kmip/objects.h"

#include <algorithm>
#include <utility>

#include "src/model/catalogue.h"

namespace p11bench::kmip {
namespace {

using service::RemoteKey;

// Version 1 knows an attribute by its name, and version 2 by its tag.
constexpr std::pair<Tag, const char*> kAttributeNames[] = {
    {Tag::kCryptographicAlgorithm, "Cryptographic Algorithm"},
    {Tag::kCryptographicDomainParameters, "Cryptographic Domain Parameters"},
    {Tag::kCryptographicLength, "Cryptographic Length"},
    {Tag::kCryptographicUsageMask, "Cryptographic Usage Mask"},
    {Tag::kLink, "Link"},
    {Tag::kName, "Name"},
    {Tag::kObjectGroup, "Object Group"},
    {Tag::kObjectType, "Object Type"},
    {Tag::kState, "State"}};

const char* AttributeName(Tag tag) {
  return std::ranges::find(kAttributeNames, tag,
                           &std::pair<Tag, const char*>::first)
      ->second;
}

class AttributeWriter {
 public:
  AttributeWriter(const KmipConnection& line, Writer& out)
      : out_(out), is_first_version_(line.version().major_number == 1) {}

  void Set(Tag first_version, Tag second_version,
           absl::FunctionRef<void()> fill) {
    out_.Structure(is_first_version_ ? first_version : second_version, fill);
  }
  void Integer(Tag tag, uint32_t value) {
    Add(tag, [&](Tag as) { out_.Integer(as, value); });
  }
  void Enumeration(Tag tag, uint32_t value) {
    Add(tag, [&](Tag as) { out_.Enumeration(as, value); });
  }
  void Group(const std::string& group) {
    Add(Tag::kObjectGroup, [&](Tag as) { out_.Text(as, group); });
  }
  void Name(const std::string& name) {
    constexpr uint32_t kPlainText = 1;
    Add(Tag::kName, [&](Tag as) {
      out_.Structure(as, [&] {
        out_.Text(Tag::kNameValue, name)
            .Enumeration(Tag::kNameType, kPlainText);
      });
    });
  }
  void Size(const KeyRequest& request) {
    Enumeration(Tag::kCryptographicAlgorithm, request.algorithm);
    Integer(Tag::kCryptographicLength, request.bits);
    if (request.curve == 0) return;
    Add(Tag::kCryptographicDomainParameters, [&](Tag as) {
      out_.Structure(
          as, [&] { out_.Enumeration(Tag::kRecommendedCurve, request.curve); });
    });
  }
  void Identity(const KeyRequest& request, uint32_t usage,
                const std::string& name) {
    Integer(Tag::kCryptographicUsageMask, usage);
    Name(name);
    if (request.is_grouped) Group(kGroup);
  }

  bool is_first_version() const { return is_first_version_; }

 private:
  void Add(Tag tag, absl::FunctionRef<void(Tag)> value) {
    if (!is_first_version_) return value(tag);
    out_.Structure(Tag::kAttribute, [&] {
      out_.Text(Tag::kAttributeName, AttributeName(tag));
      value(Tag::kAttributeValue);
    });
  }

  Writer& out_;
  const bool is_first_version_;
};

std::vector<Item> AttributesIn(Item payload, Tag tag) {
  std::vector<Item> values = payload[Tag::kAttributes].All(tag);
  for (const Item attribute : payload.All(Tag::kAttribute)) {
    if (attribute[Tag::kAttributeName].Text() == AttributeName(tag))
      values.push_back(attribute[Tag::kAttributeValue]);
  }
  return values;
}

Outcome TakeId(Item id, std::string& into) {
  into = std::string(id.Text().value_or(""));
  return into.empty() ? Outcome::Wrong("a new key has no identifier")
                      : Outcome{};
}

Outcome SendId(KmipConnection& line, const Verb& verb, const std::string& id) {
  return line.Send(verb,
                   [&](Writer& out) { out.Text(Tag::kUniqueIdentifier, id); });
}

}  // namespace

KeyRequest KeyRequest::For(const Task& task) {
  const auto bits = static_cast<uint32_t>(task.key_bits);
  if (task.parameter_set.empty() && bits < 2048) return {.bits = bits};
  const Algorithm& algorithm = *FindAlgorithm(task.algorithm);
  const bool signs = algorithm.Has(Algorithm::kSignature) ||
                     algorithm.Has(Algorithm::kMakesKeys);
  return {.algorithm = task.parameter_set.empty() ? kRsa : kEcdsa,
          .bits = bits,
          .curve = bits == 256   ? 7U
                   : bits == 384 ? 10U
                   : bits == 521 ? 13U
                                 : 0U,
          .private_usage = signs ? kToSign : kToDecrypt,
          .public_usage = signs ? kToVerify : kToEncrypt};
}

Outcome CreateKey(KmipConnection& line, const KeyRequest& request,
                  RemoteKey& key) {
  if (request.public_usage == 0) {
    RETURN_IF_FAILED(line.Send(kCreate, [&](Writer& out) {
      AttributeWriter attributes(
          line, out.Enumeration(Tag::kObjectType, kSymmetricKey));
      attributes.Set(Tag::kTemplateAttribute, Tag::kAttributes, [&] {
        attributes.Size(request);
        attributes.Identity(request, request.private_usage, key.name);
      });
    }));
    return TakeId(line.payload()[Tag::kUniqueIdentifier], key.id);
  }
  RETURN_IF_FAILED(line.Send(kCreateKeyPair, [&](Writer& out) {
    AttributeWriter attributes(line, out);
    attributes.Set(Tag::kCommonTemplateAttribute, Tag::kCommonAttributes,
                   [&] { attributes.Size(request); });
    attributes.Set(
        Tag::kPrivateKeyTemplateAttribute, Tag::kPrivateKeyAttributes,
        [&] { attributes.Identity(request, request.private_usage, key.name); });
    // Some servers want every name to differ.
    attributes.Set(
        Tag::kPublicKeyTemplateAttribute, Tag::kPublicKeyAttributes, [&] {
          attributes.Identity(request, request.public_usage, key.name + "p");
        });
  }));
  RETURN_IF_FAILED(
      TakeId(line.payload()[Tag::kPrivateKeyUniqueIdentifier], key.id));
  return TakeId(line.payload()[Tag::kPublicKeyUniqueIdentifier], key.public_id);
}

Outcome RegisterKey(KmipConnection& line, const KeyRequest& request,
                    ByteView material, RemoteKey& key) {
  const bool is_public = request.public_usage != 0;
  RETURN_IF_FAILED(line.Send(kRegister, [&](Writer& out) {
    AttributeWriter attributes(
        line, out.Enumeration(Tag::kObjectType,
                              is_public ? kPublicKey : kSymmetricKey));
    attributes.Set(Tag::kTemplateAttribute, Tag::kAttributes, [&] {
      attributes.Identity(
          request, is_public ? request.public_usage : request.private_usage,
          key.name);
    });
    out.Structure(is_public ? Tag::kPublicKey : Tag::kSymmetricKey, [&] {
      out.Structure(Tag::kKeyBlock, [&] {
        out.Enumeration(Tag::kKeyFormatType,
                        is_public ? kPkcs1Format : kRawFormat)
            .Structure(Tag::kKeyValue,
                       [&] { out.ByteString(Tag::kKeyMaterial, material); })
            .Enumeration(Tag::kCryptographicAlgorithm, request.algorithm)
            .Integer(Tag::kCryptographicLength, request.bits);
      });
    });
  }));
  return TakeId(line.payload()[Tag::kUniqueIdentifier],
                is_public ? key.public_id : key.id);
}

Outcome Activate(KmipConnection& line, const std::string& id) {
  return SendId(line, kActivate, id);
}

Outcome Revoke(KmipConnection& line, const std::string& id) {
  constexpr uint32_t kCessationOfOperation = 6;
  return line.Send(kRevoke, [&](Writer& out) {
    out.Text(Tag::kUniqueIdentifier, id).Structure(Tag::kRevocationReason, [&] {
      out.Enumeration(Tag::kRevocationReasonCode, kCessationOfOperation);
    });
  });
}

Outcome Destroy(KmipConnection& line, const std::string& id) {
  return SendId(line, kDestroy, id);
}

Outcome Rename(KmipConnection& line, const std::string& id,
               const std::string& from, const std::string& to) {
  return line.Send(kModifyAttribute, [&](Writer& out) {
    AttributeWriter attributes(line, out.Text(Tag::kUniqueIdentifier, id));
    if (attributes.is_first_version()) return attributes.Name(to);
    out.Structure(Tag::kCurrentAttribute, [&] { attributes.Name(from); });
    out.Structure(Tag::kNewAttribute, [&] { attributes.Name(to); });
  });
}

Outcome GetKey(KmipConnection& line, const std::string& id,
               const KeyRequest& request, openssl::Key& key) {
  const bool is_secret = request.algorithm == kAes;
  RETURN_IF_FAILED(line.Send(kGet, [&](Writer& out) {
    out.Text(Tag::kUniqueIdentifier, id)
        .Enumeration(Tag::kKeyFormatType, is_secret ? kRawFormat
                                          : request.algorithm == kRsa
                                              ? kPkcs1Format
                                              : kX509Format);
  }));
  const std::optional<ByteView> material =
      line.payload()[is_secret ? Tag::kSymmetricKey : Tag::kPublicKey]
                    [Tag::kKeyBlock][Tag::kKeyValue][Tag::kKeyMaterial]
                        .ByteString();
  if (!material)
    return service::Fault(kGet.name, service::Meaning::kUnsupported,
                          "the key is not in the format that was asked for");
  key = is_secret ? openssl::Key{.secret = {material->begin(), material->end()}}
                  : openssl::Key{.pair = openssl::DecodeKey(
                                     *material,
                                     request.algorithm == kRsa ? "RSA" : "EC"),
                                 .has_private = false};
  return {};
}

std::string ObjectFacts::NameFrom(const std::string& mark) const {
  for (const std::string& name : names) {
    if (name.starts_with(mark) &&
        name.find_first_of("0123456789", mark.size()) == std::string::npos)
      return name;
  }
  return "";
}

Outcome GetAttributes(KmipConnection& line, std::span<const std::string> ids,
                      bool all) {
  return line.Send(kGetAttributes, ids.size(), [&](Writer& out, size_t item) {
    out.Text(Tag::kUniqueIdentifier, ids[item]);
    for (const Tag tag :
         all ? std::vector<Tag>() : std::vector{Tag::kName, Tag::kState}) {
      if (line.version().major_number == 1) {
        out.Text(Tag::kAttributeName, AttributeName(tag));
      } else {
        out.Enumeration(Tag::kAttributeReference, static_cast<uint32_t>(tag));
      }
    }
  });
}

ObjectFacts FactsIn(Item payload) {
  constexpr uint32_t kPublicKeyLink = 0x102;
  constexpr uint32_t kPrivateKeyLink = 0x103;
  const auto number = [&](Tag tag) {
    const std::vector<Item> values = AttributesIn(payload, tag);
    return values.empty() ? std::nullopt : values.front().Number();
  };
  ObjectFacts facts{{},
                    number(Tag::kState),
                    number(Tag::kObjectType),
                    number(Tag::kCryptographicAlgorithm),
                    number(Tag::kCryptographicLength),
                    ""};
  for (const Item name : AttributesIn(payload, Tag::kName))
    facts.names.emplace_back(name[Tag::kNameValue].Text().value_or(""));
  for (const Item link : AttributesIn(payload, Tag::kLink)) {
    if (const std::optional<uint32_t> type = link[Tag::kLinkType].Number();
        type == kPublicKeyLink || type == kPrivateKeyLink)
      facts.other_half =
          std::string(link[Tag::kLinkedObjectIdentifier].Text().value_or(""));
  }
  return facts;
}

Outcome Locate(KmipConnection& line, const Filter& filter,
               std::vector<std::string>& ids, size_t offset) {
  ids.clear();
  RETURN_IF_FAILED(line.Send(
      kLocate, 1,
      [&](Writer& out, size_t /*item*/) {
        if (offset > 0) out.Integer(Tag::kOffsetItems, offset);
        AttributeWriter attributes(line, out);
        const auto fill = [&] {
          if (!filter.name.empty()) attributes.Name(filter.name);
          if (!filter.group.empty()) attributes.Group(filter.group);
          if (filter.type != 0)
            attributes.Enumeration(Tag::kObjectType, filter.type);
        };
        if (attributes.is_first_version()) return fill();
        out.Structure(Tag::kAttributes, fill);
      },
      service::kLongestListing));
  for (const Item id : line.payload().All(Tag::kUniqueIdentifier))
    ids.emplace_back(id.Text().value_or(""));
  // An operation without an identifier would act on the last object used.
  std::erase(ids, "");
  return {};
}

}  // namespace p11bench::kmip
