#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "agent/control/session/recording.h"
#include "agent/options/options.h"
#include "agent/profile/blackbox/blackbox.h"

namespace belay::control {

// Whoever wants the sampler's samples. Each has options and a recording of its own.
class Subscriber {
 public:
  Subscriber(const Subscriber&) = delete;
  Subscriber& operator=(const Subscriber&) = delete;

  const options::Options& options() const { return options_; }
  const SamplingSettings& sampling() const { return options_; }
  const std::shared_ptr<Recording>& recording() const { return recording_; }
  // Returns what deletes its closed generations' files, to be called once their samples are safe elsewhere.
  std::function<void()> release_blackboxes() {
    return [blackboxes = std::exchange(blackboxes_, {})] {
      for (const auto& blackbox : blackboxes) blackbox->remove();
    };
  }

  // The sample has just been added to the recording.
  virtual void on_sample(const profile::Sample& sample) = 0;
  virtual void on_jvm_events(std::span<const profile::JvmEvent> /*events*/) {}  // Likewise.
  // Every id in the recording is about to change.
  virtual void before_renumbering() {}
  virtual void warn(const std::string& text) { recording_->quality().note(text); }
  // Whether it puts samples where they would outlast a crash.
  virtual bool saves_as_it_goes() const { return !options_.blackbox.empty(); }
  // Every few seconds if it saves as it goes: the recording's snapshots are up to date, and if their outline
  // has changed, that follows.
  virtual void on_snapshots() {}
  virtual void on_outline(std::span<const profile::Sample> /*outline*/) {}
  // A few times a second, when its counts are up to date.
  virtual void keep_up() {}

 protected:
  // Without a recording to add to, the sampler begins one.
  explicit Subscriber(options::Options options, std::shared_ptr<Recording> recording = nullptr)
      : options_(std::move(options)), recording_(std::move(recording)) {}
  ~Subscriber() = default;

 private:
  friend class Sampler;
  friend class Generations;

  const options::Options options_;
  std::shared_ptr<Recording> recording_;
  std::vector<std::shared_ptr<profile::Blackbox>> blackboxes_;
};

}  // namespace belay::control
