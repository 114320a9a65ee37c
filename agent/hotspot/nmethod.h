#pragma once

// The debug information of a compiled method. Signal-safe.

#include <algorithm>
#include <cstdint>

#include "agent/hotspot/code_cache.h"
#include "agent/hotspot/compressed.h"
#include "agent/hotspot/layout.h"
#include "agent/hotspot/method.h"
#include "agent/hotspot/reader.h"

namespace belay::hotspot {

// A PcDesc: it describes the code that ends at `pc`.
struct Descriptor {
  Address pc;
  int32_t scope = 0;  // Zero when there is no information.
};

// One method of an inline chain.
struct Scope {
  Address method;
  int32_t bytecode_index;
  int32_t caller;  // Zero for the outermost.
};

template <MemoryPolicy Memory>
class Nmethod {
 public:
  Nmethod(Reader<Memory>& read, const Layout& layout, const Blob& blob)
      : read_(read), layout_(layout), fields_(layout.nmethod), blob_(blob.address) {}

  Address method() { return read_.word(blob_ + fields_.method); }
  int32_t compile_id() { return read_.i32(blob_ + fields_.compile_id); }
  bool is_top_tier() { return read_.u8(blob_ + fields_.level) >= kTopTier; }
  // After the method's body come the stubs that its calls go through, then its exception and deopt handlers.
  Address stubs() { return blob_ + read_.i32(blob_ + fields_.stubs); }
  Address handlers() {
    const int32_t offset = read_.i32(blob_ + fields_.handlers);
    // From JDK 26 C2 has no exception handler, and the deopt handler's entry follows a call, which is
    // shorter than a word.
    return offset >= 0 ? blob_ + offset : read_.place(blob_, fields_.deopt_handler) - (kWordSize - 1);
  }

  // Deoptimizing a frame swaps its return address for a handler's, and keeps the true one in the frame.
  bool is_deopt_handler(Address pc) {
    return pc == read_.place(blob_, fields_.deopt_handler) ||
           pc == read_.place(blob_, fields_.method_handle_deopt_handler);
  }
  Address original_pc_slot(Address sp) { return sp + read_.i32(blob_ + fields_.original_pc); }

  // The first descriptor at or after `pc`.
  Descriptor descriptor_from(Address pc) {
    const Address code = read_.place(blob_, layout_.blob.code);
    const Address first = read_.place(blob_, fields_.descriptors);
    const int64_t count = descriptor_count();
    const auto at = [&](int64_t index) { return first + (index * fields_.descriptor_size); };
    int64_t low = 0;
    for (int64_t high = count; low < high && !read_.failed();) {
      const int64_t middle = low + ((high - low) / 2);
      if (read_.i32(at(middle) + fields_.descriptor_pc) < pc - code) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    if (low >= count) return {};
    return {code + read_.i32(at(low) + fields_.descriptor_pc), read_.i32(at(low) + fields_.descriptor_scope)};
  }

  bool describes(Address pc) {
    const Descriptor found = descriptor_from(pc);
    return found.pc == pc && found.scope != 0;
  }

  Scope scope_at(int32_t offset) {
    CompressedStream stream(read_, read_.place(blob_, fields_.scopes) + offset, layout_.excluded_bytes());
    const auto caller = static_cast<int32_t>(stream.number());
    const int64_t method_number = stream.number();
    // Stored plus one. A method's entry is -1, which belongs to its first line.
    const uint32_t index = std::max(stream.number(), 1U) - 1;
    return {.method = read_.word(metadata().word(method_number - 1)),
            .bytecode_index = static_cast<int32_t>(index),
            .caller = caller};
  }

  // Whether it was compiled with DebugNonSafepoints. Otherwise each descriptor but the two sentinels is a
  // safepoint's, which has a map of its references too.
  bool has_every_position() {
    const Address maps = read_.word(blob_ + fields_.reference_maps);
    return descriptor_count() - 2 > (maps ? read_.i32(maps + fields_.reference_map_count) : 0);
  }

  // The methods that its metadata names, which it has inlined. A Method is known by its virtual table.
  template <typename Visit>
  void for_each_other_method(Visit visit) {
    constexpr int kMostEntries = 512;
    const Address own = method();
    const Address first = metadata();
    const Address end = read_.place(blob_, fields_.metadata_end);
    for (Address at = first; at < std::min(end, first.word(kMostEntries)) && !read_.failed();
         at = at.word(1)) {
      const Address entry = read_.word(at);
      if (entry != own && could_be_metadata(entry) &&
          read_.memory().template load<Address>(entry) == read_.word(own)) {
        visit(entry);
      }
    }
  }

 private:
  static constexpr uint8_t kTopTier = 4;

  Address metadata() {
    const int skip = fields_.metadata_skip;
    return read_.place(blob_, fields_.metadata) + (skip == kAbsent ? 0 : read_.u16(blob_ + skip));
  }

  int64_t descriptor_count() {
    return (read_.place(blob_, fields_.descriptors_end) - read_.place(blob_, fields_.descriptors)) /
           fields_.descriptor_size;
  }

  Reader<Memory>& read_;
  const Layout& layout_;
  const Layout::Nmethod& fields_;
  Address blob_;
};

}  // namespace belay::hotspot
