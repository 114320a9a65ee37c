#pragma once

// From a pc to the blob of generated code that holds it. Signal-safe.

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "agent/hotspot/layout.h"
#include "agent/hotspot/method.h"
#include "agent/hotspot/reader.h"

namespace belay::hotspot {

enum class BlobKind : uint8_t {
  kCompiledMethod,
  kNativeWrapper,
  kAdapter,
  kStubRoutines,
  kDeoptimizer,
  kExceptionHandler,  // The one that all of C2's methods share.
  kSafepoint,
  kUpcall,
  kOther,
};

struct Blob {
  Address address;  // Zero when there is none.
  Address end;
  Address name;
  int64_t frame_bytes = 0;  // With the return address. Not positive when the blob declares no frame.
  BlobKind kind = BlobKind::kOther;

  explicit operator bool() const { return static_cast<bool>(address); }
  AddressRange range() const { return {address, end}; }
  bool is_method() const { return kind == BlobKind::kCompiledMethod || kind == BlobKind::kNativeWrapper; }
};

// Up to eight bytes of text, as a load gives them.
constexpr uint64_t as_word(std::string_view text) {
  uint64_t word = 0;
  for (size_t i = 0; i < text.size(); ++i) word |= static_cast<uint64_t>(text[i]) << (8 * i);
  return word;
}

// The tables give a blob's kind only from JDK 25. On every JDK the first eight bytes of its name tell.
constexpr BlobKind kind_of_name(uint64_t first_bytes) {
  switch (first_bytes) {
    case as_word("nmethod"):
      return BlobKind::kCompiledMethod;
    case as_word("native n"):
      return BlobKind::kNativeWrapper;
    case as_word("I2C/C2I "):
      return BlobKind::kAdapter;
    case as_word("StubRout"):
      return BlobKind::kStubRoutines;
    case as_word("Deoptimi"):
    case as_word("Uncommon"):
      return BlobKind::kDeoptimizer;
    case as_word("Exceptio"):
      return BlobKind::kExceptionHandler;
    case as_word("Safepoin"):
    case as_word("polling_"):  // From JDK 27.
      return BlobKind::kSafepoint;
    case as_word("upcall_s"):
      return BlobKind::kUpcall;
    default:
      return BlobKind::kOther;
  }
}

// The start of the heap block that holds `pc`. A segment's byte in the map is how far to step back.
template <MemoryPolicy Memory>
Address find_block(Reader<Memory>& read, const CodeHeap& heap, Address pc) {
  constexpr int kMostHops = 16384;
  constexpr uint8_t kFreeSegment = 0xFF;
  if (pc >= read.word(heap.committed_end)) return {};
  int64_t segment = (pc - heap.reserved.begin) >> heap.segment_shift;
  for (int hop = 0; hop < kMostHops && segment >= 0; ++hop) {
    const uint8_t back = read.u8(heap.segment_map + segment);
    if (back == 0) return heap.reserved.begin + (segment << heap.segment_shift);
    if (back == kFreeSegment) break;
    segment -= back;
  }
  return {};
}

template <MemoryPolicy Memory>
Blob find_blob(Reader<Memory>& read, const Layout& layout, Address pc) {
  for (const CodeHeap& heap : layout.code.heaps) {
    if (!heap.reserved.contains(pc)) continue;
    const Address block = find_block(read, heap, pc);
    if (!block || read.u8(block + layout.code.block_used) == 0) break;
    const Address blob = block + layout.code.block_header_size;
    const Address end = blob + read.i32(blob + layout.blob.size);
    const Address name = read.word(blob + layout.blob.name);
    if (pc < blob || pc >= end || !name) break;
    return {.address = blob,
            .end = end,
            .name = name,
            .frame_bytes = int64_t{read.i32(blob + layout.blob.frame_words)} * kWordSize,
            .kind = kind_of_name(read.u64(name))};
  }
  return {};
}

template <MemoryPolicy Memory>
bool holds_continuation_stubs(Reader<Memory>& read, const Blob& blob) {
  constexpr int kPrefixSize = std::string_view("StubRoutines (").size();
  return blob.kind == BlobKind::kStubRoutines && read.u8(blob.name + kPrefixSize) == 'c' &&
         read.u64(blob.name + kPrefixSize) == as_word("continua");
}

// Where the blob's frame is whole; zero if it never says so.
template <MemoryPolicy Memory>
Address frame_complete(Reader<Memory>& read, const Layout& layout, const Blob& blob) {
  // The field has 16 bits on JDK 23 to 27, and no prologue needs more.
  const auto offset = read.template get<int16_t>(blob.address + layout.blob.frame_complete);
  return offset < 0 ? Address() : read.place(blob.address, layout.blob.code) + offset;
}

// The name of the routine at `pc` if it is known, or else of its blob.
template <MemoryPolicy Memory>
Text stub_name(Reader<Memory>& read, const Layout& layout, const Blob& blob, Address pc) {
  const auto stubs = layout.code.named_stubs;
  const auto after =
      std::ranges::upper_bound(stubs, pc, {}, [](const NamedStub& stub) { return stub.code.begin; });
  if (after != stubs.begin() && after[-1].code.contains(pc)) {
    return {Address::of(after[-1].name.data()), after[-1].name_size};
  }
  constexpr uint16_t kMostBytes = 128;
  uint16_t size = 0;
  while (size < kMostBytes && read.u8(blob.name + size) != 0) ++size;
  return {blob.name, size};
}

}  // namespace belay::hotspot
