// Makes guarded reads fail as they do in earnest, by a SIGSEGV at the instruction. It works on the fault
// table, so it reaches every such read in the library, whichever way its file was compiled.

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <span>

#include "safety/platform/test_machine.h"
#include "stress/faults/faults.h"

extern "C" {
[[gnu::visibility("hidden")]] extern const int32_t guarded_reads_begin[] asm("__start_belay_fault_table");
[[gnu::visibility("hidden")]] extern const int32_t guarded_reads_end[] asm("__stop_belay_fault_table");
}

namespace belay::faults {

void choose_failing_reads() {
  using machine::Opcode;
  static constinit std::array<Opcode, 16384> originals{};
  if (!is_wanted(Kind::kFailedRead)) return;
  const std::span table(guarded_reads_begin, guarded_reads_end);
  for (size_t read = 0; read < table.size() / 2; ++read) {
    const int32_t& distance = table[2 * read];
    if (distance == 0) continue;
    const uintptr_t address = reinterpret_cast<uintptr_t>(&distance) + distance;
    volatile Opcode& instruction = *reinterpret_cast<Opcode*>(address);
    if (originals.at(read) == 0) {
      mprotect(reinterpret_cast<void*>(address - (address % getpagesize())), 1,
               PROT_READ | PROT_WRITE | PROT_EXEC);
      originals[read] = instruction;
    }
    const Opcode wanted = draw(Kind::kFailedRead) != 0 ? machine::kRaisesSegv : originals[read];
    if (instruction == wanted) continue;
    instruction = wanted;
    __builtin___clear_cache(reinterpret_cast<char*>(address),
                            reinterpret_cast<char*>(address + sizeof wanted));
  }
}

}  // namespace belay::faults
