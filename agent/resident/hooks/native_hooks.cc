// Installs the hooks on native functions.

#include <sys/auxv.h>
#include <unistd.h>

#include <span>

#include "agent/resident/clock.h"
#include "agent/resident/faults.h"
#include "agent/resident/hooks/exports.h"
#include "agent/resident/hooks/fork_guard.h"
#include "agent/resident/hooks/hooks.h"
#include "agent/resident/hooks/native_functions.h"
#include "safety/platform/libc.h"
#include "safety/platform/loaded_code.h"
#include "safety/platform/sanitizer.h"

namespace belay::resident {
namespace {

class HookFamily {
 public:
  constexpr explicit HookFamily(bool of_locks) : of_locks_(of_locks) {}

  const char* install();

 private:
  // A thread that was in the loader may yet store an address that it had looked up before the first pass.
  static constexpr std::array<uint64_t, 3> kPassesAfter = {0, kNanosPerSecond / 10, 2 * kNanosPerSecond};

  void find_originals();
  void make_pass();

  const bool of_locks_;
  std::array<Redirection, kNativeFunctions.size()> redirections_{};
  size_t count_ = 0;
  size_t passes_ = 0;
  uint64_t first_pass_at_ = 0;
};

void HookFamily::find_originals() {
  const uintptr_t allocator = find_export("malloc");
  const AddressRange its_code = code_around(reinterpret_cast<void*>(allocator));
  if (!of_locks_ && its_code.begin != c_library_code().begin) native_hooks.allocator = its_code;
  for (size_t row = 0; row < kNativeFunctions.size(); ++row) {
    const NativeFunction& function = kNativeFunctions[row];
    if (function.is_lock() != of_locks_) continue;
    const uintptr_t original = find_export(function.symbol, function.of_allocator ? allocator : 0);
    // A wrapper's block would be counted twice.
    if (original == 0 || libc::wraps_other_allocator(function.symbol, Address(original))) continue;
    native_hooks.originals[row] = original;
    if (function.attempt != nullptr &&
        (function.shape != NativeFunction::Shape::kRwlock || libc::can_try_rwlocks()))
      native_hooks.attempts[row] = find_export(function.attempt, original);
    redirections_[count_++] = {function.symbol, original, hook_of_native_function(row)};
  }
}

void HookFamily::make_pass() {
  if (count_ == 0) find_originals();
  const std::span all(redirections_.data(), count_);
  if (passes_ == 0) {
    if (all.empty() || !redirect_exports(all)) return;
    first_pass_at_ = now();
  }
  redirect_bound_slots(all);
  ++passes_;
}

const char* HookFamily::install() {
  constexpr int kMostWaits = 1000;
  if (sanitizer::kEnabled)
    return "this build's sanitizer intercepts the same functions, and must see their callers";
  if (passes_ == kPassesAfter.size() || now() - first_pass_at_ < kPassesAfter[passes_]) return nullptr;
  if (!faults_guarded())
    return passes_ > 0 ? nullptr : "another library has replaced the handler for SIGSEGV";
  // Its own calls go through no slot, so frees would be missed.
  if (!of_locks_ && passes_ == 0 &&
      code_around(reinterpret_cast<void*>(find_export("malloc"))).contains(Address(getauxval(AT_ENTRY))))
    return "the program has its allocator linked in";
  for (int waits = 0; waits < kMostWaits; ++waits, usleep(1000)) {
    if (const ForkGuard guard; guard.holds()) {
      make_pass();
      return passes_ > 0 ? nullptr : "the system forbids changing the symbols of loaded libraries";
    }
    if (passes_ > 0) return nullptr;
  }
  return "the process keeps forking";
}

constinit HookFamily memory_family(false);
constinit HookFamily lock_family(true);

}  // namespace

const char* watch_native_memory(NativeMemoryWatch* watch) {
  const char* failure = watch != nullptr ? memory_family.install() : nullptr;
  if (failure == nullptr)
    native_hooks.memory_watch.store(watch, std::memory_order_release);  // For the hooks.
  return failure;
}

const char* watch_native_locks(const NativeLockWatch* watch) {
  const char* failure = watch != nullptr ? lock_family.install() : nullptr;
  if (failure == nullptr) native_hooks.lock_watch.store(watch, std::memory_order_release);  // For the hooks.
  return failure;
}

}  // namespace belay::resident
