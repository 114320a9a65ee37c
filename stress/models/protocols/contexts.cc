// The worker never reads a mixture of a thread's contexts, or one span's or thread's as another's.

#include "agent/resident/contexts/table.h"
#include "stress/models/model.h"

namespace belay::models::labelling {
namespace {

using resident::ContextTable;
using resident::ThreadContext;

// Each fills another number of words.
ThreadContext context_marked(uint64_t mark) {
  ThreadContext context{.span_id = mark, .labels_size = mark * sizeof(uint64_t)};
  std::fill_n(context.labels.begin(), context.labels_size, static_cast<char>(mark));
  return context;
}

resident::Cell cell;

void write_cell() {
  cell.write(context_marked(2));
  give_cue();
  cell.write(context_marked(1));
}

void read_cell() {
  ThreadContext context;
  require(!cell.read(context) || context == context_marked(context.span_id), "a context was torn");
}

ContextTable table{};
const bool published = (resident::context_table = &table) != nullptr;
constexpr uint64_t kKey = 1;

void enter_spans() {
  const size_t slot = table.claim(kKey);
  for (const uint32_t strand : {1, 2}) {
    table.enter_span(slot, ContextTable::span_word(strand, 0), {.span_id = strand});
    give_cue();
  }
}

void read_span() {
  resident::ContextInForce context;
  resident::peek_context(kKey, context);
  require(context.attached.span_id == context.strand, "a span had another's context");
}

// It tries the same slot first.
constexpr uint64_t kRivalKey = [] {
  uint64_t key = kKey + 1;
  while (ContextTable::window_of(key, 0) != ContextTable::window_of(kKey, 0)) ++key;
  return key;
}();

size_t claim(uint64_t key) {
  const size_t slot = table.claim(key);
  ++table.spans[slot].next_strand;  // It is not atomic, and passes from owner to owner.
  return slot;
}

void come_and_go() {
  const size_t slot = claim(kKey);
  table.enter_span(slot, ContextTable::span_word(kKey, 0), {.span_id = kKey});
  give_cue();
  table.vacate(slot);
}

void come() { table.scopes[claim(kRivalKey)].cell.write({.span_name = kRivalKey}); }

void read_rival() {
  resident::ContextInForce context;
  resident::peek_context(kRivalKey, context);
  require(!context.in_span, "a thread had the span of the one before it");
}

void read_first() {
  resident::ContextInForce context;
  resident::peek_context(kKey, context);
  require(context.attached.span_name == 0, "a thread had the context of the one after it");
}

const bool added =
    add({.name = "context-cell", .threads = {write_cell, on_cue<read_cell>}, .preemptions = 1}) &&
    add({.name = "spans", .threads = {enter_spans, on_cue<read_span>}, .preemptions = 1}) &&
    add({.name = "context-slots/first",
         .threads = {come_and_go, on_cue<come>, on_cue<read_first>},
         .preemptions = 1}) &&
    add({.name = "context-slots/next", .threads = {come_and_go, come, read_rival}, .preemptions = 1});

}  // namespace
}  // namespace belay::models::labelling
