#include "safety/side_stacks.h"

#include <gtest/gtest.h>

#include <vector>

#include "safety/mapping.h"
#include "safety/safe_access.h"
#include "safety/standalone_fault_handler.h"
#include "safety/test_signals.h"

namespace belay {
namespace {

SideStacks& stacks() {
  static SideStacks made(*reserve_for_good(SideStacks::kBytes));
  return made;
}

bool is_blocked(int signal) {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  return sigismember(&mask, signal) == 1;
}

TEST(SideStacks, ACallbackRunsElsewhereWithOnlyFaultsUnblocked) {
  sigset_t faults;
  sigemptyset(&faults);
  sigaddset(&faults, SIGSEGV);
  pthread_sigmask(SIG_BLOCK, &faults, nullptr);
  std::tuple<bool, bool, bool> inside;
  auto work = [&] { inside = {stacks().in_use_by_caller(), is_blocked(SIGPROF), is_blocked(SIGSEGV)}; };
  EXPECT_TRUE(stacks().run_in_callback(work));
  EXPECT_EQ(inside, std::tuple(true, true, false));
  EXPECT_EQ(std::tuple(stacks().in_use_by_caller(), is_blocked(SIGPROF), is_blocked(SIGSEGV)),
            std::tuple(false, false, true));
  pthread_sigmask(SIG_UNBLOCK, &faults, nullptr);
}

size_t take_all() {
  size_t deeper = 0;
  auto work = [&] { deeper = take_all(); };
  return stacks().run_in_callback(work) ? 1 + deeper : 0;
}

TEST(SideStacks, RefusesWhenAllAreTakenAndLeaksNone) {
  EXPECT_EQ(take_all(), SideStacks::kCount);
  EXPECT_EQ(take_all(), SideStacks::kCount);
}

// Both handlers want the alternate stack, as they do in a process that has Go in it. The sampling
// one blocks faults too, as another library's that calls ours may.
TEST(SideStacks, AFaultDoesNotOverwriteTheSignalFrameOnTheAlternateStack) {
  if (sanitizer::kEnabled) GTEST_SKIP() << "a sanitizer has an alternate stack of its own";
  static const GuardedPage page;
  static bool frame_kept = false;
  install_standalone_fault_handler();
  struct sigaction action{};
  sigaction(SIGSEGV, nullptr, &action);
  action.sa_flags |= SA_ONSTACK;
  sigaction(SIGSEGV, &action, nullptr);
  action.sa_sigaction = [](int /*signal*/, siginfo_t* info, void* context) {
    auto work = [&] {
      frame_kept =
          !SafeAccess::load<int>(page.guard()) && static_cast<volatile int&>(info->si_signo) == SIGUSR1;
    };
    stacks().run_in_handler(*static_cast<ucontext_t*>(context), work);
  };
  sigaction(SIGUSR1, &action, nullptr);

  std::vector<char> memory(32768);
  const stack_t alternate{.ss_sp = memory.data(), .ss_size = memory.size()};
  const stack_t none{.ss_flags = SS_DISABLE};
  stack_t after{};
  ASSERT_EQ(sigaltstack(&alternate, nullptr), 0);
  raise(SIGUSR1);
  sigaltstack(&none, &after);
  EXPECT_TRUE(frame_kept);
  EXPECT_EQ(after.ss_sp, memory.data());
}

}  // namespace
}  // namespace belay
