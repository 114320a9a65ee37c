#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string_view>
#include <vector>

#include "agent/profile/model/breather.h"
#include "agent/profile/model/interner.h"
#include "agent/profile/model/jvm/jvm_log.h"
#include "agent/profile/model/model.h"
#include "agent/profile/model/quality.h"
#include "agent/profile/model/sample_log.h"
#include "agent/profile/model/snapshot.h"

namespace belay::profile {

// Samples of any mix of events, with the names and stacks that they share. For one thread at a time. A copy
// shares nearly all of its memory with the original, and either can then go to another thread.
class Profile {
 public:
  Info& info() { return info_; }
  const Info& info() const { return info_; }
  Quality& quality() { return quality_; }
  const Quality& quality() const { return quality_; }

  JvmLog& jvm_log() { return jvm_log_; }
  const JvmLog& jvm_log() const { return jvm_log_; }

  // Counts the sample as recorded, unless it is a snapshot's.
  void add(const Sample& sample);
  // For a snapshot metric, whose samples are derived afresh for each dump.
  void clear_event(record::Event event);
  // For readers. It takes the place of earlier ones of its process, in whatever order they come.
  void add_snapshot(Snapshot snapshot);
  // Gives up those that were added, replaced ones too. Their samples stay in the logs.
  std::vector<Snapshot> take_snapshots() { return std::exchange(snapshots_, {}); }
  // Takes in another closed recording: its period, quality and samples, which keep their wall-clock times.
  // Snapshot metrics follow Snapshot::replaces, and the others add up.
  void merge(const Profile& other);

  // Ids in the logs are this profile's.
  SampleLogs& logs() { return samples_; }
  const SampleLogs& logs() const { return samples_; }
  const SampleLog& spans() const { return samples_[static_cast<size_t>(record::Event::kSpan)]; }
  // If only slow spans were selected: the other spans and their samples, summed by stack, to compare with.
  // They count in no total, and are not for pruning.
  SampleLogs& typical() { return typical_; }
  const SampleLogs& typical() const { return typical_; }
  // Forgets all that is not needed by its own samples, by `earlier` and `held` ones, or by threads for which
  // `alive(os_id)` holds. That changes every id, and those given are brought up to date. Not after a merge.
  void prune(SampleLogs& earlier, std::span<Sample* const> held, const std::function<bool(uint32_t)>& alive,
             Breather breather = Breather());
  size_t bytes() const;

  StringId intern(std::string_view text);  // Bytes that are not UTF-8 become U+FFFD.
  FunctionId intern(const Function& function) { return functions_.intern(function); }
  FrameId intern(const Frame& frame) { return frames_.intern(frame); }
  StackId intern(const StackNode& node) { return stacks_.intern(node); }
  // The thread that has this kernel id now.
  ThreadId thread_with(uint32_t os_id) { return name_thread(os_id, 0, {}, false); }
  // An empty name or a zero java_id changes nothing. With `just_started`, earlier samples are another
  // thread's if that one was named. Otherwise they overtook the news of their own thread's start.
  ThreadId name_thread(uint32_t os_id, uint64_t java_id, std::string_view name, bool just_started);
  // For a thread of another recording: the one that has its kernel id now, unless that has another name.
  ThreadId adopt_thread(uint32_t os_id, uint64_t java_id, std::string_view name);

  const StringTable& strings() const { return strings_; }
  const Interner<Function>& functions() const { return functions_; }
  const Interner<Frame>& frames() const { return frames_; }
  const Interner<StackNode>& stacks() const { return stacks_; }
  const std::deque<Thread>& threads() const { return threads_; }
  const Function& function_in(FrameId frame) const { return functions_[frames_[frame].function]; }

  using Totals = SampleTotals;
  Totals totals(Metric metric) const;
  // Those in info().events, in that order, then any other that has samples. Spans come last.
  std::vector<Metric> metrics() const;
  void for_each_sample(Metric metric, const SampleVisitor& visit) const;

 private:
  // This recording as a snapshot, for each snapshot metric of which none was added.
  std::vector<Snapshot> own_snapshots() const;

  Info info_;
  Quality quality_;
  StringTable strings_;
  Interner<Function> functions_;
  Interner<Frame> frames_;
  Interner<StackNode> stacks_;
  std::deque<Thread> threads_ = std::deque<Thread>(1);
  DenseMap<uint32_t, ThreadId> current_threads_;
  SampleLogs samples_;
  SampleLogs typical_;
  std::vector<Snapshot> snapshots_;
  JvmLog jvm_log_;
};

}  // namespace belay::profile
