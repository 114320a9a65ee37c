#include "agent/sources/virtual/census.h"

#include "agent/hotspot/heap/unmounted.h"
#include "agent/plumbing/jni_support.h"
#include "agent/resident/clock.h"

namespace belay::sources {
namespace {

// Of each of the three kinds that a look takes.
constexpr size_t kMostThreads = 256;
constexpr size_t kAlwaysKept = 16;
constexpr size_t kScouted = 1024;
// A thread that stays in the sample costs little while it stays asleep.
constexpr uint64_t kDrawLasts = resident::kNanosPerSecond / 2;
constexpr jint kMostReferences = 8192;

}  // namespace

Census::Census(const Host& host, VirtualThreads& threads, Locks& locks, Holders& holders,
               const SamplingSettings& settings)
    : host_(host), threads_(threads), locks_(locks), look_{resident::now(), 0} {
  if (settings.has(Metric::kWall)) wall_.emplace(host, settings.interval_of(Metric::kWall));
  if (!locks.needed_for(settings) || locks.synchronizers() == nullptr) return;
  waits_.emplace(host, holders, look_.now,
                 settings.has(Metric::kLock) ? settings.interval_of(Metric::kLock) : UINT64_MAX);
  parks_.emplace(host, *locks.synchronizers());
  busy_locks_.emplace(host, *locks.synchronizers());
}

bool Census::take(const Look& look, uint64_t cut_before) {
  Containers* containers = threads_.containers();
  const LocalFrame frame(host_.jni, kMostReferences);
  look_ = look;
  cut_before_ = cut_before;
  if (look.now - drawn_at_ > kDrawLasts) draw_ = hash_word(0, drawn_at_ = look.now) >> 32;
  hotspot::Reader<SafeAccess> heap;
  const std::optional<uint64_t> stamp = hotspot::heap_stamp(heap, host_.vm.layout());
  collected_ = std::exchange(heap_stamp_, stamp) != stamp;
  forget_unconfirmed();

  size_t population = 0;
  if (containers != nullptr) {
    for (const uint64_t id : host_.contexts().virtual_in_spans(kMostThreads)) {
      if (const LocalRef thread = host_.contexts().virtual_thread(host_.jni, id)) visit(*thread, 1);
    }
    if (busy_locks_)
      busy_locks_->for_each_waiter(kMostThreads, look.now, [&](jobject thread) { visit(thread, 1); });
    population = containers->sample(kMostThreads, draw_, [&](jobject thread, double share) {
      visit(thread, share);
      return true;
    });
    if (busy_locks_ && population > kMostThreads) scout();
  }

  if (parks_) parks_->end_round();
  if (wall_) wall_->end_look(look);
  if (waits_) waits_->end_look(look);
  std::erase_if(seen_, [&](const auto& entry) { return entry.second.when != look.now; });
  is_first_ = false;
  const bool any = population != 0 || !visited_.empty();
  visited_.clear();
  return any;
}

void Census::take_in_pause(const Look& look, std::string_view safepoint) {
  if (!wall_ || safepoint.empty()) return;
  wall_->see_pause(look, safepoint, kMostThreads);
  wall_->end_look(look);
}

void Census::visit(jobject thread, double share) {
  const uint64_t id = threads_.id_of(thread);
  if (!visited_.insert(id).second) return;
  const State state = threads_.state_of(thread);
  if (state == State::kElsewhere) return;
  const auto before = seen_.find(id);
  const uint64_t hash_before = before != seen_.end() ? before->second.hash : 0;
  if (const Seen* seen = wall_ ? read(thread, id) : nullptr) {
    wall_->see(look_, id, share, seen->repose,
               state <= State::kRunnable ? record::ThreadState::kRunnable : record::ThreadState::kSleeping);
  }
  if (waits_) {
    const bool just_drawn = share > 1 && drawn_at_ == look_.now;
    const uint64_t began = just_drawn ? UnmountedWaits::kBeforeDraw : look_.boundary;
    visit_waiter(thread, state, hash_before,
                 {.id = id, .share = share, .began = is_first_ ? kLongAgo : began});
  }
  // Thousands of frames in each of hundreds of threads would not fit.
  if (host_.budget.available() < host_.budget.limit() / 8 && seen_.size() > kAlwaysKept) {
    commit_all(false);
    forget_stacks();
  }
}

void Census::visit_waiter(jobject thread, State state, uint64_t hash_before, UnmountedWaits::Waiter waiter) {
  const hotspot::Layout& layout = host_.vm.layout();
  UnmountedWaits::Wanted wanted{.event = record::Event::kPark};
  const auto park = state == State::kWantsMonitor ? std::nullopt : parks_->look_at(thread);
  if (state == State::kWantsMonitor) {
    WaitLedger::Entry* entry = locks_.announced_by_virtual(waiter.id);
    if (entry != nullptr && entry->announced.load() >= cut_before_) return;
    const uint64_t key = entry != nullptr ? entry->key.load() : 0;
    const Address monitor = hotspot::monitor_awaited_by(layout, threads_.address_of(thread));
    wanted = {.event = record::Event::kMonitor,
              .class_name = monitor ? hotspot::class_of_monitor(layout, monitor) : "",
              .lock = {hotspot::Lock::Kind::kMonitor, monitor},
              .key = monitor.value()};
    if (!monitor) return;
    if (entry != nullptr) {
      const Seen* seen = read(thread, waiter.id);
      if (seen != nullptr && entry->key.load() == key)
        waits_->cut_announced(look_, *seen->repose, wanted.class_name, *entry);
      return;
    }
  } else if (park) {
    wanted.synchronizer = *park->lock;
    wanted.class_name = parks_->class_of(*park->lock);
    wanted.key = identity_hash(host_.jvmti, *park->lock);
    wanted.lock = {.kind = park->kind, .hash = wanted.key};
    // It has joined since. Those that it would stand for have been counted one by one.
    const auto hash = static_cast<uint32_t>(wanted.key);
    if (waiter.share > 1 && busy_locks_->visited_queue_of(thread, *park->lock, hash, kMostThreads))
      waiter.share = 1;
    if (waits_->needs_lengths() && waiter.share == 1) wanted.node = parks_->node_of(*park->lock, thread);
    busy_locks_->add(*park->lock, hash, look_.now);
  } else if (Context context; !wall_ && state != State::kInObjectWait &&
                              !locks_.synchronizers()->blocker_of(host_.jni, thread) &&
                              !host_.contexts().of_virtual(waiter.id, context)) {
    return;  // It sleeps or waits for I/O, as most do, and its stack is not needed.
  }

  Seen* seen = read(thread, waiter.id);
  if (seen == nullptr || (park && !is_still_parked(thread, *seen))) return;
  if (wanted.key == 0) {
    if (!seen->awaited) seen->awaited = finder_.find(seen->repose->stack);
    if (!seen->awaited->counts(seen->repose->in_span())) return;
    wanted.class_name = seen->awaited->class_name;
  }
  waiter.repose = seen->repose;
  waiter.has_run = hash_before != 0 && seen->hash != hash_before && !collected_;
  if (waits_->see(look_, waiter, wanted) && waits_->needs_lengths())
    unconfirmed_.push_back({waiter.id, host_.jni->NewWeakGlobalRef(thread), seen->hash});
}

// Between the reading of its lock and of its stack, a thread may have taken the lock and gone to sleep.
bool Census::is_still_parked(jobject thread, const Seen& seen) const {
  return locks_.synchronizers()->blocker_of(host_.jni, thread) &&
         hotspot::hash_frozen_frames(host_.vm.layout(), threads_.address_of(thread)) == seen.hash;
}

// Null if the thread has just been mounted.
Census::Seen* Census::read(jobject thread, uint64_t id) {
  constexpr int kAttempts = 2;
  Seen& seen = seen_[id];
  if (seen.when == look_.now) return &seen;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const auto address = [&] { return threads_.address_if_unmounted(thread); };
    const uint64_t hash = hotspot::hash_frozen_frames(host_.vm.layout(), address());
    std::optional<Context> context(std::in_place);
    if (!host_.contexts().of_virtual(id, *context)) context.reset();
    if (seen.repose == nullptr || hash != seen.hash || context != seen.repose->context) {
      stack_.note = hash == 0 ? "[not yet mounted]" : "";
      stack_.frames.clear();
      if (hash == 0 ? threads_.state_of(thread) != State::kNotYetMounted
                    : !threads_.read_stack(address, hash, stack_))
        continue;
      if (seen.repose == nullptr || seen.repose->stack.frames != stack_.frames ||
          seen.repose->context != context)
        seen = {std::make_shared<const Repose>(stack_, context)};
    }
    seen.hash = hash;
    seen.when = look_.now;
    return &seen;
  }
  return nullptr;
}

