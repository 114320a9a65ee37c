#pragma once

// Runs a model under Relacy, which chooses the schedule and the store that each load reads.

#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "stress/models/model.h"

namespace belay::models {

enum class Operation : uint8_t { kLoad, kStore, kUpdate, kFence };

// A memory order is a set of these.
enum Guarantee : uint8_t { kAcquire = 1, kRelease = 2, kTotalOrder = 4 };

// One atomic operation in the machine code. Inlining makes several from one in the source.
struct Site {
  uintptr_t pc;
  Operation operation;
  uint8_t order;

  auto operator<=>(const Site&) const = default;
};

struct Step {
  int thread;
  Site site;
  uint64_t value;  // Loaded or stored.
  bool is_stale;
};

struct Weakening {
  std::set<uintptr_t> pcs;
  uint8_t dropped = 0;
};

struct Verdict {
  std::string failure;      // Empty if there was none.
  std::vector<Step> steps;  // That led to it.
  uint64_t executions = 0;
  std::set<Site> sites;  // Those that met a variable which changes.
};

struct Effort {
  uint64_t random_executions;
  int more_preemptions;  // Than the model asks for.
};

Verdict check(const Model& model, Effort effort, const Weakening& weakening = {});

// The rest is for the model's threads. Memory that no model shares is simply read and written.

uint64_t load(Site site, const volatile void* address, size_t size);
void store(Site site, volatile void* address, size_t size, uint64_t value);
// Returns the old value. Where `change` gives none, this is a load with the order `if_unchanged`.
uint64_t update(Site site, volatile void* address, size_t size,
                const std::function<std::optional<uint64_t>(uint64_t)>& change, uint8_t if_unchanged = 0);
void fence(Site site);
void note_plain_access(const volatile void* address, size_t size, bool writes);
// These two order nothing, so a model gets no help from the kernel's barriers.
void futex_wait(const uint32_t* word, uint32_t expected);
void futex_wake(const uint32_t* word);
size_t thread_token();

}  // namespace belay::models
