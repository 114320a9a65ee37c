#include "agent/sources/window/chosen_threads.h"

#include "agent/plumbing/jni_support.h"
#include "agent/resident/task.h"
#include "agent/sources/jvm_handles.h"

namespace belay::sources {
namespace {

bool is_stored_as_chosen(jvmtiEnv* jvmti, jthread thread) {
  void* stored = nullptr;
  return jvmti->GetThreadLocalStorage(thread, &stored) == JVMTI_ERROR_NONE && stored != nullptr;
}

}  // namespace

bool store_choice(jvmtiEnv* jvmti, JNIEnv* jni, jthread thread, bool chosen) {
  if (thread == nullptr && jvmti->GetCurrentThread(&thread) != JVMTI_ERROR_NONE) return false;
  return !is_virtual_thread(jni, thread) &&
         jvmti->SetThreadLocalStorage(thread, chosen ? jvmti : nullptr) == JVMTI_ERROR_NONE;
}

void copy_choice(const Host& host, JNIEnv* jni, jthread thread, bool chosen) {
  const capture::Marks& marks = host.capture.marks();
  // Either copy_all_choices sees the stored choice, or this sees its room and comes after its clearing.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (!marks.has_room()) return;
  if (thread == nullptr) return marks.choose(resident::current_task(), chosen);
  if (!host.resident.faults_guarded()) return;
  if (const auto java = host.vm.java_thread_of(jni, thread)) marks.choose(java->id, chosen);
}

Status copy_all_choices(const Host& host) {
  capture::Marks& marks = host.capture.marks();
  if (!marks.has_room()) {
    const Result<std::byte*> room = reserve_for_good(capture::Marks::kChosenBytes);
    if (!room) return room.error();
    marks.give_room(*room);
  }
  marks.choose_none();
  if (!host.has_jvm()) return Ok{};
  const LocalFrame frame(host.jni,
                         static_cast<jint>(std::min<size_t>(host.vm.java_threads().size() + 64, 65536)));
  for (jthread thread : all_threads(host.jvmti)) {
    const auto java = host.vm.java_thread_of(host.jni, thread);
    // The application may change its mind meanwhile, and its own copy must not be overwritten.
    for (bool copied = false; java && is_stored_as_chosen(host.jvmti, thread) != copied;) {
      copied = !copied;
      marks.choose(java->id, copied);
    }
  }
  return Ok{};
}

}  // namespace belay::sources
