#include "tests/fake_hsm/call.h"

#include <openssl/ec.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>

#include "tests/fake_hsm/counts.h"
#include "tests/fake_hsm/faults.h"
#include "tests/fake_hsm/key_times.h"
#include "tests/fake_hsm/keys.h"
#include "tests/fake_hsm/login.h"
#include "tests/fake_hsm/objects.h"
#include "tests/fake_hsm/operations.h"
#include "tests/fake_hsm/pool.h"
#include "tests/fake_hsm/settings.h"
#include "tests/fake_hsm/templates.h"
#include "tests/fake_hsm/timing.h"

namespace fake_hsm {
namespace {

std::atomic<int64_t> calls_inside = 0;

CK_MECHANISM_TYPE MechanismOf(const Call& call, const Session* session) {
  if (call.mechanism != nullptr) return call.mechanism->mechanism;
  const bool in_operation = call.ends_operation || call.part != nullptr;
  if (session != nullptr && in_operation && session->operation)
    return session->operation->mechanism;
  return kNoMechanism;
}

CK_RV Corrupt(const Call& call, Session& session) {
  if (call.output != nullptr && *call.output_length > 0) {
    call.output[*call.output_length / 2] ^= 1;
  } else if (call.secret_template != nullptr) {
    return ReplaceWithWrongKey(session, *call.secret_template, call.new_object);
  }
  return CKR_OK;
}

// An update that gives nothing back has only its input to spoil.
bool HasOnlyInput(const Call& call, const Session& session) {
  return call.part != nullptr && !call.part->empty() &&
         (call.output == nullptr ||
          (session.operation && session.operation->transform));
}

// A function's first output is remembered, and replaces every later one.
void Replay(const Call& call) {
  if (call.output == nullptr) return;
  static auto& mutex = *new std::mutex;
  static auto& firsts = *new std::map<size_t, Bytes>;
  const std::lock_guard lock(mutex);
  const Bytes& first = firsts
                           .try_emplace(call.function.index, call.output,
                                        call.output + *call.output_length)
                           .first->second;
  std::copy_n(first.begin(),
              std::min<size_t>(first.size(), *call.output_length), call.output);
}

Bytes EcdsaAsDer(ByteView raw) {
  const int half = static_cast<int>(raw.size() / 2);
  ECDSA_SIG* pair = ECDSA_SIG_new();
  ECDSA_SIG_set0(pair, BN_bin2bn(raw.data(), half, nullptr),
                 BN_bin2bn(&raw[half], half, nullptr));
  Bytes der(i2d_ECDSA_SIG(pair, nullptr));
  CK_BYTE* end = der.data();
  i2d_ECDSA_SIG(pair, &end);
  ECDSA_SIG_free(pair);
  return der;
}

// Does the work, and then leaves its output in another shape.
CK_RV Reshaped(const Call& call, Fault::Action shape,
               const std::function<CK_RV()>& work) {
  constexpr size_t kWritten = 8;
  constexpr size_t kLongestDer = 139;
  CK_ULONG& length = *call.output_length;
  if (shape == Fault::Action::kDer && length < kLongestDer) {
    length = kLongestDer;
    return CKR_BUFFER_TOO_SMALL;
  }
  Bytes result(call.output, call.output + length);
  FAKE_HSM_RETURN_IF_ERROR(work());
  if (shape == Fault::Action::kPartial) {
    std::copy_n(call.output, std::min(kWritten, length), result.begin());
    result.resize(length);
  } else if (shape == Fault::Action::kShort) {
    result.assign(call.output, call.output + length / 2);
  } else {
    result = EcdsaAsDer({call.output, length});
  }
  std::ranges::copy(result, call.output);
  length = result.size();
  return CKR_OK;
}

// Ends the operation if this answer, which a fault gave, would.
void EndOperationAfter(const Call& call, Session& session, CK_RV code) {
  if (code == CKR_BUFFER_TOO_SMALL) return;
  if (call.ends_operation || (call.part != nullptr && code != CKR_OK))
    AbortOperation(session);
}

CK_RV Work(const Call& call, Session* session, const Sabotage& sabotage,
           const std::function<CK_RV()>& work) {
  if (session == nullptr) return sabotage.answer ? *sabotage.answer : work();
  if (sabotage.answer) {
    EndOperationAfter(call, *session, *sabotage.answer);
    return *sabotage.answer;
  }
  Bytes spoiled;
  if (sabotage.corrupt && HasOnlyInput(call, *session)) {
    spoiled.assign(call.part->begin(), call.part->end());
    spoiled[spoiled.size() / 2] ^= 1;
    *call.part = spoiled;
  }
  const CK_ULONG new_objects = (call.new_object != nullptr ? 1 : 0) +
                               (call.second_new_object != nullptr ? 1 : 0);
  if (new_objects > 0) FAKE_HSM_RETURN_IF_ERROR(TakeRoom(new_objects));
  CK_RV code = sabotage.reshapes && call.output != nullptr
                   ? Reshaped(call, *sabotage.reshapes, work)
                   : work();
  if (code == CKR_OK && sabotage.replay) Replay(call);
  if (code == CKR_OK && sabotage.corrupt) code = Corrupt(call, *session);
  if (code != CKR_OK) {
    GiveRoomBack(new_objects);
    return code;
  }
  for (CK_OBJECT_HANDLE* object : {call.new_object, call.second_new_object}) {
    if (object == nullptr) continue;
    RecordNewObject({session->handle, *object});
    if (sabotage.half_made) LeaveHalfMade({session->handle, *object});
    if (sabotage.afterwards != nullptr) *object = CK_INVALID_HANDLE;
  }
  return CKR_OK;
}

CK_RV WorkOrFail(const Call& call, Session* session,
                 const std::function<CK_RV()>& work) {
  const Sabotage sabotage =
      FireFaults(call.function, MechanismOf(call, session));
  const CK_RV code = Work(call, session, sabotage, work);
  if (sabotage.afterwards == nullptr) return code;
  const CK_RV struck = Strike(*sabotage.afterwards);
  if (call.part != nullptr) EndOperationAfter(call, *session, struck);
  return struck;
}

// Some modules want room for more than they will ever write.
CK_RV CheckRoom(const Call& call) {
  const CK_ULONG least = GetSettings().least_buffer;
  if (call.output == nullptr || call.function == "C_GenerateRandom" ||
      *call.output_length >= least)
    return CKR_OK;
  *call.output_length = least;
  return CKR_BUFFER_TOO_SMALL;
}

// The library itself answers without its device.
CK_RV CheckCable(const Call& call, const Session* session) {
  if (call.function == "C_Initialize" || call.function == "C_GetInfo" ||
      call.function == "C_Finalize")
    return CKR_OK;
  const int64_t cable = Read(Counter::kCable);
  if (cable % 2 == 1) return CKR_DEVICE_REMOVED;
  return session != nullptr && session->cable != cable
             ? CKR_SESSION_HANDLE_INVALID
             : CKR_OK;
}

Duration DelayOf(const Call& call, const Session* session) {
  const Settings& settings = GetSettings();
  if (session == nullptr || !settings.timed_by_key[call.function.index])
    return settings.delays[call.function.index];
  if (call.public_template != nullptr)
    return TimeToMakePair(*call.public_template);
  const bool in_operation = call.ends_operation && session->operation;
  return TimeWithKey(
      {session->handle, in_operation ? session->operation->key : call.key});
}

CK_RV WorkOnSchedule(const Call& call, Session* session, PoolPlace& place,
                     const std::function<CK_RV()>& work) {
  const bool does_work = DoesWork(call.function);
  if (AwaitRendezvous(call.function)) place.AdvanceTo(Clock::now());
  const Member member = does_work ? ChooseMember() : Member::kAlive;
  if (member == Member::kFailing) {
    if (session != nullptr) EndOperationAfter(call, *session, CKR_DEVICE_ERROR);
    return CKR_DEVICE_ERROR;
  }
  if (member == Member::kSilent) {
    AwaitDeadMember();
    place.AdvanceTo(Clock::now());
  }
  const std::optional<Time> finish =
      BookCall(call.function, DelayOf(call, session), place.time());
  const CK_RV code = WorkOrFail(call, session, work);
  if (finish) {
    SleepUntil(*finish);
    place.AdvanceTo(*finish);
  }
  if (does_work && AwaitThaw()) place.AdvanceTo(Clock::now());
  return code;
}

CK_RV Dispatch(const Call& call, Session* session,
               const std::function<CK_RV()>& work) {
  PoolPlace place;
  FAKE_HSM_RETURN_IF_ERROR(CheckCable(call, session));
  if (GetSettings().unsupported[call.function.index])
    return CKR_FUNCTION_NOT_SUPPORTED;
  // A vendor's library answers these without asking its device.
  if (call.output == nullptr && call.output_length != nullptr) {
    Add(Counter::kLengthQueries);
    return work();
  }
  FAKE_HSM_RETURN_IF_ERROR(CheckRoom(call));
  if (call.key != CK_INVALID_HANDLE) CountKeyUse(call.key);
  const bool does_work = DoesWork(call.function);
  if (does_work) RaiseTo(Counter::kPeakInside, ++calls_inside);
  const CK_RV code = WorkOnSchedule(call, session, place, work);
  if (does_work) --calls_inside;
  return code;
}

}  // namespace

CK_RV Serve(const Call& call, const std::function<CK_RV()>& work) {
  CountCall(call.function);
  return Dispatch(call, nullptr, work);
}

CK_RV Serve(const Call& call, CK_SESSION_HANDLE handle,
            const std::function<CK_RV(Session&)>& work) {
  CountCall(call.function);
  const std::shared_ptr<Session> session = FindSession(handle);
  if (session == nullptr) return CKR_SESSION_HANDLE_INVALID;
  std::unique_lock lock(session->in_use, std::try_to_lock);
  if (!lock) {
    Add(Counter::kSessionClashes);
    lock.lock();
  }
  ExpireLoginIfIdle(*session);
  const CK_RV code =
      Dispatch(call, session.get(), [&] { return work(*session); });
  NoteActivity();
  return code;
}

}  // namespace fake_hsm
