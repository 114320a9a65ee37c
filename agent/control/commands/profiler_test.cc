#include "agent/control/commands/profiler.h"

#include <thread>

#include "agent/control/commands/commands.h"
#include "agent/control/test_jvm.h"

namespace belay::control {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

class ProfilerTest : public testing::Test, public TestJvm {
 protected:
  ~ProfilerTest() override { run("stop"); }

  Reply run(const std::string& text, std::shared_ptr<Lease> lease = nullptr) {
    Request request{.options = parsed(text), .who = "ann", .lease = std::move(lease)};
    if (!request.options.file.empty()) {
      request.series = std::make_shared<FileSeries>(request.options);
      request.file = request.series->open_first(std::nullopt);
      EXPECT_TRUE(request.file->wait());
    }
    Reply reply = profiler->run(request);
    await_writes(reply);
    return reply;
  }

  static std::string output_of(const Reply& reply) {
    std::string text;
    if (reply.output == nullptr) return "no output: " + reply.text;
    EXPECT_TRUE(reply.output->read([&](std::string_view bytes) -> Status {
      text += bytes;
      return Ok{};
    }));
    return text;
  }

  // As the worker does. The test's own time limit ends one that never comes true.
  void work_until(const std::function<bool()>& done) {
    for (; !done(); std::this_thread::sleep_for(std::chrono::milliseconds(5))) profiler->work();
  }

