#include "agent/native/modules.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>
#include <list>

#include "agent/native/test_loading.h"
#include "safety/standalone_fault_handler.h"

namespace belay::native {
namespace {

class ModulesTest : public testing::Test {
 protected:
  ModulesTest() {
    install_standalone_fault_handler();
    directory = std::filesystem::canonical(mkdtemp(directory.data()));
  }
  ~ModulesTest() override { std::filesystem::remove_all(directory); }

  std::string copy_library(const std::string& name) const {
    std::string path = directory + "/" + name;
    std::filesystem::copy_file(BELAY_FIRST_LIBRARY, path);
    return path;
  }

  static Module module_at(Address pc) {
    const auto table = ModuleTable::scan();
    const Module* module = table->find(pc);
    return module != nullptr ? *module : Module{};
  }

  std::string directory = testing::TempDir() + "modules-XXXXXX";
  SafeAccess live;
};

// CMakeLists.txt also runs this with the loader as the program.
TEST_F(ModulesTest, ListsExactlyWhatTheLoaderDoes) {
  // Code, its end, load bias and unwind table.
  using Rows = std::vector<std::array<uint64_t, 4>>;
  Rows expected;
  const auto add = [](dl_phdr_info* file, size_t /*size*/, void* rows) {
    const std::span segments(file->dlpi_phdr, file->dlpi_phnum);
    const auto table = std::ranges::find(segments, uint32_t{PT_GNU_EH_FRAME}, &Elf64_Phdr::p_type);
    for (const Elf64_Phdr& segment : segments) {
      if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
      const uint64_t begin = file->dlpi_addr + segment.p_vaddr;
      static_cast<Rows*>(rows)->push_back({begin, begin + segment.p_memsz, file->dlpi_addr,
                                           table == segments.end() ? 0 : file->dlpi_addr + table->p_vaddr});
    }
    return 0;
  };
  dl_iterate_phdr(add, &expected);
  std::ranges::sort(expected);

  const auto table = ModuleTable::scan();
  Rows found;
  for (const Module& module : table->modules()) {
    found.push_back(
        {module.code.begin.value(), module.code.end.value(), module.load_bias, module.eh_frame_hdr.value()});
    EXPECT_EQ(table->find(module.code.end - 1), &module);
    EXPECT_EQ(table->find(module.code.end), nullptr);
    EXPECT_TRUE(still_loaded(live, module)) << module.path;
  }
  EXPECT_EQ(found, expected);
  const Module* program = table->find(Address::of(reinterpret_cast<void*>(+add)));
  EXPECT_TRUE(program->path.ends_with("/native_test")) << program->path;
  EXPECT_TRUE(program->code.contains(program->entry));
}

TEST_F(ModulesTest, ADeletedFileKeepsItsPathIdentityAndBuildId) {
  const std::string path = copy_library("odd name é.so");
  const TestLibrary library(path);
  const Module before = module_at(library.code());
  ASSERT_EQ(unlink(path.c_str()), 0);
  const Module after = module_at(library.code());
  EXPECT_EQ(after.path, path);
  EXPECT_EQ(after.identity, before.identity);
  EXPECT_EQ(after.build_id_size, 8);
  EXPECT_EQ(after.build_id, (std::array<uint8_t, 20>{0x01, 0x23, 0x45, 0x67, 0x89, 0xab, 0xcd, 0xef}));
}

// Its line takes more than one read.
TEST_F(ModulesTest, KeepsAPathOfNearlyTheGreatestLength) {
  std::string name = "d";
  while (directory.size() + name.size() < PATH_MAX - 40) name += "/twenty-letters-long";
  std::filesystem::create_directories(directory + "/" + name);
  const std::string path = copy_library(name + "/a.so");
  const TestLibrary library(path);
  EXPECT_EQ(module_at(library.code()).path, path);
}

TEST_F(ModulesTest, AFileMappedAsDataIsNotAModule) {
  const TestLibrary library(BELAY_FIRST_LIBRARY);
  const auto before = ModuleTable::scan();
  const size_t size = std::filesystem::file_size(BELAY_FIRST_LIBRARY);
  const int file = open(BELAY_FIRST_LIBRARY, O_RDONLY);
  void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  EXPECT_TRUE(*ModuleTable::scan() == *before);
  munmap(data, size);
  close(file);
}

TEST_F(ModulesTest, AnExecutableFileThatCannotBeReadIsPassedOver) {
  const auto before = ModuleTable::scan();
  const int empty = memfd_create("empty", 0);
  void* code = mmap(nullptr, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, empty, 0);
  ASSERT_NE(code, MAP_FAILED);
  EXPECT_TRUE(*ModuleTable::scan() == *before);
  munmap(code, 1);
  close(empty);
}

TEST_F(ModulesTest, FindsEachOfManyLibraries) {
  std::list<TestLibrary> libraries;
  for (int i = 0; i < 1000; ++i) libraries.emplace_back(copy_library(std::to_string(i)));
  const auto table = ModuleTable::scan();
  for (int i = 0; const TestLibrary& library : libraries) {
    const Module* module = table->find(library.code());
    ASSERT_NE(module, nullptr);
    ASSERT_EQ(module->path, directory + "/" + std::to_string(i++));
  }
}

TEST_F(ModulesTest, ALibraryIsNotMistakenForTheOneThatHadItsAddress) {
  std::optional<TestLibrary> library(BELAY_FIRST_LIBRARY);
  const Module first = module_at(library->code());
  EXPECT_TRUE(still_loaded(live, first));
  library.reset();
  EXPECT_FALSE(still_loaded(live, first));

  library.emplace(BELAY_SECOND_LIBRARY);
  const Module second = module_at(library->code());
  if (second.header != first.header) GTEST_SKIP() << "the loader did not reuse the address";
  EXPECT_FALSE(still_loaded(live, first));
  EXPECT_TRUE(still_loaded(live, second));
  EXPECT_NE(second.identity, first.identity);
}

TEST_F(ModulesTest, TheLoadersListHasALibraryAtOnceAndTellsItsCopiesApart) {
  const auto table = ModuleTable::scan();
  Image earlier;
  for (const char* name : {"a.so", "b.so", "a-longer-name.so"}) {
    const std::string path = copy_library(name);
    const TestLibrary library(path);
    Image image;
    const auto listed = find_listed(live, table->first_link(), library.code(), image);
    ASSERT_TRUE(listed);
    EXPECT_EQ(std::string_view(reinterpret_cast<const char*>(listed->begin.value()), listed->size()), path);
    EXPECT_EQ(image.identity, module_at(library.code()).identity);
    EXPECT_NE(image.identity, earlier.identity);
    EXPECT_TRUE(still_loaded(live, image));
    EXPECT_FALSE(earlier.header && still_loaded(live, earlier));
    earlier = image;
    EXPECT_FALSE(find_listed(live, table->first_link(), earlier.dynamic, image));
  }
}

}  // namespace
}  // namespace belay::native
