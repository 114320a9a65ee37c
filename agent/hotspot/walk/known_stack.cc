#include "agent/hotspot/walk/known_stack.h"

#include <string>

#include "agent/hotspot/compressed.h"
#include "agent/hotspot/walk/walker.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/jni_support.h"

namespace belay::hotspot {
namespace {

constexpr uint16_t kCallIndex = 1;
constexpr uint16_t kCallLine = 300;  // Needs the line table's long form.

// final class NAME {
//   static native void walk(long test);
//   static void call(long test) { walk(test); }
// }
std::string class_file(std::string_view name) {
  std::string bytes;
  const auto u1 = [&](std::initializer_list<int> values) { bytes.append(values.begin(), values.end()); };
  const auto u2 = [&](std::initializer_list<int> values) {
    for (const int value : values) u1({value >> 8, value});
  };
  u2({0xCAFE, 0xBABE, 0, 52, 12});  // Java 8, and 11 constants.
  for (const std::string_view text :
       {name, {"java/lang/Object"}, {"walk"}, {"call"}, {"(J)V"}, {"Code"}, {"LineNumberTable"}}) {
    u1({1, 0, static_cast<int>(text.size())});  // 1 to 7.
    bytes += text;
  }
  u1({7, 0, 1, 7, 0, 2});                    // 8 and 9: the class and its superclass.
  u1({12, 0, 3, 0, 5, 10, 0, 8, 0, 10});     // 10 and 11: the reference to walk.
  u2({0x30, 8, 9, 0, 0, 2});                 // No interface, no field, two methods.
  u2({0x108, 3, 5, 0});                      // walk.
  u2({0x8, 4, 5, 1, 6, 0, 29, 2, 2, 0, 5});  // call, with five bytes of code:
  u1({0x1E, 0xB8, 0, 11, 0xB1});             // lload_0, invokestatic, return.
  u2({0, 1, 7, 0, 6, 1, 0, kCallLine, 0});   // Its one line, and no class attribute.
  return bytes;
}

// A sink that checks the two youngest frames.
class SelfTest {
 public:
  SelfTest(const Layout& layout, std::string_view class_name) : layout_(layout), class_name_(class_name) {}

  static void JNICALL walk(JNIEnv* /*jni*/, jclass /*holder*/, jlong address) {
    auto& test = *reinterpret_cast<SelfTest*>(address);
    const ThreadView thread = view_thread(test.read_, test.layout_, current_thread(test.layout_));
    test.end_ = Walker(test.read_, test.layout_, thread, test).from_anchor();
  }

  bool passed() const { return end_ == Step::kRoot && matched_ == 2; }

  bool add_java(Address method, FrameType type, int32_t bytecode_index) {
    const auto names = method_names(read_, layout_, method);
    if (!names) return false;
    const bool is_ours = spells(read_, names->class_name, class_name_);
    if (size_ == 0 && is_ours && spells(read_, names->name, "walk") && type == FrameType::kNativeMethod) {
      ++matched_;
    }
    if (size_ == 1 && is_ours && spells(read_, names->name, "call") && bytecode_index == kCallIndex) {
      for_each_line(read_, method_details(read_, layout_, method, *names).line_table,
                    layout_.excluded_bytes(),
                    [&](uint16_t /*start*/, uint16_t line) { matched_ += line == kCallLine ? 1 : 0; });
    }
    ++size_;
    return true;
  }
  static bool add_stub(Text /*name*/) { return true; }
  static bool add_note(std::string_view /*text*/) { return true; }
  size_t size() const { return size_; }
  void shrink(size_t size) { size_ = size; }
  static void remember(const Site& /*site*/, size_t /*first*/) {}
  static bool recall(const Site& /*site*/) { return false; }
  static void remember_call(Address /*pc*/, const CallSite& /*call*/, size_t /*first*/) {}
  static void recall_calls(Address /*pc*/, auto /*step*/) {}
  static void remember_exit(Address /*pc*/, const CallSite& /*call*/, size_t /*first*/) {}
  static void recall_exit(Address /*pc*/, auto /*step*/) {}
  static void remember_method(Address /*method*/, const MethodMark& /*mark*/) {}
  static bool recall_method(Address /*method*/, auto /*place*/) { return false; }

 private:
  const Layout& layout_;
  std::string_view class_name_;
  Reader<SafeAccess> read_;
  Step end_ = Step::kNext;
  size_t size_ = 0;
  int matched_ = 0;
};

}  // namespace

Status walk_known_stack(JNIEnv* jni, const Layout& layout) {
  // Each copy of the library has a class of its own, bound to its own code.
  const std::string name = formatted("belay/SelfTest{}", reinterpret_cast<uintptr_t>(&SelfTest::walk));
  const std::string bytes = class_file(name);
  jclass holder = jni->DefineClass(name.c_str(), nullptr, reinterpret_cast<const jbyte*>(bytes.data()),
                                   static_cast<jsize>(bytes.size()));
  if (threw(jni)) holder = jni->FindClass(name.c_str());
  const bool bound = !threw(jni) && bind_native(jni, holder, "walk", "(J)V", &SelfTest::walk);
  jmethodID call = bound ? jni->GetStaticMethodID(holder, "call", "(J)V") : nullptr;
  if (threw(jni) || call == nullptr)
    return Error{"the JVM refused the class of the stack walker's self-test"};

  SelfTest test(layout, name);
  jni->CallStaticVoidMethod(holder, call, reinterpret_cast<jlong>(&test));
  if (threw(jni)) return Error{"the stack walker's self-test threw an exception"};
  if (!test.passed()) return Error{"this JVM is not supported: the stack walker misread a known stack"};
  return Ok{};
}

}  // namespace belay::hotspot
