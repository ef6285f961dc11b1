#ifndef P11BENCH_SRC_SOURCES_PKCS11_OWNED_OBJECT_H_
#define P11BENCH_SRC_SOURCES_PKCS11_OWNED_OBJECT_H_

#include <array>
#include <memory>
#include <optional>

#include "src/sources/pkcs11/key_template.h"
#include "src/sources/pkcs11/marks.h"
#include "src/sources/pkcs11/session.h"

namespace p11bench::pkcs11 {

// A key or a pair that this runner made, and the only way to change or destroy
// an object. A handle is trusted until some call fails. After that, and at the
// end of a long life, the object's marks are checked first; if they cannot be,
// it is left, and stays in the account.
class OwnedObject {
 public:
  enum Half { kMain, kPublic };

  explicit OwnedObject(Session& session) : session_(session) {}
  OwnedObject(const OwnedObject&) = delete;
  ~OwnedObject();

  // Timed. `call` gets the places for the new handles. Settle must follow,
  // whatever the outcome, and the template must last until then.
  template <typename Call>
  Outcome Make(KeyTemplate& from, Call call) {
    Begin(from);
    return End(call(handles_[kMain], handles_[kPublic]));
  }

  // Learns what the token stored, or looks for what a failed call left.
  Outcome Settle();

  // Checks the marks if the handle is in doubt. The object may turn out gone.
  Outcome Confirm();

  // One call each, which is what key-lifecycle times. The new name extends the
  // old one, and so still bears the mark.
  Outcome Rename(CK_ATTRIBUTE_TYPE name_type);
  Outcome DestroyOnce();

  // Tries a few times, since an object left behind harms the token.
  Outcome Destroy();

  // Leaves it on the token and in the account, to be removed by its mark.
  void Release() { stage_ = Stage::kEmpty; }

  // Destroys an object of a run's that a search has just read `marks` from.
  static Outcome DestroyFound(Session& session, CK_OBJECT_HANDLE handle,
                              const Marks& marks);

  bool exists() const { return handles_ != Handles{}; }
  CK_OBJECT_HANDLE handle(Half half = kMain) const { return handles_[half]; }
  bool is_stored() const { return stored_; }
  bool can_be_found_again() const { return stored_ && marked_; }
  std::string mark() const { return inventory_->MarkOf(number_); }
  // As read back, which the first key of a template always is.
  const Marks& marks(Half half = kMain) const { return *marks_[half]; }

 private:
  using Handles = std::array<CK_OBJECT_HANDLE, 2>;
  enum class Stage { kEmpty, kFailed, kAnswered, kAlive };

  void Begin(KeyTemplate& from);
  Outcome End(Outcome made);
  Outcome ReadBack();
  void CountAlive();
  void Recover();
  bool Recognizes(Half half, const Marks& found) const;
  Outcome Check(Half half);
  Outcome DestroyHalf(Half half);
  Outcome DestroyAll();
  void Forget();

  Session& session_;
  Inventory* inventory_ = nullptr;
  KeyTemplate* from_ = nullptr;
  std::shared_ptr<KeyTemplate::Findings> findings_;
  KeyAccount::Group* group_ =
      nullptr;  // Null once the key is out of the account.
  Stage stage_ = Stage::kEmpty;
  Handles handles_{};
  std::array<std::optional<Marks>, 2> marks_;
  int64_t number_ = 0;
  Nanos began_ = 0;
  Outcome failure_;
  bool timed_out_ = false;
  int64_t upsets_ = 0;  // The connection's, when the handles were last sure.
  bool doubted_ = false;
  bool vanished_ = false;  // With no word from the token that it was destroyed.
  bool stored_ = false;
  bool marked_ = true;
};

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_OWNED_OBJECT_H_
