#pragma once

#include <jni.h>
#include <jvmti.h>
#include <ucontext.h>

#include <atomic>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/capture/capture.h"
#include "agent/hotspot/vm.h"
#include "agent/resident/tables.h"
#include "safety/budget.h"
#include "safety/epoch.h"

namespace belay::sources {

struct VmFunction {
  std::string mangled_name;
  void* entry;
};

// What sources need from around them. It lives as long as the process.
struct Host {
  const resident::ResidentTable& resident;
  jvmtiEnv* jvmti;
  const hotspot::Vm& vm;
  capture::Capture& capture;
  Epochs& epochs;

  // For the worker thread only.
  JNIEnv* jni;
  Budget& budget;
  Reclaimer& reclaimer;
  std::function<std::vector<VmFunction>(std::string_view prefix)> find_vm_functions;

  // What sampling has cost application threads, less the kernel's part.
  mutable std::atomic<uint64_t> capture_ns{0};

  // Signal-safe. Without a context the stack is the calling thread's Java frames.
  void record(const capture::Sample& sample, const ucontext_t* context = nullptr) const;
  // For the worker: a sample of another thread, which had that context.
  void record_stopped(const capture::Sample& sample, pid_t thread, const capture::StoppedStack& stack,
                      const resident::ThreadContext* context) const;

  void lose_unanswered(uint32_t count) const {
    if (count != 0) capture.lose(record::Loss::kSignalUnanswered, count);
  }

  void set_event(jvmtiEvent event, bool on) const {
    jvmti->SetEventNotificationMode(on ? JVMTI_ENABLE : JVMTI_DISABLE, event, nullptr);
  }
};

// How a source is doing its job, for the quality statement.
struct Report {
  std::string engine;
  std::string fallback;
  std::vector<std::string> notes;
};

}  // namespace belay::sources
