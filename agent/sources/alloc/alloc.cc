#include "agent/sources/alloc/alloc.h"

#include "agent/resident/clock.h"
#include "agent/sources/alloc/alloc_pause.h"
#include "agent/sources/alloc/tlab_stubs.h"
#include "agent/sources/jvm_handles.h"
#include "agent/sources/thread_key.h"

namespace belay::sources {
namespace {

constexpr jint kJvmDefaultInterval = 512 * 1024;

jvmtiCapabilities sampling_capability() {
  jvmtiCapabilities capabilities{};
  capabilities.can_generate_sampled_object_alloc_events = 1;
  return capabilities;
}

Steering::Sampler sampler_of(const hotspot::Vm& vm) {
  if (vm.java_version() >= 25 || vm.flag<bool>("UseTLAB") == false) return Steering::Sampler::kExact;
  return vm.java_version() == 11 ? Steering::Sampler::kForgetsSamplePoint : Steering::Sampler::kForgetsBuffer;
}

}  // namespace

Alloc::Alloc(const Host& host)
    : Source(host, {Metric::kAlloc, Metric::kLive}),
      interval_of_gap_(make_thread_key()),
      interval_(kJvmDefaultInterval),
      sampler_(sampler_of(host.vm)),
      live_(host, tlabs_),
      hooks_(host, tlabs_) {}

// The JVM draws a thread's next gap when it is born and at each sample, and a change of the interval leaves
// that gap as it is. So a sample of its choosing stands for the interval of that time. Returns it, and notes
// today's.
uint64_t Alloc::exchange_interval_of_gap() const {
  const uint64_t current = interval_.load();
  if (!interval_of_gap_) return current;
  const auto earlier_plus_one = reinterpret_cast<uintptr_t>(pthread_getspecific(*interval_of_gap_));
  pthread_setspecific(*interval_of_gap_, reinterpret_cast<void*>(current + 1));
  return earlier_plus_one == 0 ? kJvmDefaultInterval : earlier_plus_one - 1;
}

Meters* Alloc::open_meters() const {
  Meters* meters = meters_.load();
  return meters != nullptr && meters->open() ? meters : nullptr;
}

void Alloc::on_allocation(JNIEnv* jni, jobject object, jclass type, jlong signed_size) {
  const uint64_t interval_of_gap = exchange_interval_of_gap();
  Meters* meters = open_meters();
  if (meters == nullptr) return;
  const auto size = static_cast<uint64_t>(signed_size);
  const uint64_t time = resident::now();
  const hotspot::JavaThread thread = calling_thread(host_.vm);
  Meter* meter = meters->find(thread);
  const std::optional<Tlab> tlab =
      meter != nullptr && tlabs_.has_sampler_gap() ? tlabs_.read(thread.address) : std::nullopt;
  uint64_t weight = 0;
  uint32_t count = 1;
  if (tlab) {
    const Steering steering{interval_.load(), sampler_, stride_.load()};
    const Steering::Turn turn =
        steering.on_object(*meter, *tlab, size, hash_word(hash_word(0, time), thread.id));
    tlabs_.set_sampler_gap(thread.address, turn.gap);
    weight = turn.weight;
    count = turn.count;
  } else {
    weight = bytes_stood_for(size, interval_of_gap);
  }
  if (weight == 0) return;
  const ClassName name(host_.jvmti, type);
  host_.record_in_callback({.event = record::Event::kAlloc,
                            .time = time,
                            .weight = weight,
                            .detail = size,
                            .count = count,
                            .live_slot = tracking_.load() ? live_.track(jni, object, time) : uint16_t{0},
                            .class_name = name.view()});
  if (meter != nullptr) meter->sampled += weight;
}

void Alloc::on_java_thread(JNIEnv* /*jni*/, bool started) {
  if (started) exchange_interval_of_gap();
  Meters* meters = open_meters();
  if (meters == nullptr) return;
  const hotspot::JavaThread thread = calling_thread(host_.vm);
  if (!thread.address) return;
  if (!started) {
    meters->end(thread, tlabs_.read(thread.address).value_or(Tlab{}).allocated);
  } else if (meters->find(thread) == nullptr) {
    add_meter(*meters, thread, false);
  }
}

// In the pause, or on the thread itself. One that attaches has a buffer already, whose rest will count as
// missed.
void Alloc::add_meter(Meters& meters, const hotspot::JavaThread& thread, bool in_pause) const {
  if (!has_sampler() && in_pause) tlabs_.give_up_if_filled(thread.address);
  const std::optional<Tlab> tlab = tlabs_.read(thread.address);
  if (!tlab) return;
  const bool steered = tlabs_.has_sampler_gap();
  const Frontier frontier =
      steered || !has_sampler() ? Frontier{.position = tlab->allocated} : Frontier::left_to_jvm();
  Meter* meter = meters.add(thread, tlab->allocated, frontier);
  if (meter == nullptr) return;
  meter->buffer_end += tlab->free;
  if (steered) tlabs_.set_sampler_gap(thread.address, 1);
  if (steered && in_pause) tlabs_.put_sample_point_at_top(thread.address);
}

Status Alloc::prepare() {
  if (meters_.load() != nullptr) return Ok{};
  const Result<Tlabs> tlabs = Tlabs::find(host_.vm);
  if (!tlabs) return tlabs.error();
  tlabs_ = *tlabs;
  meters_.store(new Meters);
  return Ok{};
}

// On JDK 8, `all` means all that there is. Only asking for live objects alone is refused.
Status Alloc::check(const SamplingSettings& settings) const {
  if (has_sampler() || settings.sole_event != Metric::kLive) return Ok{};
  return Error{"live needs JDK 11 or later, whose sampler hands over the objects"};
}

Status Alloc::start(const SamplingSettings& settings) {
  const uint64_t interval = settings.interval_of(Metric::kAlloc);
  const bool live = settings.has(Metric::kLive);
  if (Status prepared = prepare(); !prepared) return prepared;
  if (!has_sampler()) {
    interval_.store(interval);
    return hooks_.start(interval, *meters_.load());
  }
  jvmtiCapabilities capabilities = sampling_capability();
  capabilities.can_generate_garbage_collection_events = live ? 1 : 0;
  if (host_.jvmti->AddCapabilities(&capabilities) != JVMTI_ERROR_NONE) {
    return Error{
        "Allocations cannot be sampled: another agent in this JVM holds the capability "
        "can_generate_sampled_object_alloc_events, and the JVM grants it to only one"};
  }
  interval_.store(interval);
  if (live) host_.set_event(JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, true);
  if (live) live_.start();
  tracking_.store(live);
  host_.jvmti->SetHeapSamplingInterval(static_cast<jint>(interval));
  host_.set_event(JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, true);
  return Ok{};
}

// A thread that is announced before the meters open is on the JVM's list by then.
Status Alloc::begin() {
  Meters& meters = *meters_.load();
  meters.sweep([](Meter& /*meter*/, Address /*java_thread*/) { return false; });
  audit_.emplace(host_, tlabs_, meters, interval_.load());
  pace_.emplace(interval_.load(), resident::now());
  return run_in_pause(host_, [&] {
    if (!has_sampler()) route_c1_refills_through_jvm(host_.vm);
    for (const hotspot::JavaThread& thread : host_.vm.java_threads()) add_meter(meters, thread, true);
    meters.set_open(true);
    if (!has_sampler()) hooks_.limit_all_buffers();
  });
}

void Alloc::tend() {
  if (tracking_.load()) live_.tend();
  audit_->look(false);
  const uint32_t stride = pace_->stride_after(audit_->take_bytes_seen(), resident::now());
  const bool steers = has_sampler() && tlabs_.has_sampler_gap();
  stride_.store(steers && host_.outlet->allows_pacing() ? stride : 1);
  has_paced_ = has_paced_ || stride_.load() > 1;
}

// Threads keep the distant points that pacing gave them until the source begins again.
bool Alloc::goes_on(const SamplingSettings& before, const SamplingSettings& after) {
  return Source::goes_on(before, after) && (!has_paced_ || host_.outlet->allows_pacing());
}

void Alloc::settle(bool last) {
  if (last) meters_.load()->set_open(false);
  if (audit_) audit_->look(true);
}

void Alloc::on_recorded(record::Event event, pid_t thread, uint64_t weight, uint64_t detail) {
  if (event == record::Event::kAlloc && audit_) audit_->count_recorded(thread, weight, detail);
}

void Alloc::stop() {
  if (Meters* meters = meters_.load()) meters->set_open(false);
  audit_.reset();
  pace_.reset();
  stride_.store(1);
  has_paced_ = false;
  if (!has_sampler()) return hooks_.stop();
  host_.set_event(JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, false);
  host_.jvmti->SetHeapSamplingInterval(kJvmDefaultInterval);
  interval_.store(kJvmDefaultInterval);
  const jvmtiCapabilities capabilities = sampling_capability();
  host_.jvmti->RelinquishCapabilities(&capabilities);
  if (!tracking_.exchange(false)) return;
  host_.set_event(JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, false);
  live_.stop();
}

Report Alloc::describe(Metric metric) const {
  if (metric == Metric::kLive && !has_sampler())
    return {.notes = {"Live objects are not tracked: that needs JDK 11 or later."}};
  Report report{.engine = has_sampler() ? "jvmti" : "tlab", .interval = interval_.load()};
  if (has_paced_) {
    report.notes.emplace_back(
        "After the first minute, alloc took about 100 stacks a second, each standing for several samples. "
        "Give alloc an interval to take every one.");
  }
  return report;
}

}  // namespace belay::sources
