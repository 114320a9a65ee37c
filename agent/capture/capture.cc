#include "agent/capture/capture.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "agent/capture/scheduling_frames.h"
#include "agent/capture/stack_walk.h"
#include "safety/containment.h"
#include "safety/failpoint.h"

namespace belay::capture {
namespace {

using record::Loss;
using LiveWalk = StackWalk<LiveMemory>;

// Room in one of a store's rings, held until this goes.
class Claim {
 public:
  // A thread keeps to one ring while it can, so that its records stay in order and few pages are touched.
  Claim(const record::Store& store, const Pin& pin, pid_t thread, size_t size)
      : pin_(pin), ring_(store.ring(pin, 0)) {
    const uint32_t count = store.shape().ring_count;
    for (uint32_t attempt = 0; attempt < count && room_ == nullptr; ++attempt) {
      ring_ = store.ring(pin, (static_cast<uint32_t>(thread) + attempt) % count);
      room_ = ring_.try_claim(pin, size);
    }
  }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() {
    if (room_ != nullptr) ring_.release(pin_);
  }

  std::byte* room() const { return room_; }  // Null when every ring was busy or full.
  void commit(size_t size) const { ring_.commit(pin_, size); }
  bool half_full() const { return ring_.half_full(pin_); }

 private:
  const Pin& pin_;
  record::Ring ring_;
  std::byte* room_ = nullptr;
};

// The JVM's record saves a system call. A thread that is ending has freed it, but then has no Java frame.
pid_t current_thread_id(const hotspot::Layout& layout, Address thread) {
  hotspot::Reader<SafeAccess> read;
  const bool has_java_frames = hotspot::is_java_thread(read.memory(), layout, thread) &&
                               read.word(thread + layout.thread.anchor + layout.anchor.sp);
  const Address os_thread = has_java_frames ? read.word(thread + layout.thread.os_thread) : Address();
  const pid_t id = os_thread ? read.i32(os_thread + layout.thread.kernel_id) : 0;
  return id > 0 ? id : static_cast<pid_t>(syscall(SYS_gettid));
}

bool has_context(const Sample& sample) { return sample.context != nullptr || !sample.labels.empty(); }

size_t record_size(const Sample& sample, size_t frames) {
  return sizeof(record::SampleRecord) + (has_context(sample) ? sizeof(record::SampleContext) : 0) +
         (frames * sizeof(record::Frame));
}

// Writes all that comes before a sample's frames. A text for which the names have no room is left out.
void write_head(std::byte* room, const Sample& sample, pid_t thread, uint8_t marks, size_t frames,
                const hotspot::Layout& layout, const Dictionary& dictionary, const Pin& pin) {
  hotspot::Reader<SafeAccess> read;
  Names names(read, layout, dictionary, pin);
  const auto id_of = [&](auto text) {
    const auto id = names.of_text(text);
    return id ? *id : 0;
  };
  record::SampleRecord head{.header = {.size = static_cast<uint32_t>(record_size(sample, frames)),
                                       .type = has_context(sample) ? record::RecordType::kSampleInContext
                                                                   : record::RecordType::kSample,
                                       .item_count = static_cast<uint16_t>(frames)},
                            .time = sample.time,
                            .weight = sample.weight,
                            .detail = sample.detail,
                            .count = sample.count,
                            .thread = static_cast<uint32_t>(thread),
                            .class_id = sample.class_name.empty() ? 0 : id_of(sample.class_name),
                            .event = sample.event,
                            .state = sample.state,
                            .marks = marks,
                            .live_slot = sample.live_slot};
  if (const hotspot::Text name = hotspot::class_name(read, layout, sample.klass); name.size != 0) {
    head.class_id = id_of(name);
  }
  std::memcpy(room, &head, sizeof head);
  if (!has_context(sample)) return;
  record::SampleContext context = sample.context != nullptr ? *sample.context : record::SampleContext{};
  context.labels_id = sample.labels.empty() ? 0 : id_of(sample.labels);
  std::memcpy(room + sizeof head, &context, sizeof context);
}

}  // namespace

// The calling thread's stay in capture: the generation that its pin reaches.
class Capture::Visit {
 public:
  Visit(Capture& capture, const Pin& pin)
      : capture_(capture), pin_(pin), generation_(capture.generation_.get(pin)) {}

