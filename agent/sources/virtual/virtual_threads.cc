#include "agent/sources/virtual/virtual_threads.h"

#include <algorithm>
#include <array>

#include "agent/hotspot/heap/unmounted.h"
#include "agent/hotspot/virtual_thread.h"
#include "agent/plumbing/jni_support.h"

namespace belay::sources {

bool VirtualThreads::exist() const {
  hotspot::Reader<SafeAccess> read;
  return host_.resident.faults_guarded() && hotspot::has_virtual_threads(read, host_.vm.layout());
}

Containers* VirtualThreads::containers() {
  if (!searched_ && exist()) learn();
  return containers_.get();
}

void VirtualThreads::learn() {
  // The numbers differ between updates, and each JDK has only some of the names.
  constexpr auto kStates =
      std::to_array<std::pair<const char*, State>>({{"NEW", State::kElsewhere},
                                                    {"STARTED", State::kNotYetMounted},
                                                    {"TERMINATED", State::kElsewhere},
                                                    {"PARKING", State::kParked},
                                                    {"PARKED", State::kParked},
                                                    {"TIMED_PARKING", State::kParked},
                                                    {"TIMED_PARKED", State::kParked},
                                                    {"WAIT", State::kInObjectWait},
                                                    {"TIMED_WAIT", State::kInObjectWait},
                                                    {"BLOCKING", State::kWantsMonitor},
                                                    {"BLOCKED", State::kWantsMonitor},
                                                    {"UNBLOCKED", State::kWantsMonitor}});
  searched_ = true;
  JNIEnv* jni = host_.jni;
  const LocalFrame frame(jni, 32);
  const auto global_class = [&](const char* name) {
    jclass found = jni->FindClass(name);
    return threw(jni) ? nullptr : static_cast<jclass>(jni->NewGlobalRef(found));
  };
  const char* const name = "java/lang/VirtualThread";
  const char* const target = "java/lang/VirtualThread$VThreadContinuation$1";
  type_ = global_class(name);
  id_ = find_field(jni, name, "tid", "J");
  state_ = find_field(jni, name, "state", "I");
  carrier_ = find_field(jni, name, "carrierThread", "Ljava/lang/Thread;");
  continuation_ = find_field(jni, "java/lang/Thread", "cont", "Ljdk/internal/vm/Continuation;");
  target_ = find_field(jni, "jdk/internal/vm/Continuation", "target", "Ljava/lang/Runnable;");
  thread_of_target_ = find_field(jni, target, "val$vthread", "Ljava/lang/VirtualThread;");
  if (continuation_ != nullptr && target_ != nullptr && thread_of_target_ != nullptr)
    target_type_ = global_class(target);
  if (id_ == nullptr || state_ == nullptr || carrier_ == nullptr) return;
  for (const auto& [constant, state] : kStates) {
    jfieldID field = jni->GetStaticFieldID(type_, constant, "I");
    if (!threw(jni)) states_.emplace_back(jni->GetStaticIntField(type_, field), state);
  }
  containers_ = Containers::learn(host_);
}

VirtualThreads::State VirtualThreads::state_of(jobject thread) const {
  constexpr jint kSuspended = 1 << 8;  // While another thread asks for its stack.
  JNIEnv* jni = host_.jni;
  if (jni->IsInstanceOf(thread, type_) == JNI_FALSE || LocalRef(jni, jni->GetObjectField(thread, carrier_)))
    return State::kElsewhere;
  const auto found = std::ranges::find(states_, jni->GetIntField(thread, state_) & ~kSuspended,
                                       &std::pair<jint, State>::first);
  return found != states_.end() ? found->second : State::kRunnable;
}

// JVMTI tells only at the price of a capability, but the task that the carrier is running knows its thread.
LocalRef VirtualThreads::mounted_on(Address java_thread, jobject carrier) {
  JNIEnv* jni = host_.jni;
  if (hotspot::mounted_id(host_.vm.layout(), java_thread) == 0 || containers() == nullptr ||
      target_type_ == nullptr) {
    return {};
  }
  const LocalRef continuation(jni, jni->GetObjectField(carrier, continuation_));
  const LocalRef target(jni, continuation ? jni->GetObjectField(*continuation, target_) : nullptr);
  if (!target || jni->IsInstanceOf(*target, target_type_) == JNI_FALSE) return {};
  return {jni, jni->GetObjectField(*target, thread_of_target_)};
}

bool VirtualThreads::read_stack(const std::function<Address()>& thread, uint64_t hash,
                                capture::StoppedStack& stack) const {
  const hotspot::Layout& layout = host_.vm.layout();
  const Address address = thread();
  return address && host_.capture.read_unmounted(address, stack) && thread() == address &&
         hotspot::hash_frozen_frames(layout, address) == hash &&
         stack.frames.front() != record::Frame::broken(record::Break::kFrozenFrames);
}

}  // namespace belay::sources
