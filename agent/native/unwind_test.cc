#include "agent/native/unwind.h"

#include <gtest/gtest.h>

#define UNW_LOCAL_ONLY
#include <libunwind.h>

#include <random>
#include <set>

#include "agent/native/test_loading.h"
#include "safety/standalone_fault_handler.h"
#include "safety/test_memory.h"
#include "safety/test_signals.h"

namespace belay::native {
namespace {

constexpr size_t kMostFrames = 200;

// Each frame's pc and sp.
using Frames = std::vector<std::pair<uintptr_t, uintptr_t>>;

struct Walk {
  Frames frames;
  std::optional<Failure> failure;
  int signal_frames = 0;
};

// For a function that has run `push %rbp; mov %rsp, %rbp`.
constexpr Rule frame_pointer_rule() {
  return {.cfa_offset = 2 * kWordSize,
          .fp_offset = -2 * kWordSize,
          .return_offset = -kWordSize,
          .cfa_base = Base::kFp,
          .fp_base = Base::kCfa,
          .return_base = Base::kCfa};
}

template <MemoryPolicy Memory>
Walk walk(Memory& memory, const ModuleTable& modules, const ucontext_t& context) {
  Walk result;
  Cursor frame = machine::cursor_of(context);
  for (bool interrupted = true; result.frames.size() < kMostFrames;) {
    result.frames.emplace_back(frame.pc.value(), frame.sp.value());
    const Address pc = interrupted ? frame.pc : frame.pc - 1;
    const Module* module = modules.find(pc);
    const auto rule = module != nullptr ? find_rule(memory, *module, pc) : Failure::kNoFde;
    if (rule && rule->root()) break;
    const auto caller = rule ? step(memory, *rule, frame) : rule.error();
    if (!caller) {
      result.failure = caller.error();
      break;
    }
    interrupted = rule->signal_frame;
    result.signal_frames += interrupted ? 1 : 0;
    frame = *caller;
  }
  return result;
}

// libunwind takes locks. It is safe in these tests' handlers only because their signals are synchronous, and
// interrupt neither it, malloc nor dlopen.
Frames reference_walk(ucontext_t context) {
  unw_cursor_t cursor;
  unw_init_local2(&cursor, &context, UNW_INIT_SIGNAL_FRAME);
  Frames frames;
  do {
    auto& [pc, sp] = frames.emplace_back();
    unw_get_reg(&cursor, UNW_REG_IP, &pc);
    unw_get_reg(&cursor, UNW_REG_SP, &sp);
  } while (frames.size() < kMostFrames && unw_step(&cursor) > 0);
  return frames;
}

// Traps after every instruction of `work`.
[[gnu::naked]] void single_step(void (* /*work*/)()) {
  asm(R"(
    pushf; .cfi_adjust_cfa_offset 8
    pushf; .cfi_adjust_cfa_offset 8
    orl $0x100, (%rsp)
    popf; .cfi_adjust_cfa_offset -8
    call *%rdi
    popf; .cfi_adjust_cfa_offset -8
    ret)");
}

class UnwindTest : public testing::Test {
 protected:
  struct Tally {
    int whole = 0;
    int unsupported = 0;
    int without_fde = 0;
    std::set<std::string> leaf_files;
  };

  UnwindTest() { install_standalone_fault_handler(); }

  // A walk may stop early and say why, but no frame of it may differ from libunwind's.
  Tally compare_at_every_instruction(void (*work)()) {
    constexpr uint8_t kReturnInstruction = 0xc3;
    Tally tally;
    Frames before_return;
    const ScopedHandler<SIGTRAP> handler([&](ucontext_t& context) {
      if (HasFailure()) return;
      const Walk ours = walk(live, modules, context);
      const std::string& path = modules.find(machine::pc_of(context))->path;
      tally.leaf_files.insert(path.substr(path.rfind('/') + 1));
      if (ours.failure == Failure::kNoFde) {
        ++tally.without_fde;
        return;
      }
      Frames reference = reference_walk(context);
      // libunwind loses a frame at the `ret` of a function that realigned its stack, so a `ret` is judged
      // by where it leads.
      if (!before_return.empty()) {
        before_return.erase(before_return.begin());
        EXPECT_EQ(std::exchange(before_return, {}), reference) << "on returning to " << path;
      }
      if (!ours.failure && SafeAccess::load<uint8_t>(machine::pc_of(context)) == kReturnInstruction) {
        before_return = reference = ours.frames;
      }
      if (ours.failure == Failure::kUnsupported) reference.resize(ours.frames.size());
      ++(ours.failure ? tally.unsupported : tally.whole);
      EXPECT_EQ(ours.frames, reference) << "in " << path;
    });
    single_step(work);
    return tally;
  }

  // Runs `check` in a signal handler, on a context of its own, above the library's frames.
  void in_handler(const std::function<void(ucontext_t&)>& check) {
    const ScopedHandler<SIGUSR2> inner(check);
    const ScopedHandler<SIGUSR1> outer([](ucontext_t&) { raise(SIGUSR2); });
    library.function<void(void (*)())>("call_back")([] { raise(SIGUSR1); });
  }