  // Counts the samples as attempted. False when there is nothing more to do for them.
  bool attempt(uint32_t count) {
    if (!pin_) capture_.unpinned_.fetch_add(count, std::memory_order_relaxed);
    if (generation_ == nullptr) return false;
    BELAY_FAILPOINT(kReclamationStep);
    count_ = count;
    // Samples that found no pin could not reach the counters, so the next one that does counts for them.
    const uint64_t unpinned = capture_.unpinned_.load(std::memory_order_relaxed) != 0
                                  ? capture_.unpinned_.exchange(0, std::memory_order_relaxed)
                                  : 0;
    counters().attempted.fetch_add(count + unpinned, std::memory_order_relaxed);
    if (unpinned != 0) lose(Loss::kTooManyThreads, unpinned);
    return true;
  }

  void lose(Loss reason) const { lose(reason, count_); }

  // All work on the store goes through here. Returns why it was not done, if it was not.
  template <typename Work>
  std::optional<Loss> in_store(Work work) const {
    Breaker& breaker = generation_->breaker();
    if (breaker.tripped()) return Loss::kBreakerTripped;
    if (breaker.file_lost()) return Loss::kBlackboxCut;
    const Outcome outcome = contain(breaker, "capture", work);
    if (outcome == Outcome::kCompleted) return std::nullopt;
    if (outcome == Outcome::kNotRun) return Loss::kTooManyThreads;
    if (outcome == Outcome::kAbandoned) capture_.faults_.fetch_add(1, std::memory_order_relaxed);
    capture_.wake_owner();
    return outcome == Outcome::kAbandoned ? Loss::kContainedFault : Loss::kBlackboxCut;
  }

  uint8_t marks_of(const Sample& sample, pid_t thread) const {
    const uint8_t marks = sample.marks.value_or(capture_.marks_.of(thread));
    const bool wanted =
        capture_.marks_.any_session_wants(marks) || !traits_of(metric_of(sample.event)).can_be_narrowed();
    return wanted ? marks : marks | mark::kNotWalked;
  }

  static record::Frame* frames_in(const Claim& claim, const Sample& sample) {
    return reinterpret_cast<record::Frame*>(claim.room() + record_size(sample, 0));
  }

  void commit(const Claim& claim, const Sample& sample, pid_t thread, uint8_t marks, size_t frames) const {
    write_head(claim.room(), sample, thread, marks, frames, capture_.layout_,
               generation_->store().dictionary(), pin_);
    claim.commit(record_size(sample, frames));
  }

  // Commits the attempted sample, whose frames fill(room) writes and counts, or counts it as lost.
  template <typename Fill>
  void record(const Sample& sample, pid_t thread, size_t most_frames, Fill fill) const {
    const uint8_t marks = marks_of(sample, thread);
    const record::Store& store = generation_->store();
    const Settings& settings = generation_->settings();
    const bool has_roots = settings.cpu_frames || settings.policy_frames;
    const auto fill_with_roots = [&](record::Frame* stack) {
      const size_t size = fill(stack);
      if (!has_roots || size == 0 || stack->kind() == record::FrameKind::kNoStack) return size;
      return size + write_scheduling_frames(stack + size, sample.event, thread, *generation_,
                                            capture_.layout_, pin_);
    };
    volatile bool committed = false;
    const std::optional<Loss> failure = in_store([&] {
      const Claim claim(store, pin_, thread,
                        record_size(sample, most_frames + (has_roots ? kMostSchedulingFrames : 0)));
      if (claim.room() == nullptr) return capture_.wake_owner();
      store.counters(pin_).attempted.fetch_add(count_, std::memory_order_relaxed);
      BELAY_FAILPOINT(kWildPointerInCapture);
      const size_t frames = (marks & mark::kNotWalked) == 0 ? fill_with_roots(frames_in(claim, sample)) : 0;
      commit(claim, sample, thread, marks, frames);
      committed = true;
      if (claim.half_full()) capture_.wake_owner();
    });
    if (!committed) lose(failure.value_or(Loss::kRingsFull));
  }

