#include "agent/resident/hooks/imports.h"

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <memory>
#include <thread>

#include "safety/standalone_fault_handler.h"

namespace belay::resident {
namespace {

constexpr int kHooked = -7;

bool redirect_to(int (*hook)()) {
  return redirect_imports({.name = "getppid",
                           .original = reinterpret_cast<uintptr_t>(dlsym(RTLD_DEFAULT, "getppid")),
                           .hook = reinterpret_cast<uintptr_t>(hook)});
}

class Imports : public testing::TestWithParam<const char*> {
 protected:
  using Library = std::unique_ptr<void, int (*)(void*)>;

  Imports() { install_standalone_fault_handler(); }

  static Library load() { return {dlopen(GetParam(), RTLD_LAZY), dlclose}; }
  static int call(const Library& library) {
    return reinterpret_cast<int (*)()>(dlsym(library.get(), "call_import"))();
  }
  static std::string mappings() {
    std::ifstream maps("/proc/self/maps");
    std::string found;
    for (std::string line; std::getline(maps, line);) {
      if (line.ends_with(GetParam())) found += line + "\n";
    }
    return found;
  }
};

TEST_P(Imports, AreRedirectedBeforeTheirFirstCallAndKeepTheirProtection) {
  const uint64_t loaded_before = libraries_ever_loaded();
  const Library library = load();
  EXPECT_NE(libraries_ever_loaded(), loaded_before);
  const std::string before = mappings();
  ASSERT_NE(before, "");
  EXPECT_TRUE(redirect_to([] { return kHooked; }));
  EXPECT_EQ(call(library), kHooked);
  EXPECT_EQ(mappings(), before);
}

TEST_P(Imports, ThatAnotherHasHookedAreLeftAlone) {
  const Library library = load();
  EXPECT_EQ(call(library), getppid());
  EXPECT_TRUE(redirect_to([] { return kHooked; }));
  EXPECT_TRUE(redirect_to([] { return 0; }));
  EXPECT_EQ(call(library), kHooked);
}

TEST_P(Imports, SurviveBeingRedirectedWhileTheirLibraryIsLoadedAndUnloaded) {
  std::atomic<bool> done = false;
  std::thread redirecting([&] {
    while (!done.load()) {
      redirect_to([] { return kHooked; });
      std::this_thread::yield();
    }
  });
  for (int round = 0; round < 2000; ++round) {
    const int answer = call(load());
    EXPECT_TRUE(answer == kHooked || answer == getppid()) << answer;
  }
  done.store(true);
  redirecting.join();
}

INSTANTIATE_TEST_SUITE_P(Bindings, Imports, testing::Values(BELAY_IMPORTER_lazy, BELAY_IMPORTER_now));

}  // namespace
}  // namespace belay::resident
