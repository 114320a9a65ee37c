#include "agent/sources/holders.h"

#include <algorithm>

#include "agent/resident/clock.h"
#include "agent/sources/signal_choice.h"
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

Status Holders::start(const HoldersPlan& plan) {
  const auto signal = choose_signal(host_.resident, plan.signal);
  if (!signal) return signal.error();
  signal_ = *signal;
  if (waiters_.load() == nullptr) waiters_.store(new Waiters);
  for (const hotspot::JavaThread& thread : host_.vm.java_threads()) {
    const auto awaited = hotspot::Lock::awaited_monitor(host_.vm.layout(), thread.address);
    if (awaited.kind == hotspot::Lock::Kind::kMonitor) earlier_[thread.address] = awaited.address;
  }
  next_tick_ = resident::now() + (kInterval / 2);
  running_.store(true);
  return Ok{};
}

void Holders::stop() {
  running_.store(false);
  for (const auto& [key, asked] : std::exchange(asked_, {})) release(asked);
  earlier_.clear();
  signal_ = 0;
}

void Holders::forget_waits() {
  if (Waiters* waiters = waiters_.load()) waiters->clear();
}

Report Holders::report() const {
  Report report{.engine = "owner fields"};
  if (!host_.vm.layout().objects.readable) {
    report.notes.emplace_back(
        "This collector moves objects concurrently, so the holders of java.util.concurrent locks, and of "
        "some monitors, are unknown.");
  }
  return report;
}

void Holders::tick(uint64_t now, const std::function<void()>& make_room) {
  const auto ticks = static_cast<uint32_t>(1 + ((now - next_tick_) / kInterval));
  next_tick_ += ticks * kInterval;
  if (!host_.resident.faults_guarded()) return host_.attempt_in_vain(record::Loss::kHandlerDisplaced, ticks);

  const hotspot::Layout& layout = host_.vm.layout();
  const std::vector<Queue> queues = find_queues();
  const auto threads = queues.empty() ? std::vector<hotspot::JavaThread>() : host_.vm.java_threads();
  size_t charged = 0;
  for (const Queue& queue : queues) {
    host_.count_attempts(uint64_t{queue.length} * ticks);
    const auto owner = LockOwner::of(layout, queue.wait.lock);
    const auto holder =
        std::ranges::find_if(threads, [&](const auto& one) { return owner.is(layout, one.address); });
    if (holder != threads.end()) {
      charge(*holder, queue.wait, queue.length * ticks, now);
    } else {
      charge_nobody(owner.is_nobody() ? NoStack::kLockFree : NoStack::kUnknownHolder, queue.wait.class_name(),
                    queue.length * ticks);
    }
    if (++charged % kChargesBetweenDrains == 0) make_room();
  }
  release_settled(now);
}

std::vector<Holders::Queue> Holders::find_queues() {
  const hotspot::Layout& layout = host_.vm.layout();
  std::vector<Queue> queues;
  std::map<std::pair<Address, std::string>, size_t> places;
  const auto add = [&](const Wait& wait) {
    const auto [place, is_new] =
        places.try_emplace({wait.lock.identity(layout), std::string(wait.class_name())}, queues.size());
    if (is_new) queues.push_back({wait});
    ++queues[place->second].length;
  };
  waiters_.load()->for_each([&](const Wait& wait) {
    earlier_.erase(wait.waiter);
    add(wait);
    return true;
  });
  std::erase_if(earlier_, [&](const auto& entry) {
    const auto& [thread, monitor] = entry;
    return !host_.vm.java_thread_at(thread) ||
           hotspot::Lock::awaited_monitor(layout, thread).address != monitor;
  });
  for (const auto& [thread, monitor] : earlier_) add({{hotspot::Lock::Kind::kMonitor, monitor}, ""});
  return queues;
}

void Holders::charge(const hotspot::JavaThread& holder, const Wait& wait, uint32_t count, uint64_t now) {
  const hotspot::Layout& layout = host_.vm.layout();
  const auto still_holds = [&] { return LockOwner::of(layout, wait.lock).is(layout, holder.address); };
  const uint64_t cpu_time = resident::read_clock(cpu_clock_of(holder.id));
  resident::ThreadContext context{};
  const bool has_context = host_.resident.get_context(holder.id, &context);
  if (still_holds() && reader_.read(holder.id, holder.address, cpu_time) && still_holds()) {
    host_.record_stopped(sample_of(wait.class_name(), count), holder.id, reader_.stack(),
                         has_context ? &context : nullptr);
  } else {
    ask(holder.id, wait, count, now);
  }
}

void Holders::charge_nobody(NoStack reason, std::string_view class_name, uint32_t count) const {
  host_.record_stopped(sample_of(class_name, count), 0,
                       {.frames = {record::Frame::in_place_of_stack(reason)}}, nullptr);
}

void Holders::ask(pid_t thread, const Wait& wait, uint32_t count, uint64_t now) {
  const AskedKey key(thread, wait.lock.identity(host_.vm.layout()));
  auto asked = asked_.find(key);
  if (asked == asked_.end()) {
    auto* free = std::ranges::find_if(requests_, [](const Request& request) { return request.thread == 0; });
    auto timer = free == requests_.end() ? std::nullopt : CpuTimer::create(thread, signal_, free);
    if (!timer) return charge_nobody(NoStack::kUnknownHolder, wait.class_name(), count);
    free->lock.store(key.second);
    free->is_earlier.store(wait.class_name().empty());
    free->thread.store(thread);
    timer->set(CpuTimer::kSoonest, kAskEvery);
    asked = asked_.emplace(key, Asked{free, *std::move(timer), std::string(wait.class_name()), now}).first;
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
