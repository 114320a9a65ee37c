#include "safety/containment.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <latch>
#include <thread>
#include <vector>

#include "safety/platform/sanitizer.h"
#include "safety/platform/test_machine.h"
#include "safety/safe_access.h"
#include "safety/standalone_fault_handler.h"
#include "safety/test_signals.h"

namespace belay {
namespace {

class ContainmentTest : public testing::Test {
 protected:
  ContainmentTest() { install_standalone_fault_handler(); }

  Outcome contain_fault(const char* name) {
    return contain(breaker, name, [&] { page.fault(); });
  }

  Breaker breaker;
  GuardedPage page;
};

TEST_F(ContainmentTest, AFailedGuardedReadIsNoFault) {
  bool failed = false;
  EXPECT_EQ(contain(breaker, "read", [&] { failed = !SafeAccess::load<int>(page.guard()); }),
            Outcome::kCompleted);
  EXPECT_TRUE(failed);
  EXPECT_FALSE(breaker.tripped());
  EXPECT_FALSE(breaker.first_fault());
}

TEST_F(ContainmentTest, AFaultAbandonsTheRestAndTheFirstIsDescribed) {
  volatile int reached = 0;
  const auto work = [&] {
    reached = 1;
    page.fault();
    reached = 2;
  };
  EXPECT_EQ(contain(breaker, "first", work), Outcome::kAbandoned);
  EXPECT_EQ(contain_fault("second"), Outcome::kAbandoned);
  EXPECT_EQ(reached, 1);
  EXPECT_EQ(breaker.faults(), 2);
  const Fault fault = breaker.first_fault().value();
  EXPECT_STREQ(fault.work, "first");
  EXPECT_EQ(fault.signal, SIGSEGV);
  EXPECT_EQ(fault.address, page.guard());
}

TEST_F(ContainmentTest, ContainsACallThroughAWildPointer) {
  EXPECT_EQ(run_contained(breaker, "call", reinterpret_cast<void (*)(void*)>(page.guard().value()), nullptr),
            Outcome::kAbandoned);
  EXPECT_EQ(breaker.first_fault().value().pc, page.guard());
}

TEST_F(ContainmentTest, AbandonsOnlyTheInnermostWork) {
  std::vector<Outcome> inner;
  inner.reserve(2);
  const ScopedHandler<SIGUSR1> handler([&](ucontext_t&) { inner.push_back(contain_fault("handler")); });
  const auto outer = [&] {
    inner.push_back(contain_fault("nested"));
    raise(SIGUSR1);
  };
  EXPECT_EQ(contain(breaker, "outer", outer), Outcome::kCompleted);
  EXPECT_EQ(inner, std::vector(2, Outcome::kAbandoned));
}

TEST_F(ContainmentTest, OuterWorkIsStillContainedAfterInnerWorkEnds) {
  const auto outer = [&] {
    contain(breaker, "inner", [] {});
    page.fault();
  };
  EXPECT_EQ(contain(breaker, "outer", outer), Outcome::kAbandoned);
  EXPECT_STREQ(breaker.first_fault().value().work, "outer");
}

TEST_F(ContainmentTest, ContainsAFaultInAFunctionOfTheCLibraryThatHasNoFrame) {
  if (sanitizer::kEnabled) GTEST_SKIP() << "a sanitizer stands between us and the C library";
  size_t (*volatile measure)(const char*) = std::strlen;
  volatile size_t length = 0;
  EXPECT_EQ(
      contain(breaker, "strlen", [&] { length = measure(reinterpret_cast<char*>(page.guard().value())); }),
      Outcome::kAbandoned);
}

TEST_F(ContainmentTest, GivingUpUndoesWhatIsStillHeldLatestFirst) {
  static std::string undone;
  const auto undo = [](void* name) { undone += static_cast<char*>(name); };
  give_up();  // With nothing to abandon, it returns.
  const auto work = [&] {
    const OnAbandon first(undo, const_cast<char*>("a"));
    {
      const OnAbandon gone(undo, const_cast<char*>("x"));
    }
    const OnAbandon second(undo, const_cast<char*>("b"));
    give_up();
    undone += "not reached";
  };
  EXPECT_EQ(contain(breaker, "short of memory", work), Outcome::kAbandoned);
  EXPECT_EQ(undone, "ba");
  EXPECT_EQ(breaker.first_fault().value().signal, 0);
}

int nest_until_refused(Breaker& breaker) {
  int deeper = 0;
  const Outcome outcome = contain(breaker, "nest", [&] { deeper = nest_until_refused(breaker); });
  return outcome == Outcome::kNotRun ? 0 : 1 + deeper;
}

TEST_F(ContainmentTest, RefusesWorkThatItCouldNotContainAndLeaksNoScope) {
  EXPECT_EQ(nest_until_refused(breaker), 16);
  EXPECT_FALSE(breaker.tripped());
  contain_fault("fault");
  EXPECT_EQ(nest_until_refused(breaker), 16);
}

TEST_F(ContainmentTest, ThreadsFaultAtOnceAndEachFaultIsCounted) {
  constexpr int kThreads = 8;
  constexpr int kFaultsEach = 200;
  std::vector<std::jthread> threads;
  for (int i = 0; i < kThreads; ++i) {
    threads.emplace_back([&] {
      const GuardedPage own;
      for (int n = 0; n < kFaultsEach; ++n) {
        ASSERT_EQ(contain(breaker, "racing", [&] { own.fault(); }), Outcome::kAbandoned);
        if (const auto first = breaker.first_fault()) {
          ASSERT_STREQ(first->work, "racing");
        }
      }
    });
  }
  threads.clear();
  EXPECT_EQ(breaker.faults(), kThreads * kFaultsEach);
}

// With this many, some have their scopes where ours would be.
TEST_F(ContainmentTest, OtherThreadsWorkDoesNotClaimOurFault) {
  constexpr int kThreads = 200;
  std::latch inside(kThreads);
  std::latch judged(1);
  const auto wait = [&] {
    inside.count_down();
    judged.wait();
  };
  std::vector<std::jthread> threads(kThreads);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      if (contain(breaker, "waiting", wait) == Outcome::kNotRun) wait();
    });
  }
  inside.wait();
  ucontext_t below_every_stack{};
  getcontext(&below_every_stack);
  machine::set_register(below_every_stack, machine::kSpOffset, Address());
  EXPECT_FALSE(abandon_contained_work({}, below_every_stack));
  judged.count_down();
}

