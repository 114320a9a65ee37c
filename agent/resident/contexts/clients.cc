#include "agent/resident/contexts/clients.h"

#include <algorithm>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "agent/plumbing/jni_support.h"
#include "agent/resident/contexts/spans.h"
#include "agent/resident/environment.h"

namespace belay::resident {
namespace {

constexpr unsigned char kDoorClass[] = {
#include "BelaySpanDoor.class.inc"
};

enum State : jint { kUnavailable, kStopped, kRunning };

struct Client {
  jweak type;
  jfieldID state;
  Client* next;
};
constinit Client* clients = nullptr;
constinit std::mutex telling;  // No class of the application is initialised under it.
constinit std::atomic<bool> door_defined{false};

State current_state() { return span_threshold.load() == kNoSpans ? kStopped : kRunning; }

void tell_clients(JNIEnv* jni) {
  for (Client** link = &clients; *link != nullptr;) {
    Client* client = *link;
    if (jobject type = jni->NewLocalRef(client->type)) {
      jni->SetStaticIntField(static_cast<jclass>(type), client->state, current_state());
      jni->DeleteLocalRef(type);
      link = &client->next;
    } else {
      *link = client->next;
      jni->DeleteWeakGlobalRef(client->type);
      delete client;
    }
  }
}

// Calls use(object) for each that `list` gives.
template <typename Object, typename Use>
void for_each_listed(JNIEnv* jni, jvmtiError (jvmtiEnv::*list)(jint*, Object**), Use use) {
  jint count = 0;
  Object* listed = nullptr;
  const LocalFrame frame(jni);
  if ((environment.load()->*list)(&count, &listed) != JVMTI_ERROR_NONE) return;
  if (jni->EnsureLocalCapacity(std::min(count + 64, 65536)) != JNI_OK) threw(jni);
  for (Object object : std::span(listed, count)) use(object);
  environment.load()->Deallocate(reinterpret_cast<unsigned char*>(listed));
}

// A SpanPort sets this property before it tries the door, so a JVM without one is spared the search.
bool port_is_waiting(JNIEnv* jni) {
  jclass system = jni->FindClass("java/lang/System");
  if (threw(jni)) return false;
  jmethodID get = jni->GetStaticMethodID(system, "getProperty", "(Ljava/lang/String;)Ljava/lang/String;");
  jstring key = threw(jni) ? nullptr : jni->NewStringUTF("uses.belay.Span");
  jobject value = threw(jni) || key == nullptr ? nullptr : jni->CallStaticObjectMethod(system, get, key);
  return threw(jni) || key == nullptr || value != nullptr;
}

// Once in the JVM's life: the ports that come later find the door.
void open_door(JNIEnv* jni) {
  jclass door = jni->DefineClass("BelaySpanDoor", nullptr, reinterpret_cast<const jbyte*>(kDoorClass),
                                 sizeof kDoorClass);
  if (threw(jni)) return;
  door_defined.store(true);
  jint (*adopt)(JNIEnv*, jclass, jclass) = [](JNIEnv* caller, jclass /*door*/, jclass port) {
    return port == nullptr ? jint{kUnavailable} : adopt_span_client(caller, port);
  };
  if (!bind_native(jni, door, "adopt", "(Ljava/lang/Class;)I", adopt) || !port_is_waiting(jni)) return;
  for_each_listed(jni, &jvmtiEnv::GetLoadedClasses, [&](jclass type) {
    char* name = nullptr;
    if (environment.load()->GetClassSignature(type, &name, nullptr) != JVMTI_ERROR_NONE) return;
    if (std::string_view(name).ends_with("belay/SpanPort;")) adopt_span_client(jni, type);
    environment.load()->Deallocate(reinterpret_cast<unsigned char*>(name));
  });
}

// Recording asks for the library once, and may have done so too early. It leaves no sign of that, so the
// loaders that threads use are asked whether they have it.
void find_recordings(JNIEnv* jni) {
  jclass type = jni->FindClass("java/lang/ClassLoader");
  if (threw(jni)) return;
  jmethodID find = jni->GetMethodID(type, "findLoadedClass", "(Ljava/lang/String;)Ljava/lang/Class;");
  jfieldID parent = threw(jni) ? nullptr : jni->GetFieldID(type, "parent", "Ljava/lang/ClassLoader;");
  if (threw(jni) || parent == nullptr) return;
  // Made once, since a later session may start while the heap is full.
  static constinit std::atomic<jobject> kept_name{nullptr};
  if (kept_name.load() == nullptr) {
    jstring made = jni->NewStringUTF("one.profiler.Recording");
    if (!threw(jni)) kept_name.store(jni->NewGlobalRef(made));
  }
  jobject name = kept_name.load();
  if (name == nullptr) return;
  constexpr size_t kMostLoaders = 64;
  std::vector<jobject> asked;
  for_each_listed(jni, &jvmtiEnv::GetAllThreads, [&](jthread thread) {
    jvmtiThreadInfo info{};
    if (environment.load()->GetThreadInfo(thread, &info) != JVMTI_ERROR_NONE) return;
    environment.load()->Deallocate(reinterpret_cast<unsigned char*>(info.name));
    jni->DeleteLocalRef(info.thread_group);
    jobject loader = info.context_class_loader;
    const auto is_it = [&](jobject other) { return jni->IsSameObject(loader, other) == JNI_TRUE; };
    for (; loader != nullptr && asked.size() < kMostLoaders && std::ranges::none_of(asked, is_it);
         loader = jni->GetObjectField(loader, parent)) {
      asked.push_back(loader);
      jobject found = jni->CallObjectMethod(loader, find, name);
      if (!threw(jni) && found != nullptr) adopt_span_client(jni, static_cast<jclass>(found));
    }
    jni->DeleteLocalRef(loader);
  });
}

}  // namespace

jint adopt_span_client(JNIEnv* jni, jclass type) {
  jfieldID state = jni->GetStaticFieldID(type, "state", "I");  // Waits until the class is initialised.
  if (threw(jni)) return kUnavailable;
  const std::scoped_lock lock(telling);
  for (const Client* client = clients; client != nullptr; client = client->next) {
    if (jni->IsSameObject(client->type, type) == JNI_TRUE) return current_state();
  }
  jweak weak = bind_span_natives(jni, type) ? jni->NewWeakGlobalRef(type) : nullptr;
  if (threw(jni) || weak == nullptr) return kUnavailable;
  clients = new Client{weak, state, clients};
  tell_clients(jni);
  return current_state();
}

void want_spans(JNIEnv* jni, uint64_t threshold) {
  const LocalFrame frame(jni, 64);
  if (span_threshold.exchange(threshold) == kNoSpans && threshold != kNoSpans) {
    if (!door_defined.load()) open_door(jni);
    find_recordings(jni);
  }
  const std::scoped_lock lock(telling);
  tell_clients(jni);
}

}  // namespace belay::resident