  // Attempts the sample only if it has found the whole stack, and returns whether it did.
  bool record_known_stack(const Sample& sample) {
    if (generation_ == nullptr) return false;
    const Settings& settings = generation_->settings();
    if (settings.store_in_file || settings.virtual_names || settings.cpu_frames || settings.policy_frames)
      return false;
    const hotspot::Layout& layout = capture_.layout_;
    volatile bool attempted = false;
    volatile bool committed = false;
    const std::optional<Loss> failure = in_store([&] {
      const Address java_thread = hotspot::current_thread(layout);
      const pid_t thread = current_thread_id(layout, java_thread);
      const uint8_t marks = marks_of(sample, thread);
      const Claim claim(generation_->store(), pin_, thread, record_size(sample, most_frames()));
      if (claim.room() == nullptr) return;
      hotspot::Reader<LiveMemory> read;
      const std::optional<size_t> frames =
          (marks & mark::kNotWalked) == 0
              ? walk_by_known_steps(read, layout, *generation_, pin_, java_thread, frames_in(claim, sample))
              : 0;
      if (!frames) return;
      attempted = attempt(sample.count);
      generation_->store().counters(pin_).attempted.fetch_add(count_, std::memory_order_relaxed);
      BELAY_FAILPOINT(kWildPointerInCapture);
      commit(claim, sample, thread, marks, *frames);
      committed = true;
      if (claim.half_full()) capture_.wake_owner();
    });
    if (attempted && !committed) lose(failure.value_or(Loss::kContainedFault));
    return attempted;
  }

  // The calling thread's stack, from `context` or else from its anchor.
  void record_own_stack(const Sample& sample, const ucontext_t* context) const {
    const hotspot::Layout& layout = capture_.layout_;
    const Address thread = hotspot::current_thread(layout);
    record(sample, current_thread_id(layout, thread), most_frames(), [&](record::Frame* room) {
      return walk(thread, room, [&](LiveWalk& stack) {
        for (const uint64_t pc : sample.kernel_pcs) stack.writer().add(record::Frame::kernel(pc));
        if (sample.caller != nullptr) return stack.from_call(sample.callee, *sample.caller);
        context != nullptr ? stack.from_context(*context) : stack.from_anchor();
      });
    });
  }

  template <typename Start>
  [[gnu::noinline]] size_t walk(Address thread, record::Frame* room, Start start) const {
    LiveWalk stack({}, capture_.layout_, *generation_, capture_.modules_.get(pin_), pin_, thread, room);
    start(stack);
    if (stack.met_unknown_code()) capture_.mark_modules_stale();
    return stack.writer().size();
  }

  Generation* generation() const { return generation_; }
  size_t most_frames() const { return generation_->settings().max_depth + 1; }

 private:
  record::Counters& counters() const { return generation_->counters(); }
  void lose(Loss reason, uint64_t count) const {
    // Acquired in Drain::count, which must find the attempt too.
    counters().lost[static_cast<size_t>(reason)].fetch_add(count, std::memory_order_release);
  }

