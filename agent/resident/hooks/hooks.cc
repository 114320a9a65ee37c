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
  constexpr intptr_t kStep = intptr_t{16} << 20;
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
bool patch(uint8_t* at, std::span<const uint8_t> bytes) {
  uint8_t* first = page_around(at);
  const size_t size = at + bytes.size() - first;
  if (mprotect(first, size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) return false;
  std::ranges::copy(bytes, static_cast<volatile uint8_t*>(at));
  mprotect(first, size, PROT_READ | PROT_EXEC);
  return true;
}

bool pass_a_safepoint(jvmtiEnv* jvmti, JNIEnv* jni) {
  const LocalFrame frame(jni);
  jvmtiStackInfo* stacks = nullptr;
  jint count = 0;
  if (jvmti->GetAllStackTraces(0, &stacks, &count) != JVMTI_ERROR_NONE) return false;
  jvmti->Deallocate(reinterpret_cast<unsigned char*>(stacks));
  return true;
}

// The jump covers several instructions, and a thread may be between them. So the function first returns at
// once, which takes one instruction, until a safepoint has shown that no thread is inside it.
const char* place_jump(jvmtiEnv* jvmti, JNIEnv* jni, const cpu::Detour& detour, const uint8_t* stub) {
  auto first = cpu::kReturnAtOnce;
  std::copy_n(detour.entry(), first.size(), first.begin());
  if (!patch(detour.entry(), cpu::kReturnAtOnce)) return "the system forbids changing the JVM's code";
  const bool placed = pass_a_safepoint(jvmti, jni) && patch(detour.site(), detour.jump_to(stub));
  patch(detour.entry(), first);
  return placed ? nullptr : "the JVM could not be paused to change its code";
}

}  // namespace

const char* hook_function(jvmtiEnv* jvmti, JNIEnv* jni, void* function) {
  if (std::ranges::find(hooked, function) != hooked.end()) return nullptr;
  auto* free = std::ranges::find(hooked, nullptr);
  if (free == hooked.end()) return "too many functions are hooked";
  const auto detour = cpu::Detour::plan(function);
  if (!detour) return "its first instructions are not the usual ones; another tool may have hooked it";
  uint8_t* stub = map_page_near(detour->entry());
  if (stub == nullptr) return "no memory is free near the JVM's code";
  detour->write_stub(stub);
  const char* failure = mprotect(stub, machine::page_size(), PROT_READ | PROT_EXEC) == 0
                            ? place_jump(jvmti, jni, *detour, stub)
                            : "the system forbids new code";
  if (failure != nullptr) {
    munmap(stub, machine::page_size());
  } else {
    *free = function;
  }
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
  uint8_t* stub = map_page_near(probe->site());
  if (stub == nullptr) return "no memory is free near its code";
  probe->write_stub(stub);
  uint8_t* page = page_around(probe->site());
  if (mprotect(stub, machine::page_size(), PROT_READ | PROT_EXEC) != 0 ||
      mprotect(page, machine::page_size(), PROT_READ | PROT_WRITE | PROT_EXEC) != 0) {
    munmap(stub, machine::page_size());
    return "the system forbids changing code";
  }
  probe->place(stub);
  mprotect(page, machine::page_size(), PROT_READ | PROT_EXEC);
  *free = function;
  return nullptr;
}

}  // namespace belay::resident
