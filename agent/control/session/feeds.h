#pragma once

#include <list>
#include <optional>
#include <string>

#include "agent/control/session/subscriber.h"
#include "agent/profile/readers/decoder.h"
#include "agent/sources/threads.h"

namespace belay::control {

// The way from records into one subscriber's recording.
struct Feed {
  explicit Feed(Subscriber& to) : subscriber(to), reweigher(to.sampling()) {}

  Recording& recording() const { return *subscriber.recording(); }

  Subscriber& subscriber;
  profile::Reweigher reweigher;
  std::optional<profile::Decoder> decoder;  // Made when it is needed, for a generation and a numbering.
  std::optional<std::vector<profile::Sample>> outline;  // The last that was saved.
};

// The subscribers that are being fed, and the memory that their recordings share. The first leads: its
// options decide what there can be only one of. For the worker.
class Feeds {
 public:
  explicit Feeds(const sources::Threads& threads) : threads_(threads) {}

  auto begin() { return feeds_.begin(); }
  auto end() { return feeds_.end(); }
  size_t size() const { return feeds_.size(); }
  Subscriber& leader() const { return feeds_.front().subscriber; }

  void add(Subscriber& subscriber, bool leads) { feeds_.emplace(leads ? begin() : end(), subscriber); }
  void remove(const Subscriber& subscriber);
  // One whose recording is kept whether or not it is fed; or null.
  void keep(Subscriber* subscriber) { kept_ = subscriber; }

  // Every event that any of them wants, at the finest interval.
  SamplingSettings wanted() const;
  bool are_left_on(Metric metric) const;
  bool allow_pacing() const;
  void warn(const std::string& text) const;

  // Shrinks the largest recordings until all fit in memlimit, beside `reserved` bytes and all else.
  void stay_within_memory(size_t reserved, const profile::Breather& breather);
  // For a recording whose samples have been dropped.
  void prune(Subscriber& subscriber);
  // False if its recording does without this thing.
  bool track(const Feed& feed, sources::Tracker& tracker, uint16_t slot, const profile::Sample& sample) const;
  // For a subscriber that is no longer fed, and whose recording is going.
  void release_tracked(const Subscriber& subscriber) const;

 private:
  std::vector<Subscriber*> holders() const;
  void release_dropped(Recording& recording) const;
  Recording::Alive prepare_renumbering(Subscriber& subscriber);

  const sources::Threads& threads_;
  std::list<Feed> feeds_;
  Subscriber* kept_ = nullptr;
  size_t other_bytes_ = 0;    // In use, but by no recording.
  size_t least_reached_ = 0;  // By the last shrinking, if that fell short.
};

}  // namespace belay::control
