// An OpenSSL provider whose HMAC can wait, as one in front of a device does.

#include <openssl/core_dispatch.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <thread>

namespace {

EVP_MAC_CTX* Inner(void* context) { return static_cast<EVP_MAC_CTX*>(context); }

void* New(void* /*provider*/) {
  EVP_MAC* mac = EVP_MAC_fetch(nullptr, "HMAC", "provider=default");
  EVP_MAC_CTX* context = EVP_MAC_CTX_new(mac);
  EVP_MAC_free(mac);
  return context;
}

void Free(void* context) { EVP_MAC_CTX_free(Inner(context)); }

int Init(void* context, const unsigned char* key, size_t size,
         const OSSL_PARAM* parameters) {
  return EVP_MAC_init(Inner(context), key, size, parameters);
}

int Update(void* context, const unsigned char* data, size_t size) {
  return EVP_MAC_update(Inner(context), data, size);
}

int Final(void* context, unsigned char* out, size_t* size, size_t room) {
  if (const char* delay = std::getenv("FAKE_PROVIDER_DELAY_MS"))
    std::this_thread::sleep_for(
        std::chrono::milliseconds(std::strtol(delay, nullptr, 10)));
  return EVP_MAC_final(Inner(context), out, size, room);
}

int GetParameters(void* context, OSSL_PARAM* parameters) {
  return EVP_MAC_CTX_get_params(Inner(context), parameters);
}

// Its EC keys are never finished, but each try leaves its trace, as a device's
// would.
void* BeginKey(void* /*provider*/, int /*selection*/,
               const OSSL_PARAM* /*parameters*/) {
  static int context = 0;
  return &context;
}

int SetKeyParameters(void* /*context*/, const OSSL_PARAM* /*parameters*/) {
  return 1;
}

const OSSL_PARAM* KeyParameters(void* /*context*/, void* /*provider*/) {
  static const OSSL_PARAM kGroup[] = {
      OSSL_PARAM_utf8_string(OSSL_PKEY_PARAM_GROUP_NAME, nullptr, 0),
      OSSL_PARAM_END};
  return kGroup;
}

void* GenerateKey(void* /*context*/, OSSL_CALLBACK* /*progress*/,
                  void* /*argument*/) {
  if (const char* log = std::getenv("FAKE_PROVIDER_KEY_LOG"))
    std::ofstream(log, std::ios::app) << '.';
  return nullptr;
}

void Forget(void* /*key*/) {}
int Has(const void* /*key*/, int /*selection*/) { return 0; }

template <typename Function>
OSSL_DISPATCH Entry(int id, Function* function) {
  return {id, reinterpret_cast<void (*)()>(function)};
}

const OSSL_ALGORITHM* Query(void* /*provider*/, int operation, int* no_cache) {
  static const OSSL_DISPATCH kFunctions[] = {
      Entry(OSSL_FUNC_MAC_NEWCTX, &New),
      Entry(OSSL_FUNC_MAC_FREECTX, &Free),
      Entry(OSSL_FUNC_MAC_INIT, &Init),
      Entry(OSSL_FUNC_MAC_UPDATE, &Update),
      Entry(OSSL_FUNC_MAC_FINAL, &Final),
      Entry(OSSL_FUNC_MAC_GET_CTX_PARAMS, &GetParameters),
      {}};
  static const OSSL_ALGORITHM kMacs[] = {
      {"HMAC", "provider=fake_provider", kFunctions, nullptr}, {}};
  static const OSSL_DISPATCH kKeyFunctions[] = {
      Entry(OSSL_FUNC_KEYMGMT_GEN_INIT, &BeginKey),
      Entry(OSSL_FUNC_KEYMGMT_GEN_SET_PARAMS, &SetKeyParameters),
      Entry(OSSL_FUNC_KEYMGMT_GEN_SETTABLE_PARAMS, &KeyParameters),
      Entry(OSSL_FUNC_KEYMGMT_GEN, &GenerateKey),
      Entry(OSSL_FUNC_KEYMGMT_GEN_CLEANUP, &Forget),
      Entry(OSSL_FUNC_KEYMGMT_FREE, &Forget),
      Entry(OSSL_FUNC_KEYMGMT_HAS, &Has),
      {}};
  static const OSSL_ALGORITHM kKeys[] = {
      {"EC", "provider=fake_provider", kKeyFunctions, nullptr}, {}};
  *no_cache = 0;
  if (operation == OSSL_OP_KEYMGMT) return kKeys;
  return operation == OSSL_OP_MAC ? kMacs : nullptr;
}

}  // namespace

extern "C" int OSSL_provider_init(const OSSL_CORE_HANDLE* /*handle*/,
                                  const OSSL_DISPATCH* /*in*/,
                                  const OSSL_DISPATCH** out,
                                  void** /*provctx*/) {
  static const OSSL_DISPATCH kFunctions[] = {
      Entry(OSSL_FUNC_PROVIDER_QUERY_OPERATION, &Query), {}};
  *out = kFunctions;
  return 1;
}
