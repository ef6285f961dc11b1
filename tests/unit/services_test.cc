// The parts of the service sources that need no server.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <functional>
#include <random>
#include <string>

#include "absl/strings/escaping.h"
#include "src/base/hex.h"
#include "src/judge/bottlenecks.h"
#include "src/output/json/migration.h"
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

using Rates = std::array<double, 3>;  // At loads of 1, 10 and 100.

// A service and an HSM, whose second set-up looks its key up for each request.
std::vector<Bottleneck> BottlenecksOf(
    const Rates& service, const std::vector<Rates>& hsm,
    const std::function<void(Record&)>& change) {
  Results results;
  results.context.sources.resize(2);
  results.context.sources[0].name = "hsm";
  results.context.sources[0].info.hardware = true;
  results.context.sources[1].name = "proxy";
  results.context.sources[1].is_service = true;
  const auto add = [&](const char* source, const Rates& rates,
                       KeyLookup lookup) {
    int users = 1;
    for (const double rate : rates) {
      Record record;
      record.id.source = source;
      record.id.task.algorithm = "aes-gcm";
      record.id.task.operation = "encrypt";
      record.id.task.key_lookup = lookup;
      record.id.load.kind = LoadKind::kUsers;
      record.id.load.concurrency = std::exchange(users, 10 * users);
      record.items_per_second = rate;
      record.latency.mean = 1e6 * record.id.load.level() / rate;
      record.details.requests = 1000;
      record.details.steadiness = Steadiness::kSteady;
      change(record);
      record.name = record.id.Name();
      results.Add(record);
    }
  };
  add("hsm", hsm.front(), KeyLookup::kOnce);
  if (hsm.size() > 1) add("hsm", hsm.back(), KeyLookup::kPerRequest);
  add("proxy", service, KeyLookup::kNone);
  return FindBottlenecks(CurvesOf(results), results);
}

Bottleneck BottleneckOf(const Rates& service, const Rates& hsm,
                        std::optional<Warning::Code> warning = {},
                        int64_t errors = 0) {
  return BottlenecksOf(service, {hsm},
                       [&](Record& record) {
                         if (!warning || record.id.source != "proxy") return;
                         record.details.warnings.push_back({*warning, ""});
                         MigrateRow(record);
                         record.details.window_errors = errors;
                       })
      .at(0);
}

TEST(Bottlenecks, BlameOnlyWhatWasShownToGiveOut) {
  using enum GivesOut;
  const Rates hsm = {250, 1000, 1000};
  EXPECT_EQ(
      BottleneckText(BottleneckOf({50, 200, 200}, hsm)),
      "At 1 user, proxy adds about 16 ms. Under its best load, proxy carries "
      "200/s and hsm carries 1000/s. The service gives out first.");
  EXPECT_EQ(BottleneckOf({200, 950, 980}, hsm).gives_out, kHsm);
  EXPECT_EQ(BottleneckOf({100, 500, 990}, hsm).gives_out, kHsm);
  EXPECT_EQ(BottleneckOf({900, 5000, 5000}, hsm).gives_out, kNeither);
  EXPECT_EQ(BottleneckOf({200, 790, 800}, hsm).gives_out, kUnclear);
  // A distant service is slow for each user, and may still have room.
  EXPECT_EQ(BottleneckOf({5, 50, 500}, hsm).gives_out, kUnclear);
  EXPECT_EQ(BottleneckOf({240, 2400, 24000}, {250, 2500, 25000}).gives_out,
            kUnclear);
  EXPECT_EQ(BottleneckOf({50, 200, 200}, {250, 2500, 25000}).gives_out,
            kService);
  for (const Warning::Code code :
       {Warning::Code::kClientBusy, Warning::Code::kClientSaturated,
        Warning::Code::kHeldToRate, Warning::Code::kFewerWorkers})
    EXPECT_EQ(BottleneckOf({50, 200, 200}, hsm, code).gives_out, kUnclear)
        << NameOf(code);
}

TEST(Bottlenecks, AQuotaNeedsMoreThanOneThrottledRequest) {
  constexpr Warning::Code kThrottled = Warning::Code::kThrottled;
  const Rates hsm = {250, 1000, 1000};
  EXPECT_EQ(BottleneckOf({5, 50, 500}, hsm, kThrottled, 1).gives_out,
            GivesOut::kUnclear);
  EXPECT_THAT(BottleneckText(BottleneckOf({5, 50, 300}, hsm, kThrottled, 600)),
              testing::HasSubstr("is throttled at 300/s"));
  EXPECT_EQ(BottleneckOf({90, 880, 880}, hsm, kThrottled, 600).gives_out,
            GivesOut::kUnclear);
}

TEST(Bottlenecks, FailedRequestsBlameNobody) {
  const auto text = [](int64_t errors) {
    return BottleneckText(BottleneckOf({50, 200, 200}, {250, 1000, 1000},
                                       Warning::Code::kErrors, errors));
  };
  EXPECT_THAT(text(1000),
              testing::HasSubstr("not known, since requests failed"));
  EXPECT_THAT(text(1), testing::HasSubstr("The service gives out first"));
}

TEST(Bottlenecks, ARateGivesOutOnlyWhereItsBacklogGrows) {
  const auto verdict = [](const Rates& service, double behind_at) {
    return BottlenecksOf(
               service, {{1, 10, 100}},
               [&](Record& record) {
                 Load& load = record.id.load;
                 load.rate = load.level();
                 load.kind = LoadKind::kRate;
                 load.concurrency = 1000;
                 record.details.unfinished =
                     50;  // In flight, at a long latency.
                 if (record.id.source == "proxy" && load.rate == behind_at)
                   record.details.steadiness = Steadiness::kFallingBehind;
               })
        .at(0)
        .gives_out;
  };
  EXPECT_EQ(verdict({1, 10, 100}, 0), GivesOut::kUnclear);
  EXPECT_EQ(verdict({1, 8, 70}, 10), GivesOut::kUnclear);
  EXPECT_EQ(verdict({1, 10, 70}, 100), GivesOut::kService);
}

TEST(Bottlenecks, CdivCostsTheHsmTwoOperations) {
  const auto verdict = [](double service) {
    return BottlenecksOf({50, service, service}, {{250, 1000, 1000}},
                         [](Record& record) {
                           if (record.id.source == "proxy")
                             record.method.variant["cdiv"] = "yes";
                         })
        .at(0)
        .gives_out;
  };
  EXPECT_EQ(verdict(490), GivesOut::kHsm);
  EXPECT_EQ(verdict(300), GivesOut::kService);
}

TEST(Bottlenecks, SayWhenTheAnswerDependsOnTheSetUp) {
  const auto depends = [](double service) {
    const std::vector<Bottleneck> found =
        BottlenecksOf({50, service, service},
                      {{250, 1000, 1000}, {125, 500, 500}}, [](Record&) {});
    return std::pair(found.at(0).depends_on_setup,
                     found.at(1).depends_on_setup);
  };
  EXPECT_EQ(depends(200), std::pair(false, false));
  EXPECT_EQ(depends(490), std::pair(true, true));
  EXPECT_EQ(depends(990), std::pair(false, true));
  EXPECT_EQ(depends(5000), std::pair(false, false));
}

}  // namespace
}  // namespace p11bench
