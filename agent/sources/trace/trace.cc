#include "agent/sources/trace/trace.h"

#include "agent/resident/clock.h"
#include "safety/hash.h"

namespace belay::sources {
namespace {

// Rewritten code can outlast the source's stop, and this build's turn. It then finds no table.
constinit std::atomic<Trace*> bound_trace{nullptr};

}  // namespace

Status Trace::check(const SamplingSettings& settings) const {
  constexpr uint32_t kProbeFrames = 3;
  if (settings.jstackdepth <= kProbeFrames) return Error{"trace needs a jstackdepth of at least 4"};
  return LoadedClasses(host_.jvmti, host_.jni).check(settings.traced);
}

Status Trace::start(const SamplingSettings& settings) {
  bound_trace.store(this);
  Status started =
      probe_.bind(host_.jni, [](JNIEnv*, jobject, jint id, jlong start, jlong length, jint shift) {
        return bound_trace.load()->on_call(id, start, std::max<jlong>(length, 0), shift);
      });
  if (started) started = instrumenter_.start();
  if (!started) return started;
  being_read_ = true;
  began_.store(resident::now());
  instrumenter_.follow(settings.traced);
  return Ok{};
}

Status Trace::begin() {
  probe_.clear_rules(host_.jni, Probe::kMostMethods);
  return Ok{};
}

void Trace::stop() { instrumenter_.stop(); }

bool Trace::goes_on(const SamplingSettings& /*before*/, const SamplingSettings& after) {
  being_read_ = true;
  instrumenter_.follow(after.traced);
  probe_.clear_rules(host_.jni, instrumenter_.table()->size());
  return true;
}

Report Trace::describe(Metric /*metric*/) const {
  return {.engine = "bytecode",
          .notes = instrumenter_.table() != nullptr ? instrumenter_.notes(being_read_)
                                                    : std::vector<std::string>()};
}

void Trace::settle(bool /*last*/) {
  being_read_ = true;
  note_throttling();
}

void Trace::note_throttling() const {
  MethodTable& table = *instrumenter_.table();
  for (size_t id = 0; id < table.size(); ++id) {
    MethodTable::Entry& method = *table.find(id);
    const auto tell = [&](const CallThrottle::Meter& meter, bool& told, std::string_view text) {
      if (meter.shift.load() != 0 && !std::exchange(told, true))
        table.remark(JavaMethod::of_key(method.key), text);
    };
    tell(
        method.timing, method.told_timing,
        "was throttled: it is too hot to time every call, so its figures are estimates, and a rare slow call "
        "can be missed");
    if (method.told_timing) continue;
    tell(method.recording, method.told_recording,
         "was throttled: it is too hot to record every call, so its figures are estimates");
  }
}

void Trace::tend() {
  being_read_ = false;
  note_throttling();
  const MethodTable& table = *instrumenter_.table();
  timing_.end_period();
  recording_.end_period();
  for (size_t id = 0; id < table.size(); ++id) {
    timing_.relax(table.find(id)->timing);
    recording_.relax(table.find(id)->recording);
  }
  // The other sources need the worker during a pause.
  if (!host_.resident.faults_guarded() || safepoints_.pauses_calls()) return;
  probe_.clear_rules(host_.jni, table.size());
  instrumenter_.catch_up();
}

jlong Trace::on_call(size_t id, uint64_t start, uint64_t length, uint32_t shift) {
  const Pin pin = host_.epochs.pin();
  if (!pin) host_.attempt_in_vain(record::Loss::kTooManyThreads, 1);
  const MethodTable* table = admits() ? instrumenter_.table(pin) : nullptr;
  MethodTable::Entry* method = table != nullptr ? table->find(id) : nullptr;
  if (method == nullptr) return Probe::rule(0, admits() ? 0 : Probe::kMostShift);
  // In a call that began before the start, the id is another method's.
  if (start < began_.load()) return 0;
  const uint64_t least = method->least_ns.load(std::memory_order_relaxed);
  timing_.spend(method->timing, length < least ? Probe::kShortCallsPerReport : 1);
  if (length >= least) record(*method, start, length, uint64_t{1} << std::min(shift, Probe::kMostShift));
  return Probe::rule(least, method->timing.shift.load(std::memory_order_relaxed));
}

void Trace::record(MethodTable::Entry& method, uint64_t start, uint64_t length, uint64_t calls) {
  constexpr int kBitsOfShortCall = 13;  // 8 us, which is a few times the cost of a sample.
  if (const uint64_t every = method.every.load(std::memory_order_relaxed); every != 1) {
    const uint64_t before = method.calls.fetch_add(calls, std::memory_order_relaxed);
    calls = every == 0 ? 0 : (((before + calls) / every) - (before / every)) * every;
    if (calls == 0) return;
  }
  // The longer a call, the better its chance. The choice is random, so no pattern of callers can skew it.
  const int shift = std::clamp<int>(static_cast<int>(method.recording.shift.load(std::memory_order_relaxed)) -
                                        static_cast<int>(std::bit_width(length >> kBitsOfShortCall)),
                                    0, std::max(32 - static_cast<int>(std::bit_width(calls)), 0));
  if (shift > 0 && hash_word(hash_word(0, start), length) >> (64 - shift) != 0) return;
  recording_.spend(method.recording, 1);
  const auto count = static_cast<uint32_t>(calls << shift);
  host_.record_in_callback({.event = record::Event::kTrace,
                            .time = start,
                            .weight = count * length,
                            .count = count,
                            .class_name = method.key});
}

}  // namespace belay::sources
