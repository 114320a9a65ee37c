#include "agent/sources/alloc/alloc_steering.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "agent/sources/alloc/alloc_pace.h"

namespace belay::sources {
namespace {

using Sampler = Steering::Sampler;

// A thread's buffer, with the sampler of JDK 11 or of JDK 17 and its faults.
class ModelThread {
 public:
  ModelThread(Steering steering, uint64_t buffer_bytes) : steering_(steering), buffer_bytes_(buffer_bytes) {}

  // Returns the object's weight.
  uint64_t allocate(uint64_t size) {
    allocated_ += size;
    if (size <= to_stop_) {
      to_stop_ -= size;
      free_ -= size;
      return 0;
    }
    const bool outside = size > free_ && free_ > buffer_bytes_ / 64;
    if (!outside) free_ = size > free_ ? buffer_bytes_ : free_ - size;
    const uint64_t counted = size + (outside ? 0 : planned_);
    Steering::Turn turn{.gap = excess(gap_, counted)};
    if (turn.gap == 0) {
      ++callbacks;
      turn = steering_.on_object(meter, {.allocated = allocated_, .free = free_}, size, random_());
    }
    gap_ = turn.gap;
    if (turn.weight != 0) samples += turn.count;
    const bool forgets = outside && steering_.sampler == Sampler::kForgetsSamplePoint;
    to_stop_ = forgets ? free_ : std::min(free_, gap_ & ~uint64_t{7});
    if (!forgets) planned_ = (outside ? planned_ : 0) + std::min(free_, gap_);
    return turn.weight;
  }
  void collect() { to_stop_ = free_ = 0; }
  void set_stride(uint32_t stride) { steering_.stride = stride; }

  Meter meter;
  uint64_t callbacks = 0;
  uint64_t samples = 0;

