#include "src/sources/service/json_reply.h"

#include "src/base/json.h"

namespace p11bench::service {

// Not Json, whose objects keep their order: a reply with very many keys would
// take that a time that grows with the square of their number.
struct JsonReply::Document {
  const nlohmann::json& At(const std::string& pointer) const {
    static const auto& nothing = *new nlohmann::json;
    const nlohmann::json::json_pointer place(pointer);
    return json.contains(place) ? json[place] : nothing;
  }

  nlohmann::json json;
};

JsonReply::JsonReply() : document_(std::make_unique<Document>()) {}
JsonReply::~JsonReply() = default;

bool JsonReply::Parse(absl::string_view text) {
  if (IsNestedAbsurdly(text)) text = "";
  document_->json = nlohmann::json::parse(text.begin(), text.end(), nullptr,
                                          /*allow_exceptions=*/false);
  return !document_->json.is_discarded();
}

std::optional<absl::string_view> JsonReply::Text(
    const std::string& pointer) const {
  const auto* text = document_->At(pointer).get_ptr<const std::string*>();
  return text != nullptr ? std::optional<absl::string_view>(*text)
                         : std::nullopt;
}

std::optional<bool> JsonReply::Flag(const std::string& pointer) const {
  const auto* flag = document_->At(pointer).get_ptr<const bool*>();
  return flag != nullptr ? std::optional(*flag) : std::nullopt;
}

std::optional<int64_t> JsonReply::Number(const std::string& pointer) const {
  const nlohmann::json& number = document_->At(pointer);
  return number.is_number_integer() ? std::optional(number.get<int64_t>())
                                    : std::nullopt;
}

size_t JsonReply::Length(const std::string& pointer) const {
  const nlohmann::json& list = document_->At(pointer);
  return list.is_array() ? list.size() : 0;
}

bool JsonReply::IsList(const std::string& pointer) const {
  return document_->At(pointer).is_array();
}

std::vector<std::string> JsonReply::Texts(const std::string& pointer) const {
  std::vector<std::string> texts;
  for (const nlohmann::json& item : document_->At(pointer)) {
    if (item.is_string()) texts.push_back(item);
  }
  return texts;
}

std::string JsonString(const std::string& text) { return Dump(text); }

}  // namespace p11bench::service
