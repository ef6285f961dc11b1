#include <memory>
#include <set>
#include <string>
#include <vector>

#include "src/config/plan.h"
#include "src/model/catalogue.h"
#include "src/sources/openssl/implementation.h"
#include "tests/unit/support.h"

namespace p11bench {
namespace {

absl::Status ServeAFew(const PreparedTask& prepared, int requests) {
  const std::unique_ptr<Operation> operation = Must(prepared.new_operation(0));
  for (int request = 0; request < requests; ++request) {
    const Outcome ran = operation->Run();
    const Outcome finished = operation->Finish(ran.ok());
    if (!ran.ok()) return operation->Explain(ran);
    if (!finished.ok()) return operation->Explain(finished);
  }
  return operation->Audit({});
}

TEST(OpensslSource, DoesEveryAlgorithmAndChecksIt) {
  // Post-quantum algorithms need OpenSSL 3.5, and OpenSSL is no token.
  const std::set<std::string> may_skip = {"ml-kem",  "ml-dsa", "key-lifecycle",
                                          "session", "login",  "visit"};
  const SourceSpec spec = Must(ParseSourceSpec("openssl"));
  const std::unique_ptr<KeySource> source = spec.descriptor->create(spec, {});
  ASSERT_TRUE(source->Attach().ok());
  for (const Algorithm& algorithm : Catalogue()) {
    Settings settings;
    settings.algorithms = {algorithm.name};
    settings.key_bits = {128, 192, 256, 2048};
    settings.oaep_hash = {"sha256"};
    const std::vector<Task> tasks = Must(ExpandTasks(settings));
    EXPECT_FALSE(tasks.empty()) << algorithm.name;
    for (const Task& task : tasks) {
      SCOPED_TRACE(TaskName(task));
      const auto prepared = source->Prepare(FitToSource(task, spec));
      if (absl::IsUnimplemented(prepared.status()) &&
          may_skip.contains(algorithm.name)) {
        continue;
      }
      ASSERT_EQ(prepared.status(), absl::OkStatus());
      EXPECT_NE(prepared->verified, Verified::kNone);
      EXPECT_EQ(ServeAFew(*prepared, algorithm.name == "rsa-keygen" ? 1 : 4),
                absl::OkStatus());
    }
  }
}

TEST(OpensslSource, SkipsAPayloadThatDoesNotFit) {
  const SourceSpec spec = Must(ParseSourceSpec("openssl"));
  const auto source = spec.descriptor->create(spec, {});
  for (const auto& [algorithm, bits] :
       {std::pair{"rsa-pkcs1", 2048}, {"aes-cbc", 128}}) {
    Task task;
    task.algorithm = algorithm;
    task.operation = "encrypt";
    task.key_bits = bits;
    task.payload_bytes = 246;
    EXPECT_TRUE(absl::IsUnimplemented(source->Prepare(task).status()))
        << algorithm;
  }
}

}  // namespace
}  // namespace p11bench
