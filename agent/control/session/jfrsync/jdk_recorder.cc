#include "agent/control/session/jfrsync/jdk_recorder.h"

#include <deque>

#include "agent/control/session/jfrsync/flight_recording.h"
#include "agent/control/survival.h"
#include "agent/control/threads.h"
#include "agent/plumbing/condition.h"
#include "agent/plumbing/formatted.h"
#include "agent/schema/events.h"

namespace belay::control {
namespace {

// Less than a command is given once it has begun.
constexpr std::chrono::seconds kRecorderPatience{20};

// The JDK's types that readers would add to the session's own samples.
std::vector<std::string> types_replaced_by(const SamplingSettings& settings) {
  std::vector<std::string> types;
  for (const EventTraits& event : kEvents) {
    if (settings.takes(event.metric) && event.jfr_name.starts_with("jdk."))
      types.emplace_back(event.jfr_name);
  }
  if (settings.has(Metric::kCpu) || settings.has(Metric::kWall))
    types.insert(types.end(), {"jdk.ExecutionSample", "jdk.NativeMethodSample", "jdk.CPUTimeSample",
                               "jdk.CPUTimeSamplesLost"});
  if (settings.takes(Metric::kAlloc))
    types.insert(types.end(), {"jdk.ObjectAllocationOutsideTLAB", "jdk.ObjectAllocationSample"});
  return types;
}

}  // namespace

struct JdkRecorder::Shared {
  void serve();
  void run(Step step, JNIEnv* jni);
  Status begin(JNIEnv* jni);
  void end(JNIEnv* jni, bool goes_on);
  void warn(std::string text) {
    const Lock lock(mutex);
    news.warnings.push_back(std::move(text));
  }

  // For the thread that serves.
  JavaVM* vm = nullptr;
  FlightSettings settings;
  FlightRecording::Resolved resolved;
  std::unique_ptr<FlightRecording> recording;
  JdkChunkReader reader;

