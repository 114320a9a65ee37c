#include "agent/resident/contexts/pyroscope.h"

#include <atomic>
#include <string_view>

#include "agent/plumbing/jni_support.h"
#include "agent/resident/contexts/tallies.h"

namespace belay::resident {
namespace {

// The agent keeps each set for good, and the server makes a series of it.
constexpr size_t kMostSets = 4096;

struct Agent {
  jclass labels_set;
  jmethodID make_labels_set;
  jclass constant_context;
  jmethodID of;
  jfieldID context_id;

  struct Entry {
    std::atomic<uint64_t> hash;
    std::atomic<uint64_t> id;
  };
  std::array<Entry, 2 * kMostSets> entries;
  std::atomic<size_t> sets;
};
constinit std::atomic<Agent*> linked{nullptr};

// Null if an exception is pending. JNI's own conversion is wrong outside the BMP.
jobject keys_and_values(JNIEnv* jni, std::string_view labels) {
  const auto size = static_cast<jsize>(labels.size() - 1);  // Less the last NUL.
  jbyteArray bytes = jni->NewByteArray(size);
  jstring charset = bytes == nullptr ? nullptr : jni->NewStringUTF("UTF-8");
  jstring nul = charset == nullptr ? nullptr : jni->NewStringUTF("\xC0\x80");
  if (nul == nullptr) return nullptr;
  jni->SetByteArrayRegion(bytes, 0, size, reinterpret_cast<const jbyte*>(labels.data()));
  jclass string = jni->GetObjectClass(nul);
  jmethodID split = jni->GetMethodID(string, "split", "(Ljava/lang/String;I)[Ljava/lang/String;");
  jobject text =
      jni->NewObject(string, jni->GetMethodID(string, "<init>", "([BLjava/lang/String;)V"), bytes, charset);
  return jni->ExceptionCheck() == JNI_TRUE ? nullptr : jni->CallObjectMethod(text, split, nul, -1);
}

uint64_t enter(JNIEnv* jni, const Agent& agent, std::string_view labels) {
  const LocalFrame frame(jni);
  jobject words = keys_and_values(jni, labels);
  if (threw(jni)) return 0;
  jobject set = jni->NewObject(agent.labels_set, agent.make_labels_set, words);
  if (threw(jni)) return 0;
  jobject context = jni->CallStaticObjectMethod(agent.constant_context, agent.of, set);
  return threw(jni) || context == nullptr ? 0 : jni->GetLongField(context, agent.context_id);
}

}  // namespace

void link_pyroscope(JNIEnv* jni) {
  if (linked.load() != nullptr) return;
  const LocalFrame frame(jni);
  jclass set = jni->FindClass("io/pyroscope/labels/v2/LabelsSet");
  if (threw(jni)) return;
  jclass context = jni->FindClass("io/pyroscope/labels/v2/ConstantContext");
  if (threw(jni)) return;
  jmethodID make = jni->GetMethodID(set, "<init>", "([Ljava/lang/String;)V");
  if (threw(jni)) return;
  jmethodID of = jni->GetStaticMethodID(
      context, "of", "(Lio/pyroscope/labels/v2/LabelsSet;)Lio/pyroscope/labels/v2/ConstantContext;");
  if (threw(jni)) return;
  jfieldID id = jni->GetFieldID(context, "contextId", "J");
  if (threw(jni)) return;
  const auto keep = [&](jclass type) { return static_cast<jclass>(jni->NewGlobalRef(type)); };
  auto* agent = new Agent{keep(set), make, keep(context), of, id};
  if (agent->labels_set == nullptr || agent->constant_context == nullptr) return delete agent;
  linked.store(agent);
}

uint64_t pyroscope_id_of(JNIEnv* jni, const ThreadContext& context) {
  Agent* agent = linked.load(std::memory_order_acquire);
  if (agent == nullptr || jni == nullptr || context.labels_size == 0) return 0;
  const std::string_view labels(context.labels.data(), context.labels_size);
  const uint64_t hash = std::hash<std::string_view>()(labels) | 1;
  for (size_t i = 0; i < agent->entries.size(); ++i) {
    Agent::Entry& entry = agent->entries[((hash >> 1) + i) % agent->entries.size()];
    uint64_t seen = entry.hash.load();
    if (seen == 0 && agent->sets.load() >= kMostSets) break;
    if (seen == 0 && entry.hash.compare_exchange_strong(seen, hash)) {
      seen = hash;
      ++agent->sets;
    }
    if (seen != hash) continue;
    // Threads that come at once each enter the set, and any of their ids will do.
    if (entry.id.load() == 0) entry.id.store(enter(jni, *agent, labels));
    return entry.id.load();
  }
  add_to(Tally::kRefused);
  return 0;
}

}  // namespace belay::resident
