#include "agent/sources/alloc/alloc_steering.h"

#include <cmath>

namespace belay::sources {
namespace {

// Rounded down to words, as the JVM's sample points are.
uint64_t draw_gap(uint64_t interval, uint64_t random) {
  const double uniform = static_cast<double>(random >> 11) * 0x1p-53;
  return static_cast<uint64_t>(-std::log1p(-uniform) * static_cast<double>(interval)) & ~uint64_t{7};
}

// An object that holds the point, or that does not fit in the buffer, is longer than half the way there,
// unless the sampler has called back first. What it misses after an outside object is shorter than that
// object.
uint64_t gap_to_reach(uint64_t distance, uint64_t free, Steering::Sampler sampler) {
  if (sampler == Steering::Sampler::kExact) return distance;
  const uint64_t part = distance / (sampler == Steering::Sampler::kForgetsBuffer ? 2 : 3);
  return std::min(distance, std::max(part, free / 2));
}

// Bytes that were passed over in the rest of a buffer are those of objects smaller than the one that went
// outside, so only such an object stands for them.
uint64_t owe_and_claim(Meter& meter, uint64_t passed_over, uint64_t size) {
  auto& [previous_size, owed_below] = meter.sizes;
  const uint32_t previous =
      previous_size.exchange(static_cast<uint32_t>(std::min<uint64_t>(size, UINT32_MAX)));
  if (passed_over != 0) {
    const bool had_debts = meter.owed.fetch_add(passed_over) != 0;
    owed_below = std::max(previous, had_debts ? owed_below.load() : 0);
  }
  return size < owed_below.load() ? meter.owed.exchange(0) : 0;
}

// As many as would have made up the weight with no stride, rounded at random.
uint32_t samples_in(uint64_t weight, uint64_t size, uint64_t interval, uint64_t random) {
  const uint64_t each = std::max<uint64_t>(bytes_stood_for(size, interval), 1);
  return static_cast<uint32_t>(std::max<uint64_t>((weight + (random % each)) / each, 1));
}

}  // namespace

uint64_t bytes_stood_for(uint64_t size, uint64_t interval) {
  if (interval == 0 || size == 0) return size;
  const auto bytes = static_cast<double>(size);
  return static_cast<uint64_t>(bytes / -std::expm1(-bytes / static_cast<double>(interval)));
}

Steering::Turn Steering::on_object(Meter& meter, const Tlab& tlab, uint64_t size, uint64_t seed) const {
  const uint64_t end = tlab.allocated;
  const uint64_t random = hash_word(hash_word(seed, end), 0);
  const uint64_t start = excess(end, size);
  Frontier old = meter.frontier.load();
  Frontier point = old;
  uint64_t passed_over = 0;
  bool sampled = false;
  uint32_t stride_here = meter.stride.load();
  if (old == Frontier::left_to_jvm()) {
    sampled = true;
  } else if (old.is_sample_point == 0 || old.position < start) {
    // Gaps have no memory, so a new one can start anywhere. A point that was passed stood for its mean gap.
    passed_over = excess(start, old.position) + (old.is_sample_point != 0 ? interval * stride_here : 0);
    point = {std::max<uint64_t>(start, old.position) + draw_gap(interval * stride, hash_word(random, 1)), 1};
    stride_here = stride;
  }
  sampled = sampled || point.position < end;
  if (sampled) point = {end + draw_gap(interval * stride, random), 1};
  // The audit has just counted this object as missed.
  if (point != old && !meter.frontier.compare_exchange_strong(old, point)) return {.gap = 1};
  if (point != old) meter.stride.store(stride);

  uint64_t weight = sampled ? bytes_stood_for(size, interval * stride_here) : 0;
  if (sampler == Sampler::kForgetsSamplePoint) {
    const bool owes = old.is_sample_point != 0;
    weight += owe_and_claim(meter, owes ? std::exchange(passed_over, 0) : 0, size);
  }
  if (passed_over != 0) meter.missed += passed_over;
  return {
      .weight = weight,
      .gap = std::max<uint64_t>(gap_to_reach(point.position - end, tlab.free, sampler), 1),
      .count = weight != 0 && stride_here > 1 ? samples_in(weight, size, interval, hash_word(random, 2)) : 1};
}

}  // namespace belay::sources
