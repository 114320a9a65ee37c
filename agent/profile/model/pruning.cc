// How a Profile forgets the names, stacks and threads that no sample needs any more.

#include <bit>

#include "agent/profile/model/profile.h"

namespace belay::profile {
namespace {

// The ids of one table that stay, and what they become. Their order is kept, and so is id 0.
class Kept {
 public:
  explicit Kept(size_t ids) : words_((ids / 64) + 1) { keep(0); }

  void keep(uint32_t id) { words_[id / 64].bits |= uint64_t{1} << (id % 64); }
  bool has(uint32_t id) const { return (words_[id / 64].bits >> (id % 64) & 1) != 0; }

  // After the last keep.
  void count() {
    uint32_t kept = 0;
    for (Word& word : words_) word.kept_before = std::exchange(kept, kept + std::popcount(word.bits));
  }
  void renumber(uint32_t& id) const {
    const Word& word = words_[id / 64];
    id = word.kept_before + std::popcount(word.bits & ((uint64_t{1} << (id % 64)) - 1));
  }

 private:
  struct Word {
    uint64_t bits = 0;
    uint32_t kept_before = 0;
  };

  std::vector<Word> words_;
};

struct KeptTables {
  Kept strings, functions, frames, stacks, threads;
  Breather& breather;

  // Each calls visit(table, id) for every id that the value holds.
  void ids(Sample& sample, auto visit) {
    visit(stacks, sample.stack);
    visit(threads, sample.thread);
    for (StringId* text : {&sample.class_name, &sample.labels}) visit(strings, *text);
  }
  void ids(StackNode& node, auto visit) {
    visit(stacks, node.caller);
    visit(frames, node.frame);
  }
  void ids(Frame& frame, auto visit) { visit(functions, frame.function); }
  void ids(Function& function, auto visit) {
    for (StringId* text : {&function.owner, &function.name, &function.signature, &function.source})
      visit(strings, *text);
  }
  void ids(Thread& thread, auto visit) { visit(strings, thread.name); }

  void keep(auto value) {
    breather.step();
    ids(value, [](Kept& table, uint32_t id) { table.keep(id); });
  }
  // From the last, since a stack's caller has a lower id.
  void keep_parts(const Kept& kept, const auto& table) {
    for (auto id = static_cast<uint32_t>(table.size() - 1); id > 0; --id) {
      if (kept.has(id)) keep(table[id]);
    }
  }

  auto renumbered(auto value) {
    ids(value, [](const Kept& table, uint32_t& id) { table.renumber(id); });
    return value;
  }
  template <typename T>
  void shrink(const Kept& kept, Interner<T>& table) {
    table.rewrite([&](uint32_t id, const T& value) {
      breather.step();
      return kept.has(id) ? std::optional(renumbered(value)) : std::nullopt;
    });
  }
};

}  // namespace

void Profile::prune(SampleLogs& earlier, std::span<Sample* const> held,
                    const std::function<bool(uint32_t)>& alive, Breather breather) {
  // A thread's name can come before its first samples, which may come after its end.
  constexpr size_t kNewestThreads = 256;
  KeptTables kept{Kept(strings_.size()), Kept(functions_.size()), Kept(frames_.size()),
                  Kept(stacks_.size()),  Kept(threads_.size()),   breather};
  for (const SampleLogs* logs : {&earlier, &samples_}) {
    for (const SampleLog& log : *logs) log.for_each([&](const Sample& sample) { kept.keep(sample); });
  }
  for (const Sample* sample : held) kept.keep(*sample);
  for (uint32_t i = 1; i < current_threads_.size(); ++i) {
    const ThreadId id = current_threads_.value(i);
    if (id + kNewestThreads >= threads_.size() || alive(threads_[id].os_id)) kept.threads.keep(id);
  }
  kept.keep_parts(kept.stacks, stacks_);
  kept.keep_parts(kept.frames, frames_);
  kept.keep_parts(kept.functions, functions_);
  kept.keep_parts(kept.threads, threads_);
  for (Kept* table : {&kept.strings, &kept.functions, &kept.frames, &kept.stacks, &kept.threads})
    table->count();

  kept.shrink(kept.stacks, stacks_);
  kept.shrink(kept.frames, frames_);
  kept.shrink(kept.functions, functions_);
  const StringTable strings = std::exchange(strings_, {});
  for (StringId id = 1; id < strings.size(); ++id) {
    if (kept.strings.has(id)) strings_.intern(strings[id]);
  }
  const std::deque<Thread> threads = std::exchange(threads_, {});
  for (ThreadId id = 0; id < threads.size(); ++id) {
    if (kept.threads.has(id)) threads_.push_back(kept.renumbered(threads[id]));
  }
  const DenseMap<uint32_t, ThreadId> current = std::exchange(current_threads_, {});
  for (uint32_t i = 1; i < current.size(); ++i) {
    if (kept.threads.has(current.value(i)))
      kept.threads.renumber(current_threads_[current.key(i)] = current.value(i));
  }
  for (SampleLogs* logs : {&earlier, &samples_}) {
    for (SampleLog& log : *logs)
      std::exchange(log, {}).consume([&](const Sample& sample) {
        log.append(kept.renumbered(sample));
        breather.step();
      });
  }
  for (Sample* sample : held) *sample = kept.renumbered(*sample);
}

}  // namespace belay::profile
