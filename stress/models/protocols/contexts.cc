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
  await_cue();
  ThreadContext context;
  require(!cell.read(context) || context == context_marked(context.span_id), "a context was torn");
}

constinit ContextTable table{};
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
  await_cue();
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

void come_and_go() {
  const size_t slot = table.claim(kKey);
  table.enter_span(slot, ContextTable::span_word(kKey, 0), {.span_id = kKey});
  give_cue();
  table.vacate(slot);
}

void come_next() {
  await_cue();
  table.scopes[table.claim(kRivalKey)].cell.write({.span_name = kRivalKey});
}

void read_both() {
  await_cue();
  resident::ContextInForce context;
  resident::peek_context(kRivalKey, context);
  require(!context.in_span, "a thread had the span of the one before it");
  resident::peek_context(kKey, context);
  require(context.attached.span_name == 0, "a thread had the context of the one after it");
}

const bool added =
    add({.name = "context-cell", .threads = {write_cell, read_cell}, .preemptions = 1}) &&
    add({.name = "spans", .threads = {enter_spans, read_span}, .preemptions = 1}) &&
    add({.name = "context-slots", .threads = {come_and_go, come_next, read_both}, .preemptions = 0});

}  // namespace
}  // namespace belay::models::labelling
