// Applications call these natives on entering and leaving each scope, so they neither lock nor allocate.

#include "agent/control/entry/java_context.h"

#include <atomic>
#include <utility>

#include "agent/plumbing/jni_support.h"
#include "agent/resident/election.h"

namespace belay::control {
namespace {

using resident::ResidentTable;
using resident::ThreadContext;

constinit std::atomic<const ResidentTable*> joined_table{nullptr};

// Null if it is of a build that this one cannot speak to.
const ResidentTable* usable_resident() {
  const ResidentTable* table = joined_table.load(std::memory_order_acquire);
  if (table == nullptr) {
    table = resident::join().resident;
    joined_table.store(table, std::memory_order_release);
  }
  return table->header.version == resident::kTableVersion && table->jvmti() != nullptr ? table : nullptr;
}

template <typename Change>
bool change_context(JNIEnv* jni, Change change) {
  const ResidentTable* table = usable_resident();
  if (table == nullptr) return false;
  if (table->has_spans()) {
    return table->edit_context(jni, &change, [](void* argument, ThreadContext* context) {
      (*static_cast<Change*>(argument))(*context);
    });
  }
  // This resident knows only kernel threads. A virtual thread's context would stay behind on its carrier.
  jthread thread = nullptr;
  if (table->jvmti()->GetCurrentThread(&thread) != JVMTI_ERROR_NONE || is_virtual_thread(jni, thread))
    return false;
  ThreadContext context{};
  table->get_context(0, &context);
  change(context);
  return table->set_context(&context);
}

}  // namespace

extern "C" {

JNIEXPORT void JNICALL Java_one_profiler_AsyncProfiler_setContextId0(JNIEnv* jni, jobject /*self*/,
                                                                     jlong id) {
  change_context(jni, [&](ThreadContext& context) { context.context_id = id; });
}

JNIEXPORT void JNICALL Java_one_profiler_AsyncProfiler_setTracingContext0(JNIEnv* jni, jobject /*self*/,
                                                                          jlong span_id, jlong span_name) {
  change_context(jni, [&](ThreadContext& context) {
    context.span_id = span_id;
    context.span_name = span_name;
  });
}

JNIEXPORT void JNICALL Java_one_profiler_AsyncProfiler_setTraceId0(JNIEnv* jni, jobject /*self*/, jlong high,
                                                                   jlong low) {
  change_context(jni, [&](ThreadContext& context) {
    context.trace_high = high;
    context.trace_low = low;
  });
}

JNIEXPORT jboolean JNICALL Java_belay_Natives_setThreadLabels(JNIEnv* jni, jclass /*type*/,
                                                              jbyteArray labels) {
  const jsize size = jni->GetArrayLength(labels);
  const bool set =
      std::cmp_less_equal(size, sizeof(ThreadContext::labels)) &&
      change_context(jni, [&](ThreadContext& context) {
        context.labels = {};
        context.labels_size = size;
        jni->GetByteArrayRegion(labels, 0, size, reinterpret_cast<jbyte*>(context.labels.data()));
      });
  return set ? JNI_TRUE : JNI_FALSE;
}

JNIEXPORT jint JNICALL Java_one_profiler_Recording_registerNatives(JNIEnv* jni, jclass type) {
  const ResidentTable* table = usable_resident();
  return table != nullptr && table->has_spans() ? table->adopt_span_client(jni, type) : 0;
}

}  // extern "C"

void bind_context_natives(JNIEnv* jni, jclass type) {
  bind_native(jni, type, "setContextId0", "(J)V", Java_one_profiler_AsyncProfiler_setContextId0);
  bind_native(jni, type, "setTracingContext0", "(JJ)V", Java_one_profiler_AsyncProfiler_setTracingContext0);
  bind_native(jni, type, "setTraceId0", "(JJ)V", Java_one_profiler_AsyncProfiler_setTraceId0);
  bind_native(jni, type, "setThreadLabels", "([B)Z", Java_belay_Natives_setThreadLabels);
}

bool greet_grafana_fork(JNIEnv* jni, jobject object) {
  jni->GetMethodID(jni->GetObjectClass(object), "setContextId0", "(J)V");
  if (threw(jni)) return false;
  if (const ResidentTable* table = usable_resident(); table != nullptr && table->has_spans())
    table->link_pyroscope(jni);
  return true;
}

}  // namespace belay::control
