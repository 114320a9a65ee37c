#pragma once

#include <jni.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "agent/control/session/jfrsync/jdk_chunks.h"
#include "agent/options/options.h"
#include "agent/plumbing/deadline.h"

namespace belay::control {

// Runs the JDK's Flight Recorder beside a session. Each step has a thread of its own, since the JDK's code
// takes locks, allocates and writes files. Steps run in order. For the worker.
class JdkRecorder {
 public:
  struct News {
    JdkChunks chunks;
    std::vector<std::string> warnings;
  };

  // `meanwhile` is called again and again while a step is waited for.
  JdkRecorder(JavaVM* vm, const options::Options& options, std::function<void()> meanwhile);
  JdkRecorder(const JdkRecorder&) = delete;
  JdkRecorder& operator=(const JdkRecorder&) = delete;
  // A recording that is left, or that a slow start has yet to begin, is closed and its file deleted.
  ~JdkRecorder();

  // These wait for a limited time. What comes later is in later news.
  Status start();
  // The JDK writes out what it has, and goes on without a gap.
  void cut();
  void finish();

  // Begins a cut once `chunktime` has passed since the last, which bounds what a crash loses.
  void tend();
  News take_news();

 private:
  struct Shared;
  enum class Step : uint8_t { kStart, kCut, kFinish };

  void post(Step step);
  bool await();
  bool busy() const;

  std::shared_ptr<Shared> shared_;
  std::function<void()> meanwhile_;
  const std::chrono::seconds longest_between_cuts_;
  Deadline next_cut_;
  bool overdue_ = false;  // A step was waited for in vain.
  bool finished_ = false;
};

}  // namespace belay::control
