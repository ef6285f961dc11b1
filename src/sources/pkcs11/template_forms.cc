#include "src/sources/pkcs11/template_forms.h"

#include <utility>
#include <vector>

namespace p11bench::pkcs11 {
namespace {

// Those that ask for no other storage come first.
constexpr std::array<TemplateForms::Form, 4> kForms = {
    {{false, false}, {true, false}, {false, true}, {true, true}}};

// The origins that are tried before this one, for the same key.
std::vector<Origin> TriedBefore(Origin origin) {
  using enum Origin;
  if (origin == kUnwrapped) return {kImportedSecret};
  if (origin == kGeneratedSecret) return {kImportedSecret, kUnwrapped};
  if (origin == kGeneratedPair) return {kImportedPublic};
  return {};
}

}  // namespace

size_t TemplateForms::FormCount(bool on_token) const {
  return may_store_ && !on_token ? kForms.size() : 2;
}

void TemplateForms::Begin(bool may_store) {
  const std::lock_guard lock(mutex_);
  may_store_ = may_store;
  for (auto& of_storage : progress_) {
    for (Progress& progress : of_storage) {
      if (!progress.accepted) progress = {};
      progress.refused = false;
    }
  }
}

TemplateForms::Form TemplateForms::FormOf(Origin origin, bool on_token) const {
  const std::lock_guard lock(mutex_);
  return kForms[progress_[on_token ? 1 : 0][static_cast<size_t>(origin)].form %
                FormCount(on_token)];
}

void TemplateForms::Accepted(Origin origin, bool on_token) {
  const std::lock_guard lock(mutex_);
  auto& all = progress_[on_token ? 1 : 0];
  all[static_cast<size_t>(origin)].accepted = true;
  // The key was made after all, as when a Luna unwraps what it will not import.
  for (const Origin other : TriedBefore(origin))
    all[static_cast<size_t>(other)].refused = false;
}

void TemplateForms::Refused(Origin origin, bool on_token,
                            const std::string& reason) {
  const std::lock_guard lock(mutex_);
  Progress& progress = progress_[on_token ? 1 : 0][static_cast<size_t>(origin)];
  progress.refused = !progress.accepted;
  if (progress.first_refusal.empty()) progress.first_refusal = reason;
}

bool TemplateForms::has_refusal() const {
  const std::lock_guard lock(mutex_);
  for (const auto& of_storage : progress_) {
    for (const Progress& progress : of_storage) {
      if (progress.refused) return true;
    }
  }
  return false;
}

bool TemplateForms::Advance() {
  const std::lock_guard lock(mutex_);
  bool advanced = false;
  for (const bool on_token : {false, true}) {
    for (Progress& progress : progress_[on_token ? 1 : 0]) {
      if (!std::exchange(progress.refused, false) ||
          progress.form + 1 >= FormCount(on_token))
        continue;
      ++progress.form;
      advanced = true;
    }
  }
  return advanced;
}

std::string TemplateForms::FirstRefusal(Origin origin, bool on_token) const {
  const std::lock_guard lock(mutex_);
  return progress_[on_token ? 1 : 0][static_cast<size_t>(origin)].first_refusal;
}

}  // namespace p11bench::pkcs11
