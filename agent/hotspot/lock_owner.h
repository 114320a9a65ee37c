#pragma once

// Who holds a lock, read from outside and with no safepoint. The lock may be gone, so an owner means nothing
// until a live thread is found to match it. Signal-safe.

#include <algorithm>
#include <cstdint>

#include "agent/hotspot/heap/objects.h"
#include "agent/hotspot/heap/unmounted.h"
#include "agent/hotspot/thread.h"
#include "agent/hotspot/virtual_thread.h"

namespace belay::hotspot {

struct Lock {
  enum class Kind : uint64_t {  // NOLINT(performance-enum-size): a Lock is copied as whole words.
    kMonitor,                   // `address` is the ObjectMonitor.
    kExclusive,                 // `address` is a global JNI reference to an AbstractOwnableSynchronizer.
    kReadWrite,  // The same for a ReentrantReadWriteLock, whose readers are counted and not named.
    kSharable,   // The same for any other, which may be held though it names no owner.
    kOwnerless,
  };

  // The monitor that a thread is waiting for, or is about to.
  static Lock awaited_monitor(const Layout& layout, Address java_thread) {
    if (!java_thread || layout.monitor.pending == kAbsent || layout.monitor.owner == kAbsent) return {};
    return {Kind::kMonitor, Reader<SafeAccess>().word(java_thread + layout.monitor.pending), java_thread};
  }

  // The same for all of a lock's waiters.
  Address identity(const Layout& layout) const {
    return kind == Kind::kMonitor ? place(layout) : Address(hash);
  }

  // Where its owner is written just now. Zero if there is no such place.
  Address place(const Layout& layout) const {
    if (kind == Kind::kMonitor) return address ? address : awaited_monitor(layout, waiter).address;
    if (kind == Kind::kOwnerless || !layout.objects.known) return {};
    Reader<SafeAccess> read;
    if (address) return read_handle(read, layout, address);
    const Address mounted = mounted_thread(read, layout, waiter);
    return read_reference(read, layout, mounted ? mounted : thread_object(read, layout, waiter),
                          layout.objects.park_blocker);
  }

  Kind kind = Kind::kOwnerless;
  Address address;
  Address waiter;     // Without an address, the lock is the one that this JavaThread is waiting for.
  uint64_t hash = 0;  // A synchronizer's identity hash.
};

class LockOwner {
 public:
  LockOwner() = default;  // Unknown.

  static LockOwner of(const Layout& layout, Lock lock) {
    const Address place = lock.place(layout);
    if (!place) return {};
    Reader<SafeAccess> read;
    const LockOwner owner = lock.kind != Lock::Kind::kMonitor
                                ? of_synchronizer(read, layout, place, lock.kind)
                                : of_monitor(read, layout, place);
    return read.failed() ? LockOwner() : owner;
  }

  bool is_nobody() const { return sign_ == Sign::kNobody; }

  uint64_t id() const { return sign_ == Sign::kId ? value_.value() : 0; }  // Java's, if the lock gives it.

  // The java.lang.VirtualThread that holds a synchronizer, or zero.
  Address virtual_thread() const { return sign_ == Sign::kVirtualThread ? value_ : Address(); }
  // From JDK 24, a monitor's holder may be a virtual thread that has no carrier, and has to be searched for.
  bool may_be_unmounted(const Layout& layout) const {
    return layout.monitor.owner_id != kAbsent && (sign_ == Sign::kId || sign_ == Sign::kObjectInLockStack);
  }
  bool is_virtual_thread(const Layout& layout, Address thread) const {
    Reader<SafeAccess> read;
    if (sign_ == Sign::kId) return read.word(thread + layout.continuations.thread_id) == value_;
    if (sign_ == Sign::kObjectInLockStack)
      return has_locked_lightly(layout, thread, object_of_monitor(read, layout, value_));
    return thread && thread == virtual_thread();
  }

