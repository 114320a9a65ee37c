#include "agent/sources/alloc/tlab_hooks.h"

#include "agent/resident/clock.h"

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
    OwnEvents<TlabHooks>::handle(jvmti, [](const TlabHooks& hooks) {
      if (hooks.host_.resident.faults_guarded()) hooks.limit_all_buffers();
    });
  };
  events_.enable(JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, capabilities, on);
  return Ok{};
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
