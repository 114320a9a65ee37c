#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "agent/profile/encoding/jfr_types.h"
#include "agent/profile/model/interner.h"
#include "agent/profile/model/profile.h"
#include "agent/profile/writers/jfr/key_cache.h"

namespace belay::profile::jfr {

// A file's constant pools. It gives the key of a constant, and writes that the first time that a chunk needs
// it. Constants are known by their contents, so the profile's ids may change.
//
// Pyroscope carries stacks and methods over from chunk to chunk by key, so a key has one meaning in a file.
class Pools {
 public:
  // Bytes of memory for knowing what has been written.
  struct Memory {
    size_t names = 0;
    size_t stacks = 0;
  };
  // What a stack trace keeps. Each leaves out more than the one before, so that more samples share one.
  enum class Detail : uint8_t { kAll, kNoBytecodeIndexes, kNoCallerTypes, kTopMethod };

  Pools(const Profile& profile, const Memory& memory);

  // All that is pending must have been taken.
  void start_chunk();
  // Once in each chunk, before its first stack.
  void add_frame_types();
  // While the old ids are still valid.
  void forget_ids();

  uint32_t symbol(std::string_view text);
  uint32_t string(StringId text);
  uint32_t java_class(StringId name);
  uint32_t method(FunctionId id);
  uint32_t stack(StackId id, Detail detail);
  uint32_t thread(ThreadId id);

  size_t pending_bytes() const;
  size_t pending_stack_bytes() const { return stacks_.entries.size(); }
  // Threads cannot be forgotten within a chunk, so one with too many must end.
  size_t thread_count() const { return thread_keys_.size(); }
  // The constants not yet taken, to go at `offset` in the chunk and before their events. Empty if none.
  // `stack_bytes` is the size of what take_stacks has given, which must follow the result.
  std::string take_checkpoint(uint64_t offset, uint64_t stack_bytes = 0);
  // For a caller that cannot hold the stack traces in memory until the checkpoint.
  std::string take_stacks() { return std::exchange(stacks_.entries, {}); }
  uint64_t last_checkpoint() const { return last_checkpoint_; }

 private:
  struct Pool {
    TypeId type;
    uint32_t last_key = 0;
    uint64_t count = 0;  // These two are of what is pending.
    std::string entries;

    void add(uint64_t key, std::string_view fields);
    // `contents` is called only if the chunk lacks the constant.
    uint32_t key_of(KeyCache::Entry& entry, const auto& contents);
  };
  struct KnownHash {
    uint64_t of = 0;
    uint64_t hash = 0;
  };

  uint64_t remembered(uint32_t id, uint64_t kind, const auto& compute);
  uint64_t hash_of_method(FunctionId id);
  void for_each_frame(StackId id, Detail detail, const auto& visit) const;
  void write_new_threads();

  const Profile& profile_;
  Memory memory_;
  KeyCache names_;
  KeyCache traces_;
  std::vector<KnownHash> known_hashes_;
  uint32_t short_method_keys_ = 0;
  uint64_t last_checkpoint_ = 0;
  Pool symbols_{TypeId::kSymbol};
  Pool strings_{TypeId::kString};
  Pool classes_{TypeId::kClass};
  Pool methods_{TypeId::kMethod};
  Pool stacks_{TypeId::kStackTrace};
  Pool threads_{TypeId::kThread};
  Pool frame_types_{TypeId::kFrameType};
  Pool thread_states_{TypeId::kThreadState};
  Pool gc_whens_{TypeId::kGcWhen};
  DenseMap<uint64_t, uint32_t> written_threads_;  // Keys, by hash.
  DenseMap<ThreadId, uint32_t> new_threads_;
  Interner<uint32_t> thread_keys_;
};

}  // namespace belay::profile::jfr
