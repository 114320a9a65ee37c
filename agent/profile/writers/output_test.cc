#include "agent/profile/writers/output.h"

#include <fcntl.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "agent/plumbing/descriptor.h"
#include "agent/profile/test_support.h"

namespace belay::profile::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

class FullDisk final : public ByteSink {
  Status deliver(std::string_view bytes) override {
    if (write_at(Descriptor("/dev/full", O_WRONLY).get(), 0, bytes)) return Ok{};
    return system_error("Could not write", "out");
  }
};

std::string collapsed(OutputSettings settings) {
  settings.format = Format::kCollapsed;
  return written(example(), settings);
}

TEST(Collapsed, MergesStacksThatReadTheSame) {
  EXPECT_EQ(collapsed({}), "a/App.main;a/App.hash 60\na/App.main;a/App.parse 30\na/App.main;a/Io.write 10\n");
}

TEST(Collapsed, EachLineHasItsOwnFramesHoweverLongTheLastWas) {
  const std::string large = "A." + std::string(40'000, 'x');
  Profile profile;
  std::string wanted;
  for (const std::vector<std::string>& frames :
       std::vector<std::vector<std::string>>{{"A.a", "A.b"},
                                             {"A.a", "A.b", large, large, "A.c"},
                                             {"A.a", "A.b", large, large, "A.d", "A.e"},
                                             {"A.a", "A.b", large, "A.c"},
                                             {"A.b"},
                                             {"A.a", "A.c"}}) {
    profile.add({.stack = stack_of(profile, frames)});
    for (const std::string& frame : frames) wanted += frame + (&frame == &frames.back() ? " 1\n" : ";");
  }
  EXPECT_TRUE(written(profile, {.format = Format::kCollapsed}) == wanted);
}

TEST(Collapsed, HeedsEachStyle) {
  EXPECT_THAT(collapsed({.total = true, .dot = true}), HasSubstr("a.App.main;a.Io.write 100000000\n"));
  EXPECT_THAT(collapsed({.simple = true, .ann = true, .lines = true}),
              HasSubstr("App.main:5_[j];App.hash:22_[j] 15\n"));
  EXPECT_THAT(collapsed({.sig = true}), HasSubstr("a/App.main(Ljava/lang/String|)V;"));
  EXPECT_THAT(collapsed({.threads = true, .reverse = true}),
              HasSubstr("a/Io.write;a/App.main;[worker tid=101] 10\n"));
  EXPECT_THAT(collapsed({.event = Metric::kAlloc, .total = true}),
              HasSubstr("a/App.parse;byte[]_[i] 3072\n"));
}

TEST(Collapsed, FiltersByWholeNamesWithStars) {
  EXPECT_EQ(collapsed({.include = {"a.App.*"}, .exclude = {"*hash", "*Io*", "parse"}}),
            "a/App.main;a/App.parse 30\n");
  EXPECT_EQ(collapsed({.threads = true, .include = {"[worker*"}}),
            "[worker tid=101];a/App.main;a/Io.write 10\n");
}

TEST(Output, SaysWhichEventItWroteAndRefusesOneThatIsAbsent) {
  StringSink sink;
  const Result<Notes> notes = write_profile(example(), {.format = Format::kCollapsed}, sink);
  EXPECT_THAT(*notes, Contains(HasSubstr("wrote cpu, of cpu, wall, alloc, live, lock")));
  EXPECT_THAT(*notes, Contains(HasSubstr("3 lost (rings_full 3)")));
  EXPECT_EQ(write_profile(hostile_example(), {.event = Metric::kLock}, sink).error().message,
            "The profile has no lock event; it has alloc");
}

TEST(Output, EveryFormatReportsAFullDiskAndExplainsAnEmptyProfile) {
  for (size_t number = 0; number < kFormats.size(); ++number) {
    const OutputSettings settings{.format = static_cast<Format>(number)};
    FullDisk sink;
    EXPECT_EQ(write_profile(example(), settings, sink).error().message,
              "Could not write out: No space left on device");
    StringSink text;
    const Result<Notes> notes = write_profile(Profile(), settings, text);
    EXPECT_THAT(text.take() + testing::PrintToString(*notes),
                HasSubstr("No cpu samples: the process was idle"));
  }
}

TEST(Output, HostileNamesStayText) {
  const Profile profile = hostile_example();
  for (const Format format :
       {Format::kSummary, Format::kText, Format::kCollapsed, Format::kJson, Format::kFlameGraph}) {
    const std::string text = written(
        profile, {.format = format, .threads = true, .title = std::string(kHostile), .flat = 9, .traces = 9});
    EXPECT_THAT(text, Not(HasSubstr("\x1b")));
    EXPECT_THAT(text, Not(HasSubstr("\n\\u001b")));
    EXPECT_THAT(text, HasSubstr("\\u000a\\u001b[2J \xc3\xa9\xf0\x9f\x98\x80"));
  }
  EXPECT_EQ(std::ranges::count(written(profile, {.format = Format::kCollapsed, .threads = true}), ';'), 2);
  EXPECT_THAT(written(profile, {.format = Format::kFlameGraph}), Not(HasSubstr("<b>")));
  EXPECT_EQ(nlohmann::json::parse(written(profile, {.format = Format::kJson}))["service"], kHostile);
}

TEST(Text, ListsTracesThenLeaves) {
  const std::string text = written(example(), {.format = Format::kText, .flat = 2, .traces = 1});
  EXPECT_THAT(text, testing::StartsWith("--- Execution profile ---\nTotal samples       : 100\n"));
  EXPECT_THAT(text, testing::EndsWith("\n--- 600000000 ns (60.00%), 60 samples\n"
                                      "  [ 0] a.App.hash\n"
                                      "  [ 1] a.App.main\n\n"
                                      "          ns  percent  samples  top\n"
                                      "  ----------  -------  -------  ---\n"
                                      "   600000000   60.00%       60  a.App.hash\n"
                                      "   300000000   30.00%       30  a.App.parse\n"));
}

TEST(Summary, ShowsEachEventWithHotLinesThenWarnings) {
  const std::string text = written(example(), {});
  for (const char* part :
       {"Profile: shop, pid 42, TestVM 17, 1 s\n", "cpu: 100 samples, 1 s (ctimer)\n",
        "   60.0%   60.0%  a.App.hash  (line 21)\n", "   25.0%  100.0%  a.App.main  (line 7)\n",
        "class:  75.0% byte[], 25.0% java.lang.String\n", "   75.0%   75.0%  a.Io.write  (line 71)\n",
        "! Samples: 127 attempted, 124 recorded, 3 lost (rings_full 3)\n"}) {
    EXPECT_THAT(text, HasSubstr(part));
  }
}

TEST(Summary, GivesOneEventATableOfClasses) {
  EXPECT_THAT(written(example(), {.event = Metric::kAlloc}),
              HasSubstr("   share          class\n   75.0%          byte[]\n"));
}

TEST(Summary, ChargesHoldingToTheFirstMethodOutsideTheJdk) {
  Profile profile;
  profile.add({.event = record::Event::kHolder,
               .stack = stack_of(profile, {"a/App.main:1", "a/App.save:7", "java/io/Writer.flush:9"}),
               .weight = 5});
  EXPECT_THAT(written(profile, {}), HasSubstr("  100.0%  100.0%  a.App.save  (line 7)\n"));
}

TEST(Summary, ChargesSleepingToTheCallerAndNotToTheCodeThatParks) {
  const auto summary_of = [](const std::string& caller) {
    Profile profile;
    profile.add({.event = record::Event::kWall,
                 .state = record::ThreadState::kSleeping,
                 .stack = stack_of(profile, {caller, "java/util/concurrent/DelayQueue.take:2",
                                             "java/util/concurrent/ForkJoinPool.managedBlock:3",
                                             "java/util/concurrent/locks/LockSupport.park:4"})});
    return written(profile, {});
  };
  EXPECT_THAT(summary_of("a/App.drain:7"), HasSubstr("  100.0%  100.0%  a.App.drain  (line 7)\n"));
  EXPECT_THAT(summary_of("java/lang/Thread.run:1"),
              HasSubstr("100.0%  java.util.concurrent.DelayQueue.take"));
}

TEST(Summary, ChargesTheSleepOfAThreadWithoutJavaCodeToTheCallerToo) {
  Profile profile;
  StackId stack = 0;
  for (const auto& [library, name] : {std::pair{"libjvm.so", "WorkerThread::run"},
                                      {"libjvm.so", "PosixSemaphore::wait"},
                                      {"libc.so.6", "sem_wait"}}) {
    const Function function{
        .owner = profile.intern(library), .name = profile.intern(name), .origin = Origin::kNative};
    stack = profile.intern(StackNode{stack, profile.intern(Frame{.function = profile.intern(function)})});
  }
  profile.add({.event = record::Event::kWall, .state = record::ThreadState::kSleeping, .stack = stack});
  EXPECT_THAT(written(profile, {}), HasSubstr("  100.0%  100.0%  WorkerThread::run\n"));
}

TEST(Summary, CountsRecursionOnceAndMergesLambdas) {
  Profile profile;
  profile.add({.stack = stack_of(profile, {"A.f:1", "A.f:2", "A.f:3"})});
  profile.add({.stack = stack_of(profile, {"A.f:1", "A$$Lambda$1.0x0000000801.run"})});
  profile.add({.stack = stack_of(profile, {"A$$Lambda$2.0x0000000802.run"}), .count = 2});
  EXPECT_EQ(
      nlohmann::json::parse(written(profile, {.format = Format::kJson}))["events"][0]["methods"].dump(),
      R"([{"hot_line":0,"name":"A$$Lambda.run","self":3,"total":3},{"hot_line":3,"name":"A.f","self":1,"total":2}])");
}

}  // namespace
}  // namespace belay::profile::test
