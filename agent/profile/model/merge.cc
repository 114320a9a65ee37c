// How a Profile takes in the samples of other recordings.

#include <ranges>

#include "agent/profile/model/profile.h"

namespace belay::profile {
namespace {

// Samples from collapsed stacks have no weight or time, and belong to no snapshot.
bool is_in_snapshot(const Sample& sample) {
  return traits_of(metric_of(sample.event)).snapshot && (sample.weight != 0 || sample.time != 0);
}

}  // namespace

// Gives another profile's samples this one's ids, all but the thread's.
class Profile::Importer {
 public:
  Importer(Profile& into, const Profile& from) : into_(into), from_(from) {}

  Sample copy_of(Sample sample) {
    sample.stack = stack(sample.stack);
    sample.class_name = text(sample.class_name);
    sample.labels = text(sample.labels);
    return sample;
  }

 private:
  StringId text(StringId id) { return into_.intern(from_.strings_[id]); }

  StackId stack(StackId leaf) {
    std::vector<StackId> unknown;
    for (StackId id = leaf; id != 0 && stacks_[id] == 0; id = from_.stacks_[id].caller) unknown.push_back(id);
    for (const StackId id : std::views::reverse(unknown)) {
      const StackNode& node = from_.stacks_[id];
      Frame frame = from_.frames_[node.frame];
      Function function = from_.functions_[frame.function];
      for (StringId* part : {&function.owner, &function.name, &function.signature, &function.source})
        *part = text(*part);
      frame.function = into_.intern(function);
      const StackId copy = into_.intern(StackNode{stacks_[node.caller], into_.intern(frame)});
      stacks_[id] = copy;
    }
    return stacks_[leaf];
  }

  Profile& into_;
  const Profile& from_;
  DenseMap<StackId, StackId> stacks_;
};

Sample Profile::import(const Profile& other, const Sample& sample) {
  Sample copy = Importer(*this, other).copy_of(sample);
  const Thread& thread = other.threads_[sample.thread];
  copy.thread = name_thread(thread.os_id, thread.java_id, other.strings_[thread.name], false);
  return copy;
}

void Profile::add_snapshot(Snapshot snapshot) {
  bool replaced_any = false;
  for (Snapshot& other : snapshots_) {
    if (other.replaces(snapshot)) snapshot.samples = std::vector<Sample>();
    if (snapshot.replaces(other)) replaced_any |= !std::exchange(other.samples, {}).empty();
  }
  std::vector<Sample> added = snapshot.samples;
  if (replaced_any) {
    for_each_sample(snapshot.metric, [&](const Sample& sample) {
      if (!is_in_snapshot(sample)) added.push_back(sample);
    });
    for (const record::Event event : kEveryEvent) {
      if (metric_of(event) == snapshot.metric) clear_event(event);
    }
    for (const Snapshot& other : snapshots_) {
      if (other.metric == snapshot.metric)
        added.insert(added.end(), other.samples.begin(), other.samples.end());
    }
  }
  for (const Sample& sample : added) (void)add(sample);
  snapshots_.push_back(std::move(snapshot));
}

std::vector<Snapshot> Profile::snapshots() const {
  std::vector<Snapshot> all = snapshots_;
  for (const Metric metric : metrics()) {
    if (!traits_of(metric).snapshot || std::ranges::count(all, metric, &Snapshot::metric) > 0) continue;
    all.push_back({metric, info_});
    for_each_sample(metric, [&](const Sample& sample) {
      if (is_in_snapshot(sample)) all.back().samples.push_back(sample);
    });
  }
  return all;
}

void Profile::merge(const Profile& other) {
  // First, since a snapshot is known by its own recording's period.
  snapshots_ = snapshots();
  if (info_.start_wall_ns == 0) {
    // On the same clock, JFR's ticks still equal the JVM's System.nanoTime.
    info_.start_wall_ns = other.info_.start_wall_ns;
    info_.start_monotonic_ns = other.info_.start_monotonic_ns;
  }
  info_.merge(other.info_);
  // What counts as recorded is what is added.
  const uint64_t recorded = quality_.recorded;
  quality_.merge(other.quality_);
  quality_.recorded = recorded;

  std::vector<ThreadId> threads;
  threads.reserve(other.threads_.size());
  for (const Thread& thread : other.threads_)
    threads.push_back(adopt_thread(thread.os_id, thread.java_id, other.strings_[thread.name]));
  Importer importer(*this, other);
  const auto copy_of = [&](const Sample& sample) {
    Sample copy = importer.copy_of(sample);
    copy.thread = threads[sample.thread];
    if (sample.time != 0) copy.time = info_.sample_time_at(other.info_.wall_time_of(sample));
    return copy;
  };
  for (const Metric metric : other.metrics()) {
    other.for_each_sample(metric, [&](const Sample& sample) {
      if (!is_in_snapshot(sample) && !add(copy_of(sample)))
        quality_.lose(record::Loss::kMemoryLimit, sample.count);
    });
  }
  for (Snapshot& snapshot : other.snapshots()) {
    std::ranges::transform(snapshot.samples, snapshot.samples.begin(), copy_of);
    add_snapshot(std::move(snapshot));
  }
}

}  // namespace belay::profile