  bool is(const Layout& layout, Address java_thread) const {
    Reader<SafeAccess> read;
    switch (sign_) {
      case Sign::kThreadOrItsStack:
        return value_ == java_thread || view_thread(read, layout, java_thread).stack.contains(value_);
      case Sign::kId:
        return read.word(java_thread + layout.monitor.owner_id) == value_;
      case Sign::kObjectInLockStack:
        return is_in_lock_stack(read, layout, java_thread);
      case Sign::kVirtualThread:
        return mounted_thread(read, layout, java_thread) == value_;
      default:
        return false;
    }
  }

 private:
  enum class Sign : uint8_t { kUnknown, kNobody, kThreadOrItsStack, kId, kObjectInLockStack, kVirtualThread };

  LockOwner(Sign sign, Address value) : sign_(sign), value_(value) {}

  // A lock that another thread inflated names its owner only indirectly, until that owner next touches it.
  static LockOwner of_monitor(Reader<SafeAccess>& read, const Layout& layout, Address monitor) {
    constexpr Address kAnonymous(1);
    const Layout::Monitor& fields = layout.monitor;
    const Address owner = read.word(monitor + fields.owner);
    if (!owner) return {Sign::kNobody, {}};
    if (owner != kAnonymous) return {fields.owner_id == kAbsent ? Sign::kThreadOrItsStack : Sign::kId, owner};
    const Address slot =
        fields.stack_locker == kAbsent ? Address() : read.word(monitor + fields.stack_locker);
    if (slot) return {Sign::kThreadOrItsStack, slot};
    if (std::min(fields.lock_stack_top, fields.lock_stack_base) < 0) return {};
    return {Sign::kObjectInLockStack, monitor};
  }

  static LockOwner of_synchronizer(Reader<SafeAccess>& read, const Layout& layout, Address object,
                                   Lock::Kind kind) {
    const Address thread = read_reference(read, layout, object, layout.objects.exclusive_owner);
    const auto is_zero = [&](int field, bool is_long) {
      return field != kAbsent && (is_long ? read.u64(object + field) == 0 : read.i32(object + field) == 0);
    };
    if (!thread) {
      const bool free = kind == Lock::Kind::kExclusive ||
                        (kind == Lock::Kind::kReadWrite &&
                         is_zero(layout.objects.read_write_state, layout.objects.state_is_long));
      return {free ? Sign::kNobody : Sign::kUnknown, {}};
    }
    const Address java_thread = read.word(thread + layout.objects.java_thread);
    return java_thread ? LockOwner(Sign::kThreadOrItsStack, java_thread)
                       : LockOwner(Sign::kVirtualThread, thread);
  }

  // The top is an offset from the thread. ZGC updates the monitor's reference and the thread's
  // at different times, so the object is also known by its mark word.
  bool is_in_lock_stack(Reader<SafeAccess>& read, const Layout& layout, Address java_thread) const {
    constexpr int kCapacity = 8;
    const int base = layout.monitor.lock_stack_base;
    const int top =
        std::min(read.i32(java_thread + layout.monitor.lock_stack_top), base + (kCapacity * kWordSize));
    for (int at = base; at < top; at += kWordSize) {
      Address held = read.word(java_thread + at);
      if (layout.objects.mover == Layout::Mover::kShenandoah) held = follow(read, layout, held);
      if (held && is_object_of_monitor(read, layout, held)) return !read.failed();
    }
    return false;
  }

  // Where a table leads to the monitors, the mark word has the object's hash in place of a pointer.
  bool is_object_of_monitor(Reader<SafeAccess>& read, const Layout& layout, Address held) const {
    const uint64_t mark = read.u64(held);
    if (mark == (value_.value() | kMarkOfMonitor)) return true;
    const Address object = object_of_monitor(read, layout, value_);
    return held == object || (object && !layout.objects.monitor_in_mark && (mark & 3) == kMarkOfMonitor &&
                              mark == read.u64(object));
  }

  Sign sign_ = Sign::kUnknown;
  Address value_;
};

}  // namespace belay::hotspot
