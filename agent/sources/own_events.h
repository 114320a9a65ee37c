#pragma once

#include "agent/sources/host.h"

namespace belay::sources {

// A JVMTI environment for events that only one owner needs. It is never disposed of, and nor is the owner.
// Null if the JVM refuses.
inline jvmtiEnv* make_own_events(const Host& host, void* owner, const jvmtiCapabilities& capabilities,
                                 const jvmtiEventCallbacks& callbacks) {
  void* created = nullptr;
  if (host.resident.vm()->GetEnv(&created, JVMTI_VERSION_1_1) != JNI_OK) return nullptr;
  auto* jvmti = static_cast<jvmtiEnv*>(created);
  jvmti->AddCapabilities(&capabilities);
  jvmti->SetEnvironmentLocalStorage(owner);
  jvmti->SetEventCallbacks(&callbacks, sizeof callbacks);
  return jvmti;
}

// For its callbacks, during a collection too.
template <typename Owner>
Owner* owner_of(jvmtiEnv* jvmti) {
  void* owner = nullptr;
  jvmti->GetEnvironmentLocalStorage(&owner);
  return static_cast<Owner*>(owner);
}

inline void set_own_event(jvmtiEnv* jvmti, jvmtiEvent event, bool on) {
  if (jvmti != nullptr) jvmti->SetEventNotificationMode(on ? JVMTI_ENABLE : JVMTI_DISABLE, event, nullptr);
}

}  // namespace belay::sources
