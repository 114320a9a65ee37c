// An .eh_frame_hdr and the .eh_frame after it, for code that ends just before them. They are the stack too,
// and then a .debug_frame.

#include "agent/native/unwind.h"
#include "fuzz/target.h"
#include "safety/test_memory.h"

void belay::fuzz::fuzz(std::string_view input) {
  constexpr Address kTables(0x10000);
  SnapshotMemory memory;
  memory.put(kTables, {input.begin(), input.end()});
  native::DebugFrame debug_frame;
  debug_frame.answer(std::string(input));
  memory.put(debug_frame.address(), {input.begin(), input.end()});
  constexpr uint64_t kUsualCode = 0x1000;
  const native::Image module{.code = {kTables - 512, kTables},
                             .load_bias = kTables.value() - 512 - kUsualCode,
                             .eh_frame_hdr = kTables,
                             .debug_frame = &debug_frame};
  for (Address pc = module.code.begin; pc < module.code.end; pc = pc + 13) {
    const auto rule = native::find_rule(memory, module, pc);
    if (!rule) continue;
    const native::Cursor callee{pc, kTables, kTables + 32};
    const auto caller = native::step(memory, *rule, callee);
    require(!caller || rule->signal_frame || caller->sp > callee.sp, "a step goes up the stack");
  }
}
