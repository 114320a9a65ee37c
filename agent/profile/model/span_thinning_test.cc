#include <gmock/gmock.h>

#include "agent/profile/model/thinning.h"
#include "agent/profile/test_requests.h"
#include "agent/profile/views/selection.h"
#include "agent/profile/views/slow_spans.h"

namespace belay::profile::test {
namespace {

using record::Event;
using testing::HasSubstr;

// A request every 100 ms, on one thread that idles in between; one in a hundred sleeps, and has a thread of
// its own. With the parameter, they have strands.
class SpanThinning : public testing::TestWithParam<bool> {
 protected:
  static constexpr uint64_t kRequests = 40'000;

  void serve(size_t room) {
    profile.info() = requests().info();
    profile.info().duration_ns = (kRequests + 5) * 100 * kMillisecond;
    const StackId stack = stack_of(profile, {"a/Shop.render"});
    const StackId idle = stack_of(profile, {"a/Server.idle"});
    for (uint64_t i = 1; i <= kRequests; ++i) {
      const uint64_t strand = GetParam() ? i : 0;
      if (i % 100 == 0) {
        const Request request{profile, i * 100, strand, 101};
        request.add(Event::kWall, 0, 200, {"a/Shop.retry", "java/lang/Thread.sleep"});
        request.runs(200, 50, {"a/Shop.render"});
        request.end("slow", 250 + (i / 100 % 50));
      } else {
        Sample sample{.event = Event::kWall,
                      .stack = stack,
                      .thread = profile.thread_with(100),
                      .time = kStart + (i * 100 * kMillisecond),
                      .weight = 10 * kMillisecond,
                      .strand = strand};
        profile.add(sample);
        Request{profile, i * 100, strand}.end("quick", 10);
        profile.add({.event = Event::kWall,
                     .stack = idle,
                     .thread = sample.thread,
                     .time = sample.time + sample.weight,
                     .count = 9,
                     .weight = 90 * kMillisecond});
      }
      if (thinnable_entries(profile.logs()) <= room) continue;
      thin(profile.logs(), kStart + ((i + 3) * 100 * kMillisecond), {room / 2});
      ASSERT_LE(thinnable_entries(profile.logs()), room * 3 / 4);
    }
  }

  Profile profile;
};

TEST_P(SpanThinning, KeepsEverySlowSpanWholeWhileTheyFit) {
  serve(30'000);
  EXPECT_EQ(profile.totals(Metric::kSpan).count, kRequests);
  EXPECT_EQ(profile.totals(Metric::kWall).weight, ((39'600 * 100) + (400 * 250)) * kMillisecond);
  const Profile slow = *select(profile, {.slower_than_ns = 200 * kMillisecond});
  EXPECT_EQ(slow.totals(Metric::kSpan).count, 400);
  EXPECT_EQ(slow.totals(Metric::kWall).weight, 400 * 250 * kMillisecond);
  EXPECT_EQ(slow.typical()[static_cast<size_t>(Event::kWall)].totals().weight, 39'600 * 10 * kMillisecond);
  EXPECT_EQ(explain_slow_spans(slow, {})->typical.count, 39'600);
  EXPECT_THAT(written(slow, {}), testing::Not(HasSubstr("thinned")));
}

TEST_P(SpanThinning, KeepsTheSlowestOfOldPeriodsAndSaysThatOthersAreGone) {
  serve(2000);
  EXPECT_EQ(profile.totals(Metric::kSpan).count, kRequests);
  const Profile slow = *select(profile, {.to = Moment{Moment::Kind::kBeforeEnd, 2'000'000 * kMillisecond},
                                         .slower_than_ns = 200 * kMillisecond});
  const SlowSpans spans = *explain_slow_spans(slow, {});
  EXPECT_LT(spans.slow.count, 100);
  EXPECT_EQ(spans.slowest.at(0).sample.weight, 299 * kMillisecond);
  for (const SlowSpans::Span& span : spans.slowest) {
    EXPECT_EQ(span.parts.at(0).ns, 200 * kMillisecond);
    EXPECT_THAT(span.labels, testing::ElementsAre(HasSubstr("tenant=")));
  }
  EXPECT_THAT(spans.headline(), HasSubstr("; so did at least "));
  EXPECT_LE(spans.slow.count + slow.quality().thinned_slow, 200) << "so many ended in the first 2,000 s";
  EXPECT_THAT(written(slow, {}), HasSubstr("of 200 ms or more were thinned away"));
}

INSTANTIATE_TEST_SUITE_P(Strands, SpanThinning, testing::Bool());

TEST(SpanThinningOfHistory, KeepsTheSamplesOfASpanThatEndedInALaterPeriod) {
  Profile past;
  Profile present;
  for (uint64_t i = 0; i < 5000; ++i) Request{past, i * 20, i % 1000 == 0 ? 1U : 0U}.runs(0, 10, {"a/A.a"});
  Request{present, 0, 1}.end("long", 101'000);
  thin(past.logs(), kStart + (102'000 * kMillisecond), {500}, Breather(), present.spans());
  uint64_t inside = 0;
  past.for_each_sample(Metric::kWall,
                       [&](const Sample& sample) { inside += sample.strand == 1 ? sample.weight : 0; });
  EXPECT_EQ(inside, 50 * kMillisecond);
}

}  // namespace
}  // namespace belay::profile::test
