#include "agent/sources/threads.h"

#include <sys/prctl.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "agent/plumbing/jni_support.h"
#include "agent/resident/clock.h"
#include "agent/sources/jvm_handles.h"
#include "agent/sources/tasks.h"

namespace belay::sources {
namespace {

// One thread can end and another begin without changing their number. So scans go on regardless, as often as
// they stay cheap.
constexpr uint64_t kLongestBetweenScans = resident::kNanosPerSecond;
constexpr uint64_t kRestPerThreadScanned = 10'000'000;

}  // namespace

Threads::Threads(const Host& host) : host_(host), worker_(current_task()) {
  if (!host.has_jvm()) return;
  const LocalFrame frame(host.jni);
  jclass thread = host.jni->FindClass("java/lang/Thread");
  if (!threw(host.jni)) java_id_ = host.jni->GetFieldID(thread, "tid", "J");
  threw(host.jni);
}

void Threads::on_thread(JNIEnv* jni, jthread thread, bool started) {
  record_java_name(jni, thread, current_task(), started);
  if (started) java_thread_started_.store(true);
  if (!started) choose(jni, nullptr, false);  // Its id will go to another.
}

void Threads::record_own_name(pid_t thread) const {
  std::array<char, 16> name{};
  prctl(PR_GET_NAME, name.data());
  host_.capture.name_thread(thread, 0, name.data(), false);
}

Result<Threads::Changes> Threads::start() {
  host_.set_event(JVMTI_EVENT_THREAD_START, true);
  host_.set_event(JVMTI_EVENT_THREAD_END, true);
  return scan();
}

void Threads::stop() {
  host_.set_event(JVMTI_EVENT_THREAD_START, false);
  // While it is on, JDK 21 makes a state for each virtual thread that starts, under one lock.
  if (host_.resident.has_spans()) host_.set_event(JVMTI_EVENT_THREAD_END, false);
  threads_.clear();
}

std::vector<pid_t> Threads::all() const {
  const auto ids = std::views::keys(threads_);
  return {ids.begin(), ids.end()};
}

bool Threads::add(pid_t thread) {
  if (thread == worker_) return false;
  threads_[thread] = Naming::kPending;
  unsettled_ = true;
  return true;
}

Threads::Changes Threads::poll(uint64_t now) {
  const uint64_t rest = std::min(threads_.size() * kRestPerThreadScanned, kLongestBetweenScans);
  if (!unsettled_ && now - scanned_at_ < rest && task_count_hint() == count_hint_) return {};
  // A new thread has its parent's name at first, and Java's name for it may be on its way.
  for (auto& [thread, naming] : threads_) {
    if (naming == Naming::kPending) record_kernel_name(thread, naming);
  }
  auto changes = scan();
  return changes ? *std::move(changes) : Changes{};
}

Threads::Changes Threads::discover() {
  if (!java_thread_started_.exchange(false) && task_count_hint() == count_hint_) return {};
  auto changes = scan();
  unsettled_ = true;
  return changes ? *std::move(changes) : Changes{};
}

Result<Threads::Changes> Threads::scan() {
  scanned_at_ = resident::now();
  count_hint_ = task_count_hint();
  const auto tasks = list_tasks();
  if (!tasks) return tasks.error();
  Changes changes;
  for (const auto& [thread, naming] : threads_) {
    // A listing can skip a thread while its neighbours end.
    if (!std::ranges::binary_search(*tasks, thread) && resident::read_clock(cpu_clock_of(thread)) == 0) {
      changes.ended.push_back(thread);
    }
  }
  for (const pid_t thread : changes.ended) threads_.erase(thread);
  for (const pid_t task : *tasks) {
    if (task != worker_ && threads_.try_emplace(task, Naming::kPending).second) changes.born.push_back(task);
  }
  unsettled_ = !changes.born.empty();
  return changes;
}

void Threads::record_names() {
  record_java_names();
  for (auto& [thread, naming] : threads_) {
    if (naming != Naming::kByJava) record_kernel_name(thread, naming);
  }
}

void Threads::record_java_names() {
  if (!host_.has_jvm()) return;
  const LocalFrame frame(host_.jni, static_cast<jint>(std::min<size_t>(threads_.size() + 64, 65536)));
  for (jthread thread : all_threads(host_.jvmti)) {
    const auto java = host_.vm.java_thread_of(host_.jni, thread);
    const auto known = java ? threads_.find(java->id) : threads_.end();
    if (known == threads_.end()) continue;
    record_java_name(host_.jni, thread, known->first, false);
    known->second = Naming::kByJava;
  }
}

void Threads::record_java_name(JNIEnv* jni, jthread thread, pid_t id, bool just_started) const {
  jvmtiThreadInfo info{};
  if (host_.jvmti->GetThreadInfo(thread, &info) != JVMTI_ERROR_NONE) return;
  const JvmtiText name(host_.jvmti, info.name);
  jni->DeleteLocalRef(info.thread_group);
  jni->DeleteLocalRef(info.context_class_loader);
  const jlong java_id = java_id_ == nullptr ? 0 : jni->GetLongField(thread, java_id_);
  host_.capture.name_thread(id, java_id, name.view(), just_started);
}

void Threads::record_kernel_name(pid_t thread, Naming& naming) const {
  host_.capture.name_thread(thread, 0, task_name(thread), false);
  naming = Naming::kByKernel;
}

}  // namespace belay::sources