  SafeAccess live;
  TestLibrary library{BELAY_FIRST_LIBRARY};
  TestLibrary lazy_library{BELAY_SECOND_LIBRARY, RTLD_LAZY};
  ModuleTable modules = *ModuleTable::scan();
};

TEST_F(UnwindTest, AgreesWithLibunwindAtEveryInstruction) {
  const auto work = library.function("call_libc_and_vdso");
  work();  // So that libc's own calls are bound.
  const Tally tally = compare_at_every_instruction(work);
  EXPECT_GT(tally.whole, 1000);
  EXPECT_EQ(tally.unsupported + tally.without_fde, 0);
  EXPECT_EQ(tally.leaf_files, (std::set<std::string>{"[vdso]", "libc.so.6", "libfirst.so", "native_test"}));
}

// The loader's trampoline keeps its frame in a register that we do not follow.
TEST_F(UnwindTest, IsRightOrSaysSoDuringLazyBinding) {
  const Tally tally = compare_at_every_instruction(lazy_library.function("call_with_realigned_stack"));
  EXPECT_GT(tally.whole, 50);
  EXPECT_GT(tally.unsupported, 100);
  EXPECT_EQ(tally.without_fde, 0);
}

// GCC keeps the CFA in a scratch register for a few instructions at each end of such a function.
TEST_F(UnwindTest, FollowsARealignedStack) {
  const Tally tally = compare_at_every_instruction(library.function("call_with_realigned_stack"));
  EXPECT_GT(tally.whole, 50);
  EXPECT_LT(tally.unsupported, 20);
  EXPECT_EQ(tally.without_fde, 0);
}

TEST_F(UnwindTest, CrossesASignalFrame) {
  in_handler([&](ucontext_t& context) {
    const Walk ours = walk(live, modules, context);
    EXPECT_EQ(ours.failure, std::nullopt);
    EXPECT_EQ(ours.signal_frames, 1);
    EXPECT_EQ(ours.frames, reference_walk(context));
  });
}

TEST_F(UnwindTest, WhicheverReadFailsTheWalkEndsThereAndSaysSo) {
  uint64_t failing_read = 0;
  in_handler([&](ucontext_t& context) {
    const Frames whole = walk(live, modules, context).frames;
    for (;; ++failing_read) {
      FailingMemory memory(failing_read);
      const Walk ours = walk(memory, modules, context);
      if (!memory.failed()) break;
      ASSERT_EQ(ours.failure, Failure::kUnreadable) << "read " << failing_read;
      ASSERT_EQ(ours.frames, Frames(whole.begin(), whole.begin() + std::ssize(ours.frames)));
    }
  });
  EXPECT_GT(failing_read, 500);
}

// Now and then a read gives other bits.
struct GarbledMemory {
  template <typename T>
  std::optional<T> load(Address from) {
    ++reads;
    const auto value = SafeAccess::load<T>(from);
    return value && random() % 100 == 0 ? T(random() >> (random() % 64)) : value;
  }
  static bool copy(Address from, void* to, size_t size) { return SafeAccess::copy(from, to, size); }

  std::mt19937_64 random{1};
  uint64_t reads = 0;
};

TEST_F(UnwindTest, GarbledTablesAndStacksEndAWalkWithinItsBounds) {
  std::set<Failure> failures;
  in_handler([&](ucontext_t& context) {
    GarbledMemory memory;
    for (int i = 0; i < 10'000; ++i) {
      memory.reads = 0;
      const Walk ours = walk(memory, modules, context);
      if (ours.failure) failures.insert(*ours.failure);
      ASSERT_LT(ours.frames.size(), kMostFrames);
      ASSERT_LT(memory.reads, ours.frames.size() * 2 * kMostEntryBytes);
    }
  });
  for (const Failure expected : {Failure::kUnreadable, Failure::kNoFde, Failure::kBadTable,
                                 Failure::kUnsupported, Failure::kBadFrame}) {
    EXPECT_TRUE(failures.contains(expected)) << static_cast<int>(expected);
  }
}

TEST_F(UnwindTest, GuessedRulesStepUpButNeverDown) {
  SnapshotMemory stack;
  stack.put(Address(0x100), {0x80, 1, 0, 0, 0, 0, 0, 0, 0x44, 0, 0, 0, 0, 0, 0, 0});
  const Address pc(1);
  EXPECT_EQ(*step(stack, frame_pointer_rule(), {pc, Address(0xf0), Address(0x100)}),
            (Cursor{Address(0x44), Address(0x110), Address(0x180)}));
  EXPECT_EQ(*step(stack, leaf_rule(), {pc, Address(0x108), Address(7)}),
            (Cursor{Address(0x44), Address(0x110), Address(7)}));
  EXPECT_EQ(step(stack, frame_pointer_rule(), {pc, Address(0x110), Address(0x100)}).error(),
            Failure::kBadFrame);
  EXPECT_EQ(step(stack, frame_pointer_rule(), {pc, Address(0xf0), Address()}).error(), Failure::kUnknownFp);
}

}  // namespace
}  // namespace belay::native
