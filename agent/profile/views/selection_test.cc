#include "agent/profile/views/selection.h"

#include <gmock/gmock.h>

#include "agent/profile/test_support.h"

namespace belay::profile::test {
namespace {

using record::Event;
using testing::Contains;
using testing::HasSubstr;

constexpr uint64_t kOneMinute = 60'000 * kMillisecond;
constexpr uint64_t kOneDay = 1440 * kOneMinute;
constexpr uint64_t kMidnight = 20'000 * kOneDay;

Moment at_ms(uint64_t ms) { return {.ns = kStartWall + (ms * kMillisecond), .utc_offset = 0}; }
Moment clock_at(uint64_t hour, uint64_t minute, int32_t offset = 0) {
  return {Moment::Kind::kTimeOfDay, ((hour * 60) + minute) * kOneMinute, offset};
}

Profile chosen(const Profile& profile, const Selection& selection) {
  const Result<Profile> part = select(profile, selection);
  EXPECT_TRUE(part) << part.error().message;
  return part ? *part : Profile();
}

std::string cpu_of(const Selection& selection) {
  return written(chosen(example(), selection), {.format = Format::kCollapsed});
}

// In minutes from kMidnight, as is the data.
std::string resolved(const Selection& selection, uint64_t from, uint64_t to) {
  const Result<Period> period =
      resolve(selection, Coverage({{kMidnight + (from * kOneMinute), kMidnight + (to * kOneMinute)}}));
  if (!period) return period.error().message;
  const auto text = [](uint64_t edge) {
    return edge == 0 || edge == UINT64_MAX ? "" : std::to_string((edge - kMidnight) / kOneMinute);
  };
  return text(period->from) + ".." + text(period->to);
}

TEST(Resolve, ATimeOfDayIsTheLatestThatTheDataHolds) {
  EXPECT_EQ(resolved({.from = clock_at(1, 0)}, 0, 3000), "2940..");
  EXPECT_EQ(resolved({.from = clock_at(3, 0)}, 0, 3000), "1620..");
  EXPECT_EQ(resolved({.from = clock_at(3, 0, 7200)}, 0, 3000), "2940..");
  EXPECT_EQ(resolved({.from = clock_at(23, 55), .to = clock_at(0, 5)}, 0, 3000), "2875..2885");
  EXPECT_EQ(resolved({.from = clock_at(23, 55), .to = clock_at(0, 5)}, 1442, 1500), "1435..1445");
  EXPECT_EQ(resolved({.to = clock_at(1, 0), .last_ns = 5 * kOneMinute}, 0, 100), "55..60");
  EXPECT_EQ(resolved({.from = Moment{.ns = kMidnight, .utc_offset = 0}, .to = clock_at(1, 0)}, 0, 3000),
            "0..60");
}

TEST(Resolve, ATimeOfDayJustOutsideTheDataIsNotTakenForAnotherDays) {
  EXPECT_EQ(resolved({.from = clock_at(0, 30)}, 60, 120), "30..");
  EXPECT_EQ(resolved({.to = clock_at(2, 10)}, 60, 120), "..130");
  EXPECT_EQ(resolved({.from = clock_at(2, 10)}, 60, 120),
            "There is no data after 2024-10-04 02:10:00+00:00. The data covers 2024-10-04 01:00:00+00:00 to "
            "2024-10-04 02:00:00+00:00");
  EXPECT_THAT(resolved({.to = clock_at(0, 30)}, 60, 120), HasSubstr("no data before"));
}

TEST(Resolve, SwappedEdgesAreRefused) {
  EXPECT_THAT(resolved({.from = clock_at(1, 10), .to = clock_at(1, 5)}, 0, 3000),
              HasSubstr("may be swapped"));
  EXPECT_THAT(resolved({.from = at_ms(2), .to = at_ms(1)}, 0, 3000), HasSubstr("must end after it begins"));
}

TEST(Select, APeriodHasItsOwnSamplesStartAndLength) {
  EXPECT_EQ(cpu_of({.from = at_ms(600), .to = at_ms(900)}), "a/App.main;a/App.parse 30\n");
  EXPECT_EQ(cpu_of({.last_ns = 100 * kMillisecond}), "a/App.main;a/Io.write 10\n");
  const Info info = chosen(example(), {.from = at_ms(600), .to = at_ms(5000)}).info();
  EXPECT_EQ(info.start_wall_ns, kStartWall + (600 * kMillisecond));
  EXPECT_EQ(info.start_monotonic_ns, kStart + (600 * kMillisecond));
  EXPECT_EQ(info.duration_ns, 400 * kMillisecond);
}

TEST(Select, AdjacentPeriodsAddUpExactly) {
  Profile whole = example();
  whole.add({.event = Event::kMonitor, .time = kStart + 7, .weight = 987'654'321});
  // As thinning leaves them.
  whole.add(
      {.event = Event::kPark, .time = kStart + 3, .count = 7, .weight = 1'000'003, .detail = 899'999'999});
  whole.add(
      {.event = Event::kWall, .time = kStart + 5, .count = 11, .weight = 550'000'007, .detail = 899'999'999});
  for (const Metric metric : {Metric::kCpu, Metric::kWall, Metric::kAlloc, Metric::kLock}) {
    SampleTotals sum = chosen(whole, {.to = at_ms(7)}).totals(metric);
    for (uint64_t ms = 7; ms < 973; ms += 69)
      sum.add(chosen(whole, {.from = at_ms(ms), .to = at_ms(ms + 69)}).totals(metric));
    sum.add(chosen(whole, {.from = at_ms(973)}).totals(metric));
    EXPECT_EQ(sum.weight, whole.totals(metric).weight) << name_of(metric);
    EXPECT_TRUE(metric == Metric::kLock || sum.count == whole.totals(metric).count) << name_of(metric);
  }
}

TEST(Select, TheMiddleOfALongWaitIsASampleThatLiesInThePeriod) {
  Profile whole = example();
  whole.add({.event = Event::kMonitor, .time = kStart, .weight = 1000 * kMillisecond});
  const Profile part = chosen(whole, {.from = at_ms(300), .to = at_ms(500)});
  EXPECT_EQ(part.totals(Metric::kWall).count, 4);
  EXPECT_EQ(part.totals(Metric::kLock).count, 1);
  part.for_each_sample(Metric::kLock, [](const Sample& sample) {
    EXPECT_EQ(sample.time, kStart + (300 * kMillisecond));
    EXPECT_EQ(sample.span(), 200 * kMillisecond);
  });
}

TEST(Select, TheEndOfAResumedSessionIsItsLastSample) {
  Profile resumed = example();
  resumed.add({.time = kStart + kOneMinute, .weight = 5});
  EXPECT_EQ(chosen(resumed, {.last_ns = 1000 * kMillisecond}).totals(Metric::kCpu).weight, 5);
}

TEST(Select, ThreadsAndLabels) {
  const auto samples = [](const Selection& selection) {
    return chosen(example(), selection).totals(Metric::kCpu).count;
  };
  EXPECT_EQ(samples({.threads = {"w*k*"}}), 10);
  EXPECT_EQ(samples({.threads = {"101", "main"}}), 100);
  EXPECT_EQ(samples({.labels = {{"route", "/pay"}, {"route", "/c*"}, {"tier", ""}}}), 20);
  EXPECT_EQ(samples({.to = at_ms(50), .labels = {{"route", "*"}}}), 5);
  const Profile worker = chosen(example(), {.threads = {"worker", "mian"}});
  EXPECT_EQ(worker.totals(Metric::kLive).count, 0);
  EXPECT_THAT(written(worker, {}), AllOf(HasSubstr("No sample matches thread 'mian'"),
                                         HasSubstr("No alloc samples match the selection")));
}

TEST(Select, WhenNothingMatchesItSaysWhatThereIs) {
  EXPECT_THAT(select(example(), {.threads = {"ma?n"}}).error().message, HasSubstr("are: main, worker"));
  EXPECT_THAT(select(example(), {.labels = {{"route", "/cart"}, {"tier", "gold"}}}).error().message,
              HasSubstr("are: route=/cart, tier="));
  Profile timeless = example();
  timeless.add({});
  EXPECT_THAT(select(timeless, {.last_ns = kOneDay}).error().message, HasSubstr("have no time"));
}

TEST(Select, TheQualityIsThatOfWhatIsLeft) {
  Profile whole = example();
  const Function marker{.name = whole.intern(record::kBreakNames[1]), .origin = Origin::kProblem};
  const StackId broken = whole.intern(StackNode{0, whole.intern(Frame{.function = whole.intern(marker)})});
  for (const uint64_t ms : {100, 950}) whole.add({.stack = broken, .time = kStart + (ms * kMillisecond)});
  whole.quality().broken[1] = 2;
  whole.quality().cpu_kernel_ns = 9;
  const Quality part = chosen(whole, {.from = at_ms(900)}).quality();
  EXPECT_EQ(part.recorded, 10 + 2 + 1);
  EXPECT_EQ(part.attempted, part.recorded);
  EXPECT_EQ(part.broken[1], 1);
  EXPECT_EQ(part.lost_total() + part.cpu_kernel_ns, 0);
  EXPECT_THAT(part.notes, Contains(HasSubstr("lost 3 of 127 samples")));
  EXPECT_EQ(chosen(whole, {.last_ns = kOneMinute}).quality().cpu_kernel_ns, 9);
}

TEST(Select, APeriodGetsTheLastSnapshotThatItOverlaps) {
  Profile whole;
  for (uint64_t minute = 0; minute < 3; ++minute) {
    Info info = example_info();
    info.start_wall_ns += minute * kOneMinute;
    info.duration_ns = kOneMinute;
    whole.info().merge(info);
    whole.add_snapshot(
        {Metric::kLive, info, {{.event = Event::kLive, .time = kStartWall, .weight = minute + 1}}});
  }
  const Profile early = chosen(whole, {.from = at_ms(30'000), .to = at_ms(70'000)});
  EXPECT_EQ(early.totals(Metric::kLive).weight, 2);
  EXPECT_THAT(early.quality().notes, Contains(HasSubstr(" s after the end of this period")));
  EXPECT_EQ(chosen(whole, {.to = at_ms(60'004)}).totals(Metric::kLive).weight, 1);
  const Profile late = chosen(whole, {.last_ns = kOneMinute});
  EXPECT_EQ(late.totals(Metric::kLive).weight, 3);
  EXPECT_EQ(late.quality().notes.size(), 1);
}

}  // namespace
}  // namespace belay::profile::test
