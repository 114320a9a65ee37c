#include "agent/sources/virtual/pinned.h"

#include <algorithm>
#include <numeric>

#include "agent/hotspot/virtual_thread.h"
#include "agent/resident/clock.h"
#include "agent/sources/tasks.h"

namespace belay::sources {
namespace {

constexpr uint64_t kLookAtCarriersEvery = 10'000'000;

}  // namespace

Status Pinned::start(const SamplingSettings& /*settings*/) {
  last_look_ = next_look_ = resident::now();
  return Ok{};
}

Report Pinned::describe(Metric /*metric*/) const {
  return {.engine = "carriers", .interval = kLookAtCarriersEvery};
}

void Pinned::tick(uint64_t now) {
  if (!host_.vm.layout().continuations.known) {
    next_look_ = kNever;
    return;
  }
  const Look look{now, std::midpoint(std::exchange(last_look_, now), now)};
  next_look_ = now + (kLookAtCarriersEvery / 2) + (hash_word(0, now) % kLookAtCarriersEvery);
  if (!threads_.exist()) return;
  // Every thread looks blocked in a pause, and no wait begins or ends in one.
  if (safepoints_.pauses_calls()) {
    for (auto& [carrier, pin] : pins_) pin.time.advance(now);
    return;
  }
  for (const hotspot::JavaThread& thread : host_.vm.java_threads()) visit(thread, look);
  for (auto next = pins_.begin(); next != pins_.end();) {
    auto& [carrier, pin] = *next;
    if (pin.time.until == now) {
      ++next;
    } else {
      pin.time.advance(look.boundary);
      commit(carrier, pin);
      next = pins_.erase(next);
    }
  }
}

void Pinned::visit(const hotspot::JavaThread& carrier, const Look& look) {
  if (carrier.state != hotspot::ThreadState::kBlocked ||
      hotspot::mounted_id(host_.vm.layout(), carrier.address) == 0)
    return;
  const auto clock = [&] { return resident::read_clock(cpu_clock_of(carrier.id)); };
  const uint64_t cpu_time = clock();
  auto known = pins_.find(carrier.id);
  if (known == pins_.end() || known->second.cpu_time != cpu_time) {
    Pin found{.cpu_time = cpu_time, .context = Context(), .time = Accrual(look)};
    if (!host_.contexts().of_thread(carrier.id, carrier.address, *found.context)) found.context.reset();
    if (!host_.capture.read_stopped(carrier.address, {}, {}, found.stack)) return;
    std::vector<record::Frame>& frames = found.stack.frames;
    frames.erase(frames.begin(), std::ranges::find_if(frames, &record::Frame::is_java));
    found.reason = reason_for(carrier, found.stack);
    if (found.reason.empty() || clock() != cpu_time) return;
    if (known != pins_.end() && known->second.stack.frames == frames &&
        known->second.context == found.context) {
      found.time = known->second.time;
    } else if (known != pins_.end()) {
      known->second.time.advance(look.boundary);
      commit(carrier.id, known->second);
    }
    known = pins_.insert_or_assign(carrier.id, std::move(found)).first;
  }
  known->second.time.go_on(look, 1);
}

// Empty if the thread is blocked for some other cause, such as a safepoint.
std::string_view Pinned::reason_for(const hotspot::JavaThread& carrier,
                                    const capture::StoppedStack& stack) const {
  const hotspot::Layout& layout = host_.vm.layout();
  if (stack.frames.empty()) return {};
  hotspot::Reader<SafeAccess> read;
  const bool enters = static_cast<bool>(read.word(carrier.address + layout.monitor.pending));
  const bool waits = static_cast<bool>(read.word(carrier.address + layout.monitor.waiting));
  const capture::MethodName leaf = host_.capture.name_of(stack.frames.front());
  if (!enters && !waits && !(leaf.name == "park" && leaf.owner.ends_with("Unsafe"))) return {};
  if (waits && leaf.owner != "java/lang/Object") return "waiting for a class initializer";

  // The JVM cannot move the frames of native code, its own included.
  for (const record::Frame frame : stack.frames) {
    if (!frame.is_java()) continue;
    const capture::MethodName method = host_.capture.name_of(frame);
    if (method.name == "enterSpecial") break;
    if (method.name == "<clinit>") return "class initializer";
    if (frame.kind() == record::FrameKind::kNativeMethod && frame != stack.frames.front())
      return "native frame";
  }
  // From JDK 24, monitors do not pin (JEP 491).
  if (layout.monitor.owner_id != hotspot::kAbsent) return "native frame or critical section";
  return waits ? "Object.wait" : "synchronized";
}

void Pinned::settle(bool /*last*/) {
  if (host_.resident.faults_guarded()) tick(resident::now());
  commit_kept_stacks();
}

void Pinned::commit_kept_stacks() {
  for (auto& [carrier, pin] : pins_) commit(carrier, pin);
}

void Pinned::commit(pid_t carrier, Pin& pin) const {
  const uint64_t from = std::exchange(pin.time.from, pin.time.until);
  if (from == pin.time.until) return;
  host_.count_attempts(1);
  host_.record_stopped({.event = record::Event::kPinned,
                        .time = from,
                        .weight = pin.time.until - from,
                        .class_name = pin.reason},
                       carrier, pin.stack, pin.context ? &*pin.context : nullptr);
}

}  // namespace belay::sources
