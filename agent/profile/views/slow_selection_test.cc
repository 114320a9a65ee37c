#include <gmock/gmock.h>

#include "agent/profile/recordings.h"
#include "agent/profile/test_requests.h"
#include "agent/profile/views/selection.h"

namespace belay::profile::test {
namespace {

using record::Event;
using testing::Contains;
using testing::HasSubstr;

Selection slower_than(uint64_t ms) { return {.slower_than_ns = ms * kMillisecond}; }

uint64_t typical_ms(const Profile& profile, Event event) {
  return profile.typical()[static_cast<size_t>(event)].totals().weight / kMillisecond;
}

TEST(SlowSelection, KeepsOnlyWhatIsInsideAndSumsTheTypical) {
  const Profile slow = *select(requests(), slower_than(250));
  EXPECT_EQ(slow.totals(Metric::kSpan).count, 15);
  EXPECT_EQ(slow.totals(Metric::kWall).weight, ((12 * 490) + (2 * 300) + 240) * kMillisecond);
  EXPECT_EQ(slow.totals(Metric::kHolders).count, 12);
  EXPECT_EQ(typical_ms(slow, Event::kWall), 3000) << "an idle thread is in no span";
  EXPECT_EQ(select(requests(), slower_than(251))->totals(Metric::kSpan).count, 14);
}

TEST(SlowSelection, LabelsChooseSpansWhichBringAllTheirSamples) {
  Selection selection = slower_than(400);
  selection.labels = {{"tenant", "even"}};
  const Profile slow = *select(requests(), selection);
  EXPECT_EQ(slow.totals(Metric::kSpan).count, 6);
  EXPECT_EQ(slow.totals(Metric::kHolders).count, 6);
  EXPECT_EQ(typical_ms(slow, Event::kWall), 1500 + 300 + 240);
}

TEST(SlowSelection, AStrandThatRecursAndAHoldersOwnSpanTakeNothing) {
  Profile profile;
  Request{profile, 0, 7}.runs(0, 10, {"a/A.earlier"});
  Request{profile, 5000, 7}.end("later", 300);
  Request{profile, 5000, 0}.add(Event::kHolder, 10, 10, {"a/A.holds"});
  Request{profile, 5000, 0, 101}.runs(0, 10, {"a/A.otherThread"});
  Request{profile, 5000, 0}.end("holder", 300);
  EXPECT_EQ(select(profile, slower_than(200))->quality().recorded, 2);
}

TEST(SlowSelection, ATickThatBeginsJustBeforeItsShortSpanIsTypical) {
  Profile profile = requests();
  Request{profile, 6500, 77}.unmounted().add(Event::kWall, 0, 10, {"a/A.naps"});
  Request{profile, 6504, 77}.unmounted().end("short", 3);
  EXPECT_EQ(typical_ms(*select(profile, slower_than(250)), Event::kWall), 3010);
}

TEST(SlowSelection, SaysWhyThereIsNothing) {
  EXPECT_THAT(select(example(), slower_than(200)).error().message,
              HasSubstr("marks each request with belay.Span"));
  EXPECT_EQ(select(requests(), slower_than(600)).error().message,
            "No span took 600 ms or more. The slowest of 315 took 500 ms");
  EXPECT_THAT(select(requests(), {.slower_than_ns = 1000})->quality().notes,
              Contains(HasSubstr("Spans under 1 ms were not recorded")));
  const Profile whole = slow_or_whole(requests(), 600 * kMillisecond, Format::kSummary);
  EXPECT_EQ(whole.totals(Metric::kSpan).count, 315);
  EXPECT_THAT(whole.quality().notes,
              Contains(HasSubstr("The slowest of 315 took 500 ms. All samples are shown.")));
}

// The period has only the span's end, and is far from the file that has its first samples.
TEST(SlowSelection, FindsASpansSamplesInEarlierFiles) {
  for (const uint64_t strand : {0, 5}) {
    const Directory directory;
    for (uint64_t file = 0; file < 3; ++file) {
      Profile profile;
      profile.info() = requests().info();
      profile.info().start_wall_ns += file * 7000 * kMillisecond;
      profile.info().start_monotonic_ns += file * 7000 * kMillisecond;
      profile.thread_with(500 + file);
      if (file == 1) profile.thread_with(600);
      Request{profile, file * 7000, strand}.runs(1000, 1000, {"a/A.slow"});
      Request{profile, file * 7000, 9, 200}.runs(1000, 1000, {"a/A.other"});
      if (file == 2) Request{profile, 500, strand}.end("long", 19'000);
      directory.write(std::to_string(file) + ".jfr", written(profile, {.format = Format::kJfr}));
    }
    Recordings recordings({.needs_times = true});
    ASSERT_TRUE(recordings.add(directory.path()));
    Selection selection = slower_than(200);
    selection.last_ns = 3000 * kMillisecond;
    const Result<Profile> slow = recordings.read(selection, *resolve(selection, recordings.coverage()));
    ASSERT_TRUE(slow) << slow.error().message;
    EXPECT_EQ(written(*slow, {.format = Format::kCollapsed}), "a/Server.serve;a/A.slow 300\n");
    EXPECT_EQ(slow->totals(Metric::kSpan).weight, 19'000 * kMillisecond);
  }
}

}  // namespace
}  // namespace belay::profile::test
