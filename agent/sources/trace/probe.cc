#include "agent/sources/trace/probe.h"

#include <span>
#include <vector>

#include "agent/plumbing/jni_support.h"

namespace belay::sources {
namespace {

constexpr unsigned char kProbeBytes[] = {
#include "BelayProbe.class.inc"
};
constexpr unsigned char kProbeSinkBytes[] = {
#include "BelayProbeSink.class.inc"
};

jclass found_or_defined(JNIEnv* jni, const char* name, std::span<const unsigned char> bytes) {
  jclass type = jni->FindClass(name);
  if (!threw(jni)) return type;
  type = jni->DefineClass(name, nullptr, reinterpret_cast<const jbyte*>(bytes.data()),
                          static_cast<jsize>(bytes.size()));
  return threw(jni) ? nullptr : type;
}

}  // namespace

Status Probe::bind(JNIEnv* jni, Record record) {
  const Error refused{"The JVM refused the classes that trace needs; its heap may be full"};
  const LocalFrame frame(jni);
  jclass probe = found_or_defined(jni, "java/lang/BelayProbe", kProbeBytes);
  jclass sink = probe == nullptr ? nullptr : found_or_defined(jni, "BelayProbeSink", kProbeSinkBytes);
  if (sink == nullptr || !bind_native(jni, sink, "record", "(IJJI)J", record)) return refused;
  if (rules_ != nullptr) return Ok{};

  jmethodID skips = jni->GetStaticMethodID(probe, "skips", "(I)Z");
  if (threw(jni)) return refused;
  jni->CallStaticBooleanMethod(probe, skips, 1);
  if (threw(jni)) return Error{"trace does not know this JDK's java.lang.Thread"};
  jobject instance = jni->AllocObject(sink);
  if (threw(jni)) return refused;
  jni->SetStaticObjectField(probe, jni->GetStaticFieldID(probe, "sink", "Ljava/lang/BelayProbe;"), instance);
  jobject rules = jni->GetStaticObjectField(probe, jni->GetStaticFieldID(probe, "RULES", "[J"));
  rules_ = static_cast<jlongArray>(jni->NewGlobalRef(rules));
  return rules_ != nullptr ? Status(Ok{}) : refused;
}

void Probe::clear_rules(JNIEnv* jni, size_t methods) const {
  const std::vector<jlong> zeros(methods);
  if (methods > 0) jni->SetLongArrayRegion(rules_, 0, static_cast<jsize>(methods), zeros.data());
}

}  // namespace belay::sources
