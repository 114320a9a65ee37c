// How a Profile takes in the samples of other recordings.

#include <ranges>

#include "agent/profile/model/profile.h"

namespace belay::profile {
namespace {

// Samples from collapsed stacks have no weight or time, and belong to no snapshot.
bool is_in_snapshot(const Sample& sample) {
  return traits_of(metric_of(sample.event)).snapshot && (sample.weight != 0 || sample.time != 0);
}

// Gives another profile's sample ids in `into`, all but the thread's. `stacks` has the copies made so far.
Sample copy_into(Profile& into, const Profile& from, Sample sample, DenseMap<StackId, StackId>& stacks) {
  const auto copy_texts = [&](std::initializer_list<StringId*> texts) {
    for (StringId* text : texts) *text = into.intern(from.strings()[*text]);
  };
  std::vector<StackId> unknown;
  for (StackId id = sample.stack; id != 0 && stacks[id] == 0; id = from.stacks()[id].caller)
    unknown.push_back(id);
  for (const StackId id : std::views::reverse(unknown)) {
    const StackNode& node = from.stacks()[id];
    Frame frame = from.frames()[node.frame];
    Function function = from.functions()[frame.function];
    copy_texts({&function.owner, &function.name, &function.signature, &function.source});
    frame.function = into.intern(function);
    stacks[id] = into.intern(StackNode{stacks[node.caller], into.intern(frame)});
  }
  sample.stack = stacks[sample.stack];
  copy_texts({&sample.class_name, &sample.labels});
  return sample;
}

}  // namespace

void Profile::add_snapshot(Snapshot snapshot) {
  bool replaced_any = false;
  for (Snapshot& other : snapshots_) {
    snapshot.replaced |= other.replaces(snapshot);
    if (!other.replaced && snapshot.replaces(other)) replaced_any = other.replaced = true;
  }
  std::vector<Sample> added = snapshot.replaced ? std::vector<Sample>() : snapshot.samples;
  if (replaced_any) {
    for_each_sample(snapshot.metric, [&](const Sample& sample) {
      if (!is_in_snapshot(sample)) added.push_back(sample);
    });
    for (const record::Event event : kEveryEvent) {
      if (metric_of(event) == snapshot.metric) clear_event(event);
    }
    for (const Snapshot& other : snapshots_) {
      if (other.metric == snapshot.metric && !other.replaced)
        added.insert(added.end(), other.samples.begin(), other.samples.end());
    }
  }
  for (const Sample& sample : added) add(sample);
  snapshots_.push_back(std::move(snapshot));
}

std::vector<Snapshot> Profile::own_snapshots() const {
  std::vector<Snapshot> all;
  for (const Metric metric : metrics()) {
    if (!traits_of(metric).snapshot || std::ranges::count(snapshots_, metric, &Snapshot::metric) > 0)
      continue;
    all.push_back({metric, info_});
    for_each_sample(metric, [&](const Sample& sample) {
      if (is_in_snapshot(sample)) all.back().samples.push_back(sample);
    });
  }
  return all;
}

void Profile::merge(const Profile& other) {
  // First, since a snapshot is known by its own recording's period.
  for (Snapshot& own : own_snapshots()) snapshots_.push_back(std::move(own));
  if (info_.start_wall_ns == 0) {
    // On the same clock, JFR's ticks still equal the JVM's System.nanoTime.
    info_.start_wall_ns = other.info_.start_wall_ns;
    info_.start_monotonic_ns = other.info_.start_monotonic_ns;
  }
  info_.merge(other.info_);
  quality_.merge(other.quality_);
  for (const JvmEvent& event : other.jvm_log_)
    jvm_log_.emplace_back(event).time = info_.sample_time_at(other.info_.wall_time_of({.time = event.time}));

  std::vector<ThreadId> threads;
  threads.reserve(other.threads_.size());
  for (const Thread& thread : other.threads_)
    threads.push_back(adopt_thread(thread.os_id, thread.java_id, other.strings_[thread.name]));
  DenseMap<StackId, StackId> stacks;
  const auto copy_of = [&](const Sample& sample) {
    Sample copy = copy_into(*this, other, sample, stacks);
    copy.thread = threads[sample.thread];
    if (sample.time != 0) copy.time = info_.sample_time_at(other.info_.wall_time_of(sample));
    return copy;
  };
  for (const Metric metric : other.metrics()) {
    other.for_each_sample(metric, [&](const Sample& sample) {
      if (!is_in_snapshot(sample)) add(copy_of(sample));
    });
  }
  for (size_t event = 0; event < kEvents.size(); ++event)
    other.typical_[event].for_each([&](const Sample& sample) { typical_[event].append(copy_of(sample)); });
  std::vector<Snapshot> others = other.own_snapshots();
  others.insert(others.end(), other.snapshots_.begin(), other.snapshots_.end());
  for (Snapshot& snapshot : others) {
    if (snapshot.replaced) snapshot.samples.clear();
    std::ranges::transform(snapshot.samples, snapshot.samples.begin(), copy_of);
    add_snapshot(std::move(snapshot));
  }
  for (Snapshot& snapshot : snapshots_) {
    if (snapshot.replaced) snapshot.samples = std::vector<Sample>();
  }
}

}  // namespace belay::profile
