#include "agent/sources/alloc/alloc_pause.h"

#include "agent/plumbing/jni_support.h"
#include "agent/sources/jvm_handles.h"
#include "safety/platform/sanitizer.h"

namespace belay::sources {
namespace {

// The JVM's own locks order the worker and the thread that runs this, where a sanitizer cannot see them.
struct PauseWork {
  const Host& host;
  const std::function<void()>& work;
  bool done = false;
};

jint on_first_root(jvmtiHeapReferenceKind /*kind*/, const jvmtiHeapReferenceInfo* /*info*/,
                   jlong /*class_tag*/, jlong /*referrer_class_tag*/, jlong /*size*/, jlong* /*tag*/,
                   jlong* /*referrer_tag*/, jint /*length*/, void* context) {
  auto& pause = *static_cast<PauseWork*>(context);
  sanitizer::acquire(&pause);
  if (!std::exchange(pause.done, true)) pause.host.contain_sampling([&] { pause.work(); });
  sanitizer::release(&pause);
  return JVMTI_VISIT_ABORT;
}

}  // namespace

// A walk of the heap starts with the threads, and one that ends there touches nothing else. It is for tagged
// objects only, since one for all objects first deoptimizes each frame that has optimized some away.
Status run_in_pause(const Host& host, const std::function<void()>& work) {
  const Error refusal{"Allocations cannot be sampled: the JVM could not be paused"};
  jvmtiEnv* jvmti = host.jvmti;
  jvmtiCapabilities tagging{};
  tagging.can_tag_objects = 1;
  const LocalFrame frame(host.jni);
  jthread self = nullptr;
  if (jvmti->AddCapabilities(&tagging) != JVMTI_ERROR_NONE ||
      jvmti->GetCurrentThread(&self) != JVMTI_ERROR_NONE)
    return refusal;
  const std::vector<jthread> all = all_threads(jvmti);
  if (all.empty()) return refusal;
  jthread first = all.front();

  PauseWork pause{host, work};
  jvmtiHeapCallbacks callbacks{};
  callbacks.heap_reference_callback = on_first_root;
  jvmti->SetTag(first, 1);
  sanitizer::release(&pause);
  // The first may end meanwhile, and with no tagged root the whole heap would be walked.
  if (jvmti->SetTag(self, 1) == JVMTI_ERROR_NONE)
    jvmti->FollowReferences(JVMTI_HEAP_FILTER_UNTAGGED, nullptr, nullptr, &callbacks, &pause);
  sanitizer::acquire(&pause);
  for (jthread thread : {first, self}) jvmti->SetTag(thread, 0);
  return pause.done ? Status(Ok{}) : refusal;
}

}  // namespace belay::sources
