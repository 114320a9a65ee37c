#include "agent/hotspot/continuations.h"

#include <dlfcn.h>

#include <algorithm>
#include <bit>

#include "agent/hotspot/compressed.h"
#include "agent/hotspot/method.h"
#include "agent/plumbing/jni_support.h"

namespace belay::hotspot {
namespace {

// Reads the JDK's classes where the JVM keeps them. JNI's own look-ups would initialize them, and do not know
// the fields that the JVM adds.
class Inspector {
 public:
  Inspector(JNIEnv* jni, void* libjvm, const Tables& tables, const Layout& layout)
      : jni_(jni),
        tables_(tables),
        layout_(layout),
        find_(reinterpret_cast<FindClass>(dlsym(libjvm, "JVM_FindClassFromBootLoader"))) {
    jclass unsafe = find_class("jdk/internal/misc/Unsafe");
    if (unsafe == nullptr) return;
    jfieldID instance = jni->GetStaticFieldID(unsafe, "theUnsafe", "Ljdk/internal/misc/Unsafe;");
    if (threw(jni_)) return;
    get_long_ = jni->GetMethodID(unsafe, "getLong", "(Ljava/lang/Object;J)J");
    if (!threw(jni_)) unsafe_ = jni->GetStaticObjectField(unsafe, instance);
  }

  Address klass(const char* name) {
    const auto field = tables_.address({"java_lang_Class::_klass_offset"});
    jclass mirror = name[0] == '[' ? jni_->FindClass(name) : find_class(name);
    if (threw(jni_) || unsafe_ == nullptr || mirror == nullptr || !field) return {};
    const jlong klass =
        jni_->CallLongMethod(unsafe_, get_long_, mirror, jlong{static_value<int32_t>(*field)});
    return threw(jni_) ? Address() : Address(klass);
  }

  // The address of one of a Klass's own fields, or zero.
  Address in(Address klass, std::string_view row) const {
    const auto field = tables_.offset({row});
    return klass && field ? klass + *field : Address();
  }

  // The stream has two counts, then for each field its name, type, offset, access and flags. Three of those
  // flags each announce one more number.
  int offset(Address klass, std::string_view name) const {
    constexpr uint32_t kInjected = 2;
    constexpr uint32_t kWithNumber = 0b10101;
    constexpr int kArrayHeaderBytes = 4;
    Reader<SafeAccess> read;
    const Address pool = read.word(in(klass, "InstanceKlass::_constants"));
    const Address own_names = tables_.address({"Symbol::_vm_symbols[0]"}).value_or(Address());
    CompressedStream stream(read,
                            read.word(in(klass, "InstanceKlass::_fieldinfo_stream")) + kArrayHeaderBytes,
                            layout_.excluded_bytes());
    const uint32_t declared = stream.number();
    for (uint32_t left = declared + stream.number(); left > 0 && !read.failed(); --left) {
      std::array<uint32_t, 5> field{};
      for (uint32_t& number : field) number = stream.number();
      const auto [name_index, type, offset, access, flags] = field;
      for (int more = std::popcount(flags & kWithNumber); more > 0; --more) stream.number();
      const Text found = (flags & kInjected) != 0
                             ? symbol_text(read, layout_, read.word(own_names.word(name_index)))
                             : pool_text(read, layout_, pool, static_cast<uint16_t>(name_index));
      if (spells(read, found, name)) return static_cast<int>(offset);
    }
    return kAbsent;
  }

  Address method(Address klass, std::string_view name) const {
    const auto data = tables_.offset({"Array<Method*>::_data"});
    Reader<SafeAccess> read;
    const Address array = read.word(in(klass, "InstanceKlass::_methods"));
    for (int i = 0; data && i < read.i32(array); ++i) {
      const Address method = read.word((array + *data).word(i));
      const auto names = method_names(read, layout_, method);
      if (names && spells(read, names->name, name)) return method;
    }
    return {};
  }

  // For an instance, its size, with flags in the low bits. For an array, the third byte is its header's size.
  int shape(Address klass) const {
    return SafeAccess::load<int32_t>(in(klass, "Klass::_layout_helper")).value_or(0);
  }

 private:
  using FindClass = jclass (*)(JNIEnv*, const char*);

  jclass find_class(const char* name) {
    jclass found = find_ != nullptr ? find_(jni_, name) : nullptr;
    return threw(jni_) ? nullptr : found;
  }

  JNIEnv* jni_;
  const Tables& tables_;
  const Layout& layout_;
  FindClass find_;
  jobject unsafe_ = nullptr;
  jmethodID get_long_ = nullptr;
};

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
