#include "agent/sources/lock/wait_survey.h"

#include "agent/hotspot/walk/blocked_frames.h"
#include "agent/resident/clock.h"
#include "agent/sources/jvm_handles.h"
#include "agent/sources/tasks.h"

namespace belay::sources {
namespace {

// Nothing else tells one of some waits from the next.
uint64_t cpu_time_of(const hotspot::JavaThread& thread) {
  return resident::read_clock(cpu_clock_of(thread.id));
}

}  // namespace

WaitSurvey::WaitSurvey(const Host& host, const Synchronizers* synchronizers, VirtualThreads& virtual_threads)
    : host_(host), synchronizers_(synchronizers), virtual_threads_(virtual_threads) {
  if (synchronizers != nullptr) parks_.emplace(host, *synchronizers);
}

void WaitSurvey::end_round(size_t threads) {
  if (verdicts_.size() > 2 * threads) verdicts_.clear();
  objects_.expect_changes();
  if (parks_) parks_->end_round();
}

std::optional<Sighting> WaitSurvey::look_at(const hotspot::JavaThread& thread) {
  if (thread.state != hotspot::ThreadState::kBlocked) return std::nullopt;
  const hotspot::Layout::Monitor& fields = host_.vm.layout().monitor;
  const auto monitor_in = [&](int field) {
    return field == hotspot::kAbsent ? Address() : hotspot::Reader<SafeAccess>().word(thread.address + field);
  };
  if (const Address monitor = monitor_in(fields.pending)) {
    return Sighting{
        .way = Sighting::Way::kEntering, .thread = thread, .monitor = monitor, .identity = monitor.value()};
  }
  const LocalRef object = parks_ ? objects_.of(thread) : LocalRef();
  if (!object) return std::nullopt;
  const jint state = synchronizers_->state_of(host_.jni, *object);
  if ((state & JVMTI_THREAD_STATE_PARKED) != 0) return look_at_park(thread, *object);
  const Address monitor = monitor_in(fields.waiting);
  if (!monitor) return std::nullopt;

  // The notifier sets this state. So does a thread whose wait has timed out, but then its monitor is pending.
  if ((state & JVMTI_THREAD_STATE_BLOCKED_ON_MONITOR_ENTER) == 0) return look_at_stack(thread);
  if (monitor_in(fields.pending)) return std::nullopt;
  return Sighting{
      .way = Sighting::Way::kNotified, .thread = thread, .monitor = monitor, .identity = cpu_time_of(thread)};
}

std::optional<Sighting> WaitSurvey::look_at_park(const hotspot::JavaThread& thread, jobject object) {
  const LocalRef mounted = virtual_threads_.mounted_on(thread.address, object);
  if (mounted) object = *mounted;
  auto park = parks_->look_at(object);
  if (!park) return look_at_stack(thread);
  const uint32_t identity =
      park->signalled ? parks_->node_of(*park->lock, object) : identity_hash(host_.jvmti, *park->lock);
  return Sighting{.way = park->signalled ? Sighting::Way::kSignalled : Sighting::Way::kParked,
                  .thread = thread,
                  .kind = park->kind,
                  .lock = std::move(park->lock),
                  .identity = identity};
}

// Most threads that come here are idle, and are not walked again while they stay so.
std::optional<Sighting> WaitSurvey::look_at_stack(const hotspot::JavaThread& thread) {
  const auto hash = [&] { return hotspot::hash_youngest_frames(host_.vm.layout(), thread.address); };
  Verdict& verdict = verdicts_[thread.id];
  if (const uint64_t before = hash(); before != verdict.hash) {
    const bool read =
        before != 0 && host_.capture.read_stopped(thread.address, {}, {}, stack_) && hash() == before;
    verdict = read ? Verdict{before, finder_.find(stack_)} : Verdict();
  }
  if (verdict.awaited.class_name.empty()) return std::nullopt;
  Context context;
  if (!verdict.awaited.counts(host_.contexts().of_thread(thread.id, thread.address, context) &&
                              context.in_span))
    return std::nullopt;
  return Sighting{.way = Sighting::Way::kAwaiting,
                  .thread = thread,
                  .awaited = verdict.awaited.class_name,
                  .identity = cpu_time_of(thread)};
}

std::string WaitSurvey::class_of(const Sighting& sighting) const {
  if (sighting.is_for_monitor()) return hotspot::class_of_monitor(host_.vm.layout(), sighting.monitor);
  return sighting.lock ? parks_->class_of(*sighting.lock) : sighting.awaited;
}

}  // namespace belay::sources
