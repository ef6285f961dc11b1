// How the fake behaves in this process. README.md describes each setting.

#ifndef P11BENCH_TESTS_FAKE_HSM_SETTINGS_H_
#define P11BENCH_TESTS_FAKE_HSM_SETTINGS_H_

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tests/fake_hsm/cryptoki.h"
#include "tests/fake_hsm/names.h"

namespace fake_hsm {

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Duration = std::chrono::nanoseconds;
using MechanismSet = std::set<CK_MECHANISM_TYPE>;

inline constexpr CK_ULONG kUnlimited = ~0UL;
inline constexpr CK_ULONG kMostEngines = 16384;

enum class GcmIv { kCaller, kAppended, kPrepended, kInPlace, kOverwritten };
enum class RsaAesWrap { kAbsent, kRight, kIgnoresHash };

struct Fault {
  enum class Action {
    kReturnCode,
    kCrash,
    kHang,
    kCorrupt,
    kPartial,
    kShort,
    kDer,
    kSkip,
    kNoise,
    kReplay,
    kHalfMade
  };

  std::optional<Function> function;  // None stands for any.
  Action action = Action::kReturnCode;
  CK_RV code = CKR_OK;
  CK_MECHANISM_TYPE mechanism = kNoMechanism;
  CK_ULONG after = 0;
  CK_ULONG every = 1;
  CK_ULONG times = kUnlimited;
  bool once = false;
  bool takes_effect = false;
};

struct Rendezvous {
  Function function;
  CK_ULONG size = 0;
  CK_ULONG after = 0;
  Duration give_up = std::chrono::seconds(20);
};

// How long an engine takes over one call with each kind of key.
struct KeyTimes {
  Duration symmetric;
  Duration rsa_public;
  Duration curve;
  Duration rsa_2048;
  Duration rsa_4096;
};

struct Settings {
  // False if a setting was not understood; stderr says which.
  bool valid = true;

  std::string backend = "/usr/lib/softhsm/libsofthsm2.so";
  std::string backend_pin;
  std::string state_folder;
  bool log_ivs = false;
  bool log_calls = false;
  bool zero_session = false;
  bool count_keys = false;

  std::string manufacturer = "p11bench";
  std::string model = "HSM";
  std::string slot_description = "Fake slot";
  std::string serial;
  bool hardware_slot = false;
  bool vendor_codes = false;
  bool nul_padding = false;

  CK_FLAGS pin_flags = 0;
  bool hide_pin_flags = false;
  CK_ULONG lockout = kUnlimited;
  bool pin_has_user = false;
  bool ignore_pin = false;
  bool crypto_user = false;
  Duration login_expires = {};

  CK_ULONG max_sessions = kUnlimited;
  bool hide_max_sessions = false;
  bool rw_sessions_only = false;

  bool no_plaintext_import = false;
  bool sensitive_keys_only = false;
  bool fips_rsa_keygen = false;
  bool no_public_import = false;
  bool secrets_need_token = false;
  bool pairs_need_token = false;
  bool store_all = false;
  bool store_pairs = false;
  bool one_name = false;
  bool own_names = false;
  bool nameless_public = false;
  bool unique_ids = false;
  CK_ULONG max_id = kUnlimited;
  bool hmac_key_types = false;
  bool no_public_derive = false;
  bool single_purpose = false;
  bool aes_reads_generic = false;
  bool pair_is_one_object = false;
  CK_ULONG usage_limit = kUnlimited;
  bool reuse_handles = false;
  bool other_client = false;
  CK_ULONG max_objects = kUnlimited;
  bool hide_memory = false;

  MechanismSet absent;
  MechanismSet refused;
  MechanismSet unlisted;
  std::array<bool, kFunctionNames.size()> unsupported = {};
  bool no_pkcs1_encryption = false;
  CK_ULONG max_payload = kUnlimited;
  CK_ULONG max_gcm_payload = kUnlimited;
  std::map<CK_MECHANISM_TYPE, GcmIv> gcm;
  bool check_iv_bits = false;
  bool short_gcm_params = false;
  CK_ULONG least_buffer = 0;
  MechanismSet oaep_hashes;
  // Unset leaves SoftHSM's own mechanism in place.
  std::optional<MechanismSet> kw;
  std::optional<MechanismSet> kwp;
  MechanismSet pkcs7_wrap;
  bool kw_needs_value_len = false;
  bool aes_wrap_encrypts = false;
  RsaAesWrap rsa_aes_wrap = RsaAesWrap::kAbsent;
  bool post_quantum = false;

  std::vector<Fault> faults;
  bool one_key = false;

  std::array<Duration, kFunctionNames.size()> delays = {};
  // The functions whose delay is that of their key instead.
  std::array<bool, kFunctionNames.size()> timed_by_key = {};
  KeyTimes key_times = {};
  CK_ULONG engines = kUnlimited;
  Duration serial_stage = {};
  Duration quota_interval = {};  // In which one call is earned.
  Duration quota_credit = {};
  CK_ULONG collapse_beyond = kUnlimited;
  double collapse_percent = 0;
  CK_ULONG pool = kUnlimited;
  Duration round_trip = {};
  bool remote = false;
  bool init_round_trip = false;
  double lognormal = 0;  // The deviation of a delay's logarithm.
  double late_percent = 0;
  Duration late_by = {};
  Duration freeze_length = {};
  Duration freeze_period = {};
  std::optional<Rendezvous> rendezvous;
};

// Read on first use from the file "<this library>.conf", then from FAKE_HSM.
const Settings& GetSettings();

}  // namespace fake_hsm

#endif  // P11BENCH_TESTS_FAKE_HSM_SETTINGS_H_
