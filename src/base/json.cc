#include "src/base/json.h"

namespace p11bench {

std::string Dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string Indented(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

bool IsNestedAbsurdly(absl::string_view text) {
  constexpr int kDeepest = 32;
  int depth = 0;
  bool in_string = false;
  for (size_t index = 0; index < text.size(); ++index) {
    const char letter = text[index];
    if (letter == '\\') ++index;
    if (letter == '"') in_string = !in_string;
    if (!in_string && (letter == '[' || letter == '{') && ++depth > kDeepest)
      return true;
    if (!in_string && (letter == ']' || letter == '}')) --depth;
  }
  return false;
}

Json Parse(absl::string_view text) {
  // Copying and printing recurse, so the depth is bounded here.
  if (IsNestedAbsurdly(text)) return Json(Json::value_t::discarded);
  return Json::parse(text.begin(), text.end(), nullptr,
                     /*allow_exceptions=*/false);
}

}  // namespace p11bench
