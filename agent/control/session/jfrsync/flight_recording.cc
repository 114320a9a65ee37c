#include "agent/control/session/jfrsync/flight_recording.h"

#include <algorithm>
#include <cstdlib>

#include "agent/control/session/jfrsync/java_calls.h"
#include "agent/plumbing/deadline.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/words.h"

namespace belay::control {
namespace {

constexpr const char* kJdkConfiguration = "jdk/jfr/Configuration";
constexpr const char* kJdkRecorder = "jdk/jfr/FlightRecorder";

Status require_flight_recorder(JNIEnv* jni) {
  JavaCalls java(jni);
  jclass type = java.find(kJdkRecorder);
  if (type == nullptr)
    return Error{"this JVM has no Flight Recorder. That needs the module jdk.jfr, or OpenJDK 8u272 or later"};
  jmethodID method = jni->GetStaticMethodID(type, "isAvailable", "()Z");
  const bool available = !threw(jni) && jni->CallStaticBooleanMethod(type, method) == JNI_TRUE;
  if (!threw(jni) && available) return Ok{};
  return Error{"this JVM's Flight Recorder is turned off, as by -XX:-FlightRecorder"};
}

std::string near_match(const std::string& typed, const std::vector<std::string>& known) {
  return suggestion(typed, {known.begin(), known.end()});
}

// One of the JDK's by its name, or else a file.
Result<jobject> settings_named(JavaCalls& java, const std::string& config) {
  std::vector<std::string> names;
  java.for_each(
      java.call_static(kJdkConfiguration, "getConfigurations", "()Ljava/util/List;"),
      [&](jobject one) { names.push_back(java.text_of(java.call(one, "getName", "()Ljava/lang/String;"))); });
  const bool named = std::ranges::count(names, config) > 0;
  if (!named && !java.failure() && access(config.c_str(), R_OK) != 0) {
    if (config.find_first_of("/.") != kNowhere) return system_error("the JVM cannot read", config);
    return Error{formatted("this JVM has no such configuration; use {}, a .jfc file or +EVENT+EVENT.{}",
                           joined(names, ", "), near_match(config, names))};
  }
  jobject configuration =
      named ? java.call_static(kJdkConfiguration, "getConfiguration",
                               "(Ljava/lang/String;)Ljdk/jfr/Configuration;", java.string(config))
            : java.call_static(kJdkConfiguration, "create", "(Ljava/nio/file/Path;)Ljdk/jfr/Configuration;",
                               java.path(config));
  jobject map = java.call(configuration, "getSettings", "()Ljava/util/Map;");
  if (java.failure()) return Error{"the JDK cannot read it: " + *java.failure()};
  if (java.text_of(map) == "{}") return Error{"it has no settings for any event"};
  return java.make("java/util/HashMap", "(Ljava/util/Map;)V", map);
}

}  // namespace

Result<FlightRecording::Resolved> FlightRecording::resolve(JNIEnv* jni, const FlightSettings& settings) {
  if (Status present = require_flight_recorder(jni); !present) return present.error();
  JavaCalls java(jni);
  const bool is_list = settings.config.starts_with('+');
  const Result<jobject> map = is_list ? Result<jobject>(java.make("java/util/HashMap", "()V"))
                                      : settings_named(java, settings.config);
  if (!map) return map.error();
  const auto put = [&](const std::string& key, std::string_view value) {
    const LocalFrame frame(jni, 32);
    java.call(*map, "put", "(Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;", java.string(key),
              java.string(std::string(value)));
  };

  Resolved resolved;
  std::vector<std::string> types;
  jobject recorder = java.call_static(kJdkRecorder, "getFlightRecorder", "()Ljdk/jfr/FlightRecorder;");
  java.for_each(java.call(recorder, "getEventTypes", "()Ljava/util/List;"), [&](jobject type) {
    types.push_back(java.text_of(java.call(type, "getName", "()Ljava/lang/String;")));
    if (std::ranges::count(settings.replaced, types.back()) > 0)
      resolved.replaced_ids.push_back(static_cast<uint64_t>(java.long_of(type, "getId")));
  });
  for (std::string_view item : is_list ? pieces(settings.config, '+') : std::vector<std::string_view>()) {
    const std::string type(take_until(item, "#"));
    put(type + "#enabled", "true");
    if (const std::string_view setting = take_until(item, "="); !setting.empty())
      put(formatted("{}#{}", type, setting), item);
    // An application's own are registered only once their classes are used.
    if (std::ranges::count(types, type) == 0)
      resolved.warnings.push_back(
          formatted("jfrsync: this JVM has no event {} so far.{}", type,
                    near_match(type.find('.') == kNowhere ? "jdk." + type : type, types)));
  }
  for (const std::string& type : settings.replaced) put(type + "#enabled", "false");
  if (java.failure()) return Error{"the JDK's recorder did not start: " + *java.failure()};
  resolved.map = jni->NewGlobalRef(*map);
  return resolved;
}

Result<std::unique_ptr<FlightRecording>> FlightRecording::start(JNIEnv* jni, const Resolved& settings) {
  JavaCalls java(jni);
  auto made = std::make_unique<FlightRecording>();
  jobject recording = java.make("jdk/jfr/Recording", "()V");
  java.run(recording, "setName", "(Ljava/lang/String;)V", java.string("Belay"));
  java.run(recording, "setSettings", "(Ljava/util/Map;)V", settings.map);
  made->recording_ = jni->NewGlobalRef(recording);
  Status started = java.failure() ? Error{*java.failure()} : made->set_destination(jni);
  if (started) java.run(recording, "start", "()V");
  if (java.failure()) started = Error{*java.failure()};
  if (started) return made;
  JavaCalls(jni).run(recording, "close", "()V");
  jni->DeleteGlobalRef(made->recording_);
  return Error{"the JDK's recorder did not start: " + started.error().message};
}

// The JDK resolves the name, so the file must have one. It is in the same folder as the JDK's repository.
Status FlightRecording::set_destination(JNIEnv* jni) {
  JavaCalls java(jni);
  const std::string folder =
      java.text_of(java.call_static("java/lang/System", "getProperty",
                                    "(Ljava/lang/String;)Ljava/lang/String;", java.string("java.io.tmpdir")));
  if (java.failure()) return Error{*java.failure()};
  constexpr std::string_view kEnding = ".tmp";
  path_ = formatted("{}/belay-jfrsync-{}-XXXXXX{}", folder, getpid(), kEnding);
  file_ = Descriptor(mkostemps(path_.data(), static_cast<int>(kEnding.size()), O_CLOEXEC));
  if (!file_) return system_error("no temporary file can be made in", folder);
  java.run(recording_, "setDestination", "(Ljava/nio/file/Path;)V", java.path(path_));
  return java.failure() ? Status(Error{*java.failure()}) : Ok{};
}

std::string FlightRecording::state(JNIEnv* jni) const {
  JavaCalls java(jni);
  return java.text_of(java.call(recording_, "getState", "()Ljdk/jfr/RecordingState;"));
}

Status FlightRecording::finish(JNIEnv* jni) {
  // Cleaners of /tmp delete files that have been left alone for days.
  Status done = file_.is_at(AT_FDCWD, path_) || !running(jni) ? Ok{} : set_destination(jni);
  JavaCalls java(jni);
  java.run(recording_, "stop", "()Z");
  // Whoever stopped it first closes it once the file is written.
  const Deadline deadline = after(std::chrono::seconds(java.failure() ? 10 : 0));
  while (state(jni) == "STOPPED" && Deadline::clock::now() < deadline) usleep(10'000);
  if (done && state(jni) != "CLOSED")
    done = Error{java.failure().value_or(formatted("it could not write {}", path_))};
  JavaCalls(jni).run(recording_, "close", "()V");
  jni->DeleteGlobalRef(std::exchange(recording_, nullptr));
  return done;
}

Descriptor FlightRecording::take_file() {
  remove_name();
  return std::move(file_);
}

void FlightRecording::remove_name() {
  if (file_ && file_.is_at(AT_FDCWD, path_)) unlink(path_.c_str());
}

}  // namespace belay::control