using ContainmentDeathTest = ContainmentTest;

TEST_F(ContainmentDeathTest, DoesNotClaimAFaultAfterTheWork) {
  contain(breaker, "done", [] {});
  EXPECT_EXIT(page.fault(), testing::KilledBySignal(SIGSEGV), "");
}

TEST_F(ContainmentDeathTest, DoesNotClaimAFaultInCodeThatTheWorkCalled) {
  // Another library's function, which reads its argument.
  const GuardedPage library;
  std::memcpy(library.bytes().data(), machine::kReadsItsArgument.data(), sizeof machine::kReadsItsArgument);
  mprotect(library.bytes().data(), GuardedPage::kSize, PROT_READ | PROT_EXEC);
  const auto theirs = reinterpret_cast<void (*)(void*)>(library.bytes().data());
  EXPECT_EXIT(run_contained(breaker, "call", theirs, reinterpret_cast<void*>(page.guard().value())),
              testing::KilledBySignal(SIGSEGV), "");
}

TEST_F(ContainmentDeathTest, DoesNotClaimASignalThatWasSent) {
  EXPECT_EXIT(contain(breaker, "sent", [] { raise(SIGSEGV); }), testing::KilledBySignal(SIGSEGV), "");
}

}  // namespace
}  // namespace belay
