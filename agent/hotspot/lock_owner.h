#pragma once

// Who holds a lock, read from outside and with no safepoint. The lock may be gone, so an owner means nothing
// until a live thread is found to match it. Signal-safe.

#include <algorithm>
#include <cstdint>

#include "agent/hotspot/objects.h"
#include "agent/hotspot/thread.h"
#include "agent/hotspot/virtual_thread.h"

namespace belay::hotspot {

struct Lock {
  enum class Kind : uint64_t {  // NOLINT(performance-enum-size): a Lock is copied as whole words.
    kMonitor,                   // `address` is the ObjectMonitor,
    kPendingMonitor,            // or the JavaThread that is about to wait for it.
    kExclusive,                 // `address` is a JNI reference to an AbstractOwnableSynchronizer.
    kSharable,                  // The same, but when it names no owner, readers may hold it.
    kOwnerless,
  };

  // The monitor that a thread is waiting for.
  static Lock awaited_monitor(const Layout& layout, Address java_thread) {
    if (!java_thread || layout.monitor.pending == kAbsent || layout.monitor.owner == kAbsent) return {};
    const Address monitor = Reader<SafeAccess>().word(java_thread + layout.monitor.pending);
    return monitor ? Lock{Kind::kMonitor, monitor} : Lock{Kind::kPendingMonitor, java_thread};
  }

  // The same for all of a lock's waiters, until a collection moves it. Zero if no owner could be read.
  Address identity(const Layout& layout) const {
    const Lock lock = kind == Kind::kPendingMonitor ? awaited_monitor(layout, address) : *this;
    if (lock.kind == Kind::kMonitor) return lock.address;
    if (!is_synchronizer()) return {};
    Reader<SafeAccess> read;
    return layout.objects.readable ? read_handle(read, address) : Address(hash);
  }
  bool is_synchronizer() const { return kind == Kind::kExclusive || kind == Kind::kSharable; }
  // Only the JVM can follow its references.
  bool is_opaque(const Layout& layout) const { return is_synchronizer() && !layout.objects.readable; }

  Kind kind = Kind::kOwnerless;
  Address address;
  uint64_t hash = 0;  // The identity hash, if it is opaque.
};

// An opaque lock's owner field as it was found. While its bits stay the same, so does the owner.
struct OwnerField {
  // `reference` is a local JNI reference to the lock, just made.
  static OwnerField of(const Layout& layout, Address reference) {
    if (!layout.objects.known) return {};
    const Address address = Reader<SafeAccess>().word(reference) + layout.objects.exclusive_owner;
    return {address, read_bits(layout, address)};
  }
  static uint64_t read_bits(const Layout& layout, Address address) {
    Reader<SafeAccess> read;
    return layout.objects.oop_shift == kAbsent ? read.u64(address) : read.get<uint32_t>(address);
  }

  bool unchanged(const Layout& layout) const { return bits != 0 && read_bits(layout, address) == bits; }
  bool operator==(const OwnerField&) const = default;

  Address address;
  uint64_t bits = 0;
};

class LockOwner {
 public:
  LockOwner() = default;  // Unknown.
  static LockOwner thread(Address java_thread) { return {Sign::kThreadOrItsStack, java_thread}; }
  static LockOwner none_named(Lock::Kind kind) {
    return {kind == Lock::Kind::kExclusive ? Sign::kNobody : Sign::kUnknown, {}};
  }

  static LockOwner of(const Layout& layout, Lock lock) {
    const Address identity = lock.identity(layout);
    if (!identity || lock.is_opaque(layout)) return {};
    Reader<SafeAccess> read;
    const LockOwner owner = lock.is_synchronizer() ? of_synchronizer(read, layout, identity, lock.kind)
                                                   : of_monitor(read, layout, identity);
    return read.failed() ? LockOwner() : owner;
  }

  bool is_nobody() const { return sign_ == Sign::kNobody; }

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
    if (!thread) return none_named(kind);
    const Address java_thread = read.word(thread + layout.objects.java_thread);
    return java_thread ? LockOwner(Sign::kThreadOrItsStack, java_thread)
                       : LockOwner(Sign::kVirtualThread, thread);
  }

  // The top is an offset from the thread. ZGC and Shenandoah update the monitor's reference and the thread's
  // at different times, so the object is also known by its mark word.
  bool is_in_lock_stack(Reader<SafeAccess>& read, const Layout& layout, Address java_thread) const {
    constexpr int kCapacity = 8;
    const int base = layout.monitor.lock_stack_base;
    const int top =
        std::min(read.i32(java_thread + layout.monitor.lock_stack_top), base + (kCapacity * kWordSize));
    for (int at = base; at < top; at += kWordSize) {
      const Address held = read.word(java_thread + at);
      if (held && (read_mark(read, held) == (value_.value() | kMarkOfMonitor) ||
                   held == object_of_monitor(read, layout, value_))) {
        return !read.failed();
      }
    }
    return false;
  }

  Sign sign_ = Sign::kUnknown;
  Address value_;
};

}  // namespace belay::hotspot
