#include "agent/options/values.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include <cstdlib>

namespace belay::options {
namespace {

using testing::HasSubstr;

std::string outcome(const Result<uint64_t>& result) {
  return result ? std::to_string(*result) : result.error().message;
}

TEST(Values, SizesAsTyped) {
  EXPECT_EQ(outcome(parse_size("4096")), "4096");
  EXPECT_EQ(outcome(parse_size("0x1b")), "27");
  EXPECT_EQ(outcome(parse_size("512KB")), "524288");
  EXPECT_EQ(outcome(parse_size("1.5m")), "1572864");
  EXPECT_EQ(outcome(parse_size(" 2 GiB ")), "2147483648");
  EXPECT_EQ(outcome(parse_size(".5k")), "512");
}

TEST(Values, TheLetterMDependsOnWhatIsMeasured) {
  EXPECT_EQ(outcome(parse_time("1.5m")), "1500000");
  EXPECT_EQ(outcome(parse_period("1.5m")), "90000000000");
  EXPECT_EQ(outcome(parse_period("500ms")), "500000000");
  EXPECT_EQ(outcome(parse_time("250µs")), "250000");
  EXPECT_EQ(outcome(parse_seconds("1h30m15s")), "5415");
}

TEST(Values, NothingIsHalfRead) {
  for (const char* text : {"", ".", "k", "0x", "1.5", "1k2", "1.2.3k", "10ms", "1,5m", "1e6", "1k k"}) {
    EXPECT_THAT(outcome(parse_size(text)), HasSubstr("expected a size")) << text;
  }
  for (const char* text : {"1m30", "30s1m", "10 10", "5months"}) {
    EXPECT_THAT(outcome(parse_period(text)), HasSubstr("expected a period")) << text;
  }
  EXPECT_EQ(outcome(parse_size("-1")), "it cannot be negative");
  EXPECT_EQ(outcome(parse_size("99999999999999999999999")), "it is too large");
  EXPECT_EQ(outcome(parse_size("17179869184g")), "it is too large");
  EXPECT_EQ(outcome(parse_period("0")), "it must be at least 1ms");
  EXPECT_THAT(outcome(parse_seconds("1500ms")), HasSubstr("whole number of seconds"));
}

TEST(Values, Percentages) {
  EXPECT_EQ(*parse_percent("0.25"), 0.25);
  EXPECT_EQ(*parse_percent("100%"), 100);
  EXPECT_FALSE(parse_percent("100.1"));
  EXPECT_FALSE(parse_percent("nan"));
}

// NOLINTBEGIN(concurrency-mt-unsafe): these tests have one thread.
class LocalTime : public testing::Test {
 protected:
  // Noon on the day before the clocks go forward.
  static constexpr time_t kNoon = 1711796400;

  void SetUp() override {
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
  }
};

TEST_F(LocalTime, ATimeOfDayIsItsNextOccurrence) {
  EXPECT_EQ(parse_schedule("12:00:01")->seconds_from(kNoon), 1);
  EXPECT_EQ(parse_schedule("12:00")->seconds_from(kNoon), 23 * 3600);
  EXPECT_EQ(parse_schedule("5m")->seconds_from(kNoon), 300);
  for (const char* text : {"24:00", "1:60", "1::2", ":5", "1:2:3:4"})
    EXPECT_FALSE(parse_schedule(text)) << text;
}

TEST_F(LocalTime, FilePatterns) {
  setenv("BELAY_TEST_POD", "a,%p", 1);
  EXPECT_EQ(*expand_file_pattern("%{BELAY_TEST_POD}/%p-%t-%n-%n{5}-%%p-%x%", 42, 7, kNoon),
            "a,%p/42-20240330-120000-7-2-%p-%x%");
  EXPECT_THAT(expand_file_pattern("%{BELAY_TEST_UNSET}", 1, 0, 0).error().message, HasSubstr("is not set"));
  EXPECT_THAT(expand_file_pattern("%n{3", 1, 0, 0).error().message, HasSubstr("not closed"));
  EXPECT_FALSE(expand_file_pattern("%n{0}", 1, 0, 0));
}
// NOLINTEND(concurrency-mt-unsafe)

TEST(NextSequence, GoesOnAfterTheFilesThatAreThere) {
  const std::filesystem::path folder = testing::TempDir() + "belay [next]*" + std::to_string(getpid());
  std::filesystem::create_directory(folder);
  const auto make = [&](const char* name, int hours_ago) {
    std::ofstream(folder / name).put('x');
    last_write_time(folder / name,
                    std::filesystem::file_time_type::clock::now() - std::chrono::hours(hours_ago));
  };
  const auto next = [&](const char* pattern) { return next_sequence((folder / pattern).string(), 42); };
  EXPECT_EQ(next("a-%n.jfr"), 0);
  for (const char* name :
       {"a-10.jfr", "a-99x.jfr", "a-70.1.jfr", "42-20240330-120000-5", "43-20240330-120000-8"})
    make(name, 2);
  make("a-2.jfr", 1);
  EXPECT_EQ(next("a-%n.jfr"), 11);
  EXPECT_EQ(next("a-%n{20}.jfr"), 3);
  EXPECT_EQ(next("%p-%t-%n"), 6);
  EXPECT_EQ(next("a-10.jfr"), 0);
  remove_all(folder);
}

}  // namespace
}  // namespace belay::options
