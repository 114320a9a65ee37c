#include "agent/control/session/sampler.h"

#include "agent/control/test_jvm.h"
#include "agent/profile/readers/input.h"

namespace belay::control {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr uint64_t kMillisecond = 1'000'000;

class Counter final : public Subscriber {
 public:
  explicit Counter(const std::string& text) : Subscriber(parsed("start," + text)) {}
  void on_sample(const profile::Sample& sample) override { seen += sample.count; }
  uint64_t weight(Metric metric) const { return recording()->profile().totals(metric).weight; }
  uint64_t seen = 0;
};

class SamplerTest : public testing::Test, public TestJvm {
 protected:
  Status start(const std::string& text) { return sampler.subscribe(first.emplace(text), true); }
  void stop() { sampler.unsubscribe(*first); }
  Counter& join(const std::string& text) {
    EXPECT_TRUE(sampler.subscribe(others.emplace_back(text), false));
    return others.back();
  }
  profile::Profile next_period(Counter& counter) {
    profile::Profile closed;
    EXPECT_TRUE(sampler.next_period(counter, true, [&] { closed = counter.recording()->period(); }));
    return closed;
  }

  Totals counters{resident()};
  std::optional<Counter> first;
  std::list<Counter> others;
  Sampler sampler{*runtime, counters};
};

TEST_F(SamplerTest, RunsOnlyTheSourcesThatAreAskedFor) {
  ASSERT_TRUE(start("event=alloc"));
  stop();
  EXPECT_THAT(calls, ElementsAre("check alloc", "start alloc", "begin alloc", "stop alloc"));
  const std::vector<profile::EventInfo>& events = first->recording()->profile().info().events;
  ASSERT_EQ(events.size(), 1);
  EXPECT_EQ(events[0].metric, Metric::kAlloc);
  EXPECT_EQ(events[0].engine, "test");
}

TEST_F(SamplerTest, ChecksEverySourceBeforeItStartsAny) {
  alloc->fails_in = "check";
  EXPECT_EQ(start("cpu,alloc").error().message, "Cannot check alloc");
  EXPECT_THAT(calls, ElementsAre("check cpu", "check alloc"));
}

TEST_F(SamplerTest, AFailedStartStopsThoseBeforeIt) {
  alloc->fails_in = "start";
  EXPECT_EQ(start("cpu,alloc").error().message, "Cannot start alloc");
  EXPECT_THAT(calls, ElementsAre("check cpu", "check alloc", "start cpu", "start alloc", "stop cpu"));
  EXPECT_FALSE(sampler.running());
}

TEST_F(SamplerTest, AFailedBeginningStopsAllAndLeavesNoBlackbox) {
  cpu->fails_in = "begin";
  EXPECT_EQ(start("cpu,alloc,blackbox=" + folder.string()).error().message, "Cannot begin cpu");
  EXPECT_THAT(std::vector(calls.begin() + 4, calls.end()),
              ElementsAre("begin alloc", "begin cpu", "stop cpu", "stop alloc"));
  EXPECT_FALSE(sampler.running());
  EXPECT_TRUE(std::filesystem::is_empty(folder));
}

TEST_F(SamplerTest, EachSubscriberGetsTheSamplesOfItsOwnTime) {
  ASSERT_TRUE(start("cpu"));
  cpu->sample(1);
  Counter& second = join("cpu");
  cpu->sample(10);
  Counter& third = join("cpu");
  cpu->kept_samples = 100;
  sampler.unsubscribe(second);
  cpu->sample(1000);
  stop();
  cpu->sample(10000);
  sampler.unsubscribe(third);
  for (const auto& [subscriber, expected] : {std::pair{&*first, 1111}, {&second, 110}, {&third, 11100}}) {
    EXPECT_EQ(subscriber->seen, expected);
    EXPECT_EQ(samples_of(*subscriber->recording(), Metric::kCpu), expected);
    EXPECT_EQ(subscriber->recording()->quality().attempted, expected);
  }
  // However many hear of a sample, it was taken once.
  EXPECT_EQ(totals["samples_recorded"], 11111);
  EXPECT_EQ(cpu->weight_recorded, 11111 * 10 * kMillisecond);
  EXPECT_EQ(std::ranges::count(calls, "start cpu"), 1);
}

TEST_F(SamplerTest, EachGetsItsOwnEventsAtItsOwnInterval) {
  ASSERT_TRUE(start("cpu,alloc=1m"));
  Counter& finer = join("cpu,interval=1ms");
  Counter& other = join("alloc=1k");
  for (int i = 0; i < 2048; ++i) {
    if (i < 500) cpu->sample(1);
    alloc->sample(1);
  }
  sampler.unsubscribe(finer);
  sampler.unsubscribe(other);
  cpu->sample(7);
  stop();
  EXPECT_EQ(samples_of(*first->recording(), Metric::kCpu), 57);
  EXPECT_EQ(first->weight(Metric::kCpu), 570 * kMillisecond);
  EXPECT_EQ(samples_of(*first->recording(), Metric::kAlloc), 2);
  EXPECT_EQ(first->weight(Metric::kAlloc), 2 << 20);
  EXPECT_EQ(first->recording()->profile().info().events[0].interval, 10 * kMillisecond);
  EXPECT_EQ(finer.seen, 500);
  EXPECT_EQ(other.seen, 2048);
}

TEST_F(SamplerTest, OneThatCannotStartLeavesTheOthersAsTheyWere) {
  ASSERT_TRUE(start("cpu"));
  for (const std::string step : {"check", "start", "begin"}) {
    alloc->fails_in = step;
    Counter refused("cpu,interval=1ms,alloc");
    EXPECT_EQ(sampler.subscribe(refused, false).error().message, "Cannot " + step + " alloc");
    EXPECT_THAT(sources->running(), ElementsAre(&*cpu));
    cpu->sample(1);
  }
  stop();
  EXPECT_EQ(first->weight(Metric::kCpu), 30 * kMillisecond);
}

TEST_F(SamplerTest, EverySubscriberHearsOfALoss) {
  ASSERT_TRUE(start("cpu"));
  Counter& second = join("cpu");
  runtime->capture().lose(record::Loss::kTooManyThreads, 3);
  sampler.unsubscribe(second);
  stop();
  EXPECT_EQ(first->recording()->quality().lost_total(), 3);
  EXPECT_EQ(second.recording()->quality().lost_total(), 3);
}

TEST_F(SamplerTest, ANewPeriodOfOneLeavesTheOthersWhole) {
  ASSERT_TRUE(start("cpu"));
  Counter& second = join("cpu");
  cpu->sample(1);
  cpu->kept_samples = 10;
  EXPECT_EQ(next_period(second).totals(Metric::kCpu).count, 11);
  cpu->sample(100);
  sampler.unsubscribe(second);
  stop();
  EXPECT_EQ(samples_of(*second.recording(), Metric::kCpu), 100);
  EXPECT_EQ(samples_of(*first->recording(), Metric::kCpu), 111);
}

TEST_F(SamplerTest, OtherSubscribersLeaveTheBlackboxAlone) {
  ASSERT_TRUE(start("cpu,blackbox=" + folder.string()));
  const auto files = [&] {
    return std::set<std::filesystem::path>(std::filesystem::directory_iterator(folder), {});
  };
  const auto at_first = files();
  Counter& second = join("cpu,interval=1ms,alloc");
  for (int i = 0; i < 30; ++i) cpu->sample(1);
  alloc->sample(5);
  next_period(second);
  sampler.unsubscribe(second);
  EXPECT_EQ(files(), at_first);
  profile::Profile recovered;
  ASSERT_TRUE(recover_into(recovered, folder));
  EXPECT_EQ(recovered.totals(Metric::kCpu).count, 3);
  EXPECT_EQ(recovered.quality().attempted, 3);
  stop();
}

TEST_F(SamplerTest, ObjectsThatOnlyALeaverShowedAreReleased) {
  alloc->tracks = true;
  ASSERT_TRUE(start("alloc=2k,live"));
  Counter& second = join("alloc=1k,live");
  for (int i = 0; i < 10; ++i) alloc->sample_object();
  sampler.unsubscribe(second);
  EXPECT_EQ(samples_of(*second.recording(), Metric::kLive), 10);
  sampler.feeds().release_tracked(second);
  EXPECT_EQ(alloc->live_slots.size(), 5);
  stop();
  EXPECT_EQ(first->weight(Metric::kLive), 10 << 10);
}

TEST_F(SamplerTest, ASourceThatFaultsDoesNotKeepTheOthersRunning) {
  ASSERT_TRUE(start("cpu,alloc"));
  calls.clear();
  alloc->faults_in_stop = true;
  // In a child, since the fault trips the breaker of the whole process.
  EXPECT_EXIT(
      {
        sources->stop_after_fault();
        _exit(calls == std::vector<std::string>{"stop cpu"} ? 0 : 1);
      },
      testing::ExitedWithCode(0), "");
  alloc->faults_in_stop = false;
  stop();
}

TEST_F(SamplerTest, HistoryHasEveryPeriodAndTheLastSnapshot) {
  alloc->tracks = true;
  ASSERT_TRUE(start("alloc,live"));
  const uint16_t dies = alloc->sample_object();
  alloc->sample_object();
  EXPECT_EQ(next_period(*first).totals(Metric::kLive).count, 2);
  alloc->live_slots.erase(dies);
  alloc->sample_object();
  alloc->sample_object();
  stop();
  EXPECT_EQ(samples_of(*first->recording(), Metric::kAlloc), 2);
  const Result<profile::Profile> whole = first->recording()->history({});
  EXPECT_EQ(whole->totals(Metric::kAlloc).count, 4);
  EXPECT_EQ(whole->totals(Metric::kLive).count, 3);
  EXPECT_EQ(whole->quality().attempted, 4);
}

TEST_F(SamplerTest, ShrinkingThinsHistoryBeforeThePeriodAndSaysSo) {
  ASSERT_TRUE(start("cpu"));
  const auto take = [&](int samples) {
    for (int i = 0; i < samples; ++i) {
      cpu->sample(1);
      if (i % 1000 == 0) sampler.update_counts();
    }
    sampler.update_counts();
  };
  take(40'000);
  next_period(*first);
  take(5'000);
  stop();
  Recording& recording = *first->recording();
  const size_t most = recording.bytes() / 4;
  recording.shrink(most, [](uint32_t) { return true; });
  EXPECT_LE(recording.bytes(), most * 5 / 4);
  EXPECT_THAT(recording.period().quality().notes, testing::Not(Contains(HasSubstr("thinned"))));
  const Result<profile::Profile> whole = recording.history({});
  EXPECT_EQ(whole->totals(Metric::kCpu).count, 45'000);
  EXPECT_THAT(whole->quality().notes, Contains(HasSubstr("thinned")));
}

TEST_F(SamplerTest, AFewHeavyThingsKeepTheirWeightAmongTooManyLightOnes) {
  constexpr uint64_t kHeavy = 1'000'000;
  Tracked tracked(*alloc);
  for (uint16_t slot = 1; slot <= 8000; ++slot) {
    alloc->live_slots.insert(slot);
    tracked.add(slot, {.weight = slot % 1000 == 1 ? kHeavy : 1}, 1024);
  }
  EXPECT_LE(tracked.size(), 1024);
  EXPECT_EQ(
      std::ranges::count_if(tracked.samples(), [](const auto& one) { return one.second.weight == kHeavy; }),
      8);
}

TEST_F(SamplerTest, ASourceWhoseSignalIsTakenStartsAgainOnAnother) {
  cpu->wanted_signal = SIGURG;
  ASSERT_TRUE(start("cpu,alloc,signal=" + std::to_string(SIGUSR1)));
  calls.clear();
  stolen_signal = SIGUSR1;
  sampler.work();
  EXPECT_THAT(calls, ElementsAre("stop cpu", "start cpu", "begin cpu"));
  EXPECT_EQ(sources->running().front()->signal(), SIGURG);
  EXPECT_THAT(first->recording()->quality().notes, Contains(HasSubstr("Sampling went on.")));
  stop();
}

}  // namespace
}  // namespace belay::control
