#include "safety/safe_access.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <numeric>

#include "safety/standalone_fault_handler.h"
#include "safety/test_signals.h"

namespace belay {
namespace {

class SafeAccessTest : public testing::Test {
 protected:
  SafeAccessTest() {
    install_standalone_fault_handler();
    std::iota(page.bytes().begin(), page.bytes().end(), uint8_t{0});
  }

  GuardedPage page;
};

bool every_read_fails(Address from) {
  std::array<char, 300> buffer{};
  return !SafeAccess::load<uint8_t>(from) && !SafeAccess::load<int16_t>(from) &&
         !SafeAccess::load<uint32_t>(from) && !SafeAccess::load<Address>(from) &&
         !SafeAccess::copy(from, buffer.data(), 1) && !SafeAccess::copy(from, buffer.data(), buffer.size());
}

TEST_F(SafeAccessTest, LoadsEachWidthUpToTheLastByte) {
  EXPECT_EQ(SafeAccess::load<uint8_t>(page.guard() - 1), 0xff);
  EXPECT_EQ(SafeAccess::load<int8_t>(page.guard() - 1), -1);
  EXPECT_EQ(SafeAccess::load<uint16_t>(page.guard() - 2), 0xfffe);
  EXPECT_EQ(SafeAccess::load<uint32_t>(page.guard() - 5), 0xfefdfcfb);
  EXPECT_EQ(SafeAccess::load<Address>(page.guard() - 8), Address(0xfffefdfcfbfaf9f8));
}

TEST_F(SafeAccessTest, FailsOnEveryKindOfBadAddress) {
  EXPECT_TRUE(every_read_fails(Address()));
  EXPECT_TRUE(every_read_fails(page.guard()));
  EXPECT_TRUE(every_read_fails(Address(0xdeadbeefdeadbeef))) << "not canonical";
  EXPECT_TRUE(every_read_fails(Address(0xffff800000000000))) << "the kernel's";
  EXPECT_TRUE(every_read_fails(Address(UINTPTR_MAX)));
}

TEST_F(SafeAccessTest, FailsWhenOnlyTheLastByteIsUnreadable) {
  std::array<uint8_t, 4> copied{};
  EXPECT_FALSE(SafeAccess::load<uint64_t>(page.guard() - 7));
  EXPECT_FALSE(SafeAccess::copy(page.guard() - 3, copied.data(), 4));
  EXPECT_TRUE(SafeAccess::copy(page.guard() - 4, copied.data(), 4));
  EXPECT_EQ(copied, (std::array<uint8_t, 4>{0xfc, 0xfd, 0xfe, 0xff}));
  EXPECT_TRUE(SafeAccess::copy(page.guard(), copied.data(), 0));
}

TEST_F(SafeAccessTest, SurvivesTheBusErrorOfATruncatedFile) {
  const int file = memfd_create("truncated", 0);
  ASSERT_EQ(write(file, "x", 1), 1);
  void* mapped = mmap(nullptr, 1, PROT_READ, MAP_SHARED, file, 0);
  EXPECT_EQ(SafeAccess::load<char>(Address::of(mapped)), 'x');
  ASSERT_EQ(ftruncate(file, 0), 0);
  EXPECT_TRUE(every_read_fails(Address::of(mapped)));
  munmap(mapped, 1);
  close(file);
}

TEST_F(SafeAccessTest, FailsInsideNestedSignalHandlers) {
  int depths_survived = 0;
  const auto read = [&](ucontext_t& /*context*/) {
    if (every_read_fails(page.guard())) ++depths_survived;
  };
  const ScopedHandler<SIGUSR2> inner(read);
  const ScopedHandler<SIGUSR1> outer([&](ucontext_t& context) {
    raise(SIGUSR2);
    read(context);
  });
  raise(SIGUSR1);
  EXPECT_EQ(depths_survived, 2);
}

// As a JVM does with its polls: the owner of the page repairs it, and the instruction runs again.
TEST_F(SafeAccessTest, LeavesAForeignFaultUntouchedForTheNextHandler) {
  static int passed_on = 0;
  passed_on = 0;
  struct sigaction action{};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = [](int /*signal*/, siginfo_t* info, void* context) {
    const mcontext_t& registers = static_cast<ucontext_t*>(context)->uc_mcontext;
    std::array<char, sizeof registers> before{};
    std::memcpy(before.data(), &registers, before.size());
    if (handle_fault(*info, context)) return;
    if (std::memcmp(before.data(), &registers, before.size()) == 0) ++passed_on;
    mprotect(info->si_addr, 1, PROT_READ | PROT_WRITE);
  };
  sigaction(SIGSEGV, &action, nullptr);
  EXPECT_TRUE(every_read_fails(page.guard()));
  EXPECT_EQ(passed_on, 0);
  page.fault();
  EXPECT_EQ(passed_on, 1);
  EXPECT_EQ(SafeAccess::load<uint8_t>(page.guard()), 1);
}

using SafeAccessDeathTest = SafeAccessTest;

TEST_F(SafeAccessDeathTest, AnUnguardedFaultStillKills) {
  EXPECT_EXIT(page.fault(), testing::KilledBySignal(SIGSEGV), "");
}

}  // namespace
}  // namespace belay
