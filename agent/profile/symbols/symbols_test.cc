#include "agent/profile/symbols/symbols.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/plumbing/descriptor.h"
#include "agent/profile/symbols/kernel_symbols.h"
#include "agent/profile/test_support.h"

namespace belay::profile::test {
namespace {

using testing::HasSubstr;
using testing::Optional;

constexpr std::string_view kLocalName = "_ZN12_GLOBAL__N_114local_functionEi";

uint64_t base_of(const void* address) {
  Dl_info info{};
  dladdr(address, &info);
  return reinterpret_cast<uint64_t>(info.dli_fbase);
}

class SymbolsTest : public testing::Test {
 protected:
  SymbolsTest() {
    void* function = dlsym(handle, "exported_function");
    module.load_bias = module.header = base_of(function);
    exported = reinterpret_cast<uint64_t>(function) - module.header;
    local = reinterpret_cast<uint64_t>(reinterpret_cast<void* (*)()>(function)()) - module.header;
  }
  ~SymbolsTest() override { dlclose(handle); }

  // The same code with other names and another build id.
  std::string another_build() const {
    std::string bytes = original;
    bytes[bytes.find(module.build_id)] = 'X';
    for (size_t at = 0; (at = bytes.find("_function", at)) != std::string::npos;) bytes[at] = 'X';
    return bytes;
  }

  Directory directory;
  std::string original = contents_of(BELAY_TEST_LIBRARY);
  Module module{.path = directory.write("lib.so", original), .build_id = "belay-id"};
  void* handle = dlopen(module.path.c_str(), RTLD_NOW);
  uint64_t exported = 0;
  uint64_t local = 0;
};

TEST_F(SymbolsTest, NamesLocalAndExportedFunctionsButNotWhatLiesOutsideThem) {
  Symbols symbols;
  EXPECT_EQ(symbols.function_at(module, local + 1), kLocalName);
  EXPECT_EQ(symbols.function_at(module, exported), "exported_function");
  EXPECT_EQ(symbols.function_at(module, 1), std::nullopt);
  EXPECT_EQ(symbols.function_at(module, exported + 0x100000), std::nullopt);
}

TEST_F(SymbolsTest, FindsSymbolsByName) {
  const auto wanted = [](std::string_view name) { return name.starts_with("_ZN12_GLOBAL__N_114local"); };
  const auto found = find_symbols(module, wanted);
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found.front().address, local);
  EXPECT_TRUE(find_symbols({.path = "/no/such.so"}, wanted).empty());
}

TEST_F(SymbolsTest, NeverTakesNamesFromAReplacedFile) {
  directory.write("lib.so", another_build());
  EXPECT_EQ(Symbols().function_at(module, exported), "exported_function");
  EXPECT_EQ(Symbols(Symbols::Source::kDeadProcess).function_at(module, exported), std::nullopt);
}

TEST_F(SymbolsTest, KeepsNamesAfterADeletionWithoutKeepingADescriptor) {
  const auto next_descriptor = [] { return Descriptor("/dev/null", O_RDONLY).get(); };
  const int before = next_descriptor();
  Symbols symbols(Symbols::Source::kDeadProcess);
  EXPECT_EQ(symbols.function_at(module, exported), "exported_function");
  // This program's names are many enough to be mapped.
  const Module self{.path = directory.write("self", contents_of("/proc/self/exe"))};
  const auto* function = reinterpret_cast<void*>(&base_of);
  EXPECT_EQ(symbols.function_at(self, 1), std::nullopt);
  EXPECT_EQ(next_descriptor(), before);
  unlink(module.path.c_str());
  unlink(self.path.c_str());
  EXPECT_EQ(symbols.function_at(module, local), kLocalName);
  EXPECT_THAT(symbols.function_at(self, reinterpret_cast<uint64_t>(function) - base_of(function)),
              Optional(HasSubstr("base_of")));
}

TEST_F(SymbolsTest, WithoutABuildIdGoesByTheInode) {
  struct stat status{};
  ASSERT_EQ(stat(module.path.c_str(), &status), 0);
  Symbols symbols(Symbols::Source::kDeadProcess);
  EXPECT_EQ(symbols.function_at({.path = module.path, .inode = status.st_ino}, local), kLocalName);
  EXPECT_EQ(symbols.function_at({.path = module.path, .inode = status.st_ino + 1}, local), std::nullopt);
}

TEST_F(SymbolsTest, SurvivesAFileCutShortBeforeOrAfterItWasIndexed) {
  const Module copy{.path = directory.write("copy.so", original), .build_id = module.build_id};
  Symbols symbols;
  EXPECT_EQ(symbols.function_at(copy, local), kLocalName);
  for (auto size = static_cast<off_t>(original.size()) - 1; size > 0; size -= 509) {
    ASSERT_EQ(truncate(copy.path.c_str(), size), 0);
    EXPECT_EQ(symbols.function_at(copy, local), std::nullopt);
    EXPECT_EQ(Symbols().function_at(copy, local), std::nullopt);
  }
}

TEST(Symbols, ReadsTheVdsoFromMemory) {
  void* vdso = dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD);
  if (vdso == nullptr) GTEST_SKIP() << "this kernel maps no vdso";
  const void* function = dlsym(vdso, "__vdso_clock_gettime");
  const uint64_t base = base_of(function);
  EXPECT_EQ(Symbols().function_at({"[vdso]", base, base}, reinterpret_cast<uint64_t>(function) - base),
            "clock_gettime");
}

TEST(KernelSymbols, NamesTextAndNothingWhenAddressesAreHidden) {
  const Directory directory;
  const KernelSymbols symbols(directory.write("shown",
                                              "0000000000000000 A per_cpu\n"
                                              "ffffffffc0000000 t in_module\t[ext4]\n"
                                              "ffffffff81000000 T first\n"
                                              "ffffffff81000010 D data\n"
                                              "ffffffff81000100 t second\n"));
  EXPECT_THAT(symbols.function_at(0xffffffff810000ff), Optional(std::string("first")));
  EXPECT_EQ(symbols.function_at(0xffffffff81000100), "second");
  EXPECT_EQ(symbols.function_at(0xffffffffc0000001), "in_module");
  EXPECT_EQ(symbols.function_at(0xffffffff90000000), std::nullopt);
  EXPECT_EQ(
      KernelSymbols(directory.write("hidden", "0000000000000000 T first\n")).function_at(0xffffffff81000000),
      std::nullopt);
}

}  // namespace
}  // namespace belay::profile::test
