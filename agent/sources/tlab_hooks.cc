#include "agent/sources/tlab_hooks.h"

namespace belay::sources {

Status TlabHooks::find(Hook& hook, std::string_view prefix) const {
  if (hook.function.load() != nullptr) return Ok{};
  const std::vector<VmFunction> found = host_.find_vm_functions(prefix);
  if (found.empty()) {
    return Error{
        "On JDK 8, allocation sampling needs libjvm.so's symbol table, and AllocTracer is not in it. Install "
        "the JDK's debug symbols, or use a build that is not stripped"};
  }
  // The class comes first. From 8u262 the object follows, before the sizes.
  hook.first_size_argument.store(found.front().mangled_name.find("HeapWord") == std::string::npos ? 1 : 2);
  hook.function.store(found.front().entry);
  return Ok{};
}

Status TlabHooks::start(uint64_t interval) {
  Status found = find(in_new_buffer_, "_ZN11AllocTracer33send_allocation_in_new_tlab_eventE11KlassHandle");
  if (found)
    found = find(outside_buffer_, "_ZN11AllocTracer34send_allocation_outside_tlab_eventE11KlassHandle");
  if (!found) return found;
  interval_.store(interval);
  for (Buffer& buffer : buffers_) buffer.thread.store(0, std::memory_order_relaxed);
  for (const Hook* hook : {&in_new_buffer_, &outside_buffer_}) {
    if (const char* failure = host_.resident.hook_function(host_.jni, hook->function.load())) {
      return Error{std::string("The JVM's allocation function cannot be hooked: ") + failure};
    }
  }
  running_.store(true);
  return Ok{};
}

}  // namespace belay::sources
