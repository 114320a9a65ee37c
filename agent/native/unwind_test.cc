#include "agent/native/unwind.h"

#include <gtest/gtest.h>

#include <sys/auxv.h>

#include <random>
#include <set>

#include "agent/native/sleeping.h"
#include "agent/native/test_loading.h"
#include "agent/native/test_stepping.h"
#include "safety/standalone_fault_handler.h"
#include "safety/test_memory.h"
#include "safety/test_signals.h"

namespace belay::native {
namespace {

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
    const Module* module = modules.find(pc);  // An emulator may have its signal trampoline in none.
    const auto rule = find_rule(memory, module != nullptr ? static_cast<const Image&>(*module) : Image{}, pc);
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

class UnwindTest : public testing::Test {
 protected:
  struct Tally {
    int whole = 0;
    int unsupported = 0;
    int without_fde = 0;
    std::set<std::string> leaf_files;
  };

  UnwindTest() { install_standalone_fault_handler(); }

  // A walk may stop early and say why, but no frame of it may differ from the other unwinder's.
  Tally compare_at_every_instruction(void (*work)()) {
    Tally tally;
    Frames before_return;
    Address guessed_caller;
    single_step(work, [&](ucontext_t& context) {
      if (HasFailure()) return;
      const Walk ours = walk(live, modules, context);
      const std::string& path = modules.find(machine::pc_of(context))->path;
      tally.leaf_files.insert(path.substr(path.rfind('/') + 1));
      if (ours.failure == Failure::kNoFde) {
        ++tally.without_fde;
        guessed_caller = step(live, leaf_rule(), machine::cursor_of(context))->pc;
        return;
      }
      // A PLT leads to a function that has the same caller.
      if (guessed_caller) {
        EXPECT_EQ(std::exchange(guessed_caller, {}).value(), ours.frames.at(1).first);
      }
      Frames reference = reference_walk(context);
      // A return that confuses it is judged by where it leads.
      if (!before_return.empty()) {
        before_return.erase(before_return.begin());
        EXPECT_EQ(std::exchange(before_return, {}), reference) << "on returning to " << path;
      }
      if (!ours.failure && confuses_reference(machine::pc_of(context))) {
        before_return = reference = ours.frames;
      }
      if (ours.failure == Failure::kUnsupported) reference.resize(ours.frames.size());
      ++(ours.failure ? tally.unsupported : tally.whole);
      EXPECT_EQ(ours.frames, reference) << "in " << path;
    });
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

TEST_F(UnwindTest, AgreesWithAnotherUnwinderAtEveryInstruction) {
  const auto work = library.function("call_libc_and_vdso");
  work();  // So that libc's own calls are bound.
  const Tally tally = compare_at_every_instruction(work);
  EXPECT_GT(tally.whole, 1000);
  EXPECT_EQ(tally.unsupported, 0);
  EXPECT_EQ(tally.without_fde == 0, kPltHasFde);
  std::set<std::string> files{"libc.so.6", "libfirst.so", "native_test"};
  if (getauxval(AT_SYSINFO_EHDR) != 0) files.insert("[vdso]");
  EXPECT_EQ(tally.leaf_files, files);
}

TEST_F(UnwindTest, IsRightOrSaysSoDuringLazyBinding) {
  const Tally tally = compare_at_every_instruction(lazy_library.function("call_with_realigned_stack"));
  EXPECT_GT(tally.whole, 50);
  EXPECT_TRUE(kFollowsLazyBinding ? tally.unsupported == 0 : tally.unsupported > 100) << tally.unsupported;
  EXPECT_EQ(tally.without_fde == 0, kPltHasFde);
}

// GCC keeps the CFA in a scratch register for a few instructions at each end of such a function.
TEST_F(UnwindTest, FollowsARealignedStack) {
  const Tally tally = compare_at_every_instruction(library.function("call_with_realigned_stack"));
  EXPECT_GT(tally.whole, 50);
  EXPECT_LT(tally.unsupported, 20);
  EXPECT_EQ(tally.without_fde == 0, kPltHasFde);
}

TEST_F(UnwindTest, CrossesASignalFrame) {
  in_handler([&](ucontext_t& context) {
    const Walk ours = walk(live, modules, context);
    EXPECT_EQ(ours.failure, std::nullopt);
    EXPECT_EQ(ours.signal_frames, 1);
    EXPECT_EQ(ours.frames, reference_walk(context));
  });
}

TEST_F(UnwindTest, LeavesASystemCallByThePcAndSpAlone) {
  Frames truth;
  Cursor asleep;
  const ScopedHandler<SIGUSR1> handler([&](ucontext_t& context) {
    truth = reference_walk(context);
    asleep = {machine::pc_of(context), machine::sp_of(context)};
    for (const Address pc : {asleep.pc, Address(truth.at(1).first) - 1}) {
      const Rule rule = *find_rule(live, *modules.find(pc), pc);
      add_return_address(live, modules, rule, asleep);
      const auto caller = step(live, rule, asleep);
      ASSERT_TRUE(caller);
      asleep = *caller;
    }
  });
  library.function<void(int)>("signal_by_system_call")(SIGUSR1);
  EXPECT_EQ(std::pair(asleep.pc.value(), asleep.sp.value()), truth.at(2));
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
  const auto [leaf, its_caller] = leaf_and_caller(Address(0x108), Address(0x44));
  EXPECT_EQ(*step(stack, leaf_rule(), leaf), its_caller);
  EXPECT_EQ(step(stack, frame_pointer_rule(), {pc, Address(0x110), Address(0x100)}).error(),
            Failure::kBadFrame);
  EXPECT_EQ(step(stack, frame_pointer_rule(), {pc, Address(0xf0), Address()}).error(), Failure::kUnknownFp);
}

}  // namespace
}  // namespace belay::native
