#include "agent/profile/views/slow_spans.h"

#include <gmock/gmock.h>

#include "agent/plumbing/formatted.h"
#include "agent/profile/test_requests.h"
#include "agent/profile/views/ranking.h"
#include "agent/profile/views/selection.h"

namespace belay::profile::test {
namespace {

using record::Event;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

SlowSpans explained(const Profile& profile, uint64_t least_ms) {
  return *explain_slow_spans(*select(profile, {.slower_than_ns = least_ms * kMillisecond}), {});
}

std::vector<std::string> parts_of(const SlowSpans::Span& span) {
  std::vector<std::string> texts;
  for (const SlowSpans::Part& part : span.parts)
    texts.push_back(formatted("{} {}", part.ns / kMillisecond, part.text()));
  return texts;
}

TEST(SlowSpans, NamesEachReasonThoughOneFillsTheTop) {
  const SlowSpans spans = explained(requests(), 200);
  std::vector<std::string> reasons;
  for (const SlowSpans::Reason& reason : spans.reasons)
    reasons.push_back(
        formatted("{} {} {}", reason.spans.count, spans.slowest[reason.slowest].name, reason.part.text()));
  EXPECT_THAT(
      reasons,
      ElementsAre("12 POST /buy waiting for a lock (a.Stock) in a.Shop.reserve:12, held in a.Shop.audit:40",
                  "2 GET /orders waiting for com.zaxxer.hikari.pool.HikariPool in a.Orders.find:7",
                  "1 PUT /orders I/O in a.Orders.save:9"));
  EXPECT_EQ(spans.headline(),
            "15 of 315 spans took 200 ms or more, 456.7 ms on average; the others took 10 ms. Spans under 1 "
            "ms are not counted");
}

TEST(SlowSpans, CountsNoTimeTwiceAndClipsToTheSpan) {
  const SlowSpans spans = explained(requests(), 200);
  EXPECT_THAT(
      parts_of(spans.slowest[0]),
      ElementsAre("400 waiting for a lock (a.Stock) in a.Shop.reserve:12, held in a.Shop.audit:40",
                  "60 sleeping in a.Shop.retry:30", "20 running in a.Shop.render:5", "20 not sampled"));
  EXPECT_THAT(parts_of(spans.slowest[12]),
              ElementsAre("280 waiting for com.zaxxer.hikari.pool.HikariPool in a.Orders.find:7",
                          "10 waiting for a carrier in a.Orders.find:7", "10 running in a.Shop.render:5"));
}

TEST(SlowSpans, UsesCpuAndLockSamplesWithoutWall) {
  Profile profile;
  const Request request{profile, 0, 1};
  request.add(Event::kPark, 0, 100, {"a/Shop.buy:3"}, "java/util/concurrent/locks/ReentrantLock$NonfairSync");
  for (uint64_t at = 110; at <= 140; at += 10)
    request.add(Event::kCpu, at, 10, {"a/Shop.hash:4", "java/lang/String.hashCode"});
  request.end("buy", 200);
  EXPECT_THAT(
      parts_of(explained(profile, 200).slowest[0]),
      ElementsAre(
          "100 waiting for a lock (java.util.concurrent.locks.ReentrantLock$NonfairSync) in a.Shop.buy:3",
          "60 not sampled", "40 running in a.Shop.hash:4"));
  EXPECT_THAT(written(profile, {}), HasSubstr("Without the wall event"));
}

TEST(SlowSpans, TheMainReasonIsWhatTypicalSpansLack) {
  Profile profile;
  for (uint64_t i = 1; i <= 5; ++i) {
    const Request request{profile, i * 1000, i};
    request.add(Event::kWall, 0, 150, {"a/Shop.fetch", "sun/nio/ch/Net.poll"});
    if (i == 5) request.add(Event::kWall, 150, 100, {"a/Shop.retry", "java/lang/Thread.sleepNanos0"});
    request.end("buy", i == 5 ? 250 : 150);
  }
  EXPECT_EQ(explained(profile, 200).reasons.at(0).part.text(), "sleeping in a.Shop.retry");
}

TEST(SlowSpans, TellsWhatASleepingThreadWaitedFor) {
  const auto text_of = [](const std::vector<std::string>& frames, std::string_view native = "") {
    Profile profile;
    StackId stack = stack_of(profile, frames);
    const Function leaf{.name = profile.intern(native),
                        .origin = native.starts_with('[') ? Origin::kStub : Origin::kNative};
    if (!native.empty())
      stack = profile.intern(StackNode{stack, profile.intern(Frame{profile.intern(leaf)})});
    profile.add({.event = Event::kWall,
                 .state = record::ThreadState::kSleeping,
                 .stack = stack,
                 .time = kStart,
                 .weight = 10 * kMillisecond,
                 .strand = 1});
    Request{profile, 0, 1}.end("any", 10);
    return explained(profile, 10).slowest.at(0).parts.at(0).text();
  };
  const std::string park = "java/util/concurrent/locks/LockSupport.park";
  EXPECT_EQ(text_of({"a/A.a"}), "waiting for a lock in a.A.a");
  EXPECT_EQ(
      text_of({"a/A.a", "java/io/PrintStream.write", "java/util/concurrent/locks/ReentrantLock.lock", park}),
      "waiting for a lock in a.A.a");
  EXPECT_EQ(text_of({"a/A.a", "java/util/concurrent/CountDownLatch.await", park}),
            "waiting for java.util.concurrent.CountDownLatch in a.A.a");
  EXPECT_EQ(text_of({"a/A.a", "jdk/internal/net/http/HttpClientImpl.send",
                     "java/util/concurrent/CompletableFuture.get", park}),
            "I/O in a.A.a");
  EXPECT_EQ(text_of({"a/A.a", "org/sqlite/core/NativeDB.step"}, "__libc_pread64"), "I/O in a.A.a");
  EXPECT_EQ(text_of({"java/io/ObjectInputStream.readObject", "a/A.a", "java/lang/Thread.sleep"}),
            "sleeping in a.A.a");
  EXPECT_EQ(text_of({}, "[safepoint] G1CollectFull"), "stopped at a safepoint (G1CollectFull)");
}

TEST(SlowSpans, ASpanInsideAnotherIsNoRequestOfItsOwn) {
  Profile profile;
  Request{profile, 0, 0}.add(Event::kWall, 0, 400, {"a/Shop.fetch", "sun/nio/ch/Net.poll"});
  Request{profile, 50, 0}.end("query", 250);
  Request{profile, 10, 0}.end("log", 5);
  Request{profile, 10, 0}.end("request", 300);
  const SlowSpans spans = explained(profile, 200);
  EXPECT_EQ(spans.slow.count, 1);
  EXPECT_EQ(spans.typical.count, 0);
  EXPECT_EQ(spans.part.totals(Metric::kWall).weight, 300 * kMillisecond);
}

TEST(SlowSpans, EveryOutputListsThemAndKeepsItsDefaultEvent) {
  const Profile profile = requests();
  const std::string summary = written(profile, {});
  EXPECT_THAT(summary, HasSubstr("slow spans: 12 of 315 spans took 500 ms or more"));
  EXPECT_THAT(summary,
              HasSubstr("trace 0000000000000abc0000000000000001\n       80%    400 ms  waiting for a lock"));
  EXPECT_THAT(
      written(profile, {.format = Format::kJson}),
      HasSubstr(
          R"("activity":"lock","subject":"a.Stock","site":"a.Shop.reserve:12","holder":"a.Shop.audit:40")"));
  EXPECT_THAT(written(profile, {.format = Format::kCollapsed}), HasSubstr("a/Shop.render 326\n"));
  EXPECT_THAT(written(profile, {.format = Format::kCollapsed, .event = Metric::kSpan}),
              testing::StartsWith("GET / 300\n"));
  for (const Format format : {Format::kSummary, Format::kJson, Format::kText})
    EXPECT_THAT(written(example(), {.format = format}),
                Not(ContainsRegex("span($|[^s])|spans($|[^_])")));  // JSON has their counters.
}

TEST(Sites, APoolWaitIsTheApplicationsButALibrarysLockIsItsOwn) {
  const auto site_of = [](const std::vector<std::string>& frames, std::string_view awaited) {
    Profile profile;
    profile.add(
        {.event = Event::kPark, .stack = stack_of(profile, frames), .class_name = profile.intern(awaited)});
    return rank(profile, {}, Metric::kLock, false).methods.at(0).name;
  };
  std::vector<std::string> frames = {"org/apache/catalina/core/StandardWrapperValve.invoke",
                                     "org/springframework/samples/petclinic/Owners.find",
                                     "jdk/proxy2/$Proxy99.find",
                                     "org/hibernate/query/Query.list",
                                     "com/zaxxer/hikari/util/ConcurrentBag.borrow",
                                     "java/util/concurrent/locks/LockSupport.park"};
  EXPECT_EQ(site_of(frames, "com/zaxxer/hikari/pool/HikariPool"),
            "org.springframework.samples.petclinic.Owners.find");
  EXPECT_EQ(site_of(frames, "java/util/concurrent/locks/ReentrantLock$FairSync"),
            "com.zaxxer.hikari.util.ConcurrentBag.borrow");
  frames.erase(frames.begin() + 1);
  EXPECT_EQ(site_of(frames, "com/zaxxer/hikari/pool/HikariPool"),
            "com.zaxxer.hikari.util.ConcurrentBag.borrow");
}

TEST(Sites, AReasonForPinningIsPlainText) {
  Profile profile;
  Request{profile, 0, 0}.add(Event::kPinned, 0, 10, {"a/Shop.buy"}, "[I/O in native frame");
  EXPECT_THAT(written(profile, {.simple = true}),
              testing::ContainsRegex("share +reason\n +100.0% +\\[I/O in native frame\n"));
}

}  // namespace
}  // namespace belay::profile::test
