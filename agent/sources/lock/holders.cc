#include "agent/sources/lock/holders.h"

#include <algorithm>

#include "agent/resident/clock.h"
#include "agent/sources/tasks.h"

namespace belay::sources {
namespace {

using hotspot::LockOwner;
using record::NoStack;

constexpr uint64_t kAskEvery = 1'000'000;
constexpr uint64_t kLongestUnanswered = resident::kNanosPerSecond;
constexpr size_t kChargesBetweenDrains = 64;

}  // namespace

uint64_t Holders::on_wait(uint64_t began, const Wait& wait) const {
  const std::optional<uint64_t> key = waiters_.load()->enter(began, wait);
  if (!key) host_.attempt_in_vain(record::Loss::kTooManyThreads, 1);
  return key.value_or(began);
}

void Holders::on_wait_over(uint64_t began) const {
  if (Waiters* waiters = waiters_.load()) waiters->leave(began);
}

Status Holders::start(const SamplingSettings& settings) {
  const auto signal = choose_signal(host_.resident, settings.wall_signal);
  if (!signal) return signal.error();
  signal_ = *signal;
  if (waiters_.load() == nullptr) waiters_.store(new Waiters);
  if (!host_.vm.layout().objects.readable && synchronizers_ == nullptr) {
    synchronizers_ = Synchronizers::learn(host_.jni, host_.jvmti);
  }
  next_tick_ = resident::now() + (kInterval / 2);
  running_.store(true);
  return Ok{};
}

void Holders::stop() {
  running_.store(false);
  for (const auto& [key, asked] : std::exchange(asked_, {})) release(asked);
  thread_objects_.clear();
  signal_ = 0;
}

void Holders::forget_waits() {
  if (Waiters* waiters = waiters_.load()) waiters->clear();
}

Report Holders::describe(Metric /*metric*/) const {
  Report report{.engine = "owner fields", .interval = kInterval};
  if (!host_.vm.layout().objects.readable && synchronizers_ == nullptr) {
    report.notes.emplace_back("This JVM does not tell who holds a java.util.concurrent lock.");
  }
  return report;
}

void Holders::tick(uint64_t now) {
  const auto ticks = static_cast<uint32_t>(1 + ((now - next_tick_) / kInterval));
  next_tick_ += ticks * kInterval;
  if (!host_.resident.faults_guarded()) return host_.attempt_in_vain(record::Loss::kHandlerDisplaced, ticks);

  const hotspot::Layout& layout = host_.vm.layout();
  const std::vector<Queue> queues = find_queues();
  const auto threads = queues.empty() ? std::vector<hotspot::JavaThread>() : host_.vm.java_threads();
  thread_objects_.expect_changes();
  size_t charged = 0;
  for (const Queue& queue : queues) {
    host_.count_attempts(uint64_t{queue.length} * ticks);
    const Holding holding = holding_of(queue.wait);
    const LockOwner& owner = holding.owner;
    const auto holder =
        std::ranges::find_if(threads, [&](const auto& one) { return owner.is(layout, one.address); });
    if (holder != threads.end()) {
      charge(*holder, queue.wait, holding.field, queue.length * ticks, now);
    } else {
      charge_nobody(owner.is_nobody() ? NoStack::kLockFree : NoStack::kUnknownHolder, queue.wait.class_name(),
                    queue.length * ticks);
    }
    if (++charged % kChargesBetweenDrains == 0) host_.outlet->drain();
  }
  release_settled(now);
}

std::vector<Holders::Queue> Holders::find_queues() const {
  const hotspot::Layout& layout = host_.vm.layout();
  std::vector<Queue> queues;
  std::map<std::pair<Address, std::string>, size_t> places;
  waiters_.load()->for_each([&](const Wait& wait) {
    const auto [place, is_new] =
        places.try_emplace({wait.lock.identity(layout), std::string(wait.class_name())}, queues.size());
    if (is_new) queues.push_back({wait});
    ++queues[place->second].length;
    return true;
  });
  return queues;
}

// A waiter's own JNI reference can go at any time, so an opaque lock is reached through the waiter's Thread.
Holders::Holding Holders::holding_of(const Wait& wait) {
  const hotspot::Layout& layout = host_.vm.layout();
  if (!wait.lock.is_opaque(layout)) return {LockOwner::of(layout, wait.lock), {}};
  JNIEnv* jni = host_.jni;
  const auto waiter = synchronizers_ != nullptr ? host_.vm.java_thread_at(wait.waiter) : std::nullopt;
  const LocalRef thread = waiter ? thread_objects_.of(*waiter) : LocalRef();
  LocalRef lock = thread ? synchronizers_->blocker_of(jni, *thread) : LocalRef();
  if (LocalRef outer = lock ? synchronizers_->lock_of_condition(jni, *lock) : LocalRef())
    lock = std::move(outer);
  if (!lock || identity_hash(host_.jvmti, *lock) != wait.lock.hash) return {};

  // The first load also brings the field up to date, so that its bits are those that the owner would write.
  const LocalRef owner = synchronizers_->owner_of(jni, *lock);
  if (!owner) return {LockOwner::none_named(wait.lock.kind), {}};
  const auto field = hotspot::OwnerField::of(layout, Address::of(*lock));
  const bool held_still =
      jni->IsSameObject(*owner, *synchronizers_->owner_of(jni, *lock)) == JNI_TRUE && field.unchanged(layout);
  const auto holder = host_.vm.java_thread_of(jni, *owner);
  if (!holder) return {};
  return {LockOwner::thread(holder->address), held_still ? field : hotspot::OwnerField()};
}

void Holders::charge(const hotspot::JavaThread& holder, const Wait& wait, hotspot::OwnerField field,
                     uint32_t count, uint64_t now) {
  const auto still_holds = [&] { return holding_of(wait).owner.is(host_.vm.layout(), holder.address); };
  const uint64_t cpu_time = resident::read_clock(cpu_clock_of(holder.id));
  Context context;
  const bool has_context = host_.contexts().of_thread(holder.id, holder.address, context);
  if (still_holds() && reader_.read(holder.id, holder.address, cpu_time) && still_holds()) {
    host_.record_stopped(sample_of(wait.class_name(), count), holder.id, reader_.stack(),
                         has_context ? &context : nullptr);
  } else {
    ask(holder.id, wait, field, count, now);
  }
}

void Holders::charge_nobody(NoStack reason, std::string_view class_name, uint32_t count) const {
  host_.record_without_stack(sample_of(class_name, count), 0, reason);
}

void Holders::ask(pid_t thread, const Wait& wait, hotspot::OwnerField field, uint32_t count, uint64_t now) {
  const AskedKey key(thread, wait.lock.identity(host_.vm.layout()));
  auto asked = asked_.find(key);
  if (asked == asked_.end()) {
    auto* free = std::ranges::find_if(requests_, [](const Request& request) { return request.thread == 0; });
    auto timer = free == requests_.end() ? std::nullopt : CpuTimer::create(thread, signal_, free);
    if (!timer) return charge_nobody(NoStack::kUnknownHolder, wait.class_name(), count);
    free->lock.store(key.second);
    free->owner_bits.store(0);
    free->thread.store(thread);
    timer->set(CpuTimer::kSoonest, kAskEvery);
    asked = asked_.emplace(key, Asked{free, *std::move(timer), std::string(wait.class_name()), now}).first;
  }
  if (field.address) {
    asked->second.request->owner_field.store(field.address);
    asked->second.request->owner_bits.store(field.bits);
  }
  if ((asked->second.request->owed.fetch_add(count) & kSampleBits) == 0) asked->second.since = now;
}

void Holders::release(const Asked& asked) const {
  std::atomic<uint64_t>& owed = asked.request->owed;
  const auto unanswered = static_cast<uint32_t>(owed.exchange((owed.load() | kSampleBits) + 1));
  asked.request->thread.store(0);
  if (unanswered != 0) charge_nobody(NoStack::kUnknownHolder, asked.class_name, unanswered);
}

void Holders::release_settled(uint64_t now) {
  std::erase_if(asked_, [&](const auto& entry) {
    const Asked& asked = entry.second;
    const bool settled =
        (asked.request->owed.load() & kSampleBits) == 0 || now - asked.since > kLongestUnanswered;
    if (settled) release(asked);
    return settled;
  });
}

}  // namespace belay::sources
