#pragma once

#include "agent/sources/host.h"
#include "safety/platform/sanitizer.h"

namespace belay::sources {

// A JVMTI environment for events that only one owner needs. It is never disposed of, and nor is the owner.
template <typename Owner>
class OwnEvents {
 public:
  OwnEvents(const Host& host, Owner& owner) : host_(host), owner_(owner) {}

  // For the worker. Only the first call's capabilities and callbacks count. False if the JVM refuses.
  bool enable(jvmtiEvent event, const jvmtiCapabilities& capabilities, const jvmtiEventCallbacks& callbacks) {
    if (jvmti_ == nullptr) {
      if (host_.resident.vm()->GetEnv(reinterpret_cast<void**>(&jvmti_), JVMTI_VERSION_1_1) != JNI_OK)
        return false;
      jvmti_->AddCapabilities(&capabilities);
      jvmti_->SetEnvironmentLocalStorage(this);
      jvmti_->SetEventCallbacks(&callbacks, sizeof callbacks);
    }
    sanitizer::release(this);  // The JVM's own locks order this before the callbacks.
    return jvmti_->SetEventNotificationMode(JVMTI_ENABLE, event, nullptr) == JVMTI_ERROR_NONE;
  }
  void disable(jvmtiEvent event) const {
    if (jvmti_ != nullptr) jvmti_->SetEventNotificationMode(JVMTI_DISABLE, event, nullptr);
  }

  jvmtiEnv* environment() const { return jvmti_; }  // Null until `enable`.

  // For a callback, during a collection too: runs work(owner) with its faults contained.
  static void handle(jvmtiEnv* jvmti, auto work) {
    OwnEvents* self = nullptr;
    jvmti->GetEnvironmentLocalStorage(reinterpret_cast<void**>(&self));
    if (self != nullptr) sanitizer::acquire(self);
    if (self != nullptr && !self->host_.breaker.tripped())
      self->host_.contain_sampling([&] { work(self->owner_); });
  }

 private:
  const Host& host_;
  Owner& owner_;
  jvmtiEnv* jvmti_ = nullptr;
};

}  // namespace belay::sources
