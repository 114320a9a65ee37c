#include "agent/sources/alloc/tlab_hooks.h"

#include "agent/resident/clock.h"
#include "agent/sources/own_events.h"

namespace belay::sources {

Status TlabHooks::find(Hook& hook, std::string_view prefix) const {
  if (hook.function.load() != nullptr) return Ok{};
  // A name with a dot is a part that the compiler split off, with arguments of its own.
  const std::vector<VmSymbol> found = host_.find_vm_symbols([&](std::string_view name) {
    return name.starts_with(prefix) && name.find('.') == std::string_view::npos;
  });
  if (found.empty() || !found.front().is_code) {
    return Error{
        "On JDK 8, allocation sampling needs libjvm.so's symbol table, and AllocTracer is not in it. Install "
        "the JDK's debug symbols, or use a build that is not stripped"};
  }
  // The class comes first. From 8u262 the object follows, before the sizes.
  hook.first_size_argument.store(found.front().mangled_name.find("HeapWord") == std::string::npos ? 1 : 2);
  hook.function.store(reinterpret_cast<void*>(found.front().address.value()));
  return Ok{};
}

Status TlabHooks::start(uint64_t interval, Meters& meters) {
  Status found = find(in_new_buffer_, "_ZN11AllocTracer33send_allocation_in_new_tlab_eventE11KlassHandle");
  if (found)
    found = find(outside_buffer_, "_ZN11AllocTracer34send_allocation_outside_tlab_eventE11KlassHandle");
  if (!found) return found;
  interval_.store(interval);
  for (const Hook* hook : {&in_new_buffer_, &outside_buffer_}) {
    if (const char* failure = host_.resident.hook_function(host_.jni, hook->function.load())) {
      return Error{std::string("The JVM's allocation function cannot be hooked: ") + failure};
    }
  }
  meters_.store(&meters);

  jvmtiCapabilities capabilities{};
  capabilities.can_generate_garbage_collection_events = 1;
  jvmtiEventCallbacks on{};
  on.GarbageCollectionFinish = [](jvmtiEnv* jvmti) {
    const auto* hooks = owner_of<TlabHooks>(jvmti);
    if (hooks != nullptr && !hooks->host_.breaker.tripped() && hooks->host_.resident.faults_guarded())
      hooks->host_.contain_sampling([&] { hooks->limit_all_buffers(); });
  };
  if (collection_events_ == nullptr) collection_events_ = make_own_events(host_, this, capabilities, on);
  set_own_event(collection_events_, JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, true);
  return Ok{};
}

void TlabHooks::stop() const {
  set_own_event(collection_events_, JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, false);
}

void TlabHooks::limit_all_buffers() const {
  Meters& meters = *meters_.load();
  if (!meters.open()) return;
  const uint64_t time = resident::now();
  for (const hotspot::JavaThread& thread : host_.vm.java_threads()) {
    if (Meter* meter = meters.find(thread))
      limit_next_buffer(thread.address, *meter, hash_word(time, thread.id));
  }
}

}  // namespace belay::sources
