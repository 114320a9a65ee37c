// Applications call these natives for each request, so they neither lock, allocate nor call the kernel.

#include "agent/resident/contexts/spans.h"

#include <string_view>

#include "agent/plumbing/jni_support.h"
#include "agent/resident/backends.h"
#include "agent/resident/clock.h"
#include "agent/resident/contexts/pyroscope.h"
#include "agent/resident/contexts/slots.h"
#include "agent/resident/contexts/tallies.h"

namespace belay::resident {
namespace {

constexpr uint32_t kStrandsInBlock = 256;
constinit std::atomic<uint32_t> strand_blocks{0};

// `next` is in a block that no other thread draws from. No block's first is used, so none is zero.
uint32_t fresh_strand(uint32_t& next) {
  if (next % kStrandsInBlock == 0)
    next = (strand_blocks.fetch_add(kStrandsInBlock, std::memory_order_relaxed) % kStrandOfThread) + 1;
  return next++;
}

void describe(JNIEnv* jni, ThreadContext& context, jbyteArray labels, jint size, jlong trace_high,
              jlong trace_low, jlong span_id) {
  context.span_id = span_id;
  context.span_name = context.context_id = 0;
  context.trace_high = trace_high;
  context.trace_low = trace_low;
  context.labels_size = std::min<size_t>(size, context.labels.size());
  // A cell takes whole words, and clearing the rest too would cost a tenth of a span.
  std::memset(&context.labels[std::min(context.labels_size / 8 * 8, context.labels.size() - 8)], 0, 8);
  jni->GetByteArrayRegion(labels, 0, static_cast<jsize>(context.labels_size),
                          reinterpret_cast<jbyte*>(context.labels.data()));
}

std::string_view name_among(const ThreadContext& context) {
  for (size_t at = 0; at < context.labels_size;) {
    const auto next = [&] {
      const char* text = context.labels.data() + at;
      const std::string_view piece(text, strnlen(text, context.labels_size - at));
      at = std::min(at + piece.size() + 1, context.labels_size);
      return piece;
    };
    const std::string_view key = next();
    if (const std::string_view value = next(); key == "span") return value;
  }
  return {};
}

// Counts it, if a session runs, and returns the shortest length to record.
uint64_t count_ended(uint64_t length) {
  const uint64_t threshold = span_threshold.load(std::memory_order_relaxed);
  if (threshold == kNoSpans) return threshold;
  TallyStripe& stripe = own_stripe();
  stripe.add(Tally::kEnded, 1);
  stripe.add(Tally::kNanoseconds, length);
  return threshold;
}

void record(EndedSpan& span, uint64_t key, std::string_view name) {
  span.thread = key >= kVirtualKey ? 0 : static_cast<pid_t>(key);
  span.name = name.data();
  span.name_size = name.size();
  const BackendTable* backend = active_backend();
  if (backend->header.size > offsetof(BackendTable, on_span)) backend->on_span(&span);
}

// SpanPort.java says what these do.

jlong attach(JNIEnv* jni, jclass /*type*/, jobject thread, jlong virtual_key, jint known_strand, jlong start,
             jbyteArray labels, jint size, jlong trace_high, jlong trace_low, jlong span_id) {
  const Caller caller = virtual_key == 0 ? Caller::platform(jni) : Caller{jni, thread, uint64_t(virtual_key)};
  const size_t slot = take_slot(caller);
  auto strand = static_cast<uint32_t>(known_strand);
  if (slot != kNoSlot) {
    ContextTable& table = *context_table.load();
    std::atomic<uint64_t>& word = table.span_words[slot];
    if (strand == 0 && word.load() != 0) add_to(Tally::kSuperseded);
    if (strand == 0) strand = fresh_strand(table.spans[slot].next_strand);
    ThreadContext context;
    describe(jni, context, labels, size, trace_high, trace_low, span_id);
    context.context_id = pyroscope_id_of(jni, context);
    table.enter_span(slot, ContextTable::span_word(strand, start), context);
    // Another thread may be ending a known span. Either it sees this word, or the caller sees that it ended.
    if (known_strand != 0) word.fetch_or(0);
  } else if (uint32_t none = 0; strand == 0) {
    strand = fresh_strand(none);
  }
  return static_cast<jlong>((caller.key << 32) | strand);
}

void detach(JNIEnv* jni, jclass /*type*/, jlong key, jboolean own, jint strand) {
  const size_t slot = slot_of(key != 0 ? key : Caller::platform(jni).key);
  if (slot == kNoSlot) return;
  std::atomic<uint64_t>& word = context_table.load()->span_words[slot];
  uint64_t seen = word.load();
  if (strand == 0 || static_cast<jint>(seen) == strand) {
    own == JNI_TRUE ? word.store(0, std::memory_order_release) : (void)word.compare_exchange_strong(seen, 0);
  }
  if (own == JNI_TRUE) leave_slot_if_idle(jni, slot);
}

void end(JNIEnv* jni, jclass type, jlong key, jboolean own, jint strand, jlong start, jlong length,
         jbyteArray labels, jlong trace_high, jlong trace_low, jlong span_id) {
  if (static_cast<uint64_t>(length) >= count_ended(length)) {
    EndedSpan span{.start = uint64_t(start), .length = uint64_t(length)};
    ThreadContext& attached = span.context.attached;
    describe(jni, attached, labels, jni->GetArrayLength(labels), trace_high, trace_low, span_id);
    span.context.strand = strand;
    record(span, key, name_among(attached));
  }
  detach(jni, type, key, own, strand);
}

void detach_all(JNIEnv* /*jni*/, jclass /*type*/) {
  ContextTable* table = context_table.load();
  const size_t open = table == nullptr ? 0 : ContextTable::first_of(table->top_level.load() + 1);
  for (size_t slot = 0; slot < open; ++slot) {
    if (table->span_words[slot].load() != 0) table->span_words[slot].store(0);
  }
}

void count_cut(JNIEnv* /*jni*/, jclass /*type*/) { add_to(Tally::kCut); }

// async-profiler's. Its clock is System.nanoTime until it is told otherwise.

// Its first word is the time of the thread's last sample. With null, every span counts as sampled.
jobject get_thread_local_buffer(JNIEnv* jni, jclass /*type*/) {
  const Caller caller = Caller::find(jni);
  const size_t slot = caller.key < kVirtualKey ? take_slot(caller) : kNoSlot;
  if (slot == kNoSlot) return nullptr;
  return jni->NewDirectByteBuffer(&context_table.load()->sampled_at[slot], sizeof(uint64_t));
}

void emit_span(JNIEnv* jni, jclass /*type*/, jlong start, jlong end, jstring tag) {
  constexpr jsize kMostCharacters = 256;
  if (start <= 0 || end < start || static_cast<uint64_t>(end) > now()) return add_to(Tally::kCut);
  if (count_ended(end - start) == kNoSpans) return;
  std::array<char, (3 * kMostCharacters) + 1> name{};
  const jsize characters = tag == nullptr ? 0 : jni->GetStringLength(tag);
  if (characters > kMostCharacters) add_to(Tally::kCut);
  if (tag != nullptr) jni->GetStringUTFRegion(tag, 0, std::min(characters, kMostCharacters), name.data());
  const uint64_t key = Caller::find(jni).key;
  EndedSpan span{.start = uint64_t(start), .length = uint64_t(end - start)};
  peek_context(key, span.context);
  record(span, key, name.data());
}

}  // namespace

bool bind_span_natives(JNIEnv* jni, jclass type) {
  if (bind_native(jni, type, "emitSpan", "(JJLjava/lang/String;)V", emit_span)) {
    spans_come_unannounced.store(true);
    return bind_native(jni, type, "getThreadLocalBuffer", "()Ljava/nio/ByteBuffer;", get_thread_local_buffer);
  }
  return bind_native(jni, type, "attach", "(Ljava/lang/Thread;JIJ[BIJJJ)J", attach) &&
         bind_native(jni, type, "detach", "(JZI)V", detach) &&
         bind_native(jni, type, "end", "(JZIJJ[BJJJ)V", end) &&
         bind_native(jni, type, "detachAll", "()V", detach_all) &&
         bind_native(jni, type, "countCut", "()V", count_cut);
}

}  // namespace belay::resident
