#include "agent/profile/writers/jfr/pools.h"

#include <algorithm>

#include "agent/plumbing/formatted.h"
#include "agent/profile/writers/jfr/fields.h"

namespace belay::profile::jfr {
namespace {

constexpr uint64_t kNativeModifier = 0x100;

// Frames are most of a file, and few methods are in most frames. So the keys of one byte are kept for the
// first methods to be in this many.
constexpr uint32_t kLastShortKey = 127;
constexpr uint16_t kUsesForShortKey = 400;

// By record::ThreadState.
constexpr std::array<std::string_view, 3> kThreadStates = {"STATE_DEFAULT", "STATE_RUNNABLE",
                                                           "STATE_SLEEPING"};

uint64_t hash_text(uint64_t hash, std::string_view text) {
  return hash_word(hash, std::hash<std::string_view>{}(text));
}

uint64_t hash_thread(const Profile& profile, ThreadId id) {
  const Thread& thread = profile.threads()[id];
  return hash_text(hash_word(hash_word(0, thread.os_id), thread.java_id), profile.strings()[thread.name]);
}

}  // namespace

void Pools::Pool::add(uint64_t key, std::string_view fields) {
  ++count;
  put_varint(entries, key);
  entries += fields;
}

// `contents` can move the entry.
uint32_t Pools::Pool::key_of(KeyCache::Entry& entry, const auto& contents) {
  if (entry.key == 0) entry.key = ++last_key;
  const uint32_t key = entry.key;
  if (!std::exchange(entry.in_chunk, true)) add(key, contents());
  return key;
}

Pools::Pools(const Profile& profile, const Memory& memory)
    : profile_(profile),
      memory_(memory),
      names_(memory.names),
      traces_(memory.stacks / 16 * 15),
      known_hashes_((memory.stacks / 16 / sizeof(KnownHash)) | 1) {
  methods_.last_key = kLastShortKey;
}

void Pools::start_chunk() {
  // Readers hold keys in ints. A file that gets this far is too large for any that carries them over.
  constexpr uint32_t kLastKey = 1 << 30;
  if (std::max({symbols_.last_key, strings_.last_key, classes_.last_key, methods_.last_key,
                stacks_.last_key}) > kLastKey) {
    names_ = KeyCache(memory_.names);
    traces_ = KeyCache(memory_.stacks / 16 * 15);
    symbols_.last_key = strings_.last_key = classes_.last_key = stacks_.last_key = 0;
    methods_.last_key = kLastShortKey;
  }
  names_.start_chunk();
  traces_.start_chunk();
  written_threads_ = {};
  thread_keys_ = {};
  last_checkpoint_ = 0;
  for (size_t i = 0; i < kThreadStates.size(); ++i) thread_states_.add(i, fields(kThreadStates[i]));
}

void Pools::add_frame_types() {
  for (size_t i = 0; i < kFrameTypeNames.size(); ++i) frame_types_.add(i, fields(kFrameTypeNames[i]));
  for (size_t i = 0; i < kGcWhenNames.size(); ++i) gc_whens_.add(i, fields(kGcWhenNames[i]));
}

void Pools::forget_ids() {
  write_new_threads();
  std::ranges::fill(known_hashes_, KnownHash{});
}

// Saves hashing a method's names for each frame, and a stack's frames for each sample. `kind` is not zero.
uint64_t Pools::remembered(uint32_t id, uint64_t kind, const auto& compute) {
  const uint64_t of = (kind << 32) | id;
  KnownHash& known = known_hashes_[of % known_hashes_.size()];
  if (known.of != of) known = {of, compute()};
  return known.hash;
}

uint32_t Pools::symbol(std::string_view text) {
  return symbols_.key_of(names_[hash_text(static_cast<uint64_t>(TypeId::kSymbol), text)],
                         [&] { return fields(text); });
}

uint32_t Pools::string(StringId text) {
  const std::string_view contents = profile_.strings()[text];
  return strings_.key_of(names_[hash_text(static_cast<uint64_t>(TypeId::kString), contents)],
                         [&] { return fields(contents); });
}

uint32_t Pools::java_class(StringId name) {
  const std::string_view text = profile_.strings()[name];
  return classes_.key_of(names_[hash_text(static_cast<uint64_t>(TypeId::kClass), text)],
                         [&] { return fields(0U, symbol(text), 0U, 0U); });
}

uint64_t Pools::hash_of_method(FunctionId id) {
  return remembered(id, static_cast<uint64_t>(TypeId::kMethod), [&] {
    const Function& function = profile_.functions()[id];
    uint64_t hash = hash_word(function.modifiers, static_cast<uint64_t>(function.origin) << 32);
    for (const StringId text : {function.owner, function.name, function.signature})
      hash = hash_text(hash, profile_.strings()[text]);
    return hash;
  });
}

uint32_t Pools::method(FunctionId id) {
  KeyCache::Entry& entry = names_[hash_of_method(id)];
  if (short_method_keys_ < kLastShortKey && entry.key > kLastShortKey && ++entry.uses == kUsesForShortKey)
    entry = {.hash = entry.hash, .key = ++short_method_keys_};
  return methods_.key_of(entry, [&] {
    const Function& function = profile_.functions()[id];
    const std::string_view name = profile_.strings()[function.name];
    std::string_view descriptor = function.origin == Origin::kKernel ? kKernelDescriptor : kNativeDescriptor;
    if (function.origin == Origin::kJava && function.signature != 0)
      descriptor = profile_.strings()[function.signature];
    return fields(java_class(function.owner),
                  function.origin == Origin::kProblem ? symbol(formatted("[{}]", name)) : symbol(name),
                  symbol(descriptor), function.is_java() ? function.modifiers : kNativeModifier, 0U);
  });
}

// As they are written. jfrconv knows no type for a Java frame of unknown kind.
void Pools::for_each_frame(StackId id, Detail detail, const auto& visit) const {
  using enum FrameType;
  for (StackId node = id; node != 0; node = profile_.stacks()[node].caller) {
    Frame frame = profile_.frames()[profile_.stacks()[node].frame];
    const bool untyped = detail == Detail::kTopMethod || (detail == Detail::kNoCallerTypes && node != id);
    if (frame.type == kAnyJava ||
        (untyped && (frame.type == kInterpreted || frame.type == kInlined || frame.type == kC1))) {
      frame.type = kCompiled;
    }
    if (detail != Detail::kAll) frame.bytecode_index = 0;
    if (detail == Detail::kTopMethod) frame.line = 0;
    visit(frame);
    if (detail == Detail::kTopMethod) return;
  }
}

// An empty stack has an entry too, since some readers fail on a sample with none.
uint32_t Pools::stack(StackId id, Detail detail) {
  const uint64_t hash = remembered(id, static_cast<uint64_t>(detail) + 1, [&] {
    uint64_t so_far = 1;
    for_each_frame(id, detail, [&](const Frame& frame) {
      so_far = hash_word(so_far, hash_of_method(frame.function) + static_cast<uint64_t>(frame.type));
      so_far = hash_word(so_far, (uint64_t{frame.line} << 32) | frame.bytecode_index);
    });
    return so_far;
  });
  return stacks_.key_of(traces_[hash], [&] {
    std::string frames;
    uint64_t depth = 0;
    FunctionId root = 0;
    for_each_frame(id, detail, [&](const Frame& frame) {
      frames +=
          fields(method(frame.function), frame.line, frame.bytecode_index, static_cast<uint64_t>(frame.type));
      root = frame.function;
      ++depth;
    });
    return fields(profile_.functions()[root].origin == Origin::kProblem ? 1U : 0U, depth) + frames;
  });
}

// jfrconv shows the key as the thread's id, so it is the kernel's id where that is free. A constant cannot be
// changed, so a renamed thread needs another.
uint32_t Pools::thread(ThreadId id) {
  constexpr uint32_t kAboveKernelIds = 1 << 22;
  if (const uint32_t* written = written_threads_.find(hash_thread(profile_, id))) return *written;
  uint32_t& key = new_threads_[id];
  if (key != 0) return key;
  key = profile_.threads()[id].os_id;
  for (uint32_t spare = kAboveKernelIds + thread_keys_.size(); thread_keys_.find(key); ++spare) key = spare;
  thread_keys_.intern(key);
  return key;
}

// As late as possible, since a thread's name can arrive after its first samples.
void Pools::write_new_threads() {
  for (uint32_t i = 0; i < new_threads_.size(); ++i) {
    const uint32_t key = new_threads_.value(i);
    if (key == 0) continue;
    written_threads_[hash_thread(profile_, new_threads_.key(i))] = key;
    const Thread& thread = profile_.threads()[new_threads_.key(i)];
    const std::string_view name = profile_.strings()[thread.name];
    const std::string java_name = thread.java_id != 0 ? fields(name) : fields(0U);
    threads_.add(key, fields(name, thread.os_id) + java_name + fields(thread.java_id));
  }
  new_threads_ = {};
}

size_t Pools::pending_bytes() const {
  return threads_.entries.size() + symbols_.entries.size() + strings_.entries.size() +
         classes_.entries.size() + methods_.entries.size() + stacks_.entries.size();
}

std::string Pools::take_checkpoint(uint64_t offset, uint64_t stack_bytes) {
  write_new_threads();
  std::string body;
  uint64_t pool_count = 0;
  // The stack traces are last, since `stack_bytes` of them are still to come.
  for (Pool* pool : {&frame_types_, &thread_states_, &gc_whens_, &threads_, &symbols_, &strings_, &classes_,
                     &methods_, &stacks_}) {
    if (pool->count == 0) continue;
    ++pool_count;
    body += fields(static_cast<uint64_t>(pool->type), std::exchange(pool->count, 0));
    body += std::exchange(pool->entries, {});
  }
  if (pool_count == 0) return {};
  const uint64_t step_back = last_checkpoint_ == 0 ? 0 : last_checkpoint_ - offset;
  last_checkpoint_ = offset;
  const std::string head = fields(0U, 0U, step_back, 0U, pool_count);
  body.insert(0, event_head(TypeId::kCheckpoint, head.size() + body.size() + stack_bytes) + head);
  return body;
}

}  // namespace belay::profile::jfr