  Capture& capture_;
  const Pin& pin_;
  Generation* generation_;
  uint32_t count_ = 0;
};

void Capture::from_signal(const Pin& pin, const Sample& sample, const ucontext_t& context) {
  Visit visit(*this, pin);
  if (visit.attempt(sample.count)) visit.record_own_stack(sample, &context);
}

void Capture::from_callback(const Pin& pin, const Sample& sample) {
  Visit visit(*this, pin);
  if (visit.attempt(sample.count)) visit.record_own_stack(sample, nullptr);
}

bool Capture::from_callback_if_known(const Pin& pin, const Sample& sample) {
  return Visit(*this, pin).record_known_stack(sample);
}

bool Capture::keep_own_stack(const Pin& pin, KeptStack& stack) {
  const Visit visit(*this, pin);
  if (visit.generation() == nullptr || visit.most_frames() > stack.frames.size()) return false;
  const Address thread = hotspot::current_thread(layout_);
  stack.generation = visit.generation()->serial();
  stack.thread = current_thread_id(layout_, thread);
  return !visit.in_store([&] {
    stack.size = visit.walk(thread, stack.frames.data(), [](LiveWalk& walk) { walk.from_anchor(); });
  });
}

bool Capture::commit_kept(const Pin& pin, const Sample& sample, const KeptStack& stack) {
  Visit visit(*this, pin);
  if (visit.generation() == nullptr || visit.generation()->serial() != stack.generation) return false;
  visit.attempt(sample.count);
  visit.record(sample, stack.thread, stack.size, [&](record::Frame* room) {
    std::copy_n(stack.frames.begin(), stack.size, room);
    return stack.size;
  });
  return true;
}

void Capture::without_stack(const Pin& pin, const Sample& sample, pid_t thread) {
  Visit visit(*this, pin);
  if (visit.attempt(sample.count)) visit.record(sample, thread, 0, [](record::Frame*) { return size_t{0}; });
}

void Capture::lose(Loss reason, uint32_t count) {
  const Pin pin = epochs_.pin();
  Visit visit(*this, pin);
  if (visit.attempt(count)) visit.lose(reason);
}

void Capture::name_thread(pid_t thread, uint64_t java_id, std::string_view name, bool just_started) {
  constexpr size_t kMostNameBytes = 512;
  const Pin pin = epochs_.pin();
  const Visit visit(*this, pin);
  if (visit.generation() == nullptr) return;
  // Cut between characters.
  size_t length = std::min(name.size(), kMostNameBytes);
  while (length > 0 && length < name.size() && (name[length] & 0xC0) == 0x80) --length;
  const size_t size = (sizeof(record::ThreadRecord) + length + kWordSize - 1) / kWordSize * kWordSize;
  const record::ThreadRecord head{.header = {.size = static_cast<uint32_t>(size),
                                             .type = record::RecordType::kThread,
                                             .item_count = static_cast<uint16_t>(length)},
                                  .java_id = java_id,
                                  .thread = static_cast<uint32_t>(thread),
                                  .just_started = just_started ? 1U : 0U};
  visit.in_store([&] {
    const Claim claim(visit.generation()->store(), pin, thread, size);
    if (claim.room() == nullptr) return wake_owner();
    std::memcpy(claim.room(), &head, sizeof head);
    std::copy_n(name.data(), length, reinterpret_cast<char*>(claim.room() + sizeof head));
    claim.commit(size);
    if (just_started || claim.half_full()) wake_owner();
  });
}

std::optional<size_t> Capture::walk_stopped(const Stopped& thread, record::Frame* room, Address& java_root) {
  const Pin pin = epochs_.owner_pin();
  const Visit visit(*this, pin);
  if (visit.generation() == nullptr) return std::nullopt;
  size_t size = 0;
  const std::optional<Loss> failure = visit.in_store([&] {
    BELAY_FAILPOINT(kWildPointerInCapture);
    size = visit.walk(thread.java_thread, room, [&](LiveWalk& stack) {
      thread.unmounted ? stack.from_unmounted(thread.unmounted) : stack.from_stopped(thread.pc, thread.sp);
      java_root = stack.java_root();
    });
  });
  return failure ? std::nullopt : std::optional(size);
}

void Capture::commit_stopped(const Sample& sample, pid_t thread, const StoppedStack& stack) {
  const Pin pin = epochs_.owner_pin();
  Visit visit(*this, pin);
  if (!visit.attempt(sample.count)) return;
  visit.record(sample, thread, stack.frames.size() + 1, [&](record::Frame* room) -> size_t {
    auto first = stack.frames.begin();
    record::Frame* next = room;
    if (!stack.note.empty()) {
      hotspot::Reader<SafeAccess> read;
      const auto id = Names(read, layout_, visit.generation()->store().dictionary(), pin).of_text(stack.note);
      *next++ = id ? record::Frame(record::FrameKind::kStub, *id, 0) : record::Frame::broken(id.error());
      first = std::ranges::find_if(stack.frames, &record::Frame::is_java);
    }
    return std::copy(first, stack.frames.end(), next) - room;
  });
}

void Capture::wake_owner() {
  rung_.store(true);
  if (Bell* bell = bell_.load()) bell->ring();
}

}  // namespace belay::capture
