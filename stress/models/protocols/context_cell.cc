// The worker never reads a mixture of a thread's contexts.

#include "agent/resident/contexts/table.h"
#include "stress/models/model.h"

namespace belay::models::labelling {
namespace {

resident::Cell cell;

// The second is empty, and so changes only the count of words.
void write() {
  for (const uint64_t mark : {1, 0, 2}) cell.write({.span_id = mark, .trace_low = mark});
}

void read() {
  resident::ThreadContext context;
  require(!cell.read(context) || context.span_id == context.trace_low, "a context was torn");
}

const bool added = add({.name = "context-cell", .threads = {write, read}});

}  // namespace
}  // namespace belay::models::labelling
