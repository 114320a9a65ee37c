#include "agent/hotspot/virtual_thread.h"
#include "agent/sources/contexts.h"

namespace belay::sources {

bool Contexts::of_thread(pid_t thread, Address java_thread, Context& context) const {
  if (const uint64_t id = hotspot::served_id(layout_, java_thread); id != 0) return of_virtual(id, context);
  if (resident_.has_spans()) return resident_.read_context(thread, &context);
  context = {};
  return resident_.get_context(thread, &context.attached);
}

bool Contexts::of_virtual(uint64_t id, Context& context) const {
  return resident_.has_spans() && resident_.read_context(resident::kVirtualKey | id, &context);
}

bool Contexts::are_read_without_faults() const {
  hotspot::Reader<SafeAccess> read;
  return layout_.keeps_mounted_id() || !hotspot::has_virtual_threads(read, layout_);
}

}  // namespace belay::sources
