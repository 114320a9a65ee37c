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
// A virtual thread that has not answered by then has probably left the carrier that was asked.
constexpr uint64_t kLongestOnOneCarrier = 20'000'000;
constexpr size_t kChargesBetweenDrains = 64;

}  // namespace

uint64_t Holders::on_wait(uint64_t began, const Wait& wait) const {
  const std::optional<uint64_t> key = try_on_wait(began, wait);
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
  interval_start_ = resident::now();
  running_.store(true);
  return Ok{};
}

void Holders::stop() {
  running_.store(false);
  for (const auto& [key, asked] : std::exchange(asked_, {})) release(key, asked);
  give_up_postponed(kNever);
  unmounted_.forget();
  signal_ = 0;
}

void Holders::forget_waits() {
  if (Waiters* waiters = waiters_.load()) waiters->clear();
}

Report Holders::describe(Metric /*metric*/) const {
  Report report{.engine = "owner fields", .interval = kInterval};
  if (!host_.vm.layout().objects.known) {
    report.notes.emplace_back("This JVM does not tell who holds a java.util.concurrent lock.");
  }
  return report;
}

uint64_t Holders::tick_after(uint64_t intervals) const {
  const uint64_t start = interval_start_ + (intervals * kInterval);
  return start + (hash_word(0, start) % kInterval);
}

void Holders::tick(uint64_t now) {
  auto ticks = static_cast<uint32_t>((now - interval_start_) / kInterval);
  if (tick_after(ticks) <= now) ++ticks;
  interval_start_ += ticks * kInterval;
  if (!host_.resident.faults_guarded()) return host_.attempt_in_vain(record::Loss::kHandlerDisplaced, ticks);
  charge(find_queues(ticks), now);
  release_settled(now);
  give_up_postponed(now - kLongestUnanswered);
}

std::vector<Holders::Queue> Holders::find_queues(uint32_t ticks) const {
  const hotspot::Layout& layout = host_.vm.layout();
  std::vector<Queue> queues;
  std::map<LockKey, size_t> places;
  waiters_.load()->for_each([&](const Wait& wait) {
    if (wait.charged_by_look != 0) return true;
    const auto [place, is_new] =
        places.try_emplace({wait.lock.identity(layout), std::string(wait.class_name())}, queues.size());
    if (is_new) queues.push_back({wait});
    queues[place->second].strands.push_back(wait.strand);
    queues[place->second].samples += ticks;
    return true;
  });
  return queues;
}

void Holders::charge(const std::vector<Queue>& queues, uint64_t now) {
  const auto threads = queues.empty() ? std::vector<hotspot::JavaThread>() : host_.vm.java_threads();
  size_t charged = 0;
  for (const Queue& queue : queues) {
    host_.count_attempts(queue.samples);
    charge_holder(queue, threads, now);
    if (++charged % kChargesBetweenDrains == 0) host_.outlet->drain();
  }
}

void Holders::charge_holder(const Queue& queue, const std::vector<hotspot::JavaThread>& threads,
                            uint64_t now) {
  // A virtual thread can be caught between a carrier and the heap.
  constexpr int kAttempts = 3;
  using Outcome = UnmountedHolders::Outcome;
  const hotspot::Layout& layout = host_.vm.layout();
  const hotspot::Lock& lock = queue.wait.lock;
  LockOwner owner;
  for (int attempt = 0; attempt < kAttempts && !owner.is_nobody(); ++attempt) {
    owner = LockOwner::of(layout, lock);
    const auto holder =
        std::ranges::find_if(threads, [&](const auto& one) { return owner.is(layout, one.address); });
    if (holder != threads.end()) return charge_thread(*holder, queue, now);
    const Outcome outcome = unmounted_.read(lock, owner);
    if (outcome == Outcome::kRead) {
      return charge_stack(queue, with_postponed(queue), record::kUnmountedThreads, unmounted_.stack(),
                          unmounted_.context());
    }
    if (outcome == Outcome::kTryLater || (outcome == Outcome::kMoving && attempt + 1 == kAttempts))
      return postpone({lock.identity(layout), std::string(queue.wait.class_name())}, queue.samples, now);
  }
  charge_nobody(owner.is_nobody() ? NoStack::kLockFree : NoStack::kUnknownHolder, queue.wait.class_name(),
                queue.samples);
}

