#include "src/sources/pkcs11/key_template.h"

#include <span>

namespace p11bench::pkcs11 {
namespace {

// With the longest tag, a label still fits the 40 bytes of a YubiHSM.
constexpr size_t kDigits = 7;
constexpr size_t kShortIdBytes = 16;

void EndWithNumber(std::span<uint8_t> text, int64_t number) {
  constexpr int kBase = 36;
  for (size_t place = 1; place <= kDigits; ++place, number /= kBase)
    text[text.size() - place] =
        "0123456789abcdefghijklmnopqrstuvwxyz"[number % kBase];
}

}  // namespace

std::string Inventory::MarkOf(int64_t number) const {
  Bytes digits(kDigits);
  EndWithNumber(digits, number);
  return tag + std::string(digits.begin(), digits.end());
}

KeyTemplate::KeyTemplate(Inventory& inventory, Origin origin,
                         const Attributes& attributes,
                         const std::optional<Attributes>& public_half)
    : inventory_(&inventory),
      origin_(origin),
      attributes_(attributes),
      public_half_(public_half.value_or(Attributes())),
      findings_(std::make_shared<Findings>()) {
  asked_on_token_ = attributes_[CKA_TOKEN][0] == CK_TRUE;
  form_ = inventory.forms.FormOf(origin, asked_on_token_);
  const std::string mark = inventory.MarkOf(0);
  for (Attributes* half : {&attributes_, &public_half_}) {
    if (!half->Has(CKA_LABEL)) continue;
    half->Text(CKA_LABEL, mark)
        .Text(CKA_ID,
              form_.short_id ? mark.substr(mark.size() - kShortIdBytes) : mark)
        .Flag(CKA_TOKEN, asked_on_token_ || form_.on_token);
  }
  // Nothing is stored that a search could not find.
  form_.on_token &= attributes_.Has(CKA_LABEL);
}

void KeyTemplate::Mark(int64_t number) {
  for (Attributes* half : {&attributes_, &public_half_}) {
    if (!half->Has(CKA_LABEL)) continue;
    EndWithNumber((*half)[CKA_LABEL], number);
    EndWithNumber((*half)[CKA_ID], number);
  }
}

void KeyTemplate::Describe(Method& method) const {
  if (form_.short_id) method.variant["key_id"] = "short";
  if (form_.short_id || form_.on_token)
    method.fallbacks[form_.on_token ? "token objects in place of session keys"
                                    : "a short CKA_ID"] =
        inventory_->forms.FirstRefusal(origin_, asked_on_token_);
}

}  // namespace p11bench::pkcs11
