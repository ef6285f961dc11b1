#ifndef P11BENCH_SRC_SOURCES_PKCS11_KEY_TEMPLATE_H_
#define P11BENCH_SRC_SOURCES_PKCS11_KEY_TEMPLATE_H_

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "src/keys/account.h"
#include "src/model/verified.h"
#include "src/sources/pkcs11/attributes.h"
#include "src/sources/pkcs11/template_forms.h"

namespace p11bench::pkcs11 {

// What all the keys that one runner makes on a token have in common.
struct Inventory {
  // The label and the ID of its `number`th key.
  std::string MarkOf(int64_t number) const;

  const std::string tag;
  KeyAccount& account;
  TemplateForms forms{};
  // A key could not be checked. Until one can, the others are left for later,
  // since each call to a device that is gone can take a whole timeout.
  std::atomic<bool> unreachable = false;
  // The login is known to be good, and no key has been made under it.
  std::atomic<bool> unproven_role = false;
  std::atomic<bool> role_was_refused = false;
  std::atomic<bool> last_was_stored = false;  // The last key that was made.
};

// How to ask for a key or a pair, any number of times, each with a mark of its
// own. Every worker has a copy.
class KeyTemplate {
 public:
  // What the token made of the first key. Later ones need not be read back.
  struct Findings {
    std::atomic<bool> accepted = false;
    std::atomic<bool> predictable = false;
    std::atomic<bool> stores = false;
    std::atomic<bool> keeps_mark = false;
    std::atomic<bool> halves_are_apart = false;  // Each must be destroyed.
  };

  KeyTemplate() = default;
  // A template that has no CKA_LABEL gets no mark.
  KeyTemplate(Inventory& inventory, Origin origin, const Attributes& attributes,
              const std::optional<Attributes>& public_half = std::nullopt);

  // Writes the mark of key `number` into both halves. Does not allocate.
  void Mark(int64_t number);

  // Adds what differs from the plain form.
  void Describe(Method& method) const;

  Attributes& attributes() { return attributes_; }  // Secret, or private half.
  Attributes& public_half() { return public_half_; }
  const Findings& findings() const { return *findings_; }

 private:
  friend class OwnedObject;

  Inventory* inventory_ = nullptr;
  Origin origin_ = Origin::kImportedSecret;
  bool asked_on_token_ = false;  // By the caller; the form may add it.
  TemplateForms::Form form_;
  Attributes attributes_;
  Attributes public_half_;
  std::shared_ptr<Findings> findings_;
};

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_KEY_TEMPLATE_H_
