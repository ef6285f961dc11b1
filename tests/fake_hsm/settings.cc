#include "tests/fake_hsm/settings.h"

#include <dlfcn.h>

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string_view>
#include <utility>

namespace fake_hsm {
namespace {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""us;

using Text = std::string_view;

template <typename T>
struct Named {
  Text name;
  T meaning;
};

constexpr Named<Text> kPersonalities[] = {
    {"luna",
     "manufacturer=Safenet, Inc.;model=LunaSA 7;slot-description=Net Token "
     "Slot;"
     "hardware-slot;vendor-codes;crypto-user;lockout=10;no-plaintext-import;"
     "sensitive-keys-only;gcm=caller;check-iv-bits;"
     "oaep=sha1,sha224,sha256,sha384,sha512;kw=0x80000170;kwp=0x80000171;"
     "kw-needs-value-len;aes-wrap-encrypts"},
    {"luna-fips",
     "personality=luna;gcm=appended;fips-rsa-keygen;no-pkcs1-encryption"},
    {"luna-ha",
     "personality=luna;model=LunaVirtual;slot-description=HA Virtual Card Slot;"
     "serial=1234567890123"},
    {"cloudhsm",
     "manufacturer=Marvell;model=CloudHSM;hardware-slot;pin-has-user;"
     "rw-sessions-only;max-sessions=1024;gcm=in-place;gcm=0x80001087:prepended;"
     "max-gcm-payload=16000;oaep=sha1,sha224,sha256,sha384,sha512;"
     "rsa-aes-wrap=right;kw=0x80002109;kwp=0x8000216F;pkcs7-wrap=0x8000210A"},
    {"google",
     "manufacturer=Google;model=Cloud KMS;ignore-pin;absent=CKM_AES_GCM;"
     "gcm=0x8001E101:in-place;oaep=sha256,sha512;kw=;kwp=;"
     "unsupported=C_WrapKey,C_UnwrapKey,C_CreateObject"},
    {"nethsm",
     "manufacturer=Nitrokey;model=NetHSM;store-all;one-name;unique-ids;"
     "pair-is-one-object;aes-reads-generic;no-public-import;"
     "oaep=sha1,sha224,sha256,sha384,sha512;kw=;kwp=;"
     "absent=CKM_AES_GCM,CKM_AES_ECB,CKM_DES3_CBC,CKM_DES3_KEY_GEN,"
     "CKM_SHA256_HMAC,CKM_SHA512_HMAC;"
     "unsupported=C_WrapKey,C_UnwrapKey,C_DeriveKey"},
    {"yubihsm",
     "manufacturer=Yubico;model=YubiHSM;hardware-slot;secrets-need-token;"
     "pairs-need-token;hmac-key-types;single-purpose;pair-is-one-object;"
     "login-expires=30s;max-payload=3136;rsa-aes-wrap=right;kw=;kwp=;"
     "oaep=sha1,sha256,sha384,sha512;"
     "absent=CKM_AES_GCM,CKM_DES3_CBC,CKM_DES3_KEY_GEN"},
    {"opensc",
     "manufacturer=OpenSC;model=PKCS#15;hardware-slot;store-pairs;lockout=3;"
     "kw=;kwp=;absent=CKM_AES_GCM,CKM_EDDSA"},
};

struct DeviceModel {
  Text settings;
  KeyTimes key_times;
};

constexpr Named<DeviceModel> kDevices[] = {
    {"mid",
     {"round-trip=1ms;engines=4;serial-stage=0us",
      {2ms, 2ms, 3ms, 12ms, 90ms}}},
    {"net",
     {"round-trip=1ms;engines=10;serial-stage=200us",
      {60us, 100us, 2500us, 4ms, 30ms}}},
    {"slow",
     {"round-trip=2ms;engines=1;serial-stage=0us",
      {8ms, 10ms, 73ms, 130ms, 850ms}}},
};

constexpr Named<bool Settings::*> kSwitches[] = {
    {"aes-reads-generic", &Settings::aes_reads_generic},
    {"aes-wrap-encrypts", &Settings::aes_wrap_encrypts},
    {"check-iv-bits", &Settings::check_iv_bits},
    {"count-keys", &Settings::count_keys},
    {"crypto-user", &Settings::crypto_user},
    {"fips-rsa-keygen", &Settings::fips_rsa_keygen},
    {"hardware-slot", &Settings::hardware_slot},
    {"hide-max-sessions", &Settings::hide_max_sessions},
    {"hide-memory", &Settings::hide_memory},
    {"hide-pin-flags", &Settings::hide_pin_flags},
    {"hmac-key-types", &Settings::hmac_key_types},
    {"ignore-pin", &Settings::ignore_pin},
    {"init-round-trip", &Settings::init_round_trip},
    {"kw-needs-value-len", &Settings::kw_needs_value_len},
    {"log-calls", &Settings::log_calls},
    {"log-ivs", &Settings::log_ivs},
    {"zero-session", &Settings::zero_session},
    {"no-pkcs1-encryption", &Settings::no_pkcs1_encryption},
    {"no-plaintext-import", &Settings::no_plaintext_import},
    {"no-public-derive", &Settings::no_public_derive},
    {"no-public-import", &Settings::no_public_import},
    {"nul-padding", &Settings::nul_padding},
    {"one-key", &Settings::one_key},
    {"one-name", &Settings::one_name},
    {"other-client", &Settings::other_client},
    {"own-names", &Settings::own_names},
    {"nameless-public", &Settings::nameless_public},
    {"pair-is-one-object", &Settings::pair_is_one_object},
    {"pairs-need-token", &Settings::pairs_need_token},
    {"pin-has-user", &Settings::pin_has_user},
    {"post-quantum", &Settings::post_quantum},
    {"remote", &Settings::remote},
    {"reuse-handles", &Settings::reuse_handles},
    {"rw-sessions-only", &Settings::rw_sessions_only},
    {"secrets-need-token", &Settings::secrets_need_token},
    {"sensitive-keys-only", &Settings::sensitive_keys_only},
    {"short-gcm-params", &Settings::short_gcm_params},
    {"single-purpose", &Settings::single_purpose},
    {"store-all", &Settings::store_all},
    {"store-pairs", &Settings::store_pairs},
    {"unique-ids", &Settings::unique_ids},
    {"vendor-codes", &Settings::vendor_codes},
};

constexpr Named<std::string Settings::*> kTexts[] = {
    {"backend", &Settings::backend},
    {"backend-pin", &Settings::backend_pin},
    {"manufacturer", &Settings::manufacturer},
    {"model", &Settings::model},
    {"serial", &Settings::serial},
    {"slot-description", &Settings::slot_description},
    {"state", &Settings::state_folder},
};

constexpr Named<CK_ULONG Settings::*> kLimits[] = {
    {"least-buffer", &Settings::least_buffer},
    {"lockout", &Settings::lockout},
    {"max-gcm-payload", &Settings::max_gcm_payload},
    {"max-id", &Settings::max_id},
    {"max-objects", &Settings::max_objects},
    {"max-payload", &Settings::max_payload},
    {"max-sessions", &Settings::max_sessions},
    {"pool", &Settings::pool},
    {"usage-limit", &Settings::usage_limit},
};

constexpr Named<MechanismSet Settings::*> kMechanismSets[] = {
    {"absent", &Settings::absent},
    {"pkcs7-wrap", &Settings::pkcs7_wrap},
    {"refused", &Settings::refused},
    {"unlisted", &Settings::unlisted},
};

constexpr Named<bool> kSwitchPositions[] = {
    {"", true}, {"on", true}, {"off", false}};

constexpr Named<CK_FLAGS> kPinFlags[] = {
    {"count-low", CKF_USER_PIN_COUNT_LOW},
    {"final-try", CKF_USER_PIN_FINAL_TRY},
    {"locked", CKF_USER_PIN_LOCKED},
    {"protected-path", CKF_PROTECTED_AUTHENTICATION_PATH},
    {"to-be-changed", CKF_USER_PIN_TO_BE_CHANGED},
};

constexpr Named<CK_MECHANISM_TYPE> kHashes[] = {
    {"sha1", CKM_SHA_1},    {"sha224", CKM_SHA224}, {"sha256", CKM_SHA256},
    {"sha384", CKM_SHA384}, {"sha512", CKM_SHA512},
};

constexpr Named<GcmIv> kGcmIvs[] = {
    {"appended", GcmIv::kAppended},   {"caller", GcmIv::kCaller},
    {"in-place", GcmIv::kInPlace},    {"overwritten", GcmIv::kOverwritten},
    {"prepended", GcmIv::kPrepended},
};

constexpr Named<RsaAesWrap> kRsaAesWraps[] = {
    {"absent", RsaAesWrap::kAbsent},
    {"ignores-hash", RsaAesWrap::kIgnoresHash},
    {"right", RsaAesWrap::kRight},
};

constexpr Named<Fault::Action> kActions[] = {
    {"half-made", Fault::Action::kHalfMade},
    {"replay", Fault::Action::kReplay},
    {"corrupt", Fault::Action::kCorrupt},
    {"crash", Fault::Action::kCrash},
    {"hang", Fault::Action::kHang},
    {"noise", Fault::Action::kNoise},
    {"skip", Fault::Action::kSkip},
    {"partial", Fault::Action::kPartial},
    {"short", Fault::Action::kShort},
    {"der", Fault::Action::kDer},
};

constexpr Named<Duration> kTimeUnits[] = {
    {"us", std::chrono::microseconds(1)},
    {"ms", std::chrono::milliseconds(1)},
    {"s", std::chrono::seconds(1)},
};

template <typename T, size_t kSize>
std::optional<T> Lookup(const Named<T> (&table)[kSize], Text name) {
  for (const Named<T>& entry : table) {
    if (entry.name == name) return entry.meaning;
  }
  return std::nullopt;
}

template <typename T>
bool Assign(T& target, const std::optional<T>& parsed) {
  if (parsed) target = *parsed;
  return parsed.has_value();
}

// Removes and returns what comes before the first separator, or all of `text`.
Text Take(Text& text, char separator) {
  const size_t end = text.find(separator);
  const Text first = text.substr(0, end);
  text = end == Text::npos ? Text() : text.substr(end + 1);
  return first;
}

std::optional<Duration> ParseDuration(Text text) {
  const size_t digits = text.find_first_not_of("0123456789");
  if (digits == Text::npos) return std::nullopt;
  const auto number = ParseNumber(text.substr(0, digits));
  const auto unit = Lookup(kTimeUnits, text.substr(digits));
  if (!number || !unit) return std::nullopt;
  return *unit * static_cast<Duration::rep>(*number);
}

bool AddMechanisms(Text list, MechanismSet& mechanisms) {
  while (!list.empty()) {
    const auto mechanism = ParseMechanism(Take(list, ','));
    if (!mechanism) return false;
    mechanisms.insert(*mechanism);
  }
  return true;
}

bool SetOaepHashes(Text list, Settings& settings) {
  settings.oaep_hashes.clear();
  while (!list.empty()) {
    const auto hash = Lookup(kHashes, Take(list, ','));
    if (!hash) return false;
    settings.oaep_hashes.insert(*hash);
  }
  return true;
}

bool AddPinFlags(Text list, Settings& settings) {
  while (!list.empty()) {
    const auto flag = Lookup(kPinFlags, Take(list, ','));
    if (!flag) return false;
    settings.pin_flags |= *flag;
  }
  return true;
}

bool AddUnsupported(Text list, Settings& settings) {
  while (!list.empty()) {
    const auto function = ParseFunction(Take(list, ','));
    if (!function) return false;
    settings.unsupported[function->index] = true;
  }
  return true;
}

bool AddGcm(Text text, Settings& settings) {
  CK_MECHANISM_TYPE mechanism = CKM_AES_GCM;
  if (text.find(':') != Text::npos &&
      !Assign(mechanism, ParseMechanism(Take(text, ':'))))
    return false;
  return Assign(settings.gcm[mechanism], Lookup(kGcmIvs, text));
}

bool AddTrigger(Text text, Fault& fault) {
  if (text == "once") {
    fault.once = true;
    return true;
  }
  if (text == "effect") {
    fault.takes_effect = true;
    return true;
  }
  const Text name = Take(text, '=');
  if (name == "after") return Assign(fault.after, ParseNumber(text));
  if (name == "every")
    return Assign(fault.every, ParseNumber(text)) && fault.every > 0;
  if (name == "times") return Assign(fault.times, ParseNumber(text));
  return name == "mechanism" && Assign(fault.mechanism, ParseMechanism(text));
}

bool AddFault(Text text, Settings& settings) {
  const Text name = Take(text, ':');
  Fault fault = {.function = ParseFunction(name)};
  if (!fault.function && name != "any") return false;
  const Text action = Take(text, ':');
  if (!Assign(fault.action, Lookup(kActions, action)) &&
      !Assign(fault.code, ParseReturnCode(action)))
    return false;
  while (!text.empty()) {
    if (!AddTrigger(Take(text, ':'), fault)) return false;
  }
  settings.faults.push_back(fault);
  return true;
}

bool AddDelay(Text text, Settings& settings) {
  std::optional<Function> only;
  if (text.find(':') != Text::npos) {
    only = ParseFunction(Take(text, ':'));
    if (!only) return false;
  }
  const auto delay = ParseDuration(text);
  if (!delay) return false;
  for (const Text name : kFunctionNames) {
    const Function function = name.data();
    if (only ? function != *only : !DoesWork(function)) continue;
    settings.delays[function.index] = *delay;
    settings.timed_by_key[function.index] = false;
  }
  return true;
}

bool SetEngines(Text text, Settings& settings) {
  if (text == "unlimited") {
    settings.engines = kUnlimited;
    return true;
  }
  return Assign(settings.engines, ParseNumber(text)) && settings.engines > 0 &&
         settings.engines <= kMostEngines;
}

std::optional<double> ParseReal(Text text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value)
                                                   : std::nullopt;
}

bool SetLate(Text text, Settings& settings) {
  return Assign(settings.late_percent, ParseReal(Take(text, '/'))) &&
         Assign(settings.late_by, ParseDuration(text));
}

bool SetQuota(Text text, Settings& settings) {
  const auto per_second = ParseReal(Take(text, '/'));
  if (!per_second || !(*per_second > 0)) return false;
  settings.quota_interval = std::chrono::ceil<Duration>(1000ms / *per_second);
  return Assign(settings.quota_credit, ParseDuration(text));
}

bool SetCollapse(Text text, Settings& settings) {
  return Assign(settings.collapse_beyond, ParseNumber(Take(text, '/'))) &&
         Assign(settings.collapse_percent, ParseReal(text)) &&
         settings.collapse_percent >= 0;
}

bool SetFreeze(Text text, Settings& settings) {
  return Assign(settings.freeze_length, ParseDuration(Take(text, '/'))) &&
         Assign(settings.freeze_period, ParseDuration(text)) &&
         settings.freeze_length < settings.freeze_period;
}

bool SetRendezvous(Text text, Settings& settings) {
  const auto function = ParseFunction(Take(text, ':'));
  const auto size = ParseNumber(Take(text, ':'));
  if (!function || !size) return false;
  Rendezvous rendezvous = {.function = *function, .size = *size};
  while (!text.empty()) {
    Text option = Take(text, ':');
    const Text name = Take(option, '=');
    const bool understood =
        name == "after" ? Assign(rendezvous.after, ParseNumber(option))
                        : name == "give-up" &&
                              Assign(rendezvous.give_up, ParseDuration(option));
    if (!understood) return false;
  }
  settings.rendezvous = rendezvous;
  return true;
}

void ApplyAll(Text text, Settings& settings);

bool SetDevice(Text name, Settings& settings) {
  const auto device = Lookup(kDevices, name);
  if (!device) return false;
  ApplyAll("hardware-slot;remote", settings);
  ApplyAll(device->settings, settings);
  settings.key_times = device->key_times;
  for (const Text function : kFunctionNames) {
    const Function each = function.data();
    settings.timed_by_key[each.index] = DoesWork(each);
  }
  return true;
}

bool Apply(Text text, Settings& settings) {
  const Text name = Take(text, '=');
  if (const auto member = Lookup(kSwitches, name))
    return Assign(settings.**member, Lookup(kSwitchPositions, text));
  if (const auto member = Lookup(kLimits, name))
    return Assign(settings.**member, ParseNumber(text)) &&
           settings.**member > 0;
  if (const auto member = Lookup(kMechanismSets, name))
    return AddMechanisms(text, settings.**member);
  if (const auto member = Lookup(kTexts, name)) {
    settings.** member = text;
    return true;
  }
  if (name == "personality") {
    const auto personality = Lookup(kPersonalities, text);
    if (personality) ApplyAll(*personality, settings);
    return personality.has_value();
  }
  if (name == "device") return SetDevice(text, settings);
  if (name == "engines") return SetEngines(text, settings);
  if (name == "quota") return SetQuota(text, settings);
  if (name == "collapse") return SetCollapse(text, settings);
  if (name == "serial-stage")
    return Assign(settings.serial_stage, ParseDuration(text));
  if (name == "delay") return AddDelay(text, settings);
  if (name == "fault") return AddFault(text, settings);
  if (name == "freeze") return SetFreeze(text, settings);
  if (name == "round-trip")
    return Assign(settings.round_trip, ParseDuration(text));
  if (name == "lognormal") return Assign(settings.lognormal, ParseReal(text));
  if (name == "late") return SetLate(text, settings);
  if (name == "login-expires")
    return Assign(settings.login_expires, ParseDuration(text));
  if (name == "gcm") return AddGcm(text, settings);
  if (name == "kw") return AddMechanisms(text, settings.kw.emplace());
  if (name == "kwp") return AddMechanisms(text, settings.kwp.emplace());
  if (name == "oaep") return SetOaepHashes(text, settings);
  if (name == "pin-flags") return AddPinFlags(text, settings);
  if (name == "rendezvous") return SetRendezvous(text, settings);
  if (name == "unsupported") return AddUnsupported(text, settings);
  return name == "rsa-aes-wrap" &&
         Assign(settings.rsa_aes_wrap, Lookup(kRsaAesWraps, text));
}

void Reject(Text setting, Settings& settings) {
  std::fprintf(stderr, "fake HSM: bad setting: %s\n",
               std::string(setting).c_str());
  settings.valid = false;
}

void ApplyAll(Text text, Settings& settings) {
  while (!text.empty()) {
    const Text setting = Take(text, ';');
    if (!setting.empty() && !Apply(setting, settings))
      Reject(setting, settings);
  }
}

Settings ReadSettings() {
  Settings settings;
  Dl_info library;
  if (dladdr(kPersonalities, &library) != 0) {
    std::ifstream file(std::string(library.dli_fname) + ".conf");
    for (std::string line; std::getline(file, line);) ApplyAll(line, settings);
  }
  if (const char* text = std::getenv("FAKE_HSM")) ApplyAll(text, settings);

  bool needs_state = settings.log_ivs || settings.log_calls;
  for (const Fault& fault : settings.faults) needs_state |= fault.once;
  if (needs_state && settings.state_folder.empty())
    Reject("once, log-calls and log-ivs need state=FOLDER", settings);
  return settings;
}

}  // namespace

const Settings& GetSettings() {
  static const Settings& settings = *new Settings(ReadSettings());
  return settings;
}

}  // namespace fake_hsm
