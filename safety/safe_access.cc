#include "safety/safe_access.h"

#include <span>

namespace belay {
namespace {

// Each field is relative to its own address, so the table needs no relocation.
struct FaultTableEntry {
  int32_t instruction;
  int32_t resume;
};

Address target_of(const int32_t& field) { return Address::of(&field) + field; }

}  // namespace

extern "C" {
[[gnu::visibility("hidden")]] extern const FaultTableEntry fault_table_begin[] asm(
    "__start_belay_fault_table");
[[gnu::visibility("hidden")]] extern const FaultTableEntry fault_table_end[] asm("__stop_belay_fault_table");
[[gnu::visibility("hidden")]] extern const char module_begin[] asm("__ehdr_start");
[[gnu::visibility("hidden")]] extern const char module_text_end[] asm("__etext");
}

// GCC drops the visibility of a declaration that has an assembler name.
asm(".hidden __start_belay_fault_table, __stop_belay_fault_table, __ehdr_start, __etext");

// Keeps the table's bounds defined in a program that has no guarded read.
asm(".pushsection belay_fault_table,\"a\"\n.balign 4\n.long 0, 0\n.popsection");

bool is_own_code(Address address) {
  return AddressRange{Address::of(module_begin), Address::of(module_text_end)}.contains(address);
}

bool recover_guarded_read(ucontext_t& context) {
  const Address pc = machine::pc_of(context);
  // A JVM faults on purpose thousands of times a second; those must not pay for the search.
  if (!is_own_code(pc)) return false;
  for (const FaultTableEntry& entry : std::span(fault_table_begin, fault_table_end)) {
    if (target_of(entry.instruction) == pc) {
      machine::fail_guarded_instruction(context, target_of(entry.resume));
      return true;
    }
  }
  return false;
}

}  // namespace belay
