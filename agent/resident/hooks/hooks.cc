#include "agent/resident/hooks/hooks.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>

#include "agent/plumbing/jni_support.h"
#include "safety/platform/machine.h"
#include BELAY_FOR_PROCESSOR(hooks)
#include BELAY_FOR_PROCESSOR(probe)

namespace belay::resident {
namespace {

constinit std::array<const void*, 8> hooked{};
constinit std::array<const void*, 64> probed{};

uint8_t* page_around(uint8_t* code) {
  return code - (reinterpret_cast<uintptr_t>(code) % machine::page_size());
}

// The address is only a hint, so no other mapping can be harmed.
uint8_t* map_page_near(uint8_t* code) {
  constexpr intptr_t kStep = cpu::kReach / 64;
  for (intptr_t distance = -cpu::kReach; distance < cpu::kReach; distance += kStep) {
    void* hint = reinterpret_cast<void*>(reinterpret_cast<intptr_t>(page_around(code)) + distance + kStep);
    void* page = mmap(hint, machine::page_size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) return nullptr;
    if (std::abs(reinterpret_cast<intptr_t>(page) - reinterpret_cast<intptr_t>(code)) < cpu::kReach) {
      return static_cast<uint8_t*>(page);
    }
    munmap(page, machine::page_size());
  }
  return nullptr;
}

// Taking the right to write away again interrupts the other processors, so none keeps the old instructions.
[[maybe_unused]] bool patch(uint8_t* at, std::span<const uint8_t> bytes) {
  uint8_t* first = page_around(at);
  const size_t size = at + bytes.size() - first;
  if (mprotect(first, size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) return false;
  std::ranges::copy(bytes, static_cast<volatile uint8_t*>(at));
  mprotect(first, size, PROT_READ | PROT_EXEC);
  return true;
}

[[maybe_unused]] bool pass_a_safepoint(jvmtiEnv* jvmti, JNIEnv* jni) {
  const LocalFrame frame(jni);
  jvmtiStackInfo* stacks = nullptr;
  jint count = 0;
  if (jvmti->GetAllStackTraces(0, &stacks, &count) != JVMTI_ERROR_NONE) return false;
  jvmti->Deallocate(reinterpret_cast<unsigned char*>(stacks));
  return true;
}

// The jump covers several instructions, and a thread may be between them. So the function first returns at
// once, which takes one instruction, until a safepoint has shown that no thread is inside it.
template <typename Detour>
const char* place_jump(jvmtiEnv* jvmti, JNIEnv* jni, const Detour& detour, const uint8_t* stub) {
  auto first = Detour::kReturnAtOnce;
  std::copy_n(detour.entry(), first.size(), first.begin());
  if (!patch(detour.entry(), Detour::kReturnAtOnce)) return "the system forbids changing the JVM's code";
  const bool placed = pass_a_safepoint(jvmti, jni) && patch(detour.site(), detour.jump_to(stub));
  patch(detour.entry(), first);
  return placed ? nullptr : "the JVM could not be paused to change its code";
}

const char* place_jump(jvmtiEnv* /*jvmti*/, JNIEnv* /*jni*/, const cpu::Probe& probe, const uint8_t* stub) {
  uint8_t* page = page_around(probe.site());
  if (mprotect(page, machine::page_size(), PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
    return "the system forbids changing code";
  probe.place(stub);
  mprotect(page, machine::page_size(), PROT_READ | PROT_EXEC);
  return nullptr;
}

const char* install(jvmtiEnv* jvmti, JNIEnv* jni, const auto& plan) {
  uint8_t* stub = map_page_near(plan.site());
  if (stub == nullptr) return "no memory is free near its code";
  plan.write_stub(stub);
  const char* failure = mprotect(stub, machine::page_size(), PROT_READ | PROT_EXEC) == 0
                            ? place_jump(jvmti, jni, plan, stub)
                            : "the system forbids new code";
  if (failure != nullptr) munmap(stub, machine::page_size());
  return failure;
}

}  // namespace

const char* hook_function(jvmtiEnv* jvmti, JNIEnv* jni, void* function) {
  if (std::ranges::find(hooked, function) != hooked.end()) return nullptr;
  auto* free = std::ranges::find(hooked, nullptr);
  if (free == hooked.end()) return "too many functions are hooked";
  const auto detour = cpu::Detour::plan(function);
  if (!detour) return "its first instructions are not the usual ones; another tool may have hooked it";
  const char* failure = install(jvmti, jni, *detour);
  if (failure == nullptr) *free = function;
  return failure;
}

const char* probe_function(void* function, size_t size) {
  if (std::ranges::find(probed, function) != probed.end()) return nullptr;
  auto* free = std::ranges::find(probed, nullptr);
  if (free == probed.end())
    return "64 functions are hooked already, which is the limit until the JVM restarts";
  const auto probe = cpu::Probe::plan(function, size);
  if (!probe)
    return "before its first branch it has no instruction that can be replaced safely while it may be "
           "running";
  const char* failure = install(nullptr, nullptr, *probe);
  if (failure == nullptr) *free = function;
  return failure;
}

}  // namespace belay::resident
