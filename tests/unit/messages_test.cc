#include "src/runner/messages.h"

#include <string>
#include <vector>

#include "src/base/json.h"
#include "src/base/silence.h"
#include "tests/unit/support.h"

namespace p11bench {
namespace {

template <typename Message, typename T>
T OverThePipe(const T& value) {
  LineReader reader;
  reader.Feed(Encode<Message>(value));
  return std::get<T>(Must(Decode<Message>(reader.Next().value())));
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
  observation.method.variant["wrap"] = "line\nbreak";
  observation.cores_used = 0.1;
  return observation;
}

TEST(Messages, ATaskAndALoadSurvive) {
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
                  true,
                  KeyStorage::kNone,
                  KeyLookup::kOnce,
                  kSecond};
  const request::Prepare prepare = OverThePipe<Request>(request::Prepare{
      "name",
      task,
      {LoadKind::kRate, 7, 1.0 / 3, Arrivals::kPoisson, 1, 2, 3, 4, 5, 0.25}});
  EXPECT_TRUE(prepare.task == task);
  const Load& load = prepare.load;
  EXPECT_EQ(load.kind, LoadKind::kRate);
  EXPECT_EQ(load.rate, 1.0 / 3);
  EXPECT_TRUE(load.poisson());
  EXPECT_EQ(load.phase, 0.25);
  EXPECT_EQ((std::vector{load.concurrency, load.think, load.ramp, load.warmup,
                         load.duration, load.iterations}),
            (std::vector<int64_t>{7, 1, 2, 3, 4, 5}));
}

TEST(Messages, ATurnSurvives) {
  const request::Turn turn =
      OverThePipe<Request>(request::Turn{{.duration = 7}, /*counts=*/false});
  EXPECT_EQ(turn.load.duration, 7);
  EXPECT_FALSE(turn.counts);
}

TEST(Messages, ASecretSurvivesThoughItIsNotUtf8) {
  const request::LogIn login{{{"pin", std::string("\xff\0\n", 3)}}};
  EXPECT_EQ(OverThePipe<Request>(login).secrets, login.secrets);
}

TEST(Messages, AnObservationSurvivesWithItsExactFigures) {
  const Observation sent = SomeObservation();
  const Observation received = OverThePipe<Reply>(sent);
  const Histogram& latency = received.measurement.whole.latency;
  EXPECT_EQ(latency.count(), (int64_t{5} << 32) + 3);
  EXPECT_EQ(latency.min(), 1001);
  EXPECT_EQ(latency.max(), 7'000'003);
  EXPECT_EQ(latency.sum(), sent.measurement.whole.latency.sum());
  EXPECT_EQ(received.measurement.whole.Errors(), 2);
  EXPECT_EQ(received.measurement.parts.at("get").window_errors, 4);
  EXPECT_EQ(received.method.variant, sent.method.variant);
  EXPECT_EQ(Encode<Reply>(received), Encode<Reply>(sent));
}

TEST(Messages, AnHonestOddityIsNotGarbage) {
  Observation observation = SomeObservation();
  observation.measurement.wake_lag = -3;
  EXPECT_EQ(OverThePipe<Reply>(observation).measurement.wake_lag, 0);
  SourceInfo info;
  info.max_sessions = INT64_MAX;
  EXPECT_GT(OverThePipe<Reply>(info).max_sessions, kMaxConcurrency);
}

TEST(Messages, AnErrorKeepsItsCode) {
  const absl::Status error = absl::UnimplementedError("no such mechanism");
  const absl::Status caused = WithCause(
      error,
      {Cause::Kind::kThrottled, "C_Sign", "0x80", "ecdsa/sign", true, true});
  EXPECT_EQ(OverThePipe<Reply>(reply::Error{caused}).status, caused);
}

TEST(Messages, ASignalHandlerWritesWhatEncodeWould) {
  std::array<char, 100> line{};
  EXPECT_EQ(EncodeDied(true, "C_Sign", {"SIG", "SEGV"}, line),
            Encode<Reply>(reply::Died{true, "C_Sign", "SIGSEGV"}));
}

TEST(Messages, AGarbledReplyLosesTheSource) {
  for (const char* text : {"", "noise", "{}", "[99,{}]", "[-1,{}]", "[0]",
                           R"([1,[0,""]])", R"([1,[99,""]])", "[1,[3,3]]"})
    EXPECT_TRUE(absl::IsAborted(Decode<Reply>(text).status())) << text;
  EXPECT_FALSE(Decode<Reply>(std::string(5000, '[')).ok());
}

TEST(Messages, AnImpossibleFigureLosesTheSource) {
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
           {"whole/latency/0", "5"},
           {"whole/latency/2", "-1"},
           {"whole/latency/3", "null"},
           {"whole/latency/3", R"("1000:-1")"},
           {"whole/latency/3", R"("-1:1")"},
           {"whole/latency/3", R"("1000")"},
           {"whole/latency/3", R"("1000:9223372036854775807")"},
       }) {
    Json json = Parse(Encode<Reply>(SomeObservation()));
    json[1]["measurement"].at(Json::json_pointer(std::string("/") + field)) =
        Parse(value);
    EXPECT_TRUE(absl::IsAborted(Decode<Reply>(Dump(json)).status()))
        << field << " = " << value;
  }
}

TEST(LineReader, FindsTheSameLinesHoweverTheBytesCome) {
  const std::string stream =
      "one\n\n" + std::string(5000, 'x') + "\ntwo\nunended";
  for (const size_t piece : {1, 2, 7, 10'000}) {
    LineReader reader;
    std::vector<size_t> lengths;
    for (size_t start = 0; start < stream.size(); start += piece) {
      reader.Feed(stream.substr(start, piece));
      while (const auto line = reader.Next()) lengths.push_back(line->size());
    }
    EXPECT_EQ(lengths, (std::vector<size_t>{3, 0, 5000, 3})) << piece;
  }
}

TEST(LineReader, GivesUpOnALineWithNoEnd) {
  LineReader reader;
  reader.Feed(std::string(size_t{65} << 20, 'x'));
  EXPECT_EQ(reader.Next(), "");
}

TEST(Silence, DoesNotCountTimeThatTheListenerWasAway) {
  Silence silence;
  EXPECT_EQ(silence.Tick(5 * kSecond), 0);
  EXPECT_EQ(silence.Tick(5 * kSecond + kMillisecond), kMillisecond);
  EXPECT_EQ(silence.Tick(380 * kSecond), kSecond + kMillisecond);
}

}  // namespace
}  // namespace p11bench
