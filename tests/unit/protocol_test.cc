#include "src/run/protocol.h"

#include <string>
#include <vector>

#include "tests/unit/support.h"

namespace p11bench {
namespace {

template <typename T>
T OverThePipe(const T& value) {
  MessageReader reader;
  reader.Feed(Dump(EncodeReply(Encode(value))) + "\n");
  return Must(Decode<T>(Must(DecodeReply(Must(reader.Next().value())))));
}

Observation SomeObservation() {
  Observation observation;
  Measurement& measurement = observation.measurement;
  measurement.whole.latency.Add(1001, 3);
  measurement.whole.latency.Add(7'000'003, int64_t{5} << 32);
  measurement.whole.errors_by_code["C_Sign: CKR_DEVICE_ERROR"] = 2;
  measurement.parts["get"].window_errors = 4;
  measurement.window = kSecond;
  measurement.workers = 9;
  observation.variant["wrap"] = "line\nbreak";
  observation.cores_used = 0.1;
  return observation;
}

TEST(Protocol, ATaskSurvives) {
  const Task task{"rsa-oaep",
                  "decrypt",
                  2048,
                  "set",
                  1,
                  2,
                  3,
                  4,
                  5,
                  "sha1",
                  true,
                  KeyStorage::kToken,
                  KeyLookup::kOnce,
                  kSecond};
  EXPECT_TRUE(OverThePipe(task) == task);
}

TEST(Protocol, ALoadSurvives) {
  const Load load = OverThePipe(
      Load{LoadKind::kRate, 7, 1.0 / 3, Arrivals::kPoisson, 1, 2, 3, 4, 0.25});
  EXPECT_EQ(load.kind, LoadKind::kRate);
  EXPECT_EQ(load.rate, 1.0 / 3);
  EXPECT_TRUE(load.poisson());
  EXPECT_EQ(load.phase, 0.25);
  EXPECT_EQ((std::vector{load.concurrency, load.think, load.ramp, load.warmup,
                         load.duration}),
            (std::vector<int64_t>{7, 1, 2, 3, 4}));
}

TEST(Protocol, AnObservationSurvivesWithItsExactFigures) {
  const Observation sent = SomeObservation();
  const Observation received = OverThePipe(sent);
  const Histogram& latency = received.measurement.whole.latency;
  EXPECT_EQ(latency.count(), (int64_t{5} << 32) + 3);
  EXPECT_EQ(latency.min(), 1001);
  EXPECT_EQ(latency.max(), 7'000'003);
  EXPECT_EQ(latency.sum(), sent.measurement.whole.latency.sum());
  EXPECT_EQ(received.measurement.whole.Errors(), 2);
  EXPECT_EQ(received.measurement.parts.at("get").window_errors, 4);
  EXPECT_EQ(received.variant, sent.variant);
  EXPECT_EQ(Dump(Encode(received)), Dump(Encode(sent)));
}

TEST(Protocol, AnHonestOddityIsNotGarbage) {
  Observation observation = SomeObservation();
  observation.measurement.wake_lag = -3;
  EXPECT_EQ(OverThePipe(observation).measurement.wake_lag, 0);
  SourceInfo info;
  info.max_sessions = INT64_MAX;
  EXPECT_GT(OverThePipe(info).max_sessions, kMaxConcurrency);
}

TEST(Protocol, AnErrorKeepsItsCode) {
  const absl::Status error = absl::UnimplementedError("no such mechanism");
  EXPECT_EQ(DecodeReply(EncodeReply(error)).status(), error);
  EXPECT_EQ(DecodeReply(Parse(Dump(EncodeReply(error)))).status(), error);
}

TEST(Protocol, AGarbledReplyLosesTheSource) {
  for (const char* text :
       {"{}", R"({"code":0,"error":""})", R"({"code":-1,"error":""})",
        R"({"code":99,"error":""})", R"({"code":3,"error":3})"}) {
    EXPECT_TRUE(absl::IsAborted(DecodeReply(Parse(text)).status())) << text;
  }
}

TEST(Protocol, AnImpossibleFigureLosesTheSource) {
  for (const auto& [field, value] : {
           std::pair{"window", "0"},
           {"window", "1.5"},
           {"workers", "4294967297"},
           {"bursts", "-1"},
           {"wake_lag", "9223372036854775807"},
           {"parts", "null"},
           {"whole/window_errors", "-1"},
           {"whole/errors_by_code", "[1]"},
           {"whole/errors_by_code", R"({"a":9007199254740991,"b":1})"},
           {"whole/latency/min", "5"},
           {"whole/latency/sum", "-1"},
           {"whole/latency/buckets", "null"},
           {"whole/latency/buckets/0/1", "-1"},
       }) {
    Json json = Encode(SomeObservation());
    json["measurement"].at(Json::json_pointer(std::string("/") + field)) =
        Parse(value);
    EXPECT_TRUE(absl::IsAborted(Decode<Observation>(json).status()))
        << field << " = " << value;
  }
  Json load = Encode(Load());
  load["kind"] = 3;
  EXPECT_FALSE(Decode<Load>(load).ok());
  EXPECT_FALSE(Decode<Task>(Encode(Task())).ok());
}

TEST(MessageReader, FindsTheSameMessagesHoweverTheBytesCome) {
  const std::string stream =
      "{\"a\":1}\nnoise\n[]\n" + std::string(5000, '[') + "\n{\"b\":2}\n{\"c\"";
  for (const size_t piece : {1, 2, 7, 10'000}) {
    MessageReader reader;
    std::string seen;
    for (size_t start = 0; start < stream.size(); start += piece) {
      reader.Feed(stream.substr(start, piece));
      while (const auto message = reader.Next())
        seen += message->ok() ? Dump(**message) : "?";
    }
    EXPECT_EQ(seen, R"({"a":1}???{"b":2})") << piece;
  }
}

TEST(MessageReader, RefusesALineWithNoEnd) {
  MessageReader reader;
  reader.Feed(std::string(size_t{65} << 20, 'x'));
  EXPECT_TRUE(absl::IsAborted(reader.Next().value().status()));
}

}  // namespace
}  // namespace p11bench
