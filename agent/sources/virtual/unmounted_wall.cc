#include "agent/sources/virtual/unmounted_wall.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "agent/hotspot/virtual_thread.h"
#include "safety/hash.h"

namespace belay::sources {

using record::ThreadState;

void record_unmounted(const Host& host, const capture::Sample& sample, const Repose* repose) {
  constexpr uint64_t kSamplesBetweenDrains = 32;
  host.count_attempts(sample.count);
  if (repose == nullptr) {
    host.record_without_stack(sample, record::kUnmountedThreads);
  } else {
    host.record_stopped(sample, record::kUnmountedThreads, repose->stack,
                        repose->context ? &*repose->context : nullptr);
  }
  if (hash_word(sample.time, host.attempts.load()) % kSamplesBetweenDrains == 0) host.outlet->drain();
}

void UnmountedWall::see(const Look& look, uint64_t id, double share, std::shared_ptr<const Repose> repose,
                        ThreadState state) {
  Stay& stay = stays_.try_emplace(id, repose, state, Accrual(look)).first->second;
  if (stay.repose == nullptr) stay.repose = repose;
  if (stay.repose != repose || stay.state != state) {
    stay.time.advance(look.boundary);
    commit(stay, true);
    stay = {std::move(repose), state, Accrual(look)};
  }
  stay.time.go_on(look, share);
}

// Nothing can wake a virtual thread during a pause, so a request is held up by it wherever it is parked.
void UnmountedWall::see_pause(const Look& look, std::string_view safepoint, size_t most_spans) {
  std::set<uint64_t> mounted;
  for (const hotspot::JavaThread& thread : host_.vm.java_threads())
    mounted.insert(hotspot::mounted_id(host_.vm.layout(), thread.address));
  const auto context_of = [&](uint64_t id) {
    Context context;
    return host_.contexts().of_virtual(id, context) ? std::optional(context) : std::nullopt;
  };
  const auto hold = [&](uint64_t id, double share, Repose held) {
    held.stack.note = safepoint;
    see(look, id, share, std::make_shared<const Repose>(std::move(held)), ThreadState::kSleeping);
  };

  for (auto& [id, stay] : stays_) {
    if (mounted.contains(id) || stay.repose == nullptr || context_of(id) != stay.repose->context) continue;
    const bool is_held = stay.repose->in_span() || stay.state == ThreadState::kRunnable;
    if (is_held && stay.repose->stack.note != safepoint) {
      hold(id, stay.time.share, *stay.repose);
    } else {
      stay.time.go_on(look, stay.time.share);
    }
  }
  for (const uint64_t id : host_.contexts().virtual_in_spans(most_spans)) {
    const auto known = stays_.find(id);
    if (!mounted.contains(id) && (known == stays_.end() || known->second.time.until != look.now))
      hold(id, 1, {.context = context_of(id)});
  }
}

void UnmountedWall::end_look(const Look& look) {
  for (auto next = stays_.begin(); next != stays_.end();) {
    Stay& stay = next->second;
    if (stay.time.until == look.now) {
      ++next;
    } else {
      stay.time.advance(look.boundary);
      commit(stay, true);
      next = stays_.erase(next);
    }
  }
}

void UnmountedWall::commit_all(bool ended) {
  for (auto& [id, stay] : stays_) commit(stay, ended);
}

void UnmountedWall::forget_stacks() {
  for (auto& [id, stay] : stays_) stay.repose = nullptr;
}

// Samples are whole intervals. What is left over is carried, and at the end has its chance to be one.
void UnmountedWall::commit(Stay& stay, bool ended) {
  Accrual& time = stay.time;
  const auto interval = static_cast<double>(interval_);
  const double chance = ended ? static_cast<double>(hash_word(time.until, ++draws_) % interval_) : 0;
  const auto count =
      static_cast<uint32_t>(std::clamp<double>(std::floor((time.owed + chance) / interval), 0, UINT32_MAX));
  time.owed = ended ? 0 : time.owed - (count * interval);
  if (count == 0) return;
  record_unmounted(host_,
                   {.event = record::Event::kWall,
                    .state = stay.state,
                    .time = time.from,
                    .weight = count * interval_,
                    .detail = time.share > 1 ? time.until - time.from : 0,
                    .count = count},
                   stay.repose.get());
  time.from = time.until;
}

}  // namespace belay::sources
