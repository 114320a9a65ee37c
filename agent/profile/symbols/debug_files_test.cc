// Names from outside a library's own symbol table. binutils made the files, and says where the stubs are.

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <sstream>

#include "agent/profile/symbols/decompress.h"
#include "agent/profile/symbols/extract.h"
#include "agent/profile/symbols/names.h"
#include "agent/profile/symbols/symbols.h"
#include "agent/profile/test_support.h"
#include "safety/hash.h"

namespace belay::profile::test {
namespace {

constexpr std::string_view kUnexported = "_ZN12_GLOBAL__N_114local_functionEi";

// A variant of the test library, loaded from a folder of its own.
class Loaded {
 public:
  Loaded(const Directory& directory, const std::string& bytes, std::string build_id)
      : module{.path = directory.write("lib.so", bytes), .build_id = std::move(build_id)},
        handle_(dlopen(module.path.c_str(), RTLD_NOW), dlclose) {
    void* function = dlsym(handle_.get(), "exported_function");
    Dl_info info{};
    dladdr(function, &info);
    module.load_bias = module.header = reinterpret_cast<uint64_t>(info.dli_fbase);
    exported = reinterpret_cast<uint64_t>(function) - module.header;
    local = reinterpret_cast<uint64_t>(reinterpret_cast<void* (*)()>(function)()) - module.header;
    if (!module.build_id.empty()) return;
    module.head.size = 1024;
    for (const uint64_t word : ElfBytes(bytes).read_array<uint64_t>(0, module.head.size / sizeof(uint64_t)))
      module.head.hash = hash_word(module.head.hash, word);
  }

  Module module;
  uint64_t exported = 0;
  uint64_t local = 0;

 private:
  std::unique_ptr<void, int (*)(void*)> handle_;
};

class DebugFilesTest : public testing::TestWithParam<bool> {
 protected:
  static std::string library() { return GetParam() ? BELAY_TEST_LIBRARY : BELAY_ANONYMOUS_LIBRARY; }
  static std::string variant(const std::string& suffix) { return contents_of(library() + suffix); }
  static std::string build_id() { return GetParam() ? "belay-id" : ""; }
  static std::string link_name() { return std::filesystem::path(library() + ".debug").filename(); }

  static std::string as_another_build(std::string bytes) {
    if (GetParam()) bytes[bytes.find("belay-id")] = 'X';
    for (size_t at = 0; (at = bytes.find("_stub", at)) != std::string::npos;) bytes[at] = 'X';
    return bytes;
  }

  std::string install(const std::string& name, const std::string& bytes) const {
    std::filesystem::create_directories(std::filesystem::path(directory.path() + "/" + name).parent_path());
    return directory.write(name, bytes);
  }

  Symbols symbols() const { return Symbols(Symbols::Source::kThisProcess, search); }

