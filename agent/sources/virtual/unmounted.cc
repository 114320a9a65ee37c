#include "agent/sources/virtual/unmounted.h"

#include <algorithm>
#include <numeric>

#include "agent/resident/clock.h"

namespace belay::sources {
namespace {

using resident::kNanosPerSecond;

constexpr uint64_t kLookEveryForLocks = 10'000'000;
// A pace that followed what the last look found would bias the totals, so both of these change slowly.
constexpr uint64_t kAwakeFor = 60 * kNanosPerSecond;
constexpr uint64_t kLooksInUsualCost = 16;
constexpr const char* kUnknownWay =
    "This JDK keeps its virtual threads in an unknown way, so they are seen only while they have a carrier.";

}  // namespace

Status Unmounted::start(const SamplingSettings& settings) {
  settings_ = settings;
  next_look_ = next_confirmation_ = kNever;
  last_found_ = usual_cost_ = 0;
  warned_ = false;
  return Ok{};
}

Status Unmounted::begin() {
  census_.emplace(host_, threads_, locks_, holders_, settings_);
  if (host_.vm.java_version() >= 21 && !host_.vm.layout().continuations.known)
    host_.outlet->warn(kUnknownWay);
  wake();
  // Before the start returns, since the waits that the first look finds count as older than the session.
  if (next_look_ != kNever) look(0);
  return Ok{};
}

void Unmounted::stop() {
  census_.reset();
  if (Containers* containers = last_found_ != 0 ? threads_.containers() : nullptr) containers->forget();
}

bool Unmounted::goes_on(const SamplingSettings& before, const SamplingSettings& after) {
  return std::ranges::all_of(std::array{Metric::kWall, Metric::kLock, Metric::kHolders}, [&](Metric metric) {
    return before.has(metric) == after.has(metric) && before.interval_of(metric) == after.interval_of(metric);
  });
}

void Unmounted::wake() {
  if (!census_ || !threads_.exist()) return;
  const uint64_t now = resident::now();
  awake_until_ = now + kAwakeFor;
  if (next_look_ == kNever) next_look_ = last_look_ = now;
}

// A scheduler of the application's own starts no carrier.
void Unmounted::tend() {
  if (next_look_ != kNever || !threads_.exist()) return;
  last_look_ = resident::now();
  look(0);
}

void Unmounted::tick(uint64_t now) {
  next_confirmation_ = kNever;
  if (now >= next_look_) return look(std::exchange(cuts_long_waits_, false) ? now - kLongWait : 0);
  if (host_.resident.faults_guarded() && !safepoints_.pauses_calls()) census_->confirm(now);
}

void Unmounted::look(uint64_t cut_before) {
  const uint64_t now = resident::now();
  const Look look{now, std::midpoint(std::max(last_look_, last_pause_), now), now - last_look_};
  if (!host_.resident.faults_guarded()) return plan_next_look(now);
  // A call into the JVM would wait for the end of a pause, and the other sources need the worker meanwhile.
  // A look before a profile is read must wait all the same.
  if (cut_before != kNever && safepoints_.pauses_calls()) {
    census_->take_in_pause(look, safepoints_.current());
    last_pause_ = now;
    return plan_next_look(now);
  }

  const uint64_t cpu_time = resident::read_clock(CLOCK_THREAD_CPUTIME_ID);
  const bool learnt = warned_;
  warn_of_unseen();
  if (census_->take(look, cut_before)) {
    if (std::exchange(last_found_, now) == 0) name_threads();
    awake_until_ = now + kAwakeFor;
  }
  last_look_ = now;
  const uint64_t cost = learnt ? resident::read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_time : 0;
  usual_cost_ = ((usual_cost_ * (kLooksInUsualCost - 1)) + cost) / kLooksInUsualCost;
  plan_next_look(now);
  if (const uint64_t delay = census_->confirms_after(); delay != 0) next_confirmation_ = now + delay;
}

// Looks take at most a twentieth of a core, or a fiftieth for locks alone. They are irregular, so that no
// periodic work can hide between them.
void Unmounted::plan_next_look(uint64_t now) {
  const bool has_wall = settings_.has(Metric::kWall);
  uint64_t shortest = has_wall ? settings_.interval_of(Metric::kWall) : kNever;
  if (locks_.needed_for(settings_)) shortest = std::min(shortest, kLookEveryForLocks);
  const uint64_t period = std::max(shortest, std::min(usual_cost_ * (has_wall ? 20 : 50), kNanosPerSecond));
  next_look_ = now < awake_until_ ? now + (period / 2) + (hash_word(0, now) % period) : kNever;
}

void Unmounted::settle(bool last) {
  if (next_look_ != kNever) look(kNever);
  census_->commit_all(last);
  name_threads();
}

void Unmounted::commit_kept_stacks() {
  census_->commit_all(false);
  name_threads();
  cuts_long_waits_ = true;
}

void Unmounted::name_threads() const {
  if (last_found_ != 0) host_.capture.name_thread(record::kUnmountedThreads, 0, "virtual threads", false);
}

void Unmounted::warn_of_unseen() {
  if (std::exchange(warned_, true)) return;
  const Containers* containers = threads_.containers();
  if (containers == nullptr) {
    host_.outlet->warn(kUnknownWay);
  } else if (!containers->lists_all()) {
    host_.outlet->warn(
        "With -Djdk.trackAllThreads=false, a virtual thread that has no carrier is seen only if an executor "
        "started "
        "it, or it is in a span.");
  }
}

}  // namespace belay::sources
