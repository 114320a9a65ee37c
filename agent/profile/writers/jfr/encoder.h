#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "agent/profile/encoding/jfr_types.h"
#include "agent/profile/model/interner.h"
#include "agent/profile/model/profile.h"

namespace belay::profile::jfr {

// Encodes one chunk's events, and each constant when it is first needed. Ticks are samples' times, so
// those of a JVM's own recording equal its System.nanoTime.
class Encoder {
 public:
  // It begins with the events that describe the recording.
  Encoder(const Profile& profile, uint64_t start_ticks, bool context_fields);

  // A sample can make many events. `drain` is called whenever enough has piled up to take it.
  void add(const Sample& sample, const std::function<void()>& drain);
  // Adds what has changed in the profile's quality since `written`, and updates that.
  void add_quality(Quality& written, uint64_t ticks);

  size_t pending_bytes() const { return events_.size() + constant_bytes() - taken_bytes_; }
  size_t constant_bytes() const;
  // The constants not yet taken, to go at `offset` in the chunk and before the events. Empty if none.
  std::string take_checkpoint(uint64_t offset) { return checkpoint(offset, false, 0); }
  // All the constants again, in a checkpoint that leads to no other. Grafana's parser keeps only one
  // checkpoint's pool of each type, so a finished chunk must have one that is complete.
  // `stack_bytes` is the size of what take_stacks has given, which must follow the result.
  std::string take_complete_checkpoint(uint64_t offset, uint64_t stack_bytes = 0) {
    return checkpoint(offset, true, stack_bytes);
  }
  // For a caller that cannot hold the stack traces in memory. It rules out take_checkpoint.
  std::string take_stacks() { return std::exchange(stacks_.entries, {}); }
  std::string take_events() { return std::exchange(events_, {}); }
  uint64_t last_checkpoint() const { return last_checkpoint_; }

 private:
  struct Pool {
    TypeId type;
    uint64_t count = 0;
    std::string entries;
    std::vector<bool> seen;
    uint64_t taken_count = 0;
    size_t taken_bytes = 0;

    // True the first time for each id; the entry must then be added.
    bool claim(uint32_t id);
    void add(uint64_t key, std::string_view fields);
  };
  struct ThreadEntry {
    uint64_t key = 0;
    StringId name = 0;
    bool written = false;
  };

  void describe_recording(uint64_t ticks);
  void add_event(const Sample& sample);
  std::string add_context(const Sample& sample, uint64_t ticks, bool own_fields);
  uint64_t value_of(JfrField::Holds holds, const Sample& sample, uint64_t ticks);
  uint64_t symbol(StringId id);
  uint64_t extra_symbol(std::string_view text);
  uint64_t java_class(StringId name);
  uint64_t method(FunctionId id);
  uint64_t stack(StackId id);
  uint64_t thread(ThreadId id);
  void write_new_threads();
  std::string checkpoint(uint64_t offset, bool complete, uint64_t stack_bytes);

  const Profile& profile_;
  bool context_fields_;
  std::string events_;
  uint64_t last_checkpoint_ = 0;
  size_t taken_bytes_ = 0;
  Pool symbols_{TypeId::kSymbol};
  Pool classes_{TypeId::kClass};
  Pool methods_{TypeId::kMethod};
  Pool stacks_{TypeId::kStackTrace};
  Pool threads_{TypeId::kThread};
  Pool frame_types_{TypeId::kFrameType};
  Pool thread_states_{TypeId::kThreadState};
  StringTable extra_symbols_;
  DenseMap<ThreadId, ThreadEntry> thread_entries_;
  Interner<uint64_t> thread_keys_;
  std::vector<ThreadId> new_threads_;
};

}  // namespace belay::profile::jfr