  std::mutex mutex;
  Condition changed;
  std::deque<Step> steps;  // The first may be running.
  std::optional<Error> refusal;
  News news;
};

// Once the JVM exits, its recorder has been shut down, and a call could wait for it for good.
void JdkRecorder::Shared::serve() {
  for (bool more = true; more;) {
    const Step step = [&] {
      const Lock lock(mutex);
      return steps.front();
    }();
    JavaVMAttachArgs as{.version = JNI_VERSION_1_6, .name = const_cast<char*>("Belay jfrsync")};
    JNIEnv* jni = nullptr;
    if (shared_state().jvm_exiting.load() ||
        vm->AttachCurrentThreadAsDaemon(reinterpret_cast<void**>(&jni), &as) != JNI_OK)
      jni = nullptr;
    run(step, jni);
    if (jni != nullptr) vm->DetachCurrentThread();
    const Lock lock(mutex);
    steps.pop_front();
    more = !steps.empty();
    changed.notify_all();
  }
}

void JdkRecorder::Shared::run(Step step, JNIEnv* jni) {
  if (step == Step::kStart) {
    const Status begun = begin(jni);
    const Lock lock(mutex);
    if (!begun) refusal = begun.error();
  } else if (recording != nullptr && (jni != nullptr || step == Step::kFinish)) {
    end(jni, step == Step::kCut);
  }
  if (step == Step::kFinish && jni != nullptr) jni->DeleteGlobalRef(std::exchange(resolved.map, nullptr));
}

Status JdkRecorder::Shared::begin(JNIEnv* jni) {
  if (jni == nullptr) return Error{"the JVM does not accept another thread; its heap may be full"};
  Result<FlightRecording::Resolved> understood = FlightRecording::resolve(jni, settings);
  if (!understood) return understood.error();
  resolved = *std::move(understood);
  for (const std::string& warning : resolved.warnings) warn(warning);
  auto started = FlightRecording::start(jni, resolved);
  if (!started) return started.error();
  recording = *std::move(started);
  return Ok{};
}

void JdkRecorder::Shared::end(JNIEnv* jni, bool goes_on) {
  std::unique_ptr<FlightRecording> next;
  if (goes_on && recording->running(jni)) {
    auto started = FlightRecording::start(jni, resolved);
    if (!started)
      return warn(
          formatted("jfrsync: the JDK's events wait for a later file, as {}", started.error().message));
    next = *std::move(started);
  } else if (goes_on) {
    warn("jfrsync: the JDK's recording was stopped from outside, so this session has no more of its events.");
  }
  const std::unique_ptr<FlightRecording> last = std::exchange(recording, std::move(next));
  std::vector<std::string> troubles;
  if (const Status finished = jni != nullptr ? last->finish(jni) : Ok{}; !finished)
    troubles.push_back("jfrsync: the JDK's recorder failed: " + finished.error().message);
  const JdkChunks chunks = reader.take(last->take_file(), resolved.replaced_ids, troubles);
  if (chunks.empty() && troubles.empty())
    troubles.emplace_back(
        "jfrsync: the JDK's last events are missing. The JVM ran no shutdown hooks, or the recording was "
        "closed from outside.");
  const Lock lock(mutex);
  news.chunks.insert(news.chunks.end(), chunks.begin(), chunks.end());
  news.warnings.insert(news.warnings.end(), troubles.begin(), troubles.end());
}

JdkRecorder::JdkRecorder(JavaVM* vm, const options::Options& options, std::function<void()> meanwhile)
    : shared_(std::make_shared<Shared>()),
      meanwhile_(std::move(meanwhile)),
      longest_between_cuts_(std::min<uint64_t>(options.chunktime_seconds, INT32_MAX)) {
  shared_->vm = vm;
  shared_->settings = {options.jfrsync, types_replaced_by(options)};
}

JdkRecorder::~JdkRecorder() {
  if (!finished_) post(Step::kFinish);
}

void JdkRecorder::post(Step step) {
  next_cut_ = after(longest_between_cuts_);
  const Lock lock(shared_->mutex);
  shared_->steps.push_back(step);
  if (shared_->steps.size() > 1) return;
  const Status spawned = spawn("Belay jfrsync", [keep = shared_] { keep->serve(); });
  if (spawned) return;
  shared_->steps.clear();
  shared_->refusal = spawned.error();
  shared_->news.warnings.push_back("jfrsync: " + spawned.error().message);
}

bool JdkRecorder::await() {
  const Deadline deadline = after(kRecorderPatience);
  const auto done = [&] {
    Lock lock(shared_->mutex);
    return shared_->changed.wait_for(lock, std::chrono::milliseconds(2),
                                     [&] { return shared_->steps.empty(); });
  };
  while (!done()) {
    if (Deadline::clock::now() > deadline) return false;
    meanwhile_();
  }
  return true;
}

Status JdkRecorder::start() {
  post(Step::kStart);
  const bool answered = await();
  const Lock lock(shared_->mutex);
  if (answered && !shared_->refusal) return Ok{};
  return Error{formatted(
      "jfrsync={}: {}", shared_->settings.config,
      answered ? shared_->refusal->message
               : formatted("the JDK's recorder did not start within {} s", kRecorderPatience.count()))};
}

bool JdkRecorder::busy() const {
  const Lock lock(shared_->mutex);
  return !shared_->steps.empty();
}

// One that hangs is waited for only once.
void JdkRecorder::cut() {
  if (overdue_ && busy()) return;
  post(Step::kCut);
  overdue_ = !await();
  if (overdue_) shared_->warn("jfrsync: the JDK's recorder is slow to answer, so its events come later.");
}

void JdkRecorder::tend() {
  if (!finished_ && Deadline::clock::now() >= next_cut_ && !busy()) post(Step::kCut);
}

void JdkRecorder::finish() {
  finished_ = true;
  post(Step::kFinish);
  if (!await())
    shared_->warn(
        formatted("jfrsync: the JDK's recorder did not stop within {} s, so its last events are missing.",
                  kRecorderPatience.count()));
}

JdkRecorder::News JdkRecorder::take_news() {
  const Lock lock(shared_->mutex);
  return std::exchange(shared_->news, {});
}

}  // namespace belay::control
