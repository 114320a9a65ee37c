#include "agent/profile/writers/diff/diff.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <random>

#include "agent/plumbing/formatted.h"
#include "agent/profile/readers/input.h"
#include "agent/profile/test_support.h"
#include "agent/profile/views/ranking.h"

namespace belay::profile::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

constexpr uint64_t kOneSecond = 1000 * kMillisecond;

struct Made {
  explicit Made(uint64_t from_second = 0, uint64_t seconds = 1, Metric metric = Metric::kCpu) {
    profile.info() = {.start_wall_ns = kStartWall + (from_second * kOneSecond),
                      .start_monotonic_ns = kStart,
                      .duration_ns = seconds * kOneSecond,
                      .pid = static_cast<uint32_t>(from_second + 1),
                      .events = {{metric, "test", 10 * kMillisecond}}};
  }

  Made& add(const std::vector<std::string>& frames, uint64_t samples, uint64_t weight = 10 * kMillisecond) {
    Sample sample{.event = first_event_of(profile.info().events[0].metric),
                  .stack = stack_of(profile, frames),
                  .weight = weight};
    for (uint64_t i = 0; i < samples; ++i) {
      sample.time = kStart + ++added;
      profile.add(sample);
    }
    return *this;
  }
  Made& as_run() {
    profile.info().runs = {profile.info().period()};
    return *this;
  }

  Profile profile;
  uint64_t added = 0;
};

std::string compared(const Profile& before, const Profile& after, const OutputSettings& settings = {}) {
  StringSink sink;
  const Result<DiffResult> result = write_diff({before, after, "old.jfr", "new.jfr"}, settings, 10, sink);
  return result ? sink.take() : result.error().message;
}

Notes failures(const Profile& before, const Profile& after, double limit = 10) {
  StringSink sink;
  return write_diff({before, after}, {}, limit, sink)->regressions;
}

nlohmann::json page_of(const Profile& before, const Profile& after) {
  const std::string page = compared(before, after, {.format = Format::kFlameGraph});
  const size_t start = page.find("\"title\":");
  return nlohmann::json::parse("{" + page.substr(start, page.find("</script>", start) - start));
}

Profile stored_and_read(const Profile& profile) {
  const Directory folder;
  Profile read;
  EXPECT_TRUE(read_into(read, folder.write("a.jfr", written(profile, {.format = Format::kJfr}))));
  return read;
}

TEST(Diff, ScalesForLengthAndRanksChanges) {
  Profile before = example();
  before.info().duration_ns *= 2;
  EXPECT_THAT(compared(before, example(), {.event = Metric::kCpu}),
              AllOf(StartsWith("Before: old.jfr (shop, pid 42, TestVM 17, 2 s)\nAfter:  new.jfr ("),
                    HasSubstr("cpu: 500 ms before, 1 s after (+100.0%, noise "),
                    HasSubstr("     change     before      after  method (self)\n"
                              "    +300 ms     300 ms     600 ms  a.App.hash\n")));
  EXPECT_THAT(compared(before, before, {.format = Format::kJfr}), HasSubstr("can be written as"));
  EXPECT_THAT(compared(before, Profile()), HasSubstr("no event in common"));
  EXPECT_THAT(compared(Made().profile, before, {.event = Metric::kLock}), StartsWith("old.jfr has no lock"));
}

TEST(Diff, ChargesTheMethodsThatTheSummaryDoes) {
  const Profile profile = example();
  for (const EventChanges& event : find_changes({profile, profile}, {}, {})) {
    const Ranking ranking = rank(profile, {}, event.metric, true);
    for (const Ranking::Row& row : ranking.methods) {
      const auto change = std::ranges::find(event.methods, row.name, &Change::name);
      ASSERT_NE(change, event.methods.end()) << row.name;
      EXPECT_EQ(change->self.after, row.self) << row.name;
      EXPECT_EQ(change->total.after, row.total) << row.name;
    }
  }
}

TEST(Diff, ThePageCountsBothSidesInOneInterval) {
  const Profile coarse = Made().add({"A.f"}, 62, 16 * kMillisecond).profile;
  const Profile fine = Made().add({"A.f"}, 635, kMillisecond).profile;
  EXPECT_THAT(compared(coarse, fine), HasSubstr("-357 ms     992 ms     635 ms  A.f"));
  for (const auto& [page, count] : {std::pair(page_of(coarse, fine), 992), {page_of(fine, coarse), 40}}) {
    const std::vector<uint64_t> rows = page["events"][0]["baselineRows"];
    EXPECT_EQ(rows.at(5), count);
  }
}

TEST(Diff, GapsAreNoLengthEvenInAMergedFile) {
  Profile merged;
  for (const uint64_t from : {60, 0, 30, 0})
    merged.merge(Made(from).add({"A.f"}, from == 0 ? 25 : 50).profile);
  const Profile after = Made(99).add({"A.f"}, 50).profile;
  for (const Profile& before : {merged, stored_and_read(merged)}) {
    EXPECT_THAT(compared(before, after), AllOf(HasSubstr("(pids 61 1 31, 3 s)"), HasSubstr("profile (3 s)"),
                                               HasSubstr("500 ms before, 500 ms after")));
  }
}

