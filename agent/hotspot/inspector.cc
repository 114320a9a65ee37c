#include "agent/hotspot/inspector.h"

#include <dlfcn.h>

#include <array>
#include <bit>
#include <string>

#include "agent/hotspot/compressed.h"
#include "agent/hotspot/method.h"
#include "agent/plumbing/jni_support.h"

namespace belay::hotspot {

Inspector::Inspector(JNIEnv* jni, void* libjvm, const Tables& tables, const Layout& layout)
    : jni_(jni),
      tables_(tables),
      layout_(layout),
      find_(reinterpret_cast<FindClass>(dlsym(libjvm, "JVM_FindClassFromBootLoader"))) {
  const std::string name = layout.java_version == 8 ? "sun/misc/Unsafe" : "jdk/internal/misc/Unsafe";
  unsafe_class_ = find_class(name.c_str());
  if (unsafe_class_ == nullptr) return;
  jfieldID instance = jni->GetStaticFieldID(unsafe_class_, "theUnsafe", ("L" + name + ";").c_str());
  if (threw(jni_)) return;
  get_long_ = jni->GetMethodID(unsafe_class_, "getLong", "(Ljava/lang/Object;J)J");
  if (!threw(jni_)) unsafe_ = jni->GetStaticObjectField(unsafe_class_, instance);
}

Address Inspector::klass(const char* name) {
  return klass_of_mirror(name[0] == '[' ? jni_->FindClass(name) : find_class(name));
}

Address Inspector::in(Address klass, std::string_view row) const {
  const auto field = tables_.offset({row});
  return klass && field ? klass + *field : Address();
}

// The stream has two counts, then for each field its name, type, offset, access and flags. Three of those
// flags each announce one more number.
int Inspector::offset(Address klass, std::string_view name) const {
  constexpr uint32_t kInjected = 2;
  constexpr uint32_t kWithNumber = 0b10101;
  constexpr int kArrayHeaderBytes = 4;
  Reader<SafeAccess> read;
  const Address pool = read.word(in(klass, "InstanceKlass::_constants"));
  const Address own_names = tables_.address({"Symbol::_vm_symbols[0]"}).value_or(Address());
  CompressedStream stream(read, read.word(in(klass, "InstanceKlass::_fieldinfo_stream")) + kArrayHeaderBytes,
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

Address Inspector::method(Address klass, std::string_view name) const {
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

int Inspector::shape(Address klass) const {
  return SafeAccess::load<int32_t>(in(klass, "Klass::_layout_helper")).value_or(0);
}

jclass Inspector::find_class(const char* name) {
  jclass found = find_ != nullptr ? find_(jni_, name) : nullptr;
  return threw(jni_) ? nullptr : found;
}

Address Inspector::klass_of_mirror(jclass mirror) {
  const auto field = tables_.address({"java_lang_Class::_klass_offset"});
  if (threw(jni_) || unsafe_ == nullptr || mirror == nullptr || !field) return {};
  const jlong klass = jni_->CallLongMethod(unsafe_, get_long_, mirror, jlong{static_value<int32_t>(*field)});
  return threw(jni_) ? Address() : Address(klass);
}

}  // namespace belay::hotspot
