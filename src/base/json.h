// Structs to JSON and back. A struct takes part by having a function
// `Fields(visitor, object)` that names its fields once, for both directions.
// Reading trusts nothing, and throws an exception that says what is wrong.

#ifndef P11BENCH_SRC_BASE_JSON_H_
#define P11BENCH_SRC_BASE_JSON_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "absl/strings/string_view.h"
#include "nlohmann/json.hpp"
#include "src/base/names.h"

namespace p11bench {

using Json = nlohmann::ordered_json;

// One line of strict JSON. Bytes that are not UTF-8 become U+FFFD.
std::string Dump(const Json& json);

// The same over several lines.
std::string Indented(const Json& json);

// Discarded (see is_discarded) if `text` is not JSON, or is nested absurdly.
Json Parse(absl::string_view text);
bool IsNestedAbsurdly(absl::string_view text);

inline void Require(bool condition,
                    const char* problem = "a value is out of range") {
  if (!condition) throw std::range_error(problem);
}

// Every number is a size, a count or a time. These bounds leave room to add up
// a thousand runners.
template <typename T>
constexpr T kLargest = (T{1} << (sizeof(T) < 8 ? 21 : 53)) - 1;
template <>
inline constexpr double kLargest<double> = 1e30;

// For a type that is not a plain list of fields: specialise this with
// `static Json To(const T&)` and `static void From(const Json&, T&)`.
template <typename T>
struct JsonForm;

template <typename T>
Json ToJson(const T& value);
template <typename T>
void FromJson(const Json& json, T& value);

struct FieldWriter {
  static constexpr bool kReads = false;

  template <typename T>
  void operator()(const std::string& key, const T& value) {
    json[key] = ToJson(value);
  }
  template <typename T>
  void operator()(const std::string& key, const std::optional<T>& value) {
    if (value) (*this)(key, *value);
  }
  // For a field that is left out while it has its `usual` value.
  template <typename T>
  void Optional(const std::string& key, const T& value, const T& usual = {}) {
    if (value != usual) (*this)(key, value);
  }
  // For a field that is always written, and that a file may lack.
  template <typename T>
  void Defaulted(const std::string& key, const T& value) {
    (*this)(key, value);
  }
  // For a field that follows from others, and so is never read.
  template <typename T>
  void Derived(const std::string& key, const T& value) {
    (*this)(key, value);
  }

  Json& json;
};

struct FieldReader {
  static constexpr bool kReads = true;

  template <typename T>
  void operator()(const std::string& key, T& value) {
    if (!json.contains(key)) throw std::range_error(key + " is missing");
    try {
      FromJson(json[key], value);
    } catch (const std::exception& error) {
      throw std::range_error(key + (*error.what() == '[' ? "" : ": ") +
                             error.what());
    }
  }
  template <typename T>
  void operator()(const std::string& key, std::optional<T>& value) {
    if (json.contains(key)) (*this)(key, value.emplace());
  }
  template <typename T>
  void Optional(const std::string& key, T& value, const T& /*usual*/ = {}) {
    if (json.contains(key)) (*this)(key, value);
  }
  template <typename T>
  void Defaulted(const std::string& key, T& value) {
    Optional(key, value);
  }
  template <typename T>
  void Derived(const std::string& /*key*/, const T& /*value*/) {}

  const Json& json;
};

template <typename T>
concept HasJsonForm = requires {
  JsonForm<T>::To;
};
template <typename T>
concept IsMap = requires {
  typename T::mapped_type;
};
template <typename T>
concept IsList = !std::is_same_v<T, Json> && requires(T list) {
  list.emplace_back();
};

template <typename T>
Json ToJson(const T& value) {
  if constexpr (HasJsonForm<T>) {
    return JsonForm<T>::To(value);
  } else if constexpr (std::is_enum_v<T>) {
    return NameOf(value);
  } else if constexpr (std::is_same_v<T, int64_t>) {
    // Two cores' clocks can make a lag negative, and a token can state any
    // limit on sessions.
    return std::clamp<int64_t>(value, 0, kLargest<T>);
  } else if constexpr (IsMap<T>) {
    Json json = Json::object();
    for (const auto& [key, item] : value) json[key] = ToJson(item);
    return json;
  } else if constexpr (IsList<T>) {
    Json json = Json::array();
    for (const auto& item : value) json.push_back(ToJson(item));
    return json;
  } else if constexpr (std::is_convertible_v<T, Json>) {
    return value;
  } else {
    Json json = Json::object();
    FieldWriter writer{json};
    Fields(writer, const_cast<T&>(value));  // A writer changes nothing.
    return json;
  }
}

template <typename T>
void FromJson(const Json& json, T& value) {
  if constexpr (HasJsonForm<T>) {
    JsonForm<T>::From(json, value);
  } else if constexpr (std::is_enum_v<T>) {
    Require(json.is_string(), "it should be text");
    const std::optional<T> named = FromName<T>(json.get<std::string>());
    Require(named.has_value(), "it is no word that this release knows");
    value = *named;
  } else if constexpr (std::is_same_v<T, bool> ||
                       std::is_same_v<T, std::string>) {
    constexpr bool kIsText = std::is_same_v<T, std::string>;
    Require(kIsText ? json.is_string() : json.is_boolean(),
            kIsText ? "it should be text" : "it should be true or false");
    json.get_to(value);
  } else if constexpr (std::is_arithmetic_v<T>) {
    Require(json.is_number(), "it should be a number");
    Require(std::is_floating_point_v<T> || json.is_number_integer(),
            "it should be a whole number");
    Require(json.get<double>() >= 0 &&
            json.get<double>() <= static_cast<double>(kLargest<T>));
    json.get_to(value);
  } else if constexpr (IsMap<T>) {
    Require(json.is_object());
    for (const auto& item : json.items())
      FromJson(item.value(), value[item.key()]);
  } else if constexpr (IsList<T>) {
    Require(json.is_array(), "it should be a list");
    for (size_t index = 0; index < json.size(); ++index) {
      try {
        FromJson(json[index], value.emplace_back());
      } catch (const std::exception& error) {
        throw std::range_error("[" + std::to_string(index) +
                               "]: " + error.what());
      }
    }
  } else {
    Require(json.is_object());
    FieldReader reader{json};
    Fields(reader, value);
  }
}

}  // namespace p11bench

#endif  // P11BENCH_SRC_BASE_JSON_H_
