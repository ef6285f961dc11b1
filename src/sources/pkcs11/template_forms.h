#ifndef P11BENCH_SRC_SOURCES_PKCS11_TEMPLATE_FORMS_H_
#define P11BENCH_SRC_SOURCES_PKCS11_TEMPLATE_FORMS_H_

#include <array>
#include <mutex>
#include <string>

#include "src/keys/account.h"

namespace p11bench::pkcs11 {

// Some tokens have no session keys, and some take no long ID. This finds out,
// for each origin, by trying a task again with the next form of its templates.
class TemplateForms {
 public:
  struct Form {
    bool short_id = false;
    bool on_token = false;
  };

  // Starts on a task. Token objects stand in for session keys if `may_store`.
  void Begin(bool may_store);

  Form FormOf(Origin origin, bool on_token) const;

  // What the token said to a template of that form.
  void Accepted(Origin origin, bool on_token);
  void Refused(Origin origin, bool on_token, const std::string& reason);

  bool has_refusal() const;

  // Moves the refused origins on to their next form. False if none has one.
  bool Advance();

  // What the token had said to the plain form.
  std::string FirstRefusal(Origin origin, bool on_token) const;

 private:
  struct Progress {
    size_t form = 0;
    bool accepted = false;
    bool refused = false;  // In this try at the task.
    std::string first_refusal;
  };

  size_t FormCount(bool on_token) const;

  mutable std::mutex mutex_;
  bool may_store_ = false;
  std::array<std::array<Progress, kOrigins>, 2> progress_;  // By `on_token`.
};

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_TEMPLATE_FORMS_H_