// Other threads each time, and only for their locks.
void Census::scout() {
  threads_.containers()->sample(
      kScouted, hash_word(1, look_.now) >> 32, [&](jobject thread, double /*share*/) {
        if (const auto park = parks_->look_at(thread))
          busy_locks_->add(*park->lock, identity_hash(host_.jvmti, *park->lock), look_.now);
        return true;
      });
}

void Census::confirm(uint64_t now) {
  for (const Unconfirmed& wait : unconfirmed_) {
    const LocalRef thread(host_.jni, host_.jni->NewLocalRef(wait.thread));
    if (hotspot::hash_frozen_frames(host_.vm.layout(), threads_.address_of(*thread)) == wait.hash)
      waits_->confirm(wait.id, now);
  }
  forget_unconfirmed();
}

void Census::forget_unconfirmed() {
  for (const Unconfirmed& wait : std::exchange(unconfirmed_, {})) host_.jni->DeleteWeakGlobalRef(wait.thread);
}

void Census::commit_all(bool last) {
  if (wall_) wall_->commit_all(last);
  if (waits_) waits_->commit_all();
}

void Census::forget_stacks() {
  seen_.clear();
  finder_.forget_stacks();
  if (wall_) wall_->forget_stacks();
  if (waits_) waits_->forget_stacks();
}

}  // namespace belay::sources
