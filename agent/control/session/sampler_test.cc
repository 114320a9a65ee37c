#include "agent/control/session/sampler.h"

#include "agent/control/test_jvm.h"

namespace belay::control {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

class Counter final : public Subscriber {
 public:
  void on_sample(const profile::Sample& sample) override { seen += sample.count; }
  uint64_t seen = 0;
};

class SamplerTest : public testing::Test, public TestJvm {
 protected:
  Status start(const std::string& text) {
    options = parsed("start,loglevel=none," + text);
    log = Log(options);
    return sampler.start(first);
  }

  options::Options options;
  Log log;
  Totals counters{resident()};
  Counter first;
  Sampler sampler{*runtime, counters, options, log};
};

TEST_F(SamplerTest, RunsOnlyTheSourcesThatAreAskedFor) {
  ASSERT_TRUE(start("event=alloc"));
  sampler.stop();
  EXPECT_THAT(calls, ElementsAre("check alloc", "start alloc", "begin alloc", "stop alloc"));
  const std::vector<profile::EventInfo>& events = first.recording()->profile().info().events;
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
              ElementsAre("begin alloc", "begin cpu", "stop alloc", "stop cpu"));
  EXPECT_FALSE(sampler.running());
  EXPECT_TRUE(std::filesystem::is_empty(folder));
}

TEST_F(SamplerTest, EachSubscriberGetsTheSamplesOfItsOwnTime) {
  ASSERT_TRUE(start("cpu"));
  Counter second;
  Counter third;
  cpu->sample(1);
  sampler.subscribe(second);
  cpu->sample(10);
  sampler.subscribe(third);
  cpu->kept_samples = 100;
  sampler.unsubscribe(second);
  cpu->sample(1000);
  sampler.stop();
  for (const auto& [subscriber, expected] : {std::pair{&first, 1111}, {&second, 110}, {&third, 1100}}) {
    EXPECT_EQ(subscriber->seen, expected);
    EXPECT_EQ(samples_of(*subscriber->recording(), Metric::kCpu), expected);
    EXPECT_EQ(subscriber->recording()->quality().attempted, expected);
  }
  // However many hear of a sample, it was taken once.
  EXPECT_EQ(totals["samples_recorded"], 1111);
  EXPECT_EQ(cpu->weight_recorded, 1111 * kWeight);
}

TEST_F(SamplerTest, EverySubscriberHearsOfALoss) {
  ASSERT_TRUE(start("cpu"));
  Counter second;
  sampler.subscribe(second);
  runtime->capture().lose(record::Loss::kTooManyThreads, 3);
  sampler.stop();
  EXPECT_EQ(first.recording()->quality().lost_total(), 3);
  EXPECT_EQ(second.recording()->quality().lost_total(), 3);
}

TEST_F(SamplerTest, RenewingOneRecordingLeavesTheOthersWhole) {
  ASSERT_TRUE(start("cpu"));
  Counter second;
  sampler.subscribe(second);
  cpu->sample(1);
  cpu->kept_samples = 10;
  const std::shared_ptr<Recording> closed = sampler.renew(second);
  cpu->sample(100);
  sampler.stop();
  EXPECT_EQ(samples_of(*closed, Metric::kCpu), 11);
  EXPECT_EQ(samples_of(*second.recording(), Metric::kCpu), 100);
  EXPECT_EQ(samples_of(*first.recording(), Metric::kCpu), 111);
}

TEST_F(SamplerTest, OtherSubscribersLeaveTheBlackboxAlone) {
  ASSERT_TRUE(start("cpu,blackbox=" + folder.string()));
  const auto files = [&] {
    return std::set<std::filesystem::path>(std::filesystem::directory_iterator(folder), {});
  };
  const auto at_first = files();
  Counter second;
  sampler.subscribe(second);
  sampler.renew(second);
  sampler.unsubscribe(second);
  EXPECT_EQ(files(), at_first);
  sampler.stop();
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
  sampler.stop();
}

TEST_F(SamplerTest, ClosedRecordingsMergeToWhatOneWouldHold) {
  alloc->tracks = true;
  ASSERT_TRUE(start("alloc,live"));
  const uint16_t dies = alloc->sample_object();
  alloc->sample_object();
  const std::shared_ptr<Recording> closed = sampler.renew(first);
  alloc->live_slots.erase(dies);
  alloc->sample_object();
  alloc->sample_object();
  sampler.stop();
  EXPECT_EQ(samples_of(*closed, Metric::kLive), 2);
  EXPECT_EQ(samples_of(*first.recording(), Metric::kLive), 3);

  closed->profile().merge(first.recording()->profile());
  EXPECT_EQ(samples_of(*closed, Metric::kAlloc), 4);
  EXPECT_EQ(samples_of(*closed, Metric::kLive), 3);
  EXPECT_EQ(closed->quality().attempted, 4);
}

TEST_F(SamplerTest, ASourceWhoseSignalIsTakenStartsAgainOnAnother) {
  cpu->wanted_signal = SIGURG;
  ASSERT_TRUE(start("cpu,alloc,signal=" + std::to_string(SIGUSR1)));
  calls.clear();
  stolen_signal = SIGUSR1;
  sampler.work();
  EXPECT_THAT(calls, ElementsAre("stop cpu", "start cpu"));
  EXPECT_EQ(sources->running().front()->signal(), SIGURG);
  EXPECT_THAT(first.recording()->quality().notes, Contains(HasSubstr("Sampling went on.")));
  sampler.stop();
}

}  // namespace
}  // namespace belay::control
