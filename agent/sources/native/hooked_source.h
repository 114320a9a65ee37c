#pragma once

#include <unistd.h>

#include "agent/resident/native_watch.h"
#include "agent/sources/source.h"

namespace belay::sources {

// A source that the resident's hooks on native functions call. It makes no call into the JVM.
class HookedSource : public Source {
 public:
  // Without its hooks, a session that has other events goes on, and says what it lacks.
  Status start(const SamplingSettings& settings) final;
  void stop() final { set_watching(false); }
  bool goes_on(const SamplingSettings& before, const SamplingSettings& after) final;
  void tend() final { set_watching(refusal_.empty()); }
  Report describe(Metric metric) const override;
  bool needs_jvm() const final { return false; }

 protected:
  // On the worker.
  HookedSource(const Host& host, std::vector<Metric> metrics) : Source(host, std::move(metrics)) {}
  ~HookedSource() = default;

  // `before` is null at the start.
  virtual void configure(const SamplingSettings* before, const SamplingSettings& after) = 0;
  virtual const char* watch(bool on) = 0;

  // Signal-safe, and under a pin. Not for the profiler's own calls, nor in a child after fork.
  bool wants(const resident::NativeCall& call) const;
  void record(capture::Sample sample, const resident::NativeCall& call) const;

 private:
  const char* set_watching(bool on);
  void record_from(const stack_t& alternate, const capture::Sample& sample) const;

  const uintptr_t worker_ = machine::thread_token();
  const pid_t process_ = getpid();
  std::string refusal_;
};

}  // namespace belay::sources
