// The lab's own judgement, with scenarios that need no JVM.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "stress/runner/report.h"
#include "stress/runner/trials.h"

namespace belay::stress {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const Scenario kSample{
    "sample",
    "",
    {{"passes", [](Lab& lab) { lab.note(text(1.5, " of ", 3)); }, Jdks::kEvery},
     {"fails", [](Lab& lab) { lab.output_of({"sh", "-c", R"(printf '<b>&"\001' >&2; exit 3)"}); }},
     {"too-new", [](Lab&) {}, Jdks::kOne, 21},
     {"dies", [](Lab&) { raise(SIGKILL); }},
     {"crash-log",
      [](Lab& lab) { write_file(lab.path("hs_err_1.log"), "# Problematic frame:\n# C here"); }}}};

const std::vector<Jdk> kJdks = {{8, ""}, {11, "/jdk 11"}, {17, "/jdk17"}};

Words selected(const Words& names, bool full = false, std::string_view shard = "1/1") {
  Words listed;
  for (const Trial& trial : select_trials(names, kJdks, full, shard)) {
    listed.push_back(text(trial.test->name, "@", trial.jdk.version));
  }
  return listed;
}

template <typename Work>
std::string failure_of(Work work) {
  try {
    work();
  } catch (const Failure& failure) {
    return failure.message;
  }
  return "no failure";
}

TEST(Selection, RunsACaseOnOneJdkOrOnAll) {
  EXPECT_THAT(selected({"sample/passes", "sample/fails"}),
              ElementsAre("passes@8", "passes@11", "passes@17", "fails@17"));
  EXPECT_THAT(selected({"sample/fails"}, true), ElementsAre("fails@8", "fails@11", "fails@17"));
}

TEST(Selection, ShardsShareOutEveryTrialOnce) {
  EXPECT_THAT(selected({}, false, "1/2"), ElementsAre("passes@8", "passes@17", "too-new@17", "crash-log@17"));
  EXPECT_THAT(selected({}, false, "2/2"), ElementsAre("passes@11", "fails@17", "dies@17"));
}

TEST(Selection, FindsAnyReleaseByItsVariable) {
  const std::string home = make_directory(text(testing::TempDir(), "belay-jdk-", getpid()));
  write_file(make_directory(home + "/bin") + "/java", "");
  write_file(home + "/release", "JAVA_VERSION=\"97.0.1\"\n");
  setenv("BELAY_JDK_97", home.c_str(), 1);
  setenv("BELAY_JDK_98", home.c_str(), 1);
  EXPECT_EQ(find_jdks({"97"}).front().home, real_path(home));
  EXPECT_THAT(failure_of([] { find_jdks({"98"}); }), HasSubstr("BELAY_JDK_98 names a JDK 97"));
  EXPECT_EQ(find_jdks({"99"}).front().version, 99);
  EXPECT_EQ(find_jdks({"99"}).front().home, "");
  remove_path(home);
}

TEST(Selection, NamesWhatIsWrong) {
  EXPECT_THAT(failure_of([] { selected({"sample/other"}); }), HasSubstr("no scenario sample/other"));
  for (const char* shard : {"0/2", "3/2", "1", "1/", "1x/2", "-1/2"}) {
    EXPECT_THAT(failure_of([&] { selected({}, false, shard); }), HasSubstr("--shard takes I/N")) << shard;
  }
  EXPECT_THAT(failure_of([] { find_jdks({"/nowhere"}); }), HasSubstr("/nowhere is not a JDK"));
  EXPECT_THAT(failure_of([] { find_distribution("/nowhere"); }), HasSubstr("/nowhere is not a library"));
}

TEST(Trials, AreJudgedAndReported) {
  const Campaign campaign{.directory = make_directory(text(testing::TempDir(), "belay-runner-", getpid())),
                          .replay_flags = {"--seed", "7"},
                          .jobs = 2};
  const auto findings = run_trials(select_trials({}, kJdks, false, "1/1"), campaign, [](const Finding&) {});
  ASSERT_EQ(findings.size(), 7);
  EXPECT_EQ(findings[1].detail, "1.50 of 3");
  EXPECT_THAT(findings[1].replay, HasSubstr(" run sample/passes --jdk '/jdk 11' --seed 7"));
  EXPECT_FALSE(exists(findings[1].evidence));
  EXPECT_THAT(read_file(findings[3].evidence + "/journal.log"), HasSubstr("exit 3"));

  const std::string table = terminal_report(findings);
  for (const char* part : {"SKIP sample/passes on JDK 8: BELAY_JDK_8 is not set", "needs JDK 21",
                           "own process died", "# C here", "2 passed, 3 failed, 2 skipped"}) {
    EXPECT_THAT(table, HasSubstr(part));
  }
  EXPECT_THAT(junit_report(findings), HasSubstr(R"(tests="7" failures="3" skipped="2")"));
  for (const std::string& markup : {junit_report(findings), html_report(findings, "<b>")}) {
    EXPECT_THAT(markup, HasSubstr("&#60;b&#62;&#38;&#34;\\x01"));
    EXPECT_THAT(markup, Not(HasSubstr("<b>")));
  }
  remove_path(campaign.directory);
}

TEST(Trials, ThatCompareCpuTimesHaveNoNeighbourInAFullRun) {
  // A trial's folder is made before it begins, and removed after it has passed.
  constexpr auto kCountFolders = [](Lab& lab) {
    usleep(50'000);
    lab.note(text(files_in(lab.path("..")).size()));
  };
  const Case usual{"usual", kCountFolders};
  const Case alone{.name = "alone", .run = kCountFolders, .alone_when_full = true};
  const Campaign campaign{.settings = {.full = true},
                          .directory = make_directory(text(testing::TempDir(), "belay-alone-", getpid())),
                          .jobs = 3};
  const Jdk& jdk = kJdks.back();
  const auto findings =
      run_trials({{&kSample, &usual, jdk}, {&kSample, &alone, jdk}, {&kSample, &usual, jdk}}, campaign,
                 [](const Finding&) {});
  ASSERT_EQ(findings.size(), 3);
  for (const Finding& finding : findings) EXPECT_EQ(finding.detail, "1");
  remove_path(campaign.directory);
}

TEST(Reports, ListTheNumericChecksOfTrialsThatPassAndFail) {
  const Case near{"near", [](Lab&) { require_near("a\tshare", 0.5, 1, 0.75); }};
  const Case beyond{"beyond", [](Lab&) { require_at_most("bytes", 9, 8); }};
  const Campaign campaign{.directory = make_directory(text(testing::TempDir(), "belay-checks-", getpid()))};
  const std::string report = checks_report(run_trials(
      {{&kSample, &near, kJdks.back()}, {&kSample, &beyond, kJdks.back()}}, campaign, [](const Finding&) {}));
  EXPECT_THAT(report, HasSubstr("\nsample/near\t17\ta share\t0.5\t0.25\t1.75\n"));
  EXPECT_THAT(report, HasSubstr("\nsample/beyond\t17\tbytes\t9\t-inf\t8\n"));
  remove_path(campaign.directory);
}

TEST(Reports, GiveEachProfilerItsOwnColumns) {
  const Trial trial = select_trials({"sample/passes"}, kJdks, false, "1/1").back();
  const std::vector<Finding> findings = {{.trial = trial, .verdict = Verdict::kPass, .profiler = "ours"},
                                         {.trial = trial, .verdict = Verdict::kFail, .profiler = "theirs"}};
  EXPECT_THAT(terminal_report(findings), HasSubstr("    pass    FAIL\n"));
  EXPECT_THAT(html_report(findings, ""), HasSubstr("<th colspan=1>ours<th colspan=1>theirs<tr>"));
  EXPECT_THAT(junit_report(findings), HasSubstr(" with theirs\""));
}

TEST(Judges, CatchGrowthAndThinOrUnreadableProfiles) {
  EXPECT_EQ(require_flat({.descriptors = 10}, {.descriptors = 12}), "+2 descriptors");
  EXPECT_THAT(failure_of([] { require_flat({.timers = 1}, {.timers = 2}); }),
              HasSubstr("from 1 to 2 timers"));

  const Profile profile("a;itable stub 3\na;b 1\n");
  EXPECT_EQ(profile.percent("itable stub"), 75);
  EXPECT_THAT(failure_of([&] { profile.require_samples("a", 5); }), HasSubstr("too few samples: 4 of 4"));
  EXPECT_THAT(failure_of([] { Profile("Profiler is not active\n"); }), HasSubstr("unreadable output"));
  EXPECT_THAT(failure_of([] { require_near("share", Profile().percent("a"), 60, 3); }), HasSubstr("nan"));
}

}  // namespace
}  // namespace belay::stress
