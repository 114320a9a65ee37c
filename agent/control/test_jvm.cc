#include "agent/control/test_jvm.h"

#include <fstream>

#include "agent/sources/tasks.h"

namespace belay::control {
namespace {

TestJvm* current = nullptr;

// No class, no Java thread and no property.
JNIEnv* empty_jni() {
  static const JNINativeInterface_ functions{
      .FindClass = [](JNIEnv*, const char*) -> jclass { return nullptr; },
      .ExceptionClear = [](JNIEnv*) {},
      .PushLocalFrame = [](JNIEnv*, jint) { return JNI_OK; },
      .PopLocalFrame = [](JNIEnv*, jobject) -> jobject { return nullptr; },
      .ExceptionCheck = [](JNIEnv*) -> jboolean { return JNI_TRUE; }};
  static JNIEnv jni{&functions};
  return &jni;
}

jvmtiError accept_event_mode(jvmtiEnv* /*jvmti*/, jvmtiEventMode /*mode*/, jvmtiEvent /*event*/,
                             jthread /*thread*/, ...) {
  return JVMTI_ERROR_NONE;
}

jvmtiEnv* empty_jvmti() {
  static const jvmtiInterface_1_ functions{
      .SetEventNotificationMode = accept_event_mode,
      .GetAllThreads = [](jvmtiEnv*, jint*, jthread**) { return JVMTI_ERROR_WRONG_PHASE; },
      .Deallocate = [](jvmtiEnv*, unsigned char*) { return JVMTI_ERROR_NONE; },
      .GetSystemProperty = [](jvmtiEnv*, const char*, char**) { return JVMTI_ERROR_NOT_AVAILABLE; }};
  static jvmtiEnv jvmti{&functions};
  return &jvmti;
}

std::filesystem::path make_folder() {
  std::string path = testing::TempDir() + "belay-control-XXXXXX";
  return mkdtemp(path.data());
}

}  // namespace

options::Options parsed(const std::string& text) {
  const Result<options::Options> options = options::parse(options::split(text));
  EXPECT_TRUE(options) << text << ": " << options.error().message;
  return options ? *options : options::Options();
}

std::string contents_of(const std::filesystem::path& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

uint64_t samples_of(Recording& recording, Metric metric) {
  uint64_t count = 0;
  recording.profile().for_each_sample(metric, [&](const profile::Sample& sample) { count += sample.count; });
  return count;
}

void TestSource::sample(uint32_t count) const {
  if (count == 0) return;
  host_.count_attempts(count);
  host_.record_without_stack({.event = first_event_of(metric_),
                              .time = resident::now(),
                              .weight = count * interval_,
                              .count = count,
                              .live_slot = last_slot_},
                             sources::current_task());
}

uint16_t TestSource::sample_object() {
  live_slots.insert(++last_slot_);
  sample(1);
  return last_slot_;
}

Status TestSource::call(const std::string& step) const {
  calls_.push_back(step + " " + std::string(name_of(metric_)));
  return step == fails_in ? Error{"Cannot " + calls_.back()} : Status(Ok{});
}

Status TestSource::start(const SamplingSettings& settings) {
  interval_ = settings.interval_of(metric_);
  signal_ = wanted_signal == 0 ? 0 : settings.cpu_signal != 0 ? settings.cpu_signal : wanted_signal;
  return call("start");
}

void TestSource::stop() {
  if (faults_in_stop) give_up();
  (void)call("stop");
}

sources::Report TestSource::describe(Metric /*metric*/) const {
  return {.engine = "test", .interval = interval_};
}

const resident::ResidentTable& TestJvm::resident() {
  static const resident::ResidentTable table{
      .jvmti = empty_jvmti,
      .guard_faults = [] { return resident::Guard::kInPlace; },
      .faults_guarded = [] { return false; },
      .holds_signal = [](int signal) { return signal != current->stolen_signal; },
      .add_to_total = [](const char* name, uint64_t amount) { return current->totals[name] += amount; }};
  return table;
}

TestJvm::TestJvm() : folder(make_folder()) {
  current = this;
  runtime.emplace(resident(), "test", empty_jni(), hotspot::Vm(), nullptr,
                  [&](sources::Host& host) -> sources::Sources& {
                    sources.emplace(host);
                    sources->add(cpu.emplace(host, Metric::kCpu, calls));
                    sources->add(alloc.emplace(host, Metric::kAlloc, calls));
                    return *sources;
                  });
}

TestJvm::~TestJvm() { std::filesystem::remove_all(folder); }

std::unique_ptr<Profiler> TestJvm::make_profiler() {
  return std::make_unique<Profiler>(resident(), "test", [this] { return Result<Runtime*>(&*runtime); });
}

}  // namespace belay::control
