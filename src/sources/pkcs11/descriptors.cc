// The two sources that go through PKCS#11, and what may be written in them.

#include <p11-kit/uri.h>

#include <filesystem>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/sources/pkcs11/source.h"

namespace p11bench {
namespace {

absl::Status CheckGcmIv(const std::string& value) {
  if (Lists({"auto", "caller", "appended", "prepended", "in-place"}, value))
    return absl::OkStatus();
  return UsageError("unknown gcm-iv ", Quoted(value),
                    "; give auto, caller, appended, prepended or in-place");
}

absl::Status CheckRole(const std::string& value) {
  return pkcs11::UserType(value).status();
}

// A name picks a module in a folder, or among those that p11-kit knows.
absl::Status CheckModule(const SourceSpec& spec) {
  std::error_code ignored;
  return spec.options.contains("module-name") &&
                 spec.options.contains("module-path") &&
                 !std::filesystem::is_directory(spec.Option("module-path"),
                                                ignored)
             ? UsageError(
                   "give only one of module-path and module-name, "
                   "unless the path is a folder")
             : absl::OkStatus();
}

// p11-kit parses the URI, but drops spaces and unknown attributes without a
// word, so it gets one checked attribute at a time.
absl::Status ParseUri(absl::string_view path, SourceSpec& spec) {
  const std::vector<std::string> known = absl::StrSplit(
      "token manufacturer serial model slot-id slot-description "
      "slot-manufacturer library-manufacturer library-description "
      "library-version object id type",
      ' ');
  std::set<std::string> seen;
  std::vector<std::string> attributes;
  const auto take = [&](const std::string& name, std::string value) {
    if (name == "pin-value" || name == "pin-source")
      return SetSourceOption(name, value, spec);
    if (Lists(spec.descriptor->OptionNames(), name))
      return UsageError(
          name, " is an option; put it after a ?, as in pkcs11:token=NAME?",
          name, "=...");
    if (!Lists(known, name))
      return absl::NotFoundError(absl::StrCat(
          "unknown URI attribute ", QuotedName(name), Suggestion(name, known)));
    if (!seen.insert(name).second)
      return UsageError("URI attribute ", name, " is given twice; keep one");
    // p11tool writes out the NULs with which some modules pad their names.
    if (name != "id" && name != "object")
      value = std::string(absl::StripTrailingAsciiWhitespace(value.c_str()));
    attributes.push_back(absl::StrCat(name, "=", PercentEncoded(value)));
    const std::unique_ptr<P11KitUri, void (*)(P11KitUri*)> uri(
        p11_kit_uri_new(), &p11_kit_uri_free);
    if (p11_kit_uri_parse(("pkcs11:" + attributes.back()).c_str(),
                          P11_KIT_URI_FOR_ANY, uri.get()) != P11_KIT_URI_OK ||
        p11_kit_uri_any_unrecognized(uri.get()) != 0)
      return UsageError(
          "URI attribute ", name, " cannot be ", Quoted(value),
          "; a token's label has at most 32 bytes, and slot-id is decimal");
    if (name == "token") spec.name = NameFromLabel(value);
    spec.existing_key |= name == "object" || name == "id";
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(ForEachAttribute(path, ';', take));
  spec.address = "pkcs11:" + absl::StrJoin(attributes, ";");
  return absl::OkStatus();
}

}  // namespace

const SourceDescriptor& Pkcs11Descriptor() {
  using enum SourceTraits::Trait;
  static const auto& descriptor = *new SourceDescriptor{
      .kind = "pkcs11",
      .address_hint = ":token=LABEL?module-path=FILE.so",
      .help =
          "An HSM or other token, named by an RFC 7512 URI, or by its module's "
          "path alone if that has one token. Add object= or id= "
          "to use an existing key. With no PIN option, the PIN comes from "
          "P11BENCH_PIN, a prompt, or the token's PIN pad.",
      .traits = kStoresKeys | kTakesAddedRtt | kLeavesObjects | kHasSessions |
                kIsUri | kHasMessageApi,
      .options = {{"module-path"},
                  {"module-name"},
                  {"role", &CheckRole},
                  {"transport"},
                  {"gcm-iv", &CheckGcmIv},
                  {"init-reserved"}},
      .secrets = {{"pin", "PIN", "P11BENCH_PIN", "C_Login"}},
      .parse_address = &ParseUri,
      .check_options = &CheckModule,
      .create = &pkcs11::NewSource,
      .discover = &pkcs11::ListTokens};
  return descriptor;
}

const SourceDescriptor& SofthsmDescriptor() {
  using enum SourceTraits::Trait;
  static const auto& descriptor = *new SourceDescriptor{
      .kind = "softhsm",
      .help = "A throw-away SoftHSM token.",
      .traits = kStoresKeys | kTakesAddedRtt | kNeedsScratchFolder |
                kHasSessions | kHasMessageApi,
      .options = {{"transport"}, {"gcm-iv", &CheckGcmIv}},
      .create = &pkcs11::NewSource};
  return descriptor;
}

}  // namespace p11bench
