#include <algorithm>
#include <array>
#include <cstring>
#include <string>
#include <string_view>

#include "agent/hotspot/reader.h"
#include "agent/sources/alloc/tlab_stubs.h"

namespace belay::sources {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kOpenFrame = "\x55\x48\x8b\xec"sv;  // push %rbp; mov %rsp, %rbp

struct AllocationStub {
  std::string_view name;
  std::string_view opening;
  std::string_view before_slow_path;
};

// The stubs for instances push %rdi and %rbx and pop them again, and those for arrays compare the length.
constexpr std::array<AllocationStub, 4> kAllocationStubs = {{
    {"fast_new_instance Runtime1 stub", "\x57\x53", "\xc3\x5b\x5f"},
    {"fast_new_instance_init_check Runtime1 stub", "\x57\x53", "\xc3\x5b\x5f"},
    {"new_type_array Runtime1 stub", "\x81\xfb", "\xc3"},
    {"new_object_array Runtime1 stub", "\x81\xfb", "\xc3"},
}};

// Empty if it cannot be read.
std::string bytes_at(Address from, size_t size) {
  std::string bytes(size, '\0');
  return SafeAccess().copy(from, bytes.data(), size) ? bytes : std::string();
}

void jump_to_slow_path(const AllocationStub& stub, Address entry, size_t size) {
  const std::string code = bytes_at(entry, size);
  const std::string landmark = std::string(stub.before_slow_path).append(kOpenFrame);
  const size_t found = code.find(landmark);
  if (!code.starts_with(stub.opening) || found == std::string::npos || found != code.rfind(landmark)) return;
  std::array<uint8_t, 5> jump = {0xe9};
  const auto distance = static_cast<int32_t>(found + stub.before_slow_path.size() - jump.size());
  std::memcpy(&jump[1], &distance, sizeof distance);
  std::ranges::copy(jump, &hotspot::static_value<uint8_t>(entry));
}

}  // namespace

void route_c1_refills_through_jvm(const hotspot::Vm& vm) {
  constexpr int64_t kFirstStubs = 16;  // The table has twice as many.
  constexpr int64_t kLargestStub = 4096;
  const auto table = vm.tables().address({"Runtime1::_blobs"});
  if (!table || vm.flag<bool>("FastTLABRefill") != true) return;
  const hotspot::Layout::Blob& fields = vm.layout().blob;
  for (int64_t index = 0; index < kFirstStubs; ++index) {
    hotspot::Reader<SafeAccess> read;
    const Address blob = read.word(*table + (index * static_cast<int64_t>(sizeof(Address))));
    if (!blob) continue;
    const Address name = read.word(blob + fields.name);
    const Address entry = read.place(blob, fields.code);
    const int64_t size = (blob + read.i32(blob + fields.size)) - entry;
    if (read.failed() || size <= 0 || size > kLargestStub) continue;
    for (const AllocationStub& stub : kAllocationStubs) {
      if (bytes_at(name, stub.name.size()) == stub.name) jump_to_slow_path(stub, entry, size);
    }
  }
}

}  // namespace belay::sources