TEST(Diff, ListsCallersThatVanishedAndAnEventThatFellToZero) {
  const Profile before = Made().add({"A.main", "A.old", "A.leaf"}, 50).profile;
  EXPECT_THAT(compared(before, Made().add({"A.main", "A.leaf"}, 50).profile),
              HasSubstr("0 ns  A.old  (gone)\n"));
  EXPECT_THAT(compared(before, Made().profile), AllOf(HasSubstr("(-100.0%"), HasSubstr("A.leaf  (gone)")));
}

TEST(Diff, EveryFormatNamesBothSidesAndLeavesOutWhatOneDidNotRecord) {
  Profile before = Made().add({"a/App.hash"}, 100).profile;
  before.quality().note("It was cut short.");
  for (const Format format : {Format::kSummary, Format::kJson, Format::kFlameGraph}) {
    EXPECT_THAT(
        compared(before, example(), {.format = format}),
        AllOf(HasSubstr("old.jfr"), HasSubstr("new.jfr"), HasSubstr("Earlier profile: It was cut short."),
              HasSubstr("3 lost"), HasSubstr("only it has the alloc event"), Not(HasSubstr("byte[]"))));
  }
  EXPECT_EQ(page_of(before, example())["events"].size(), 1);
}

TEST(Gate, WholeRunsAreNotScaledByTheirLength) {
  Made before(0, 10);
  Made after(20, 13);
  before.add({"A.f"}, 1000);
  after.add({"A.f"}, 1300);
  EXPECT_THAT(failures(before.profile, after.profile), IsEmpty());
  EXPECT_THAT(compared(before.profile, after.profile), HasSubstr("add --scale none"));
  const Profile run = stored_and_read(before.as_run().profile);
  EXPECT_THAT(failures(run, after.as_run().profile),
              ElementsAre(StartsWith("cpu: 10 s before, 13 s after (+30.0%"), StartsWith("cpu in A.f")));
  EXPECT_THAT(failures(run, after.profile, 31), IsEmpty());
  EXPECT_THAT(failures(after.profile, run), IsEmpty());
  const auto json = nlohmann::json::parse(compared(run, after.profile, {.format = Format::kJson}));
  EXPECT_EQ(json["failed"], true);
  EXPECT_EQ(json["events"][0]["methods"][0]["after"], 13 * kOneSecond);
}

TEST(Gate, RunsThatDisagreeWidenTheNoise) {
  const auto runs_of = [](std::initializer_list<uint64_t> samples) {
    Profile merged;
    for (uint64_t from = 0; const uint64_t count : samples)
      merged.merge(Made(from += 5).add({"A.f"}, count).as_run().profile);
    return merged;
  };
  EXPECT_THAT(failures(runs_of({1000, 1010, 990}), runs_of({1200})), Not(IsEmpty()));
  EXPECT_THAT(failures(runs_of({1000, 1200, 800}), runs_of({1200})), IsEmpty());
}

TEST(Gate, AFrameOfTheJdkMayComeAndGo) {
  const Profile before = Made().add({"A.f"}, 500).profile;
  EXPECT_THAT(failures(before, Made().add({"A.f", "java/util/Arrays.copyOf"}, 500).profile), IsEmpty());
  EXPECT_THAT(failures(before, Made().add({"A.f", "A.g"}, 500).profile), ElementsAre(HasSubstr("A.g")));
}

TEST(Gate, OneLongWaitIsChanceAndManyAreNot) {
  const auto waits = [](uint64_t count, uint64_t each) {
    return Made(0, 10, Metric::kLock).add({"A.f"}, 100, kMillisecond).add({"A.g"}, count, each).profile;
  };
  EXPECT_THAT(failures(waits(0, 0), waits(1, 5 * kOneSecond)), IsEmpty());
  EXPECT_THAT(failures(waits(0, 0), waits(500, 10 * kMillisecond)), Contains(HasSubstr("A.g")));
}

// Of 40 methods with 25 samples each, some grow by half in every pair.
TEST(Gate, ChanceSeldomFailsAnyOfManyMethods) {
  std::mt19937 random(1);
  const auto sampled = [&] {
    Made made;
    for (int method = 0; method < 40; ++method)
      made.add({formatted("A.f{}", method)}, std::poisson_distribution<uint64_t>(25)(random));
    return made.profile;
  };
  int failed = 0;
  for (int pair = 0; pair < 100; ++pair) {
    const Profile before = sampled();
    failed += std::ranges::any_of(failures(before, sampled()),
                                  [](const std::string& line) { return line.starts_with("cpu in"); });
  }
  EXPECT_LE(failed, 3);
}

// Each side has the same bytes and counts either way. Paced, they come of a hundredth as many objects.
TEST(Gate, AnObjectThatStandsForManySamplesIsOnePieceOfEvidence) {
  const auto side = [](uint64_t samples, uint64_t stride) {
    Made made(0, 1, Metric::kAlloc);
    for (uint64_t i = 0; i < samples / stride; ++i) {
      made.profile.add({.event = record::Event::kAlloc,
                        .stack = stack_of(made.profile, {"Orders.render"}),
                        .time = kStart + (i * 1000),
                        .count = stride,
                        .weight = stride << 19,
                        .detail = 64});
    }
    return made.profile;
  };
  EXPECT_THAT(failures(side(2000, 1), side(2400, 1)), Not(IsEmpty()));
  EXPECT_THAT(failures(side(2000, 100), side(2400, 100)), IsEmpty());
  EXPECT_THAT(failures(stored_and_read(side(2000, 100)), stored_and_read(side(2400, 100))), IsEmpty());
}

}  // namespace
}  // namespace belay::profile::test