 private:
  Steering steering_;
  uint64_t buffer_bytes_;
  std::mt19937_64 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  uint64_t allocated_ = 0;
  uint64_t free_ = 0;
  uint64_t to_stop_ = 0;
  uint64_t gap_ = 1;
  uint64_t planned_ = 0;
};

// With 40,000 samples, 0.01 is 4.6 standard deviations of the share, and 2.5% is five of the total.
void expect_fair_samples(Sampler sampler, uint64_t buffer_bytes, uint64_t large) {
  constexpr uint64_t kInterval = 64 << 10;
  constexpr uint64_t kSamples = 40'000;
  constexpr uint64_t kSmall = 1024;
  SCOPED_TRACE(testing::Message() << static_cast<int>(sampler) << ", " << buffer_bytes << ", " << large);
  ModelThread thread({kInterval, sampler}, buffer_bytes);
  std::mt19937_64 random(2);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::array<double, 2> bytes{};
  std::array<double, 2> weights{};
  while (bytes[0] + bytes[1] < kInterval * kSamples) {
    const size_t kind = random() % ((3 * large / kSmall) + 1) == 0 ? 1 : 0;
    const uint64_t size = kind == 1 ? large : kSmall;
    bytes[kind] += static_cast<double>(size);
    weights[kind] += static_cast<double>(thread.allocate(size));
    if (random() % 10'000 == 0) thread.collect();
  }
  EXPECT_NEAR((weights[0] + weights[1]) / (bytes[0] + bytes[1]), 1, 0.025);
  EXPECT_NEAR(weights[1] / (weights[0] + weights[1]), bytes[1] / (bytes[0] + bytes[1]), 0.01);
  EXPECT_LT(thread.meter.missed.load(), kInterval * kSamples / 200);
  EXPECT_LT(thread.callbacks, 16 * kSamples);
}

TEST(Steering, SamplesFairlyWhateverTheSizesOfBuffersAndObjects) {
  for (const Sampler sampler : {Sampler::kForgetsBuffer, Sampler::kForgetsSamplePoint}) {
    for (const uint64_t buffer_bytes : {4 << 10, 64 << 10, 512 << 10}) {
      for (const uint64_t large : {8 << 10, 100 << 10}) expect_fair_samples(sampler, buffer_bytes, large);
    }
  }
}

// The stride changes more often than a long one gives a sample. 4% is over four standard deviations.
TEST(Steering, AChangingStrideKeepsBytesAndCounts) {
  constexpr uint64_t kInterval = 16 << 10;
  constexpr uint64_t kObjects = 4'000'000;
  constexpr uint64_t kSize = 1024;
  for (const Sampler sampler : {Sampler::kExact, Sampler::kForgetsBuffer, Sampler::kForgetsSamplePoint}) {
    ModelThread thread({kInterval, sampler}, 64 << 10);
    double weight = 0;
    for (uint64_t i = 0; i < kObjects; ++i) {
      thread.set_stride(i / 100 % 2 == 0 ? 1 : 16);
      weight += static_cast<double>(thread.allocate(kSize));
    }
    EXPECT_NEAR(weight / (kObjects * kSize), 1, 0.04);
    const double unpaced = kObjects * -std::expm1(-static_cast<double>(kSize) / kInterval);
    EXPECT_NEAR(static_cast<double>(thread.samples) / unpaced, 1, 0.04);
  }
}

// At this size a capture is worth 1.37 samples. 2% is over five standard deviations.
TEST(Steering, AStrideKeepsTheCountOfLargeObjects) {
  constexpr uint64_t kInterval = 16 << 10;
  constexpr int kObjects = 100'000;
  ModelThread thread({kInterval, Sampler::kExact, 2}, 64 << 10);
  for (int i = 0; i < kObjects; ++i) thread.allocate(2 * kInterval);
  EXPECT_NEAR(static_cast<double>(thread.samples) / kObjects, -std::expm1(-2.0), 0.02);
}

// JDK 11 passes over the points after an object that goes outside, and a later object stands for them.
TEST(Steering, AStrideKeepsTheCountOfPointsThatWerePassedOver) {
  constexpr uint64_t kInterval = 512 << 10;
  for (const uint64_t buffer_bytes : {256 << 10, 1 << 20, 4 << 20}) {
    ModelThread thread({kInterval, Sampler::kForgetsSamplePoint, 8}, buffer_bytes);
    double weight = 0;
    for (int i = 0; i < 10'000'000; ++i)
      weight += static_cast<double>(thread.allocate(i % 301 == 0 ? 100 << 10 : 1024));
    // A quarter of the bytes are in objects whose samples each stand for 1.1 intervals.
    EXPECT_NEAR(static_cast<double>(thread.samples) * kInterval / weight, 0.977, 0.01) << buffer_bytes;
  }
}

// As when the clock is coarse. With 6,000 samples, 8% is six standard deviations.
TEST(Steering, TheSameSeedGivesEachPlaceItsOwnGap) {
  constexpr uint64_t kSize = 1024;
  constexpr uint64_t kBytes = 400'000 * kSize;
  for (const uint64_t seed : {1, 2, 3}) {
    Meter meter;
    double weight = 0;
    for (uint64_t end = kSize; end <= kBytes; end += kSize)
      weight +=
          static_cast<double>(Steering{64 << 10}.on_object(meter, {.allocated = end}, kSize, seed).weight);
    EXPECT_NEAR(weight / kBytes, 1, 0.08) << seed;
  }
}

TEST(AllocPace, FollowsTheRateButNotAMoment) {
  constexpr uint64_t kInterval = 1000;
  constexpr uint64_t kStep = resident::kNanosPerSecond / 10;
  AllocPace pace(kInterval, 0);
  uint64_t now = 0;
  const auto after = [&](int steps, uint64_t samples_a_second) {
    uint32_t stride = 0;
    while (steps-- > 0) stride = pace.stride_after(samples_a_second * kInterval / 10, now += kStep);
    return stride;
  };
  EXPECT_EQ(after(100, 50), 1);
  EXPECT_EQ(after(1, 1000), 1);
  EXPECT_EQ(after(200, 2000), 20);
  EXPECT_EQ(after(200, 0), 1);
}

TEST(Steering, BytesThatTheSamplerPassedOverAtTheStartAreMissed) {
  Meter meter;
  meter.frontier = {.position = 1000};
  const Steering::Turn turn =
      Steering{0, Sampler::kForgetsBuffer}.on_object(meter, {.allocated = 9000}, 16, 1);
  EXPECT_EQ(turn.weight, 16);
  EXPECT_EQ(meter.missed.load(), 9000 - 16 - 1000);
}

TEST(Steering, AnObjectThatTheAuditHasCountedIsNoSample) {
  Meter meter;
  meter.frontier = {.position = 9000};
  EXPECT_EQ((Steering{0, Sampler::kExact}.on_object(meter, {.allocated = 9000}, 5000, 1).weight), 0);
  EXPECT_EQ(meter.missed.load(), 0);
}

}  // namespace
}  // namespace belay::sources
