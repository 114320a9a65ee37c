// Hooks functions that open as different compilers make them.

#include <gtest/gtest.h>

#include <vector>

#include "agent/resident/backends.h"
#include "agent/resident/hooks/hooks.h"

// Each returns its first argument plus its sixth, but for the empty one.
asm(R"(
  .data
seven: .quad 7
  .text
saves_registers:
  endbr64; push %rbp; mov %rsp, %rbp; push %r15; push %r14; lea (%rdi,%r9), %rax; pop %r14; pop %r15; pop %rbp; ret
loads_a_global:
  push %rbp; mov seven(%rip), %rax; mov %rsp, %rbp; lea -7(%rax,%rdi), %rax; add %r9, %rax; pop %rbp; ret
makes_room:
  push %rbp; mov %rsp, %rbp; sub $0x1000, %rsp; lea (%rdi,%r9), %rax; leave; ret
is_empty:
  push %rbp; mov %rsp, %rbp; pop %rbp; ret
branches_early:
  push %rbp; test %rdi, %rdi; jz 1f; 1: pop %rbp; ret
has_no_frame:
  lea (%rdi,%r9), %rax; ret
)");

using Function = long(long, long, long, long, long, long);
extern "C" Function saves_registers, loads_a_global, makes_room, is_empty, branches_early, has_no_frame;

namespace belay::resident {
namespace {

std::vector<uint64_t> seen;

// Of the JVM, only a safepoint is needed.
const char* hook(Function* function) {
  static const BackendTable backend{.on_hooked_call = [](const void* called, const uint64_t* arguments) {
    seen.assign(arguments, arguments + 6);
    seen.push_back(reinterpret_cast<uint64_t>(called));
  }};
  activate(backend);
  jvmtiInterface_1_ jvmti_functions{};
  jvmti_functions.GetAllStackTraces = [](jvmtiEnv*, jint, jvmtiStackInfo**, jint*) {
    return JVMTI_ERROR_NONE;
  };
  jvmti_functions.Deallocate = [](jvmtiEnv*, unsigned char*) { return JVMTI_ERROR_NONE; };
  JNINativeInterface_ jni_functions{};
  jni_functions.PushLocalFrame = [](JNIEnv*, jint) { return 0; };
  jni_functions.PopLocalFrame = [](JNIEnv*, jobject) -> jobject { return nullptr; };
  jvmtiEnv jvmti{&jvmti_functions};
  JNIEnv jni{&jni_functions};
  return hook_function(&jvmti, &jni, reinterpret_cast<void*>(function));
}

TEST(Hooks, TheHookSeesTheArgumentsAndTheFunctionStillRuns) {
  for (Function* function : {saves_registers, loads_a_global, makes_room, is_empty}) {
    ASSERT_STREQ(hook(function), nullptr);
    ASSERT_STREQ(hook(function), nullptr);
    const long sum = function(10, 2, 3, 4, 5, 600);
    EXPECT_TRUE(sum == 610 || function == is_empty) << sum;
    EXPECT_EQ(seen, (std::vector<uint64_t>{10, 2, 3, 4, 5, 600, reinterpret_cast<uint64_t>(function)}));
  }
}

TEST(Hooks, RefusesWhatItCannotMove) {
  EXPECT_NE(hook(branches_early), nullptr);
  EXPECT_NE(hook(has_no_frame), nullptr);
  EXPECT_EQ(has_no_frame(1, 0, 0, 0, 0, 2), 3);
}

}  // namespace
}  // namespace belay::resident
