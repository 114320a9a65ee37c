// convert and diff on folders, through the command itself.

#include <gmock/gmock.h>
#include <sys/wait.h>

#include <cstdlib>

#include "agent/plumbing/descriptor.h"
#include "agent/plumbing/formatted.h"
#include "agent/profile/test_support.h"
#include "agent/profile/writers/jfr/stream.h"

namespace belay::profile::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr uint64_t kSecondLong = 1000 * kMillisecond;

// Minute N after 22:00 UTC has a sample in Loop.minuteN each second, and ends with N + 1 MB live.
Profile minute_of(uint64_t minute, uint32_t pid = 42) {
  Profile profile;
  profile.info() = example_info();
  profile.info().pid = pid;
  profile.info().start_wall_ns = (1'699'999'200 + (minute * 60)) * kSecondLong;
  profile.info().start_monotonic_ns += minute * 60 * kSecondLong;
  profile.info().duration_ns = 60 * kSecondLong;
  Sample sample{.stack = stack_of(profile, {formatted("Loop.minute{}", minute)}),
                .thread = profile.name_thread(7, 1, "main", true),
                .weight = 10 * kMillisecond};
  for (uint64_t second = 0; second < 60; ++second) {
    sample.time = profile.info().start_monotonic_ns + (second * kSecondLong);
    profile.add(sample);
  }
  sample.event = record::Event::kLive;
  sample.stack = stack_of(profile, {"Cache.leak"});
  sample.weight = sample.detail = (minute + 1) << 20;
  profile.add(sample);
  return profile;
}

class LoopFolder : public testing::Test {
 protected:
  // The names are not in the order of time, and the last file is still open.
  LoopFolder() {
    for (uint64_t minute = 0; minute < 4; ++minute)
      stream(formatted("app-{}.jfr", 9 - minute), minute_of(minute), minute < 3);
  }

  void stream(const std::string& name, const Profile& profile, bool closed = true) {
    JfrStream stream(profile, {});
    profile.for_each_sample(Metric::kCpu, [&](const Sample& sample) { stream.add(sample); });
    if (closed) profile.for_each_sample(Metric::kLive, [&](const Sample& sample) { stream.add(sample); });
    const Descriptor file(folder_.write(name, ""), O_RDWR);
    const uint64_t end = profile.info().start_monotonic_ns + profile.info().duration_ns;
    EXPECT_TRUE(apply_writes(file.get(), closed ? stream.finish(end) : stream.flush(end), name));
  }

  // In the folder, an hour east of UTC. Gives stdout.
  std::string belay(const std::string& words, int status = 0) {
    const std::string line = formatted("cd '{0}' && TZ=CET-1 '{1}' {2} >'{3}/out' 2>'{3}/err'",
                                       folder_.path(), BELAY_COMMAND, words, streams_.path());
    const int ended = std::system(line.c_str());  // NOLINT(cert-env33-c)
    errors_ = contents_of(streams_.path() + "/err");
    EXPECT_EQ(WEXITSTATUS(ended), status) << words << "\n" << errors_;
    return contents_of(streams_.path() + "/out");
  }
  std::string refusal(const std::string& words, int status = 200) {
    EXPECT_EQ(belay(words, status), "");
    return errors_;
  }

  static constexpr std::string_view kAll =
      "Loop.minute0 60\nLoop.minute1 60\nLoop.minute2 60\nLoop.minute3 60\n";

  Directory folder_;
  Directory streams_;
  std::string errors_;
};

TEST_F(LoopFolder, APeriodIsCutFromSeveralFilesAndTheOpenOne) {
  EXPECT_EQ(belay("convert -o collapsed ."), kAll);
  EXPECT_EQ(belay("convert -o collapsed --from 23:00:50 --to 23:01:05 ."),
            "Loop.minute0 10\nLoop.minute1 5\n");
  EXPECT_EQ(belay("convert -o collapsed --last 70s ."), "Loop.minute2 10\nLoop.minute3 60\n");
  EXPECT_EQ(belay("convert -o collapsed --last 5s --thread main - <app-9.jfr"), "Loop.minute0 5\n");
  EXPECT_THAT(belay("convert -o json --last 70s ."), HasSubstr("\"duration_ns\":70000000000"));
}

TEST_F(LoopFolder, ADamagedFileIsNamedButNotParsedIfItsHeaderIsOutsideThePeriod) {
  std::string bytes = contents_of(folder_.path() + "/app-9.jfr");
  std::fill(bytes.begin() + 68, bytes.end(), '\xff');
  folder_.write("app-9.jfr", bytes);
  EXPECT_EQ(belay("convert -o collapsed --last 1m ."), "Loop.minute3 60\n");
  EXPECT_THAT(errors_, Not(HasSubstr("app-9.jfr")));
  folder_.write("app-8.jfr", "Loop.noStack 5\n");
  EXPECT_EQ(belay("convert -o collapsed ."), "Loop.minute2 60\nLoop.minute3 60\n");
  EXPECT_THAT(errors_,
              AllOf(HasSubstr("Could not read ./app-9.jfr"), HasSubstr("Could not read ./app-8.jfr")));
  EXPECT_THAT(refusal("convert app-7.jfr app-9.jfr"), HasSubstr("Could not read app-9.jfr"));
}

TEST_F(LoopFolder, WhatIsNotARecordingIsPassedOver) {
  folder_.write("gc.log", "Pause Young 12\n");
  folder_.write(".state", "position 3\n");
  ASSERT_EQ(mkfifo((folder_.path() + "/pipe.jfr").c_str(), 0600), 0);
  ASSERT_EQ(mkdir((folder_.path() + "/old").c_str(), 0700), 0);
  EXPECT_THAT(refusal("convert old"), HasSubstr("holds no JFR or collapsed files"));
  stream("old/app.jfr", minute_of(7));
  belay("convert -f all.collapsed .");
  EXPECT_EQ(belay("convert -o collapsed ."), kAll);
  EXPECT_THAT(errors_, HasSubstr("passed over 3 other files and 1 subfolder"));
}

TEST_F(LoopFolder, NoSampleIsCountedTwiceButOtherProcessesAdd) {
  belay("convert -f all.jfr .");
  belay("convert -f all.jfr .");
  EXPECT_EQ(belay("convert -o collapsed all.jfr"), kAll);
  folder_.write("copy.jfr", contents_of(folder_.path() + "/app-9.jfr"));
  folder_.write("dump.jfr", written(minute_of(1), {.format = Format::kJfr}));
  EXPECT_EQ(belay("convert -o collapsed ."), kAll);
  EXPECT_THAT(errors_, AllOf(HasSubstr("Left out ./all.jfr"), HasSubstr("Left out ./dump.jfr")));
  EXPECT_THAT(refusal("convert -f app-8.jfr ."), HasSubstr("both an input and the output"));

  folder_.write("other.jfr", written(minute_of(1, 43), {.format = Format::kJfr}));
  Profile replica = minute_of(1);  // In a container, with the same pid.
  replica.info().start_wall_ns += 1;
  stream("replica.jfr", replica);
  EXPECT_THAT(belay("convert -o collapsed ."), HasSubstr("Loop.minute1 180\n"));
}

TEST_F(LoopFolder, APeriodWithoutDataSaysWhatIsCovered) {
  unlink((folder_.path() + "/app-8.jfr").c_str());
  EXPECT_THAT(
      refusal("convert --from 23:01:10 --to 23:01:20 ."),
      HasSubstr(
          "covers 2023-11-14 23:00:00+01:00 to 2023-11-14 23:01:00+01:00, 2023-11-14 23:02:00+01:00 to"));
  EXPECT_THAT(belay("convert --last 200s ."), HasSubstr("no data for 2023-11-14 23:01:00+01:00 to"));
}

TEST_F(LoopFolder, DiffComparesTwoPeriodsAndShowsALeak) {
  EXPECT_THAT(belay("diff -e cpu --last 30s ."), HasSubstr("cpu: 300 ms before, 300 ms after"));
  EXPECT_THAT(belay("diff -e cpu --last 1m ."),
              AllOf(HasSubstr("minute2"), HasSubstr("minute3"), Not(HasSubstr("minute1"))));
  EXPECT_THAT(belay("diff -e live --baseline 23:00 --from 23:02 --to 23:03 ."),
              HasSubstr("live: 1 MB before, 3 MB after"));
  EXPECT_THAT(belay("diff -e cpu --last 10s app-9.jfr ."), HasSubstr("cpu: 100 ms before, 100 ms after"));
  EXPECT_THAT(belay("convert -e live --last 10s ."), HasSubstr("No recording of this period says"));
  EXPECT_THAT(refusal("diff --from 23:00 ."), HasSubstr("Earlier profile: There is no data"));
}

TEST_F(LoopFolder, DiffFailsWithItsOwnStatusAndStillWritesItsOutput) {
  EXPECT_THAT(belay("diff -e cpu --fail-above 10% -o json app-9.jfr app-8.jfr", 3),
              HasSubstr("\"failed\":true"));
  EXPECT_THAT(errors_, HasSubstr("cpu in Loop.minute1: 0 ns before, 600 ms after"));
  belay("diff --fail-above 0% app-9.jfr app-9.jfr");
  EXPECT_THAT(belay("diff -e cpu --scale none app-9.jfr ."), HasSubstr("600 ms before, 2.4 s after"));
  EXPECT_THAT(refusal("diff --fail-above 0.1 . .", 100), HasSubstr("such as 10%"));
  EXPECT_THAT(refusal("convert --fail-above 150% .", 100), HasSubstr("only to diff"));
}

TEST_F(LoopFolder, CollapsedStacksHaveNoTimesOrThreads) {
  ASSERT_EQ(mkdir((folder_.path() + "/text").c_str(), 0700), 0);
  folder_.write("text/1.collapsed", "a;b 1\n");
  folder_.write("text/2.collapsed", "a;b 2\n");
  EXPECT_EQ(belay("convert -o collapsed text"), "a;b 3\n");
  EXPECT_THAT(refusal("convert --last 1m text"), HasSubstr("have no times"));
  EXPECT_THAT(refusal("convert --last 1m . text/1.collapsed"), HasSubstr("1.collapsed does not say when"));
  EXPECT_THAT(refusal("convert --thread main . text/1.collapsed"), HasSubstr("no threads or labels"));
  EXPECT_THAT(refusal("convert -f text/all.collapsed text"), HasSubstr("write it elsewhere"));
}

TEST_F(LoopFolder, AnActionThatCannotSelectRefuses) {
  for (const char* action : {"", "start", "top", "ps", "doctor", "status", "threaddump"})
    EXPECT_THAT(refusal(formatted("--last 5m {} no-such-jvm", action), 100), HasSubstr("apply only to dump"))
        << action;
  EXPECT_THAT(refusal("convert --baseline 1h --last 5m .", 100), HasSubstr("only to diff"));
}

}  // namespace
}  // namespace belay::profile::test