  const std::unique_ptr<Profiler> profiler = make_profiler();
};

TEST_F(ProfilerTest, HasNothingToGiveBeforeAStart) {
  EXPECT_EQ(run("stop").text, "Profiler is not active");
  EXPECT_EQ(run("dump,collapsed").text, "Profiler has not started");
  EXPECT_THAT(run("status").text, StartsWith("Profiler is not active\n"));
  EXPECT_EQ(profiler->next_due(), std::nullopt);
}

TEST_F(ProfilerTest, RefusesASecondStartAndNamesTheFirst) {
  ASSERT_TRUE(run("start,cpu").ok());
  cpu->sample(2);
  const Reply refusal = run("start,alloc");
  EXPECT_EQ(refusal.text, "Profiler already started");
  EXPECT_THAT(refusal.detail, testing::MatchesRegex(" by ann at .*, for cpu"));
  EXPECT_EQ(output_of(run("stop,collapsed")), "[unsampled] 2\n");
}

TEST_F(ProfilerTest, SlowerThanAtTheStartNeverCostsTheProfile) {
  ASSERT_TRUE(run("start,cpu,slowerthan=1s").ok());
  cpu->sample(2);
  EXPECT_THAT(run("dump,slowerthan=1s").text, StartsWith("No span ended in the recording"));
  const Reply reply = run("stop,collapsed");
  EXPECT_EQ(output_of(reply), "[unsampled] 2\n");
  EXPECT_THAT(reply.notes, testing::Contains(HasSubstr("All samples are shown")));
}

TEST_F(ProfilerTest, ADumpLeavesTheSessionRunning) {
  ASSERT_TRUE(run("start,cpu").ok());
  cpu->kept_samples = 2;
  EXPECT_EQ(output_of(run("dump,collapsed")), "[unsampled] 2\n");
  cpu->sample(3);
  EXPECT_EQ(output_of(run("dump,collapsed")), "[unsampled] 5\n");
}

TEST_F(ProfilerTest, ResumeAddsToTheDataAndStartReplacesIt) {
  for (const auto& [action, expected] : {std::pair{"start", "1"}, {"resume", "2"}, {"start", "1"}}) {
    ASSERT_TRUE(run(std::string(action) + ",cpu").ok());
    cpu->sample(1);
    ASSERT_TRUE(run("stop").ok());
    EXPECT_EQ(output_of(run("dump,collapsed")), "[unsampled] " + std::string(expected) + "\n");
  }
  EXPECT_THAT(run("metrics").text, HasSubstr("samples_recorded_total 3\n"));
}

TEST_F(ProfilerTest, AFailedStartKeepsTheEarlierData) {
  ASSERT_TRUE(run("start,cpu").ok());
  cpu->sample(4);
  ASSERT_TRUE(run("stop").ok());
  cpu->fails_in = "start";
  EXPECT_EQ(run("start,cpu").text, "Cannot start cpu");
  EXPECT_EQ(output_of(run("dump,collapsed")), "[unsampled] 4\n");
}

TEST_F(ProfilerTest, ALeaseStopsOnlyItsOwnSession) {
  const auto lease = std::make_shared<Lease>();
  ASSERT_TRUE(run("start,cpu", lease).ok());
  ASSERT_TRUE(run("stop").ok());
  EXPECT_EQ(lease->take_ending().value().by, "ann");
  ASSERT_TRUE(run("start,cpu").ok());
  EXPECT_EQ(run("stop", lease).text, "Profiler is not active");
  EXPECT_THAT(run("status").text, StartsWith("Profiling is running"));
}

TEST_F(ProfilerTest, ALeasedSessionStepsAsideForAStartAndOutlivesItsStop) {
  const auto lease = std::make_shared<Lease>();
  ASSERT_TRUE(run("start,cpu", lease).ok());
  cpu->sample(1);
  ASSERT_TRUE(run("start,cpu").ok());
  cpu->sample(10);
  EXPECT_EQ(output_of(run("stop,collapsed")), "[unsampled] 10\n");
  cpu->sample(100);
  EXPECT_EQ(run("stop").text, "Profiler is not active");
  EXPECT_EQ(output_of(run("stop,collapsed", lease)), "[unsampled] 111\n");
  EXPECT_EQ(output_of(run("dump,collapsed")), "[unsampled] 10\n");
}

TEST_F(ProfilerTest, LimitsTheSessionsBesideTheFirstAndSaysWhatTheyShare) {
  ASSERT_TRUE(run("start,cpu").ok());
  EXPECT_THAT(run("start,blackbox=" + folder.string(), std::make_shared<Lease>()).text,
              HasSubstr("blackbox"));
  std::vector<std::shared_ptr<Lease>> leases;
  while (run("start,jstackdepth=9", leases.emplace_back(std::make_shared<Lease>())).ok() &&
         leases.size() < 99) {
  }
  leases.pop_back();
  EXPECT_EQ(leases.size(), 8);
  for (const auto& lease : leases)
    EXPECT_THAT(output_of(run("stop,summary", lease)), HasSubstr("jstackdepth"));
}

TEST_F(ProfilerTest, AWatcherGetsEachSampleOnce) {
  const auto lease = std::make_shared<Lease>();
  ASSERT_TRUE(run("start,cpu", lease).ok());
  for (const uint32_t count : {2, 5}) {
    cpu->sample(count);
    EXPECT_EQ(output_of(run("dump,collapsed", lease)), "[unsampled] " + std::to_string(count) + "\n");
  }
}

TEST_F(ProfilerTest, ATimeoutHandsTheProfileToTheLease) {
  const auto lease = std::make_shared<Lease>();
  ASSERT_TRUE(run("start,cpu,collapsed,timeout=1", lease).ok());
  cpu->sample(6);
  std::optional<Lease::Ending> ending;
  work_until([&] { return (ending = lease->take_ending()).has_value(); });
  EXPECT_EQ(ending->by, "its timeout");
  EXPECT_EQ(output_of(ending->result.value()), "[unsampled] 6\n");
}

TEST_F(ProfilerTest, ALoopPutsEachSampleInOneFileAndKeepsTheNewest) {
  ASSERT_TRUE(run("start,cpu,loop=1,keep=2,file=" + (folder / "%n.collapsed").string()).ok());
  for (const uint32_t period : {0, 1}) {
    cpu->sample(period + 1);
    const std::string next = "File: " + (folder / std::to_string(period + 1)).string();
    work_until([&] { return run("status").text.find(next) != std::string::npos; });
  }
  cpu->sample(3);
  ASSERT_TRUE(run("stop").ok());
  work_until([&] { return !std::filesystem::exists(folder / "0.collapsed"); });
  EXPECT_EQ(contents_of(folder / "1.collapsed"), "[unsampled] 2\n");
  EXPECT_EQ(contents_of(folder / "2.collapsed"), "[unsampled] 3\n");
}

TEST_F(ProfilerTest, AFailedResumeLeavesALoopsLastPeriodAlone) {
  ASSERT_TRUE(run("start,cpu,loop=1h,file=" + (folder / "%n.collapsed").string()).ok());
  cpu->sample(4);
  ASSERT_TRUE(run("stop").ok());
  cpu->fails_in = "begin";
  ASSERT_FALSE(run("resume").ok());
  ASSERT_TRUE(run("dump").ok());
  EXPECT_EQ(contents_of(folder / "0.collapsed"), "[unsampled] 4\n");
}

TEST_F(ProfilerTest, TheExitWritesTheSessionsFile) {
  ASSERT_TRUE(run("start,cpu,file=" + (folder / "p.collapsed").string()).ok());
  cpu->sample(7);
  Profiler::Exit exit = profiler->exit();
  await_writes(exit.reply);
  EXPECT_TRUE(exit.reply.ok()) << exit.reply.text;
  EXPECT_EQ(contents_of(folder / "p.collapsed"), "[unsampled] 7\n");
}

}  // namespace
}  // namespace belay::control
