#include "tests/fake_hsm/key_times.h"

#include <chrono>
#include <cmath>
#include <mutex>
#include <optional>
#include <unordered_map>

namespace fake_hsm {
namespace {

struct KnownKeys {
  std::mutex mutex;
  std::unordered_map<CK_OBJECT_HANDLE, Duration> times;
};

KnownKeys& Known() {
  static KnownKeys& known = *new KnownKeys;
  return known;
}

// Other sizes lie on the power law through the two that are given.
Duration RsaPrivateTime(CK_ULONG bits) {
  const KeyTimes& times = GetSettings().key_times;
  const double per_doubling = 1.0 * times.rsa_4096 / times.rsa_2048;
  const double doublings = std::log2(static_cast<double>(bits) / 2048);
  return std::chrono::round<Duration>(times.rsa_2048 *
                                      std::pow(per_doubling, doublings));
}

std::optional<Duration> LookUp(Key key) {
  const KeyTimes& times = GetSettings().key_times;
  const auto key_class = ReadAttribute<CK_OBJECT_CLASS>(key, CKA_CLASS);
  if (!key_class) return std::nullopt;
  if (key_class == CKO_SECRET_KEY) return times.symmetric;
  if (ReadAttribute<CK_KEY_TYPE>(key, CKA_KEY_TYPE) != CKK_RSA)
    return times.curve;
  if (key_class == CKO_PUBLIC_KEY) return times.rsa_public;
  return RsaPrivateTime(8 * ReadBytes(key, CKA_MODULUS).size());
}

}  // namespace

Duration TimeWithKey(Key key) {
  const Duration keyless = GetSettings().key_times.symmetric;
  if (key.handle == CK_INVALID_HANDLE) return keyless;
  KnownKeys& known = Known();
  const std::lock_guard lock(known.mutex);
  if (const auto found = known.times.find(key.handle);
      found != known.times.end())
    return found->second;
  const std::optional<Duration> time = LookUp(key);
  if (time) known.times.emplace(key.handle, *time);
  return time.value_or(keyless);
}

Duration TimeToMakePair(const Template& public_template) {
  const auto bits = Find<CK_ULONG>(public_template, CKA_MODULUS_BITS);
  return bits ? RsaPrivateTime(*bits) : GetSettings().key_times.curve;
}

void ForgetKeyTime(CK_OBJECT_HANDLE key) {
  const std::lock_guard lock(Known().mutex);
  Known().times.erase(key);
}

void ForgetKeyTimes() {
  const std::lock_guard lock(Known().mutex);
  Known().times.clear();
}

}  // namespace fake_hsm
