#include "agent/profile/model/jvm/jvm_log.h"

#include <gmock/gmock.h>

#include "agent/profile/readers/input.h"
#include "agent/profile/test_support.h"
#include "agent/profile/views/selection.h"

namespace belay::profile::test {
namespace {

Profile example_with_pauses() {
  using enum JvmEvent::Kind;
  Profile profile = example();
  const uint64_t at = kStart + (400 * kMillisecond);
  profile.jvm_log() = {
      JvmEvent::heap(kHeapBeforePause, at, 900, 1000),
      JvmEvent::stop(kPause, at, 200 * kMillisecond),
      JvmEvent::heap(kHeapAfterPause, at + (200 * kMillisecond), 100, 1000),
      {kSafepoint, 0, at - kMillisecond, 300 * kMillisecond, 3, 210 * kMillisecond, 201 * kMillisecond},
      {kPause, 0, kStart + (800 * kMillisecond), 100 * kMillisecond, 5, 50, 20},
      {kHeap, 0, kStart + (800 * kMillisecond), 100 * kMillisecond, 0, 200, 300, 1000}};
  return profile;
}

TEST(JvmLog, ComesBackFromJfrAndChangesNoOutputOfSamples) {
  const Profile profile = example_with_pauses();
  for (const bool beside_jdk : {false, true}) {
    const Directory directory;
    Profile copy;
    ASSERT_TRUE(read_into(
        copy, directory.write("f", written(profile, {.format = Format::kJfr, .beside_jdk = beside_jdk}))));
    ASSERT_EQ(copy.jvm_log().size(), profile.jvm_log().size());
    for (size_t i = 0; i < copy.jvm_log().size(); ++i) {
      JvmEvent expected = profile.jvm_log()[i];
      expected.time = copy.info().sample_time_at(expected.time - kStart + kStartWall);
      if (beside_jdk) expected.kind = expected.family();
      EXPECT_EQ(copy.jvm_log()[i], expected) << i;
    }
    EXPECT_EQ(listing(copy), listing(profile));
  }
  for (const Format format : {Format::kCollapsed, Format::kPprof, Format::kOtlp, Format::kSummary})
    EXPECT_EQ(written(profile, {.format = format}), written(example(), {.format = format}));
}

TEST(JvmLog, ThePartsOfTwoPeriodsMergeIntoTheWhole) {
  const Moment middle{.ns = kStartWall + (450 * kMillisecond)};
  Profile merged = *select(example_with_pauses(), {.from = middle});
  const Profile early = *select(example_with_pauses(), {.to = middle});
  EXPECT_THAT(written(early, {.format = Format::kJson}),
              testing::HasSubstr(R"("gc_pauses":{"count":1,"total_ns":50000000,)"));
  merged.merge(early);
  const std::string json = written(merged, {.format = Format::kJson});
  EXPECT_THAT(json, testing::HasSubstr(R"("gc_pauses":{"count":6,"total_ns":200000050,)"));
  EXPECT_THAT(json, testing::HasSubstr(R"("safepoints":{"count":3,"total_ns":210000000,)"));
  EXPECT_THAT(json, testing::HasSubstr(
                        R"("heap":{"least_used_bytes":100,"most_used_bytes":900,"last_used_bytes":300,)"));
}

TEST(JvmLog, ThreeWeeksFitWithExactTotalsAndTheLastPausesAsTheyWere) {
  using enum JvmEvent::Kind;
  constexpr uint64_t kPauses = 30'000;
  constexpr uint64_t kApart = 60'000 * kMillisecond;
  JvmLog log;
  for (uint64_t i = 1; i <= kPauses; ++i) {
    log.push_back(JvmEvent::stop(kPause, i * kApart, i == 7 ? 900 : 10));
    log.push_back(JvmEvent::heap(kHeapAfterPause, i * kApart, i, kPauses));
    coarsen(log, 1000);
    ASSERT_LE(log.size(), 1000);
  }
  EXPECT_EQ(sum_of(log, kPause),
            (JvmEvent{kPause, 0, kApart, ((kPauses - 1) * kApart) + 10, kPauses, (10 * kPauses) + 890, 900}));
  EXPECT_EQ(sum_of(log, kHeap)->amount, 1);
  EXPECT_EQ(sum_of(log, kHeap)->most, kPauses);
  EXPECT_LT(std::ranges::max(log, {}, &JvmEvent::length).length, kPauses * kApart / 20);
  for (uint64_t i = kPauses - 20; i <= kPauses; ++i)
    EXPECT_EQ(std::ranges::count(log, JvmEvent::stop(kPause, i * kApart, 10)), 1) << i;
}

}  // namespace
}  // namespace belay::profile::test
