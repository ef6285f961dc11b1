#include <random>
#include <string>
#include <vector>

#include "src/sources/spec.h"
#include "tests/unit/support.h"

namespace p11bench {
namespace {

TEST(SourceSpec, ReadsAUriWithItsOptions) {
  const SourceSpec spec = Must(ParseSourceSpec(
      "pkcs11:token=My%20HSM;object=key?module-path=/x.so&Workers=8"
      "&role=crypto-user&pin_value=a%26b"));
  EXPECT_STREQ(spec.descriptor->kind, "pkcs11");
  EXPECT_EQ(spec.name, "My_HSM");
  EXPECT_TRUE(spec.existing_key);
  EXPECT_EQ(spec.workers, 8);
  EXPECT_EQ(spec.Option("role"), "crypto-user");
  EXPECT_EQ(spec.secret_values.at("pin-value"), "a&b");
  EXPECT_EQ(spec.Redacted(),
            "pkcs11:token=My%20HSM;object=key"
            "?module-path=/x.so&role=crypto-user&workers=8");
}

TEST(SourceSpec, ErrorsSayWhatIsWrong) {
  for (const auto& [text, words] : {
           std::pair{"opensll", "unknown source"},
           {"openssl?worker=2", "'workers'"},
           {"openssl?workers=0", "workers"},
           {"openssl?workers=1&workers=2", "twice"},
           {"a b=openssl", "name"},
           {"pkcs11:tokn=a", "'token'"},
           {"pkcs11:token=50%", "%25"},
           {"pkcs11:token=a;module-path=x", "after a ?"},
           {"pkcs11:?role=0", "security officer"},
           {"pkcs11:?pin-env=A&pin-value=b", "only one"},
           {"pkcs11:?module-name=a&module-path=b", "only one"},
           {"pkcs11:?pin-source=|cat", "never a command"},
       }) {
    EXPECT_TRUE(Refused(ParseSourceSpec(text), words)) << text;
  }
}

TEST(SourceSpec, NoErrorRepeatsAPin) {
  for (const char* text : {
           "pin-value=4711",
           "openssl?pin-value=4711",
           "pkcs12:token=a;pin-value=4711",
           "pkcs11:token=a&pin-value=4711",
           "pkcs11:?role=user?pin-value=4711",
           "pkcs11:?pin-value=4711%",
           "pkcs11:?pin-value=12&4711",
           "pkcs11:pin-value=12;4711",
           "pkcs11:?pin-value=1&pin-value=4711",
           "pkcs11:?pin-value:4711",
           "pkcs11:?pin-value 4711",
           "pkcs11:?pin=4711",
           "pkcs11:?pin-value=12&4711=%",
       }) {
    const absl::Status status = ParseSourceSpec(text).status();
    EXPECT_TRUE(Refused(status)) << text;
    EXPECT_FALSE(absl::StrContains(status.message(), "4711")) << status;
  }
}

TEST(SourceSpec, WithoutSecretsTakesOutEveryPin) {
  EXPECT_EQ(
      WithoutSecrets("pkcs11:PIN_VALUE=1;token=a?pin-value=2;3&workers=4"),
      "pkcs11:PIN_VALUE=REDACTED;token=a?pin-value=REDACTED&workers=4");
  EXPECT_EQ(WithoutSecrets("--rate=5"), "--rate=5");
}

TEST(SourceSpec, AnyEncodedValueSurvives) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    std::string value(1 + random() % 12, ' ');
    for (char& letter : value) letter = static_cast<char>(1 + random() % 255);
    const std::string text = "pkcs11:?module-path=" + PercentEncoded(value);
    const SourceSpec spec =
        Must(ParseSourceSpec(text + "&pin-value=" + PercentEncoded(value)));
    ASSERT_EQ(spec.secret_values.at("pin-value"), value);
    ASSERT_EQ(spec.Option("module-path"), value);
    ASSERT_EQ(spec.Redacted(), text);
  }
}

TEST(SourceSpec, OnlyDefaultNamesAreNumbered) {
  std::vector<SourceSpec> sources;
  for (const char* text : {"null", "null", "null-2=openssl"})
    sources.push_back(Must(ParseSourceSpec(text)));
  ASSERT_TRUE(MakeNamesUnique(sources).ok());
  EXPECT_EQ(sources[0].name, "null");
  EXPECT_EQ(sources[1].name, "null-3");
  EXPECT_EQ(sources[2].name, "null-2");
  sources.push_back(sources[2]);
  EXPECT_TRUE(Refused(MakeNamesUnique(sources), "null-2"));
}

}  // namespace
}  // namespace p11bench
