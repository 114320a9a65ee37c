#include "agent/sources/virtual/unmounted_waits.h"

#include <algorithm>
#include <cmath>

#include "agent/resident/clock.h"

namespace belay::sources {

bool UnmountedWaits::needs_lengths() const { return threshold_ > kShortestWait && threshold_ != UINT64_MAX; }

bool UnmountedWaits::see(const Look& look, const Waiter& waiter, const Wanted& wanted) {
  if (holders_.running() && wanted.key != 0) enqueue(waiter, wanted);
  const Followed fresh{.event = wanted.event,
                       .class_name = wanted.class_name,
                       .key = wanted.key,
                       .node = wanted.node,
                       .began = waiter.began,
                       .first_seen = look.now,
                       .last_seen = look.now,
                       .time = Accrual(look)};
  auto [place, is_new] = followed_.try_emplace(waiter.id, fresh);
  Followed& followed = place->second;
  const bool same_wait = followed.key == wanted.key &&
                         (followed.repose == nullptr || followed.repose == waiter.repose) &&
                         (wanted.node != 0 ? followed.node == wanted.node : !waiter.has_run);
  if (!is_new && !same_wait) {
    followed.time.advance(look.boundary);
    commit(followed);
    followed = fresh;
    is_new = true;
  }
  followed.repose = waiter.repose;
  followed.last_seen = look.now;
  followed.time.go_on(look, waiter.share);
  if (followed.class_name.empty()) followed.class_name = wanted.class_name;
  return is_new;
}

void UnmountedWaits::confirm(uint64_t id, uint64_t now) {
  if (const auto found = followed_.find(id); found != followed_.end()) found->second.last_seen = now;
}

// The exchange fails if the wait has ended, so what was read before it is that wait's.
void UnmountedWaits::cut_announced(const Look& look, const Repose& repose, std::string_view class_name,
                                   WaitLedger::Entry& entry) const {
  uint64_t from = entry.announced.load();
  const uint64_t length = look.now - entry.began.load();
  if (from == 0 || from >= look.now || length < threshold_ ||
      !entry.announced.compare_exchange_strong(from, look.now))
    return;
  record_unmounted(host_,
                   {.event = record::Event::kMonitor,
                    .time = from,
                    .weight = look.now - from,
                    .detail = length,
                    .class_name = class_name},
                   &repose);
}

void UnmountedWaits::enqueue(const Waiter& waiter, const Wanted& wanted) {
  auto found = found_.find(wanted.key);
  if (found == found_.end()) {
    hotspot::Lock lock = wanted.lock;
    jobject global = host_.jni->NewGlobalRef(wanted.synchronizer);
    if (global != nullptr) lock.address = Address::of(global);
    Wait wait(lock, wanted.class_name);
    wait.charged_by_look = 1;
    found = found_.emplace(wanted.key, Queue{.queue = {wait}, .lock = global}).first;
  }
  found->second.length += waiter.share;
  found->second.queue.strands.push_back(waiter.repose->context ? waiter.repose->context->strand : 0);
}

void UnmountedWaits::end_look(const Look& look) {
  for (auto next = followed_.begin(); next != followed_.end();) {
    Followed& followed = next->second;
    if (followed.time.until == look.now) {
      ++next;
    } else {
      followed.time.advance(look.boundary);
      commit(followed);
      next = followed_.erase(next);
    }
  }

  std::vector<Holders::Queue> queues;
  for (auto& [key, found] : found_) {
    const double chance = static_cast<double>(hash_word(key, look.now) % Holders::kInterval);
    found.queue.samples = static_cast<uint32_t>(std::min<double>(
        ((found.length * static_cast<double>(look.elapsed)) + chance) / Holders::kInterval, INT32_MAX));
    found.queue.wait.strand = found.queue.strands[hash_word(look.now, key) % found.queue.strands.size()];
    found.key_in_holders = holders_.try_on_wait(resident::now(), found.queue.wait).value_or(0);
    if (found.queue.samples != 0) queues.push_back(std::move(found.queue));
  }
  release(listed_);
  std::swap(found_, listed_);
  if (!queues.empty()) holders_.charge(queues, look.now);
}

void UnmountedWaits::release(Queues& queues) const {
  for (const auto& [key, queue] : std::exchange(queues, {})) {
    if (queue.key_in_holders != 0) holders_.on_wait_over(queue.key_in_holders);
    if (queue.lock != nullptr) host_.jni->DeleteGlobalRef(queue.lock);
  }
}

void UnmountedWaits::commit_all() {
  for (auto& [id, followed] : followed_) commit(followed);
}

void UnmountedWaits::forget_stacks() {
  for (auto& [id, followed] : followed_) followed.repose = nullptr;
}

void UnmountedWaits::commit(Followed& followed) const {
  Accrual& time = followed.time;
  const uint64_t length = likely_length(followed.began, followed.first_seen, followed.last_seen, time.until);
  if (length < (followed.began == kBeforeDraw ? threshold_within_draw() : threshold_) || time.owed < 1)
    return;
  record_unmounted(host_,
                   {.event = followed.event,
                    .time = std::max(time.from, started_at_),
                    .weight = static_cast<uint64_t>(time.owed),
                    .detail = length,
                    .count = static_cast<uint32_t>(std::max(1.0, std::round(time.share))),
                    .class_name = followed.class_name},
                   followed.repose.get());
  time.from = time.until;
  time.owed = 0;
}

}  // namespace belay::sources
