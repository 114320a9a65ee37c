#pragma once

// The instructions of a hook.

#include <optional>

#include "agent/resident/hooks/probe_aarch64.h"

namespace belay::resident::cpu {

// As belay_probe_entry, and it passes the argument registers too.
extern "C" void belay_hook_entry();

// A jump covers one instruction, so a hook is a probe that comes before any argument has changed.
struct Detour {
  // Empty if the function opens in a way that cannot be moved.
  static std::optional<Probe> plan(void* function) {
    const auto* code = static_cast<const uint32_t*>(function);
    size_t hints = 0;
    while (hints < 2 && a64::kHint.matches(code[hints])) ++hints;
    if (a64::kJump.matches(code[hints])) return std::nullopt;  // Another tool's, which it may take back.
    return Probe::plan(function, (hints + 1) * a64::kBytes, belay_hook_entry);
  }
};

}  // namespace belay::resident::cpu
