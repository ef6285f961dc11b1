#include "src/sources/service/source.h"

#include <sys/resource.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "src/base/errors.h"
#include "src/base/pacer.h"
#include "src/base/stop.h"
#include "src/base/text.h"
#include "src/crypto/verification.h"

namespace p11bench::service {

ServiceSource::ServiceSource(SourceSpec spec, const char* protocol,
                             std::vector<std::string> algorithms,
                             int default_port)
    : spec_(std::move(spec)),
      protocol_(protocol),
      algorithms_(std::move(algorithms)) {
  service_.endpoint = EndpointOf(spec_, default_port);
}

absl::StatusOr<SourceInfo> ServiceSource::Attach() {
  RETURN_IF_ERROR(service_.tls.Load(spec_));
  // The usual limit is 1024, and libcurl takes three for each connection.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);

  SourceInfo info;
  info.details = {
      {"protocol", protocol_},
      {"address", service_.endpoint.Authority() + service_.endpoint.path}};
  info.identifying = {"protocol", "address"};
  info.summary = absl::StrCat(protocol_, " at ", info.details["address"]);
  info.needs_secret = !spec_.descriptor->secrets.empty();
  return info;
}

absl::Status ServiceSource::LogIn(const Secrets& secrets) {
  Secrets trimmed;
  for (const auto& [name, value] : secrets) {
    // Unlike a PIN, none of them has a space.
    KeepOutOfMessages(trimmed[name] =
                          std::string(absl::StripAsciiWhitespace(value)));
    if (trimmed[name].empty() ||
        !std::ranges::all_of(trimmed[name], absl::ascii_isgraph))
      return UsageError("what was given as its ", name,
                        " holds a space or a character that cannot be part of "
                        "one, and was not sent");
  }
  const Nanos start = Pacer::Now();
  service_.is_logging_in = true;
  const absl::Status status = Introduce(trimmed);
  service_.is_logging_in = false;
  is_logged_in_ = status.ok();
  start_up_ = {{"login", ToMicros(Pacer::Now() - start)}};
  return status.ok() || absl::IsInvalidArgument(status) ? status
                                                        : Failure(status);
}

void ServiceSource::ForgetSecrets() {
  if (service_.refusal().ok())
    (void)service_.Noted(
        Fault("authenticating", Meaning::kRefused, "earlier in the run"));
}

void ServiceSource::DescribeLogIn(SourceInfo& info) const {
  info.details.insert(details_.begin(), details_.end());
  const auto& learnt = connections_.front()->details();
  info.details.insert(learnt.begin(), learnt.end());
  for (const auto& [key, lead] : {std::pair{"manufacturer", ""},
                                  {"model", ""},
                                  {"server_version", "version "},
                                  {"kmip_version", "KMIP "},
                                  {"http_version", ""},
                                  {"tls_version", ""}}) {
    if (info.details.contains(key))
      absl::StrAppend(&info.summary, ", ", lead, info.details[key]);
  }
}

absl::StatusOr<PreparedTask> ServiceSource::Prepare(const Task& task) {
  if (!Lists(algorithms_, task.algorithm))
    return Unsupported("this kind of service has only ",
                       absl::StrJoin(algorithms_, ", "));
  if (task.chunk_bytes > 0)
    return Unsupported("a service takes a request whole, and not in chunks");
  RETURN_IF_ERROR(openssl::CheckFits(task));
  return SchemeSource::Prepare(task);
}

Outcome ServiceSource::Patiently(absl::FunctionRef<Outcome()> call) {
  Outcome outcome;
  WithRetries([&] {
    outcome = call();
    return MeaningOf(outcome) == Meaning::kThrottled ? Explain(outcome)
                                                     : absl::OkStatus();
  }).IgnoreError();
  return outcome;
}

void ServiceSource::AddDetail(const char* key, absl::string_view text) {
  if (!text.empty()) details_[key] = Scrubbed(text);
}

Connection& ServiceSource::Slot(int worker) {
  std::unique_ptr<Connection>& slot = connections_[worker];
  if (slot == nullptr) slot = NewConnection();
  return *slot;
}

absl::StatusOr<Connection*> ServiceSource::ConnectionOf(int worker) {
  Connection& line = Slot(worker);
  line.set_opens_on_demand(connects_on_demand_);
  if (connects_on_demand_ || line.IsOpen()) return &line;
  const Nanos asked_at = MonotonicNow();
  const std::lock_guard lock(service_.NextHandshakeTurn());
  if (Stop::requested()) return Interrupted();
  // One failure serves for all the workers that were waiting to connect.
  Outcome greeted = worker == 0
                        ? Outcome{}
                        : service_.FailedGreetingSince(asked_at - kSecond);
  if (greeted.ok()) {
    if (Retried([&] { return greeted = line.Greet(); }).ok()) return &line;
    service_.NoteFailedGreeting(greeted);
  }
  absl::Status opened = Explain(greeted);
  if (worker == 0 || RefusesCredential(opened)) return opened;
  return SourceLost(opened,
                    " (if it takes only so many connections, set the source's "
                    "workers option to that)");
}

Scheme ServiceSource::CheckedScheme(
    openssl::Recipe recipe,
    const std::shared_ptr<const RemoteKeys>& keys) const {
  const Task task = std::exchange(recipe.task, ItemOf(recipe.task));
  const RemoteKey& first = keys->front();
  Scheme scheme;
  scheme.input = std::make_shared<const Bytes>(RandomBytes(task.InputBytes()));
  scheme.fallbacks = first.fallbacks;
  scheme.length_varies = task.algorithm == "ecdsa";
  if (spec_.existing_key) scheme.variant["key"] = "existing";
  if (!first.known) return scheme;
  const PrimitiveFactory single = [recipe, keys](int /*worker*/) {
    return openssl::ManyKeyPrimitive(
        recipe, [keys](size_t key) { return *(*keys)[key].known; });
  };
  scheme.reference = openssl::ReferenceFor(task, ItemByItem(task, single),
                                           first.known->has_private);
  scheme.opens_every_output = task.algorithm == "aes-gcm" && task.batch == 1;
  return scheme;
}

absl::Status ServiceSource::CheckAuthenticates(Task task,
                                               const Scheme& scheme) {
  if (task.algorithm != "aes-gcm" || scheme.reference.consumes ||
      task.Consumes())
    return absl::OkStatus();
  task.operation = "decrypt";
  const absl::Status status = Verify(task, scheme).status();
  // Verifying the task itself reports any other failure.
  return absl::IsDataLoss(status) || absl::IsAborted(status) ? status
                                                             : absl::OkStatus();
}

}  // namespace p11bench::service
