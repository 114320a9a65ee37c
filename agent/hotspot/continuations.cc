#include "agent/hotspot/continuations.h"

#include <algorithm>

#include "agent/hotspot/inspector.h"

namespace belay::hotspot {
namespace {

bool learn_threads(Inspector& java, const Tables& tables, Layout::Continuations& found) {
  const Address thread = java.klass("java/lang/Thread");
  const Address virtual_thread = java.klass("java/lang/VirtualThread");
  const Address string = java.klass("java/lang/String");
  found.mounted_thread = tables.offset({"JavaThread::_vthread"}).value_or(kAbsent);
  found.continuation = java.offset(thread, "cont");
  found.thread_id = java.offset(thread, "tid");
  found.thread_name = java.offset(thread, "name");
  found.scopes = java.offset(thread, "headStackableScopes");
  found.own_continuation = java.offset(virtual_thread, "cont");
  found.carrier = java.offset(virtual_thread, "carrierThread");
  found.object_waiter = java.offset(virtual_thread, "objectWaiter");
  found.target = java.offset(java.klass("jdk/internal/vm/Continuation"), "target");
  found.wrapped_thread =
      java.offset(java.klass("java/lang/VirtualThread$VThreadContinuation$1"), "val$vthread");
  found.string_bytes = java.offset(string, "value");
  found.string_coder = java.offset(string, "coder");
  // The header ends with the length, and perhaps some padding.
  found.array_elements = (java.shape(java.klass("[B")) >> 16) & 0xFF;
  found.array_length = std::min(found.array_elements - 4, 2 * kWordSize);
  found.reference_elements = (java.shape(java.klass("[Ljava/lang/Object;")) >> 16) & 0xFF;
  found.thread_class_state = java.in(virtual_thread, "InstanceKlass::_init_state");
  found.flock_class_state =
      java.in(java.klass("jdk/internal/misc/ThreadFlock"), "InstanceKlass::_init_state");
  found.initialized = tables.constant({"InstanceKlass::fully_initialized"}).value_or(kAbsent);
  return std::min({found.mounted_thread, found.continuation, found.thread_id, found.thread_name,
                   found.own_continuation, found.carrier, found.string_bytes, found.string_coder,
                   found.array_length, found.initialized}) >= 0;
}

bool learn_chunks(Inspector& java, Address continuation, Layout::Continuations& found) {
  const Address chunk = java.klass("jdk/internal/vm/StackChunk");
  found.tail = java.offset(continuation, "tail");
  found.chunk_parent = java.offset(chunk, "parent");
  found.chunk_sp = java.offset(chunk, "sp");
  found.chunk_stack = java.shape(chunk) & -kWordSize;  // The frames follow the fields.
  found.chunk_size = java.offset(chunk, "size");
  found.chunk_bottom = java.offset(chunk, "bottom");
  found.chunk_argument_size = java.offset(chunk, "argsize");
  found.chunk_locks = java.offset(chunk, "lockStackSize");
  return std::min({found.tail, found.chunk_parent, found.chunk_sp, found.chunk_stack - 1, found.chunk_size,
                   std::max(found.chunk_bottom, found.chunk_argument_size)}) >= 0;
}

}  // namespace

Layout::Continuations learn_continuations(JNIEnv* jni, void* libjvm, const Tables& tables,
                                          const Layout& layout) {
  if (!tables.size({"InstanceStackChunkKlass"})) return {};
  Inspector java(jni, libjvm, tables, layout);
  const Address continuation = java.klass("jdk/internal/vm/Continuation");
  Layout::Continuations found{.enter_method = java.method(continuation, "enterSpecial")};
  found.known = layout.objects.collections && learn_threads(java, tables, found) &&
                learn_chunks(java, continuation, found);
  return found;
}

}  // namespace belay::hotspot
