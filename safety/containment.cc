#include "safety/containment.h"

#include <array>
#include <atomic>

#include "safety/hash.h"
#include "safety/platform/machine.h"
#include "safety/platform/sanitizer.h"
#include "safety/safe_access.h"

namespace belay {
namespace {

// What run_contained needs after the work was abandoned. It lies above the frames that are dropped.
struct Recovery {
  struct Undo {
    void (*run)(void*);
    void* argument;
  };

  Fault fault;
  uint32_t undo_count = 0;
  std::array<Undo, 4> undos;
};

// Only `thread` is shared: the other fields are touched by the owning thread and its signal handlers.
struct alignas(64) Scope {
  std::atomic<uintptr_t> thread{0};
  std::atomic<uintptr_t> recovery_sp{0};  // Non-zero exactly while the work runs.
  Recovery* recovery = nullptr;
};

// A thread's scopes lie within kProbes of its hash, which keeps the search short.
constexpr size_t kProbes = 16;
constinit std::array<Scope, 2048> scopes;
constinit AddressRange c_library;

Scope& probe(uintptr_t thread, size_t attempt) {
  return scopes[(hash_word(0, thread) + attempt) % scopes.size()];
}

Scope* claim_scope() {
  const uintptr_t thread = machine::thread_token();
  for (size_t attempt = 0; attempt < kProbes; ++attempt) {
    Scope& scope = probe(thread, attempt);
    uintptr_t free = 0;
    if (scope.thread.compare_exchange_strong(free, thread, std::memory_order_acquire)) return &scope;
  }
  return nullptr;
}

// Work that moves to another stack is contained again there, so the nearest scope above is the innermost.
Scope* innermost_scope(Address sp) {
  const uintptr_t thread = machine::thread_token();
  Scope* innermost = nullptr;
  uintptr_t least_distance = UINTPTR_MAX;
  for (size_t attempt = 0; attempt < kProbes; ++attempt) {
    Scope& scope = probe(thread, attempt);
    if (scope.thread.load(std::memory_order_relaxed) != thread) continue;
    const uintptr_t recovery_sp = scope.recovery_sp.load(std::memory_order_relaxed);
    if (recovery_sp != 0 && recovery_sp >= sp.value() && recovery_sp - sp.value() < least_distance) {
      innermost = &scope;
      least_distance = recovery_sp - sp.value();
    }
  }
  return innermost;
}

// Deeper in the C library a lock may be held, and abandoning would leave the whole process to wait for it.
bool is_our_fault(const siginfo_t& info, const ucontext_t& context) {
  constexpr int64_t kNearStackTop = 256;
  const Address pc = machine::pc_of(context);
  const Address address = Address::of(info.si_addr);
  if (is_own_code(pc)) return true;
  const Address sp = machine::sp_of(context);
  const bool overflowed = AddressRange{sp - kNearStackTop, sp + kNearStackTop}.contains(address);
  return (pc == address || c_library.contains(pc)) && !overflowed &&
         is_own_code(machine::leaf_return_address(context));
}

Address drop_frames(const Scope& scope, Address sp, const Fault& fault) {
  const Address recovery_sp(scope.recovery_sp.load(std::memory_order_relaxed));
  scope.recovery->fault = fault;
  sanitizer::unpoison(reinterpret_cast<void*>(sp.value()), recovery_sp - sp);
  return recovery_sp;
}

}  // namespace

Outcome run_contained(Breaker& breaker, const char* name, void (*work)(void*), void* argument) {
  Scope* scope = claim_scope();
  if (scope == nullptr) return Outcome::kNotRun;
  Recovery recovery;
  scope->recovery = &recovery;
  const bool completed = machine::belay_recoverable_call(work, argument, &scope->recovery_sp);
  scope->thread.store(0, std::memory_order_release);  // Acquired in claim_scope.
  if (completed) return Outcome::kCompleted;

  recovery.fault.work = name;
  const bool file_lost = breaker.blames_file(recovery.fault);
  file_lost ? breaker.lose_file() : breaker.trip(recovery.fault);
  while (recovery.undo_count > 0) {
    const Recovery::Undo& undo = recovery.undos[--recovery.undo_count];
    undo.run(undo.argument);
  }
  return file_lost ? Outcome::kFileLost : Outcome::kAbandoned;
}

void set_c_library(AddressRange code) {
  if (!c_library.begin) c_library = code;
}

bool abandon_contained_work(const siginfo_t& info, ucontext_t& context) {
  const Address sp = machine::sp_of(context);
  const Scope* scope = is_our_fault(info, context) ? innermost_scope(sp) : nullptr;
  if (scope == nullptr) return false;
  const Fault fault{
      .signal = info.si_signo, .pc = machine::pc_of(context), .address = Address::of(info.si_addr)};
  machine::abandon_call(context, drop_frames(*scope, sp, fault));
  return true;
}

void give_up() {
  const Address sp = Address::of(__builtin_frame_address(0));
  if (const Scope* scope = innermost_scope(sp)) {
    machine::belay_abandon_call_now(drop_frames(*scope, sp, {}).value());
  }
}

OnAbandon::OnAbandon(void (*undo)(void*), void* argument) {
  const Scope* scope = innermost_scope(Address::of(__builtin_frame_address(0)));
  if (scope == nullptr || scope->recovery->undo_count == scope->recovery->undos.size()) return;
  count_ = &scope->recovery->undo_count;
  scope->recovery->undos[(*count_)++] = {undo, argument};
}

OnAbandon::~OnAbandon() {
  if (count_ != nullptr) --*count_;
}

}  // namespace belay
