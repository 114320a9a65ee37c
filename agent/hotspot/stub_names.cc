#include "agent/hotspot/stub_names.h"

#include <jvmti.h>

#include <algorithm>
#include <atomic>
#include <string_view>

#include "agent/hotspot/code_cache.h"
#include "safety/platform/machine.h"

namespace belay::hotspot {
namespace {

// The event also fires on any thread that generates code meanwhile, and may arrive after the listing is over.
constinit std::atomic<uintptr_t> listing_thread{0};

// JDK 26 and 27 add words to a routine's name, which would keep their profiles from matching earlier ones.
std::string_view plain_name(std::string_view name) {
  constexpr std::string_view kPrefix = "Stub Generator ";
  if (name.starts_with(kPrefix)) return name.substr(0, name.rfind("_stub")).substr(kPrefix.size());
  return name.substr(0, name.rfind("_stub (stub gen)"));
}

void JNICALL on_code(jvmtiEnv* jvmti, const char* name, const void* code, jint size) {
  void* stubs = nullptr;
  if (listing_thread.load() != machine::thread_token() ||
      jvmti->GetEnvironmentLocalStorage(&stubs) != JVMTI_ERROR_NONE) {
    return;
  }
  NamedStub stub{.code = {Address::of(code), Address::of(code) + size}};
  stub.name_size = static_cast<uint8_t>(plain_name(name).copy(stub.name.data(), stub.name.size()));
  static_cast<std::vector<NamedStub>*>(stubs)->push_back(stub);
}

}  // namespace

std::vector<NamedStub> list_named_stubs(JNIEnv* jni, const Layout& layout) {
  std::vector<NamedStub> stubs;
  JavaVM* java = nullptr;
  jvmtiEnv* jvmti = nullptr;
  if (jni->GetJavaVM(&java) != JNI_OK ||
      java->GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_0) != JNI_OK) {
    return stubs;
  }
  const jvmtiEventCallbacks callbacks{.DynamicCodeGenerated = on_code};
  listing_thread.store(machine::thread_token());
  jvmti->SetEnvironmentLocalStorage(&stubs);
  jvmti->SetEventCallbacks(&callbacks, sizeof callbacks);
  jvmti->SetEventNotificationMode(JVMTI_ENABLE, JVMTI_EVENT_DYNAMIC_CODE_GENERATED, nullptr);
  jvmti->GenerateEvents(JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
  jvmti->DisposeEnvironment();
  listing_thread.store(0);

  // Only these blobs are never freed. Each is also reported whole, under its own name.
  std::erase_if(stubs, [&](const NamedStub& stub) {
    Reader<SafeAccess> read;
    return find_blob(read, layout, stub.code.begin).kind != BlobKind::kStubRoutines ||
           stub.code.size() <= 0 ||
           std::string_view(stub.name.data(), stub.name_size).starts_with("StubRoutines");
  });
  std::ranges::sort(stubs, {}, [](const NamedStub& stub) { return stub.code.begin; });
  stubs.shrink_to_fit();
  return stubs;
}

}  // namespace belay::hotspot
