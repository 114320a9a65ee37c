#pragma once

// A file's .debug_frame, which describes code that was compiled without unwind tables. The loader does not
// map it, so the worker reads it from the file, once a walk has asked for it.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "agent/native/eh_frame.h"

namespace belay::native {

class DebugFrame {
 public:
  // Signal-safe. True until the worker has answered.
  bool ask() {
    State seen = State::kUnasked;
    return state_.compare_exchange_strong(seen, State::kAsked) || seen == State::kAsked;
  }
  bool asked() const { return state_.load() == State::kAsked; }

  // Once only. The section is at most 4 GB, and empty if the file has none.
  void answer(std::string section);
  Address address() const { return Address::of(section_.data()); }

  // Signal-safe.
  template <MemoryPolicy Memory>
  Result<Fde, Failure> find_fde(Memory& memory, uint64_t load_bias, Address pc) const {
    if (state_.load() != State::kAnswered) return Failure::kNoFde;
    const auto after = std::ranges::upper_bound(rows_, pc.value() - load_bias, {}, &Row::first_pc);
    if (after == rows_.begin()) return Failure::kNoFde;
    const Row& row = *(after - 1);
    DwarfReader reader = eh_frame::open_entry(memory, address() + row.fde);
    const Address cie = address() + reader.template fixed<uint32_t>();
    return eh_frame::read_fde(memory, reader, cie, {.load_bias = load_bias, .in_debug_frame = true}, pc);
  }

 private:
  enum class State : uint8_t { kUnasked, kAsked, kAnswered };
  struct Row {
    uint32_t first_pc;
    uint32_t fde;
  };

  std::atomic<State> state_{State::kUnasked};  // The rest is constant from kAnswered on.
  std::string section_;
  std::vector<Row> rows_;  // In address order. Each FDE and its CIE lie inside the section.
};

}  // namespace belay::native
