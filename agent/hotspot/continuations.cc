#include "agent/hotspot/continuations.h"

#include <dlfcn.h>

#include <algorithm>

#include "agent/hotspot/flags.h"
#include "agent/hotspot/method.h"
#include "agent/plumbing/jni_support.h"

namespace belay::hotspot {
namespace {

// Asks jdk.internal.misc.Unsafe about classes. JNI's own look-ups would initialize them.
class Inspector {
 public:
  Inspector(JNIEnv* jni, void* libjvm)
      : jni_(jni), find_(reinterpret_cast<FindClass>(dlsym(libjvm, "JVM_FindClassFromBootLoader"))) {
    jclass unsafe = find_class("jdk/internal/misc/Unsafe");
    if (unsafe == nullptr) return;
    jfieldID instance = jni->GetStaticFieldID(unsafe, "theUnsafe", "Ljdk/internal/misc/Unsafe;");
    if (threw(jni_)) return;
    offset_of_ = jni->GetMethodID(unsafe, "objectFieldOffset", "(Ljava/lang/Class;Ljava/lang/String;)J");
    if (threw(jni_)) return;
    get_long_ = jni->GetMethodID(unsafe, "getLong", "(Ljava/lang/Object;J)J");
    if (!threw(jni_)) unsafe_ = jni->GetStaticObjectField(unsafe, instance);
  }

  jclass find_class(const char* name) {
    jclass found = find_ != nullptr ? find_(jni_, name) : nullptr;
    return threw(jni_) ? nullptr : found;
  }

  int offset(jclass holder, const char* field) {
    if (unsafe_ == nullptr || holder == nullptr) return kAbsent;
    jstring name = jni_->NewStringUTF(field);
    if (threw(jni_)) return kAbsent;
    const jlong offset = jni_->CallLongMethod(unsafe_, offset_of_, holder, name);
    return threw(jni_) ? kAbsent : static_cast<int>(offset);
  }

  Address klass(jclass mirror, const Tables& tables) {
    const auto field = tables.address({"java_lang_Class::_klass_offset"});
    if (unsafe_ == nullptr || mirror == nullptr || !field) return {};
    const jlong klass =
        jni_->CallLongMethod(unsafe_, get_long_, mirror, jlong{static_value<int32_t>(*field)});
    return threw(jni_) ? Address() : Address(klass);
  }

 private:
  using FindClass = jclass (*)(JNIEnv*, const char*);

  JNIEnv* jni_;
  FindClass find_;
  jobject unsafe_ = nullptr;
  jmethodID offset_of_ = nullptr;
  jmethodID get_long_ = nullptr;
};

Address find_method(const Tables& tables, const Layout& layout, Address klass, std::string_view name) {
  const auto methods = tables.offset({"InstanceKlass::_methods"});
  const auto data = tables.offset({"Array<Method*>::_data"});
  if (!klass || !methods || !data) return {};
  Reader<SafeAccess> read;
  const Address array = read.word(klass + *methods);
  for (int i = 0; i < read.i32(array); ++i) {
    const Address method = read.word((array + *data).word(i));
    const auto names = method_names(read, layout, method);
    if (names && spells(read, names->name, name)) return method;
  }
  return {};
}

bool learn_mounted_threads(JNIEnv* jni, Inspector& java, const Tables& tables, Layout::Continuations& found) {
  jclass thread = java.find_class("java/lang/Thread");
  jclass string = java.find_class("java/lang/String");
  const Address array_class = java.klass(jni->FindClass("[B"), tables);
  const auto shape = tables.offset({"Klass::_layout_helper"});
  if (!array_class || !shape) return false;
  found.thread_object = tables.offset({"JavaThread::_threadObj"}).value_or(kAbsent);
  found.mounted_thread = tables.offset({"JavaThread::_vthread"}).value_or(kAbsent);
  found.thread_id = java.offset(thread, "tid");
  found.thread_name = java.offset(thread, "name");
  found.string_bytes = java.offset(string, "value");
  found.string_coder = java.offset(string, "coder");
  // The shape's third byte is the size of the header, which ends with the length and perhaps some padding.
  found.array_bytes = SafeAccess::load<uint8_t>(array_class + *shape + 2).value_or(0);
  found.array_length = std::min(found.array_bytes - 4, 2 * kWordSize);
  return std::min({found.thread_object, found.mounted_thread, found.thread_id, found.thread_name,
                   found.string_bytes, found.string_coder, found.array_length}) >= 0;
}

// Sets `collections` last, and only if all the rest was found.
void learn_chunks(Inspector& java, const Tables& tables, jclass continuation, Layout::Continuations& found) {
  const auto is_on = [&](const char* flag) { return flag_value<bool>(tables, flag).value_or(false); };
  if (!std::ranges::any_of(std::array{"UseG1GC", "UseParallelGC", "UseSerialGC", "UseEpsilonGC"}, is_on))
    return;

  jclass chunk = java.find_class("jdk/internal/vm/StackChunk");
  const Address chunk_class = java.klass(chunk, tables);
  const auto instance_size = tables.offset({"Klass::_layout_helper"});
  const Address collections = tables.heap_field({"CollectedHeap::_total_collections"});
  if (!chunk_class || !instance_size || !collections) return;

  found.continuation = java.offset(java.find_class("java/lang/Thread"), "cont");
  found.tail = java.offset(continuation, "tail");
  found.chunk_parent = java.offset(chunk, "parent");
  found.chunk_sp = java.offset(chunk, "sp");
  // The frames follow the fields. The size's low bits are flags.
  found.chunk_stack = SafeAccess::load<int32_t>(chunk_class + *instance_size).value_or(kAbsent) & -kWordSize;
  found.chunk_size = java.offset(chunk, "size");
  found.chunk_bottom = java.offset(chunk, "bottom");
  found.chunk_argument_size = found.chunk_bottom == kAbsent ? java.offset(chunk, "argsize") : kAbsent;
  if (std::min({found.continuation, found.tail, found.chunk_parent, found.chunk_sp, found.chunk_stack,
                found.chunk_size, std::max(found.chunk_bottom, found.chunk_argument_size)}) < 0) {
    return;
  }
  found.collections = collections;
}

}  // namespace

Layout::Continuations learn_continuations(JNIEnv* jni, void* libjvm, const Tables& tables,
                                          const Layout& layout) {
  if (!tables.size({"InstanceStackChunkKlass"})) return {};
  Inspector java(jni, libjvm);
  jclass continuation = java.find_class("jdk/internal/vm/Continuation");
  Layout::Continuations found{
      .enter_method = find_method(tables, layout, java.klass(continuation, tables), "enterSpecial")};
  if (layout.objects.readable && learn_mounted_threads(jni, java, tables, found) &&
      layout.objects.collecting) {
    learn_chunks(java, tables, continuation, found);
  }
  return found;
}

}  // namespace belay::hotspot
