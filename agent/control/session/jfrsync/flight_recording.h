#pragma once

#include <jni.h>

#include <memory>
#include <string>
#include <vector>

#include "agent/plumbing/descriptor.h"
#include "safety/result.h"

namespace belay::control {

// What the JDK's Flight Recorder is to record.
struct FlightSettings {
  std::string config;                 // As the option jfrsync has it.
  std::vector<std::string> replaced;  // Event types that stay off.
};

// One jdk.jfr.Recording, and the temporary file that the JDK writes it to as it stops. That way even its
// shutdown hook leaves the data for us. Any call can block, and each needs an attached thread.
class FlightRecording {
 public:
  // What the JDK made of the settings.
  struct Resolved {
    jobject map = nullptr;  // A global reference.
    std::vector<uint64_t> replaced_ids;
    std::vector<std::string> warnings;
  };
  static Result<Resolved> resolve(JNIEnv* jni, const FlightSettings& settings);
  static Result<std::unique_ptr<FlightRecording>> start(JNIEnv* jni, const Resolved& settings);

  FlightRecording(const FlightRecording&) = delete;
  FlightRecording& operator=(const FlightRecording&) = delete;
  FlightRecording() = default;
  ~FlightRecording() { remove_name(); }

  // False once the JDK's shutdown hook or a user has stopped it.
  bool running(JNIEnv* jni) const { return state(jni) == "RUNNING"; }
  // Stops and closes it, even if this fails, and has the JDK write the file first.
  Status finish(JNIEnv* jni);
  // With whatever has been written. It has no name any more.
  Descriptor take_file();

 private:
  std::string state(JNIEnv* jni) const;
  Status set_destination(JNIEnv* jni);
  void remove_name();

  jobject recording_ = nullptr;
  std::string path_;
  Descriptor file_;
};

}  // namespace belay::control