  Directory directory;
  SymbolSearch search{.debug_folder = directory.path() + "/debug"};
};

TEST_P(DebugFilesTest, FollowsADebugLinkToEachPlaceButOnlyToTheRightFile) {
  const Loaded loaded(directory, variant(".linked"), build_id());
  EXPECT_EQ(symbols().function_at(loaded.module, loaded.local), std::nullopt);
  for (const std::string& folder :
       {std::string(), std::string(".debug/"), "debug" + directory.path() + "/"}) {
    install(folder + link_name(), as_another_build(variant(".debug")));
    EXPECT_EQ(symbols().function_at(loaded.module, loaded.local), std::nullopt) << folder;
    const std::string path = install(folder + link_name(), variant(".debug"));
    EXPECT_EQ(symbols().function_at(loaded.module, loaded.local), kUnexported) << folder;
    unlink(path.c_str());
  }
}

TEST_P(DebugFilesTest, JoinsMiniDebugInfoToTheExports) {
  const Loaded loaded(directory, variant(".mini"), build_id());
  EXPECT_EQ(symbols().function_at(loaded.module, loaded.local), kUnexported);
  EXPECT_EQ(symbols().function_at(loaded.module, loaded.exported), "exported_function");

  const Budget small(4096);
  search.budget = &small;
  EXPECT_EQ(symbols().function_at(loaded.module, loaded.local), std::nullopt);
  EXPECT_EQ(symbols().function_at(loaded.module, loaded.exported), "exported_function");
}

TEST_P(DebugFilesTest, ReadsDebugFrameFromTheFileOrCompressedFromItsDebugFile) {
  const std::string whole = read_debug_frame({.path = library()});
  ASSERT_FALSE(whole.empty());
  const Loaded loaded(directory, variant(".linked"), build_id());
  EXPECT_EQ(read_debug_frame(loaded.module, search), "");
  install(link_name(), variant(".debug"));
  EXPECT_EQ(read_debug_frame(loaded.module, search), whole);
}

// As a user who is not root, in a process that cannot open its own memory.
TEST_P(DebugFilesTest, ADeletedLibraryKeepsEveryNameAndItsMappings) {
  const Loaded loaded(directory, variant(""), build_id());
  unlink(loaded.module.path.c_str());
  void* page = mmap(nullptr, 1, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (syscall(SYS_mremap, page, 1, 1, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, 0) == -1)
    GTEST_SKIP() << "it takes Linux 5.13";
  if (access(static_cast<char*>(page), F_OK) != 0 && errno == EFAULT)
    GTEST_SKIP() << "qemu-user loses the old page";
  const auto mappings = [&] {
    std::string lines;
    std::istringstream maps(contents_of("/proc/self/maps"));
    for (std::string line; std::getline(maps, line);) lines += line.ends_with("lib.so (deleted)") ? line : "";
    return lines;
  };
  const auto passes = [&] {
    const std::string before = mappings();
    return (geteuid() != 0 || setuid(65534) == 0) && prctl(PR_SET_DUMPABLE, 0) == 0 &&
           symbols().function_at(loaded.module, loaded.local) == kUnexported && mappings() == before;
  };
  EXPECT_EXIT(_exit(passes() ? 0 : 1), testing::ExitedWithCode(0), "");
}

TEST_P(DebugFilesTest, APatchInADeletedLibrarysFirstPageStays) {
  const Loaded loaded(directory, variant(""), build_id());
  unlink(loaded.module.path.c_str());
  auto* page = reinterpret_cast<char*>(loaded.module.header);
  ASSERT_EQ(mprotect(page, 1, PROT_READ | PROT_WRITE), 0);
  page[4095] = 'x';
  ASSERT_EQ(mprotect(page, 1, PROT_READ), 0);
  EXPECT_EQ(symbols().function_at(loaded.module, loaded.exported), "exported_function");
  EXPECT_EQ(page[4095], 'x');
}

TEST_P(DebugFilesTest, TakesNoNameFromTheLibraryThatHasItsPathAndAddressNow) {
  const Module gone = Loaded(directory, variant(""), build_id()).module;
  unlink(gone.path.c_str());
  const Loaded next(directory, as_another_build(variant("")), GetParam() ? "Xelay-id" : "");
  Module earlier = gone;
  earlier.header = earlier.load_bias = next.module.header;
  EXPECT_EQ(symbols().function_at(next.module, next.exported), "exported_function");
  EXPECT_EQ(symbols().function_at(earlier, next.exported), std::nullopt);
}

// The two variants differ in the form of their stubs too.
TEST_P(DebugFilesTest, NamesStubsAsObjdumpDoes) {
  Symbols names = symbols();
  std::istringstream listing(variant(".code"));
  int stubs = 0;
  for (std::string line; std::getline(listing, line);) {
    if (!line.ends_with("@plt>:")) continue;
    const std::string name = line.substr(line.find('<') + 1, line.size() - line.find('<') - 3);
    EXPECT_EQ(names.function_at({.path = library()}, std::stoull(line, nullptr, 16) + 5), name);
    ++stubs;
  }
  EXPECT_GE(stubs, 2);
}

INSTANTIATE_TEST_SUITE_P(WithAndWithoutABuildId, DebugFilesTest, testing::Bool());

TEST(DebugFiles, FindsByBuildIdAFileThatCameLaterAndWasCutDown) {
  const Directory directory;
  const Loaded loaded(directory, contents_of(BELAY_TEST_LIBRARY ".linked"), "belay-id");
  Symbols symbols(Symbols::Source::kThisProcess, {.debug_folder = directory.path()});
  EXPECT_EQ(symbols.function_at(loaded.module, loaded.local), std::nullopt);
  std::filesystem::create_directories(directory.path() + "/.build-id/62");
  directory.write(".build-id/62/656c61792d6964.debug",
                  extract_symbols(*ElfFile::open(BELAY_TEST_LIBRARY ".debug")));
  EXPECT_EQ(symbols.function_at(loaded.module, loaded.local), kUnexported);
  EXPECT_EQ(read_debug_frame(loaded.module, {.debug_folder = directory.path()}),
            read_debug_frame({.path = BELAY_TEST_LIBRARY}));
}

TEST(DebugFiles, XzIsRefusedWhenDamagedOrOverItsLimit) {
  std::string stream = contents_of(BELAY_TEST_LIBRARY ".small.xz");
  const size_t size = decompress_xz(stream, 1 << 20).size();
  EXPECT_GT(size, stream.size());
  EXPECT_EQ(decompress_xz(stream, size).size(), size);
  EXPECT_EQ(decompress_xz(stream, size - 1), "");
  stream[stream.size() / 2] ^= 1;
  EXPECT_EQ(decompress_xz(stream, size), "");
}

TEST(Demangle, ReadsBothOfRustsManglings) {
  for (const auto& [symbol, name] : std::vector<std::pair<std::string, std::string>>{
           {"_ZN4core3fmt5write17h0123456789abcdefE.llvm.1234", "core::fmt::write"},
           {"_ZN60_$LT$alloc..string..String$u20$as$u20$core..fmt..Display$GT$3fmt17h5f1c8e2a7b3d9046E",
            "<alloc::string::String as core::fmt::Display>::fmt"},
           {"_RNvNtCs1234_7mycrate6parser5parse.cold", "mycrate::parser::parse"},
           {"_RINvCsDGab_7mycrate4swapjE", "mycrate::swap::<usize>"},
           {"_ZN3foo3barEv@plt", "foo::bar@plt"},
           {"_Read", "_Read"}}) {
    EXPECT_EQ(demangle(symbol).name, name);
  }
}

TEST(Demangle, LeavesARustNameThatWouldNeverEnd) {
  // Each tuple holds the one before it twice.
  std::string doubling = "INvC1a1fTuuE";
  const auto reference = [](size_t offset) {
    constexpr std::string_view kDigits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    return std::string{'B', kDigits[(offset - 1) / 62], kDigits[(offset - 1) % 62], '_'};
  };
  for (size_t level = 0, last = doubling.find('T'); level < 80; ++level) {
    const std::string earlier = reference(std::exchange(last, doubling.size()));
    doubling.append("T").append(earlier).append(earlier).append("E");
  }
  for (const std::string& symbol :
       {"_R" + doubling + "E", std::string("_RNvMINvC1a1fFGzzzzzzzzzz_EuEu1g"), std::string("_RNvB_1f")}) {
    EXPECT_EQ(demangle(symbol).name, symbol);
  }
}

}  // namespace
}  // namespace belay::profile::test
