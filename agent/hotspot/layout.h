#pragma once

// Where this JVM keeps what a walk reads. An int is a field's offset in bytes unless its name says otherwise.

#include <array>
#include <cstdint>
#include <span>

#include "safety/address.h"
#include "safety/result.h"

namespace belay::hotspot {

class Tables;

inline constexpr int kAbsent = -1;

// An address that a blob gives as a pointer, as a 32-bit offset from the blob, or as the sum of both.
struct BlobAddress {
  int pointer = kAbsent;
  int offset = kAbsent;
};

struct CodeHeap {
  AddressRange reserved;
  Address committed_end;  // Of the field that holds it: the heap grows.
  Address segment_map;
  int segment_shift = 0;
};

struct NamedStub {
  AddressRange code;
  std::array<char, 63> name{};
  uint8_t name_size = 0;
};

struct Layout {
  int java_version = 0;

  struct Code {
    std::array<CodeHeap, 4> heaps;
    AddressRange bounds;
    AddressRange interpreter;
    Address call_stub_return;
    int block_header_size, block_length, block_used;
    std::span<const NamedStub> named_stubs;  // In address order. Vm::learn_threads sets it.
  } code{};

  struct Blob {
    int name, size, frame_words, frame_complete;
    BlobAddress code;
    int upcall_frame_data, upcall_anchor;  // Absent before JDK 22.
  } blob{};

  struct Nmethod {
    int method, compile_id, level, original_pc, stubs, handlers;
    BlobAddress descriptors, descriptors_end, scopes, metadata, metadata_end;
    int metadata_skip = kAbsent;  // JDK 23 and 24 add this 16-bit offset to `metadata`.
    BlobAddress deopt_handler, method_handle_deopt_handler;  // The same from JDK 26.
    int descriptor_size, descriptor_pc, descriptor_scope;
    int reference_maps, reference_map_count;
  } nmethod{};

  struct Method {
    int const_method, access_flags, code, size;
  } method{};

  struct ConstMethod {
    int pool, words, flags, code_size, name_index, signature_index, size;
    int has_lines_mask;
  } const_method{};

  struct Pool {
    int holder, cache, length, size;
    int source_file_index;  // Absent before JDK 15, when the class has it.
  } pool{};

  struct Class {
    int name, source_file_index;
    // Of the count of unloaded classes, which rises before their memory is freed. Vm::learn_threads sets it,
    // unless the JVM has no performance counters.
    Address unloadings;
  } klass{};

  struct Symbol {
    int length, body;
  } symbol{};

  struct Anchor {
    int sp, pc, fp;
    int in_call_wrapper, call_wrapper_slot;
  } anchor{};

  struct Thread {
    int anchor, state, stack_base, stack_size, deoptimized_frames, poll_pc, os_thread, kernel_id;
    int64_t guard_bytes;  // At the low end of a Java thread's stack.
    // Vm::learn_threads sets these.
    int key = kAbsent;
    int jni;
    Address jni_functions;
  } thread{};

  // A linked list up to JDK 11, and an array later.
  struct ThreadList {
    Address root;
    int next, length, array;
  } thread_list{};

  // Only the lock sources need these, so any may be absent.
  struct Monitor {
    int owner, object, stack_locker;
    int pending, waiting, owner_id, continuation_entry, lock_stack_top, lock_stack_base;  // In a JavaThread.
  } monitor{};

  // The way from a compiler's thread to the method that it compiles. Any may be absent.
  struct Compiler {
    int environment = kAbsent, task = kAbsent, method = kAbsent;
  } compiler{};

  // How objects come to move.
  enum class Mover : uint8_t { kPauses, kShenandoah, kZgc, kGenerationalZgc };

  struct Zgc {
    Address stale_colors;  // Of the mask.
    uint64_t offset_mask;
    Address young, old;                               // For each page, its forwarding table or zero.
    int page_start, alignment, entry_count, entries;  // In a forwarding table.
  };

  // Vm::learn_threads sets these.
  struct Objects {
    bool known;  // Or else none of the rest is set.
    Mover mover;
    Zgc zgc;
    Address oop_base;
    int oop_shift;                  // Absent when references are not compressed.
    int thread_object;              // In a JavaThread.
    int java_thread, park_blocker;  // In a java.lang.Thread.
    int exclusive_owner;            // In an AbstractOwnableSynchronizer.
    int read_write_state;           // In a ReentrantReadWriteLock's.
    bool state_is_long;
    Address klass_base;
    int klass_shift;  // Absent when class pointers are not compressed.
    bool klass_in_mark;
    bool monitor_in_mark;
    Address collecting;  // Of a flag that is set during a collector's pause. Zero if there is none.
    Address
        collections;  // Of their count. Zero without the flag, or if references cannot always be followed.
  } objects{};

  // Vm::learn_threads sets these, where the JVM has virtual threads.
  struct Continuations {
    Address enter_method;  // Continuation.enterSpecial, whose frame starts at a ContinuationEntry.
    bool known;            // Or else none of the rest is to be used.
    int mounted_thread;    // In a JavaThread.
    int continuation, thread_id, thread_name, scopes;  // In a java.lang.Thread.
    int own_continuation, carrier, object_waiter;  // In a VirtualThread. The last is absent before JDK 24.
    int target, wrapped_thread;                    // From its Continuation back to it. Either may be absent.
    int string_bytes, string_coder, array_length, array_elements, reference_elements;
    int tail, chunk_parent, chunk_sp, chunk_stack, chunk_locks;  // The last is absent before JDK 24.
    int chunk_bottom, chunk_size, chunk_argument_size;           // The first, or else the other two.
    // Of the states of VirtualThread and ThreadFlock, which have no instances until they are `initialized`.
    Address thread_class_state, flock_class_state;
    int initialized;
  } continuations{};

  // Whether a JavaThread has the id of the virtual thread that it runs, where no collection disturbs it.
  constexpr bool keeps_mounted_id() const {
    return monitor.owner_id != kAbsent && monitor.continuation_entry != kAbsent;
  }
  // From JDK 20 compressed integers have no zero byte (JDK-8292758). No row says so.
  constexpr uint8_t excluded_bytes() const { return java_version >= 20 ? 1 : 0; }
};

// The newest release that Belay has been tested on. A later one is accepted if it has the rows and passes the
// self-test.
inline constexpr int kNewestKnownJdk = 27;

// The error names the first row that is missing. The tables may be another process's.
Status check_layout(const Tables& tables);
// Makes the same check. Call once the VM has started.
Result<Layout> read_layout(const Tables& tables);

}  // namespace belay::hotspot
