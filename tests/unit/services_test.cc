// The parts of the service sources that need no server.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <functional>
#include <list>
#include <random>
#include <string>

#include "absl/strings/escaping.h"
#include "src/base/hex.h"
#include "src/judge/judge.h"
#include "src/model/sweep.h"
#include "src/output/text/bottlenecks.h"
#include "src/sources/kmip/ttlv.h"
#include "src/sources/service/fault.h"
#include "src/sources/service/remote_key.h"
#include "tests/fuzz/targets.h"

namespace p11bench {
namespace {

TEST(Ttlv, WritesAndReadsPaddedBigEndianItems) {
  using enum kmip::Tag;
  kmip::Writer out;
  out.Structure(kName, [&] {
    out.Text(kNameValue, "key")
        .Enumeration(kNameType, 254)
        .Boolean(kRandomIv, true);
  });
  EXPECT_EQ(absl::BytesToHexString(AsText(out.bytes())),
            "4200530100000030"
            "42005507000000036b65790000000000"
            "4200540500000004000000fe00000000"
            "4200c506000000080000000000000001");
  const kmip::Item item = kmip::Item::Parse(out.bytes());
  EXPECT_EQ(item[kNameValue].Text(), "key");
  EXPECT_EQ(item[kNameType].Number(), 254U);
  EXPECT_FALSE(item[kNameType].Text() || item[kState][kState]);
  for (size_t size = 0; size < out.bytes().size(); ++size)
    EXPECT_FALSE(kmip::Item::Parse(out.bytes().first(size))) << size;
}

TEST(Ttlv, NoChangeToASeedBreaksAProperty) {
  std::mt19937 random(17);
  std::ifstream file(FUZZ_SEEDS "/ttlv.txt");
  int whole = 0;
  for (std::string line; std::getline(file, line);) {
    for (int trial = 0; trial < 1500; ++trial) {
      std::string bytes = FromHex(line);
      for (int change = 0; change < trial % 4; ++change)
        bytes[random() % bytes.size()] =
            static_cast<char>(random() % 2 == 0 ? random() % 17 : random());
      whole += kmip::Item::Parse(AsBytes(bytes)) ? 1 : 0;
      ASSERT_EQ(FuzzTtlv(bytes), "") << absl::BytesToHexString(bytes);
    }
  }
  EXPECT_GT(whole, 2000);
}

TEST(ServiceFaults, NoPieceOfASecretSurvivesWhereverItStands) {
  const std::string secret = "hvs.CAESIJx9Qz7-Lm3kT0pW5vYbN2";
  service::KeepOutOfMessages(secret);
  for (size_t before = 0; before < 200; ++before) {
    for (const std::string& echo : {secret, secret.substr(5, 14)}) {
      const std::string shown =
          service::Scrubbed(std::string(before, '=') + echo + " is bad");
      for (size_t at = 0; at + 3 <= secret.size(); ++at)
        ASSERT_EQ(shown.find(secret.substr(at, 3)), std::string::npos) << shown;
    }
  }
  EXPECT_EQ(service::Scrubbed("bad\n\ttoken " + secret), "bad token REDACTED");
}

TEST(RemoteKeys, SurviveAHandover) {
  Task task;
  task.algorithm = "ecdsa";
  task.parameter_set = "P-256";
  const openssl::Key pair{.pair = *openssl::GeneratePair(task, ""),
                          .has_private = false};
  const openssl::Key secret{.secret = RandomBytes(32)};
  const auto handed_over = [](const std::optional<openssl::Key>& known) {
    return openssl::KnownKeyOf(openssl::WithKnownKey({}, known));
  };
  EXPECT_EQ(handed_over(secret)->secret, secret.secret);
  EXPECT_EQ(EVP_PKEY_eq(handed_over(pair)->pair.get(), pair.pair.get()), 1);
  EXPECT_FALSE(handed_over(pair)->has_private);
  EXPECT_FALSE(handed_over(std::nullopt));
}

using Rates = std::array<double, 3>;  // At 1, 10 and 100 users.

// What the two got while they were loaded together.
struct Together {
  double service = 0;
  double caller = 0;
};

// The saturations of a service and an HSM, whose second set-up looks its key up
// for each request.
std::vector<Bottleneck> BottlenecksOf(
    const Rates& service, const Rates& hsm, std::optional<Together> together,
    const std::function<void(Record&)>& change = [](Record&) {}) {
  // A bottleneck points to its rows, so they must outlive this call.
  static std::list<Results> kept;
  Results& results = kept.emplace_back();
  results.context.sources.resize(2);
  results.context.sources[0].name = "hsm";
  results.context.sources[0].info.hardware = true;
  results.context.sources[1].name = "proxy";
  results.context.sources[1].is_service = true;
  const auto add = [&](const char* source, int users, double rate,
                       SearchRole role, KeyLookup lookup = KeyLookup::kOnce) {
    Record record;
    record.id.source = source;
    record.id.task.algorithm = "aes-gcm";
    record.id.task.operation = "encrypt";
    const bool is_hsm = record.id.source == "hsm";
    record.id.task.key_lookup = is_hsm ? lookup : KeyLookup::kNone;
    record.id.load = {.kind = LoadKind::kUsers, .concurrency = users};
    record.search = role;
    if (role == SearchRole::kBeside) record.beside = is_hsm ? "proxy" : "hsm";
    record.items_per_second = rate;
    record.latency.mean = record.service.mean = 1e6 * users / rate;
    record.details.latencies = {Histogram::BucketOf(FromSeconds(users / rate))};
    record.details.requests = record.details.latencies[0].count = 1000;
    record.details.workers = users;
    if (!is_hsm) change(record);
    record.name =
        Trial{.id = record.id, .search = role, .beside = record.beside}.Name();
    results.Add(record);
  };
  for (const auto& [source, rates] :
       {std::pair{"hsm", hsm}, {"proxy", service}}) {
    add(source, 1, rates[0], SearchRole::kNone);
    for (int step = 0, users = 1; step < 3; ++step, users *= 10)
      add(source, users, rates[step], SearchRole::kPeakStep);
    add(source, 100, rates[2], SearchRole::kPeak);
  }
  add("hsm", 1, hsm[0] / 2, SearchRole::kNone, KeyLookup::kPerRequest);
  if (together) {
    add("proxy", 100, together->service, SearchRole::kBeside);
    add("hsm", 1, together->caller, SearchRole::kBeside);
  }
  JudgeResults(results);
  return results.bottlenecks;
}

GivesOut VerdictOn(const Rates& service, const Rates& hsm,
                   std::optional<Together> together) {
  return BottlenecksOf(service, hsm, together).at(0).gives_out;
}

constexpr Rates kFourEngineHsm = {250, 1000, 1000};

TEST(Bottlenecks, ADirectCallerShowsWhichGivesOut) {
  using enum GivesOut;
  const std::vector<Bottleneck> found =
      BottlenecksOf({50, 200, 200}, kFourEngineHsm, {{200, 250}});
  EXPECT_EQ(BottleneckText(found.at(0)),
            "At 1 user, proxy adds about 16 ms. At any latency, proxy carries "
            "200/s and hsm carries 1,000/s. A direct caller on hsm waits "
            "4.0 ms alone, and 4.0 ms while proxy is at its peak. The service "
            "gives out first.");
  EXPECT_EQ(found.at(1).gives_out, kService);
  // With one call to the HSM for each request, and with three.
  EXPECT_EQ(VerdictOn({200, 980, 980}, kFourEngineHsm, {{970, 10}}), kHsm);
  EXPECT_EQ(VerdictOn({80, 333, 333}, kFourEngineHsm, {{330, 10}}), kHsm);
  EXPECT_EQ(VerdictOn({200, 900, 900}, kFourEngineHsm, {{800, 190}}), kUnclear);
  EXPECT_EQ(VerdictOn({900, 5000, 5000}, kFourEngineHsm, {{5000, 250}}),
            kNeither);
}

TEST(Bottlenecks, ACallerWhoWaitsForTheOnlyEngineMayStillFindRoom) {
  EXPECT_EQ(VerdictOn({50, 50, 50}, {100, 100, 100}, {{50, 50}}),
            GivesOut::kService);
}

TEST(Bottlenecks, NothingIsAssumed) {
  EXPECT_THAT(
      BottleneckText(BottlenecksOf({50, 200, 200}, kFourEngineHsm, {}).at(0)),
      testing::EndsWith("is not known; measure both in one run."));
  // A distant service is slow for each user, and may still have room.
  EXPECT_THAT(
      BottleneckText(
          BottlenecksOf({5, 50, 500}, kFourEngineHsm, {{500, 250}}).at(0)),
      testing::EndsWith("is not known; add heavier loads, or give --search."));
}

TEST(Bottlenecks, AServiceThatWasHeldBackIsNotBlamed) {
  const auto text = [](const std::function<void(Record&)>& change) {
    return BottleneckText(
        BottlenecksOf({50, 200, 200}, kFourEngineHsm, {{200, 250}}, change)
            .at(0));
  };
  for (const auto condition :
       {&Conditions::client_saturated, &Conditions::held_to_rate})
    EXPECT_THAT(
        text([&](Record& row) { row.details.conditions.*condition = true; }),
        testing::HasSubstr("is not known"));
  EXPECT_THAT(text([](Record& row) { row.details.window_errors = 1000; }),
              testing::HasSubstr("not known, since requests failed"));
  EXPECT_THAT(text([](Record& row) { row.details.window_errors = 1; }),
              testing::HasSubstr("The service gives out first"));
}

}  // namespace
}  // namespace p11bench
