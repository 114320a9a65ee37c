// The part of Capture that allocates, and that only the owner thread runs.

#include "agent/capture/capture.h"
#include "agent/record/entries.h"

namespace belay::capture {

bool Capture::read_stopped(Address java_thread, Address pc, Address sp, StoppedStack& stack) {
  return read({.java_thread = java_thread, .pc = pc, .sp = sp}, stack);
}

bool Capture::read_unmounted(Address thread, StoppedStack& stack) {
  return read({.unmounted = thread}, stack);
}

MethodName Capture::name_of(record::Frame frame) {
  const Pin pin = epochs_.owner_pin();
  const Generation* generation = generation_.get(pin);
  if (generation == nullptr) return {};
  const Dictionary& names = generation->store().dictionary();
  record::MethodEntry entry{};
  if (!names.read(pin, frame.id(), std::as_writable_bytes(std::span(&entry, 1)))) return {};
  const size_t owner = sizeof entry + (entry.line_count * sizeof(record::LineStart));
  std::string bytes(owner + entry.class_size + entry.name_size, '\0');
  if (!names.read(pin, frame.id(), std::as_writable_bytes(std::span(bytes)))) return {};
  return {bytes.substr(owner, entry.class_size), bytes.substr(owner + entry.class_size)};
}

bool Capture::read(const Stopped& thread, StoppedStack& stack) {
  const Generation* generation = generation_.get(epochs_.owner_pin());
  if (generation == nullptr) return false;
  stopped_room_.resize(generation->settings().max_depth + 1);
  // The caller looks at the thread before and after, to confirm that it stood still.
  order_reads();
  const auto size = walk_stopped(thread, stopped_room_.data(), stack.java_root);
  order_reads();
  stack.frames.assign(stopped_room_.data(), stopped_room_.data() + size.value_or(0));
  return size.has_value();
}

}  // namespace belay::capture
