#include "agent/sources/lock/wait_ledger.h"

#include <gtest/gtest.h>

#include <memory>
#include <set>

namespace belay::sources {
namespace {

Address nth_java_thread(uintptr_t index) { return Address(0x7f0000000000 + (index * 0x1000)); }

TEST(WaitLedgerTest, KeepsEachThreadsEntryWhileOthersGo) {
  constexpr uintptr_t kThreads = WaitLedger::kCapacity / 2;
  const auto ledger = std::make_unique<WaitLedger>();
  for (uintptr_t i = 0; i < kThreads; ++i) {
    WaitLedger::Entry* entry = ledger->find_or_add(nth_java_thread(i));
    ASSERT_NE(entry, nullptr);
    entry->announced = i + 1;
  }
  for (uintptr_t i = 0; i < kThreads; i += 2) ledger->remove(nth_java_thread(i));
  for (uintptr_t i = 0; i < kThreads; ++i) {
    EXPECT_EQ(ledger->find(nth_java_thread(i)) == nullptr, i % 2 == 0);
    EXPECT_EQ(ledger->find_or_add(nth_java_thread(i))->announced, i % 2 == 0 ? 0 : i + 1);
  }
}

TEST(WaitLedgerTest, RefusesAThreadWhenFull) {
  const auto ledger = std::make_unique<WaitLedger>();
  std::set<WaitLedger::Entry*> entries;
  for (uintptr_t i = 0; i < 2 * WaitLedger::kCapacity; ++i) {
    if (WaitLedger::Entry* entry = ledger->find_or_add(nth_java_thread(i))) {
      EXPECT_TRUE(entries.insert(entry).second);
    }
  }
  EXPECT_LE(entries.size(), WaitLedger::kCapacity);
}

}  // namespace
}  // namespace belay::sources
