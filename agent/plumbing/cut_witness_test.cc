#include "agent/plumbing/cut_witness.h"

#include <gtest/gtest.h>
#include <sys/mman.h>

namespace belay {
namespace {

class CutWitnessTest : public testing::Test {
 protected:
  CutWitnessTest() { write(0, "0123456789"); }

  void write(uint64_t offset, std::string_view bytes) const {
    EXPECT_TRUE(write_at(file.get(), offset, bytes));
  }
  void cut(off_t size) const { EXPECT_EQ(ftruncate(file.get(), size), 0); }

  Descriptor file{memfd_create("witnessed", MFD_CLOEXEC)};
};

TEST_F(CutWitnessTest, SeesACutOfAnySizeThatComesBeforeOrAfterItsLook) {
  for (const off_t size : {0, 5, 6, 9, 10}) {
    write(0, "0123456789");
    const CutWitness earlier(file, 10, 4);
    cut(size);
    const CutWitness later(file, 10, 4);
    write(10, "more");
    EXPECT_EQ(earlier.saw_a_cut(), size < 10) << size;
    EXPECT_EQ(later.saw_a_cut(), size < 10) << size;
  }
}

TEST_F(CutWitnessTest, TakesNoFailedReadForACut) {
  const CutWitness second_read_fails(file, 10, 4);
  Descriptor opened = std::exchange(file, Descriptor());
  const CutWitness first_read_fails(file, 10, 4);
  EXPECT_FALSE(second_read_fails.saw_a_cut());
  file = std::move(opened);
  EXPECT_FALSE(first_read_fails.saw_a_cut());
}

}  // namespace
}  // namespace belay
