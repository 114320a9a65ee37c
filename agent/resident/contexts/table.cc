#include "agent/resident/contexts/table.h"

#include "agent/resident/clock.h"
#include "agent/resident/task.h"

namespace belay::resident {
namespace {

bool read_slot(const ContextTable& table, size_t slot, uint64_t key, ContextInForce& context) {
  const uint64_t word = table.span_words[slot].load();
  ThreadContext& attached = context.attached;
  if (!table.scopes[slot].cell.read(attached)) return false;
  uint64_t pyroscope_id = attached.labels_size == 0 ? 0 : table.scopes[slot].pyroscope_id.load();
  if (word != 0) {
    ThreadContext span;
    if (!table.spans[slot].cell.read(span)) return false;
    attached.labels = span.labels;
    attached.labels_size = span.labels_size;
    pyroscope_id = span.context_id;
    if ((span.span_id | span.trace_high | span.trace_low) != 0) {
      attached.span_id = span.span_id;
      attached.trace_high = span.trace_high;
      attached.trace_low = span.trace_low;
    }
    context.strand = static_cast<uint32_t>(word);
    context.in_span = true;
  }
  if (attached.context_id == 0) attached.context_id = pyroscope_id;
  return table.span_words[slot].load() == word && table.owners[slot].load() == key;
}

bool read(uint64_t key, ContextInForce& context, bool for_sample) {
  const bool unannounced = spans_come_unannounced.load(std::memory_order_relaxed);
  ContextTable* table = context_table.load();
  if (table == nullptr && !unannounced) return false;
  context = {};
  if (unannounced && key >= kVirtualKey) context.strand = kStrandOfThread | static_cast<uint32_t>(key);
  if (table != nullptr) {
    if (key == 0) key = current_task();
    if (const size_t slot = table->find(key); slot != ContextTable::kSlots) {
      if (for_sample && unannounced) table->sampled_at[slot].store(now(), std::memory_order_relaxed);
      if (!read_slot(*table, slot, key, context)) context = {};
    }
  }
  return context.strand != 0 || context.attached != ThreadContext{};
}

}  // namespace

// Without the span's part, since callers hand what they get back to set_context.
bool get_context(pid_t thread, ThreadContext* context) {
  const ContextTable* table = context_table.load();
  if (table == nullptr) return false;
  const uint64_t key = thread != 0 ? thread : current_task();
  const size_t slot = table->find(key);
  return slot != ContextTable::kSlots && table->scopes[slot].cell.read(*context) &&
         table->owners[slot].load() == key && *context != ThreadContext{};
}

bool read_context(uint64_t key, ContextInForce* context) { return read(key, *context, true); }

bool peek_context(uint64_t key, ContextInForce& context) { return read(key, context, false); }

}  // namespace belay::resident
