#include "agent/sources/lock/wait_watch.h"

#include <algorithm>
#include <numeric>

#include "agent/resident/clock.h"

namespace belay::sources {
namespace {

constexpr uint64_t kLookEvery = 10'000'000;
// Waking the worker is most of the cost. Over minutes, few looks give good totals; only a request needs each
// of its waits.
constexpr uint64_t kLookEveryWhenQuiet = 100'000'000;
constexpr uint64_t kQuietAfter = 60 * resident::kNanosPerSecond;
constexpr uint64_t kWaitsBetweenDrains = 64;

record::Event event_of(const Sighting& sighting) {
  return sighting.is_for_monitor() ? record::Event::kMonitor : record::Event::kPark;
}

}  // namespace

WaitWatch::WaitWatch(const Host& host, const Holders& holders, VirtualThreads& virtual_threads,
                     const Setup& setup)
    : host_(host), holders_(holders), setup_(setup), survey_(host, setup.synchronizers, virtual_threads) {
  look(false);
}

WaitWatch::~WaitWatch() {
  for (auto& [thread, followed] : followed_) release(followed);
}

void WaitWatch::tick(uint64_t now, bool must_rest) {
  next_confirmation_ = UINT64_MAX;
  // The other sources need the worker during a pause, and no wait begins or ends in one.
  if (must_rest) {
    last_pause_ = now;
    next_look_ = now + kLookEvery;
  } else if (now >= next_look_) {
    look(false);
  } else {
    confirm(now);
  }
}

void WaitWatch::flush() { look(true); }

void WaitWatch::commit_followed() {
  for (auto& [thread, followed] : followed_) commit(followed, last_look_);
}

void WaitWatch::forget_stacks() {
  for (auto& [thread, followed] : followed_) followed.waiter.stack = {};
  survey_.forget_stacks();
  if (!followed_.empty()) next_look_ = 0;
}

void WaitWatch::look(bool flushes) {
  if (!host_.resident.faults_guarded()) return;
  const uint64_t cpu_time = resident::read_clock(CLOCK_THREAD_CPUTIME_ID);
  const uint64_t now = resident::now();
  const Look look{now,
                  last_look_ == 0 ? setup_.started_at : std::midpoint(std::max(last_look_, last_pause_), now),
                  flushes};
  const std::vector<hotspot::JavaThread> threads = host_.vm.java_threads();
  threads_ = threads.size();
  for (const hotspot::JavaThread& thread : threads) visit(thread, look);
  for (auto next = followed_.begin(); next != followed_.end();) {
    auto& [thread, followed] = *next;
    // The JVM's list can lack a thread while others start or end.
    if (followed.last_seen == now || goes_on(followed, thread)) {
      ++next;
    } else {
      end(followed, look);
      next = followed_.erase(next);
    }
  }
  survey_.end_round(threads_);
  last_look_ = now;
  cuts_long_waits_ = false;
  if (flushes) commit_followed();
  plan_next_look(now, resident::read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_time);
}

// Looks take at most a hundredth of a core. They are irregular, so that no periodic work can hide between
// them.
void WaitWatch::plan_next_look(uint64_t now, uint64_t cost) {
  constexpr uint64_t kRestPerCost = 100;
  const uint64_t usual_cost = std::min(cost, std::exchange(last_cost_, cost));
  const bool quiet = now >= watchful_until_ && host_.outlet->is_left_on(Metric::kLock);
  const uint64_t usual = quiet ? kLookEveryWhenQuiet : kLookEvery;
  const uint64_t shortest = holders_.running() ? Holders::kInterval : usual;
  const uint64_t period = std::clamp(usual_cost * kRestPerCost, shortest, resident::kNanosPerSecond);
  next_look_ = now + (period / 2) + (hash_word(0, now) % period);
  if (!holders_.running()) return;
  // Just before one of its ticks, so that it knows who is waiting, and the worker wakes once for both.
  next_look_ = holders_.tick_after(period / Holders::kInterval);
}

void WaitWatch::visit(const hotspot::JavaThread& thread, const Look& look) {
  const std::optional<Sighting> sighting = survey_.look_at(thread);
  if (!sighting) return;
  WaitLedger::Entry* entry = entry_of(*sighting);
  if (!is_announced(entry)) return follow(*sighting, look);
  if (look.flushes || (cuts_long_waits_ && entry->announced.load() + kLongWait < look.now))
    cut_announced(*sighting, *entry, look);
}

uint64_t WaitWatch::movable_thread_in(const Sighting& sighting) const {
  const bool may_move = sighting.way == Sighting::Way::kEntering && setup_.virtual_ledger != nullptr;
  return may_move ? hotspot::mounted_id(host_.vm.layout(), sighting.thread.address) : 0;
}

WaitLedger::Entry* WaitWatch::entry_of(const Sighting& sighting) const {
  if (const uint64_t id = movable_thread_in(sighting)) return setup_.virtual_ledger->find(Address(id));
  return sighting.can_be_announced() ? setup_.ledger->find(sighting.thread.address) : nullptr;
}

bool WaitWatch::is_announced(const WaitLedger::Entry* entry) const {
  return entry != nullptr && entry->announced.load() != 0 && entry->key.load() >= setup_.started_at;
}

// The exchange fails if the wait has ended, so what was read before it is that wait's.
void WaitWatch::cut_announced(const Sighting& sighting, WaitLedger::Entry& entry, const Look& look) {
  const uint64_t key = entry.key.load();
  uint64_t from = entry.announced.load();
  const uint64_t length = look.now - entry.began.load();
  if (from == 0 || std::max(key, from) >= look.now || entry.ends_soon.load() || length < setup_.threshold)
    return;
  Waiter waiter{
      .id = sighting.thread.id, .event = event_of(sighting), .class_name = survey_.class_of(sighting)};
  read_stack(sighting.thread, waiter);
  if (!waiter.stack.frames.empty() && entry.key.load() == key &&
      entry.announced.compare_exchange_strong(from, look.now)) {
    record(waiter, from, look.now, length);
  }
}

void WaitWatch::follow(const Sighting& sighting, const Look& look) {
  const Address thread = sighting.thread.address;
  auto found = followed_.find(thread);
  if (found != followed_.end() &&
      (found->second.waiter.id != sighting.thread.id || found->second.way != sighting.way ||
       found->second.identity != sighting.identity)) {
    end(found->second, look);
    followed_.erase(std::exchange(found, followed_.end()));
  }
  const bool is_new = found == followed_.end();
  if (is_new) {
    std::optional<Followed> fresh = begin(sighting, look);
    if (!fresh) return;
    found = followed_.emplace(thread, *std::move(fresh)).first;
  }
  Followed& followed = found->second;
  if (followed.waiter.stack.frames.empty()) {
    read_stack(sighting.thread, followed.waiter);
    if (!goes_on(followed, thread)) {
      followed.waiter.stack = {};
      return;
    }
  }
  followed.last_seen = look.now;
  if (followed.waiter.class_name.empty()) {
    followed.waiter.class_name = survey_.class_of(sighting);
    if (is_new || !followed.waiter.class_name.empty()) tell_holders(followed, sighting);
  }
}

std::optional<WaitWatch::Followed> WaitWatch::begin(const Sighting& sighting, const Look& look) {
  Followed followed{.waiter = {.id = sighting.thread.id, .event = event_of(sighting)},
                    .way = sighting.way,
                    .identity = sighting.identity,
                    .began = last_look_ == 0 ? kLongAgo : look.boundary,
                    .first_seen = look.now,
                    .last_seen = 0,
                    .counted = look.boundary};
  if (sighting.can_be_announced() && movable_thread_in(sighting) == 0) {
    followed.entry = setup_.ledger->find_or_add(sighting.thread.address);
    if (followed.entry == nullptr) {
      if (look.flushes) host_.attempt_in_vain(record::Loss::kTooManyThreads, 1);
      return std::nullopt;
    }
    followed.entry->adopted.store(look.boundary);
  }
  if (setup_.threshold > kShortestWait && setup_.threshold / 2 < kLookEveryWhenQuiet) {
    next_confirmation_ = look.now + (setup_.threshold / 2);
  }
  return followed;
}

// One sighting says nothing of a wait's length. This one tells whether it is likely to reach the threshold.
void WaitWatch::confirm(uint64_t now) {
  for (auto& [thread, followed] : followed_) {
    if (followed.last_seen == followed.first_seen && goes_on(followed, thread)) followed.last_seen = now;
  }
  survey_.end_round(threads_);
}

bool WaitWatch::goes_on(const Followed& followed, Address thread) {
  const auto java = host_.vm.java_thread_at(thread);
  const auto sighting = java && java->id == followed.waiter.id ? survey_.look_at(*java) : std::nullopt;
  return sighting && sighting->way == followed.way && sighting->identity == followed.identity &&
         !is_announced(entry_of(*sighting));
}

void WaitWatch::tell_holders(Followed& followed, const Sighting& sighting) const {
  if (!holders_.running() || sighting.way == Sighting::Way::kAwaiting) return;
  release(followed);
  hotspot::Lock lock{sighting.kind, sighting.monitor};
  if (!sighting.is_for_monitor()) {
    followed.lock = host_.jni->NewGlobalRef(*sighting.lock);
    lock = {sighting.kind, Address::of(followed.lock), {}, identity_hash(host_.jvmti, *sighting.lock)};
  }
  followed.holders_key = holders_.on_wait(
      resident::now(),
      {lock, followed.waiter.class_name, followed.waiter.context ? followed.waiter.context->strand : 0});
}

void WaitWatch::commit(Followed& followed, uint64_t until) {
  if (followed.waiter.stack.frames.empty() || until <= followed.counted) return;
  const uint64_t length = likely_length(followed.began, followed.first_seen, followed.last_seen, until);
  if (length < setup_.threshold) return;
  uint64_t from = std::exchange(followed.counted, until);
  if (followed.entry == nullptr || followed.entry->adopted.compare_exchange_strong(from, until)) {
    record(followed.waiter, from, until, length);
    if (followed.entry == nullptr && followed.waiter.context) watchful_until_ = until + kQuietAfter;
  }
}

// A thread always reports that it has entered a monitor, but perhaps has yet to. If its park went through the
// hook, it has taken the rest by now.
void WaitWatch::end(Followed& followed, const Look& look) {
  if (followed.way != Sighting::Way::kEntering || followed.entry == nullptr) commit(followed, look.boundary);
  release(followed);
}

void WaitWatch::release(Followed& followed) const {
  if (const auto key = std::exchange(followed.holders_key, std::nullopt)) holders_.on_wait_over(*key);
  if (followed.lock != nullptr) host_.jni->DeleteGlobalRef(std::exchange(followed.lock, nullptr));
}

// Only the Java frames, as in the samples that a thread takes of itself.
void WaitWatch::read_stack(const hotspot::JavaThread& thread, Waiter& waiter) const {
  std::vector<record::Frame>& frames = waiter.stack.frames;
  host_.capture.read_stopped(thread.address, {}, {}, waiter.stack);
  frames.erase(frames.begin(), std::ranges::find_if(frames, [](record::Frame frame) {
                 return frame.kind() != record::FrameKind::kStub;
               }));
  Context context;
  waiter.context = host_.contexts().of_thread(thread.id, thread.address, context)
                       ? std::make_unique<Context>(context)
                       : nullptr;
}

void WaitWatch::record(const Waiter& waiter, uint64_t from, uint64_t until, uint64_t length) {
  from = std::max(from, setup_.started_at);
  host_.count_attempts(1);
  host_.record_stopped({.event = waiter.event,
                        .time = from,
                        .weight = until - from,
                        .detail = length,
                        .class_name = waiter.class_name},
                       waiter.id, waiter.stack, waiter.context.get());
  if (++recorded_ % kWaitsBetweenDrains == 0) host_.outlet->drain();
}

}  // namespace belay::sources