void Holders::charge_thread(const hotspot::JavaThread& holder, const Queue& queue, uint64_t now) {
  const hotspot::Layout& layout = host_.vm.layout();
  const auto still_holds = [&] { return LockOwner::of(layout, queue.wait.lock).is(layout, holder.address); };
  const uint64_t cpu_time = resident::read_clock(cpu_clock_of(holder.id));
  const uint64_t mounted = hotspot::mounted_id(layout, holder.address);
  const uint32_t samples = mounted != 0 ? with_postponed(queue) : queue.samples;
  if (still_holds() && reader_.read(holder.id, holder.address, cpu_time) && still_holds() &&
      hotspot::mounted_id(layout, holder.address) == mounted) {
    charge_stack(queue, samples, holder.id, reader_.stack(), reader_.context());
  } else {
    ask(holder.id, mounted != 0, queue.wait, samples, now);
  }
}

// A sample has the strand of a waiter, so that a span can tell who held it up. A few waiters stand for all.
void Holders::charge_stack(const Queue& queue, uint32_t samples, pid_t holder,
                           const capture::StoppedStack& stack, const Context* context) const {
  constexpr size_t kMostStrands = 4;
  const size_t waiters = queue.strands.size();
  const size_t chosen = std::min({waiters, kMostStrands, size_t{samples}});
  const size_t first = hash_word(0, resident::now()) % waiters;
  std::map<uint32_t, uint32_t> counts;
  for (size_t i = 0; i < chosen; ++i)
    counts[queue.strands[(first + (i * waiters / chosen)) % waiters]] += (samples + i) / chosen;
  for (const auto& [strand, count] : counts) {
    Context of_sample = context != nullptr ? *context : Context();
    of_sample.strand = strand;
    host_.record_stopped(sample_of(queue.wait.class_name(), count), holder, stack,
                         context != nullptr || strand != 0 ? &of_sample : nullptr);
  }
}

void Holders::postpone(const LockKey& lock, uint32_t samples, uint64_t now) {
  postponed_.try_emplace(lock, 0, now).first->second.samples += samples;
}

uint32_t Holders::with_postponed(const Queue& queue) {
  const auto earlier =
      postponed_.extract({queue.wait.lock.identity(host_.vm.layout()), std::string(queue.wait.class_name())});
  return queue.samples + (earlier ? earlier.mapped().samples : 0);
}

void Holders::give_up_postponed(uint64_t older_than) {
  std::erase_if(postponed_, [&](const auto& entry) {
    const bool given_up = entry.second.since < older_than;
    if (given_up) charge_nobody(NoStack::kUnknownHolder, entry.first.second, entry.second.samples);
    return given_up;
  });
}

void Holders::charge_nobody(NoStack reason, std::string_view class_name, uint32_t count) const {
  host_.record_without_stack(sample_of(class_name, count), 0, reason);
}

void Holders::ask(pid_t thread, bool is_virtual, const Wait& wait, uint32_t count, uint64_t now) {
  const AskedKey key(thread, wait.lock.identity(host_.vm.layout()));
  auto asked = asked_.find(key);
  if (asked == asked_.end()) {
    auto* free = std::ranges::find_if(requests_, [](const Request& request) { return request.thread == 0; });
    auto timer = free == requests_.end() ? std::nullopt : CpuTimer::create(thread, signal_, free);
    if (!timer) return charge_nobody(NoStack::kUnknownHolder, wait.class_name(), count);
    free->lock.store(key.second);
    free->thread.store(thread);
    timer->set(CpuTimer::kSoonest, kAskEvery);
    asked =
        asked_.emplace(key, Asked{free, *std::move(timer), std::string(wait.class_name()), now, is_virtual})
            .first;
  }
  if ((asked->second.request->owed.fetch_add(count) & kSampleBits) == 0) asked->second.since = now;
}

void Holders::release(const AskedKey& key, const Asked& asked) {
  std::atomic<uint64_t>& owed = asked.request->owed;
  const auto unanswered = static_cast<uint32_t>(owed.exchange((owed.load() | kSampleBits) + 1));
  asked.request->thread.store(0);
  if (unanswered == 0) return;
  if (asked.is_virtual) return postpone({key.second, asked.class_name}, unanswered, asked.since);
  charge_nobody(NoStack::kUnknownHolder, asked.class_name, unanswered);
}

void Holders::release_settled(uint64_t now) {
  std::erase_if(asked_, [&](const auto& entry) {
    const Asked& asked = entry.second;
    const bool settled = (asked.request->owed.load() & kSampleBits) == 0 ||
                         now - asked.since > (asked.is_virtual ? kLongestOnOneCarrier : kLongestUnanswered);
    if (settled) release(entry.first, asked);
    return settled;
  });
}

}  // namespace belay::sources
