#include "agent/options/moments.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <ctime>

#include "agent/options/options.h"
#include "agent/options/values.h"

namespace belay::options {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using enum Moment::Kind;

class InCentralEurope : public testing::Test {
  void SetUp() override { use_zone("CET-1CEST,M3.5.0,M10.5.0/3"); }
  void TearDown() override { use_zone("UTC0"); }

  static void use_zone(const char* zone) {
    setenv("TZ", zone, 1);
    tzset();
  }
};

Moment read(std::string_view text) {
  const Result<Moment> moment = parse_moment(text);
  EXPECT_TRUE(moment) << text << ": " << moment.error().message;
  return moment ? *moment : Moment{};
}

TEST_F(InCentralEurope, ADateAndTimeHasManySpellings) {
  constexpr uint64_t kByDate = 1'772'629'500 * kSecond;  // date -d '2026-03-04 13:05Z' +%s
  for (const char* text : {"2026-03-04T14:05", "2026-03-04 14:05:00", " 20260304-140500 ", "20260304T130500Z",
                           "2026-03-04t13:05z", "2026-03-04 13:05:00 UTC", "2026-03-04 14:05:00 +0100",
                           "2026-03-04T18:35+05:30", "2026-03-04T05:05-08", "2026-03-04 14:05:00,000"}) {
    EXPECT_EQ(read(text).kind, kInstant) << text;
    EXPECT_EQ(read(text).ns, kByDate) << text;
  }
  EXPECT_EQ(read("2026-07-04 14:05").ns, read("2026-07-04 12:05Z").ns);
  EXPECT_EQ(spelled(read("20260704-140500.25")), "2026-07-04 14:05:00.25+02:00");
}

TEST_F(InCentralEurope, TimesOfDayAndPeriodsWaitForTheData) {
  EXPECT_EQ(read("9:05"), (Moment{kTimeOfDay, 32'700 * kSecond}));
  EXPECT_EQ(read("00:00:01.5-03:30"), (Moment{kTimeOfDay, 1500 * kMillisecond, -12'600}));
  EXPECT_EQ(spelled(read("00:00:01.5-03:30")), "00:00:01.5-03:30");
  EXPECT_EQ(read("10m"), (Moment{kBeforeEnd, 600 * kSecond}));
  EXPECT_EQ(read("-1h30m"), (Moment{kBeforeEnd, 5400 * kSecond}));
}

TEST_F(InCentralEurope, AgoCountsFromThePresent) {
  const time_t before = time(nullptr);
  const Moment moment = read("10 minutes ago");
  EXPECT_EQ(moment.kind, kInstant);
  EXPECT_THAT((moment.ns / kSecond) + 600,
              testing::AllOf(testing::Ge(before), testing::Le(time(nullptr) + 1)));
}

TEST_F(InCentralEurope, WhatIsAmbiguousIsRefusedWithTheForms) {
  for (const char* text : {"10",
                           "-10",
                           "1405",
                           "1772629500",
                           "14.05",
                           "03/04",
                           "03/04/2026 14:05",
                           "2:05 pm",
                           "2:05pm",
                           "24:00",
                           "14:5",
                           "14:60",
                           "2026-03-04",
                           "2026-02-30 10:00",
                           "04-03-2026 10:00",
                           "14:05 CET",
                           "09:00-10:00",
                           "0x1d",
                           "10 ago",
                           "14:05:30.",
                           "\"14:05\"",
                           "yesterday",
                           "-"}) {
    EXPECT_THAT(parse_moment(text).error().message, HasSubstr("2026-03-04T14:05 or 20260304-140500")) << text;
  }
}

TEST_F(InCentralEurope, ATimeThatTheClocksSkipOrRepeatNeedsAnOffset) {
  EXPECT_THAT(parse_moment("2026-03-29 02:30").error().message, HasSubstr("skip 02:30:00"));
  EXPECT_THAT(parse_moment("2026-10-25 02:30").error().message,
              HasSubstr("repeat 02:30:00; say 02:30:00+02:00 or 02:30:00+01:00"));
  EXPECT_EQ(read("2026-10-25 02:30+01:00").ns - read("2026-10-25 01:30").ns, 7200 * kSecond);
  EXPECT_EQ(read("2026-03-29 03:00").ns - read("2026-03-29 01:59").ns, 60 * kSecond);
}

TEST(Selecting, AloneItMeansADump) {
  const Result<Options> options = parse(split("last=5m,to=14:05,thread=a*,thread=b,label=url=/a?b=c"));
  ASSERT_TRUE(options);
  EXPECT_EQ(options->action, Action::kDump);
  EXPECT_EQ(options->selection.last_ns, 300 * kSecond);
  EXPECT_THAT(options->selection.threads, ElementsAre("a*", "b"));
  EXPECT_THAT(options->selection.labels, ElementsAre(Pair("url", "/a?b=c")));
}

TEST(Selecting, NothingIsIgnored) {
  for (const auto& [text, cause] :
       std::vector<std::pair<std::string, std::string>>{{"start,last=5m", "apply only to dump"},
                                                        {"status,label=a=b", "apply only to dump"},
                                                        {"resume,thread=main", "use threads"},
                                                        {"dump,last=5", "with its unit"},
                                                        {"dump,from=1m,last=5m", "exclude each other"},
                                                        {"dump,to=1m,to=2m", "given already"},
                                                        {"dump,label=route", "KEY=VALUE"}}) {
    EXPECT_THAT(parse(split(text)).error().message, HasSubstr(cause)) << text;
  }
}

}  // namespace
}  // namespace belay::options
