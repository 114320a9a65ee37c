#pragma once

#include <memory>

#include "agent/control/session/recording.h"

namespace belay::control {

// Whoever wants the sampler's samples. Each has a recording of its own.
class Subscriber {
 public:
  Subscriber(const Subscriber&) = delete;
  Subscriber& operator=(const Subscriber&) = delete;

  const std::shared_ptr<Recording>& recording() const { return recording_; }
  // The sample has just been added to the recording.
  virtual void on_sample(const profile::Sample& sample) = 0;

 protected:
  // Without a recording to add to, the sampler begins one.
  explicit Subscriber(std::shared_ptr<Recording> recording = nullptr) : recording_(std::move(recording)) {}
  ~Subscriber() = default;

 private:
  friend class Sampler;
  std::shared_ptr<Recording> recording_;
};

}  // namespace belay::control
