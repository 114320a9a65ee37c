#include "agent/profile/writers/html_rows.h"

#include <gmock/gmock.h>

#include "agent/profile/test_support.h"

namespace belay::profile::test {
namespace {

// Twenty seconds, so a bucket is 100 ms and a hundredth of it 1 ms.
class PageRows : public testing::Test {
 protected:
  PageRows() { profile.info() = {.start_monotonic_ns = kStart, .duration_ns = (20'000 * kMillisecond) - 1}; }

  void add(uint64_t from_ms, uint64_t length_ms, Sample sample = {.event = record::Event::kWall}) {
    sample.time = kStart + (from_ms * kMillisecond);
    sample.count = sample.count == 1 ? length_ms / 10 : sample.count;
    sample.weight = length_ms * kMillisecond;
    profile.add(sample);
  }

  std::vector<std::string> rows(Metric metric = Metric::kWall) const {
    std::vector<std::string> all;
    for_each_stretch(profile, metric, [&](const Sample& sample, Stretch stretch) {
      all.push_back(formatted("{} from {} for {}", sample.count,
                              ((stretch.bucket - 1) * 100) + stretch.offset, stretch.length));
    });
    return all;
  }

  Profile profile;
};

TEST_F(PageRows, AThreadThatStaysInOnePlaceHasOne) {
  const ThreadId other = profile.thread_with(7);
  for (uint64_t at = 1000; at < 9000; at += 200) {
    add(at + ((at - 1000) % 7 * 5), 200);
    add(at + 20, 200, {.event = record::Event::kWall, .thread = other});
  }
  EXPECT_THAT(rows(), testing::ElementsAre("800 from 1000 for 8000", "800 from 1020 for 8000"));
}

TEST_F(PageRows, AGapOrAChangeEndsOne) {
  Sample sample{.event = record::Event::kWall};
  add(0, 200, sample);
  add(260, 200, sample);
  sample.stack = stack_of(profile, {"a/App.main"});
  add(460, 200, sample);
  sample.state = record::ThreadState::kSleeping;
  add(660, 200, sample);
  sample.labels = profile.intern("labels");
  add(860, 200, sample);
  sample.count = 4;
  add(1060, 200, sample);
  sample.detail = 150 * kMillisecond;
  add(1260, 200, sample);
  EXPECT_THAT(rows(),
              testing::UnorderedElementsAre("20 from 0 for 200", "20 from 260 for 200", "20 from 460 for 200",
                                            "20 from 660 for 200", "20 from 860 for 200",
                                            "4 from 1060 for 200", "4 from 1260 for 150"));
}

TEST_F(PageRows, SmallGapsDoNotAddUp) {
  for (uint64_t at = 0; at < 900; at += 230) add(at, 200);
  EXPECT_THAT(rows(), testing::ElementsAre("40 from 0 for 400", "40 from 460 for 400"));
}

TEST_F(PageRows, SingleTicksAreNotDrawnTogether) {
  for (const uint64_t at : {80, 100, 120}) add(at, 10);
  EXPECT_THAT(rows(), testing::ElementsAre("1 from 0 for 0", "1 from 100 for 0", "1 from 100 for 0"));
}

TEST_F(PageRows, WaitsStayApart) {
  for (const uint64_t at : {0, 200}) add(at, 200, {.event = record::Event::kPark});
  EXPECT_THAT(rows(Metric::kLock), testing::ElementsAre("20 from 0 for 200", "20 from 200 for 200"));
}

}  // namespace
}  // namespace belay::profile::test
