#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "agent/hotspot/heap/objects.h"
#include "agent/sources/virtual/containers.h"

namespace belay::sources {

// Virtual threads as seen from outside, so that they pay nothing to mount and unmount. For the worker.
class VirtualThreads {
 public:
  enum class State : uint8_t {
    kElsewhere,  // On a carrier, ended, or not a virtual thread.
    kNotYetMounted,
    kRunnable,
    kParked,
    kInObjectWait,
    kWantsMonitor,  // Until it is mounted again.
  };

  explicit VirtualThreads(const Host& host) : host_(host) {}

  // Whether the application has ever made one. It does not call into the JVM.
  bool exist() const;
  // Null until then, and if this JDK's classes are not as expected. Call it before any of the rest.
  Containers* containers();

  uint64_t id_of(jobject thread) const { return host_.jni->GetLongField(thread, id_); }
  State state_of(jobject thread) const;
  // `carrier` is the java.lang.Thread of `java_thread`. This one needs no earlier call, but the caller has
  // seen that faults are guarded.
  LocalRef mounted_on(Address java_thread, jobject carrier);

  // Where the thread is now. It means nothing after the next collection.
  Address address_of(jobject thread) const { return hotspot::read_local(host_.vm.layout(), thread); }
  Address address_if_unmounted(jobject thread) const {
    return state_of(thread) != State::kElsewhere ? address_of(thread) : Address();
  }
  // False unless the thread still has no carrier, and its frames still have that hash. `thread` gives its
  // address, or zero.
  bool read_stack(const std::function<Address()>& thread, uint64_t hash, capture::StoppedStack& stack) const;

 private:
  void learn();

  const Host& host_;
  bool searched_ = false;
  std::unique_ptr<Containers> containers_;
  jclass type_ = nullptr;
  jfieldID id_{}, state_{}, carrier_{}, continuation_{}, target_{}, thread_of_target_{};
  jclass target_type_ = nullptr;
  std::vector<std::pair<jint, State>> states_;
};

}  // namespace belay::sources
