#pragma once

// The frames that the option `features` adds to the stack of an interrupted thread. Signal-safe.
//
// They read what may be anything, each with a reader of its own, so that a failure does not break the stack.

#include <algorithm>
#include <array>
#include <type_traits>

#include "agent/capture/frame_writer.h"
#include "agent/hotspot/code_cache.h"
#include "agent/hotspot/heap/objects.h"
#include "agent/hotspot/thread.h"

namespace belay::capture {

template <MemoryPolicy Memory>
[[gnu::noinline]] void add_address(FrameWriter<Memory>& writer, Address pc) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::array<char, 18> text = {'0', 'x'};
  uint64_t rest = pc.value();
  for (size_t at = text.size() - 1; at >= 2; --at, rest /= kDigits.size())
    text[at] = kDigits[rest % kDigits.size()];
  writer.add_note({text.data(), text.size()});
}

// A vtable or itable stub leaves the receiver in its register, and no collection can move it meanwhile.
template <MemoryPolicy Memory>
[[gnu::noinline]] void add_receiver(FrameWriter<Memory>& writer, std::type_identity_t<Memory>& memory,
                                    const hotspot::Layout& layout, Address pc, Address receiver) {
  hotspot::Reader<Memory&> read(memory);
  const hotspot::Blob blob = hotspot::find_blob(read, layout, pc);
  if (!blob || !receiver || !layout.objects.known || read.u64(blob.name) != hotspot::as_word("vtable c"))
    return;
  const Address klass = hotspot::klass_of(read, layout.objects, receiver, read.u64(receiver));
  const hotspot::Text name = hotspot::class_name(read, layout, klass);
  if (name.size != 0 && !read.failed()) writer.add_stub(name);
}

// Nothing says which threads are compilers, but only they point at an environment on their own stack whose
// task has a method.
template <MemoryPolicy Memory>
[[gnu::noinline]] void add_compiled_method(FrameWriter<Memory>& writer, std::type_identity_t<Memory>& memory,
                                           const hotspot::Layout& layout, const hotspot::ThreadView& thread) {
  const auto& [environment_in_thread, task_in_environment, method_in_task] = layout.compiler;
  if (!thread.java_thread || std::min({environment_in_thread, task_in_environment, method_in_task}) < 0)
    return;
  hotspot::Reader<Memory&> read(memory);
  const Address environment = read.word(thread.java_thread + environment_in_thread);
  const Address task =
      thread.stack.contains(environment) ? read.word(environment + task_in_environment) : Address();
  const Address method = hotspot::could_be_metadata(task) ? read.word(task + method_in_task) : Address();
  if (hotspot::method_names(read, layout, method) && !read.failed())
    writer.add_java(method, hotspot::FrameType::kC2, hotspot::kUnknownIndex);
}

}  // namespace belay::capture
