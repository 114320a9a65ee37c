#include "agent/sources/lock/locks.h"

#include <algorithm>

#include "agent/resident/clock.h"
#include "agent/sources/jvm_handles.h"

namespace belay::sources {
namespace {

// A park that times out this soon is never split between two profiles.
constexpr uint64_t kBriefTimeout = 1'000'000;

void announce(WaitLedger::Entry& entry, uint64_t key, uint64_t began, uint64_t counted, bool ends_soon) {
  entry.key.store(key, std::memory_order_relaxed);
  entry.began.store(began, std::memory_order_relaxed);
  entry.ends_soon.store(ends_soon, std::memory_order_relaxed);
  entry.node.store(0, std::memory_order_relaxed);
  entry.announced.store(counted, std::memory_order_release);  // Acquired by the WaitWatch.
}

}  // namespace

// JVMTI's own thread-local storage would stop every virtual thread from mounting, each time it is used.
void Locks::on_monitor_wait(JNIEnv* jni, jobject monitor) const {
  if (!has_wait_key_.load()) return;
  const Address self = java_thread_of(jni);
  if (const uint64_t id = movable_thread_on(self)) return on_movable_wait(jni, monitor, id);
  const bool started = started_at_.load() != 0;
  uint64_t key = resident::now();
  if (started && holders_.running() && host_.resident.faults_guarded())
    key = holders_.on_wait(key,
                           wait_for(jni, hotspot::Lock::awaited_monitor(host_.vm.layout(), self), monitor));
  pthread_setspecific(wait_key_, reinterpret_cast<void*>(key));
  if (WaitLedger::Entry* entry = started ? ledger_.load()->find_or_add(self) : nullptr) {
    announce(*entry, key, key, key, false);
  }
  if (started && early_walks_.load()->is_worthwhile(key))
    early_walks_.load()->walk(host_, key, ClassName(host_.jvmti, jni->GetObjectClass(monitor)).view());
}

void Locks::on_monitor_entered(JNIEnv* jni, jobject monitor) const {
  if (!has_wait_key_.load()) return;
  const Address self = java_thread_of(jni);
  if (const uint64_t id = movable_thread_on(self)) return on_movable_entered(jni, monitor, id);
  void* kept = pthread_getspecific(wait_key_);
  // Without a time, the wait began before the session.
  const uint64_t key = kept != nullptr ? reinterpret_cast<uint64_t>(kept) : kLongAgo;
  if (kept != nullptr) {
    holders_.on_wait_over(key);
    pthread_setspecific(wait_key_, nullptr);
  }
  const uint64_t started_at = started_at_.load();
  if (started_at == 0) return;
  const Ended wait = end_wait(ledger_.load()->find(self), key, started_at);
  EarlyWalks& early = *early_walks_.load();
  if (early.finish(host_, key, sample_of(record::Event::kMonitor, wait)) ||
      record(jni, record::Event::kMonitor, monitor, wait))
    early.on_recorded(wait.now - wait.began, wait.now);

  // A thread locks its own Thread object after the JVM has reported its end, when it has no Java frame left.
  // Its own JavaThread cannot fault, and asking whether faults are guarded would lengthen its hold on the
  // lock.
  const auto java = host_.vm.java_thread_at(self);
  if (java && !java->has_anchor) ledger_.load()->remove(self);
}

// A thread that wakes to find the lock taken again parks again, with the same node in the lock's queue.
uint64_t Locks::on_parking(JNIEnv* jni, uint64_t timeout) const {
  if (started_at_.load() == 0) return resident::now();
  uint64_t key = resident::now();
  WaitLedger::Entry* entry = ledger_.load()->find_or_add(java_thread_of(jni));
  const uint32_t last_node = entry != nullptr ? entry->node.load(std::memory_order_relaxed) : 0;
  const Park park = last_node != 0 || holders_.running() ? park_of(jni) : Park();
  const bool resumes = last_node != 0 && park.blocker != nullptr && queue_node(jni, park) == last_node;
  if (park.blocker != nullptr && holders_.running()) key = tell_holders(jni, park, key);
  if (entry == nullptr) return key;
  const bool ends_soon = timeout != 0 && timeout <= kBriefTimeout;
  announce(*entry, key, resumes ? entry->began.load() : key, resumes ? entry->resume_from.load() : key,
           ends_soon);
  return key;
}

void Locks::on_unparked(JNIEnv* jni, uint64_t parked_at) const {
  holders_.on_wait_over(parked_at);
  const uint64_t started_at = started_at_.load();
  if (started_at == 0) return;
  WaitLedger::Entry* entry = ledger_.load()->find_or_add(java_thread_of(jni));
  const Ended wait = end_wait(entry, parked_at, started_at);
  const Park park = park_of(jni);
  if (park.blocker == nullptr || !synchronizers_.load()->kind_of(jni, park.blocker)) return;
  const bool recorded = record(jni, record::Event::kPark, park.blocker, wait);
  if (entry == nullptr) return;
  entry->began.store(wait.began, std::memory_order_relaxed);
  entry->resume_from.store(recorded ? wait.now : wait.counted, std::memory_order_relaxed);
  entry->node.store(queue_node(jni, park), std::memory_order_relaxed);
}

void Locks::on_java_thread(JNIEnv* jni, bool started) {
  if (WaitLedger* ledger = started ? nullptr : ledger_.load()) ledger->remove(java_thread_of(jni));
}

// From JDK 24, a virtual thread may enter a monitor on another carrier than the one where it began to wait.
uint64_t Locks::movable_thread_on(Address self) const {
  if (virtual_ledger_.load() == nullptr) return 0;
  const hotspot::Layout& layout = host_.vm.layout();
  return layout.keeps_mounted_id() || host_.resident.faults_guarded() ? hotspot::mounted_id(layout, self) : 0;
}

// A wait for which there is no room stays unannounced, and the worker's looks count it.
void Locks::on_movable_wait(JNIEnv* jni, jobject monitor, uint64_t id) const {
  WaitLedger::Entry* entry =
      started_at_.load() != 0 ? virtual_ledger_.load()->find_or_add(Address(id)) : nullptr;
  if (entry == nullptr) return;
  std::optional<uint64_t> key = resident::now();
  if (holders_.running() && host_.resident.faults_guarded()) {
    const hotspot::Lock lock = hotspot::Lock::awaited_monitor(host_.vm.layout(), java_thread_of(jni));
    key = holders_.try_on_wait(*key, wait_for(jni, lock, monitor));
  }
  key ? announce(*entry, *key, *key, *key, false) : virtual_ledger_.load()->remove(Address(id));
}

// One that was notified, or began to wait before the session, has announced nothing.
void Locks::on_movable_entered(JNIEnv* jni, jobject monitor, uint64_t id) const {
  WaitLedger::Entry* entry = virtual_ledger_.load()->find(Address(id));
  if (entry == nullptr) return;
  const uint64_t key = entry->key.load();
  const uint64_t started_at = started_at_.load();
  const Ended wait = end_wait(entry, key, started_at);
  virtual_ledger_.load()->remove(Address(id));
  holders_.on_wait_over(key);
  if (started_at != 0) record(jni, record::Event::kMonitor, monitor, wait);
}

Wait Locks::wait_for(JNIEnv* jni, hotspot::Lock lock, jobject object) const {
  Context context;
  const bool has_context = host_.contexts().of_thread(0, java_thread_of(jni), context);
  return {lock, ClassName(host_.jvmti, jni->GetObjectClass(object)).view(), has_context ? context.strand : 0};
}

Locks::Park Locks::park_of(JNIEnv* jni) const {
  const Synchronizers* synchronizers = synchronizers_.load();
  jthread thread = nullptr;
  if (synchronizers == nullptr || jni->ExceptionCheck() == JNI_TRUE ||
      host_.jvmti->GetCurrentThread(&thread) != JVMTI_ERROR_NONE || thread == nullptr) {
    return {};
  }
  return {thread, synchronizers->blocker_of(jni, thread).release()};
}

uint32_t Locks::queue_node(JNIEnv* jni, const Park& park) const {
  return identity_hash(host_.jvmti, *synchronizers_.load()->node_if_first(jni, park.blocker, park.thread));
}

uint64_t Locks::tell_holders(JNIEnv* jni, const Park& park, uint64_t began) const {
  const auto kind = synchronizers_.load()->kind_of(jni, park.blocker);
  if (!kind || !host_.resident.faults_guarded()) return began;
  return holders_.on_wait(began, wait_for(jni,
                                          {.kind = *kind,
                                           .waiter = java_thread_of(jni),
                                           .hash = identity_hash(host_.jvmti, park.blocker)},
                                          park.blocker));
}

// Only the part inside this session is left to count, less what the worker has taken.
Locks::Ended Locks::end_wait(WaitLedger::Entry* entry, uint64_t key, uint64_t started_at) const {
  uint64_t began = key;
  uint64_t counted = key;
  if (entry != nullptr && key >= started_at && entry->key.load(std::memory_order_relaxed) == key) {
    began = entry->began.load(std::memory_order_relaxed);
    const uint64_t announced = entry->announced.exchange(0);
    if (announced != 0) counted = announced;
  } else if (entry != nullptr) {
    counted = std::max(key, entry->adopted.exchange(0));
  }
  return {.began = began, .counted = std::max(counted, started_at), .now = resident::now()};
}

std::optional<capture::Sample> Locks::sample_of(record::Event event, const Ended& wait) const {
  if (wait.now - wait.began < threshold_.load()) return std::nullopt;
  return capture::Sample{.event = event,
                         .time = wait.counted,
                         .weight = wait.now - wait.counted,
                         .detail = wait.now - wait.began};
}

bool Locks::record(JNIEnv* jni, record::Event event, jobject lock, const Ended& wait) const {
  std::optional<capture::Sample> sample = sample_of(event, wait);
  if (!sample) return false;
  const ClassName name(host_.jvmti, jni->GetObjectClass(lock));
  sample->class_name = name.view();
  host_.record_in_callback(*sample);
  return true;
}

Status Locks::start(const SamplingSettings& settings) {
  holders_.forget_waits();
  jvmtiCapabilities capabilities{};
  capabilities.can_generate_monitor_events = 1;
  if (host_.jvmti->AddCapabilities(&capabilities) != JVMTI_ERROR_NONE) {
    return Error{"This JVM does not report contended monitors"};
  }
  if (!has_wait_key_.load() && pthread_key_create(&wait_key_, nullptr) != 0)
    return Error{"This process has no pthread key to spare, which `lock` needs"};
  has_wait_key_.store(true);
  if (ledger_.load() == nullptr) ledger_.store(new WaitLedger);
  if (early_walks_.load() == nullptr) early_walks_.store(new EarlyWalks);
  ledger_.load()->remove_if([&](Address thread) { return !host_.vm.java_thread_at(thread); });
  if (virtual_ledger_.load() != nullptr) {
    virtual_ledger_.load()->remove_if([](Address) { return true; });
  } else if (host_.vm.layout().monitor.owner_id != hotspot::kAbsent) {
    virtual_ledger_.store(new WaitLedger);
  }
  if (synchronizers_.load() == nullptr)
    synchronizers_.store(Synchronizers::learn(host_.jni, host_.jvmti).release());
  report_ = {.engine = "jvmti"};
  if (synchronizers_.load() == nullptr) {
    report_.fallback = "monitors only, because java.util.concurrent is not as expected";
  } else if (const char* failure = hook_park()) {
    report_.fallback = std::string("parks are sampled, because ") + failure;
  }
  set_threshold(settings);
  host_.set_event(JVMTI_EVENT_MONITOR_CONTENDED_ENTERED, true);
  host_.set_event(JVMTI_EVENT_MONITOR_CONTENDED_ENTER, true);
  return Ok{};
}

// For the holders alone it records nothing, and only tells who waits.
void Locks::set_threshold(const SamplingSettings& settings) {
  report_.interval = settings.interval_of(Metric::kLock);
  threshold_.store(settings.has(Metric::kLock) ? report_.interval : UINT64_MAX);
}

// A new start finds the waits that are in progress, which a source that has just been turned on must count
// from now.
bool Locks::goes_on(const SamplingSettings& before, const SamplingSettings& after) {
  for (const Metric metric : {Metric::kLock, Metric::kHolders}) {
    if (after.has(metric) && !before.has(metric)) return false;
  }
  set_threshold(after);
  watch_->set_threshold(threshold_.load());
  return true;
}

const char* Locks::hook_park() {
  return host_.resident.hook_park(host_.jni, &host_, [](const void* context, jmethodID /*park*/) {
    const auto* host = static_cast<const Host*>(context);
    return reinterpret_cast<void*>(host->vm.park_function(host->jni).value());
  });
}

Status Locks::begin() {
  started_at_.store(resident::now());
  watch_.emplace(host_, holders_, virtual_threads_,
                 WaitWatch::Setup{started_at_.load(), threshold_.load(), synchronizers_.load(),
                                  ledger_.load(), virtual_ledger_.load()});
  return Ok{};
}

void Locks::stop() {
  started_at_.store(0);
  watch_.reset();
  host_.set_event(JVMTI_EVENT_MONITOR_CONTENDED_ENTER, false);
  host_.set_event(JVMTI_EVENT_MONITOR_CONTENDED_ENTERED, false);
}

}  // namespace belay::sources
