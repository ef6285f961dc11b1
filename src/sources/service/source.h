#ifndef P11BENCH_SRC_SOURCES_SERVICE_SOURCE_H_
#define P11BENCH_SRC_SOURCES_SERVICE_SOURCE_H_

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "src/base/status_macros.h"
#include "src/sources/key_source.h"
#include "src/sources/openssl/implementation.h"
#include "src/sources/service/http.h"
#include "src/sources/service/primitive.h"

namespace p11bench::service {

// What every service's source does: it keeps a connection for each worker, and
// builds schemes on them. Attach reads its files, and LogIn first reaches it.
class ServiceSource : public SchemeSource {
 public:
  absl::StatusOr<SourceInfo> Attach() override;
  absl::Status LogIn(const Secrets& secrets) final;
  void DescribeLogIn(SourceInfo& info) const final;
  StartUp start_up() const final { return start_up_; }
  void ForgetSecrets() final;
  void ConnectOnDemand(bool on_demand) final {
    connects_on_demand_ = on_demand;
  }
  absl::StatusOr<PreparedTask> Prepare(const Task& task) override;
  void SimulateRoundTrip(Nanos delay) final { service_.added_rtt = delay; }
  std::optional<int64_t> RoundTrips() const final {
    return connections_.front()->calls();
  }
  std::optional<int64_t> Reconnections() const final {
    return service_.reconnections;
  }

 protected:
  // `protocol` names it on the console, and `algorithms` are all that it has.
  ServiceSource(SourceSpec spec, const char* protocol,
                std::vector<std::string> algorithms, int default_port = 443);

  // Sends the credential once on connection(), and learns what the service is.
  virtual absl::Status Introduce(const Secrets& secrets) = 0;
  virtual std::unique_ptr<Connection> NewConnection() = 0;

  // For Introduce. It is repeated only while the service throttles it.
  static Outcome Patiently(absl::FunctionRef<Outcome()> call);
  bool is_logged_in() const { return is_logged_in_; }
  // A fact for the results, in the service's own words.
  void AddDetail(const char* key, absl::string_view text);

  // Worker 0's, which also serves for setting up and cleaning up.
  template <typename Kind = Connection>
  Kind& connection() {
    return static_cast<Kind&>(Slot(0));
  }
  // Each worker asks on its own thread. It is open, or opens on demand.
  absl::StatusOr<Connection*> ConnectionOf(int worker);

  // A scheme of P(P::Line&, Job, settings...), checked against OpenSSL as far
  // as the keys are known.
  template <typename P, typename... Settings>
  Scheme NewScheme(openssl::Recipe recipe,
                   std::shared_ptr<const RemoteKeys> keys,
                   Settings... settings) {
    recipe.aad =
        std::make_shared<const Bytes>(RandomBytes(recipe.task.aad_bytes));
    Scheme scheme = CheckedScheme(recipe, keys);
    scheme.make =
        [this, job = Job{recipe.task, recipe.aad, std::move(keys)},
         settings...](
            int worker) -> absl::StatusOr<std::unique_ptr<Primitive>> {
      ASSIGN_OR_RETURN(Connection* const line, ConnectionOf(worker));
      return std::make_unique<P>(static_cast<typename P::Line&>(*line), job,
                                 settings...);
    };
    return scheme;
  }

  // For a cipher that only the service can open: it must also refuse a forgery.
  static absl::Status CheckAuthenticates(Task task, const Scheme& scheme);

  const SourceSpec spec_;
  Service service_;

 private:
  Connection& Slot(int worker);
  Scheme CheckedScheme(openssl::Recipe recipe,
                       const std::shared_ptr<const RemoteKeys>& keys) const;

  const char* const protocol_;
  const std::vector<std::string> algorithms_;
  std::map<std::string, std::string> details_;
  StartUp start_up_;
  bool is_logged_in_ = false;
  std::vector<std::unique_ptr<Connection>> connections_{kMaxWorkers};
  bool connects_on_demand_ = false;
};

// A source of HttpConnections.
template <typename Base>
class OverHttp : public Base {
 public:
  absl::StatusOr<SourceInfo> Attach() override {
    RETURN_IF_ERROR(Transfer::StartLibrary());
    dialect_.settings.proxy = this->spec_.Option("proxy");
    return Base::Attach();
  }

 protected:
  using Base::Base;

  std::unique_ptr<Connection> NewConnection() final {
    return std::make_unique<HttpConnection>(this->service_, dialect_);
  }
  HttpConnection& http() { return this->template connection<HttpConnection>(); }

  HttpDialect dialect_;  // Complete before the first connection is asked for.
};

}  // namespace p11bench::service

#endif  // P11BENCH_SRC_SOURCES_SERVICE_SOURCE_H_
