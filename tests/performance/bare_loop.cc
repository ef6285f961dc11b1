// The calls that p11bench times for AES-256-GCM on 64 bytes, in a loop that
// reads no clock for each and checks no output. Prints calls a second.
//
//   bare_loop SECONDS                 OpenSSL
//   bare_loop SECONDS MODULE.so PIN   the module's first token
//
// Or, with nothing but threads that wake together and sleep, bursts a second:
//
//   bare_loop SECONDS burst THREADS MILLISECONDS

#include <dlfcn.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <pthread.h>
#include <sys/prctl.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

#include "src/sources/pkcs11/cryptoki.h"

namespace {

struct Buffers {
  std::array<unsigned char, 32> key{1};
  std::array<unsigned char, 64> plaintext{};
  std::array<unsigned char, 128> output{};
  std::array<uint64_t, 2> counter{};

  unsigned char* NextIv() {
    ++counter[0];
    return reinterpret_cast<unsigned char*>(counter.data());
  }
};

void Require(bool succeeded, const char* call) {
  if (succeeded) return;
  std::fprintf(stderr, "bare_loop: %s failed\n", call);
  std::exit(1);
}

template <typename Request>
double CallsPerSecond(double seconds, Request request) {
  constexpr int kBatch = 1000;
  const auto start = std::chrono::steady_clock::now();
  for (double calls = kBatch;; calls += kBatch) {
    for (int call = 0; call < kBatch; ++call) request();
    const std::chrono::duration<double> elapsed =
        std::chrono::steady_clock::now() - start;
    if (elapsed.count() >= seconds) return calls / elapsed.count();
  }
}

double OpensslLoop(double seconds) {
  Buffers buffers;
  EVP_CIPHER_CTX* context = EVP_CIPHER_CTX_new();
  Require(EVP_EncryptInit_ex2(context,
                              EVP_CIPHER_fetch(nullptr, "AES-256-GCM", nullptr),
                              buffers.key.data(), nullptr, nullptr) > 0,
          "EVP_EncryptInit_ex2");
  unsigned char* end = buffers.output.data() + buffers.plaintext.size();
  std::array<OSSL_PARAM, 2> tag = {
      {OSSL_PARAM_octet_string(OSSL_CIPHER_PARAM_AEAD_TAG, end, 16),
       OSSL_PARAM_END}};
  return CallsPerSecond(seconds, [&] {
    int written = 0;
    Require(EVP_EncryptInit_ex2(context, nullptr, nullptr, buffers.NextIv(),
                                nullptr) > 0 &&
                EVP_EncryptUpdate(context, buffers.output.data(), &written,
                                  buffers.plaintext.data(),
                                  buffers.plaintext.size()) > 0 &&
                EVP_EncryptFinal_ex(context, end, &written) > 0 &&
                EVP_CIPHER_CTX_get_params(context, tag.data()) > 0,
            "an encryption");
  });
}

CK_SESSION_HANDLE LogIn(const CK_FUNCTION_LIST& module, std::string pin) {
  CK_C_INITIALIZE_ARGS arguments{nullptr, nullptr,           nullptr,
                                 nullptr, CKF_OS_LOCKING_OK, nullptr};
  std::array<CK_SLOT_ID, 16> slots{};
  CK_ULONG slot_count = 0;
  CK_SESSION_HANDLE session = 0;
  Require(
      module.C_Initialize(&arguments) == CKR_OK &&
          module.C_GetSlotList(CK_TRUE, nullptr, &slot_count) == CKR_OK &&
          slot_count <= slots.size() &&
          module.C_GetSlotList(CK_TRUE, slots.data(), &slot_count) == CKR_OK &&
          module.C_OpenSession(slots[0], CKF_SERIAL_SESSION | CKF_RW_SESSION,
                               nullptr, nullptr, &session) == CKR_OK &&
          module.C_Login(session, CKU_USER,
                         reinterpret_cast<CK_BYTE*>(pin.data()),
                         pin.size()) == CKR_OK,
      "logging in");
  return session;
}

double ModuleLoop(double seconds, const char* path, const char* pin) {
  void* library = dlopen(path, RTLD_NOW);
  Require(library != nullptr, "dlopen");
  CK_FUNCTION_LIST* module = nullptr;
  Require(reinterpret_cast<CK_C_GetFunctionList>(
              dlsym(library, "C_GetFunctionList"))(&module) == CKR_OK,
          "C_GetFunctionList");
  const CK_SESSION_HANDLE session = LogIn(*module, pin);

  // The key as p11bench makes it: a private, sensitive session object.
  Buffers buffers;
  CK_OBJECT_CLASS object_class = CKO_SECRET_KEY;
  CK_KEY_TYPE type = CKK_AES;
  CK_BBOOL yes = CK_TRUE;
  std::array<CK_ATTRIBUTE, 6> attributes = {
      {{CKA_CLASS, &object_class, sizeof(object_class)},
       {CKA_KEY_TYPE, &type, sizeof(type)},
       {CKA_PRIVATE, &yes, 1},
       {CKA_SENSITIVE, &yes, 1},
       {CKA_ENCRYPT, &yes, 1},
       {CKA_VALUE, buffers.key.data(), buffers.key.size()}}};
  CK_OBJECT_HANDLE key = 0;
  Require(module->C_CreateObject(session, attributes.data(), attributes.size(),
                                 &key) == CKR_OK,
          "C_CreateObject");

  return CallsPerSecond(seconds, [&] {
    p11bench::pkcs11::GcmParameters parameters{buffers.NextIv(), 12, 96,
                                               nullptr,          0,  128};
    CK_MECHANISM mechanism =
        p11bench::pkcs11::Mechanism(CKM_AES_GCM, parameters);
    CK_ULONG size = buffers.output.size();
    Require(module->C_EncryptInit(session, &mechanism, key) == CKR_OK &&
                module->C_Encrypt(session, buffers.plaintext.data(),
                                  buffers.plaintext.size(),
                                  buffers.output.data(), &size) == CKR_OK,
            "an encryption");
  });
}

double Bursts(double seconds, int threads, int milliseconds) {
  constexpr int kWarmUp = 4;
  const int bursts = static_cast<int>(seconds * 1000) / milliseconds;
  prctl(PR_SET_TIMERSLACK, 100'000);  // What p11bench allows such a burst.
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, nullptr, threads);
  // Each is read by the thread that arrives last, as it releases the others.
  std::vector<std::chrono::steady_clock::time_point> releases(kWarmUp + bursts +
                                                              1);
  std::vector<std::atomic<int>> arrived(releases.size());
  std::vector<std::thread> sleepers;
  sleepers.reserve(threads);
  while (std::ssize(sleepers) < threads) {
    sleepers.emplace_back([&] {
      for (size_t burst = 0; burst < releases.size(); ++burst) {
        if (++arrived[burst] == threads)
          releases[burst] = std::chrono::steady_clock::now();
        pthread_barrier_wait(&barrier);
        std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
      }
    });
  }
  for (std::thread& sleeper : sleepers) sleeper.join();
  return bursts /
         std::chrono::duration<double>(releases.back() - releases[kWarmUp])
             .count();
}

}  // namespace

int main(int argc, char** argv) {
  Require(argc == 2 || argc == 4 || argc == 5, "reading the arguments");
  const double seconds = std::strtod(argv[1], nullptr);
  // On a second thread, as in p11bench: glibc skips its locks while there is
  // one.
  std::thread([&] {
    std::printf("%.3f\n", argc == 2   ? OpensslLoop(seconds)
                          : argc == 4 ? ModuleLoop(seconds, argv[2], argv[3])
                                      : Bursts(seconds, std::atoi(argv[3]),
                                               std::atoi(argv[4])));
  }).join();
  std::fflush(stdout);
  std::_Exit(0);
}
